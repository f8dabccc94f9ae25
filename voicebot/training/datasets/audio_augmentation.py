"""Speaker, microphone and room augmentation, to prevent overfitting to a corpus's acoustics."""

from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import NDArray
from scipy.signal import fftconvolve

from voicebot.audio.samples import SAMPLE_RATE_HZ, Samples, compute_rms

_KNOTS_HZ = (0, 300, 500, 800, 1300, 2000, 3000, 4000, 8000)
_SHORT_ANSWER_PROBABILITY = 0.2


@dataclass(frozen=True, eq=False)
class AcousticAugmentation:
    speed_factor: float  # shifts pitch and formants together, simulating another vocal tract
    response_db: NDArray[np.float64]
    impulse_response: NDArray[np.float64]
    noise_db: NDArray[np.float64]
    snr_db: float

    @classmethod
    def sample_parameters(cls, rng: np.random.Generator) -> "AcousticAugmentation":
        knot_count = len(_KNOTS_HZ)
        slope = np.linspace(-1, 1, knot_count)
        decay_s = rng.uniform(0.1, 0.6)
        times_s = np.arange(int(decay_s * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ
        impulse_response = rng.normal(size=len(times_s)) * 10 ** (-3 * times_s / decay_s)
        impulse_response *= 10 ** (-rng.uniform(3, 25) / 20) / np.linalg.norm(impulse_response)
        impulse_response[0] = 1
        return cls(
            speed_factor=rng.uniform(0.92, 1.08),
            response_db=rng.normal(0, 2.5, knot_count) + rng.normal(0, 6) * slope,
            impulse_response=impulse_response,
            noise_db=rng.normal(0, 3, knot_count) - rng.uniform(0, 15) * slope,
            snr_db=rng.uniform(12, 45),
        )

    def augment_clip(self, samples: Samples, rng: np.random.Generator) -> Samples:
        """Return `samples` with this speed, reverberation, frequency response and noise.

        Some clips are first cropped to the duration of a one-word answer.
        """
        if rng.random() < _SHORT_ANSWER_PROBABILITY:
            peak_index = int(np.abs(samples).argmax())
            half_length = int(rng.uniform(0.2, 0.4) * SAMPLE_RATE_HZ)
            samples = samples[max(peak_index - half_length, 0) : peak_index + half_length]
            samples = samples * np.minimum(4 * np.hanning(len(samples)), 1).astype(np.float32)
        speech = soxr.resample(samples, SAMPLE_RATE_HZ * self.speed_factor, SAMPLE_RATE_HZ)
        speech = _apply_frequency_response(
            fftconvolve(speech, self.impulse_response), self.response_db
        )
        noise = _apply_frequency_response(rng.normal(size=len(speech)), self.noise_db)
        noise *= compute_rms(speech) / compute_rms(noise) * 10 ** (-self.snr_db / 20)
        return ((speech + noise) * 10 ** (rng.normal(0, 2) / 20)).astype(np.float32)


def _apply_frequency_response(
    samples: NDArray[np.float64], gains_db: NDArray[np.float64]
) -> Samples:
    fft_size = 1 << len(samples).bit_length()
    gains = 10 ** (
        np.interp(np.fft.rfftfreq(fft_size, 1 / SAMPLE_RATE_HZ), _KNOTS_HZ, gains_db) / 20
    )
    return np.fft.irfft(np.fft.rfft(samples, fft_size) * gains)[: len(samples)].astype(np.float32)
