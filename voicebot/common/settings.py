"""Settings schema and validation. config.toml holds the defaults and their documentation."""

import difflib
import os
import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from voicebot.common.errors import InputError
from voicebot.common.paths import DEFAULT_CONFIG_PATH
from voicebot.common.text_files import flatten_sections, read_toml

_PATH_SETTING_KEYS = {
    "prompts",
    "timetable.feed",
    "timetable.places",
    "recognition.vosk_model",
    "synthesis.piper_voice",
    "models.policy",
    "models.sentiment",
    "models.iq",
}
# Errors describe these settings without their values.
_FORMAT_BY_SECRET_KEY = {
    "realtime.sources": 'a list of files or URLs, such as ["https://example.org/trips.pb"]',
    "realtime.headers": 'a table of strings, such as { x-api-key = "KEY" }',
}


def _parse_optional_path(value: Any) -> Any:
    if not isinstance(value, str | Path):
        return value
    # Path.expanduser raises for an unknown user, as in ~nobody.
    return Path(os.path.expanduser(value)) if value else None  # noqa: PTH111


def _resolve_data_directory(value: Any) -> Any:
    if value in ("", None):
        return platformdirs.user_data_path("voicebot")
    return _parse_optional_path(value)


def _coerce_int_to_str(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _coerce_paths_to_list(value: Any) -> Any:
    items = value if isinstance(value, list | tuple) else [value]
    return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in items]


def _check_telephone_number(value: str) -> str:
    if value and not re.fullmatch(r"\+?[0-9][0-9 -]{1,18}", value):
        raise ValueError("It must be a telephone number")
    return value


OptionalPath = Annotated[Path | None, BeforeValidator(_parse_optional_path)]
Device = Annotated[str, BeforeValidator(_coerce_int_to_str)]
Milliseconds = Annotated[int, Field(ge=10, le=10**9)]
Seconds = Annotated[int, Field(ge=0, le=10**6)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)


class TimetableSettings(Section):
    feed: OptionalPath
    places: OptionalPath
    max_walk_m: Annotated[int, Field(ge=0, le=2000)]
    walk_speed_m_per_s: Annotated[float, Field(ge=0.01, le=100)]
    min_transfer_s: Seconds
    transfer_penalty_s: Seconds


class RealtimeSettings(Section):
    # Both may contain an access key, so they are never printed or recorded.
    sources: Annotated[list[str], BeforeValidator(_coerce_paths_to_list), Field(repr=False)]
    headers: Annotated[dict[str, str], Field(repr=False)]
    poll_interval_s: Annotated[float, Field(ge=0.1, le=3600)]
    timeout_s: Annotated[float, Field(ge=0.1, le=600)]
    max_age_s: Seconds


class RecognitionSettings(Section):
    engine: Literal["moonshine", "vosk"]
    vosk_model: str


class SynthesisSettings(Section):
    engine: Literal["pyttsx3", "piper"]
    pyttsx3_voice: str
    words_per_minute: Annotated[int, Field(ge=80, le=400)]
    piper_voice: str


class ModelSettings(Section):
    policy: str
    sentiment: OptionalPath
    iq: OptionalPath


class AudioSettings(Section):
    input_device: Device
    output_device: Device
    buffer_ms: Annotated[int, Field(ge=5, le=200)]
    echo: Literal["cancel", "half-duplex", "off"]


class TurnTakingSettings(Section):
    pre_roll_ms: Milliseconds
    hint_ms: Milliseconds
    whole_ms: Milliseconds
    open_ms: Milliseconds
    unfinished_ms: Milliseconds
    noise_ms: Milliseconds
    rejoin_ms: Milliseconds
    no_input_ms: Milliseconds
    hold_timeout_ms: Milliseconds
    longest_utterance_ms: Annotated[int, Field(ge=1000, le=30_000)]


class LearningSettings(Section):
    reward: str
    rate: Annotated[float, Field(gt=0, le=0.1)]
    check_calls: Annotated[int, Field(ge=10, le=5000)]


