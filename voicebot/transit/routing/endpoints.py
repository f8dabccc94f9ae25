"""The origin and destination of a query, each with the stops within walking distance."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from voicebot.common.errors import InputError
from voicebot.transit.arrays import BoolArray, IntArray
from voicebot.transit.places.place import Location, Stop
from voicebot.transit.routing.footpaths import Footpaths, Walk, Walks
from voicebot.transit.timetable_index import group_stop_indices

# A stop is as good as the nearest one to a location if the walk is at most this much longer.
NEAREST_STOP_TOLERANCE_M = 100
_MAX_PAIRS_PER_BATCH = 500_000

Waypoint = int | Location  # a stop index, or a point that is not a stop


@dataclass(frozen=True, eq=False)
class Endpoint:
    """A set of requested stops or a location. The arrays are parallel to `stops`."""

    requested_stops: frozenset[int]
    location: Location | None
    stops: IntArray  # sorted
    walks: Walks  # between each stop and `location`, or else the nearest requested stop
    nearest_requested_stops: IntArray
    is_detour: BoolArray  # the stop is not requested, or not among the nearest to `location`

    def get_walk(self, stop: int) -> tuple[Waypoint, Walk]:
        """Return the point of this endpoint that is nearest to `stop`, and the walk to it."""
        index = int(self.stops.searchsorted(stop))
        return self.location or int(self.nearest_requested_stops[index]), self.walks.get_walk(index)


@dataclass(frozen=True)
class DirectWalk:
    start: Waypoint
    end: Waypoint
    walk: Walk


class EndpointIndex:
    """Resolves stop ids and locations to endpoints. It depends on no run, and is thread-safe."""

    def __init__(self, stops: Sequence[Stop], footpaths: Footpaths, max_walk_m: int) -> None:
        self._footpaths, self._max_walk_m = footpaths, max_walk_m
        self.stop_indices = {stop.id: index for index, stop in enumerate(stops)}
        self._stop_indices_by_id = group_stop_indices(stops)
        self.get_endpoint = lru_cache(maxsize=512)(self._build_endpoint)

    def resolve_stop_ids(self, stop_ids: Iterable[str]) -> frozenset[int]:
        """Return the stop indices for `stop_ids`. A station id includes its platforms."""
        indices: set[int] = set()
        for stop_id in stop_ids:
            if stop_id not in self._stop_indices_by_id:
                raise InputError(f"No trip serves stop_id {stop_id!r}. Check stops.txt.")
            indices.update(self._stop_indices_by_id[stop_id])
        return frozenset(indices)

    def find_direct_walk(self, origin: Endpoint, destination: Endpoint) -> DirectWalk | None:
        """Return the shortest walk from `origin` to `destination`, if they are within reach.

        No stop of either may be over `max_walk_m` farther from the other than that walk is long.
        Two large areas that are merely adjacent are therefore not within walking distance.
        """
        if origin.location and (end := destination.location):
            walk = self.measure_walk(origin.location, end)
            is_in_reach = walk.distance_m <= self._footpaths.max_distance_m
            return DirectWalk(origin.location, end, walk) if is_in_reach else None
        direct_walk = None
        for source, target in (destination, origin), (origin, destination):
            if target.location:
                continue
            if not target.requested_stops.issubset(source.stops.tolist()):
                return None
            stops = sorted(target.requested_stops)
            walks = source.walks.select_walks(source.stops.searchsorted(stops))
            if np.ptp(walks.street_distances_m) > self._max_walk_m:
                return None
            stop = stops[walks.distances_m.argmin()]
            waypoint, walk = source.get_walk(stop)
            direct_walk = (
                DirectWalk(waypoint, stop, walk)
                if source is origin
                else DirectWalk(stop, waypoint, walk)
            )
        return direct_walk

    def measure_walk(self, start: Waypoint, end: Waypoint) -> Walk:
        """Return the walk between two points, whatever its length."""
        footpaths = self._footpaths
        if isinstance(start, int) and isinstance(end, int):
            return footpaths.measure_stop_walks(np.array([start]), np.array([end])).get_walk(0)
        if isinstance(start, int):
            return self.measure_walk(end, start)
        point = footpaths.points[end] if isinstance(end, int) else (end.latitude, end.longitude)
        return footpaths.measure_point_walks(start, np.array([point])).get_walk(0)

    def _build_endpoint(self, requested: frozenset[int], location: Location | None) -> Endpoint:
        footpaths, requested_stops = self._footpaths, np.array(sorted(requested), np.int64)
        is_candidate = np.zeros(len(footpaths.points), bool)
        if location:
            point = np.array([[location.latitude, location.longitude]])
            is_candidate[footpaths.find_stops_near(point)] = is_candidate[requested_stops] = True
            stops = sources = np.flatnonzero(is_candidate)
            walks = footpaths.measure_point_walks(location, footpaths.points[stops])
            is_linked = np.isin(stops, requested_stops) & np.isfinite(walks.distances_m)
            shortest_m = walks.distances_m.min(initial=np.inf)
            is_detour = walks.distances_m > shortest_m + NEAREST_STOP_TOLERANCE_M
        else:
            is_candidate[footpaths.stations[requested_stops]] = True
            is_candidate = is_candidate.take(footpaths.stations)
            is_candidate[footpaths.find_stops_near(footpaths.points[requested_stops])] = True
            stops = np.flatnonzero(is_candidate)
            sources = self._find_nearest_sources(requested_stops, stops)
            walks = footpaths.measure_stop_walks(sources, stops)
            is_linked, is_detour = walks.is_within_station, sources != stops
        kept = np.flatnonzero(is_linked | (walks.distances_m <= footpaths.max_distance_m))
        return Endpoint(
            requested,
            location,
            stops[kept],
            walks.select_walks(kept),
            sources[kept],
            is_detour[kept],
        )

    def _find_nearest_sources(self, sources: IntArray, stops: IntArray) -> IntArray:
        """Return the nearest of `sources` for each stop, preferring one in the same station."""
        if len(sources) == 1:
            return sources.repeat(len(stops))
        is_located = ~np.isnan(self._footpaths.points[sources]).any(axis=1)
        nearest = []
        for batch in np.array_split(stops, len(stops) * len(sources) // _MAX_PAIRS_PER_BATCH + 1):
            walks = self._footpaths.measure_stop_walks(
                np.tile(sources, len(batch)), batch.repeat(len(sources))
            )
            has_path = np.tile(is_located, len(batch)) & np.isfinite(walks.distances_m)
            costs = np.where(has_path, walks.durations_s + 2.0**32, np.inf)
            costs = np.where(walks.is_within_station, walks.durations_s, costs)
            nearest.append(sources[costs.reshape(len(batch), len(sources)).argmin(axis=1)])
        return np.concatenate(nearest)
