"""Inference of the places that no single stop is named after: airports, towns and downtown."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from voicebot.transit.places.aliases import Alias, Rank, list_stop_names
from voicebot.transit.places.names import (
    STREET_TYPES,
    build_joined_key,
    build_normalized_key,
)
from voicebot.transit.places.place import Place
from voicebot.transit.places.stop_clusters import (
    CLUSTER_RADIUS_M,
    ClusterKind,
    StopCluster,
    merge_stop_ids,
)

_AIRPORT_PATTERN = re.compile(
    r"(?P<city>.*?) ?\b(?P<international>int(?:ernationa|['\u2019])?l\.? )?(?:airport|arpt)\b",
    re.IGNORECASE,
)
_TERMINAL_PATTERN = re.compile(
    r"(?:.*\bairport\W+)?(?:(?:main|passenger|domestic|international) )?"
    r"terminal(?: (?:[a-z]|\d+)\b|$)",
    re.IGNORECASE,
)
_NON_PASSENGER_PATTERN = re.compile(r"(?i)\b(?:cargo|rental|employee|park|parking|lot|ferry)\b")
_AIRPORT_RADIUS_M = 2500
_TOWN_CENTER_WORDS = ("center", "square", "transitcenter", "station")
_MAX_TOWN_HUB_COUNT = 3
_DOWNTOWN_RADIUS_M = 500
_MAX_DOWNTOWN_CANDIDATE_COUNT = 200


def add_airports(clusters: list[StopCluster]) -> list[Alias]:
    """Return each airport's aliases. Append a cluster for an airport with separate terminals."""
    names_by_index = {
        index: names for index, cluster in enumerate(clusters) if (names := _find_airports(cluster))
    }
    aliases: list[Alias] = []
    for index in sorted(
        names_by_index, key=lambda i: _rate_airport_stop(clusters[i]), reverse=True
    ):
        if index not in names_by_index:
            continue
        stop = clusters[index]
        nearby = [
            i
            for i, other in enumerate(clusters)
            if i == index or stop.compute_distance(other) <= _AIRPORT_RADIUS_M
        ]
        names = [name for i in nearby for name in names_by_index.pop(i, ())]
        is_major = any(name["international"] for name in names)
        terminals = [clusters[i] for i in nearby if _TERMINAL_PATTERN.match(clusters[i].place.name)]
        if terminals:
            aliases += _rename_airport_stations(clusters, nearby, [name[0] for name in names])
            if stop.is_station and min(map(stop.compute_distance, terminals)) <= CLUSTER_RADIUS_M:
                terminals.append(stop)
            place = Place(max((name[0] for name in names), key=len), merge_stop_ids(terminals))
            clusters.append(replace(terminals[0], place=place, kind=ClusterKind.AREA, stops=()))
            index = len(clusters) - 1
        city_rank = Rank.AIRPORT_TERMINALS if terminals else Rank.STATION_LABEL
        rank = city_rank if is_major or terminals else Rank.SHORT_STATION_NAME
        aliases += (Alias(text, rank, index) for text in ("Airport", "International Airport"))
        for city in dict.fromkeys(name["city"] for name in names if name["city"]):
            aliases.append(Alias(f"{city} Airport", city_rank, index))
            aliases.append(Alias(f"{city} International Airport", city_rank, index))
            if not is_major:  # "Logan". An international airport usually has its city's name.
                aliases.append(Alias(city, Rank.SHORT_STATION_NAME, index))
    return aliases


def _rename_airport_stations(
    clusters: list[StopCluster], indices: Sequence[int], airport_names: Sequence[str]
) -> list[Alias]:
    """Append "Station" to each station's name that is the airport's, and return its aliases."""
    aliases: list[Alias] = []
    for index in indices:
        cluster = clusters[index]
        if cluster.is_station and _AIRPORT_PATTERN.fullmatch(cluster.place.name):
            name = f"{cluster.place.name} Station"
            clusters[index] = replace(cluster, place=replace(cluster.place, name=name))
            aliases += (
                Alias(f"{text} Station", Rank.STATION_NAME, index) for text in airport_names
            )
    return aliases


def _find_airports(cluster: StopCluster) -> list[re.Match[str]]:
    """Return the airport names in the cluster's labels. "Airport Way" is not one."""
    labels = (label for name in list_stop_names(cluster) for label in name.labels)
    return [
        match
        for label in labels
        if (match := _AIRPORT_PATTERN.match(label))
        and STREET_TYPES.isdisjoint(build_normalized_key(label[match.end() :]))
    ]


def _rate_airport_stop(cluster: StopCluster) -> tuple[bool, bool, float]:
    is_for_passengers = not _NON_PASSENGER_PATTERN.search(cluster.place.name)
    return is_for_passengers, cluster.is_station, cluster.importance


def add_downtown(clusters: list[StopCluster]) -> list[Alias]:
    """Append a cluster for the area with the most departures, and return its aliases."""
    located = [cluster for cluster in clusters if cluster.point and cluster.stops]
    if not located:
        return []
    located.sort(key=lambda cluster: -cluster.importance)
    points = np.array([cluster.point for cluster in located])
    importances = np.array([cluster.importance for cluster in located])
    densities = [
        importances[np.linalg.norm(points - point, axis=1) <= _DOWNTOWN_RADIUS_M].sum()
        for point in points[:_MAX_DOWNTOWN_CANDIDATE_COUNT]
    ]
    centre = located[int(np.argmax(densities))]
    members = (
        cluster for cluster in located if centre.compute_distance(cluster) <= CLUSTER_RADIUS_M
    )
    place = Place("Downtown", merge_stop_ids(members))
    clusters.append(replace(centre, place=place, kind=ClusterKind.AREA, stops=()))
    texts = [
        "Downtown",
        "City Center",
        *([f"Downtown {centre.locality}"] if centre.locality else []),
    ]
    return [Alias(text, Rank.SHORT_STOP_NAME, len(clusters) - 1) for text in texts]


def apply_town_names(clusters: Sequence[StopCluster], aliases: Sequence[Alias]) -> list[Alias]:
    """Return `aliases` with each town's name, which replaces a shortened station name."""
    indices_by_town: dict[str, list[int]] = defaultdict(list)
    for index, cluster in enumerate(clusters):
        if cluster.locality:
            indices_by_town[cluster.locality].append(index)
    town_keys = set(map(build_joined_key, indices_by_town))
    kept = [
        alias
        for alias in aliases
        if alias.rank > Rank.SHORT_STATION_NAME or build_joined_key(alias.text) not in town_keys
    ]
    for town, indices in indices_by_town.items():
        kept += _iter_town_aliases(town, indices, clusters)
    return kept


def _iter_town_aliases(
    town: str, indices: list[int], clusters: Sequence[StopCluster]
) -> Iterator[Alias]:
    """Yield the stop that is named as the town's centre, or else its main stops as guesses."""
    indices = sorted(indices, key=lambda index: -clusters[index].importance)
    center_keys = {build_joined_key(town) + word for word in _TOWN_CENTER_WORDS}
    for index in indices:
        names = (name for name in list_stop_names(clusters[index]) if not name.is_corner)
        if any(build_joined_key(name.text) in center_keys for name in names):
            yield Alias(town, Rank.SHORT_STATION_NAME, index)
            return
    downtown = [index for index in indices if clusters[index].place.name == "Downtown"]
    hubs = downtown or [index for index in indices if clusters[index].is_station] or indices[:1]
    yield from (Alias(town, Rank.GUESS, index) for index in hubs[:_MAX_TOWN_HUB_COUNT])
