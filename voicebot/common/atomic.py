"""Atomic file writes: readers see the old content or the new, even after a crash."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

from voicebot.common.errors import InputError


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The suffix is preserved, because libraries infer the format from it.
    temporary_path = path.parent / f".{uuid.uuid4().hex}{path.suffix}"
    try:
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        temporary_path.replace(path)
    except OSError as error:
        if error.errno and str(error.filename or temporary_path) == str(temporary_path):
            error.filename = str(path)  # Report the path that the user specified.
        raise
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def write_atomically(path: Path, content: str | bytes) -> None:
    data = content.encode() if isinstance(content, str) else content
    if _is_stream(path):
        path.write_bytes(data)
        return
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(data)


def back_up_file(path: Path) -> None:
    """Copy `path`, if it is a file, to STEM.N.SUFFIX with the lowest unused N."""
    if path.is_file():
        backups = (path.with_stem(f"{path.stem}.{index}") for index in count(1))
        unused_path = next(backup for backup in backups if not backup.exists())
        write_atomically(unused_path, path.read_bytes())


def check_writable(path: Path) -> None:
    """Raise `InputError` unless `path` can be written. Call it before a long computation."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a directory. Pass a file path.")
        if not _is_stream(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Pass another path.") from error


def _is_stream(path: Path) -> bool:
    """Return whether `path` is a device or pipe, such as /dev/null, which must not be replaced."""
    return path.is_char_device() or path.is_fifo() or path == Path("/dev/stdout")
