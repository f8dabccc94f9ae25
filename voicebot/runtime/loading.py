"""Loading of the models that a spoken session needs, in parallel for a fast start.

The imports are local, so that the TTS worker and the loader thread start before the slow ones.
"""

from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from voicebot.common.settings import Settings
from voicebot.common.worker_thread import WorkerThread
from voicebot.tts.synthesizer import Synthesizer

if TYPE_CHECKING:
    from voicebot.asr.recognition import RecognitionModel
    from voicebot.dialog.decision import Policy
    from voicebot.estimators.acoustic_features import AcousticFeatureExtractor
    from voicebot.runtime.bot import Bot
    from voicebot.session.models import SharedModels

_SpeechModels = tuple["RecognitionModel", "AcousticFeatureExtractor"]

# Python aborts if it exits while a thread is inside ONNX Runtime, so an error waits for the loader.
_LOADER_EXIT_TIMEOUT_S = 5.0


@contextmanager
def open_speech_bot(
    settings: Settings, policy: "Policy | None" = None, asks_feedback: bool = False
) -> Iterator[tuple["Bot", "SharedModels"]]:
    """Yield a bot and its shared models, and stop the TTS workers on exit.

    The TTS engine loads in its process, and the speech models on a thread, while this thread
    loads the bot. All finish before any audio starts: parsing the ASR tokenizer holds the GIL for
    over 100 ms, which would cause an underrun in the greeting and an overflow of the input.
    """
    with closing(Synthesizer(settings.synthesis)) as synthesizer:
        # Both threads need this module and its libraries, so it is imported before they diverge.
        import voicebot.estimators.acoustic_features  # noqa: F401

        loader_thread = WorkerThread("loader")
        speech_models = loader_thread.submit_job(lambda: _load_speech_models(settings))
        try:
            from voicebot.runtime.bot import load_bot

            bot = load_bot(settings, policy, asks_feedback)
        except Exception:
            wait([speech_models], _LOADER_EXIT_TIMEOUT_S)
            raise
        yield bot, _build_shared_models(bot, synthesizer, speech_models.result())


def load_shared_models(
    bot: "Bot", synthesizer: Synthesizer, recognition_model: "RecognitionModel | None" = None
) -> "SharedModels":
    """Load the speech models for `bot`. `recognition_model` overrides the configured engine."""
    speech_models = _load_speech_models(bot.settings, recognition_model)
    return _build_shared_models(bot, synthesizer, speech_models)


def _load_speech_models(
    settings: Settings, recognition_model: "RecognitionModel | None" = None
) -> _SpeechModels:
    from voicebot.asr.loading import load_recognition_model
    from voicebot.estimators.acoustic_features import AcousticFeatureExtractor

    recognition_model = recognition_model or load_recognition_model(settings.recognition)
    return recognition_model, AcousticFeatureExtractor()


def _build_shared_models(
    bot: "Bot", synthesizer: Synthesizer, speech_models: _SpeechModels
) -> "SharedModels":
    """Return the models after caching the greeting's first phrase, which raises any TTS error."""
    from voicebot.session.models import SharedModels

    synthesizer.synthesize(bot.agent.start_call()[1].phrases[0].tts_text)
    return SharedModels(bot.agent, *speech_models, synthesizer)
