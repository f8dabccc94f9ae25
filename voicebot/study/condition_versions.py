"""Detection of calls that share a condition name but differ in policy, models or settings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from voicebot.common.errors import InputError
from voicebot.common.model_file import ModelFile
from voicebot.common.private_files import Json
from voicebot.dialog.decision import Policy
from voicebot.policy.files import SerializablePolicy
from voicebot.recording import format
from voicebot.recording.reader import RecordedCall
from voicebot.study.directory import Study
from voicebot.study.weights import hash_weights

# Machine-specific settings, and file or voice names whose content `identities` already covers.
_IGNORED_SETTINGS = (
    "audio.buffer_ms",
    "audio.input_device",
    "audio.output_device",
    "models.",
    "prompts",
    "recognition.",
    "synthesis.engine",
    "synthesis.piper_voice",
    "synthesis.pyttsx3_voice",
    "timetable.feed",
    "timetable.places",
)


@dataclass
class ConditionVersion:
    identity: Json
    calls: list[RecordedCall] = field(default_factory=list)


def get_policy_identity(policy: Policy, name: str) -> str:
    """Return the hash of the weights, or `name` for a policy without weights."""
    return (
        hash_weights(policy.to_model().arrays) if isinstance(policy, SerializablePolicy) else name
    )


def group_by_version(
    study: Study, calls: Sequence[RecordedCall]
) -> dict[str, list[ConditionVersion]]:
    """Return each condition's versions, in the order of their first call in `calls`."""
    learning_names = study.get_learning_conditions()
    conditions: dict[str, list[ConditionVersion]] = defaultdict(list)
    for call in calls:
        name = call.study["condition"]
        identity = _build_identity(call.header, name in learning_names)
        if "policy" not in call.study and name not in learning_names:
            identity |= _read_legacy_policy_identity(call)
        versions = conditions[name]
        version = next(
            (known for known in versions if not list_differences(known.identity, identity)), None
        )
        if version is None:
            versions.append(version := ConditionVersion({}))
        version.identity |= identity
        version.calls.append(call)
    return dict(conditions)


def list_differences(first: Json, second: Json) -> list[str]:
    """Return the sorted keys whose values differ between two identities.

    A key that only one identity has, such as a setting added by a release, is ignored.
    """
    return sorted(key for key in first.keys() & second.keys() if first[key] != second[key])


def check_single_version(conditions: Mapping[str, Sequence[ConditionVersion]]) -> None:
    """Raise InputError if the recorded calls of any condition have different identities."""
    for name, (first, *others) in conditions.items():
        if others:
            differences = _describe_differences(first.identity, others[0].identity)
            first_call = first.calls[0].study["call"]
            second_call = others[0].calls[0].study["call"]
            raise InputError(
                f'Calls {first_call} and {second_call} of condition "{name}" differ in '
                f"{differences}, so they cannot be pooled.\n"
                "Pass --split-versions to treat each version as a separate condition."
            )


def check_next_call(study: Study, versions: Sequence[ConditionVersion], header: Json) -> None:
    """Raise InputError if a call with this `header` would differ from the recorded `versions`."""
    name = header["study"]["condition"]
    identity = _build_identity(header, name in study.get_learning_conditions())
    for version in versions:
        if differences := _describe_differences(version.identity, identity):
            call = version.calls[-1]
            release = call.header["identities"].get("release")
            remedy = "Undo the change"
            if release != header["identities"]["release"]:
                remedy += f" (that call was made with voicebot {release})"
            raise InputError(
                f'Condition "{name}" has changed since call {call.study["call"]}: '
                f"it differs in {differences}.\n"
                f"{remedy}, or pass --split-versions to continue it as a separate condition."
            )


def _build_identity(header: Json, is_learning: bool) -> Json:
    ignored = _IGNORED_SETTINGS if is_learning else (*_IGNORED_SETTINGS, "learning.")
    identity = {
        key: value for key, value in header["settings"].items() if not key.startswith(ignored)
    }
    identity |= {key: value for key, value in header["identities"].items() if key != "release"}
    study_header = header["study"]
    identity |= {
        key: study_header[key] for key in ("policy", "wizard_wait_s") if key in study_header
    }
    # Renaming a feed or moving a voice file changes nothing for the participant.
    identity["feed"] = identity["feed"].rpartition(" ")[2]
    engine, _, voice = identity["synthesizer"].partition(" ")
    identity["synthesizer"] = f"{engine} {PureWindowsPath(voice).name}"
    return identity


def _read_legacy_policy_identity(call: RecordedCall) -> Json:
    """Return the policy identity of a call recorded by release 0.2.0, or {} if unknown.

    That release stored only a copy of the weights, and none for a call without a turn.
    """
    if (name := call.header["settings"]["models.policy"]) in ("rules", "random"):
        return {"policy": name}
    with suppress(InputError):
        model = ModelFile.load(call.directory / format.POLICY_FILE, "policy", {})
        return {"policy": hash_weights(model.arrays)}
    return {}


def _describe_differences(first: Json, second: Json) -> str:
    return ", ".join(
        key
        if key == "feed" or "sha256:" in f"{first[key]}{second[key]}"
        else f"{key} ({first[key]!r}, then {second[key]!r})"
        for key in list_differences(first, second)
    )
