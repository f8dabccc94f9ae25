"""Reading of WAV files whose data chunk size was never finalized by the recorder."""

import io
import re
import struct
from pathlib import Path
from typing import Any, BinaryIO

_CHUNK_HEADER = struct.Struct("<4sI")
_MAX_CHUNKS = 100
_UNBOUNDED_SIZE = b"\xff" * 4  # libsndfile clamps this chunk size to the file size


class _PatchedWavFile(io.FileIO):
    """A file whose chunk size field at `offset` reads as _UNBOUNDED_SIZE."""

    def __init__(self, path: Path, offset: int) -> None:
        super().__init__(path)
        self._offset = offset

    def readinto(self, buffer: Any) -> int:
        start = self._offset - self.tell()
        count = super().readinto(buffer) or 0
        first, last = max(start, 0), min(start + len(_UNBOUNDED_SIZE), count)
        if first < last:
            buffer[first:last] = _UNBOUNDED_SIZE[: last - first]
        return count


def open_unfinalized_wav(path: Path) -> io.FileIO | None:
    """Open `path` with a patched header if audio follows its data chunk, otherwise return None."""
    with path.open("rb") as file:
        if not re.fullmatch(rb"RIFF....WAVE", file.read(12), re.DOTALL):
            return None
        for _ in range(_MAX_CHUNKS):
            if len(header := file.read(_CHUNK_HEADER.size)) < _CHUNK_HEADER.size:
                break
            chunk_id, chunk_size = _CHUNK_HEADER.unpack(header)
            start = file.tell()
            file.seek(chunk_size, io.SEEK_CUR)
            if chunk_id == b"data":
                is_unfinalized = _has_trailing_audio(file, path.stat().st_size - file.tell())
                return (
                    _PatchedWavFile(path, start - len(_UNBOUNDED_SIZE)) if is_unfinalized else None
                )
            file.seek(chunk_size % 2, io.SEEK_CUR)
    return None


def _has_trailing_audio(file: BinaryIO, remaining_bytes: int) -> bool:
    """Return whether the remaining bytes are audio, not a chunk or tag after optional padding."""
    if remaining_bytes <= _CHUNK_HEADER.size:
        return False
    match = re.match(
        rb"\0?(?:ID3|TAG|[\w ]{4}(....))", file.read(1 + _CHUNK_HEADER.size), re.DOTALL
    )
    return not match or int.from_bytes(match[1] or b"", "little") > remaining_bytes
