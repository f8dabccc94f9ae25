"""Exact lookup of stop clusters by name, name prefix, street, corner or address."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import product
from typing import Any, TypedDict

from voicebot.transit.places.aliases import Rank
from voicebot.transit.places.locations import LocationSource
from voicebot.transit.places.names import (
    BOUND_WORDS,
    STATION_TYPES,
    STREET_TYPES,
    NameKey,
    build_joined_key,
    normalize_key,
)
from voicebot.transit.places.place import Location, Place
from voicebot.transit.places.stop_clusters import (
    CLUSTER_RADIUS_M,
    ClusterKind,
    StopCluster,
    to_cartesian_point,
)
from voicebot.transit.places.street_index import GUESS_SCORE, Match, StreetIndex, StreetTables
from voicebot.transit.places.street_matches import match_street_alone
from voicebot.transit.places.street_names import Street, parse_street

MAX_NAME_WORDS = 14
SHORT_NAME_SCORE = 0.9
_SCORES_BY_RANK = {
    Rank.GUESS: GUESS_SCORE,
    Rank.INITIALS: SHORT_NAME_SCORE,
    Rank.SHORT_STATION_NAME: SHORT_NAME_SCORE,
}
# Words that callers append to a name.
_STATION_WORDS = {
    "commuter", "ferry", "light", "metro", "rail", "station", "streetcar", "subway", "t",
    "terminal", "train", "tram", "transitcenter", "trolley",
}  # fmt: skip
_STOP_WORDS = STATION_TYPES | BOUND_WORDS | {"fs", "ns"}
_CENTER_WORDS = {"square", "center"}
_MIN_LONG_STREET_STOP_COUNT = 3


class IndexTables(TypedDict):
    """Maps from keys to cluster indices. Keys omit spaces, so "South Side" equals "Southside"."""

    clusters: Sequence[Sequence[Any]]  # results of `serialize_cluster`
    names: dict[str, list[tuple[int, int]]]  # each `Rank` and cluster index, the highest first
    prefixes: dict[str, list[int]]
    streets: StreetTables
    keys: Sequence[str]  # the words of every street and spoken name
    word_counts: dict[str, int]  # the number of clusters that have each word
    towns: Sequence[str]
    main_town: str
    brands: Sequence[str]
    signed_names: Sequence[tuple[str, int]]  # of entrances and headsigns, with cluster indices


def serialize_cluster(cluster: StopCluster) -> list[Any]:
    place, location = cluster.place, cluster.place.location
    position = location and (location.latitude, location.longitude)
    attributes = cluster.importance, cluster.locality, cluster.routes, cluster.streets
    point = cluster.point and [round(coordinate) for coordinate in cluster.point]
    return [place.name, place.stop_ids, position, point, int(cluster.kind), *attributes]


class NameIndex:
    def __init__(self, tables: IndexTables, locations: LocationSource | None = None) -> None:
        self._tables = tables
        self._locations = locations
        self._get_cluster = cache(self._read_cluster)  # lazy, since a query reads few clusters
        self._match_exactly = lru_cache(maxsize=1 << 10)(self._apply_exact_rules)
        self._station_words = _STATION_WORDS.union(tables["brands"])
        self.streets = StreetIndex(tables["streets"], self._get_cluster)
        self.towns = frozenset(tables["towns"])
        self.main_town = tables["main_town"]
        self.word_counts = tables["word_counts"]

    @cached_property
    def clusters(self) -> list[StopCluster]:
        """Return the clusters of the places file and of the feed's stops."""
        rows = enumerate(self._tables["clusters"])
        return [self._get_cluster(index) for index, row in rows if row[4] < ClusterKind.AREA]

    def list_keys(self) -> list[NameKey]:
        return [tuple(key.split()) for key in self._tables["keys"]]

    def list_signed_names(self) -> list[tuple[str, StopCluster]]:
        return [(name, self._get_cluster(index)) for name, index in self._tables["signed_names"]]

    def match_exactly(self, key: NameKey) -> Match | None:
        """Return the result of the first rule that accounts for every word of `key`."""
        return self._match_exactly(key)

    def find_exact_matches(self, key: NameKey) -> Sequence[StopCluster]:
        return _get_clusters(self.match_exactly(key))

    def find_by_name(self, key: NameKey) -> Sequence[StopCluster]:
        """Return the clusters with the name `key`, or at the corner `key`."""
        key = normalize_key(key)
        match = self.match_name(key) or ("and" in key and self.streets.match_corner(key, True))
        return _get_clusters(match or None)

    def find_by_street(self, key: NameKey) -> Sequence[StopCluster]:
        key = normalize_key(key)
        return _get_clusters(self.streets.match_street(key)) if key else ()

    def find_by_prefix(self, key: NameKey) -> Sequence[StopCluster]:
        indices = self._tables["prefixes"].get("".join(normalize_key(key)), ())
        return list(map(self._get_cluster, indices))

    def is_prefix_of_longer_name(self, key: NameKey) -> bool:
        exact_places = {cluster.place for cluster in self.find_by_name(key)}
        return any(cluster.place not in exact_places for cluster in self.find_by_prefix(key))

    def match_name(self, key: NameKey) -> Match | None:
        return next(self.iter_name_matches(key), None)

    def iter_name_matches(self, key: NameKey) -> Iterator[Match]:
        """Yield a match for each rank at which clusters have the name `key`, the highest first."""
        entries = self._tables["names"].get("".join(key), ())
        for rank in dict.fromkeys(rank for rank, _ in entries):
            clusters = [self._get_cluster(index) for other, index in entries if other == rank]
            yield Match(_SCORES_BY_RANK.get(Rank(rank), 1.0), clusters)

    def _apply_exact_rules(self, original_key: NameKey) -> Match | None:
        if not (key := normalize_key(original_key)):
            return None
        name_match = self.match_name(key)
        if name_match and name_match.score > GUESS_SCORE:
            is_ambiguous = self._is_town_or_long_street(key, name_match.clusters)
            return Match(GUESS_SCORE, name_match.clusters) if is_ambiguous else name_match
        corner_match = self.streets.match_corner(key)
        if corner_match and corner_match.score > GUESS_SCORE and "and" in key:
            return corner_match
        return (
            name_match
            or self._match_station_with_suffix(key)
            or self._match_square(key)
            or self._match_station_with_street_type(key)
            or match_street_alone(self.streets, key, self.main_town)
            or (corner_match if corner_match and corner_match.score > GUESS_SCORE else None)
            or self._match_address(original_key)
            or corner_match
            or self._match_without_suffix(key)
        )

    def _is_town_or_long_street(self, key: NameKey, clusters: Sequence[StopCluster]) -> bool:
        """Return whether `key` names one station, and also another town or a long street."""
        station, name = clusters[0], "".join(key)
        if clusters[1:] or not station.is_station:
            return False
        if name in self.towns:
            return build_joined_key(station.locality) not in (name, "")
        if key[-1] not in STREET_TYPES or name == build_joined_key(station.place.name):
            return False
        stops = self.streets.find_clusters(parse_street(key))
        distant_count = sum(not (stop.is_station or stop.is_near(station)) for stop in stops)
        return distant_count >= _MIN_LONG_STREET_STOP_COUNT

    def _match_station_with_suffix(self, key: NameKey) -> Match | None:
        """Match "Harvard T stop" or "Powell MAX", where the suffix selects a station."""
        end = len(key)
        while end > 1 and (key[end - 1] in self._station_words or key[end - 1] in _STOP_WORDS):
            end -= 1
            is_station = not self._station_words.isdisjoint(key[end:])
            matches = list(self.iter_name_matches(key[:end]))
            if is_station and not matches:  # "Cascade Station" for Cascades
                matches += self.iter_name_matches((*key[:end], "s"))
            if "terminal" not in key[end:]:  # "Airport Station" is not the airport's terminals
                matches.sort(key=lambda match: match.clusters[0].kind is ClusterKind.AREA)
            for score, clusters in matches:
                if not is_station:
                    return Match(score, clusters)
                if stations := [item for item in clusters if item.kind is not ClusterKind.STOP]:
                    return Match(1.0, stations)
        return None

    def _match_square(self, key: NameKey) -> Match | None:
        """Match "Davis Square" to the station Davis, and "Salem Center" to a stop in Salem."""
        if key[-1] not in _CENTER_WORDS:
            return None
        town = "".join(key[:-1])
        is_town = town in self.towns
        if is_town and self.streets.match_street(key):
            return None
        for score, clusters in self.iter_name_matches(key[:-1]):
            if is_town:
                clusters = [item for item in clusters if build_joined_key(item.locality) == town]
            else:
                clusters = [item for item in clusters if item.is_station and score > GUESS_SCORE]
            if clusters:
                return Match(min(score, SHORT_NAME_SCORE), clusters)
        return None

    def _match_station_with_street_type(self, key: NameKey) -> Match | None:
        """Match "State Street" to the station State, if that street passes it."""
        match = self.match_name(key[:-1]) if key[-1] in STREET_TYPES else None
        if not match or match.score < 1 or not match.clusters[0].is_station:
            return None
        street = parse_street(key)
        stops = [
            cluster
            for cluster in self.streets.find_clusters(street)
            if any(
                (other.base, other.type) == (street.base, street.type) for other in cluster.streets
            )
        ]
        pairs = product(stops, match.clusters)
        if all(stop.compute_distance(station) > CLUSTER_RADIUS_M for stop, station in pairs):
            return None if stops else Match(GUESS_SCORE, match.clusters)
        distant_count = sum(not any(map(stop.is_near, match.clusters)) for stop in stops)
        is_long_street = distant_count >= _MIN_LONG_STREET_STOP_COUNT
        return Match(GUESS_SCORE if is_long_street else SHORT_NAME_SCORE, match.clusters)

    def _match_without_suffix(self, key: NameKey) -> Match | None:
        has_suffix = key[-1] in self._station_words or key[-1] in _STOP_WORDS
        return self._match_exactly(key[:-1]) if has_suffix else None

    def _match_address(self, key: NameKey) -> Match | None:
        clusters = [
            StopCluster(
                self._build_location_place(location),
                to_cartesian_point(location.latitude, location.longitude),
                ClusterKind.LOCATION,
            )
            for location in (self._locations.find_addresses(key) if self._locations else ())
        ]
        return Match(1.0, clusters) if clusters else None

    def _build_location_place(self, location: Location) -> Place:
        stop_ids = self._locations.find_nearby_stops(location) if self._locations else ()
        return Place(location.name, stop_ids, location)

    def _read_cluster(self, index: int) -> StopCluster:
        row = self._tables["clusters"][index]
        name, stop_ids, position, point, kind, importance, locality, routes, streets = row
        location = Location(name, *position) if position else None
        return StopCluster(
            self._build_location_place(location)
            if location and not stop_ids
            else Place(name, tuple(stop_ids), location),
            (point[0], point[1], point[2]) if point else None,
            ClusterKind(kind),
            importance,
            locality,
            tuple(routes),
            tuple(map(Street._make, streets)),
        )


def _get_clusters(match: Match | None) -> Sequence[StopCluster]:
    return match.clusters if match else ()
