"""The walkable street network, and shortest paths from one point. It does not import SciPy."""

from dataclasses import dataclass
from heapq import heapify, heappop, heappush
from math import inf

import numpy as np

from voicebot.transit.arrays import BoolArray, FloatArray, IntArray
from voicebot.transit.streets.geometry import LengthArray, SegmentIndex
from voicebot.transit.streets.obstacles import Obstacles

MAX_SNAP_DISTANCE_M = 200
# A bridge or tunnel is chosen only if it is this much nearer than any street at ground level.
STOP_GRADE_PENALTY_M = 50
LOCATION_GRADE_PENALTY_M = 150
# The nearest way may be a badly connected sidewalk, so others almost as near are used too.
_ANCHOR_COUNT = 4
_ANCHOR_TOLERANCE_M = 15


@dataclass(frozen=True, eq=False)
class Anchors:
    """The links from points to the network. Each array has one row per point."""

    edges: IntArray
    offsets_m: FloatArray  # along the edge, from its first node
    link_lengths_m: FloatArray  # inf in unused columns

    @classmethod
    def build_empty(cls, point_count: int) -> "Anchors":
        shape = point_count, _ANCHOR_COUNT
        return cls(np.zeros(shape, np.int64), np.zeros(shape), np.full(shape, inf))

    @property
    def is_snapped(self) -> BoolArray:
        return np.isfinite(self.link_lengths_m[:, 0])

    def select_rows(self, rows: IntArray) -> "Anchors":
        return Anchors(self.edges[rows], self.offsets_m[rows], self.link_lengths_m[rows])

    def replace_row(self, row: int, other: "Anchors") -> None:
        """Overwrite `row` with the single row of `other`."""
        self.edges[row], self.offsets_m[row] = other.edges[0], other.offsets_m[0]
        self.link_lengths_m[row] = other.link_lengths_m[0]

    def measure_along_shared_edges(self, targets: "Anchors") -> FloatArray:
        """Return the path lengths that pass no node, by row of `self` and row of `targets`."""
        lengths_m = np.full((len(self.edges), len(targets.edges)), inf)
        rows, columns, target_rows, target_columns = np.nonzero(
            self.edges[:, :, None, None] == targets.edges
        )
        own, other = (rows, columns), (target_rows, target_columns)
        links_m = self.link_lengths_m[own] + targets.link_lengths_m[other]
        along_m = np.abs(self.offsets_m[own] - targets.offsets_m[other])
        np.minimum.at(lengths_m, (rows, target_rows), links_m + along_m)
        return lengths_m


@dataclass(frozen=True, eq=False)
class Adjacency:
    """A directed graph in compressed sparse row form."""

    offsets: IntArray
    neighbors: IntArray
    lengths_m: FloatArray

    @classmethod
    def from_arcs(cls, node_count: int, arcs: IntArray, lengths_m: FloatArray) -> "Adjacency":
        """Build the graph from (source, target) rows. Of parallel arcs, the shortest is kept."""
        keys = arcs[:, 0].astype(np.int64) * node_count + arcs[:, 1]
        order = np.lexsort((lengths_m, keys))
        order = order[np.diff(keys[order], prepend=-1) != 0]
        offsets = np.searchsorted(arcs[order, 0], np.arange(node_count + 1))
        return cls(offsets.astype(np.int32), arcs[order, 1].astype(np.int32), lengths_m[order])

    def search_from(self, distances_m: dict[int, float], limit_m: float) -> dict[int, float]:
        """Extend `distances_m` to all nodes within `limit_m`, by Dijkstra's algorithm."""
        offsets, neighbors, lengths_m = self.offsets.data, self.neighbors.data, self.lengths_m.data
        queue = [(distance_m, node) for node, distance_m in distances_m.items()]
        heapify(queue)
        while queue:
            distance_m, node = heappop(queue)
            if distance_m == distances_m[node]:
                for arc in range(offsets[node], offsets[node + 1]):
                    total_m, neighbor = distance_m + lengths_m[arc], neighbors[arc]
                    if total_m < distances_m.get(neighbor, limit_m):
                        distances_m[neighbor] = total_m
                        heappush(queue, (total_m, neighbor))
        return distances_m


