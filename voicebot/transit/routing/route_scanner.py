"""The route scan of RAPTOR for one service day, vectorized over all patterns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from voicebot.transit.arrays import IntArray, TimeArray, concatenate_ranges
from voicebot.transit.routing.constraints import ConstrainedGraph
from voicebot.transit.routing.graph import ServiceDay
from voicebot.transit.routing.run_times import NO_DEPARTURE_S

_MAX_TIME_OFFSET_S = np.iinfo(np.int32).max

NodeTimes = tuple[IntArray, IntArray]  # nodes, and a time for each
# Sorted pattern stops, and the run on which the rider leaves each of them.
_Boardings = tuple[IntArray, IntArray]
_BoardingsByState = defaultdict[int, list[_Boardings]]


@dataclass(frozen=True, eq=False)
class RouteScan:
    """The pattern stops reached in one round and state."""

    scanner: "RouteScanner"
    state: int
    pattern_stops: IntArray  # sorted
    arrivals_s: TimeArray  # parallel to `pattern_stops`, and relative to the service day
    boardings: _Boardings

    def get_run(self, pattern_stop: int) -> int:
        """Return the run that reaches `pattern_stop`, which must be in `pattern_stops`."""
        stops, runs = self.boardings
        return int(runs[stops.searchsorted(pattern_stop) - 1])


class RouteScanner:
    """Scans one service day in each round of one search, skipping what earlier rounds rode."""

    def __init__(self, view: ConstrainedGraph, day: ServiceDay) -> None:
        self._view, self._graph, self.day = view, view.graph, day
        index = view.graph.index
        self._active = view.graph.get_active_runs(day.service_masks)
        # By state and pattern stop: the latest boarding time that gives an earlier run than any
        # that is known to pass that stop.
        self._deadlines_s = self._active.last_departures_s[None].repeat(view.state_count, axis=0)
        if view.can_stop is not None:
            self._deadlines_s = np.where(view.can_stop, self._deadlines_s, NO_DEPARTURE_S)
        # By state and pattern: the earliest run that a through path has entered.
        self._through_runs = np.full((view.state_count, len(index.first_stops)), index.run_count)
        self.through_paths, self._path_states = view.filter_through_paths(
            self._active.through_paths
        )

    def scan_patterns(self, boarding_times: Sequence[NodeTimes]) -> Iterator[RouteScan]:
        """Ride the first runs that depart at or after `boarding_times`, which are by state."""
        index = self._graph.index
        boarded: _BoardingsByState = defaultdict(list)
        continued: _BoardingsByState = defaultdict(list)
        previous_through_runs = self._through_runs.copy()
        for state, node_times in enumerate(boarding_times):
            boarded[state] += self.board_runs(node_times, state)
            if boarded[state]:
                boardings = self._collect_boardings(boarded, state)
                self._follow_through_paths(boardings, state)
                yield self._ride_runs(boardings, state, update_deadlines=True)

            through_runs = self._through_runs[state]
            if len(patterns := (through_runs < previous_through_runs[state]).nonzero()[0]):
                continued[state].append((index.first_stops[patterns], through_runs[patterns]))
            if continued[state]:
                # A boarding at these stops is not redundant: it gives the later runs' paths too.
                boardings = self._collect_boardings(continued, state)
                yield self._ride_runs(boardings, state, update_deadlines=False)

    def board_runs(self, boarding_times: NodeTimes, state: int) -> list[_Boardings]:
        """Return the boardings that improve on the known runs, or an empty list."""
        nodes, times = boarding_times
        offsets_s = np.maximum(times - self.day.time_origin_s, -_MAX_TIME_OFFSET_S)
        times_s = np.minimum(offsets_s, _MAX_TIME_OFFSET_S).astype(np.int32)
        stops, times_s = self._graph.find_boarding_stops(nodes, times_s, self._deadlines_s[state])
        if not len(stops):
            return []
        return [(stops, self._active.departures.find_earliest_runs(stops, times_s))]

    def _collect_boardings(self, boardings: _BoardingsByState, state: int) -> _Boardings:
        """Merge the boardings of `state`, and pass them on to the states that they lead to."""
        stops, runs = boardings[state][0]
        if len(boardings[state]) > 1:
            stops, runs = map(np.concatenate, zip(*boardings[state], strict=True))
            order = stops.argsort(kind="stable")
            stops, runs = stops.take(order), runs.take(order)
        stops, runs = _drop_dominated_boardings(stops, runs)
        for bit, checkpoints in enumerate(self._view.find_next_checkpoints(stops)):
            is_passed = checkpoints <= self._graph.last_pattern_stops.take(stops)
            if not state & (1 << bit) and is_passed.any():
                # The rider can alight at the checkpoint, so the new state starts one stop before.
                from_stops = np.maximum(checkpoints - 1, stops)
                boardings[state | (1 << bit)].append((from_stops[is_passed], runs[is_passed]))
        return stops, runs

    def _follow_through_paths(self, boardings: _Boardings, state: int) -> None:
        """Enter the runs that continue a boarded run, or any later run of its pattern."""
        (stops, runs), index, paths = boardings, self._graph.index, self.through_paths
        if not len(paths.runs):
            return
        earliest_runs = np.full(len(index.first_stops), index.run_count)
        np.minimum.at(earliest_runs, index.stop_patterns.take(stops), runs)
        rows = (paths.from_runs >= earliest_runs.take(paths.from_patterns)).nonzero()[0]
        states = self._path_states.take(rows) | state
        slots = states * len(earliest_runs) + paths.to_patterns.take(rows)
        np.minimum.at(self._through_runs.reshape(-1), slots, paths.to_runs.take(rows))

    def _ride_runs(self, boardings: _Boardings, state: int, update_deadlines: bool) -> RouteScan:
        (stops, runs), run_times = boardings, self._graph.run_times
        # Each run is scanned up to the next entry of `stops`, or to the pattern's end.
        end_stops = self._graph.last_pattern_stops.take(stops)
        np.minimum(end_stops[:-1], stops[1:], out=end_stops[:-1])
        counts = end_stops - stops
        reached = concatenate_ranges(stops + 1, counts)
        if update_deadlines:
            previous_runs = self._active.previous_runs.take(runs)
            departures_s = run_times.get_departures(reached, previous_runs, counts)
            np.minimum.at(self._deadlines_s[state], reached, departures_s)
        arrivals_s = run_times.get_arrivals(reached, runs, counts)
        return RouteScan(self, state, reached, arrivals_s, boardings)


def _drop_dominated_boardings(stops: IntArray, runs: IntArray) -> _Boardings:
    """Return the boardings whose run is earlier than any at a previous stop of the pattern."""
    is_kept = np.ones(len(runs), bool)
    # Later patterns have lower run indices, so the minimum restarts at each pattern.
    np.less(runs[1:], np.minimum.accumulate(runs[:-1]), out=is_kept[1:])
    kept = is_kept.nonzero()[0]
    return stops.take(kept), runs.take(kept)
