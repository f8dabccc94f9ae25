"""Provenance of trained models: the participants in their training data, and their paths.

The `participants` metadata lists STUDY/PARTICIPANT ids, with * for an unknown component.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from voicebot.common.errors import InputError
from voicebot.common.model_file import ModelFile
from voicebot.common.private_files import read_document, write_document
from voicebot.common.tables import read_table
from voicebot.study import protocol
from voicebot.study.directory import Study
from voicebot.study.exporting import read_export_index
from voicebot.training.datasets.manifest import Recording

VERSION = 1
UNKNOWN_PARTICIPANTS = "*/*"

_QUALIFIED_ID_PATTERN = re.compile(rf"{protocol.NAME_PATTERN[:-1]}/p\d{{3,}}")
# Matches within a call id, a clip's name or a recording's path.
_PARTICIPANT_ID_PATTERN = re.compile(r"(?<![a-z0-9])(p\d{3,})(?=-c\d|/|$)")


def get_participants(model: ModelFile) -> set[str] | None:
    """Return the recorded participants, or None if `model` has no such metadata."""
    if "participants" in model.metadata:
        return set(model.metadata["participants"])
    return set() if "simulated_calls" in model.metadata else None


def add_participants(model: ModelFile, participants: Iterable[str]) -> ModelFile:
    return replace(model, metadata={**model.metadata, "participants": sorted(participants)})


def find_manifest_participants(recordings: Sequence[Recording]) -> set[str]:
    participants = set()
    for recording in recordings:
        if _QUALIFIED_ID_PATTERN.fullmatch(recording.speaker):
            participants.add(recording.speaker)
        else:
            participants |= _find_ids("*", recording.speaker, recording.file.resolve().as_posix())
    return participants


def find_table_participants(table: Path) -> set[str]:
    """Return the participants with a rated exchange. Only an export's iq.csv has a known study."""
    index = read_export_index(table.parent) if table.name == "iq.csv" else None
    call_ids = {row["call"] for row in read_table(table, ("call", "iq")) if row["iq"]}
    return _find_ids(index["study"] if index else "*", *call_ids)


def register_model(model_path: Path, sources: Iterable[Path]) -> None:
    """Add `model_path` to the registry of each study that contains one of the `sources`."""
    for directory in {parent for source in sources for parent in source.resolve().parents}:
        # Training from a read-only or corrupt study must still succeed.
        with suppress(OSError, InputError):
            study = Study(directory)
            with study.acquire_lock("models"):
                paths = {*read_registered_models(study), model_path.resolve()}
                write_document(
                    study.model_registry_path, VERSION, {"paths": sorted(map(str, paths))}
                )


def read_registered_models(study: Study) -> list[Path]:
    if not study.model_registry_path.exists():
        return []
    return list(map(Path, read_document(study.model_registry_path, VERSION, {"paths"})["paths"]))


def _find_ids(study_id: str, *texts: str) -> set[str]:
    return {
        f"{study_id}/{participant_id}"
        for text in texts
        for participant_id in _PARTICIPANT_ID_PATTERN.findall(text.lower())
    }
