"""Conversion of matched stop clusters to a ranked list of distinct places."""

from collections.abc import Sequence
from dataclasses import replace

from voicebot.transit.places.place import Place, PlaceMatch
from voicebot.transit.places.stop_clusters import (
    CLUSTER_RADIUS_M,
    STATION_RADIUS_M,
    STREET_STATION_RADIUS_M,
    ClusterKind,
    StopCluster,
    merge_stop_ids,
)
from voicebot.transit.places.street_index import Match

_MIN_MATCH_SCORE = 0.3
_CANDIDATE_SCORE_MARGIN = 0.1
_MAX_MERGED_CLUSTER_COUNT = 12  # more are a whole street, whose corners stay separate


def rank_matches(matches: Sequence[Match]) -> tuple[PlaceMatch, ...]:
    """Distribute the best score over the places that score within the margin of it.

    Places with equal scores are in order of importance.
    """
    best_score = max((match.score for match in matches), default=0.0)
    min_score = max(best_score - _CANDIDATE_SCORE_MARGIN, _MIN_MATCH_SCORE)
    weights: dict[Place, float] = {}
    for score, clusters in matches:
        places = _merge_adjacent_clusters(clusters) if score >= min_score else []
        for place in places:
            weights[place] = max(weights.get(place, 0.0), score / len(places))
    scale = best_score / (sum(weights.values()) or 1.0)
    ranked = sorted(weights.items(), key=lambda item: -item[1])
    return tuple(PlaceMatch(place, round(weight * scale, 9)) for place, weight in ranked)


def _merge_adjacent_clusters(clusters: Sequence[StopCluster]) -> list[Place]:
    """Return a place for each group within a short walk, named after its main cluster."""
    ranked = sorted(
        clusters,
        key=lambda cluster: (not cluster.is_station, -cluster.importance, len(cluster.place.name)),
    )
    if len(ranked) > _MAX_MERGED_CLUSTER_COUNT:
        return [cluster.place for cluster in ranked]
    groups: list[list[StopCluster]] = []
    for cluster in ranked:
        if group := next((group for group in groups if _is_adjacent(group[0], cluster)), None):
            group.append(cluster)
        else:
            groups.append([cluster])
    return [replace(group[0].place, stop_ids=merge_stop_ids(group)) for group in groups]


def _is_adjacent(first: StopCluster, second: StopCluster) -> bool:
    if ClusterKind.LISTED in (first.kind, second.kind):
        return False
    radius_m = STATION_RADIUS_M if first.is_station else CLUSTER_RADIUS_M
    if first.is_station and second.is_station and set(first.routes).isdisjoint(second.routes):
        radius_m = STREET_STATION_RADIUS_M
    return first.compute_distance(second) <= radius_m
