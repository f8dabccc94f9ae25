"""The precomputed walking distances between a feed's stops."""

from dataclasses import dataclass

import numpy as np

from voicebot.transit.arrays import FloatArray, IntArray
from voicebot.transit.streets.geometry import (
    LengthArray,
    PointArray,
    compute_cell_keys,
    find_in_square,
)
from voicebot.transit.streets.network import (
    MAX_SNAP_DISTANCE_M,
    STOP_GRADE_PENALTY_M,
    Adjacency,
    Anchors,
    StreetNetwork,
)

# Each batch of stops is searched on its own subgraph, so time and memory grow linearly.
_TILE_SIZE_M = 1000
_MAX_BATCH_SIZE = 100
_MIN_ARC_LENGTH_M = 0.01  # a sparse matrix has no arcs of length 0


@dataclass(frozen=True, eq=False)
class StopWalks:
    anchors: Anchors
    boundary_distances_m: FloatArray
    pair_keys: IntArray  # sorted: lower stop index * stop count + higher stop index
    lengths_m: LengthArray  # inf if there is no walk, and NaN if it is estimated

    def get_distances_m(self, from_stops: IntArray, to_stops: IntArray) -> FloatArray:
        is_snapped = self.anchors.is_snapped
        keys = np.minimum(from_stops, to_stops) * len(is_snapped) + np.maximum(from_stops, to_stops)
        indices = self.pair_keys.searchsorted(keys).clip(max=len(self.pair_keys) - 1)
        default_m = np.where(is_snapped[from_stops] & is_snapped[to_stops], np.inf, np.nan)
        lengths_m = np.where(self.pair_keys[indices] == keys, self.lengths_m[indices], default_m)
        return np.where(from_stops == to_stops, 0, lengths_m)


def compute_stop_walks(network: StreetNetwork, points: PointArray, limit_m: float) -> StopWalks:
    """Return the walks of up to `limit_m` between `points`, in which NaN is an unlocated stop."""
    anchors = network.snap_points(points.tolist(), STOP_GRADE_PENALTY_M)
    boundary_m = network.obstacles.measure_boundary_distances(points, anchors.is_snapped)
    located = np.flatnonzero(~np.isnan(points))
    located = located[compute_cell_keys(points[located]).argsort(kind="stable")]
    cell_keys = compute_cell_keys(points[located])
    keys, lengths_m = [np.array([-1])], [np.array([np.nan])]  # the table is never empty
    for sources in _split_into_batches(located, points):
        center = complex(points[sources].mean())
        radius_m = float(np.abs(points[sources] - center).max()) + limit_m
        segments = network.segments.find_segments_near(center, radius_m + MAX_SNAP_DISTANCE_M)
        if not len(segments):
            continue
        targets = located[find_in_square(cell_keys, center, radius_m)]
        paths_m = _measure_paths(
            network,
            np.unique(network.segment_edges[segments]),
            (anchors.select_rows(sources), anchors.select_rows(targets)),
            limit_m,
        )
        for source, row_m in zip(sources.tolist(), paths_m, strict=True):
            origin = complex(points[source])
            is_near = (targets > source) & (np.abs(points[targets] - origin) <= limit_m)
            near = targets[is_near]
            keys.append(source * len(points) + near)
            lengths_m.append(
                network.obstacles.mark_estimates(
                    origin, points[near], row_m[is_near], boundary_m[source] + boundary_m[near]
                )
            )
    pair_keys = np.concatenate(keys)
    order = pair_keys.argsort()
    return StopWalks(
        anchors, boundary_m, pair_keys[order], np.concatenate(lengths_m, dtype=np.float32)[order]
    )


def _split_into_batches(stops: IntArray, points: PointArray) -> list[IntArray]:
    tile_keys = compute_cell_keys(points[stops], _TILE_SIZE_M)
    order = tile_keys.argsort(kind="stable")
    return [
        tile[start : start + _MAX_BATCH_SIZE]
        for tile in np.split(stops[order], np.flatnonzero(np.diff(tile_keys[order])) + 1)
        for start in range(0, len(tile), _MAX_BATCH_SIZE)
    ]


def _measure_paths(
    network: StreetNetwork, edges: IntArray, endpoints: tuple[Anchors, Anchors], limit_m: float
) -> FloatArray:
    """Return the path lengths over `edges`, by source and target. Above `limit_m` they are inf."""
    from scipy.sparse import csr_array  # SciPy is slow to import
    from scipy.sparse.csgraph import dijkstra

    sources, targets = endpoints
    (source_nodes, source_m), (target_nodes, target_m) = map(network.get_end_nodes, endpoints)
    edge_nodes = network.edge_nodes[edges]
    nodes = np.unique(np.concatenate([edge_nodes, source_nodes, target_nodes], axis=None))
    edge_nodes = nodes.searchsorted(edge_nodes)
    # Each source is an extra node with outgoing arcs only, so no path passes through a stop.
    extra_nodes = len(nodes) + np.arange(len(source_nodes))
    rows, columns = np.nonzero(np.isfinite(source_m))
    links = np.column_stack([extra_nodes[rows], nodes.searchsorted(source_nodes[rows, columns])])
    lengths_m = np.append(np.tile(network.edge_lengths_m[edges], 2), source_m[rows, columns])
    node_count = len(nodes) + len(extra_nodes)
    graph = Adjacency.from_arcs(
        node_count,
        np.vstack([edge_nodes, edge_nodes[:, ::-1], links]),
        np.maximum(lengths_m, _MIN_ARC_LENGTH_M),
    )
    matrix = csr_array((graph.lengths_m, graph.neighbors, graph.offsets), (node_count, node_count))
    distances_m = dijkstra(matrix, indices=extra_nodes, limit=limit_m)
    paths_m = (distances_m[:, nodes.searchsorted(target_nodes)] + target_m).min(axis=2)
    paths_m = np.minimum(paths_m, sources.measure_along_shared_edges(targets))
    return np.where(paths_m <= limit_m, paths_m, np.inf)
