"""The internal audio format (mono float32 at 16 kHz) and basic operations on it."""

import math

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]

SAMPLE_RATE_HZ = 16_000
FRAME_MS = 10
SAMPLES_PER_FRAME = SAMPLE_RATE_HZ * FRAME_MS // 1000
SILENT_DB = -100.0


def make_silence(milliseconds: float) -> Samples:
    return np.zeros(round(milliseconds * SAMPLE_RATE_HZ / 1000), np.float32)


def compute_rms(samples: Samples) -> float:
    return math.sqrt(float(samples.dot(samples)) / len(samples)) if len(samples) else 0.0


def scale_to_rms(samples: Samples, target_rms: float) -> Samples:
    """Return `samples` scaled to `target_rms`. Digital silence is unchanged."""
    return samples * np.float32(target_rms / (compute_rms(samples) or 1))


def slice_circular(samples: Samples, start: int, count: int) -> Samples:
    """Return `count` samples from index `start`, wrapping around at the end of `samples`."""
    return samples[np.arange(start, start + count) % len(samples)]


def to_pcm16(samples: Samples) -> bytes:
    clipped: Samples = np.minimum(np.maximum(samples, -1), 1)  # faster than np.clip on one frame
    return (clipped * 32767).astype("<i2").tobytes()


def trim_silence(samples: Samples, threshold: float = 0.01) -> Samples:
    """Return `samples` without leading and trailing samples of magnitude up to `threshold`."""
    indices = np.flatnonzero(np.abs(samples) > threshold)
    return samples[indices[0] : indices[-1] + 1] if len(indices) else samples[:0]


def compute_level_db(samples: Samples) -> float:
    """Return the RMS level in dBFS, or SILENT_DB for digital silence."""
    return max(20 * math.log10(compute_rms(samples) + 1e-9), SILENT_DB)


class Framer:
    """A splitter of arbitrary-length blocks into 10 ms frames."""

    def __init__(self) -> None:
        self._remainder = make_silence(0)

    def split_frames(self, block: Samples) -> list[Samples]:
        if len(block) == SAMPLES_PER_FRAME and not len(self._remainder):
            return [block]
        samples = np.concatenate([self._remainder, block])
        framed_length = len(samples) - len(samples) % SAMPLES_PER_FRAME
        self._remainder = samples[framed_length:]
        return list(samples[:framed_length].reshape(-1, SAMPLES_PER_FRAME))
