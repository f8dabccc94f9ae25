"""The Piper neural TTS engine, an optional extra."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soxr

from voicebot.audio.samples import SAMPLE_RATE_HZ, Samples
from voicebot.common.errors import InputError
from voicebot.common.model_cache import (
    fetch_hub_file,
    get_hub_directory,
    translate_cache_load_errors,
)

REPO, REVISION = "rhasspy/piper-voices", "787e2bde51f316fdd6727dbe37b765f37c766413"


def fetch_voice_model(name: str) -> Path:
    """Return the model path for `name`: a file, or a voice to download with its .json file."""
    if Path(name).expanduser().is_file():
        return Path(name).expanduser()
    if not (match := re.fullmatch(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)", name)):
        raise InputError(f'"{name}" is neither a file nor a Piper voice such as en_US-john-medium.')
    locale, language, speaker, quality = match.groups()
    filename = f"{language}/{locale}/{speaker}/{quality}/{name}.onnx"
    fetch_hub_file(REPO, REVISION, f"{filename}.json")
    return fetch_hub_file(REPO, REVISION, filename)


@contextmanager
def _translate_voice_load_errors(model_path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime raises no more specific class.
        raise InputError(
            f"{model_path} is not a Piper voice with its {model_path.name}.json.\n"
            "Download both files again, into the same directory."
        ) from error


class PiperEngine:
    def __init__(self, name: str) -> None:
        # Deferred, because the parent process imports this module before starting the worker.
        from voicebot.common.onnx_session import create_onnx_session

        try:
            import piper
        except ImportError as error:
            raise InputError(
                "Piper is not installed. Use scripts/run --tts piper, or pip install piper-tts."
            ) from error
        model_path = fetch_voice_model(name)
        hub_directory = get_hub_directory(REPO)
        with (
            translate_cache_load_errors(hub_directory)
            if model_path.is_relative_to(hub_directory)
            else _translate_voice_load_errors(model_path)
        ):
            config_json = json.loads(Path(f"{model_path}.json").read_bytes())
            config = piper.PiperConfig.from_dict(config_json)
            session = create_onnx_session(model_path, use_memory_arena=False)
        self._voice = piper.PiperVoice(session, config)
        self._config_type = piper.SynthesisConfig

    def synthesize(self, text: str, rate: float = 1.0) -> Samples:
        config = self._config_type(length_scale=self._voice.config.length_scale / rate)
        sentences = [chunk.audio_float_array for chunk in self._voice.synthesize(text, config)]
        samples = np.concatenate([np.zeros(0, np.float32), *sentences])
        resampled: Samples = soxr.resample(samples, self._voice.config.sample_rate, SAMPLE_RATE_HZ)
        return resampled * np.float32(0.5)
