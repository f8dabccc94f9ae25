"""The entry point of a TTS worker process: a text and a rate in, float32 samples as bytes out.

It is on the start-up path, so it imports only the selected engine, and not pydantic.
"""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from voicebot.common.worker_process import RequestHandler, serve_requests

if TYPE_CHECKING:
    from voicebot.audio.samples import Samples


class TtsEngine(Protocol):
    def synthesize(self, text: str, rate: float = 1.0) -> "Samples":
        """Return the speech for `text`, at `rate` times the configured speech rate."""


def _load_engine(settings: dict[str, Any], temporary_directory: Path) -> TtsEngine:
    if settings["engine"] == "piper":
        from voicebot.tts.piper import PiperEngine

        return PiperEngine(settings["piper_voice"])

    from pyttsx3.engine import default_engine_by_sys_platform

    voice_name, words_per_minute = settings["pyttsx3_voice"], settings["words_per_minute"]
    if default_engine_by_sys_platform() == "espeak":
        from voicebot.tts.espeak import EspeakEngine

        return EspeakEngine(voice_name, words_per_minute)

    from voicebot.tts.system_voice import SystemVoiceEngine

    return SystemVoiceEngine(voice_name, words_per_minute, temporary_directory)


def main() -> None:
    temporary_directories: list[Path] = []

    def create_handler(config: tuple[dict[str, Any], Path]) -> RequestHandler:
        from voicebot.audio.samples import trim_silence

        settings, temporary_directory = config
        temporary_directories.append(temporary_directory)
        engine = _load_engine(settings, temporary_directory)
        return lambda request: trim_silence(engine.synthesize(*request)).tobytes()

    def delete_temporary_files() -> None:
        for directory in temporary_directories:
            shutil.rmtree(directory, ignore_errors=True)

    serve_requests(create_handler, delete_temporary_files)


if __name__ == "__main__":
    main()
