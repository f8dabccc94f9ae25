"""The schema, parsing and validation of a study's protocol file."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NaiveDatetime, ValidationError, model_validator

from voicebot.common.errors import InputError
from voicebot.common.settings import Settings, load_settings
from voicebot.common.study_layout import PROTOCOL_FILE_NAME
from voicebot.common.text_files import flatten_sections, read_toml
from voicebot.policy.rewards import REWARDS

VERSION = 1

# Names must be valid as directory and column names on every platform.
NAME_PATTERN = r"^[a-z][a-z0-9_-]{0,39}$"
Name = Annotated[str, Field(pattern=NAME_PATTERN)]
NonBlankText = Annotated[str, Field(pattern=r"\S")]

_VOICE_SETTINGS = {"piper": "synthesis.piper_voice", "pyttsx3": "synthesis.pyttsx3_voice"}
# Settings whose value may be a path relative to the study directory.
_FILE_SETTINGS = ("prompts", "timetable.feed", "timetable.places", "models.")


class ProtocolModel(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid")


class Condition(ProtocolModel):
    name: Name
    policy: str = ""
    learning: bool = False
    reward: Literal[tuple(REWARDS)] = "full"  # type: ignore[valid-type]
    voice: Annotated[str, Field(pattern=r"^((piper|pyttsx3)(:.+)?)?$")] = ""
    wizard: bool = False
    settings: dict[str, Any] = {}


class Question(ProtocolModel):
    name: Name
    text: NonBlankText
    choices: Annotated[list[NonBlankText], Field(max_length=9)] = []  # empty: free-text answer


class Task(ProtocolModel):
    now: NaiveDatetime
    origin: NonBlankText
    destination: NonBlankText
    time: NaiveDatetime
    arrive_by: bool = False


class Protocol(ProtocolModel):
    version: int
    id: Name
    title: NonBlankText
    design: Literal["within", "between"]
    seed: Annotated[int, Field(ge=0)]
    calls_per_condition: Annotated[int, Field(ge=1, le=100)]
    wizard_wait_s: Annotated[float, Field(gt=0, le=3600)] = 20
    consent: NonBlankText
    settings: dict[str, Any] = {}
    conditions: Annotated[list[Condition], Field(min_length=1, max_length=20)]
    questions: list[Question] = []
    tasks: list[Task]

    @property
    def calls_per_participant(self) -> int:
        return self.calls_per_condition * (len(self.conditions) if self.design == "within" else 1)

    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        for names in (
            [entry.name for entry in entries] for entries in (self.conditions, self.questions)
        ):
            if duplicates := [name for name in names if names.count(name) > 1]:
                raise ValueError(f'the name "{duplicates[0]}" is used twice')
        if len(self.tasks) < self.calls_per_participant:
            raise ValueError(f"each participant needs {self.calls_per_participant} [[tasks]]")
        return self

    def get_condition(self, name: str) -> Condition:
        return next(condition for condition in self.conditions if condition.name == name)

    def build_condition_settings(
        self,
        condition: Condition,
        study_directory: Path,
        config: Path | None,
        overrides: dict[str, Any],
    ) -> Settings:
        """Return the settings of `condition`, resolving file names against `study_directory`.

        Protocol values take precedence over `config` and `overrides`, so that every participant
        gets the same settings.
        """
        values = flatten_sections(self.settings) | flatten_sections(condition.settings)
        reserved_values = {
            "seed": self.seed,
            "models.policy": condition.policy,
            "learning.reward": condition.reward,
        }
        for key in reserved_values.keys() & values.keys():
            raise InputError(
                f'In {PROTOCOL_FILE_NAME}, "{key}" is set by a dedicated protocol key. '
                "Remove it from the settings."
            )
        values |= reserved_values
        engine, _, voice = condition.voice.partition(":")
        values |= {"synthesis.engine": engine} if engine else {}
        values |= {_VOICE_SETTINGS[engine]: voice} if voice else {}
        for key, value in values.items():
            is_file = key.startswith(_FILE_SETTINGS) and isinstance(value, str) and value
            if is_file and (study_directory / value).exists():
                values[key] = str(study_directory / value)
        return load_settings(config, overrides | values)


def read_protocol(path: Path) -> Protocol:
    document = read_toml(path)
    if isinstance(version := document.get("version"), int) and version > VERSION:
        raise InputError(f"{path} was written for a newer voicebot. Upgrade to use it.")
    try:
        return Protocol.model_validate(document)
    except ValidationError as error:
        detail = min(error.errors(), key=lambda detail: detail["type"] == "missing")
        location = " ".join(
            str(part + 1) if isinstance(part, int) else part for part in detail["loc"]
        )
        cause = detail["msg"].removeprefix("Value error, ")
        if detail["type"] == "extra_forbidden":
            cause = "unknown key. Check its spelling and its section"
        elif detail["type"] == "string_pattern_mismatch":
            cause = f"{detail['input']!r} does not match the format in the key's comment"
        raise InputError(f"{path}{', ' * bool(location)}{location}: {cause}.") from error
