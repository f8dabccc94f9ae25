"""Qualification of the names that several places share: "Washington St in Quincy"."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from voicebot.text.phonetics import encode_phonetically
from voicebot.transit.places.aliases import Alias, Rank
from voicebot.transit.places.names import build_joined_key, build_normalized_key
from voicebot.transit.places.stop_clusters import (
    CLUSTER_RADIUS_M,
    NEARBY_RADIUS_M,
    ClusterKind,
    StopCluster,
)
from voicebot.transit.places.stop_names import parse_stop_name
from voicebot.transit.places.street_names import build_corner_key, parse_street, rate_corner

# Landmarks and stations are better known than adjacent streets, so they count as nearer.
_DISTANCE_BONUSES_M = {ClusterKind.LISTED: NEARBY_RADIUS_M, ClusterKind.STATION: 500}
_MAX_NEIGHBOUR_COUNT = 20
_MAX_RIVAL_COUNT = 50
_FULL_NAME_RANKS = (Rank.STATION_NAME, Rank.STOP_NAME, Rank.LOCATION_NAME)


def list_homophone_aliases(clusters: Sequence[StopCluster]) -> list[Alias]:
    """Return aliases that give "Beverley Rd" and "Beverly Rd" each other's name."""
    indices_by_sound: dict[str, list[int]] = defaultdict(list)
    for index, cluster in enumerate(clusters):
        if cluster.is_station:
            words = build_normalized_key(cluster.place.name)
            # The encoding merges vowels that differ in speech, so the first letters must be equal.
            sound = "".join(words)[:4] + encode_phonetically(" ".join(words))
            indices_by_sound[sound].append(index)
    return [
        Alias(name, Rank.STATION_NAME, index)
        for indices in indices_by_sound.values()
        for name in dict.fromkeys(clusters[index].place.name for index in indices)
        for index in indices
    ]


def build_qualified_names(
    clusters: Sequence[StopCluster], aliases: Sequence[Alias], corners: Mapping[str, list[int]]
) -> dict[int, str]:
    """Return a unique name for each cluster whose own name also selects a distant cluster.

    `corners` holds the cluster indices by corner key.
    """
    neighbours = _NeighbourFinder(clusters)
    names: dict[int, str] = {}
    used_keys: set[str] = set()
    for index, rival_indices in _iter_rivals(clusters, aliases, corners):
        cluster = clusters[index]
        rivals = [clusters[i] for i in rival_indices[:_MAX_RIVAL_COUNT] if i != index]
        if all(_is_same_site(cluster, rival) for rival in rivals):
            continue
        candidates = (
            f"{cluster.place.name} {qualifier}"
            for qualifier in _iter_qualifiers(cluster, rivals, neighbours)
        )
        fallback = f"{cluster.place.name} stop {(*cluster.place.stop_ids, index)[0]}"
        names[index] = next(
            (name for name in candidates if _build_sound_key(name) not in used_keys), fallback
        )
        used_keys.add(_build_sound_key(names[index]))
    return names


def _is_same_site(cluster: StopCluster, rival: StopCluster) -> bool:
    is_namesake_station = cluster.is_station and rival.is_station
    if is_namesake_station and cluster.place.name == rival.place.name:
        return False  # clustering has kept them apart
    return cluster.compute_distance(rival) <= CLUSTER_RADIUS_M


def _build_sound_key(name: str) -> str:
    """Return a key that ignores the order of a corner's streets."""
    return " ".join(sorted(build_normalized_key(name)))


def _iter_rivals(
    clusters: Sequence[StopCluster], aliases: Sequence[Alias], corners: Mapping[str, list[int]]
) -> Iterator[tuple[int, list[int]]]:
    """Yield each cluster's index, with the indices of those that suit its name at least as well."""
    ranks_by_key: dict[str, dict[int, Rank]] = defaultdict(dict)
    for alias in sorted(aliases, key=lambda alias: alias.rank):
        if alias.rank in _FULL_NAME_RANKS:
            ranks_by_key[build_joined_key(alias.text)][alias.cluster_index] = alias.rank
    for index, cluster in enumerate(clusters):
        name = parse_stop_name(cluster.place.name)
        if cluster.stops and name.is_corner and len(name.parts) == 2:
            first, second = (parse_street(build_normalized_key(part)) for part in name.parts)
            indices = corners.get(build_corner_key((first.base, second.base)), [])
            if index in indices and indices[1:]:
                ratings = {
                    other: rate_corner(first, second, clusters[other].streets)
                    for other in (index, *indices[:_MAX_RIVAL_COUNT])
                }
                yield index, [other for other in ratings if ratings[other] >= ratings[index]]
        elif index in (ranks := ranks_by_key[build_joined_key(cluster.place.name)]):
            # A location that a stop's name outranks needs no qualifier, since it is never offered.
            max_rank = ranks[index] if cluster.kind is ClusterKind.LOCATION else max(Rank)
            yield index, [other for other in ranks if ranks[index] <= ranks[other] <= max_rank]


def _iter_qualifiers(
    cluster: StopCluster, rivals: Sequence[StopCluster], neighbours: "_NeighbourFinder"
) -> Iterator[str]:
    """Yield what distinguishes `cluster` from `rivals`: its line, town or neighbours."""
    if cluster.is_station:
        rival_routes = {route for rival in rivals for route in rival.routes}
        yield from (f"on the {route}" for route in cluster.routes if route not in rival_routes)
    if cluster.locality and all(rival.locality != cluster.locality for rival in rivals):
        yield f"in {cluster.locality}"
    yield from (f"near {name}" for name in neighbours.iter_nearby_names(cluster))


class _NeighbourFinder:
    def __init__(self, clusters: Sequence[StopCluster]) -> None:
        self._clusters = [
            cluster
            for cluster in clusters
            if cluster.point and (cluster.stops or cluster.kind is ClusterKind.LISTED)
        ]
        self._points = np.array([cluster.point for cluster in self._clusters]).reshape(-1, 3)
        self._bonuses_m = np.array(
            [_DISTANCE_BONUSES_M.get(cluster.kind, 0) for cluster in self._clusters]
        )

    def iter_nearby_names(self, cluster: StopCluster) -> Iterator[str]:
        """Yield the nearest landmarks, stations and streets that `cluster` is not named after."""
        if not (cluster.point and self._clusters):
            return
        offsets = self._points - cluster.point
        distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets)) - self._bonuses_m
        count = min(_MAX_NEIGHBOUR_COUNT, len(distances))
        nearest = np.argpartition(distances, count - 1)[:count]
        own_bases = set(map(_get_base, parse_stop_name(cluster.place.name).parts))
        for index in nearest[distances[nearest].argsort()]:
            neighbour = self._clusters[index]
            is_listed = neighbour.kind is ClusterKind.LISTED
            name = neighbour.place.name
            for part in (name,) if is_listed else parse_stop_name(name).parts:
                if _get_base(part) not in own_bases and not _get_base(part).isdecimal():
                    yield part


def _get_base(name: str) -> str:
    return parse_street(build_normalized_key(name)).base
