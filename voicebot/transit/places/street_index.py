"""Lookup of stop clusters by street, corner or house number."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple, TypedDict

from voicebot.transit.places.categories import is_category_suffix
from voicebot.transit.places.names import DIRECTIONS, NUMBER_PATTERN, NameKey, to_ordinal
from voicebot.transit.places.stop_clusters import StopCluster
from voicebot.transit.places.street_names import (
    Street,
    build_corner_key,
    list_abbreviated_bases,
    parse_street,
    rate_corner,
)

GUESS_SCORE = 0.48  # too low for a trip query, so the caller is always asked
EQUIVALENT_NAME_SCORE = 0.95
_INITIALS_SCORE = 0.9
# "and" and its common misrecognitions.
_CONJUNCTION_VARIANTS = {"and", "in", "an", "n", "north", "end", "on", "by", "near"}


class Match(NamedTuple):
    """The clusters that suit a name equally well, and the probability that one is meant."""

    score: float
    clusters: Sequence[StopCluster]


class StreetReading(NamedTuple):
    """A street of the feed that spoken words may mean, with the spoken direction and type."""

    score: float
    street: Street


class StreetTables(TypedDict):
    """Maps from `Street.base`, or from the corner key of two bases."""

    streets: dict[str, list[int]]  # cluster indices
    corners: dict[str, list[int]]  # cluster indices
    aliases: dict[str, dict[str, float]]  # the bases that an alias means, with their scores
    lines: dict[str, list[int]]  # the stations of the rail lines that are named after the street


class StreetIndex:
    def __init__(self, tables: StreetTables, get_cluster: Callable[[int], StopCluster]) -> None:
        self._tables = tables
        self._get_cluster = get_cluster
        self.find_clusters = lru_cache(maxsize=1 << 10)(self._find_clusters)
        self.list_readings = lru_cache(maxsize=1 << 12)(self._list_readings)

    def match_street(self, key: NameKey) -> Match | None:
        """Return the stops on the street `key`. A bare number is not a street."""
        readings = [
            reading
            for reading in self.list_readings(key)
            if reading.score >= EQUIVALENT_NAME_SCORE and not reading.street.base.isdecimal()
        ]
        clusters = [cluster for _, street in readings for cluster in self.find_clusters(street)]
        return Match(readings[0].score, list(dict.fromkeys(clusters))) if clusters else None

    def find_line_stations(self, street: Street) -> list[StopCluster]:
        return list(map(self._get_cluster, self._tables["lines"].get(to_ordinal(street.base), ())))

    def match_corner(self, key: NameKey, is_strict: bool = False) -> Match | None:
        """Return the stops at the corner `key`.

        `is_strict` requires "and", and does not read "15" as 15th, since it may be a route.
        """
        matches = []
        for first, conjunction, second in iter_corner_splits(key):
            if conjunction == "and" or not is_strict:
                list_readings = (
                    self.list_readings
                    if is_strict or not conjunction
                    else self._list_number_readings
                )
                if first_readings := list_readings(first):
                    matches.append(self.match_readings(first_readings, list_readings(second)))
        return max(filter(None, matches), key=lambda match: match.score, default=None)

    def match_readings(
        self, firsts: Sequence[StreetReading], seconds: Sequence[StreetReading]
    ) -> Match | None:
        """Return the best corners of one of `firsts` with one of `seconds`."""
        rated = []
        for (first_score, first), (second_score, second) in product(firsts, seconds):
            for index in self._tables["corners"].get(
                build_corner_key((first.base, second.base)), ()
            ):
                cluster = self._get_cluster(index)
                rating = rate_corner(first, second, cluster.streets)
                score = min(first_score, second_score, 1 if rating.is_consistent else GUESS_SCORE)
                rated.append(((score, rating), cluster))
        if not rated:
            return None
        best = max(rating for rating, _ in rated)
        return Match(best[0], list(dict.fromkeys(item for rating, item in rated if rating == best)))

    def _find_clusters(self, street: Street) -> list[StopCluster]:
        base = street.base
        clusters = list(map(self._get_cluster, self._tables["streets"].get(base, ())))
        if not (street.direction or street.type):
            return clusters
        clusters = [
            cluster
            for cluster in clusters
            for other in cluster.streets
            if other.base == base
            and not other.conflicts_with(street)
            and (other.direction or other.type or not cluster.is_station)  # not "Kendall/MIT"
        ]
        with_direction = [
            cluster
            for cluster in (clusters if street.direction else ())
            if any(other.direction == street.direction for other in cluster.streets)
        ]
        return with_direction or clusters

    def _list_readings(self, key: NameKey) -> list[StreetReading]:
        """Return the feed's streets that `key` may mean, the best first."""
        street = parse_street(key)
        if street.direction or street.type:
            street = street._replace(name=to_ordinal(street.name))
        aliases = self._tables["aliases"].get(street.base, {})
        readings = [
            StreetReading(1.0, street),
            *(StreetReading(score, street._replace(name=base)) for base, score in aliases.items()),
        ]
        if street.type:  # "Cedar Lane" in "Cedar Lane Road"
            variant = Street(street.base + street.type, street.direction)
            readings.append(StreetReading(EQUIVALENT_NAME_SCORE, variant))
        if street.name in DIRECTIONS and street.type:  # "North Boulevard" for "Boulevard"
            readings.append(StreetReading(_INITIALS_SCORE, Street(street.type, street.name)))
        if street.direction:  # "North Shore" for "Northshore"
            readings.append(
                StreetReading(1.0, Street(street.direction + street.base, "", street.type))
            )
        # Any three words may have a street's initials, so a type or a corner must support them.
        initials_score = EQUIVALENT_NAME_SCORE if street.type else _INITIALS_SCORE
        readings += (
            StreetReading(initials_score, street._replace(name=base))
            for base in list_abbreviated_bases(street)
        )
        known = (reading for reading in readings if reading.street.base in self._tables["streets"])
        return sorted(known, key=lambda reading: -reading.score)

    def _list_number_readings(self, key: NameKey) -> list[StreetReading]:
        """Return the readings of `key`, and those of "47th" for "47" and the reverse."""
        number = parse_street(key).base
        if not NUMBER_PATTERN.fullmatch(number):
            return self.list_readings(key)
        other = to_ordinal(number) if number.isdecimal() else number[:-2]
        street = parse_street(key)._replace(name=other)
        return [*self.list_readings(key), StreetReading(EQUIVALENT_NAME_SCORE, street)]


def iter_corner_splits(key: NameKey) -> Iterator[tuple[NameKey, str, NameKey]]:
    """Yield each split of `key` into a street, a conjunction (possibly empty) and a street."""
    for middle in range(1, len(key)):
        if "and" not in key[middle - 1 : middle + 1] and not is_category_suffix(key[middle:]):
            yield key[:middle], "", key[middle:]
        if key[middle] in _CONJUNCTION_VARIANTS and key[middle + 1 :]:
            yield key[:middle], key[middle], key[middle + 1 :]
