"""A street map bound to a feed's stops: the planner's walks and the gazetteer's locations."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from voicebot.transit.arrays import FloatArray, IntArray
from voicebot.transit.cache import Cache
from voicebot.transit.places.locations import NamedLocation
from voicebot.transit.places.names import NameKey
from voicebot.transit.places.place import Location, Stop
from voicebot.transit.streets.addresses import AddressBook, build_address_tables
from voicebot.transit.streets.geometry import PointArray
from voicebot.transit.streets.landmark_names import list_landmark_names
from voicebot.transit.streets.map_data import MapData, load_record, save_record
from voicebot.transit.streets.network import LOCATION_GRADE_PENALTY_M, Anchors
from voicebot.transit.streets.stop_walks import StopWalks, compute_stop_walks
from voicebot.transit.streets.tags import MAJOR_IMPORTANCE

ATTRIBUTION = "Map data © OpenStreetMap contributors, under the Open Database License (ODbL)."
MAX_WALK_LIMIT_M = 3000
_NEARBY_STOP_MARGIN_M = 150  # beyond the walk to the nearest stop
_NEARBY_SEARCH_MARGIN_M = 400  # beyond the straight line to the nearest stop


class StreetMap:
    """An implementation of `StreetDistances` and `LocationSource`. It is thread-safe."""

    def __init__(self, data: MapData, stops: Sequence[Stop], limit_m: float, cache: Cache) -> None:
        """Load or compute the walks of up to `limit_m` between `stops`."""
        self.data, self._network = data, data.network
        self._limit_m = min(limit_m, MAX_WALK_LIMIT_M)
        degrees = np.array([(stop.latitude, stop.longitude) for stop in stops], float)
        self._stop_points = data.projection.project_degrees(degrees)
        self._stops_by_point = {point: i for i, point in enumerate(self._stop_points.tolist())}
        self._stop_ids = [stop.id for stop in stops]
        station_ids = {stop.parent_id for stop in stops}
        is_platform = np.array([stop.id not in station_ids for stop in stops])
        self._platforms = np.flatnonzero(is_platform & ~np.isnan(self._stop_points))
        self._walks = cache.get_or_compute(
            "walks",
            f"{data.id} {self._limit_m:.0f} {degrees.tobytes().hex()}",
            partial(compute_stop_walks, self._network, self._stop_points, self._limit_m),
            partial(load_record, StopWalks),
            save_record,
        )
        tables = cache.get_or_compute_json("streets", data.id, partial(build_address_tables, data))
        self._address_book = AddressBook(data, tables)
        self._snap_point = lru_cache(256)(self._snap_point_uncached)
        self._find_nearby_stops = lru_cache(256)(self._find_nearby_stops_uncached)
        self._search_from = lru_cache(16)(self._search_from_uncached)

    def build_summary(self) -> dict[str, int | str]:
        """Return the counts and the attribution for the feed report."""
        return {
            "street_km": round(float(self._network.edge_lengths_m.sum(dtype=float)) / 1000),
            "covered_stops": int(self._walks.anchors.is_snapped.sum()),
            "landmarks": len(self.data.landmarks.points),
            "addresses": len(self.data.addresses.points),
            "intersections": len(self.data.intersections.points),
            "attribution": ATTRIBUTION,
        }

    def get_stop_distances_m(self, from_stops: IntArray, to_stops: IntArray) -> FloatArray:
        return self._walks.get_distances_m(from_stops, to_stops)

    def get_point_distances_m(self, location: Location, points: FloatArray) -> FloatArray:
        """Return the walks to `points`. The limit is raised if no stop is within it."""
        origin = self._project_location(location)
        limit_m = max(self._limit_m, self._find_nearby_stops(origin)[1])
        return self._measure_walks(origin, self.data.projection.project_degrees(points), limit_m)

    def list_named_locations(self) -> list[NamedLocation]:
        landmarks, locations = self.data.landmarks, []
        area_names = {landmarks.names[index][0] for index in np.flatnonzero(landmarks.is_area)}
        for index, mapped_names in enumerate(landmarks.names):
            importance = float(landmarks.importances[index])
            is_major, is_street = importance >= MAJOR_IMPORTANCE, self._address_book.has_street
            if names := list_landmark_names(mapped_names, is_major, area_names, is_street):
                degrees = self.data.projection.unproject_point(landmarks.points[index])
                location, is_area = Location(names[0], *degrees), bool(landmarks.is_area[index])
                locations.append(NamedLocation(location, tuple(names[1:]), is_area, importance))
        return locations

    def find_addresses(self, key: NameKey) -> list[Location]:
        return self._address_book.find_locations(key)

    def find_nearby_stops(self, location: Location) -> tuple[str, ...]:
        """Return the stop with the shortest walk, then the stops that are almost as near."""
        return self._find_nearby_stops(self._project_location(location))[0]

    def _find_nearby_stops_uncached(self, origin: complex) -> tuple[tuple[str, ...], float]:
        """Return the ids of the nearby stops, and the search limit that reached the nearest."""
        lines_m = np.abs(self._stop_points[self._platforms] - origin)
        first_limit_m = min(lines_m.min(initial=np.inf) + _NEARBY_SEARCH_MARGIN_M, self._limit_m)
        for limit_m in (first_limit_m, self._limit_m, MAX_WALK_LIMIT_M):
            is_near = lines_m <= limit_m
            stops = self._platforms[is_near]
            walks_m = self._measure_walks(origin, self._stop_points[stops], limit_m)
            walks_m = np.where(np.isnan(walks_m), lines_m[is_near], walks_m)
            if np.isfinite(walks_m).any():
                break
        else:  # the planner reports that there is no trip
            stops, walks_m = self._platforms, lines_m
        order = walks_m.argsort(kind="stable")
        is_nearby = walks_m[order] <= walks_m.min(initial=np.inf) + _NEARBY_STOP_MARGIN_M
        return tuple(self._stop_ids[stop] for stop in stops[order[is_nearby]]), limit_m

    def _project_location(self, location: Location) -> complex:
        degrees = location.latitude, location.longitude
        return complex(self.data.projection.project_degrees(degrees)[0])

    def _snap_point_uncached(self, point: complex) -> tuple[Anchors, float]:
        """Return the anchors of `point`, and its distance from the extract's boundary."""
        anchors = self._network.snap_points([point], LOCATION_GRADE_PENALTY_M)
        measure_distances = self._network.obstacles.measure_boundary_distances
        return anchors, float(measure_distances(np.array([point]), anchors.is_snapped)[0])

    def _search_from_uncached(self, point: complex, limit_m: float) -> dict[int, float]:
        return self._network.search_from(self._snap_point(point)[0], limit_m)

    def _measure_walks(self, origin: complex, points: PointArray, limit_m: float) -> FloatArray:
        """Return the walk to each point: inf if none is within `limit_m`, NaN if estimated."""
        lengths_m = np.full(len(points), np.inf)
        rows = np.flatnonzero(np.abs(points - origin) <= limit_m)
        if not len(rows):
            return lengths_m
        points = points[rows]
        stops = np.array([self._stops_by_point.get(point, -1) for point in points.tolist()], int)
        targets = self._walks.anchors.select_rows(stops)
        boundary_m = self._walks.boundary_distances_m[stops]
        for row in np.flatnonzero(stops < 0).tolist():
            anchors, boundary_m[row] = self._snap_point(complex(points[row]))
            targets.replace_row(row, anchors)
        source, source_boundary_m = self._snap_point(origin)
        paths_m = self._network.measure_paths(source, self._search_from(origin, limit_m), targets)
        paths_m[paths_m > limit_m] = np.inf
        lengths_m[rows] = self._network.obstacles.mark_estimates(
            origin, points, paths_m, boundary_m + source_boundary_m
        )
        return lengths_m
