"""Construction of the street network from the ways of an extract."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from voicebot.transit.arrays import BoolArray, FloatArray, IntArray
from voicebot.transit.streets.extract import Extract, Polylines
from voicebot.transit.streets.geometry import (
    ROW_STRIDE,
    PointArray,
    Projection,
    build_segment_index,
    compute_cell_keys,
)
from voicebot.transit.streets.network import Adjacency, StreetNetwork
from voicebot.transit.streets.obstacles import Obstacles, transpose_points

SERVICE_RADIUS_M = 2000  # everything this near a stop is kept
_SERVICE_CELL_SIZE_M = 1000
# A component is dropped if it is below both limits, so that no stop is snapped to a dead end.
_MAX_ISLAND_LENGTH_M = 2000
_MAX_ISLAND_FRACTION = 0.2  # of the longest component
# A file with no stated bounds keeps whole ways, which reach beyond the junctions of its area.
_MIN_JUNCTIONS_TO_INFER_BOUNDS = 1000
_BOUNDS_QUANTILES = (0.01, 0.99)


class ServiceArea:
    """The area around a feed's stops."""

    def __init__(self, projection: Projection, stop_points: PointArray) -> None:
        self.projection, self.stop_points = projection, stop_points
        radius = SERVICE_RADIUS_M // _SERVICE_CELL_SIZE_M
        steps = np.arange(-radius, radius + 1)
        stop_cells = np.unique(compute_cell_keys(stop_points, _SERVICE_CELL_SIZE_M))
        self._cells = np.unique(stop_cells[:, None, None] + steps[:, None] * ROW_STRIDE + steps)

    def contains_points(self, points: PointArray) -> BoolArray:
        keys = compute_cell_keys(points, _SERVICE_CELL_SIZE_M)
        return np.asarray(self._cells.take(self._cells.searchsorted(keys), mode="clip") == keys)


@dataclass(frozen=True, eq=False)
class WaySegments:
    """The pairs of consecutive points of lines, in order."""

    vertex_points: PointArray  # distinct
    vertices: IntArray  # one (start, end) row per segment
    attributes: IntArray  # of the segment's line

    @classmethod
    def from_polylines(cls, lines: Polylines, area: ServiceArea) -> "WaySegments":
        """Return the segments in `area`. Lines are connected where they share coordinates."""
        points = area.projection.project_degrees(lines.degrees)
        line_indices = np.repeat(np.arange(len(lines.point_counts)), lines.point_counts)
        is_inside = area.contains_points(points)
        starts = np.flatnonzero((np.diff(line_indices) == 0) & (is_inside[:-1] | is_inside[1:]))
        is_used = np.zeros(len(points), bool)
        is_used[starts] = is_used[starts + 1] = True
        vertices = np.zeros(len(points), np.int64)
        vertex_points, vertices[is_used] = np.unique(points[is_used], return_inverse=True)
        return cls(
            vertex_points,
            np.column_stack([vertices[starts], vertices[starts + 1]]),
            np.asarray(lines.attributes)[line_indices[starts]],
        )

    @property
    def lengths_m(self) -> FloatArray:
        return np.abs(np.diff(self.vertex_points[self.vertices]))[:, 0]

    def select_segments(self, mask: BoolArray) -> "WaySegments":
        return WaySegments(self.vertex_points, self.vertices[mask], self.attributes[mask])


def select_walkable_segments(ways: WaySegments, extract: Extract, area: ServiceArea) -> WaySegments:
    """Return `ways` without the segments at closed gates, and without small islands."""
    is_gate = np.isin(ways.vertex_points, area.projection.project_degrees(extract.closed_gates))
    ways = ways.select_segments(~(is_gate[ways.vertices[:, 0]] | is_gate[ways.vertices[:, 1]]))
    shape = len(ways.vertex_points), len(ways.vertex_points)
    graph = coo_array((np.ones(len(ways.vertices), bool), tuple(ways.vertices.T)), shape)
    components = connected_components(graph, directed=False)[1][ways.vertices[:, 0]]
    lengths_m = np.bincount(components, ways.lengths_m)
    min_length_m = min(_MAX_ISLAND_LENGTH_M, _MAX_ISLAND_FRACTION * lengths_m.max(initial=0))
    return ways.select_segments(lengths_m[components] > min_length_m)


def build_network(ways: WaySegments, extract: Extract, area: ServiceArea) -> StreetNetwork:
    """Merge each chain of segments between two junctions into one edge."""
    start_vertices, end_vertices = ways.vertices.T
    lengths_m, is_grade_separated = ways.lengths_m, ways.attributes % 2 == 1
    degrees = np.bincount(ways.vertices.ravel(), minlength=len(ways.vertex_points))
    starts_edge = degrees[start_vertices] != 2
    starts_edge[0] = True
    starts_edge[1:] |= (start_vertices[1:] != end_vertices[:-1]) | np.diff(is_grade_separated)
    first_segments = np.flatnonzero(starts_edge)
    last_segments = np.append(first_segments[1:], len(lengths_m)) - 1
    edge_vertices = np.column_stack([start_vertices[first_segments], end_vertices[last_segments]])
    node_vertices, edge_nodes = np.unique(edge_vertices, return_inverse=True)
    edge_nodes = edge_nodes.reshape(-1, 2).astype(np.int32)
    edge_lengths_m = np.add.reduceat(lengths_m, first_segments).astype(np.float32)

    edges = starts_edge.cumsum() - 1
    offsets_m = lengths_m.cumsum() - lengths_m
    offsets_m -= offsets_m[first_segments][edges]
    index, sources, piece_offsets_m = build_segment_index(*ways.vertex_points[ways.vertices].T)
    ground_points = ((index.starts + index.ends) / 2)[~is_grade_separated[sources]]
    return StreetNetwork(
        edge_nodes,
        edge_lengths_m,
        is_grade_separated[first_segments],
        Adjacency.from_arcs(
            len(node_vertices),
            np.vstack([edge_nodes, edge_nodes[:, ::-1]]),
            np.tile(edge_lengths_m, 2),
        ),
        index,
        edges[sources].astype(np.int32),
        (offsets_m[sources] + piece_offsets_m).astype(np.float32),
        _build_obstacles(
            extract,
            area,
            ground_points if len(ground_points) else index.starts,
            ways.vertex_points[degrees > 2],
        ),
    )


def _build_obstacles(
    extract: Extract, area: ServiceArea, street_points: PointArray, junctions: PointArray
) -> Obstacles:
    water = WaySegments.from_polylines(extract.water, area)
    water_index, sources, _ = build_segment_index(*water.vertex_points[water.vertices].T)
    bounds = area.projection.project_degrees(extract.bounds)
    if not len(bounds) and len(junctions) >= _MIN_JUNCTIONS_TO_INFER_BOUNDS:
        east, north = np.quantile([junctions.real, junctions.imag], _BOUNDS_QUANTILES, axis=1).T
        bounds = east + 1j * north
    clipped_ends = area.projection.project_degrees(extract.clipped_ends)
    return Obstacles(
        water_index,
        water.attributes[sources].astype(np.int8),
        np.unique(compute_cell_keys(street_points)),
        np.unique(compute_cell_keys(transpose_points(street_points))),
        bounds.astype(np.complex64),
        clipped_ends[area.contains_points(clipped_ends)].astype(np.complex64),
    )
