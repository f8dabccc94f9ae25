"""Clusters for the named points at which no vehicle stops."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from voicebot.transit.places.aliases import Alias, Rank
from voicebot.transit.places.locations import NamedLocation
from voicebot.transit.places.names import build_joined_key
from voicebot.transit.places.place import Location, Place, Stop
from voicebot.transit.places.stop_clusters import (
    ClusterKind,
    StopCluster,
    merge_stop_ids,
    to_cartesian_point,
)
from voicebot.transit.places.stop_names import parse_stop_name

_MIN_LOCATION_IMPORTANCE_RATIO = 0.5
_MAX_SERVED_STOP_DISTANCE_M = 500
_MAX_UNSERVED_STOP_COUNT = 2000


def add_locations(clusters: list[StopCluster], locations: Sequence[NamedLocation]) -> list[Alias]:
    """Append a cluster for each of `locations`, and return its aliases."""
    names = [(named, (named.location.name, *named.aliases)) for named in locations]
    max_importances: dict[str, float] = defaultdict(float)
    for named, texts in names:
        for key in map(build_joined_key, texts):
            max_importances[key] = max(max_importances[key], named.importance)
    aliases = []
    for named, texts in names:
        location = named.location
        point = to_cartesian_point(location.latitude, location.longitude)
        place = Place(location.name, (), location)
        aliases += [
            Alias(text, Rank.LOCATION_NAME, len(clusters))
            for text in texts
            if named.importance
            >= _MIN_LOCATION_IMPORTANCE_RATIO * max_importances[build_joined_key(text)]
        ]
        clusters.append(StopCluster(place, point, ClusterKind.LOCATION, named.importance))
    return aliases


def add_unserved_stops(clusters: list[StopCluster], stops: Sequence[Stop]) -> list[Alias]:
    """Append a cluster for each of `stops` that is near a served one, and return its alias.

    A closed station is still a place that callers name. A corner is left to the street index.
    """
    served = [cluster for cluster in clusters if cluster.point and cluster.stops]
    points = np.array([cluster.point for cluster in served]).reshape(-1, 3)
    aliases = []
    for stop in [stop for stop in stops if not stop.parent_id][:_MAX_UNSERVED_STOP_COUNT]:
        name = parse_stop_name(stop.name)
        if name.is_corner or not name.parts or stop.latitude is None or stop.longitude is None:
            continue
        point = to_cartesian_point(stop.latitude, stop.longitude)
        is_near = np.linalg.norm(points - point, axis=1) <= _MAX_SERVED_STOP_DISTANCE_M
        if stop_ids := merge_stop_ids(served[index] for index in np.flatnonzero(is_near)):
            place = Place(name.text, stop_ids, Location(name.text, stop.latitude, stop.longitude))
            aliases.append(Alias(name.text, Rank.SHORT_STOP_NAME, len(clusters)))
            clusters.append(StopCluster(place, point, ClusterKind.LOCATION))
    return aliases
