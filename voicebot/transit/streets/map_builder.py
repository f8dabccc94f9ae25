"""Import of an OpenStreetMap extract for a feed."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from voicebot.common.errors import InputError
from voicebot.transit.arrays import FloatArray, IntArray
from voicebot.transit.places.place import Stop
from voicebot.transit.streets.extract import Extract, Landmark, read_extract
from voicebot.transit.streets.geometry import PointArray, Projection
from voicebot.transit.streets.map_data import Landmarks, MapData, StreetPoints
from voicebot.transit.streets.network import STOP_GRADE_PENALTY_M
from voicebot.transit.streets.network_builder import (
    ServiceArea,
    WaySegments,
    build_network,
    select_walkable_segments,
)
from voicebot.transit.streets.tags import MAJOR_IMPORTANCE

_MIN_LARGE_AREA_RADIUS_M = 75
_MIN_MAJOR_RADIUS_M = 500
_MAX_CENTER_TO_STOP_M = 400  # a large area whose centre is farther is entered at its outline
_MAX_DUPLICATE_DISTANCE_M = 150  # beyond the outline, for features with one name
_REGION_SIZE_M = 20_000  # only the features of one region are compared, to bound the time


def import_extract(
    path: Path, stops: Sequence[Stop], report_progress: Callable[[str], object] = lambda step: None
) -> MapData:
    """Return the part of the extract at `path` that is near `stops`."""
    degrees = np.array([(stop.latitude, stop.longitude) for stop in stops], float).reshape(-1, 2)
    degrees = degrees[~np.isnan(degrees).any(axis=1)]
    if not len(degrees):
        raise InputError("The feed's stops have no coordinates. Add the feed without --osm.")
    extract = read_extract(path, report_progress)
    if not extract.ways.point_counts:
        raise InputError(
            f"{path} has no walkable streets.\n"
            "Pass a complete extract, with highway ways and their nodes, and positive ids."
        )
    report_progress("Building the street network")
    projection = Projection(*np.quantile(degrees, 0.5, axis=0, method="lower").tolist())
    area = ServiceArea(projection, projection.project_degrees(degrees))
    ways = WaySegments.from_polylines(extract.ways, area)
    walkable = select_walkable_segments(ways, extract, area) if len(ways.vertices) else ways
    network = build_network(walkable, extract, area) if len(walkable.vertices) else None
    if network is None or not any(
        network.snap_points([point], STOP_GRADE_PENALTY_M).is_snapped[0]
        for point in area.stop_points.tolist()
    ):
        raise InputError(
            f"{path} has no street near any stop of the feed.\n"
            f"Pass an extract of the area around latitude {projection.latitude:.2f}, "
            f"longitude {projection.longitude:.2f}."
        )
    addresses, intersections = _build_addresses(extract, area), _build_intersections(ways)
    used_streets = np.unique(
        np.concatenate([addresses.streets, intersections.streets, intersections.values])
    )
    street_names = list(extract.street_indices)

    def renumber_streets(streets: IntArray) -> IntArray:
        return used_streets.searchsorted(streets).astype(np.int32)

    return MapData(
        uuid.uuid4().hex,
        projection,
        network,
        _build_landmarks(extract, area),
        [street_names[street] for street in used_streets],
        replace(addresses, streets=renumber_streets(addresses.streets)),
        StreetPoints(
            renumber_streets(intersections.streets),
            renumber_streets(intersections.values),
            intersections.points,
        ),
    )


def _sort_street_points(streets: IntArray, values: IntArray, points: PointArray) -> StreetPoints:
    order = np.lexsort((values, streets))
    return StreetPoints(
        streets[order].astype(np.int32),
        values[order].astype(np.int32),
        points[order].astype(np.complex64),
    )


def _build_addresses(extract: Extract, area: ServiceArea) -> StreetPoints:
    rows = np.asarray(extract.addresses).reshape(-1, 4)
    points = area.projection.project_degrees(rows[:, 2:])
    is_kept = area.contains_points(points) & (rows[:, 0] > 0)
    streets, numbers = rows[is_kept, :2].astype(np.int64).T
    return _sort_street_points(streets, numbers, points[is_kept])


def _build_intersections(ways: WaySegments) -> StreetPoints:
    """Return each vertex at which two street names meet, once for each pair of names."""
    streets = ways.attributes // 2
    street_count = streets.max() + 1
    keys = (ways.vertices * street_count + streets[:, None])[streets > 0]
    vertices, streets = np.divmod(np.unique(keys), street_count)
    first, second = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    while len(rows := np.flatnonzero(vertices[: -len(first)] == vertices[len(first) :])):
        second.append(rows + len(first))
        first.append(rows)
    first_rows, second_rows = np.concatenate(first), np.concatenate(second)
    points = ways.vertex_points[vertices[first_rows]]
    return _sort_street_points(streets[first_rows], streets[second_rows], points)


def _build_landmarks(extract: Extract, area: ServiceArea) -> Landmarks:
    """Return one entry for each landmark, even if it is mapped as both a node and an outline."""
    stop_tree = KDTree(_to_rows(area.stop_points))
    located = [
        (*_locate_landmark(landmark, extract, area, stop_tree), landmark)
        for landmark in extract.landmarks
        if landmark.outlines
    ]
    is_near = area.contains_points(np.array([point for point, _, _ in located], complex))
    located = [entry for entry, is_kept in zip(located, is_near, strict=True) if is_kept]
    entries: list[tuple[complex, float, Landmark]] = []
    entries_by_name: dict[tuple[str, bool, complex], list[int]] = defaultdict(list)
    # The node of a neighbourhood marks its centre, and the outline of a landmark has entrances.
    for point, radius_m, landmark in sorted(located, key=lambda e: e[1] if e[2].is_area else -e[1]):
        region = complex(np.round(point / _REGION_SIZE_M))
        namesakes = entries_by_name[landmark.names[0].casefold(), landmark.is_area, region]
        for index in namesakes:
            kept_point, kept_radius_m, kept = entries[index]
            if abs(point - kept_point) < radius_m + kept_radius_m + _MAX_DUPLICATE_DISTANCE_M:
                names = tuple(dict.fromkeys(kept.names + landmark.names))
                importance = max(kept.importance, landmark.importance)
                merged = replace(kept, names=names, importance=importance)
                entries[index] = kept_point, kept_radius_m, merged
                break
        else:
            namesakes.append(len(entries))
            entries.append((point, radius_m, landmark))
    return Landmarks(
        [list(landmark.names) for _, _, landmark in entries],
        np.array([point for point, _, _ in entries], np.complex64),
        np.array(
            [
                MAJOR_IMPORTANCE if radius_m >= _MIN_MAJOR_RADIUS_M else landmark.importance
                for _, radius_m, landmark in entries
            ],
            np.float32,
        ),
        np.array([landmark.is_area for _, _, landmark in entries], bool),
    )


def _locate_landmark(
    landmark: Landmark, extract: Extract, area: ServiceArea, stop_tree: KDTree
) -> tuple[complex, float]:
    """Return the point that a rider walks to, and its greatest distance from the outline."""
    degrees = np.concatenate(landmark.outlines)
    outline = area.projection.project_degrees(degrees)
    if len(outline) == 1:
        return complex(outline[0]), 0.0
    east, north = outline.real, outline.imag
    point = complex(east.min() + east.max(), north.min() + north.max()) / 2
    if not landmark.is_area and np.abs(outline - point).max() >= _MIN_LARGE_AREA_RADIUS_M:
        candidates = outline[[tuple(row) in extract.main_entrances for row in degrees.tolist()]]
        if not len(candidates) and stop_tree.query(_to_rows(point))[0] > _MAX_CENTER_TO_STOP_M:
            candidates = np.append(outline, point)
        if len(candidates):
            point = complex(candidates[stop_tree.query(_to_rows(candidates))[0].argmin()])
    return point, float(np.abs(outline - point).max())


def _to_rows(points: PointArray | complex) -> FloatArray:
    return np.array(points, complex).reshape(-1, 1).view(float)