@dataclass(frozen=True, eq=False)
class StreetNetwork:
    """An undirected graph whose edges run from junction to junction, with their geometry."""

    edge_nodes: IntArray  # one (first, last) row per edge
    edge_lengths_m: LengthArray
    edge_is_grade_separated: BoolArray
    adjacency: Adjacency
    segments: SegmentIndex
    segment_edges: IntArray
    segment_offsets_m: LengthArray  # of the segment's start, along its edge
    obstacles: Obstacles

    def snap_points(self, points: list[complex], grade_penalty_m: float) -> Anchors:
        """Link each point to the nearest edges that it can reach without crossing water."""
        anchors = Anchors.build_empty(len(points))
        for row, point in enumerate(points):
            if not np.isnan(point):
                for column, anchor in enumerate(self._find_anchors(point, grade_penalty_m)):
                    cell = row, column
                    anchors.edges[cell], anchors.offsets_m[cell] = anchor[:2]
                    anchors.link_lengths_m[cell] = anchor[2]
        return anchors

    def get_end_nodes(self, anchors: Anchors) -> tuple[IntArray, FloatArray]:
        """Return the end nodes of each point's edges, and its distances to them, as rows."""
        remainders_m = np.maximum(self.edge_lengths_m[anchors.edges] - anchors.offsets_m, 0)
        distances_m = np.stack([anchors.offsets_m, remainders_m], axis=-1)
        distances_m += anchors.link_lengths_m[..., None]
        shape = len(anchors.edges), 2 * _ANCHOR_COUNT
        return self.edge_nodes[anchors.edges].reshape(shape), distances_m.reshape(shape)

    def search_from(self, source: Anchors, limit_m: float) -> dict[int, float]:
        """Return the distance to each node within `limit_m` of the single point of `source`."""
        nodes, distances_m = (row[0].tolist() for row in self.get_end_nodes(source))
        longest_first = sorted(zip(distances_m, nodes, strict=True), reverse=True)
        seeds = {node: distance_m for distance_m, node in longest_first if distance_m < limit_m}
        return self.adjacency.search_from(seeds, limit_m)

    def measure_paths(
        self, source: Anchors, node_distances_m: dict[int, float], targets: Anchors
    ) -> FloatArray:
        """Return the path length to each of `targets`, given the result of `search_from`."""
        nodes, remainders_m = self.get_end_nodes(targets)
        is_used = np.isfinite(remainders_m)
        remainders_m[is_used] += [node_distances_m.get(n, inf) for n in nodes[is_used].tolist()]
        direct_m = source.measure_along_shared_edges(targets)[0]
        return np.asarray(np.minimum(remainders_m.min(axis=1), direct_m))

    def _find_anchors(
        self, point: complex, grade_penalty_m: float
    ) -> list[tuple[int, float, float]]:
        """Return the edge, offset and link length of each anchor of `point`, best first."""
        segments = self.segments.find_segments_near(point, MAX_SNAP_DISTANCE_M)
        if not len(segments):
            return []
        feet = self.segments.project_point(point, segments)
        edges, link_lengths_m = self.segment_edges.take(segments), np.abs(feet - point)
        costs_m = link_lengths_m + grade_penalty_m * self.edge_is_grade_separated.take(edges)
        is_too_far = link_lengths_m > MAX_SNAP_DISTANCE_M
        costs_m[is_too_far | self.obstacles.detect_water(point, feet)] = inf
        candidates = np.flatnonzero(costs_m < costs_m.min() + _ANCHOR_TOLERANCE_M)
        anchors: dict[int, tuple[int, float, float]] = {}
        for index in candidates[costs_m[candidates].argsort(kind="stable")].tolist():
            edge, segment = int(edges[index]), segments[index]
            if edge not in anchors and len(anchors) < _ANCHOR_COUNT:
                along_segment_m = abs(feet[index] - self.segments.starts[segment])
                offset_m = self.segment_offsets_m[segment] + along_segment_m
                anchors[edge] = edge, offset_m, link_lengths_m[index]
        return list(anchors.values())
