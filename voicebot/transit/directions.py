"""Matching of "inbound", "outbound" and compass directions to the stops of patterns."""

import re
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from voicebot.transit.arrays import BoolArray, FloatArray, IntArray
from voicebot.transit.places.place import EARTH_RADIUS_M
from voicebot.transit.timetable import UNKNOWN
from voicebot.transit.timetable_index import TimetableIndex

INBOUND, OUTBOUND = "inbound", "outbound"
# Unit vectors as complex numbers, with east on the real axis.
_COMPASS_VECTORS = {
    name: complex(np.exp(0.25j * np.pi * index))
    for index, name in enumerate(
        ["east", "northeast", "north", "northwest", "west", "southwest", "south", "southeast"]
    )
}
_MIN_COSINE = 0.5  # A bearing within 60 degrees matches a compass point.
_LOOKAHEAD_STOP_COUNT = 3
_MIN_ROUTE_EXTENT_M = 1000  # A pattern whose ends are closer is a loop, with no overall bearing.
_MIN_APPROACH_M = 800  # An outbound run may first get this much closer to the centre.
_CENTER_RADIUS_M = 1500
_GRID_CELL_M = 700
_GRID_WIDTH = 2**17  # in cells, which exceeds the Earth's circumference


def normalize_direction(name: str) -> str:
    """Return "north" for "Northbound", and "inbound" for "In-bound"."""
    key = re.sub(r"[\W_]", "", name.casefold())
    point = key.removesuffix("bound")
    return point if point in _COMPASS_VECTORS else key


class StopGeometry:
    """The stops' planar positions and the network's centre, computed on first use."""

    def __init__(self, index: TimetableIndex) -> None:
        self._index = index

    @cached_property
    def positions_m(self) -> NDArray[np.complex128]:
        """By stop: metres east (real) and north (imaginary), or NaN without coordinates."""
        stops = self._index.timetable.stops
        latitude = np.radians(np.array([stop.latitude for stop in stops], float))
        longitude = np.radians(np.array([stop.longitude for stop in stops], float))
        known_latitudes = latitude[~np.isnan(latitude)]
        scale = np.cos(known_latitudes.mean()) if len(known_latitudes) else 1.0
        return np.asarray(EARTH_RADIUS_M * (longitude * scale + 1j * latitude))

    @cached_property
    def center_m(self) -> complex:
        """The mean position of the calls in the square of 3 by 3 cells with the most routes."""
        timetable, positions = self._index.timetable, self.positions_m[self._index.stop]
        located = np.flatnonzero(~np.isnan(positions))
        if not len(located):
            return complex("nan")
        positions, route_count = positions[located], len(timetable.routes)
        rows, columns = (axis // _GRID_CELL_M for axis in (positions.imag, positions.real))
        cells = (rows * _GRID_WIDTH + columns).astype(np.int64)
        offsets = np.add.outer(_GRID_WIDTH * np.arange(-1, 2), np.arange(-1, 2)).ravel()
        cell_routes = np.unique(
            cells * route_count + timetable.patterns.pattern_stop_route[located]
        )
        square_routes = np.unique(np.add.outer(cell_routes, offsets * route_count))
        squares, route_counts = np.unique(square_routes // route_count, return_counts=True)
        is_central = np.isin(cells, squares[route_counts.argmax()] + offsets)
        weights = timetable.patterns.pattern_stop_run_count[located[is_central]]
        return complex(np.average(positions[is_central], weights=weights))


class DirectionMatcher:
    def __init__(self, index: TimetableIndex, geometry: StopGeometry) -> None:
        self._index, self._geometry = index, geometry

    def match_direction(self, pattern_stops: IntArray, direction: str) -> BoolArray:
        """Return whether runs leave each pattern stop in `direction`. None may be a last stop.

        The feed's direction names decide for a route that has `direction` as one of them.
        """
        direction, timetable = normalize_direction(direction), self._index.timetable
        if direction in (INBOUND, OUTBOUND):
            matches = self._match_approach(pattern_stops, is_inbound=direction == INBOUND)
        elif direction in _COMPASS_VECTORS:
            matches = self._match_bearing(pattern_stops, _COMPASS_VECTORS[direction])
        else:
            matches = np.zeros(len(pattern_stops), bool)
        routes = timetable.patterns.pattern_stop_route[pattern_stops]
        direction_ids = timetable.trips.direction[self._index.get_first_trips(pattern_stops)]
        for route in set(routes.tolist()):
            names = list(map(normalize_direction, timetable.routes[route].direction_names))
            if direction in names:
                is_named = (routes == route) & (direction_ids != UNKNOWN)
                matches[is_named] = direction_ids[is_named] == names.index(direction)
        return matches

    def _match_approach(self, pattern_stops: IntArray, is_inbound: bool) -> BoolArray:
        index, distances_m = (
            self._index,
            np.abs(self._geometry.positions_m - self._geometry.center_m),
        )
        current_m = distances_m[index.stop[pattern_stops]]
        rows, later_stops = index.expand_later_stops(pattern_stops)
        is_closer = distances_m[index.stop[later_stops]] < current_m[rows] - _MIN_APPROACH_M
        approaches = distances_m[index.stop[index.last[pattern_stops]]] < current_m
        approaches[rows[is_closer]] = True
        if not is_inbound:
            return np.asarray(~approaches & ~np.isnan(current_m))
        # Near the centre, a run that passes through it is inbound as well as outbound.
        next_m = distances_m[index.stop[pattern_stops + 1]]
        passes_center = (current_m < _CENTER_RADIUS_M) & (next_m < current_m)
        return np.asarray(approaches | passes_center)

    def _match_bearing(self, pattern_stops: IntArray, vector: complex) -> BoolArray:
        """Use the whole pattern's bearing if it lies along `vector`, and else the local one."""
        index, last = self._index, self._index.last[pattern_stops]

        def compute_cosines(starts: IntArray, ends: IntArray, min_length_m: float) -> FloatArray:
            steps = (
                self._geometry.positions_m[index.stop[ends]]
                - self._geometry.positions_m[index.stop[starts]]
            )
            lengths_m = np.abs(steps)
            cosines = (steps * vector.conjugate()).real / np.maximum(lengths_m, 1)
            return np.where(lengths_m >= min_length_m, cosines, 0)

        overall = compute_cosines(index.first[pattern_stops], last, _MIN_ROUTE_EXTENT_M)
        ahead = np.minimum(pattern_stops + _LOOKAHEAD_STOP_COUNT, last)
        local = compute_cosines(pattern_stops, ahead, 1)
        return np.where(np.abs(overall) > _MIN_COSINE, overall, local) > _MIN_COSINE
