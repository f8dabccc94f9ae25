"""The system TTS engines of macOS and Windows, which pyttsx3 can only render to a file."""

import queue
import shutil
from pathlib import Path
from typing import Any

import pyttsx3

from voicebot.audio.files import read_audio
from voicebot.audio.samples import Samples
from voicebot.common.errors import InputError, VoicebotError


class NoSystemVoiceError(VoicebotError):
    def __init__(self, cause: object) -> None:
        super().__init__(f"There is no system voice: {cause}\nOn Linux, install espeak-ng.")


class SystemVoiceEngine:
    def __init__(self, name: str, words_per_minute: int, temporary_directory: Path) -> None:
        """Select the voice. `temporary_directory` exists only while a phrase is rendered."""
        try:
            engine = pyttsx3.Engine()
        except (OSError, RuntimeError, ImportError) as error:
            raise NoSystemVoiceError(error) from error
        try:
            voices = engine.getProperty("voices")
        except ValueError:  # pyttsx3 cannot list Windows' voices if one has two languages.
            voices = []
        voice = select_voice(voices, name)
        self._properties = {"voice": voice.id} if voice else {}
        self._words_per_minute = words_per_minute
        self._temporary_directory = temporary_directory

    def synthesize(self, text: str, rate: float = 1.0) -> Samples:
        self._temporary_directory.mkdir(mode=0o700)
        try:
            # macOS writes AIFF regardless of the suffix. `read_audio` detects the format.
            self._synthesize_to_file(text, rate, file := self._temporary_directory / "phrase.wav")
            return read_audio(file)
        finally:
            shutil.rmtree(self._temporary_directory, ignore_errors=True)

    def _synthesize_to_file(self, text: str, rate: float, file: Path) -> None:
        # A reused engine exits its event loop before it has synthesized anything.
        engine = pyttsx3.Engine()
        for name, value in self._properties.items():
            engine.setProperty(name, value)
        engine.setProperty("rate", round(self._words_per_minute * rate))
        # pyttsx3 delivers a driver's exceptions as events instead of raising them.
        outcome: queue.SimpleQueue[Exception | None] = queue.SimpleQueue()
        engine.connect("error", lambda exception, **_: outcome.put(exception))
        engine.connect("finished-utterance", lambda **_: outcome.put(None))
        engine.save_to_file(text, str(file))
        engine.runAndWait()
        # SAPI has finished writing, but sends no finished-utterance event.
        if engine.driver_name == "sapi5":
            outcome.put(None)
        if error := outcome.get():
            raise error


def select_voice(voices: list[Any], name: str) -> Any:
    """Return the pyttsx3 voice matching `name`; if that is empty, an English voice or None."""
    return _find_voice_by_name(voices, name) if name else _select_default_voice(voices)


def _select_default_voice(voices: list[Any]) -> Any:
    # Samantha is macOS's standard voice. Its first English voice is a novelty voice.
    patterns = ("samantha", "en-us", "en_us")
    preferred = [voice for pattern in patterns for voice in voices if pattern in voice.id.lower()]
    return next(iter(preferred + _filter_english_voices(voices)), None)


def _find_voice_by_name(voices: list[Any], name: str) -> Any:
    """Return an exact match for `name`, or else a substring match, preferring English voices."""
    query, english_voices = name.casefold(), _filter_english_voices(voices)
    for voice in voices:
        if query in (voice.name.casefold(), voice.id.casefold()):
            return voice
    for voice in english_voices + voices:
        if query in f"{voice.name} {voice.id}".casefold():
            return voice
    english_names = ", ".join(voice.name for voice in english_voices) or "none can be listed"
    raise InputError(f'There is no system voice "{name}". English voices: {english_names}.')


def _filter_english_voices(voices: list[Any]) -> list[Any]:
    return [
        voice
        for voice in voices
        if any(str(language).lower().startswith("en") for language in voice.languages)
    ]
