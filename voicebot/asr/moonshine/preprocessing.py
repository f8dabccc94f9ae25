"""Audio preprocessing for Moonshine: silence removal, level normalization and pause detection."""

import numpy as np

from voicebot.audio.samples import SAMPLE_RATE_HZ, SAMPLES_PER_FRAME, Samples, make_silence

# The silence that is retained before, after and within speech.
_LEADING_SILENCE_FRAMES = 25
_TRAILING_SILENCE_FRAMES = 12
_INNER_SILENCE_FRAMES = 8
_MIN_INPUT_MS = 400
_MIN_PADDING_MS = 60
_FRAMES_PER_S = SAMPLE_RATE_HZ // SAMPLES_PER_FRAME


def preprocess_audio(samples: Samples) -> Samples:
    """Return `samples` peak-normalized, padded, and with long pauses shortened.

    Long pauses cost time, and make the model classify words as noise.
    """
    levels = _compute_frame_levels(samples)
    is_speech = levels >= _compute_silence_threshold(levels)
    margin = _INNER_SILENCE_FRAMES
    frame_mask = np.convolve(is_speech, np.ones(2 * margin + 1))[margin:-margin]
    first_frame, last_frame = np.flatnonzero(is_speech)[[0, -1]]
    frame_mask[max(0, first_frame - _LEADING_SILENCE_FRAMES) : first_frame] = 1
    frame_mask[last_frame : last_frame + _TRAILING_SILENCE_FRAMES] = 1
    speech = samples[np.flatnonzero(np.repeat(frame_mask, SAMPLES_PER_FRAME))]
    speech = speech - speech.mean()
    gain = 0.5 / max(float(np.abs(speech).max()), 1e-6)
    padding_ms = max(_MIN_PADDING_MS, _MIN_INPUT_MS - 1000 * len(speech) / SAMPLE_RATE_HZ)
    return np.concatenate([speech * gain, make_silence(padding_ms)])


def find_quietest_pause(samples: Samples) -> int:
    """Return the sample index of the lowest smoothed level, at least 1 s from either end."""
    levels = np.convolve(_compute_frame_levels(samples), np.hanning(20), "same")
    frame_index = _FRAMES_PER_S + int(levels[_FRAMES_PER_S:-_FRAMES_PER_S].argmin())
    return frame_index * SAMPLES_PER_FRAME


def _compute_frame_levels(samples: Samples) -> Samples:
    """Return the standard deviation of each complete frame."""
    frame_count = len(samples) // SAMPLES_PER_FRAME
    frames = samples[: frame_count * SAMPLES_PER_FRAME].reshape(-1, SAMPLES_PER_FRAME)
    return np.asarray(frames.std(axis=1))


def _compute_silence_threshold(levels: Samples) -> float:
    """Return twice the noise floor, limited relative to the peak level.

    A floor that excludes digital silence may be quiet speech, so it has a lower limit.
    """
    peak = levels.max()
    noise_floor = np.percentile(levels, 15)
    nonzero_floor = np.percentile(levels[levels >= peak / 10_000], 15)
    return float(
        max(0.015 * peak, min(2 * noise_floor, 0.3 * peak), min(2 * nonzero_floor, 0.1 * peak))
    )
