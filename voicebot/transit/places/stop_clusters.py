"""Clustering of stops into named places: a corner, or a station with its platforms."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import zip_longest

from voicebot.transit.places.names import (
    DIRECTIONS,
    build_joined_key,
    build_normalized_key,
)
from voicebot.transit.places.place import EARTH_RADIUS_M, Place, Stop, StopService
from voicebot.transit.places.stop_names import (
    StopName,
    is_street_label,
    parse_stop_name,
    strip_trailing_words,
)
from voicebot.transit.places.street_names import Street, build_corner_key, parse_street

CLUSTER_RADIUS_M = 300
STATION_RADIUS_M = 350  # for stations with the same name
STREET_STATION_RADIUS_M = 250  # each line that crosses 23rd Street has its own "23 St"
NEARBY_RADIUS_M = 1500
_TIMING_POINT_PATTERN = re.compile(r"\bno stop", re.IGNORECASE)  # no passenger service
_RAIL_IMPORTANCE_FACTOR = 4
_MAX_STATION_NAME_WORDS = 4

Point = tuple[float, float, float]  # Earth-centred metres, so distances need no projection


class ClusterKind(IntEnum):
    STOP = 0
    STATION = 1
    LISTED = 2  # from the places file
    AREA = 3  # inferred from the feed: an airport's terminals, or downtown
    LOCATION = 4  # from a map


@dataclass(frozen=True, eq=False)
class StopCluster:
    """A place with the attributes that matching needs."""

    place: Place
    point: Point | None
    kind: ClusterKind = ClusterKind.STOP
    importance: float = 0
    locality: str = ""
    routes: tuple[str, ...] = ()
    streets: tuple[Street, ...] = ()
    # These two are inputs of the name tables, and are not stored.
    stops: tuple[Stop, ...] = ()
    aliases: tuple[str, ...] = ()

    @property
    def is_station(self) -> bool:
        return self.kind is ClusterKind.STATION

    def compute_distance(self, other: "StopCluster") -> float:
        """Return the distance in metres, which is infinite if a position is unknown."""
        return math.dist(self.point, other.point) if self.point and other.point else math.inf

    def is_near(self, other: "StopCluster") -> bool:
        if self.compute_distance(other) <= NEARBY_RADIUS_M:
            return True
        return not set(self.place.stop_ids).isdisjoint(other.place.stop_ids)


@dataclass
class _StopGroup:
    """A station with its platforms, or a stop, and later the other groups merged into it."""

    name: StopName
    point: Point | None
    stops: list[Stop]
    is_station: bool
    importance: float
    transfer_stop_ids: set[str]
    streets: list[Street]
    merged_names: list[StopName] = field(default_factory=list)


def to_cartesian_point(latitude: float | None, longitude: float | None) -> Point | None:
    if latitude is None or longitude is None:
        return None
    latitude_rad, longitude_rad = math.radians(latitude), math.radians(longitude)
    radius_m = EARTH_RADIUS_M * math.cos(latitude_rad)
    return (
        radius_m * math.cos(longitude_rad),
        radius_m * math.sin(longitude_rad),
        EARTH_RADIUS_M * math.sin(latitude_rad),
    )


def merge_stop_ids(clusters: Iterable[StopCluster]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(i for cluster in clusters for i in cluster.place.stop_ids))


class StopClusterer:
    def __init__(self, services: Mapping[str, StopService], station_words: Set[str]) -> None:
        """`station_words` are the optional last words of a name, such as "station" or "max"."""
        self._services = services
        self._station_words = station_words

    def cluster_stops(self, stops: Sequence[Stop]) -> list[StopCluster]:
        """Return the clusters in the order of their first stops."""
        groups = self._group_by_station(stops)
        groups.sort(key=lambda group: (not group.point, not group.is_station, -group.importance))
        leaders: list[_StopGroup] = []
        leaders_by_key: dict[str, list[_StopGroup]] = defaultdict(list)
        for group in groups:
            whole_key, label_keys = self._build_merge_keys(group)
            leader = _find_leader(group, leaders_by_key[whole_key], is_same_name=True)
            for key in label_keys:
                leader = leader or _find_leader(group, leaders_by_key[key], is_same_name=False)
            if leader:
                leader.stops += group.stops
                leader.importance += group.importance
                leader.transfer_stop_ids |= group.transfer_stop_ids
                leader.merged_names.append(group.name)
                continue
            leaders.append(group)
            for key in (whole_key, *(label_keys if group.is_station else ())):
                leaders_by_key[key].append(group)
        indices = {stop.id: index for index, stop in enumerate(stops)}
        for leader in leaders:
            leader.stops.sort(key=lambda stop: indices[stop.id])
        leaders.sort(key=lambda leader: indices[leader.stops[0].id])
        return list(map(self._build_cluster, leaders))

    def _group_by_station(self, stops: Sequence[Stop]) -> list[_StopGroup]:
        by_id = {stop.id: stop for stop in stops}
        members: dict[str, list[Stop]] = defaultdict(list)
        for stop in stops:
            if not _TIMING_POINT_PATTERN.search(stop.name):
                members[stop.parent_id if stop.parent_id in by_id else stop.id].append(stop)
        groups = (self._build_group(by_id[stop_id], group) for stop_id, group in members.items())
        return [group for group in groups if group.name.parts]

    def _build_group(self, station: Stop, stops: list[Stop]) -> _StopGroup:
        name, services = parse_stop_name(station.name), self._list_services(stops)
        is_major = len(stops) > 1 or any(service.has_rail_or_ferry for service in services)
        return _StopGroup(
            name,
            to_cartesian_point(station.latitude, station.longitude),
            stops,
            is_station=name.is_hub or (is_major and not name.is_corner),
            importance=sum(map(_compute_importance, services)),
            transfer_stop_ids={i for service in services for i in service.transfer_stop_ids},
            streets=[parse_street(build_normalized_key(part)) for part in name.parts],
        )

    def _list_services(self, stops: Iterable[Stop]) -> list[StopService]:
        return [self._services[stop.id] for stop in stops if stop.id in self._services]

    def _build_merge_keys(self, group: _StopGroup) -> tuple[str, list[str]]:
        """Return the key of the whole name, and those of the labels that are not streets."""
        if not group.name.labels or (group.name.is_corner and not group.is_station):
            return build_corner_key(street.base for street in group.streets), []
        labels = self._strip_labels(group.name)
        label_keys = [
            f"label {build_joined_key(strip_trailing_words(label, DIRECTIONS))}"
            for label in labels
            if not is_street_label(label)
        ]
        if len(labels) > 1 and not group.is_station:  # a corner such as "Main St/Oak Ave"
            return build_corner_key(street.base for street in group.streets), label_keys
        return build_corner_key(map(build_joined_key, labels)), label_keys

    def _strip_labels(self, name: StopName) -> list[str]:
        return [strip_trailing_words(label, self._station_words) for label in name.labels]

    def _build_cluster(self, group: _StopGroup) -> StopCluster:
        services = sorted(self._list_services(group.stops), key=_compute_importance, reverse=True)
        services.sort(key=lambda service: not service.has_rail_or_ferry)
        ranked_routes = zip_longest(*(service.routes for service in services))
        names = [group.name, *group.merged_names]
        texts = [name.text for name in names]
        name = self._choose_station_name(names) if group.is_station else max(texts, key=texts.count)
        localities = Counter(stop.locality for stop in group.stops if stop.locality)
        return StopCluster(
            Place(name, tuple(stop.id for stop in group.stops)),
            group.point,
            ClusterKind.STATION if group.is_station else ClusterKind.STOP,
            group.importance,
            locality=max(localities, key=localities.__getitem__, default=""),
            routes=tuple(dict.fromkeys(route for row in ranked_routes for route in row if route)),
            stops=tuple(group.stops),
        )

    def _choose_station_name(self, names: list[StopName]) -> str:
        """Return the most natural of `names`, without its streets if it is long."""
        name = min(names, key=self._rate_station_name)
        labels = self._list_proper_labels(name)
        specific_labels = [
            label
            for label in name.labels
            if not self._station_words >= set(build_normalized_key(label))
        ]
        if not name.is_corner and 0 < len(specific_labels) < len(name.labels):
            return "/".join(specific_labels)  # "MAX Station/Oregon Zoo"
        is_corner_only = name.is_corner and len(name.parts) == 2
        is_short = len(build_normalized_key(name.text)) <= _MAX_STATION_NAME_WORDS
        if is_short or is_corner_only or not labels:
            return name.text.replace("/ ", "/")
        if not name.is_hub or labels[-1].endswith("Terminal"):
            return "/".join(labels)
        labels = [strip_trailing_words(label, self._station_words) for label in labels]
        if len({other.text for other in names}) > 1:  # "Pioneer Square North" and "... South"
            labels = [strip_trailing_words(label, DIRECTIONS) for label in labels]
        return f"{'/'.join(labels)} Station"

    def _rate_station_name(self, name: StopName) -> tuple[int, ...]:
        """Return a key that is lowest for a short name with "Station", or else a full one."""
        word_count = len(build_normalized_key(name.text))
        label_count = 0 if name.is_hub else len(self._list_proper_labels(name))
        return name.is_corner, not name.is_hub, -label_count, word_count, -len(name.text)

    def _list_proper_labels(self, name: StopName) -> list[str]:
        """Return the labels that are neither streets nor numbered highways."""
        return [
            label
            for label, core in zip(name.labels, self._strip_labels(name), strict=True)
            if not is_street_label(core) and not re.search(r"\d", core)
        ]


def _compute_importance(service: StopService) -> float:
    return service.run_count * (_RAIL_IMPORTANCE_FACTOR if service.has_rail_or_ferry else 1)


def _find_leader(
    group: _StopGroup, leaders: list[_StopGroup], is_same_name: bool
) -> _StopGroup | None:
    """Return the nearest of `leaders` that `group` can join. With no position it joins any."""
    radius_m = STATION_RADIUS_M if group.is_station and is_same_name else CLUSTER_RADIUS_M
    is_street_station = any(stop.parent_id for stop in group.stops) and group.is_station
    if is_street_station and group.name.labels and all(map(is_street_label, group.name.labels)):
        radius_m = STREET_STATION_RADIUS_M
    candidates = []
    for leader in leaders:
        has_transfer = any(stop.id in leader.transfer_stop_ids for stop in group.stops)
        is_colocated = not (group.point and leader.point) or (has_transfer and group.is_station)
        distance = 0 if is_colocated else math.dist(group.point or (), leader.point or ())
        if distance <= radius_m and (leader.is_station or not _has_other_streets(group, leader)):
            candidates.append((distance, leader))
    return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _has_other_streets(group: _StopGroup, leader: _StopGroup) -> bool:
    """Return whether a street's type differs, as between "5th St" and "5th Pl"."""
    return any(
        all(
            other.type not in ("", street.type)
            for other in leader.streets
            if other.base == street.base
        )
        for street in group.streets
        if street.type
    )
