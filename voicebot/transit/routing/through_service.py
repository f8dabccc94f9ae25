"""Through service: consecutive runs of one vehicle, on which a rider can stay on board."""

from dataclasses import dataclass

import numpy as np

from voicebot.transit.arrays import BoolArray, IntArray
from voicebot.transit.pattern_index import PatternIndex
from voicebot.transit.route import Vehicle
from voicebot.transit.routing.footpaths import Footpaths, compute_offsets_m, join_by_key_range
from voicebot.transit.timetable import UNKNOWN, Timetable

MAX_LAYOVER_S = 600
MAX_RUNS_PER_PATH = 4
NO_RUN = -1
# A vehicle's bearing at a terminus is taken from the nearest stop in sequence that is this far.
_BEARING_DISTANCE_M = 300
_SAME_STREET_DISTANCE_M = 150
_TRAINS = (Vehicle.SUBWAY, Vehicle.RAIL, Vehicle.MONORAIL)
_TRIP_KEY_SCALE = 2**32  # exceeds any stop time


@dataclass(frozen=True, eq=False)
class ThroughPaths:
    """Rows of runs as from `ThroughService.find_paths`, with parallel arrays for their ends."""

    runs: IntArray
    from_runs: IntArray
    to_runs: IntArray
    from_patterns: IntArray
    to_patterns: IntArray

    @classmethod
    def from_rows(cls, runs: IntArray, index: PatternIndex) -> "ThroughPaths":
        ends = runs[:, [0, -1]].T.copy()
        return cls(runs, *ends, *index.run_patterns.take(ends))


