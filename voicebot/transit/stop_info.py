"""Facts about stops: their neighbours, the distance along them, and wheelchair access."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from voicebot.transit.places.place import Stop
from voicebot.transit.places.stop_clusters import to_cartesian_point

NEARBY_RADIUS_M = 300


class StopInfo:
    """Immutable and thread-safe. In `stop_ids`, a station includes its platforms."""

    def __init__(self, stops: Sequence[Stop]) -> None:
        self._stops = stops
        self._index_by_id = {stop.id: index for index, stop in enumerate(stops)}
        self._platforms: dict[str | None, list[Stop]] = defaultdict(list)
        for stop in stops:
            self._platforms[stop.parent_id].append(stop)
        points = (to_cartesian_point(stop.latitude, stop.longitude) for stop in stops)
        self._points = np.array([point or (np.nan,) * 3 for point in points])

    def list_nearby_stop_ids(self, stop_ids: Sequence[str]) -> tuple[str, ...]:
        """Return `stop_ids`, then the stops within NEARBY_RADIUS_M of them, nearest first."""
        offsets = self._points - self._get_points(stop_ids).mean(axis=0)
        squared_distances = np.einsum("ij,ij->i", offsets, offsets)
        indices = np.flatnonzero(squared_distances <= NEARBY_RADIUS_M**2)
        nearest = indices[squared_distances[indices].argsort()].tolist()
        return tuple(dict.fromkeys([*stop_ids, *(self._stops[index].id for index in nearest)]))

    def compute_path_length_m(self, stop_ids: Sequence[str]) -> float | None:
        """Return the length of the straight lines through `stop_ids`, or None if it is unknown."""
        length_m = np.linalg.norm(np.diff(self._get_points(stop_ids), axis=0), axis=1).sum()
        return None if np.isnan(length_m) else float(length_m)

    def get_wheelchair_boarding(self, stop_ids: Sequence[str]) -> bool | None:
        """Return the value that the stops share, or None. A station outranks a stop beside it."""
        stops = [
            stop
            for stop_id in stop_ids
            for stop in self._platforms.get(stop_id) or [self._stops[self._index_by_id[stop_id]]]
        ]
        platforms = [stop for stop in stops if stop.parent_id]
        flags = {stop.wheelchair_boarding for stop in platforms or stops}
        return flags.pop() if len(flags) == 1 else None

    def _get_points(self, stop_ids: Sequence[str]) -> np.ndarray:
        return self._points[[self._index_by_id[stop_id] for stop_id in stop_ids]]
