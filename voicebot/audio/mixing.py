"""Downmixing to mono, with DC offset and gain correction only where a recording needs them."""

import statistics
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import soxr

from voicebot.audio.samples import (
    SAMPLE_RATE_HZ,
    SAMPLES_PER_FRAME,
    Framer,
    Samples,
    make_silence,
    scale_to_rms,
)

_BLOCK_SAMPLES = 2**20  # summed over channels
_MAX_SAMPLE_MAGNITUDE = 2**31  # some programs write integer-scale values to float files
# Channels at or above this correlation carry the same signal.
_MIN_CHANNEL_CORRELATION = 0.7
# The VAD scores this many excerpts of each uncorrelated channel. A channel is mixed in if its voice
# fraction is at least _MIN_VOICE_FRACTION of the best channel's.
_EXCERPT_COUNT, _MIN_VOICE_FRACTION = 8, 0.5
# A DC offset is removed if it exceeds this fraction of the channel's standard deviation.
_MIN_DC_OFFSET_RATIO = 0.1
# The VAD misses speech far below _MIN_PEAK. Only float files can exceed _MAX_PEAK.
_MIN_PEAK, _MAX_PEAK = 0.005, 4.0


def to_mono(
    read_blocks: Callable[[int], Iterable[Samples]], rate: int, channels: int
) -> Iterator[Samples]:
    """Yield the recording as 16 kHz mono blocks.

    `read_blocks(block_size)` yields blocks with one column per channel, and is called twice.
    """
    block_size = min(rate, _BLOCK_SAMPLES // channels)
    offsets, weights = _compute_downmix(
        map(_zero_invalid_samples, read_blocks(block_size)), rate, channels
    )
    resampler = soxr.ResampleStream(rate, SAMPLE_RATE_HZ, 1)
    for block in read_blocks(block_size):
        yield resampler.resample_chunk((_zero_invalid_samples(block) - offsets) @ weights)
    yield resampler.resample_chunk(make_silence(0), last=True)


def _zero_invalid_samples(block: Samples) -> Samples:
    return np.where(np.abs(block) <= _MAX_SAMPLE_MAGNITUDE, block, np.float32(0))


def _compute_downmix(
    blocks: Iterable[Samples], rate: int, channels: int
) -> tuple[Samples, Samples]:
    """Return each channel's DC offset and mixing weight. Per-block weights would admit noise."""
    frame_count, sums, products = 0, np.zeros(channels), np.zeros((channels, channels))
    minima, maxima = np.full(channels, np.inf), np.full(channels, -np.inf)
    excerpts: list[list[tuple[float, Samples]]] = [[] for _ in range(channels)]
    for block in blocks:
        rows = np.ascontiguousarray(block.T, np.float64)
        frame_count, sums = frame_count + len(block), sums + rows.sum(axis=1)
        products += rows @ rows.T
        minima, maxima = np.minimum(minima, rows.min(1)), np.maximum(maxima, rows.max(1))
        for channel_excerpts, row in zip(excerpts, rows, strict=True):
            channel_excerpts.append((row.var() * len(row), (row - row.mean()).astype(np.float32)))
            channel_excerpts[:] = sorted(channel_excerpts, key=lambda pair: -pair[0])[
                :_EXCERPT_COUNT
            ]

    means = sums / max(frame_count, 1)
    covariance = products / max(frame_count, 1) - np.outer(means, means)
    powers = covariance.diagonal()
    offsets = means * (means**2 > _MIN_DC_OFFSET_RATIO**2 * powers)
    voice_fractions = np.ones(channels)
    if (
        channels > 1
        and frame_count
        and (covariance**2 <= _MIN_CHANNEL_CORRELATION**2 * np.outer(powers, powers)).any()
    ):
        voice_fractions = np.array(
            [
                _estimate_voice_fraction([excerpt for _, excerpt in channel_excerpts], rate)
                for channel_excerpts in excerpts
            ]
        )
    is_mixed = voice_fractions >= _MIN_VOICE_FRACTION * voice_fractions.max()
    polarities = np.where(covariance[(powers * is_mixed).argmax()] < 0, -1, 1)
    peak = np.maximum(maxima - offsets, offsets - minima)[is_mixed].max()
    weights = is_mixed * polarities * _compute_gain(peak) / is_mixed.sum()
    return offsets.astype(np.float32), weights.astype(np.float32)


def _estimate_voice_fraction(excerpts: list[Samples], rate: int) -> float:
    """Return the mean voice probability of `excerpts` plus 0.05, or 0 for digital silence."""
    from voicebot.audio.vad import SileroVad  # slow to import, and seldom needed

    samples = scale_to_rms(soxr.resample(np.concatenate(excerpts), rate, SAMPLE_RATE_HZ), 0.05)
    if len(samples) < SAMPLES_PER_FRAME or not samples.any():
        return 0
    return 0.05 + statistics.fmean(
        map(SileroVad().predict_probability, Framer().split_frames(samples))
    )


def _compute_gain(peak: float) -> float:
    if peak > _MAX_PEAK:
        return 1 / peak
    return _MIN_PEAK / peak if 1e-9 < peak < _MIN_PEAK else 1


class DcOffsetFilter:
    """A filter that removes persistent DC offset, which would raise the noise floor estimate."""

    _TIME_CONSTANT_S, _MIN_OFFSET = 1.0, 0.003

    def __init__(self, rate: int) -> None:
        self._time_constant_samples = self._TIME_CONSTANT_S * rate
        self._sample_count = 0
        self._offset = 0.0
        self._is_active = False

    def remove_offset(self, block: Samples) -> Samples:
        self._sample_count += len(block)
        update_weight = min(1, len(block) / min(self._sample_count, self._time_constant_samples))
        self._offset += update_weight * (float(block.sum()) / len(block) - self._offset)
        self._is_active |= (
            self._sample_count >= self._time_constant_samples / 2
            and abs(self._offset) > self._MIN_OFFSET
        )
        return block - np.float32(self._offset) if self._is_active else block
