"""The transfers between nodes, with their durations."""

from functools import lru_cache

import numpy as np

from voicebot.transit.arrays import INFINITE_TIME_S, FloatArray, IntArray, concatenate_ranges
from voicebot.transit.routing.costs import CostModel
from voicebot.transit.routing.footpaths import BOARDING_MARGIN_S, Footpaths, join_by_key_range
from voicebot.transit.timetable import DEFAULT_TRANSFER_TIME, Transfers

STATION_ACCESS_S = 60  # between a station's platform and the street


class TransferGraph:
    """An adjacency list of transfers, indexed by either their source or their target node."""

    def __init__(
        self,
        nodes: IntArray,
        adjacent_nodes: IntArray,
        durations_s: IntArray,
        street_distances_m: FloatArray,
        node_count: int,
    ) -> None:
        order = np.argsort(nodes, kind="stable")
        self._adjacent_nodes, self.durations_s = adjacent_nodes[order], durations_s[order]
        self._street_distances_m = street_distances_m[order]
        self._edge_counts = np.bincount(nodes, minlength=node_count)
        self._edge_offsets = np.cumsum(self._edge_counts) - self._edge_counts
        self.get_penalized_slots = lru_cache(maxsize=8)(self._compute_penalized_slots)

    def find_edges(self, nodes: IntArray) -> tuple[IntArray, IntArray]:
        """Return the edge indices of the transfers at `nodes`, and their count at each node."""
        counts = self._edge_counts.take(nodes)
        return concatenate_ranges(self._edge_offsets.take(nodes), counts), counts

    def _compute_penalized_slots(self, costs: CostModel) -> tuple[IntArray, int]:
        """Return each edge's flat index into labels by walk step and node, and the step count."""
        steps = costs.count_walk_steps(self._street_distances_m)
        return steps * len(self._edge_counts) + self._adjacent_nodes, int(steps.max(initial=0)) + 1


def build_transfer_graphs(
    footpaths: Footpaths, rules: Transfers, min_transfer_s: int
) -> tuple[TransferGraph, TransferGraph]:
    """Return all transfers, with self-loops, indexed by source node and by target node.

    A transfer that the feed has a rule for has a street distance of 0.
    """
    node_stop, node_count = rules.node_stop, len(rules.node_stop)
    from_stops, to_stops = footpaths.find_transfer_pairs()
    pairs, start = join_by_key_range(node_stop, from_stops, from_stops, np.arange(len(from_stops)))
    start, end = join_by_key_range(node_stop, to_stops[pairs], to_stops[pairs], start)
    rule_keys = rules.from_node * node_count + rules.to_node
    keys = _deduplicate_keys(np.append(start * node_count + end, rule_keys))
    start, end = np.divmod(keys, node_count)

    walks = footpaths.measure_stop_walks(node_stop[start], node_stop[end], require_path=False)
    is_platform = footpaths.is_platform[node_stop]
    access_s = STATION_ACCESS_S * is_platform[start] + STATION_ACCESS_S * is_platform[end]
    margins_s = np.where(walks.is_within_station, 0, BOARDING_MARGIN_S + access_s)
    seconds = np.maximum(walks.durations_s + margins_s, min_transfer_s)
    distances_m, rule_edges = walks.street_distances_m, np.searchsorted(keys, rule_keys)
    has_duration = rules.seconds != DEFAULT_TRANSFER_TIME
    seconds[rule_edges[has_duration]] = rules.seconds[has_duration]
    distances_m[rule_edges] = 0
    is_allowed = seconds < INFINITE_TIME_S
    start, end = start[is_allowed], end[is_allowed]
    edge_data = seconds[is_allowed], distances_m[is_allowed], node_count + 1  # with the null node
    return TransferGraph(start, end, *edge_data), TransferGraph(end, start, *edge_data)


def _deduplicate_keys(keys: IntArray) -> IntArray:
    """Return the sorted unique `keys`. np.unique uses hashing, which is slower here."""
    keys = np.sort(keys)
    return keys.compress(np.diff(keys, prepend=-1) != 0)
