"""Restrictions on the rides of a journey, and their application to a routing graph.

A *checkpoint* is a set of pattern stops, one of which the journey must ride through, board at or
alight at. A search *state* is the bit mask of the checkpoints that a label has passed.
"""

from dataclasses import dataclass

import numpy as np

from voicebot.transit.arrays import BoolArray, IntArray
from voicebot.transit.routing.graph import RoutingGraph
from voicebot.transit.routing.through_service import NO_RUN, ThroughPaths


@dataclass(frozen=True, eq=False)
class RideFilter:
    """Masks by pattern stop."""

    can_ride: BoolArray  # constant within a pattern
    can_stop: BoolArray  # the rider can board or alight


@dataclass(frozen=True, eq=False)
class Constraints:
    ride_filter: RideFilter | None = None
    checkpoints: tuple[BoolArray, ...] = ()  # masks by pattern stop


class ConstrainedGraph:
    """A routing graph with `Constraints` applied, in the numbering of that graph."""

    def __init__(self, graph: RoutingGraph, constraints: Constraints) -> None:
        self.graph, direction = graph, graph.direction
        self.boarding_nodes, self.alighting_nodes = graph.boarding_nodes, graph.alighting_nodes
        self._can_ride: BoolArray | None = None  # by pattern
        self.can_stop: BoolArray | None = None  # by pattern stop
        if ride_filter := constraints.ride_filter:
            self._can_ride = ride_filter.can_ride[::direction][graph.index.first_stops]
            self.can_stop = can_stop = (ride_filter.can_stop & ride_filter.can_ride)[::direction]
            self.boarding_nodes = np.where(can_stop, graph.boarding_nodes, graph.null_node)
            self.alighting_nodes = np.where(can_stop, graph.alighting_nodes, graph.null_node)
        # Each array ends with a sentinel past the last pattern stop.
        self._checkpoint_stops = [
            np.flatnonzero(np.append(mask[::direction], True)) for mask in constraints.checkpoints
        ]
        self.state_count = 1 << len(constraints.checkpoints)

    def find_next_checkpoints(self, pattern_stops: IntArray) -> list[IntArray]:
        """Return for each checkpoint its first stop at or after each of `pattern_stops`."""
        return [stops.take(stops.searchsorted(pattern_stops)) for stops in self._checkpoint_stops]

    def compute_states(self, from_stops: IntArray, to_stops: IntArray | int) -> IntArray:
        """Return the checkpoints that each ride from `from_stops` to `to_stops` passes."""
        states = np.zeros(len(from_stops), np.int64)
        for bit, stops in enumerate(self.find_next_checkpoints(from_stops)):
            states |= (stops <= to_stops) << bit
        return states

    def filter_through_paths(self, paths: ThroughPaths) -> tuple[ThroughPaths, IntArray]:
        """Return the allowed `paths`, and the checkpoints that the middle runs of each pass."""
        index = self.graph.index
        if self._can_ride is not None:
            is_allowed = self._can_ride[index.run_patterns[paths.runs]] | (paths.runs == NO_RUN)
            paths = ThroughPaths.from_rows(paths.runs[is_allowed.all(axis=1)], index)
        if self.state_count == 1:
            return paths, np.zeros_like(paths.to_runs)
        middle_runs = paths.runs[:, 1:-1]
        states = self.compute_states(index.first_stops, index.last_stops)
        middle_states = np.where(middle_runs == NO_RUN, 0, states[index.run_patterns[middle_runs]])
        return paths, np.bitwise_or.reduce(middle_states, axis=1)
