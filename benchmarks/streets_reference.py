"""The reference computations and the generated feed of `benchmarks.streets`."""

import csv
import math
from collections import Counter, defaultdict
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import osmium
from numpy.typing import NDArray
from scipy.sparse import dok_array
from scipy.sparse.csgraph import connected_components, dijkstra

Array = NDArray[Any]

METRES_PER_DEGREE = 111_195
WALK_SPEED_M_PER_S = 1.2
LANDMARK_KEYS = ("amenity", "shop", "tourism", "leisure", "building")
ARTERIAL_TYPES = ("trunk", "primary", "secondary", "tertiary")
UNWALKABLE_TYPES = ("motorway", "motorway_link", "construction", "proposed")
VERTEX_SPACING_M = 20

START_TIME = datetime(2027, 3, 2, 10)
TERMINAL_NAME = "Valley Depot"
TERMINAL_DEGREES = (49.0, -123.1)
STOP_SPACING_M = 350
BUS_SPEED_M_PER_S = 8
EXPRESS_RIDE_S = 1800  # between the terminal and the first stop of each route
HEADWAY_S = 300
BOARDING_MARGIN_S = 60

# The Willamette in central Portland, from south to north, as (latitude, longitude).
RIVER_CENTRE_LINE = (
    (45.4900, -122.6655), (45.5012, -122.6645), (45.5049, -122.6670), (45.5080, -122.6692),
    (45.5131, -122.6707), (45.5178, -122.6698), (45.5230, -122.6675), (45.5276, -122.6692),
    (45.5318, -122.6740), (45.5380, -122.6830), (45.5435, -122.6900),
)  # fmt: skip
BRIDGE_TOLERANCE_M = 20


def project_degrees(latitude: float, longitude: float) -> complex:
    """Return metres east + 1j * metres north, with little shear near longitude -123."""
    east = (longitude + 123) * math.cos(math.radians(latitude))
    return complex(east, latitude) * METRES_PER_DEGREE


def unproject_point(point: complex) -> tuple[float, float]:
    latitude = point.imag / METRES_PER_DEGREE
    return latitude, point.real / METRES_PER_DEGREE / math.cos(math.radians(latitude)) - 123


class Target(NamedTuple):
    name: str
    point: complex


class ReferenceMap:
    """A graph with a vertex every 20 m. A point is linked to the nearest one at ground level."""

    def __init__(self, path: Path) -> None:
        self._landmarks: list[Target] = []
        self._addresses: list[Target] = []
        self.arterial_points: dict[str, list[complex]] = defaultdict(list)
        self.street_names: dict[complex, set[str]] = defaultdict(set)
        self.bridge_points: list[complex] = []
        self._steps: list[tuple[complex, complex]] = []
        processor = osmium.FileProcessor(str(path), osmium.osm.NODE | osmium.osm.WAY)
        item: Any
        for item in processor.with_locations().with_filter(osmium.filter.EmptyTagFilter()):
            nodes = item.nodes if item.is_way() else [item]
            if points := [project_degrees(n.lat, n.lon) for n in nodes if n.location.valid()]:
                self._add_item(dict(item.tags), points)
        indices = {p: i for i, p in enumerate(dict.fromkeys(p for s in self._steps for p in s))}
        graph = dok_array((len(indices), len(indices)))
        starts, ends = np.array([(indices[start], indices[end]) for start, end in self._steps]).T
        self._points = np.array(list(indices))
        graph[starts, ends] = np.abs(self._points[starts] - self._points[ends])
        self._graph = graph.tocsr()
        components = connected_components(self._graph, directed=False)[1]
        is_linkable = components == np.bincount(components).argmax()
        self._linkable = np.flatnonzero(is_linkable & ~np.isin(self._points, self.bridge_points))
        self._links: dict[complex, tuple[int, float]] = {}

    def list_unique_landmarks(self) -> list[Target]:
        return _select_unique_names(self._landmarks)

    def list_unique_addresses(self) -> list[Target]:
        return _select_unique_names(self._addresses)

    def measure_walks(self, origin: complex, points: Array) -> Array:
        source, link_m = self._link_point(origin)
        vertices, links_m = np.array([self._link_point(point) for point in points]).T
        distances_m = dijkstra(self._graph, directed=False, indices=source, limit=5000)
        return np.asarray(link_m + distances_m[vertices.astype(int)] + links_m)

    def _link_point(self, point: complex) -> tuple[int, float]:
        if point not in self._links:
            distances_m = np.abs(self._points[self._linkable] - point)
            self._links[point] = self._linkable[distances_m.argmin()], distances_m.min()
        return self._links[point]

    def _add_item(self, tags: dict[str, str], points: list[complex]) -> None:
        name, highway, center = tags.get("name"), tags.get("highway"), complex(np.mean(points))
        if name and any(key in tags for key in LANDMARK_KEYS):
            self._landmarks.append(Target(name, center))
        if tags.get("addr:housenumber", "").isdecimal() and "addr:street" in tags:
            self._addresses.append(
                Target(f"{tags['addr:housenumber']} {tags['addr:street']}", center)
            )
        is_closed = tags.get("foot", tags.get("access")) in ("no", "private")
        if not highway or highway in UNWALKABLE_TYPES or is_closed:
            return
        for start, end in pairwise(points):
            step_count = math.ceil(abs(end - start) / VERTEX_SPACING_M)
            line = [start, *(start + (end - start) * i / step_count for i in range(1, step_count))]
            self._steps += pairwise([*line, end])
            if "bridge" in tags or "tunnel" in tags:
                self.bridge_points += line
            elif name:
                self.street_names[start].add(name)
                if highway in ARTERIAL_TYPES:
                    self.arterial_points[name].append(start)


