"""The objects that are loaded once per process and shared by all sessions."""

from collections.abc import Callable
from dataclasses import dataclass, field

from voicebot.asr.recognition import RecognitionModel
from voicebot.common.settings import Settings
from voicebot.common.worker_thread import WorkerThread
from voicebot.dialog.agent import Agent
from voicebot.estimators.acoustic_features import AcousticFeatureExtractor
from voicebot.session.front_end import AudioFrontEnd, FrontEnd
from voicebot.tts.synthesizer import Synthesizer


@dataclass(frozen=True)
class SharedModels:
    """Models with no per-call state, for any number of concurrent sessions.

    `feature_extractor` is not thread-safe, so it runs only on `prosody_thread`.
    """

    agent: Agent
    recognition_model: RecognitionModel
    feature_extractor: AcousticFeatureExtractor
    synthesizer: Synthesizer
    create_front_end: Callable[[Settings], FrontEnd] = AudioFrontEnd
    prosody_thread: WorkerThread = field(default_factory=lambda: WorkerThread("prosody"))
