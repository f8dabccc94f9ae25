"""Planar geometry. A point is a complex number: metres east + 1j * metres north."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voicebot.transit.arrays import BoolArray, FloatArray, IntArray, expand_ranges
from voicebot.transit.places.place import EARTH_RADIUS_M

PointArray = NDArray[np.complexfloating[Any, Any]]
LengthArray = NDArray[np.floating[Any]]  # in metres; float32 where it is stored

CELL_SIZE_M = 50  # also the maximum length of an indexed segment
ROW_STRIDE = 2**32  # a cell key is row * ROW_STRIDE + column
_METRES_PER_DEGREE = float(np.radians(EARTH_RADIUS_M))


@dataclass(frozen=True)
class Projection:
    """An equirectangular projection. Within 100 km of the origin, its error is about 2% or less."""

    latitude: float
    longitude: float

    def project_degrees(self, degrees: ArrayLike) -> PointArray:
        """Return the point for each (latitude, longitude) row of `degrees`."""
        latitudes, longitudes = np.asarray(degrees, float).reshape(-1, 2).T
        east = _wrap_longitude(longitudes - self.longitude) * np.cos(np.radians(self.latitude))
        return np.asarray((east + 1j * (latitudes - self.latitude)) * _METRES_PER_DEGREE)

    def unproject_point(self, point: complex) -> tuple[float, float]:
        """Return the latitude and longitude of `point`."""
        offset = complex(point) / _METRES_PER_DEGREE
        longitude = self.longitude + offset.real / np.cos(np.radians(self.latitude))
        return round(self.latitude + offset.imag, 6), round(float(_wrap_longitude(longitude)), 6)


def _wrap_longitude(degrees: Any) -> Any:
    return (degrees + 180) % 360 - 180


def compute_cell_keys(points: PointArray, cell_size_m: float = CELL_SIZE_M) -> IntArray:
    rows, columns = (np.floor(axis / cell_size_m) for axis in (points.imag, points.real))
    return np.asarray(rows.astype(np.int64) * ROW_STRIDE + columns.astype(np.int64))


def find_in_square(sorted_cell_keys: IntArray, center: complex, radius_m: float) -> IntArray:
    """Return the indices of the cells that overlap the square of half-side `radius_m`."""
    rows = np.arange(
        int((center.imag - radius_m) // CELL_SIZE_M),
        int((center.imag + radius_m) // CELL_SIZE_M) + 1,
    )
    west, east = (int((center.real + sign * radius_m) // CELL_SIZE_M) for sign in (-1, 1))
    first = sorted_cell_keys.searchsorted(rows * ROW_STRIDE + west)
    end = sorted_cell_keys.searchsorted(rows * ROW_STRIDE + east + 1)
    return expand_ranges(first, end - first)[1]


@dataclass(frozen=True, eq=False)
class SegmentIndex:
    """Short line segments, sorted by the grid cell of their midpoints."""

    cell_keys: IntArray
    starts: PointArray
    ends: PointArray

    def find_segments_near(self, center: complex, radius_m: float) -> IntArray:
        """Return a superset of the segments that come within `radius_m` of `center`."""
        return find_in_square(self.cell_keys, center, radius_m + CELL_SIZE_M / 2)

    def project_point(self, point: complex, segments: IntArray) -> PointArray:
        """Return the point of each of `segments` that is nearest to `point`."""
        starts = self.starts.take(segments)
        vectors = self.ends.take(segments) - starts
        return np.asarray(starts + vectors * ((point - starts) / vectors).real.clip(0, 1))

    def detect_crossings(self, origin: complex, ends: PointArray, segments: IntArray) -> BoolArray:
        """Return whether the line from `origin` to each of `ends` (rows) crosses each segment."""
        first, second = self.starts.take(segments) - origin, self.ends.take(segments) - origin
        lines = (ends - origin)[:, None]
        vectors = second - first
        return np.asarray(
            (_is_left_of(first, lines) != _is_left_of(second, lines))
            & (_is_left_of(-first, vectors) != _is_left_of(lines - first, vectors))
        )


def _is_left_of(points: PointArray, directions: PointArray) -> BoolArray:
    return np.asarray(directions.real * points.imag > directions.imag * points.real)


def build_segment_index(
    starts: PointArray, ends: PointArray
) -> tuple[SegmentIndex, IntArray, FloatArray]:
    """Split the segments into pieces of at most CELL_SIZE_M, and index those.

    Also return each piece's source segment, and its distance from that segment's start.
    """
    piece_counts = np.ceil(np.abs(ends - starts) / CELL_SIZE_M).astype(np.int64)
    sources, piece_indices = expand_ranges(np.zeros_like(piece_counts), piece_counts)
    # Consecutive pieces share their end points exactly, so that no line passes between them.
    fractions = np.array([piece_indices, piece_indices + 1]) / piece_counts[sources]
    points = starts[sources] * (1 - fractions) + ends[sources] * fractions
    cell_keys = compute_cell_keys(points.mean(axis=0))
    piece_starts, piece_ends = points.astype(np.complex64)
    order = np.argsort(cell_keys, kind="stable")
    order = order[(piece_starts != piece_ends)[order]]  # rounding can leave a piece no length
    index = SegmentIndex(cell_keys[order], piece_starts[order], piece_ends[order])
    return index, sources[order], np.abs(points[0] - starts[sources])[order]