class ThroughService:
    def __init__(self, timetable: Timetable, index: PatternIndex, footpaths: Footpaths) -> None:
        patterns, runs = timetable.patterns, np.arange(index.run_count)
        self._index, self._footpaths, self._links = index, footpaths, timetable.trips.links
        self._stops = timetable.transfers.node_stop[patterns.pattern_stop_node]
        self._trips, self._trip_count = patterns.trip_instance_trip, len(timetable.trip_ids)
        self._blocks = timetable.trips.block[self._trips]
        self._is_exact = patterns.trip_instance_headway_s == 0
        first_offsets = index.time_offsets[index.first_stops][index.run_patterns]
        last_offsets = index.time_offsets[index.last_stops][index.run_patterns]
        self._start_times_s = patterns.departures[first_offsets + runs]
        self._end_times_s = patterns.arrivals[last_offsets + runs]
        runs = runs[self._is_exact & (self._blocks != UNKNOWN)]
        sort_keys = self._trips, self._start_times_s, self._blocks
        self._runs_by_block = runs[np.lexsort([keys[runs] for keys in sort_keys])]

        is_train = np.array([route.vehicle in _TRAINS for route in timetable.routes])
        self._is_train = is_train[patterns.pattern_stop_route[index.first_stops]]
        self._first_stops, self._last_stops = self._stops[[index.first_stops, index.last_stops]]
        self._exit_stops = self._find_bearing_stops(index.first_stops, 1)
        self._approach_stops = self._find_bearing_stops(index.last_stops, -1)

    def find_paths(self, is_active: BoolArray) -> IntArray:
        """Return a row for each sequence of runs that a rider can stay on board for.

        `is_active` marks one service day's runs. A row has MAX_RUNS_PER_PATH columns: the first
        run, any middle runs, NO_RUN as padding, and the last run.
        """
        from_runs, to_runs = np.hstack(
            [self._find_block_pairs(is_active), self._find_linked_pairs(is_active)]
        )
        paths = [np.column_stack([from_runs, to_runs])]
        for _ in range(MAX_RUNS_PER_PATH - 2):
            last_runs = paths[-1][:, -1]
            rows, pairs = join_by_key_range(
                from_runs, last_runs, last_runs, np.arange(len(last_runs))
            )
            paths.append(np.column_stack([paths[-1][rows], to_runs[pairs]]))
        return np.vstack(
            [
                np.insert(rows, [-1] * (MAX_RUNS_PER_PATH - rows.shape[1]), NO_RUN, axis=1)
                for rows in paths
            ]
        )

    def _find_block_pairs(self, is_active: BoolArray) -> IntArray:
        """Return the consecutive runs of each block that form a through service, as two rows."""
        runs = self._runs_by_block[is_active[self._runs_by_block]]
        pairs = np.array([runs[:-1], runs[1:]])
        layovers_s = self._start_times_s[pairs[1]] - self._end_times_s[pairs[0]]
        is_same_block = np.equal(*self._blocks[pairs])
        pairs = pairs[:, is_same_block & (layovers_s >= 0) & (layovers_s <= MAX_LAYOVER_S)]
        pairs = pairs[:, self._is_continuation(*self._index.run_patterns[pairs])]
        if len(self._links):
            (from_trips, to_trips), links = self._trips[pairs], self._links
            link_keys = links[:, 0] * self._trip_count + links[:, 1]
            is_listed = np.isin(from_trips * self._trip_count + to_trips, link_keys)
            pairs = pairs[:, ~is_listed & ~np.isin(from_trips, links[links[:, 2] == 1, 0])]
        return pairs

    def _find_linked_pairs(self, is_active: BoolArray) -> IntArray:
        """Return the runs that in-seat transfer rules join, as two rows."""
        from_trips, to_trips = self._links[self._links[:, 2] == 1, :2].T
        if not len(from_trips):
            return np.zeros((2, 0), np.int64)
        runs = np.flatnonzero(is_active & self._is_exact)
        keys = self._trips[runs] * _TRIP_KEY_SCALE + self._start_times_s[runs]
        runs, keys = runs[keys.argsort()], np.sort(keys)
        to_trips, positions = join_by_key_range(self._trips[runs], from_trips, from_trips, to_trips)
        from_runs = runs[positions]
        # A frequency-based trip has many runs. The first one after the arrival continues it.
        positions = keys.searchsorted(to_trips * _TRIP_KEY_SCALE + self._end_times_s[from_runs])
        is_found = np.append(self._trips[runs], UNKNOWN)[positions] == to_trips
        return np.array([from_runs[is_found], runs[positions[is_found]]])

    def _is_continuation(self, arriving: IntArray, departing: IntArray) -> BoolArray:
        """Return whether each pattern in `departing` continues `arriving` without turning back."""
        stations, points = self._footpaths.stations, self._footpaths.points
        end, start = self._last_stops[arriving], self._first_stops[departing]
        approach, exit_ = self._approach_stops[arriving], self._exit_stops[departing]
        inbound = compute_offsets_m(points[end], points[approach])
        outbound = compute_offsets_m(points[start], points[exit_])
        revisits_stop = (stations[approach] == stations[exit_]) | (
            np.abs(inbound - outbound) < _SAME_STREET_DISTANCE_M
        )
        # The real part is the dot product of the two offsets, and the imaginary part the cross.
        product = inbound * outbound.conj()
        longer_m = np.maximum(np.abs(inbound), np.abs(outbound))
        is_same_street = np.abs(product.imag) < _SAME_STREET_DISTANCE_M * longer_m
        # A train that leaves at an acute angle has reversed. A loop may have any shape.
        is_loop = stations[self._first_stops[arriving]] == stations[end]
        turns_back = (product.real > 0) & (is_same_street | self._is_train[arriving]) & ~is_loop
        return np.asarray((stations[end] == stations[start]) & ~revisits_stop & ~turns_back)

    def _find_bearing_stops(self, termini: IntArray, step: int) -> IntArray:
        """Return for each pattern the first distant stop from its terminus, or else the next one.

        `termini` holds a pattern stop per pattern, and `step` is 1 or -1 towards the others.
        """
        index, points = self._index, self._footpaths.points.take(self._stops, axis=0)
        stop_termini, no_stop = termini[index.stop_patterns], len(points)
        distances_m = np.abs(compute_offsets_m(points.take(stop_termini, axis=0), points))
        stop_counts = np.abs(np.arange(len(points)) - stop_termini)
        counts = np.minimum.reduceat(
            np.where(distances_m >= _BEARING_DISTANCE_M, stop_counts, no_stop), index.first_stops
        )
        adjacent_counts = np.minimum(index.last_stops - index.first_stops, 1)
        offsets = step * np.where(counts == no_stop, adjacent_counts, counts)
        return np.asarray(self._stops[termini + offsets])
