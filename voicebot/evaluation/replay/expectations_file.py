"""Lookup of a call's expectations.csv, with rejection of misnamed expectations files."""

import re
from pathlib import Path

from rapidfuzz.distance import OSA

from voicebot.audio.files import AUDIO_SUFFIXES
from voicebot.common.errors import InputError
from voicebot.common.tables import find_header
from voicebot.common.text_files import read_text
from voicebot.evaluation.replay.expectations import CHECKED_COLUMNS, OPTIONAL_COLUMNS

FILE_NAME = "expectations.csv"

_MAX_EDIT_DISTANCE = 2
_MAX_TABLE_BYTES = 1_000_000
_TABLE_SUFFIXES = {".csv", ".tsv", ".xls", ".xlsx", ".ods", ".numbers"}
# The lock and metadata files of macOS, LibreOffice and Excel.
_METADATA_PREFIXES = ("._", ".~lock.", "~$")
_BACKUP_SUFFIXES = ("~", ".bak", ".orig", ".swp")


def find_expectations_file(directory: Path) -> Path | None:
    """Return the path of FILE_NAME in `directory`, matched case-insensitively, or None.

    Raise InputError for a similarly named file or a second expectations table, whose checks would
    otherwise be skipped. Backups and workbooks are allowed next to FILE_NAME.
    """
    paths = sorted(directory.iterdir())
    exact_match = next((path for path in paths if path.name.lower() == FILE_NAME), None)
    for path in paths:
        if path == exact_match or not _is_table_candidate(path):
            continue
        if exact_match is None:
            if _has_similar_name(path) or _has_expectations_header(path):
                raise InputError(f"{path} would be ignored. Save it as {FILE_NAME}, in CSV format.")
        elif not path.name.endswith(_BACKUP_SUFFIXES) and _has_expectations_header(path):
            raise InputError(
                f"{path} would be ignored. Merge it into {exact_match.name}, or remove it."
            )
    return exact_match


def _is_table_candidate(path: Path) -> bool:
    is_audio = path.suffix.lower() in AUDIO_SUFFIXES
    return path.is_file() and not is_audio and not path.name.startswith(_METADATA_PREFIXES)


def _has_similar_name(path: Path) -> bool:
    name = path.name.lower()
    if "expectation" in name or ("expect" in name and path.suffix.lower() in _TABLE_SUFFIXES):
        return True
    words = re.findall(r"[a-z]+", name)
    return any(OSA.distance(word, "expectations") <= _MAX_EDIT_DISTANCE for word in words)


def _has_expectations_header(path: Path) -> bool:
    """Return whether the table has `turn`, a checked column and no column of another kind."""
    try:
        text = read_text(path, _MAX_TABLE_BYTES)
        columns = set(find_header(text, str(path), ("turn",), OPTIONAL_COLUMNS).columns)
    except InputError:
        return False
    return columns <= {"", "turn", *OPTIONAL_COLUMNS} and not columns.isdisjoint(CHECKED_COLUMNS)
