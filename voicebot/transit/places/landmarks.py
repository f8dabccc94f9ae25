"""Parsing of the places file, a CSV table of neighbourhoods, landmarks and pronunciations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from rapidfuzz import process, utils

from voicebot.common.errors import InputError
from voicebot.common.tables import Row, find_header, parse_table
from voicebot.common.text_files import read_text
from voicebot.text.normalization import normalize_line
from voicebot.transit.places.names import NameKey, build_name_key, format_display_name
from voicebot.transit.places.place import Place, Stop
from voicebot.transit.places.stop_clusters import (
    ClusterKind,
    Point,
    StopCluster,
    to_cartesian_point,
)

MAX_PLACES_BYTES = 2_000_000
DEFAULT_RADIUS_M = 400
_COLUMNS = ("aliases", "stops", "latitude", "longitude", "radius_m", "pronunciation")


@dataclass(frozen=True)
class Landmarks:
    clusters: list[StopCluster] = field(default_factory=list)
    pronunciations: dict[str, str] = field(default_factory=dict)


def read_landmarks(
    path: Path,
    stops: Sequence[Stop],
    stop_clusters: Sequence[StopCluster],
    ignore_near_misses: bool = False,
) -> Landmarks:
    finder = _StopFinder(stops, stop_clusters)
    landmarks = Landmarks()
    line_by_key: dict[NameKey, int] = {}
    text = read_text(path, MAX_PLACES_BYTES)
    rows = list(parse_table(text, str(path), ["name"], _COLUMNS, ignore_near_misses))
    if rows and _is_total_row(rows[-1], finder):
        rows.pop()
    for row in rows:
        name = normalize_line(row["name"])
        if not build_name_key(name):
            raise row.make_error("the name is missing. Fill in the name column.")
        if row["pronunciation"]:
            landmarks.pronunciations[name] = normalize_line(row["pronunciation"])
        if row["pronunciation"] and not any(row[column] for column in _COLUMNS[:-1]):
            continue
        if (
            line := line_by_key.setdefault(build_name_key(name), row.line_number)
        ) != row.line_number:
            raise row.make_error(
                f'"{name}" is also on line {line}. Merge the two rows, or rename one.'
            )
        stop_ids = tuple(
            dict.fromkeys([*finder.resolve_listed_stops(row), *finder.find_stops_in_radius(row)])
        )
        if not stop_ids:
            raise row.make_error(
                f'"{name}" has no stops. Fill in stops, or latitude and longitude.'
            )
        point, aliases = finder.compute_centroid(stop_ids), tuple(_parse_aliases(row))
        landmarks.clusters.append(
            StopCluster(Place(name, stop_ids), point, ClusterKind.LISTED, aliases=aliases)
        )
    return landmarks


def check_places_header(path: Path) -> None:
    find_header(read_text(path, MAX_PLACES_BYTES), str(path), ["name"], _COLUMNS)


def _is_total_row(row: Row, finder: "_StopFinder") -> bool:
    """Return whether `row` is a spreadsheet's totals row: named "Total", and with no stops."""
    if build_name_key(row["name"]) not in {("total",), ("totals",), ("grand", "total"), ("sum",)}:
        return False
    try:
        return not (finder.resolve_listed_stops(row) or finder.find_stops_in_radius(row))
    except InputError:
        return True


def _split_cell(cell: str) -> list[str]:
    return [normalize_line(item) for item in re.split(r"[|\n]", cell) if item.strip()]


def _parse_aliases(row: Row) -> list[str]:
    if "|" not in row["aliases"] and re.search("[,;]", row["aliases"]):
        raise row.make_error(
            f'aliases is "{normalize_line(row["aliases"])}". Separate aliases with |.'
        )
    return [alias for alias in _split_cell(row["aliases"]) if build_name_key(alias)]


class _StopFinder:
    def __init__(self, stops: Sequence[Stop], clusters: Sequence[StopCluster]) -> None:
        self._stops = {stop.id: stop for stop in stops}
        points = {stop.id: to_cartesian_point(stop.latitude, stop.longitude) for stop in stops}
        self._points = {stop_id: point for stop_id, point in points.items() if point}
        self._located_stop_ids = np.array(list(self._points))
        self._coordinates = np.array(list(self._points.values())).reshape(-1, 3)
        self._places_by_key: dict[NameKey, set[Place]] = {}
        for cluster in clusters:
            stop_names = {
                format_display_name(self._stops[stop_id].name) for stop_id in cluster.place.stop_ids
            }
            for name in stop_names | {cluster.place.name}:
                self._places_by_key.setdefault(build_name_key(name), set()).add(cluster.place)

    def resolve_listed_stops(self, row: Row) -> list[str]:
        return [
            stop_id
            for item in _split_cell(row["stops"])
            for stop_id in self._resolve_stop_ids(item, row)
        ]

    def find_stops_in_radius(self, row: Row) -> list[str]:
        if not (row["latitude"] or row["longitude"] or row["radius_m"]):
            return []
        centre = to_cartesian_point(
            row.parse_float("latitude", -90, 90), row.parse_float("longitude", -180, 180)
        )
        radius = row.parse_integer("radius_m", 1, 50_000) if row["radius_m"] else DEFAULT_RADIUS_M
        is_inside = np.linalg.norm(self._coordinates - centre, axis=1) <= radius
        if not is_inside.any():
            raise row.make_error(
                f'no stop is within {radius} m of "{row["name"]}". '
                "Check its latitude and longitude, or raise radius_m."
            )
        return [str(stop_id) for stop_id in self._located_stop_ids[is_inside]]

    def compute_centroid(self, stop_ids: Sequence[str]) -> Point | None:
        points = [self._points[stop_id] for stop_id in stop_ids if stop_id in self._points]
        if not points:
            return None
        x, y, z = np.mean(points, axis=0)
        return x, y, z

    def _resolve_stop_ids(self, item: str, row: Row) -> tuple[str, ...]:
        if item in self._stops:
            return (item,)
        places = self._places_by_key.get(build_name_key(format_display_name(item)), set())
        if len(places) == 1:
            return next(iter(places)).stop_ids
        if places:
            stop_ids = ", ".join(sorted(place.stop_ids[0] for place in places)[:5])
            raise row.make_error(
                f'"{item}" matches several distant stops. Use one stop id: {stop_ids}.'
            )
        candidates = [*self._stops, *(stop.name for stop in self._stops.values())]
        nearest = process.extractOne(
            item, candidates, processor=utils.default_process, score_cutoff=70
        )
        hint = f'Did you mean "{nearest[0]}"?' if nearest else "Separate stop ids or names with |."
        raise row.make_error(f'the timetable has no stop "{item}". {hint}')
