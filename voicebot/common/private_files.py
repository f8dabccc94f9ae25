"""Files with personal data: owner-only permissions, atomic writes and validated reads."""

import io
import json
import os
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from pathlib import Path
from typing import Any

from voicebot.common.atomic import replace_atomically
from voicebot.common.errors import InputError
from voicebot.common.tables import Row, find_header, read_table
from voicebot.common.text_files import read_text

Json = dict[str, Any]


def make_private_directory(directory: Path) -> None:
    """Create `directory` and any missing parents with mode 0o700."""
    if not directory.is_dir():
        make_private_directory(directory.parent)
        directory.mkdir(0o700, exist_ok=True)


def create_private_file(path: Path) -> io.FileIO:
    """Create `path` with mode 0o600 and return it unbuffered. It must not exist yet."""
    return io.FileIO(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600))


def write_all_bytes(file: io.FileIO, data: bytes) -> None:
    """Write all of `data`. A nearly full disk accepts a partial write, and fails on the next."""
    remaining = memoryview(data)
    while remaining:
        remaining = remaining[file.write(remaining) :]


def write_private_file(path: Path, content: str | bytes) -> None:
    make_private_directory(path.parent)
    with replace_atomically(path) as temporary_path, create_private_file(temporary_path) as file:
        write_all_bytes(file, content.encode() if isinstance(content, str) else content)


def write_document(path: Path, version: int, content: Mapping[str, Any]) -> None:
    write_private_file(path, json.dumps({"version": version, **content}, indent=1) + "\n")


def read_document(path: Path, version: int, keys: Set[str] = frozenset()) -> Json:
    """Return the JSON object in `path`, which must have `keys` and be no newer than `version`."""
    try:
        document: Json = json.loads(path.read_bytes())
        is_newer = document["version"] > version
    except (ValueError, KeyError, TypeError) as error:
        raise _make_corrupt_file_error(path) from error
    if is_newer:
        raise InputError(f"{path} was written by a newer voicebot. Upgrade to read it.")
    if not keys <= document.keys():
        raise _make_corrupt_file_error(path)
    return document


def read_strict_table(path: Path, required: Sequence[str], optional: Sequence[str]) -> list[Row]:
    """Return the rows of `path`, rejecting unknown columns, whose cells would be ignored."""
    rows = read_table(path, required, optional)
    known_columns = (*required, *optional)
    for column in find_header(read_text(path), str(path), required, optional).columns:
        if column and column not in known_columns:
            allowed = ", ".join(known_columns)
            raise InputError(f'{path} has a column "{column}". It may have {allowed}.')
    return rows


def read_json_lines(path: Path, keys: Set[str]) -> list[Json]:
    """Return the objects in a JSON Lines file, each of which must have `keys`.

    A missing file and a truncated last line are tolerated, because a crash can cause them.
    """
    try:
        *lines, last_line = path.read_bytes().removeprefix(b"\xef\xbb\xbf").split(b"\n")
    except FileNotFoundError:
        return []
    nonblank_lines = (line for line in lines if line.strip())
    try:
        entries: list[Json] = json.loads(b"[%b]" % b",".join(nonblank_lines))
    except ValueError as error:
        raise _make_corrupt_file_error(path) from error
    with suppress(ValueError):
        entries += [json.loads(last_line)] if last_line else []
    if not all(isinstance(entry, dict) and keys <= entry.keys() for entry in entries):
        raise _make_corrupt_file_error(path)
    return entries


def _make_corrupt_file_error(path: Path) -> InputError:
    return InputError(f"{path} is damaged. Restore it, or move its directory elsewhere.")
