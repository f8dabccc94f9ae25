"""Selection and loading of the ASR engine."""

from voicebot.asr.recognition import RecognitionModel
from voicebot.common.settings import RecognitionSettings


def load_recognition_model(settings: RecognitionSettings) -> RecognitionModel:
    """Return the model of `settings.engine`. Engines are slow to import, so only that one is."""
    if settings.engine == "vosk":
        from voicebot.asr.vosk.recognizer import VoskRecognitionModel

        return VoskRecognitionModel(settings.vosk_model)

    from voicebot.asr.moonshine.recognizer import MoonshineRecognitionModel

    return MoonshineRecognitionModel()
