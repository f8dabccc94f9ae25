"""Detection of a delayed copy of a signal by harmonic correlation."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voicebot.audio.samples import SAMPLES_PER_FRAME, Samples

MAX_DELAY_FRAMES = 26


def compute_harmonic_similarity(input_samples: Samples, reference_samples: Samples) -> float:
    """Return the maximum correlation of the two signals' harmonics over all delays.

    Harmonics are robust to reverberation. An echo scores 0.35 to 0.8. Another voice scores below
    0.3, unless it has the same pitch.
    """
    reference_rows, input_rows = (
        _extract_harmonics(reference_samples),
        _extract_harmonics(input_samples),
    )
    pairs = [
        (reference_rows[: len(reference_rows) - delay].ravel(), input_rows[delay:].ravel())
        for delay in range(MAX_DELAY_FRAMES)
    ]
    return max(float(a @ b / np.sqrt((a @ a) * (b @ b) + 1e-9)) for a, b in pairs)


def _extract_harmonics(samples: Samples) -> NDArray[np.float64]:
    """Return one row per frame: the log spectrum up to 1.5 kHz, minus its envelope."""
    windows = sliding_window_view(samples, 1024)[::SAMPLES_PER_FRAME] * np.hanning(1024)
    spectra = np.log(np.abs(np.fft.rfft(windows))[:, 5:100] + 0.05)
    envelope = sliding_window_view(spectra, 9, 1).mean(axis=2)
    harmonics: NDArray[np.float64] = spectra[:, 4:-4] - envelope
    return harmonics
