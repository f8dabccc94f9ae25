"""Walking distances and durations between stops, and between a point and stops."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from voicebot.common.errors import InputError
from voicebot.common.settings import TimetableSettings
from voicebot.transit.arrays import BoolArray, FloatArray, IntArray, expand_ranges
from voicebot.transit.places.place import EARTH_RADIUS_M, Location, Stop

MAX_STOP_PAIRS = 30_000_000
CIRCUITY_FACTOR = 1.3  # the typical ratio of a path along streets to the straight line
LONG_WALK_FACTOR = 3  # the longest walk, as a multiple of `max_walk_m`
BOARDING_MARGIN_S = 60  # a walk ends at least this long before the departure

ComplexArray = NDArray[np.complex128]


class StreetDistances(Protocol):
    """Symmetric path lengths along streets, in metres.

    A length is inf if no path is within `LONG_WALK_FACTOR * max_walk_m`, and NaN if the street
    data does not cover an end. NaN is replaced by the padded straight-line distance.
    """

    def get_stop_distances_m(self, from_stops: IntArray, to_stops: IntArray) -> FloatArray:
        """Return the length for each pair of indices into `Timetable.stops`."""

    def get_point_distances_m(self, location: Location, points: FloatArray) -> FloatArray:
        """Return the length from `location` to each (latitude, longitude) row, in degrees."""


@dataclass(frozen=True)
class Walk:
    distance_m: float
    duration_s: int
    is_estimated: bool
    is_within_station: bool


@dataclass(frozen=True, eq=False)
class Walks:
    """The fields of `Walk` as parallel arrays. A walk with no path has an infinite distance."""

    distances_m: FloatArray
    durations_s: IntArray
    is_estimated: BoolArray
    is_within_station: BoolArray  # also true from a stop to itself

    def get_walk(self, index: int) -> Walk:
        return Walk(*(array[index].item() for array in vars(self).values()))

    def select_walks(self, indices: IntArray | BoolArray) -> "Walks":
        return Walks(*(array[indices] for array in vars(self).values()))

    @property
    def street_distances_m(self) -> FloatArray:
        return np.where(self.is_within_station, 0, self.distances_m)


class Footpaths:
    """The source of all walking distances: along `streets`, or else padded straight lines."""

    def __init__(
        self,
        stops: Sequence[Stop],
        settings: TimetableSettings,
        streets: StreetDistances | None = None,
    ) -> None:
        self._settings, self._streets = settings, streets
        self.max_distance_m = LONG_WALK_FACTOR * settings.max_walk_m
        # One (latitude, longitude) row per stop, in degrees. NaN if the feed gives none.
        self.points = np.array([(stop.latitude, stop.longitude) for stop in stops], float)
        self._latitudes, self._longitudes = self.points.T.copy()
        station_ids = [stop.parent_id or stop.id for stop in stops]
        self.is_platform = np.array([stop.parent_id is not None for stop in stops])
        self.stations: IntArray = np.unique(station_ids, return_inverse=True)[1]

    def measure_stop_walks(
        self, from_stops: IntArray, to_stops: IntArray, require_path: bool = True
    ) -> Walks:
        """Return the walk between each pair of stops.

        Without `require_path`, a pair that has no path along streets gets the estimate.
        """
        offsets_m = compute_offsets_m(
            self.points.take(from_stops, axis=0), self.points.take(to_stops, axis=0)
        )
        is_within_station = self.stations.take(from_stops) == self.stations.take(to_stops)
        path_lengths_m = np.full(len(from_stops), np.nan)
        if self._streets:
            lengths_m = self._streets.get_stop_distances_m(from_stops, to_stops)
            is_usable = ~is_within_station & (np.isfinite(lengths_m) | require_path)
            path_lengths_m[is_usable] = lengths_m[is_usable]
        return self._build_walks(
            np.abs(offsets_m), path_lengths_m, is_within_station, from_stops != to_stops
        )

    def measure_point_walks(self, location: Location, points: FloatArray) -> Walks:
        """Return the walk between `location` and each row of `points`."""
        offsets_m = compute_offsets_m(np.array([[location.latitude, location.longitude]]), points)
        path_lengths_m = (
            self._streets.get_point_distances_m(location, points)
            if self._streets
            else np.full(len(points), np.nan)
        )
        is_walk = np.ones(len(points), bool)
        return self._build_walks(np.abs(offsets_m), path_lengths_m, ~is_walk, is_walk)

    def find_stops_near(self, points: FloatArray) -> IntArray:
        """Return the stops in the bounding box of `points`, extended by `max_distance_m`."""
        points = points[~np.isnan(points).any(axis=1)]
        if not (self.max_distance_m and len(points)):
            return np.zeros(0, np.int64)
        margin = np.degrees(self.max_distance_m / EARTH_RADIUS_M)
        margins = np.array([margin, margin / np.cos(np.radians(np.abs(points[:, 0]).max()))])
        (south, west), (north, east) = points.min(axis=0) - margins, points.max(axis=0) + margins
        is_inside = (south <= self._latitudes) & (self._latitudes <= north)
        return np.flatnonzero(is_inside & (west <= self._longitudes) & (self._longitudes <= east))

    def find_transfer_pairs(self) -> tuple[IntArray, IntArray]:
        """Return the stop pairs that share a station, or are within `max_walk_m` and connected.

        `max_walk_m` bounds the straight-line distance here. Pairs may be repeated.
        """
        stops = np.arange(len(self.stations))
        same_station = join_by_key_range(self.stations, self.stations, self.stations, stops)
        nearby = self._find_nearby_pairs()
        if self._streets:
            nearby = nearby[:, self.measure_stop_walks(*nearby).distances_m <= self.max_distance_m]
        from_stops, to_stops = np.hstack([same_station, nearby])
        return from_stops, to_stops

    def _build_walks(
        self,
        straight_distances_m: FloatArray,
        path_lengths_m: FloatArray,
        is_within_station: BoolArray,
        is_walk: BoolArray,
    ) -> Walks:
        is_estimated = np.isnan(path_lengths_m)
        # A stop with no coordinates is at distance 0 from the stops that the feed links it to.
        estimates_m = CIRCUITY_FACTOR * np.fmax(straight_distances_m, 0)
        distances_m = np.where(is_estimated, estimates_m, path_lengths_m)
        finite_distances_m = np.where(np.isinf(distances_m), 0, distances_m)
        seconds = np.ceil(finite_distances_m / self._settings.walk_speed_m_per_s).astype(np.int64)
        # A walk takes at least 1 s, so that not walking wins a tie.
        return Walks(distances_m, np.maximum(seconds, is_walk), is_estimated, is_within_station)

    def _find_nearby_pairs(self) -> IntArray:
        """Return the pairs of stops within `max_walk_m`, using a spatial grid index."""
        located = np.flatnonzero(~np.isnan(self._latitudes))
        max_walk_m = self._settings.max_walk_m
        if not (max_walk_m and len(located)):
            return np.zeros((2, 0), np.int64)
        latitude, longitude = np.radians(self.points[located].T)
        cell_size = max_walk_m / EARTH_RADIUS_M
        row, column = latitude // cell_size, longitude * np.cos(np.abs(latitude).max()) // cell_size
        width = 2**32
        cells = row.astype(np.int64) * width + column.astype(np.int64)
        adjacent_rows = np.concatenate([cells - width, cells, cells + width])
        start, end = join_by_key_range(
            cells, adjacent_rows - 1, adjacent_rows + 1, np.tile(located, 3)
        )
        pairs = np.array([start, located[end]])
        return pairs[:, np.abs(compute_offsets_m(*self.points.take(pairs, axis=0))) <= max_walk_m]


def compute_offsets_m(from_points: FloatArray, to_points: FloatArray) -> ComplexArray:
    """Return the offset between rows of (latitude, longitude), as east + north * 1j in metres."""
    north, east = (to_points - from_points).T * np.radians(EARTH_RADIUS_M)
    mean_latitudes = np.radians(from_points[:, 0] + to_points[:, 0]) / 2
    return np.asarray(east * np.cos(mean_latitudes) + north * 1j)


def join_by_key_range(
    keys: IntArray, low: IntArray, high: IntArray, labels: IntArray
) -> tuple[IntArray, IntArray]:
    """Pair each label with the index of every key in its inclusive range from `low` to `high`."""
    order = np.argsort(keys, kind="stable")
    first = np.searchsorted(keys[order], low)
    counts = np.searchsorted(keys[order], high, side="right") - first
    if counts.sum() > MAX_STOP_PAIRS:
        raise InputError(
            f"Over {MAX_STOP_PAIRS:,} stop pairs are within walking distance. "
            "Lower timetable.max_walk_m."
        )
    range_indices, positions = expand_ranges(first, counts)
    return labels[range_indices], order[positions]
