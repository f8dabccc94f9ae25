"""A read-only inventory of the data derived from one participant."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from voicebot.common.study_layout import PROTOCOL_FILE_NAME
from voicebot.common.text_files import flatten_sections
from voicebot.study.directory import Study
from voicebot.study.exporting import INDEX_FILE, list_export_files
from voicebot.study.labels import list_rater_files, read_ratings
from voicebot.study.model_provenance import read_registered_models
from voicebot.study.model_search import StoredModel, find_models
from voicebot.study.participant import Participant


@dataclass(frozen=True)
class Inventory:
    call_count: int
    label_count: int
    policies: list[Path]  # all policies trained on the participant's data, deleted or not
    # Deleted with the participant:
    outputs: list[Path]  # the reports and the export
    checkpoints: list[Path]  # of the learning conditions
    study_models: list[Path]  # other models in the study directory
    # Not deleted:
    other_models: list[Path]  # outside the study directory, or used by a condition
    unverified_models: list[Path]  # their metadata neither lists nor excludes the participant
    policy_copies: list[Path]  # in other participants' recordings, which need them for replay
    user_files: list[Path]  # in the study directory, and not written by voicebot


def build_inventory(
    study: Study, participant: Participant, search_paths: Sequence[Path]
) -> Inventory:
    qualified_id = f"{study.protocol.id}/{participant.id}"
    condition_models = _list_condition_models(study)
    models = find_models(
        [study.directory, *search_paths, *condition_models, *read_registered_models(study)]
    )
    affected = [model for model in models if model.has_matching_participant(qualified_id)]
    checkpoints = _select_checkpoints(study, models, qualified_id)
    copies = [
        model.path for model in affected if _is_inside(model.path, study.participants_directory)
    ]
    excluded = {*checkpoints, *copies}
    remaining = [model for model in affected if model.path not in excluded]
    trained = [model for model in remaining if qualified_id in model.participants]
    study_models = [
        model.path
        for model in trained
        if qualified_id in (model.recorded_participants or ())
        and _is_inside(model.path, study.directory)
        and model.path not in condition_models
    ]
    ratings = [key for path in list_rater_files(study).values() for key in read_ratings(path)]
    outputs = [path for path in (study.report_path, study.private_report_path) if path.exists()]
    index_path = study.export_directory / INDEX_FILE
    has_export = list_export_files(study.export_directory) or index_path.exists()
    return Inventory(
        call_count=sum(path.is_dir() for path in participant.directory.iterdir()),
        label_count=sum(call_id.startswith(f"{participant.id}-") for call_id, _ in ratings),
        policies=sorted(
            [*checkpoints, *(model.path for model in trained if model.kind == "policy")]
        ),
        outputs=[*outputs, study.export_directory] if has_export else outputs,
        checkpoints=checkpoints,
        study_models=study_models,
        other_models=[model.path for model in trained if model.path not in study_models],
        unverified_models=[model.path for model in remaining if model not in trained],
        policy_copies=_select_later_copies(study, participant, copies),
        user_files=list(_find_user_files(study, {model.path for model in models})),
    )


def _list_condition_models(study: Study) -> list[Path]:
    conditions = study.protocol.conditions
    settings = [study.protocol.settings, *(condition.settings for condition in conditions)]
    names = [condition.policy for condition in conditions]
    names += [
        str(value)
        for overrides in settings
        for key, value in flatten_sections(overrides).items()
        if key.startswith("models.")
    ]
    return [path.resolve() for name in names if (path := study.directory / name).is_file()]


def _select_checkpoints(
    study: Study, models: Sequence[StoredModel], qualified_id: str
) -> list[Path]:
    """Return the checkpoints that list `qualified_id`, and later ones without that metadata."""
    selected: list[Path] = []
    for model in models:
        if _is_inside(model.path, study.learning_directory) and model.path.stem.isdecimal():
            is_later = bool(selected) and selected[-1].parent == model.path.parent
            recorded = model.recorded_participants
            is_affected = is_later if recorded is None else qualified_id in recorded
            if is_affected:
                selected.append(model.path)
    return selected


def _select_later_copies(
    study: Study, participant: Participant, copies: Sequence[Path]
) -> list[Path]:
    """Return the `copies` in other participants' calls since the first call of `participant`.

    An earlier call's policy cannot have been trained on the participant's data.
    """
    if not copies or not (own_calls := participant.list_calls()):
        return []
    start = min(datetime.fromisoformat(call.header["date"]) for call in own_calls)
    later_directories = {
        call.directory.resolve()
        for call in study.list_calls()
        if call.study["participant"] != participant.id
        and datetime.fromisoformat(call.header["date"]) >= start
    }
    return [path for path in copies if path.parent in later_directories]


def _find_user_files(study: Study, model_paths: set[Path]) -> Iterator[Path]:
    """Yield the entries of the study and export directories that contain unmanaged files."""
    export_files = [INDEX_FILE, *list_export_files(study.export_directory)]
    generated = {
        *study.list_managed_paths(),
        study.directory / PROTOCOL_FILE_NAME,
        *(study.export_directory / name for name in export_files),
        *study.find_temporary_paths(),
    }
    for entry in sorted([*study.directory.glob("*"), *study.export_directory.glob("*")]):
        files = entry.rglob("*") if entry.is_dir() else [entry]
        if entry not in generated and any(
            path.is_file() and path not in generated and path.resolve() not in model_paths
            for path in files
        ):
            yield entry


def _is_inside(path: Path, directory: Path) -> bool:
    return path.is_relative_to(directory.resolve())
