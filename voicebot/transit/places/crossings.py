"""Location of an intersection that no stop is named after."""

from collections.abc import Iterator, Sequence, Set
from itertools import chain, product

import numpy as np
from numpy.typing import NDArray

from voicebot.transit.places.name_index import NameIndex
from voicebot.transit.places.names import NUMBER_PATTERN, NameKey, normalize_key, to_ordinal
from voicebot.transit.places.stop_clusters import CLUSTER_RADIUS_M, ClusterKind, StopCluster
from voicebot.transit.places.street_index import GUESS_SCORE, Match, StreetReading
from voicebot.transit.places.street_names import parse_street
from voicebot.transit.places.word_expansion import WordExpander

_STATION_CORNER_SCORE = 0.85
_MIN_NAMESAKE_COUNT = 3
_MAX_STREET_NUMBER_DIFFERENCE = 3
_STATION_CROSSING_RADIUS_M = 1000
_MAX_EXTRAPOLATION_M = 1200
_MIN_BASELINE_M = 150  # between the two stops that give a street's bearing
_MAX_CROSSING_COSINE = 0.8

Vector = NDArray[np.float64]


class CrossingFinder:
    def __init__(self, index: NameIndex, expander: WordExpander) -> None:
        self._index = index
        self._expander = expander

    def match_stations(self, first: NameKey, second: NameKey) -> Match | None:
        """Match a station named after one street, whose line or neighbour has the other name."""
        firsts, seconds = map(self._find_stations, (first, second))
        stations = [
            station
            for named, street in ((firsts, second), (seconds, first))
            for key in self._list_spellings(street)
            for station in self._index.streets.find_line_stations(parse_street(key))
            if station in named
        ] or [
            station
            for one, other in product(firsts, seconds)
            if one is not other and one.compute_distance(other) <= CLUSTER_RADIUS_M
            for station in (one, other)
            if station.is_station
        ]
        return Match(_STATION_CORNER_SCORE, list(dict.fromkeys(stations))) if stations else None

    def guess_stops(self, first: NameKey, second: NameKey) -> Match:
        """Return the stops that are probably nearest to the corner, for the caller to confirm."""
        clusters = (
            self._find_adjacent_number(first, second)
            or self._find_adjacent_number(second, first)
            or self.find_crossing(first, second)
            or self._find_namesakes(first, second)
        )
        return Match(GUESS_SCORE, clusters)

    def find_crossing(
        self, first: NameKey, second: NameKey, area: Set[StopCluster] | None = None
    ) -> list[StopCluster]:
        """Return the stops nearest to where the streets cross, using only the stops in `area`."""
        firsts, seconds = (
            [item for item in self._find_street_clusters(key) if area is None or item in area]
            for key in (first, second)
        )
        return _find_crossing(firsts, seconds)

    def is_known_street(self, key: NameKey) -> bool:
        """Return whether `key` is a street of the feed, or is numbered."""
        is_numbered = bool(NUMBER_PATTERN.fullmatch(parse_street(key).base))
        return is_numbered or any(map(self._index.streets.list_readings, self._list_spellings(key)))

    def _list_spellings(self, key: NameKey) -> list[NameKey]:
        return [key, *self._expander.iter_expanded_keys(key)]

    def _find_stations(self, street: NameKey) -> list[StopCluster]:
        """Return the stations, served or not, that are named `street`. Its type is optional."""
        types = [()] if parse_street(street).type else [("street",), ("avenue",)]
        stations = (
            cluster
            for key, street_type in product(self._list_spellings(street), types)
            for match in self._index.iter_name_matches(normalize_key(key + street_type))
            for cluster in match.clusters
            if cluster.kind in (ClusterKind.STATION, ClusterKind.LOCATION)
        )
        return list(dict.fromkeys(stations))

    def _find_namesakes(self, first: NameKey, second: NameKey) -> list[StopCluster]:
        """Return the stations of one street, if there are enough to be offered by line."""
        if numbered := [key for key in (first, second) if NUMBER_PATTERN.fullmatch(key[0])]:
            stations = self._find_stations(numbered[0])
            return stations if len(stations) >= _MIN_NAMESAKE_COUNT else []
        clusters = self._find_street_clusters(first)
        # With street stops on it too, the street is not known by its stations.
        is_rail_only = self.is_known_street(second) and all(item.is_station for item in clusters)
        stations = self._find_stations(first) if is_rail_only else []
        return stations if len(stations) > 1 else []

    def _find_adjacent_number(self, street: NameKey, numbered: NameKey) -> Sequence[StopCluster]:
        """Return the stop at Glisan and 45th for Glisan and 47th.

        If a station has the spoken number, no station with another number is a substitute.
        """
        streets, cross_street = self._index.streets, parse_street(numbered)
        if not NUMBER_PATTERN.fullmatch(cross_street.base):
            return []
        number = int(cross_street.base.rstrip("stndrh")[:6])
        for difference in range(1, _MAX_STREET_NUMBER_DIFFERENCE + 1):
            readings = [
                StreetReading(1, cross_street._replace(name=to_ordinal(str(other))))
                for other in (number - difference, number + difference)
            ]
            match = streets.match_readings(streets.list_readings(street), readings)
            if match and match.score > GUESS_SCORE:
                has_station = bool(self._find_stations(numbered))
                return [item for item in match.clusters if not (has_station and item.is_station)]
        return []

    def _find_street_clusters(self, key: NameKey) -> list[StopCluster]:
        clusters = chain.from_iterable(map(self._index.find_by_street, self._list_spellings(key)))
        return [cluster for cluster in dict.fromkeys(clusters) if cluster.point]


