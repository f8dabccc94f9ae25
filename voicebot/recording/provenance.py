"""The provenance of a recording: its settings, and the identities of its models and data."""

import hashlib
from importlib.metadata import version
from pathlib import Path
from typing import Any

from voicebot.common.private_files import Json
from voicebot.common.settings import Settings, load_settings
from voicebot.common.text_files import flatten_sections, read_toml
from voicebot.domains.bus.prompts import BUNDLED_PROMPTS_PATH
from voicebot.estimators import iq, sentiment
from voicebot.runtime.bot import Bot


def build_provenance(bot: Bot) -> Json:
    return {
        "seed": bot.settings.seed,
        "settings": serialize_settings(bot.settings),
        "asks_feedback": bot.agent.asks_feedback,
        "identities": compute_identities(bot),
    }


def serialize_settings(settings: Settings) -> Json:
    """Return the settings by key, except the real-time ones, which may contain access keys."""
    values = flatten_sections(settings.model_dump(exclude={"data_dir", "realtime"}))
    return {key: _serialize_value(value) for key, value in values.items()}


def compute_identities(bot: Bot) -> dict[str, str]:
    """Return a version or a hash per component, except the policy, which each recording copies."""
    settings = bot.settings
    synthesis = settings.synthesis
    system_voice = synthesis.pyttsx3_voice or "default"
    voice = synthesis.piper_voice if synthesis.engine == "piper" else system_voice
    return {
        "release": version("voicebot"),
        "feed": f"{bot.timetable.name} {bot.timetable.content_hash}",
        "places": _hash_files(bot.timetable.places_file),
        "prompts": _hash_files(BUNDLED_PROMPTS_PATH, settings.prompts),
        "recognizer": _get_recognizer_identity(settings),
        "synthesizer": f"{synthesis.engine} {voice}",
        "sentiment model": _hash_files(settings.models.sentiment or sentiment.BUNDLED_MODEL_PATH),
        "IQ model": _hash_files(settings.models.iq or iq.BUNDLED_MODEL_PATH),
    }


def filter_applicable_settings(recorded: Json, config: Path | None) -> Json:
    """Return the `recorded` settings that this release has and that `config` does not set."""
    known_keys = flatten_sections(load_settings(config).model_dump(exclude={"realtime"})).keys()
    overridden_keys = flatten_sections(read_toml(config)).keys() if config else set()
    return {key: recorded[key] for key in recorded.keys() & (known_keys - overridden_keys)}


def _serialize_value(value: Any) -> Any:
    """Return `value` in its config.toml form: None as an empty string, and paths absolute."""
    return "" if value is None else str(value.absolute()) if isinstance(value, Path) else value


def _get_recognizer_identity(settings: Settings) -> str:
    if settings.recognition.engine == "vosk":
        return f"vosk {version('vosk')} {Path(settings.recognition.vosk_model).name}"
    from voicebot.asr.moonshine.model import REPO, REVISION

    return f"{REPO} {REVISION}"


def _hash_files(*paths: Path | None) -> str:
    content = b"".join(path.read_bytes() for path in paths if path)
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
