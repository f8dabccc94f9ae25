"""Synthetic caller voices. Piper's output is nondeterministic, so clips are cached on disk."""

import hashlib
from functools import cached_property
from pathlib import Path

import soundfile

from voicebot.audio.files import read_audio
from voicebot.audio.samples import SAMPLE_RATE_HZ, Samples, scale_to_rms, trim_silence
from voicebot.common.atomic import replace_atomically
from voicebot.common.settings import Settings
from voicebot.tts.piper import PiperEngine

TUNING_VOICES = ("en_US-ljspeech-medium", "en_US-john-medium", "en_US-norman-medium")
HELD_OUT_VOICES = ("en_US-bryce-medium", "en_US-kristin-medium", "en_GB-cori-high")
SPEECH_RMS = 0.05


def get_clip_directory(settings: Settings) -> Path:
    """Return the cache directory for synthesized caller speech."""
    return settings.data_dir / "caller-speech"


class CallerVoice:
    def __init__(self, name: str, cache_directory: Path) -> None:
        self._name, self._cache_directory = name, cache_directory

    def synthesize_normalized_speech(self, text: str, variant_index: int = 0) -> Samples:
        """Return `text` as speech at SPEECH_RMS. Each `variant_index` is a separate synthesis."""
        return scale_to_rms(self.load_or_synthesize_clip(text, variant_index), SPEECH_RMS)

    def load_or_synthesize_clip(self, text: str, variant_index: int) -> Samples:
        digest = hashlib.sha256(f"{self._name}:{variant_index}:{text}".encode()).hexdigest()[:24]
        path = self._cache_directory / f"{digest}.flac"
        if not path.exists():
            with replace_atomically(path) as temporary_path:
                soundfile.write(
                    temporary_path, trim_silence(self._piper.synthesize(text)), SAMPLE_RATE_HZ
                )
        return read_audio(path)

    @cached_property
    def _piper(self) -> PiperEngine:
        return PiperEngine(self._name)