class Settings(Section):
    data_dir: Annotated[Path, BeforeValidator(_resolve_data_directory)]
    seed: Annotated[int, Field(ge=0)]
    prompts: OptionalPath
    emergency_number: Annotated[
        str, BeforeValidator(_coerce_int_to_str), AfterValidator(_check_telephone_number)
    ]
    timetable: TimetableSettings
    realtime: RealtimeSettings
    recognition: RecognitionSettings
    synthesis: SynthesisSettings
    models: ModelSettings
    learning: LearningSettings
    audio: AudioSettings
    turn_taking: TurnTakingSettings


def load_settings(file: Path | None = None, overrides: Mapping[str, Any] | None = None) -> Settings:
    """Return the defaults, updated by `file` and then by non-None `overrides` by dotted key."""
    values = flatten_sections(tomllib.loads(DEFAULT_CONFIG_PATH.read_text("utf-8")))
    changes = _read_settings_file(file) if file else {}
    changes |= {key: value for key, value in (overrides or {}).items() if value is not None}
    for key in changes:
        if key not in values:
            raise InputError(f'Unknown setting "{key}". {_suggest_setting_key(key, values)}')
    nested: dict[str, Any] = {}
    for key, value in (values | changes).items():
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    try:
        return Settings.model_validate(nested)
    except ValidationError as error:
        raise InputError(_format_validation_error(error, values)) from error


def _read_settings_file(file: Path) -> dict[str, Any]:
    values = flatten_sections(read_toml(file))
    for key, value in values.items():
        if key == "realtime.sources":
            values[key] = [
                _resolve_relative_path(file, item) if item and isinstance(item, str) else item
                for item in _coerce_paths_to_list(value)
            ]
        if key in _FORMAT_BY_SECRET_KEY:
            continue
        if isinstance(value, str) and re.search(r"[\x00-\x1f]", value):
            raise InputError(
                f"In {file}, {key} reads as {value!r}, with a control character.\n"
                "Put a path with backslashes in 'single quotes'."
            )
        is_policy_name = key == "models.policy" and str(value).isalpha()
        if key in _PATH_SETTING_KEYS and value and isinstance(value, str) and not is_policy_name:
            values[key] = _resolve_relative_path(file, value)
    return values


def _resolve_relative_path(file: Path, name: str) -> str:
    """Return `name` relative to `file`'s directory if it exists only there, else unchanged."""
    sibling_path = file.parent / name
    is_only_sibling = os.path.lexists(sibling_path) and not os.path.lexists(name)
    return str(sibling_path) if is_only_sibling else name


def _suggest_setting_key(unknown_key: str, known_keys: Collection[str]) -> str:
    name = unknown_key.rpartition(".")[2].lower()
    same_name_keys = [key for key in known_keys if key.rpartition(".")[2] == name]
    suggestion = _find_closest_match(unknown_key, same_name_keys or known_keys)
    section, _, name = suggestion.rpartition(".")
    location = f"under [{section}]" if section else "above the first [section]"
    return f'Did you mean "{suggestion}"? Write {name} {location}.'


def _find_closest_match(word: str, options: Collection[str]) -> str:
    return difflib.get_close_matches(word.lower(), options, n=1, cutoff=0)[0]


def _format_validation_error(error: ValidationError, defaults: Mapping[str, Any]) -> str:
    detail = error.errors()[0]
    key = ".".join(map(str, detail["loc"][:2]))
    if key in _FORMAT_BY_SECRET_KEY:
        return f"{key} must be {_FORMAT_BY_SECRET_KEY[key]}."
    if detail["type"] == "literal_error":
        choices = detail["ctx"]["expected"].split("'")[1::2]
        remedy = f'Did you mean "{_find_closest_match(str(detail["input"]), choices)}"?'
    else:
        remedy = f"The default is {defaults[key]!r}."
    constraint = detail["msg"].replace("Input should", "It must").removeprefix("Value error, ")
    if detail["type"] == "is_instance_of":
        constraint = "It must be a path, in quotes"
    return f"{key} cannot be {detail['input']!r}. {constraint}. {remedy}"
