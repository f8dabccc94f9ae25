"""Precomputation of the gazetteer's name index as JSON-serializable tables."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path
from typing import TypedDict

from voicebot.transit.places.aliases import Alias, AliasGenerator, Rank, list_stop_names
from voicebot.transit.places.areas import add_airports, add_downtown, apply_town_names
from voicebot.transit.places.disambiguation import build_qualified_names, list_homophone_aliases
from voicebot.transit.places.landmarks import Landmarks, read_landmarks
from voicebot.transit.places.line_streets import index_line_streets
from voicebot.transit.places.location_clusters import add_locations, add_unserved_stops
from voicebot.transit.places.locations import LocationSource
from voicebot.transit.places.name_index import IndexTables, serialize_cluster
from voicebot.transit.places.names import (
    STATION_TYPES,
    STREET_TYPES,
    NameKey,
    build_initials,
    build_joined_key,
    build_normalized_key,
)
from voicebot.transit.places.place import FeedSummary, Stop
from voicebot.transit.places.signed_names import list_signed_names
from voicebot.transit.places.spoken_forms import build_spoken_key, list_spoken_forms
from voicebot.transit.places.stop_clusters import (
    StopCluster,
    StopClusterer,
)
from voicebot.transit.places.stop_names import find_brand_words, is_street_label, parse_stop_name
from voicebot.transit.places.street_index import (
    EQUIVALENT_NAME_SCORE,
    GUESS_SCORE,
    StreetTables,
)
from voicebot.transit.places.street_names import (
    Street,
    build_corner_key,
    iter_equivalent_bases,
    iter_partial_bases,
    parse_street,
)

_NAME_TYPE_WORDS = STREET_TYPES | STATION_TYPES
_PARTIAL_STREET_NAME_SCORE = 0.85


class NameTables(TypedDict):
    index: IndexTables
    pronunciations: dict[str, str]
    spoken_forms: list[str]


def build_name_tables(
    stops: Sequence[Stop],
    places_file: Path | None = None,
    ignore_near_misses: bool = False,
    locations: LocationSource | None = None,
    feed: FeedSummary | None = None,
) -> NameTables:
    """Return the name tables. Raise InputError if `places_file` is inconsistent with `stops`."""
    feed = feed or FeedSummary()
    brands = find_brand_words(parse_stop_name(stop.name) for stop in stops)
    station_words = STATION_TYPES.union(brands)
    stop_clusters = StopClusterer(feed.services, station_words).cluster_stops(stops)
    landmarks = (
        read_landmarks(places_file, stops, stop_clusters, ignore_near_misses)
        if places_file
        else Landmarks()
    )
    clusters = [*landmarks.clusters, *stop_clusters]
    aliases = [
        *AliasGenerator(clusters, station_words).generate_aliases(),
        *list_homophone_aliases(clusters),
        *add_airports(clusters),
    ]
    if feed.has_downtown_headsign:
        aliases += add_downtown(clusters)
    aliases = apply_town_names(clusters, aliases)
    aliases += add_unserved_stops(clusters, feed.unserved_stops)
    aliases += add_locations(clusters, locations.list_named_locations() if locations else ())
    spoken_forms = list_spoken_forms(clusters, aliases)
    street_tables = _add_streets(clusters, station_words)
    street_tables["lines"] = index_line_streets(clusters, feed.rail_long_names)
    aliases += _qualify_names(clusters, aliases, street_tables)
    _merge_landmarks(clusters, landmarks.clusters)
    agency_keys = map(build_normalized_key, feed.agency_names)
    brands += [build_initials(key) if key[1:] else "".join(key) for key in agency_keys]
    return NameTables(
        index=_build_index_tables(clusters, aliases, street_tables, brands, feed),
        pronunciations=landmarks.pronunciations,
        spoken_forms=spoken_forms,
    )


def _add_streets(clusters: list[StopCluster], station_words: Set[str]) -> StreetTables:
    """Set the streets of each of `clusters`, and return the tables that index them."""

    def parse_streets(part: str) -> list[Street]:
        keys = dict.fromkeys((build_normalized_key(part), build_spoken_key(part)))
        return [parse_street(_strip_words(key, station_words)) for key in keys if key]

    tables = StreetTables(streets={}, corners={}, aliases={}, lines={})
    for index, cluster in enumerate(clusters):
        names = [
            [parse_streets(part) for part in (*name.parts, *name.annotations)]
            if name.parts[1:] or name.annotations or any(map(is_street_label, name.parts))
            else []
            for name in list_stop_names(cluster)
        ]
        streets = tuple(dict.fromkeys(street for name in names for part in name for street in part))
        clusters[index] = replace(cluster, streets=streets)
        for base in dict.fromkeys(street.base for street in streets):
            tables["streets"].setdefault(base, []).append(index)
        pairs = (
            pair for name in names for parts in combinations(name, 2) for pair in product(*parts)
        )
        for key in dict.fromkeys(
            build_corner_key(street.base for street in pair) for pair in pairs
        ):
            tables["corners"].setdefault(key, []).append(index)
    for street in dict.fromkeys(street for cluster in clusters for street in cluster.streets):
        for alias in iter_partial_bases(street):
            score = GUESS_SCORE if alias in tables["streets"] else _PARTIAL_STREET_NAME_SCORE
            tables["aliases"].setdefault(alias, {})[street.base] = score
        for alias in iter_equivalent_bases(street):
            tables["aliases"].setdefault(alias, {})[street.base] = EQUIVALENT_NAME_SCORE
    return tables


def _strip_words(key: NameKey, words: Set[str]) -> NameKey:
    while len(key) > 1 and key[-1] in words:
        key = key[:-1]
    return key


def _qualify_names(
    clusters: list[StopCluster], aliases: Sequence[Alias], street_tables: StreetTables
) -> list[Alias]:
    """Rename the ambiguous `clusters`, and return the aliases that select them."""
    new_aliases = []
    for index, name in build_qualified_names(clusters, aliases, street_tables["corners"]).items():
        cluster = clusters[index]
        clusters[index] = replace(cluster, place=replace(cluster.place, name=name))
        routes = cluster.routes if cluster.is_station else ()
        new_aliases.append(Alias(name, Rank.STATION_NAME, index, is_spoken=False))
        new_aliases += (
            Alias(
                f"{cluster.place.name} on the {route}", Rank.STATION_LABEL, index, is_spoken=False
            )
            for route in routes
        )
    return new_aliases


def _merge_landmarks(clusters: list[StopCluster], landmarks: Sequence[StopCluster]) -> None:
    """Replace the place of each of `clusters` with the landmark of the same name, if any."""
    places = {build_joined_key(landmark.place.name): landmark.place for landmark in landmarks}
    for index, cluster in enumerate(clusters if places else ()):
        if cluster.stops and (place := places.get(build_joined_key(cluster.place.name))):
            clusters[index] = replace(cluster, place=place)


def _build_index_tables(
    clusters: Sequence[StopCluster],
    aliases: Sequence[Alias],
    street_tables: StreetTables,
    brands: Sequence[str],
    feed: FeedSummary,
) -> IndexTables:
    ranks_by_key: dict[str, dict[int, int]] = defaultdict(dict)
    prefixes: dict[str, dict[int, None]] = defaultdict(dict)
    keys: dict[str, NameKey] = {}
    for text, rank, index, is_spoken in sorted(aliases, key=lambda alias: -alias.rank):
        key = build_normalized_key(text)
        for joined in dict.fromkeys(map("".join, (key, build_spoken_key(text)))):
            ranks_by_key[joined].setdefault(index, int(rank))
        if key and is_spoken and rank is not Rank.INITIALS:
            keys["".join(key)] = key
            has_prefixes = rank >= Rank.LOCATION_NAME and "airport" not in key  # "San Francisco"
            for end in range(1, len(key) if has_prefixes else 0):
                if key[end] not in _NAME_TYPE_WORDS:
                    prefixes["".join(key[:end])][index] = None
    ranks_by_key.pop("", None)
    for key in _iter_street_keys({street: None for item in clusters for street in item.streets}):
        keys.setdefault("".join(key), key)
    return IndexTables(
        clusters=list(map(serialize_cluster, clusters)),
        names={
            key: [(rank, i) for i, rank in ranks.items()] for key, ranks in ranks_by_key.items()
        },
        prefixes={prefix: list(indices) for prefix, indices in prefixes.items()},
        streets=street_tables,
        keys=[" ".join(key) for key in keys.values()],
        word_counts=Counter(
            word
            for cluster in clusters
            for word in dict.fromkeys(
                word
                for name in list_stop_names(cluster)
                for word in build_normalized_key(name.text)
            )
        ),
        towns=sorted({build_joined_key(cluster.locality) for cluster in clusters} - {""}),
        main_town=_find_main_town(clusters),
        brands=brands,
        signed_names=list_signed_names(clusters, feed),
    )


def _find_main_town(clusters: Iterable[StopCluster]) -> str:
    """Return the locality with the most service, or "" if the feed has no localities."""
    importances: dict[str, float] = defaultdict(float)
    for cluster in clusters:
        importances[cluster.locality] += cluster.importance if cluster.stops else 0
    return max(importances, key=importances.__getitem__, default="")


def _iter_street_keys(streets: Iterable[Street]) -> Iterator[NameKey]:
    for street in streets:
        if not street.base.isdecimal():
            yield tuple(street.name.split())
            yield tuple(f"{street.name} {street.type}".split())
