"""The audio front end: echo cancellation, VAD and utterance buffering."""

from collections import deque
from typing import Protocol

import numpy as np

from voicebot.audio.echo import AcousticEchoCanceller
from voicebot.audio.samples import FRAME_MS, Samples
from voicebot.audio.vad import VadResult, VoiceActivityDetector
from voicebot.common.settings import Settings


class FrontEnd(Protocol):
    def process_frame(
        self, input_frame: Samples, reference_frame: Samples
    ) -> tuple[Samples, VadResult]:
        """Return the echo-cancelled `input_frame` and its VAD result."""


class AudioFrontEnd:
    """AEC and VAD. Both adapt to the acoustic environment, so they persist across calls."""

    def __init__(self, settings: Settings) -> None:
        self._echo_canceller = AcousticEchoCanceller(settings.audio.echo)
        self._vad = VoiceActivityDetector()

    def process_frame(
        self, input_frame: Samples, reference_frame: Samples
    ) -> tuple[Samples, VadResult]:
        canceller, noise_db = self._echo_canceller, self._vad.noise_db
        aec_output, echo_db = canceller.cancel_echo(input_frame, reference_frame, noise_db)
        vad_result = self._vad.detect_speech(aec_output, echo_db)
        return aec_output, VadResult(was_echo=True) if canceller.was_echo else vad_result


class UtteranceBuffer:
    def __init__(self, settings: Settings) -> None:
        self._pre_roll: deque[Samples] = deque(maxlen=settings.turn_taking.pre_roll_ms // FRAME_MS)
        self._utterance_frames: list[Samples] | None = None
        self._read_frame_count = 0
        self.voice_ms = self.clear_voice_ms = 0

    def append_frame(self, frame: Samples, vad_result: VadResult, is_muted: bool) -> VadResult:
        """Append `frame` and return `vad_result`, or silence for both if `is_muted`."""
        if is_muted:
            frame, vad_result = np.zeros_like(frame), VadResult()
        self._pre_roll.append(frame)
        if self._utterance_frames is not None:
            self._utterance_frames.append(frame)
            if vad_result.was_echo:
                self.voice_ms = self.clear_voice_ms = 0
            self.voice_ms += FRAME_MS * vad_result.is_voice
            self.clear_voice_ms += FRAME_MS * vad_result.is_clear
        return vad_result

    def open_utterance(self) -> None:
        self._utterance_frames = list(self._pre_roll)
        self._read_frame_count = self.voice_ms = self.clear_voice_ms = 0

    def close_utterance(self) -> None:
        self._utterance_frames = None

    def get_samples(self) -> Samples:
        return np.concatenate(self._utterance_frames or [])

    def read_new_samples(self, min_frames: int = 1) -> Samples | None:
        """Return the unread samples, or None if they are fewer than `min_frames` frames."""
        frames = (self._utterance_frames or [])[self._read_frame_count :]
        if len(frames) < min_frames:
            return None
        self._read_frame_count += len(frames)
        return np.concatenate(frames)
