"""Identification of a model by a hash of its weights, independent of its metadata."""

import hashlib
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray


def hash_weights(arrays: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode())
        digest.update(arrays[name].tobytes())
    return f"sha256:{digest.hexdigest()}"
