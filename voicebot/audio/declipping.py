"""Sparsity-based reconstruction of clipped samples.

Speech has a sparse spectrum, and clipping adds many weak components. Each frame alternates between
hard thresholding in the frequency domain and projection onto the unclipped samples.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voicebot.audio.samples import Samples

_FRAME_SAMPLES, _HOP_SAMPLES = 512, 256
_WINDOW = np.sin(np.pi * (np.arange(_FRAME_SAMPLES) + 0.5) / _FRAME_SAMPLES).astype(np.float32)
# One threshold per iteration, below the frame's spectral peak.
_SPARSITY_THRESHOLDS_DB = np.linspace(10, 35, 20)
_CLIPPING_PEAK_FRACTION = 0.999
_MIN_CLIPPED_FRACTION = 0.002


def declip_samples(samples: Samples) -> Samples:
    """Return `samples` with clipped peaks reconstructed, or unchanged if there is no clipping."""
    clip_level = _CLIPPING_PEAK_FRACTION * np.abs(samples).max(initial=0)
    if (
        len(samples) < _FRAME_SAMPLES
        or np.mean(np.abs(samples) > clip_level) < _MIN_CLIPPED_FRACTION
    ):
        return samples
    padded = np.pad(samples, (_HOP_SAMPLES, _HOP_SAMPLES + -len(samples) % _HOP_SAMPLES))
    frames = sliding_window_view(padded, _FRAME_SAMPLES)[::_HOP_SAMPLES]
    is_clipped, frames = np.abs(frames) > clip_level, frames * _WINDOW
    has_clipping = is_clipped.any(axis=1)
    frames[has_clipping] = _reconstruct_frames(frames[has_clipping], is_clipped[has_clipping])
    frames *= _WINDOW
    return (frames[:-1, _HOP_SAMPLES:] + frames[1:, :_HOP_SAMPLES]).ravel()[: len(samples)]


def _reconstruct_frames(clipped_frames: Samples, is_clipped: np.ndarray) -> Samples:
    sign, spectrum = np.sign(clipped_frames), np.fft.rfft(clipped_frames)
    frames, dual_variable = clipped_frames, np.zeros_like(spectrum)
    for threshold_db in _SPARSITY_THRESHOLDS_DB.tolist():
        sparse = spectrum + dual_variable
        magnitude = np.abs(sparse)
        sparse *= magnitude > magnitude.max(axis=1, keepdims=True) * 10 ** (-threshold_db / 20)
        estimate = np.fft.irfft(sparse - dual_variable)
        frames = np.where(
            is_clipped, sign * np.maximum(sign * estimate, sign * clipped_frames), clipped_frames
        )
        spectrum = np.fft.rfft(frames)
        dual_variable += spectrum - sparse
    return frames
