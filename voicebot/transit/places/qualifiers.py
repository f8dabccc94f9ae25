"""Selection among places by a town, line or nearby name: "in Quincy", "on the Q"."""

from collections.abc import Iterator, Sequence
from statistics import median

from voicebot.transit.places.categories import is_category_suffix
from voicebot.transit.places.name_index import NameIndex
from voicebot.transit.places.names import (
    DIRECTIONS,
    STREET_TYPES,
    NameKey,
    build_joined_key,
    build_normalized_key,
)
from voicebot.transit.places.stop_clusters import ClusterKind, StopCluster
from voicebot.transit.places.street_index import GUESS_SCORE, Match

CONNECTIVE_WORDS = frozenset({"in", "near", "and", "on", "by", "of"})
_ROUTE_WORDS = {"line", "train", "bus", "route", "branch", "subway"}
_QUALIFIED_NAME_SCORE = 0.95
_INVERTED_ORDER_SCORE = 0.8
_MAX_AREA_CLUSTER_COUNT = 40  # a longer street does not locate anything
_MAX_NEAREST_DISTANCE_RATIO = 0.67


def iter_qualified_matches(index: NameIndex, key: NameKey) -> Iterator[Match]:
    """Yield matches for "Main Street in Homestead", "Homestead, Main Street", "86 St on the Q"."""
    for middle in range(1, len(key)):
        connective = key[middle] if key[middle] in CONNECTIVE_WORDS else ""
        left, right = key[:middle], key[middle + bool(connective) :]
        if not right or left[-1] in CONNECTIVE_WORDS:
            continue
        if not connective and (is_category_suffix(right) or DIRECTIONS.issuperset(left)):
            continue  # "Wollaston Beach" is not Beach St, and "East Boston" is not E St
        is_inverted = not connective and _is_area_before_station(index, left, right)
        if not is_inverted and (match := _match_name(index, left, connective, right)):
            yield Match(min(match.score, _QUALIFIED_NAME_SCORE), match.clusters)
        elif not connective and (match := _match_name(index, right, "", left)):
            yield Match(min(match.score, _INVERTED_ORDER_SCORE), match.clusters)


def _is_area_before_station(index: NameIndex, left: NameKey, right: NameKey) -> bool:
    """Return whether `left` only locates the station `right`: "Dorchester Fields Corner"."""
    score, stations = index.match_name(right) or (0, ())
    if score <= GUESS_SCORE or not stations[0].is_station or "".join(right) in index.towns:
        return False
    left_score, _ = index.match_name(left) or (0, ())
    is_area = left_score <= GUESS_SCORE or left == ("downtown",)
    return is_area and "and" not in left and STREET_TYPES.isdisjoint(left)


def _match_name(
    index: NameIndex, name: NameKey, connective: str, qualifier: NameKey
) -> Match | None:
    """Return the best reading of `name` that has a cluster which satisfies `qualifier`."""
    street_match = index.streets.match_street(name)
    readings = (index.match_exactly(name), *index.iter_name_matches(name), street_match)
    matches = []
    for reading in filter(None, readings):
        score, clusters = select_clusters(index, reading.clusters, connective, qualifier)
        if clusters:
            matches.append(Match(min(score, reading.score), clusters))
            if reading.score > GUESS_SCORE:
                break
    return max(matches, key=lambda match: match.score, default=None)


def select_clusters(
    index: NameIndex, clusters: Sequence[StopCluster], connective: str, qualifier: NameKey
) -> Match:
    """Return the `clusters` that are in the town, on the route or near the place `qualifier`."""
    town = "".join(qualifier)
    if town in index.towns and connective in ("in", "of", ""):
        return Match(1, [item for item in clusters if build_joined_key(item.locality) == town])
    route_words = set(qualifier) - _ROUTE_WORDS
    if route_words and (connective == "on" or qualifier[-1] in _ROUTE_WORDS):
        selected = [
            cluster
            for cluster in clusters
            if any(route_words <= set(build_normalized_key(route)) for route in cluster.routes)
        ]
        if selected:
            return Match(1, selected)
    match_area = index.match_exactly if connective in ("near", "by", "on") else index.match_name
    score, areas = match_area(qualifier) or (0, ())
    if connective == "and":  # a corner, unless the second name is a landmark
        areas = [area for area in areas if area.kind >= ClusterKind.LISTED]
    if score <= GUESS_SCORE:
        return Match(score, select_nearest_cluster(clusters, areas) if connective == "in" else [])
    if len(areas) > _MAX_AREA_CLUSTER_COUNT:
        return Match(score, [])
    return Match(score, [cluster for cluster in clusters if any(map(cluster.is_near, areas))])


def select_nearest_cluster(
    clusters: Sequence[StopCluster], area_clusters: Sequence[StopCluster]
) -> list[StopCluster]:
    """Return the one of `clusters` that is much nearer to `area_clusters` than the others are."""
    if len(clusters) < 2 or not area_clusters:
        return []
    distances = {
        cluster: median(map(cluster.compute_distance, area_clusters)) for cluster in clusters
    }
    first, second, *_ = sorted(clusters, key=distances.__getitem__)
    return [first] if distances[first] < _MAX_NEAREST_DISTANCE_RATIO * distances[second] else []
