"""Fake VAD, ASR and TTS, which run a spoken session without loading a speech model.

`make_fake_speech` encodes text in sample values, and the fake recognizer decodes it again. The
encoding survives recording, so replay works with the fakes too.
"""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from voicebot.asr.recognition import Expectation, Recognition, Status
from voicebot.audio.samples import SAMPLES_PER_FRAME, Samples, make_silence
from voicebot.audio.vad import VadResult
from voicebot.common.settings import Settings
from voicebot.dialog.agent import Agent
from voicebot.estimators.acoustic_features import AcousticFeatureExtractor, AcousticFeatures
from voicebot.session.models import SharedModels
from voicebot.session.task_executor import VirtualTimeExecutor
from voicebot.tts.synthesizer import Synthesizer

FRAMES_PER_CHARACTER = 4
SYNTHESIZED_SAMPLES_PER_CHARACTER = 250
# A frame's value is `_BASE_LEVEL + code * _CODE_STEP`. Code 0 carries no character.
_BASE_LEVEL, _CODE_STEP = 0.25, 1 / 1024

_SPEECH = VadResult(is_speech_start=True, is_speech_active=True, is_voice=True, is_clear=True)
_SILENCE = VadResult()


def make_fake_speech(text: str) -> Samples:
    """Return audio that `FakeRecognizer` recognizes as the ASCII `text`."""
    codes = np.zeros((len(text), FRAMES_PER_CHARACTER), np.float32)
    codes[:, 0] = list(text.encode("ascii"))
    return np.repeat(_BASE_LEVEL + codes * _CODE_STEP, SAMPLES_PER_FRAME).astype(np.float32)


def make_fake_models(agent: Agent) -> SharedModels:
    """Return shared models with the real `agent` and fake speech components."""
    return SharedModels(
        agent, FakeRecognitionModel(), FakeFeatureExtractor(), FakeSynthesizer(), FakeFrontEnd
    )


class FakeFrontEnd:
    """Classifies every nonzero frame as speech, and cancels no echo."""

    def __init__(self, settings: Settings) -> None:
        pass

    def process_frame(
        self, input_frame: Samples, reference_frame: Samples
    ) -> tuple[Samples, VadResult]:
        return input_frame, _SPEECH if input_frame[0] else _SILENCE


class FakeRecognizer:
    """Decodes the output of `make_fake_speech`. Blank text is no-input."""

    def __init__(self) -> None:
        self._characters: list[str] = []

    def begin(self, expectation: Expectation) -> None:
        self._characters = []

    def hear(self, samples: Samples) -> None:
        codes = np.rint((samples[::SAMPLES_PER_FRAME] - _BASE_LEVEL) / _CODE_STEP)
        self._characters += [chr(int(code)) for code in codes if code > 0]

    def result(self) -> Recognition:
        if text := "".join(self._characters).strip():
            return Recognition(text, 1.0, Status.SUCCESS)
        return Recognition("", 0.0, Status.NO_INPUT)

    def abandon(self) -> None:
        pass


class FakeRecognitionModel:
    def create_stream(self) -> FakeRecognizer:
        return FakeRecognizer()


class FakeFeatureExtractor(AcousticFeatureExtractor):
    """Returns features with a duration of 0, which the sentiment detector ignores."""

    def __init__(self) -> None:
        pass

    def extract_features(self, samples: Samples) -> AcousticFeatures:
        return AcousticFeatures(make_silence(0), make_silence(0), level_db=0.0, duration_s=0.0)


class FakeSynthesizer(Synthesizer):
    """Returns a constant signal whose length is proportional to the length of the text."""

    def __init__(self) -> None:
        self.workers = []
        self.prefetched_texts: list[str] = []

    def synthesize(self, text: str, rate: float = 1.0) -> Samples:
        return np.full(round(len(text) * SYNTHESIZED_SAMPLES_PER_CHARACTER / rate), 0.1, np.float32)

    def prefetch(self, texts: Iterable[str], rate: float = 1.0) -> None:
        self.prefetched_texts += texts

    def close(self) -> None:
        pass


class VariableDelayExecutor(VirtualTimeExecutor):
    """Delays successive task results by the values of `delay_frames`, cyclically.

    Tasks submitted in the same frame finish in order, as they do on a real queue.
    """

    def __init__(self, delay_frames: Sequence[int]) -> None:
        super().__init__()
        self._delay_frames = itertools.cycle(delay_frames)
        self._last_submit_frame = self._last_completion_frame = -1

    def get_completion_frame(self, task_id: int, frame_index: int) -> int:
        completion_frame = frame_index + next(self._delay_frames)
        if frame_index == self._last_submit_frame:
            completion_frame = max(completion_frame, self._last_completion_frame)
        self._last_submit_frame, self._last_completion_frame = frame_index, completion_frame
        return completion_frame