def _find_crossing(firsts: list[StopCluster], seconds: list[StopCluster]) -> list[StopCluster]:
    """Return the stops of two streets that are nearest to where the streets appear to cross."""
    if not (firsts and seconds):
        return []
    first_points, second_points = (
        np.array([item.point for item in side], float) - firsts[0].point
        for side in (firsts, seconds)
    )
    squared_distances = (
        (first_points**2).sum(axis=1)[:, None]
        + (second_points**2).sum(axis=1)
        - 2 * first_points @ second_points.T
    )
    row, column = divmod(int(squared_distances.argmin()), len(seconds))
    first, second = firsts[row], seconds[column]
    if first is second:
        return []
    are_stations = first.is_station and second.is_station
    radius_m = _STATION_CROSSING_RADIUS_M if are_stations else CLUSTER_RADIUS_M
    if first.compute_distance(second) <= radius_m:
        return [first, second]
    points = np.concatenate((first_points, second_points))
    for crossing in _iter_intersections(first_points, row, second_points, column):
        distances = np.linalg.norm(points - crossing, axis=1)
        if distances.min() <= CLUSTER_RADIUS_M:
            return [[*firsts, *seconds][distances.argmin()]]
    return []


def _iter_intersections(firsts: Vector, row: int, seconds: Vector, column: int) -> Iterator[Vector]:
    """Yield the intersection of the streets' tangents at `firsts[row]` and `seconds[column]`."""
    bearings = _estimate_bearing(firsts, row), _estimate_bearing(seconds, column)
    first_bearing, second_bearing = bearings
    if first_bearing is None or second_bearing is None:
        return
    if abs(first_bearing @ second_bearing) <= _MAX_CROSSING_COSINE:
        matrix = np.stack((first_bearing, -second_bearing), axis=1)
        lengths_m = np.linalg.lstsq(matrix, seconds[column] - firsts[row], rcond=None)[0]
        if np.abs(lengths_m).max() <= _MAX_EXTRAPOLATION_M:
            yield firsts[row] + lengths_m[0] * first_bearing


def _estimate_bearing(points: Vector, index: int) -> Vector | None:
    """Return the unit vector from `points[index]` to the next stop on its street, if any."""
    offsets = points - points[index]
    distances = np.linalg.norm(offsets, axis=1)
    distances[distances < _MIN_BASELINE_M] = np.inf
    nearest = distances.argmin()
    is_adjacent = distances[nearest] <= _MAX_EXTRAPOLATION_M
    return offsets[nearest] / distances[nearest] if is_adjacent else None
