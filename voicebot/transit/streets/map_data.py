"""The stored part of a street map. It does not refer to the feed's stops, so it outlives them."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from voicebot.transit.array_file import Arrays, UnreadableFileError, load_archive, save_archive
from voicebot.transit.arrays import BoolArray, FloatArray, IntArray
from voicebot.transit.streets.geometry import PointArray, Projection
from voicebot.transit.streets.network import StreetNetwork

Record = TypeVar("Record")

FORMAT_VERSION = 1
_POINTS_SUFFIX = ":xy"  # safetensors has no complex type


@dataclass(frozen=True, eq=False)
class Landmarks:
    names: list[list[str]]  # the display name, then the aliases
    points: PointArray
    importances: FloatArray
    is_area: BoolArray


@dataclass(frozen=True, eq=False)
class StreetPoints:
    """Addresses or intersections, sorted by street and then by value."""

    streets: IntArray  # indices into `MapData.street_names`
    values: IntArray  # the house number, or the other street
    points: PointArray

    def get_street_rows(self, street: int) -> slice:
        return slice(*self.streets.searchsorted(np.array([street, street + 1], self.streets.dtype)))


@dataclass(frozen=True, eq=False)
class MapData:
    id: str  # unique to one import, for cache keys
    projection: Projection
    network: StreetNetwork
    landmarks: Landmarks
    street_names: list[str]
    addresses: StreetPoints
    intersections: StreetPoints  # the first street has the lower index


def save_record(record: object, path: Path) -> None:
    """Save a tree of dataclasses whose leaves are arrays or JSON values, keyed by field name."""
    metadata: dict[str, Any] = {"version": FORMAT_VERSION}
    arrays = {}
    for key, value in _flatten_record(record, ""):
        if not isinstance(value, np.ndarray):
            metadata[key] = value
        elif np.iscomplexobj(value):
            arrays[key + _POINTS_SUFFIX] = np.ascontiguousarray(value, np.complex64).view("f4")
        else:
            arrays[key] = value
    save_archive(path, metadata, arrays)


def load_record(record_type: type[Record], path: Path) -> Record:
    """Load a file of `save_record`. Raise `UnreadableFileError` if it is of another version."""
    metadata, arrays = load_archive(path)
    try:
        if metadata["version"] != FORMAT_VERSION:
            raise UnreadableFileError(path)
        return cast(Record, _build_record(record_type, "", metadata, arrays))
    except (KeyError, TypeError, ValueError) as error:
        raise UnreadableFileError(path) from error


def _flatten_record(record: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for field in fields(record):
        value = getattr(record, field.name)
        if is_dataclass(value):
            yield from _flatten_record(value, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, value


def _build_record(record_type: Any, prefix: str, metadata: dict[str, Any], arrays: Arrays) -> Any:
    values = []
    for field in fields(record_type):
        key = prefix + field.name
        if is_dataclass(field.type):
            values.append(_build_record(field.type, f"{key}.", metadata, arrays))
        elif key + _POINTS_SUFFIX in arrays:
            values.append(arrays[key + _POINTS_SUFFIX].view(np.complex64))
        else:
            values.append(arrays[key] if key in arrays else metadata[key])
    return record_type(*values)
