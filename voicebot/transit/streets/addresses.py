"""Lookup of street addresses and intersections by name key."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple, TypedDict

import numpy as np

from voicebot.transit.arrays import IntArray
from voicebot.transit.places.names import DIRECTIONS, STREET_TYPES, NameKey, build_normalized_key
from voicebot.transit.places.place import Location
from voicebot.transit.streets.geometry import PointArray
from voicebot.transit.streets.map_data import MapData

MAX_RESULT_COUNT = 8
_MAX_NUMBER_DIGITS = 6
_MAX_AREA_WORDS = 3
_MAX_AREA_DISTANCE_M = 10_000  # from the centre of a town that qualifies an address
# An absent house number is estimated from the street's other numbers.
_MAX_NEIGHBOR_DIFFERENCE = 1000
_MAX_NEIGHBOR_DISTANCE_M = 2000
_MAX_EXTRAPOLATION_DIFFERENCE = 300
_MAX_NEAREST_DIFFERENCE = 50
_MAX_STREET_DISTANCE_M = 150  # from an estimate to the nearest known point of its street
_MAX_SAME_PLACE_DISTANCE_M = 250
_EXACT, _INTERPOLATED, _NEAREST, _EXTRAPOLATED = range(4)  # ranks, best first
_ORDINAL_SUFFIX_PATTERN = re.compile(r"(?<=\d)(?:st|nd|rd|th)$")


class AddressTables(TypedDict):
    """JSON tables that depend on the rules for name keys, so they are cached and never stored."""

    # By the joined base name: the street's index, its type and its compass directions.
    streets: dict[str, list[tuple[int, str, str]]]
    areas: dict[str, list[int]]  # landmark indices by joined name key


class _Match(NamedTuple):
    rank: int
    name: str
    point: complex


def build_address_tables(data: MapData) -> AddressTables:
    tables = AddressTables(streets=defaultdict(list), areas=defaultdict(list))
    for street, name in enumerate(data.street_names):
        for base_name, street_type, directions in _split_street_key(build_normalized_key(name)):
            tables["streets"][base_name].append((street, street_type, directions))
    for index in np.flatnonzero(data.landmarks.is_area).tolist():
        for name in data.landmarks.names[index]:
            tables["areas"]["".join(build_normalized_key(name))].append(index)
    return tables


def _split_street_key(key: NameKey) -> Iterator[tuple[str, str, str]]:
    """Yield each reading of `key` as a joined base name, a street type and compass directions.

    There are several, because "West Street" and "Park Lane" may have no type or direction.
    """
    words = [_ORDINAL_SUFFIX_PATTERN.sub("", word) for word in key]
    for start, suffix_length in product(range(3), range(3)):
        end = len(words) - suffix_length
        directions = words[:start] + words[end:]
        if start < end and DIRECTIONS.issuperset(directions):
            yield "".join(words[start:end]), "", "".join(directions)
            if start < end - 1 and words[end - 1] in STREET_TYPES:
                yield "".join(words[start : end - 1]), words[end - 1], "".join(directions)


class AddressBook:
    def __init__(self, data: MapData, tables: AddressTables) -> None:
        self._data, self._tables = data, tables
        self._area_indices = np.flatnonzero(data.landmarks.is_area)

    def find_locations(self, key: NameKey) -> list[Location]:
        """Return the best matches for an address or intersection, optionally "in" a town."""
        matches = self._find_matches(key) or self._find_matches_in_area(key)
        best_rank = min((match.rank for match in matches), default=0)
        distinct: list[_Match] = []
        for match in matches:
            is_new = all(abs(match.point - m.point) > _MAX_SAME_PLACE_DISTANCE_M for m in distinct)
            if match.rank == best_rank and is_new and len(distinct) < MAX_RESULT_COUNT:
                distinct.append(match)
        names = [match.name for match in distinct]
        return [
            Location(
                self._qualify_name(name, point) if names.count(name) > 1 else name,
                *self._data.projection.unproject_point(point),
            )
            for _, name, point in distinct
        ]

    def has_street(self, key: NameKey) -> bool:
        return bool(self._find_streets(key))

    def _find_matches(self, key: NameKey) -> list[_Match]:
        return [*self._find_addresses(key), *self._find_intersections(key)]

    def _find_matches_in_area(self, key: NameKey) -> list[_Match]:
        for length in range(1, min(_MAX_AREA_WORDS, len(key) - 2) + 1):
            if areas := self._tables["areas"].get("".join(key[-length:])):
                rest = key[: -length - 1] if key[-length - 1] == "in" else key[:-length]
                matches, centers = self._find_matches(rest), self._data.landmarks.points[areas]
                distances_m = [np.abs(centers - match.point).min() for match in matches]
                if matches and min(distances_m) <= _MAX_AREA_DISTANCE_M:
                    return [matches[int(np.argmin(distances_m))]]
        return []

    def _find_streets(self, key: NameKey) -> list[int]:
        """Return the streets named `key`, which may lack the street type and the direction."""
        streets = {
            street
            for base_name, given_type, given_directions in _split_street_key(key)
            for street, street_type, directions in self._tables["streets"].get(base_name, ())
            if given_type in ("", street_type) and given_directions in ("", directions)
        }
        return sorted(streets)

    def _find_addresses(self, key: NameKey) -> Iterator[_Match]:
        # A spoken number is several words: 1055 is "10", "55".
        for length in range(1, len(key)):
            digits = "".join(key[:length])
            if not digits.isdecimal() or len(digits) > _MAX_NUMBER_DIGITS:
                return
            street_key = key[length:]
            streets = self._find_streets(street_key)
            if not streets and len(street_key[0]) == 1:  # 12A
                streets = self._find_streets(street_key[1:])
            addresses = self._data.addresses
            for street in streets:
                rows = addresses.get_street_rows(street)
                name = f"{int(digits)} {self._data.street_names[street]}"
                differences = addresses.values[rows] - int(digits)
                for rank, point in _locate_house_number(differences, addresses.points[rows]):
                    if rank in (_EXACT, _NEAREST) or self._is_on_street(point, street):
                        yield _Match(rank, name, point)

    def _is_on_street(self, point: complex, street: int) -> bool:
        addresses, intersections = self._data.addresses, self._data.intersections
        known_points = np.concatenate(
            [
                addresses.points[addresses.get_street_rows(street)],
                intersections.points[
                    (intersections.streets == street) | (intersections.values == street)
                ],
            ]
        )
        return bool(np.abs(known_points - point).min() <= _MAX_STREET_DISTANCE_M)

    def _find_intersections(self, key: NameKey) -> Iterator[_Match]:
        intersections, names = self._data.intersections, self._data.street_names
        for index in (index for index, word in enumerate(key) if word == "and"):
            for pair in product(
                self._find_streets(key[:index]), self._find_streets(key[index + 1 :])
            ):
                rows = intersections.get_street_rows(min(pair))
                points = intersections.points[rows][intersections.values[rows] == max(pair)]
                for point in points.tolist():
                    yield _Match(_EXACT, f"{names[pair[0]]} and {names[pair[1]]}", point)

    def _qualify_name(self, name: str, point: complex) -> str:
        """Return `name` with the nearest neighbourhood or town, if the map has any."""
        if not len(self._area_indices):
            return name
        landmarks = self._data.landmarks
        nearest = self._area_indices[np.abs(landmarks.points[self._area_indices] - point).argmin()]
        return f"{name} in {landmarks.names[nearest][0]}"


def _locate_house_number(
    differences: IntArray, points: PointArray
) -> Iterator[tuple[int, complex]]:
    """Yield a rank and a point for each way in which a town's street may have the house number.

    `differences` holds the street's known numbers minus the requested one.
    """
    order = np.abs(differences).argsort(kind="stable")
    order = order[np.abs(differences[order]) <= _MAX_NEIGHBOR_DIFFERENCE]
    while len(order):
        is_neighbor = np.abs(points[order] - points[order[0]]) <= _MAX_NEIGHBOR_DISTANCE_M
        neighbors, order = order[is_neighbor], order[~is_neighbor]
        difference, point = int(differences[neighbors[0]]), complex(points[neighbors[0]])
        if difference == 0:
            yield _EXACT, point
            continue
        # The second number lies beyond the requested one, or else far enough behind the first.
        ratios = differences[neighbors] / difference
        others, rank = neighbors[ratios < 0], _INTERPOLATED
        if (
            not len(others)
            and _MAX_NEAREST_DIFFERENCE < abs(difference) <= _MAX_EXTRAPOLATION_DIFFERENCE
        ):
            others, rank = neighbors[ratios >= 2], _EXTRAPOLATED
        if len(others):
            fraction = difference / (difference - int(differences[others[0]]))
            yield rank, point + (complex(points[others[0]]) - point) * fraction
        if abs(difference) <= _MAX_NEAREST_DIFFERENCE:
            yield _NEAREST, point