def _select_unique_names(targets: list[Target]) -> list[Target]:
    """Return the targets whose name is enough to identify them, unlike that of a chain."""
    keys = ["".join(filter(str.isalnum, target.name.casefold())) for target in targets]
    counts = Counter(keys)
    return [target for target, key in zip(targets, keys, strict=True) if counts[key] == 1]


class GeneratedFeed:
    """A bus route along each arterial street, to and from one distant terminal."""

    def __init__(self, reference: ReferenceMap) -> None:
        self._names: list[str] = []
        self._ride_times_s: list[int] = []  # between the stop and the terminal
        self._routes: list[range] = []
        stop_points: list[complex] = []
        for name, points in sorted(reference.arterial_points.items()):
            corners = [point for point in points if len(reference.street_names[point]) > 1]
            is_east_west = np.ptp(np.real(points)) > np.ptp(np.imag(points))
            route: list[complex] = []
            for point in sorted(corners, key=lambda p: p.real if is_east_west else p.imag):
                if not route or abs(point - route[-1]) >= STOP_SPACING_M:
                    route.append(point)
            distances_m = np.abs(np.diff(route, prepend=route[:1])).cumsum()
            self._ride_times_s += [EXPRESS_RIDE_S + int(m / BUS_SPEED_M_PER_S) for m in distances_m]
            self._names += [f"{name} at {min(reference.street_names[p] - {name})}" for p in route]
            if route:
                self._routes.append(range(len(stop_points), len(self._names)))
            stop_points += route
        self.stop_points = np.array(stop_points)

    def measure_trip_s(self, stop: int, walk_m: float, is_origin: bool) -> float:
        """Return the time from START_TIME to the arrival, for a trip that uses `stop`."""
        walk_s, ride_s = walk_m / WALK_SPEED_M_PER_S, self._ride_times_s[stop]
        if is_origin:  # buses reach the terminal at multiples of the headway
            return float(np.ceil((walk_s + BOARDING_MARGIN_S + ride_s) / HEADWAY_S) * HEADWAY_S)
        return ride_s + walk_s

    def write_files(self, directory: Path) -> None:
        stops = [(i, self._names[i], *unproject_point(p)) for i, p in enumerate(self.stop_points)]
        trips: list[tuple[int, str, int]] = []
        stop_times = []
        start_s = START_TIME.hour * 3600
        for route, route_stops in enumerate(self._routes, 1):
            calls = [("terminal", 0), *((str(i), self._ride_times_s[i]) for i in route_stops)]
            for direction, offsets_s in (
                (1, range(0, 900, HEADWAY_S)),
                (-1, range(1800, 7200, HEADWAY_S)),
            ):
                for offset_s in offsets_s:
                    trips.append((route, "daily", trip_id := len(trips)))
                    for sequence, (stop_id, ride_s) in enumerate(calls[::direction]):
                        time_s = start_s + offset_s + direction * ride_s
                        clock = f"{time_s // 3600}:{time_s // 60 % 60:02}:{time_s % 60:02}"
                        stop_times.append((trip_id, clock, clock, stop_id, sequence))
        tables: dict[str, tuple[str, list[Any]]] = {
            "agency": ("agency_name agency_timezone", [("Generated", "America/Vancouver")]),
            "calendar_dates": (
                "service_id date exception_type",
                [("daily", f"{START_TIME:%Y%m%d}", 1)],
            ),
            "routes": (
                "route_id route_short_name route_type",
                [(route, route, 3) for route in range(1, len(self._routes) + 1)],
            ),
            "stops": (
                "stop_id stop_name stop_lat stop_lon",
                [*stops, ("terminal", TERMINAL_NAME, *TERMINAL_DEGREES)],
            ),
            "trips": ("route_id service_id trip_id", trips),
            "stop_times": ("trip_id arrival_time departure_time stop_id stop_sequence", stop_times),
        }
        directory.mkdir()
        for name, (header, rows) in tables.items():
            with (directory / f"{name}.txt").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([header.split(), *rows])


class River:
    """A walk between the banks is at least as long as the straight lines by way of a bridge."""

    def __init__(self, reference: ReferenceMap) -> None:
        corners = [project_degrees(*degrees) for degrees in RIVER_CENTRE_LINE]
        self._line = np.concatenate([np.linspace(*pair, 100) for pair in pairwise(corners)])
        points = np.array(reference.bridge_points)
        self._bridges = points[self.measure_distances(points) <= VERTEX_SPACING_M]

    def measure_distances(self, points: Array) -> Array:
        return np.asarray(np.abs(points[:, None] - self._line).min(axis=1))

    def detect_crossings(self, starts: Array, ends: Array) -> Array:
        start_is_east, end_is_east = (
            points.real > np.interp(points.imag, self._line.imag, self._line.real)
            for points in (starts, ends)
        )
        return np.asarray(start_is_east != end_is_east)

    def check_walks(self, starts: Array, ends: Array, lengths_m: Array) -> tuple[int, int]:
        """Return the number of walks that are too short for a bridge, and of those that cross."""
        is_crossing = self.detect_crossings(starts, ends)
        by_bridge_m = np.abs(starts[:, None] - self._bridges) + np.abs(
            ends[:, None] - self._bridges
        )
        is_too_short = lengths_m < by_bridge_m.min(axis=1) - BRIDGE_TOLERANCE_M
        return int((is_crossing & is_too_short).sum()), int(is_crossing.sum())
