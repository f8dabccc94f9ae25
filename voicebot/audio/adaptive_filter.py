"""An adaptive filter that estimates the echo path from the speaker to the microphone.

WebRTC's canceller models 50 ms of the impulse response and passes later reverberation. This
partitioned frequency-domain Kalman filter (Kuech, Mabande and Enzner, 2014) models 1 s.
"""

import numpy as np
from numpy.typing import NDArray

from voicebot.audio.samples import SAMPLES_PER_FRAME, Samples

PARTITION_COUNT = 100
# Maximum delay of the direct path. The prior variance of later partitions decays.
_MAX_DELAY_FRAMES = 30
_INITIAL_VARIANCE = 0.2
_VARIANCE_DECAY = 0.92
_NO_ECHO_VARIANCE_SCALE = 0.01
# Relative variance of the change in the echo path per frame.
_PROCESS_NOISE = 5e-4
# Constraining every partition in every frame would dominate the filter's run time.
_CONSTRAINT_INTERVAL_FRAMES = 5


class AdaptiveEchoFilter:
    def __init__(self) -> None:
        shape = (PARTITION_COUNT, SAMPLES_PER_FRAME + 1)
        self._weights = np.zeros(shape, np.complex64)
        # Ring buffers. Each row is written twice, so the last PARTITION_COUNT rows are one slice.
        self._spectra = np.zeros((2 * PARTITION_COUNT, SAMPLES_PER_FRAME + 1), np.complex64)
        self._powers = np.zeros((2 * PARTITION_COUNT, SAMPLES_PER_FRAME + 1), np.float32)
        self._variance = np.zeros(shape, np.float32)
        self._observation_noise = np.zeros(SAMPLES_PER_FRAME + 1, np.float32)
        self._previous_reference_frame = np.zeros(SAMPLES_PER_FRAME, np.float32)
        self._silent_frame_count = PARTITION_COUNT + 1
        self._row_index = 0
        self.residual_echo_power = 0.0  # estimated, for the last frame
        self.reset_variance()

    def reset_variance(self) -> None:
        """Reset the state variance to its prior, which restores the initial adaptation rate."""
        tail_frames = np.maximum(0, np.arange(PARTITION_COUNT) - _MAX_DELAY_FRAMES)[:, None]
        self._variance[:] = _INITIAL_VARIANCE * _VARIANCE_DECAY**tail_frames

    def clear_echo_path(self) -> None:
        self._weights[:] = 0
        self._variance *= _NO_ECHO_VARIANCE_SCALE

    def subtract_echo(self, input_frame: Samples, reference_frame: Samples) -> Samples:
        """Return `input_frame` minus the echo predicted from `reference_frame`, and adapt."""
        self._silent_frame_count = 0 if reference_frame.any() else self._silent_frame_count + 1
        if self._silent_frame_count > PARTITION_COUNT + 1:
            self.residual_echo_power = 0.0
            return input_frame
        spectrum = np.fft.rfft(np.concatenate([self._previous_reference_frame, reference_frame]))
        self._previous_reference_frame = reference_frame
        self._row_index = (self._row_index - 1) % PARTITION_COUNT
        self._spectra[self._row_index :: PARTITION_COUNT] = spectrum
        self._powers[self._row_index :: PARTITION_COUNT] = np.abs(spectrum) ** 2
        recent = slice(self._row_index, self._row_index + PARTITION_COUNT)
        echo = np.fft.irfft((self._weights * self._spectra[recent]).sum(axis=0))[SAMPLES_PER_FRAME:]
        residual = input_frame - echo.astype(np.float32, copy=False)
        self._update_weights(residual, self._spectra[recent], self._powers[recent])
        # A filter that has not converged adds echo, so bypass it if it raises the energy.
        is_converged = residual @ residual < 1.5 * (input_frame @ input_frame)
        return residual if is_converged else input_frame

    def _update_weights(
        self, residual: Samples, spectra: NDArray[np.complex64], powers: Samples
    ) -> None:
        error = np.fft.rfft(np.concatenate([np.zeros_like(residual), residual]))
        # Double talk raises the observation noise, which nearly freezes adaptation.
        self._observation_noise += 0.5 * (np.abs(error) ** 2 - self._observation_noise)
        error_powers = self._variance * powers
        residual_spectrum = error_powers.sum(axis=0)
        self.residual_echo_power = float(residual_spectrum.sum()) / (2 * SAMPLES_PER_FRAME**2)
        gain = 1 / (residual_spectrum + self._observation_noise + 1e-8)
        self._weights += spectra.conj() * (error * gain) * self._variance
        self._variance *= 1 - error_powers * (0.25 * gain)

        # Gradient constraint: truncate each partition's impulse response to one frame.
        constrained = slice(
            self._row_index % _CONSTRAINT_INTERVAL_FRAMES, None, _CONSTRAINT_INTERVAL_FRAMES
        )
        self._weights[constrained] = np.fft.rfft(
            np.fft.irfft(self._weights[constrained])[:, :SAMPLES_PER_FRAME], 2 * SAMPLES_PER_FRAME
        )
        self._variance[constrained] += (
            _CONSTRAINT_INTERVAL_FRAMES
            * _PROCESS_NOISE
            * (np.abs(self._weights[constrained]) ** 2 + 1e-4)
        )
