"""A checksummed safetensors archive of JSON metadata and arrays. Loading executes no code."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from voicebot.common.atomic import write_atomically

FILE_SUFFIX = ".safetensors"

Arrays = Mapping[str, NDArray[Any]]


class UnreadableFileError(Exception):
    """The archive is missing, truncated or corrupt."""


def save_archive(path: Path, metadata: object, arrays: Arrays | None = None) -> None:
    tensors = {name: np.ascontiguousarray(array) for name, array in (arrays or {}).items()}
    tensors["text"] = np.frombuffer(json.dumps(metadata, separators=(",", ":")).encode(), np.uint8)
    tensors["checksum"] = np.array([_compute_checksum(tensors)])
    write_atomically(path, safetensors.numpy.save(tensors))


def load_archive(path: Path) -> tuple[Any, Arrays]:
    try:
        arrays = safetensors.numpy.load_file(path)
        checksum = arrays.pop("checksum", None)  # release 0.1.0 wrote none
        if checksum is not None and checksum.tolist() != [_compute_checksum(arrays)]:
            raise UnreadableFileError(path)
        return json.loads(arrays.pop("text").tobytes()), arrays
    except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
        raise UnreadableFileError(path) from error


def _compute_checksum(arrays: Arrays) -> int:
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.data, checksum)
    return checksum
