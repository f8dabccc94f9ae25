"""Sessions in virtual time, with simulated noise and echo."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import numpy as np

from voicebot.audio.samples import (
    FRAME_MS,
    SAMPLE_RATE_HZ,
    SAMPLES_PER_FRAME,
    Framer,
    Samples,
    compute_rms,
    make_silence,
)
from voicebot.common.settings import Settings, load_settings
from voicebot.domains.bus.turn import BusTurn
from voicebot.runtime.loading import open_speech_bot
from voicebot.session.call_session import SessionOptions
from voicebot.session.events import Event, PromptPaused, TextInput
from voicebot.session.models import SharedModels
from voicebot.session.turn_detector import TurnState
from voicebot.transports.offline_runner import OfflineSessionRunner

NOW = datetime(2027, 3, 2, 9, 0)
# The self-noise of the simulated microphone.
NOISE_FLOOR_RMS = 0.001
_MIN_AUDIBLE_RMS = 0.01


class EchoPath:
    """The acoustic path from the speaker to the microphone. A `gain` of 1 preserves the power."""

    def __init__(self, impulse_response: Samples, delay_ms: int, gain: float) -> None:
        onset_index = max(0, int(np.abs(impulse_response).argmax()) - 16)
        scale = gain / _compute_speech_band_gain(impulse_response)
        response = impulse_response[onset_index:] * scale
        partitions = Framer().split_frames(
            np.concatenate([make_silence(delay_ms), response, make_silence(FRAME_MS)])
        )
        fft_size = 2 * SAMPLES_PER_FRAME
        self._frequency_response = np.fft.rfft(np.array(partitions, np.float32), fft_size)
        self._recent_spectra = np.zeros_like(self._frequency_response)
        self._previous_frame = make_silence(FRAME_MS)

    def process_frame(self, reference_frame: Samples) -> Samples:
        """Return the next frame of the echo, by partitioned overlap-save convolution."""
        window = np.concatenate([self._previous_frame, reference_frame])
        self._recent_spectra[1:] = self._recent_spectra[:-1]
        self._recent_spectra[0] = np.fft.rfft(window)
        self._previous_frame = reference_frame
        spectrum = (self._frequency_response * self._recent_spectra).sum(axis=0)
        return np.fft.irfft(spectrum)[SAMPLES_PER_FRAME:].astype(np.float32)


def _compute_speech_band_gain(impulse_response: Samples) -> float:
    """Return the RMS gain from 100 Hz to 2 kHz, the band with most of the power of speech."""
    power = np.abs(np.fft.rfft(impulse_response, 10 * SAMPLE_RATE_HZ)) ** 2
    return float(np.sqrt(power[1000:20_000].mean()))


class SimulatedSession(OfflineSessionRunner):
    """An offline session with background `noise` and `echo`. Its first call starts at once."""

    def __init__(
        self,
        settings: Settings,
        models: SharedModels,
        noise: Samples | None = None,
        echo: EchoPath | None = None,
        options: SessionOptions | None = None,
    ) -> None:
        super().__init__(settings, models, lambda: NOW, self._record_pause, options)
        self.pause_frames: list[int] = []
        self.bot_audio_frames: list[int] = []  # the indices of frames with audible output
        # The last frame index of each answered utterance, by its first frame index.
        self.utterance_spans: dict[int, int] = {}
        sample_count = SAMPLE_RATE_HZ * 5 if noise is None else len(noise)
        noise_floor = np.random.default_rng(0).normal(0, NOISE_FLOOR_RMS, sample_count)
        background = (noise_floor if noise is None else noise_floor + noise).astype(np.float32)
        self._background_frames = deque(Framer().split_frames(background))
        self._echo_path = echo
        self.call_session.start_call()

    def simulate_input_frame(self, caller_frame: Samples, reference_frame: Samples) -> Samples:
        detector, frame_index = self.call_session.turn_detector, self.call_session.frame_count
        if compute_rms(reference_frame) > _MIN_AUDIBLE_RMS:
            self.bot_audio_frames.append(frame_index)
        if detector.state is TurnState.RESPONSE_STARTED:
            length_ms = detector.utterance_ms + detector.settings.pre_roll_ms
            last_index = frame_index - detector.response_elapsed_ms // FRAME_MS
            self.utterance_spans[frame_index - length_ms // FRAME_MS] = last_index
        self._background_frames.rotate(-1)
        echo = self._echo_path.process_frame(reference_frame) if self._echo_path else 0
        input_frame = caller_frame + self._background_frames[0] + echo
        return np.clip(input_frame, -1, 1).astype(np.float32)

    def feed_silence(self, duration_ms: float) -> None:
        self.feed_audio([make_silence(duration_ms)])

    def send_text(self, line: str) -> None:
        self.call_session.handle_control(TextInput(line))

    def send_barge_in(self, samples: Samples) -> list[BusTurn]:
        """Feed `samples` immediately, wait until idle, and return the resulting turns."""
        turn_count = len(self.turns)
        self.feed_audio([samples, make_silence(300)])
        self.wait_until_idle()
        return self.turns[turn_count:]

    def _record_pause(self, event: Event) -> None:
        if isinstance(event, PromptPaused):
            self.pause_frames.append(self.call_session.frame_count)


def make_knock() -> Samples:
    """Return a 150 ms noise burst with an exponential decay."""
    burst = np.random.default_rng(0).normal(0, 0.4, 2400) * np.exp(-np.arange(2400) / 500)
    return burst.astype(np.float32)


@contextmanager
def open_shared_models(**overrides: object) -> Iterator[tuple[Settings, SharedModels]]:
    settings = load_settings(overrides=overrides)
    with open_speech_bot(settings) as (_, models):
        yield settings, models
