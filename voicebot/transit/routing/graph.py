"""The timetable as a routing graph, in forward or reversed time.

An earliest arrival in the reversed graph is a latest departure, so one algorithm computes both.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import lru_cache, partial
from weakref import proxy

import numpy as np

from voicebot.transit.arrays import IntArray, TimeArray, concatenate_ranges
from voicebot.transit.pattern_index import FORWARD, PatternIndex
from voicebot.transit.routing.departure_search import DepartureSearch
from voicebot.transit.routing.run_times import RunTimes
from voicebot.transit.routing.through_service import NO_RUN, ThroughPaths
from voicebot.transit.routing.transfer_graph import TransferGraph
from voicebot.transit.timetable import Timetable
from voicebot.transit.timetable_index import compute_time_origin_s

_MAX_HEADWAY_S = 86400  # prevents overflow
# For over 1 in this many nodes, testing every pattern stop is faster than sorting those at them.
_DENSE_NODE_RATIO = 16


@dataclass(frozen=True, eq=False)
class ServiceDay:
    """A service day. Its times are Unix timestamps, negated in the reversed graph."""

    date: date
    time_origin_s: int  # the timestamp that stop times are relative to
    first_time_s: int
    last_time_s: int
    service_masks: frozenset[bytes]  # one, or one per date if several dates are merged


@dataclass(frozen=True, eq=False)
class ActiveRuns:
    """The runs of a service day."""

    departures: DepartureSearch
    previous_runs: IntArray  # by active run: the active run before it in its pattern, or NO_RUN
    last_departures_s: TimeArray  # by pattern stop, or NO_DEPARTURE_S
    through_paths: ThroughPaths


class RoutingGraph:
    def __init__(
        self,
        timetable: Timetable,
        index: PatternIndex,
        transfers: tuple[TransferGraph, TransferGraph],
        find_through_paths: Callable[[bytes], IntArray],
        direction: int,
    ) -> None:
        """Build the graph for `direction`, in which `index` must be numbered.

        `transfers` holds the graph indexed by source node, then the one indexed by target node.
        `find_through_paths` maps a service mask to its through paths in forward time.
        """
        self.direction, self.index, self._timetable = direction, index, timetable
        self._find_through_paths = find_through_paths
        self.node_stop = timetable.transfers.node_stop
        self.outgoing_transfers, self.incoming_transfers = transfers[::direction]

        patterns = timetable.patterns
        self._run_services = patterns.trip_instance_service[::direction]
        # An additional node, with no transfers, stands for a forbidden pickup or drop-off.
        self.null_node = len(self.node_stop)
        self.boarding_nodes, self.alighting_nodes = (
            np.where(is_allowed, patterns.pattern_stop_node, self.null_node)[::direction].copy()
            for is_allowed in (patterns.pickup_allowed, patterns.drop_off_allowed)[::direction]
        )
        self._stops_by_node = self.boarding_nodes.argsort(kind="stable")
        self._node_stop_counts = np.bincount(self.boarding_nodes, minlength=self.null_node + 1)
        self._node_stop_offsets = self._node_stop_counts.cumsum() - self._node_stop_counts
        self.last_pattern_stops = index.last_stops[index.stop_patterns]

        arrivals = _add_headways(timetable)
        if direction == FORWARD:
            departures_s, arrivals_s = patterns.departures, arrivals
        else:
            departures_s, arrivals_s = -arrivals[::-1], -patterns.departures[::-1]
        self._departures_s = departures_s
        self.run_times = RunTimes(index, arrivals_s, departures_s)
        time_range_s = (
            int(patterns.arrivals.min()),
            int(max(arrivals.max(), patterns.departures.max())),
        )
        self._min_time_s, self._max_time_s = sorted(direction * time_s for time_s in time_range_s)

        # The proxy avoids a reference cycle, so a superseded real-time graph is freed at once.
        self.get_service_day = lru_cache(64)(partial(RoutingGraph._build_service_day, proxy(self)))
        self.get_active_runs = lru_cache(16)(partial(RoutingGraph._find_active_runs, proxy(self)))

    def find_boarding_stops(
        self, nodes: IntArray, times_s: TimeArray, deadlines_s: TimeArray
    ) -> tuple[IntArray, TimeArray]:
        """Return the sorted pattern stops with a pickup at `nodes`, each with its node's time.

        A pattern stop is omitted if that time is later than its entry in `deadlines_s`.
        """
        if len(nodes) * _DENSE_NODE_RATIO > self.null_node:
            node_times_s = np.full(self.null_node + 1, np.iinfo(np.int32).max, np.int32)
            node_times_s[nodes] = times_s
            times_s = node_times_s.take(self.boarding_nodes)
            stops = (times_s <= deadlines_s).nonzero()[0]
            return stops, times_s.take(stops)
        counts = self._node_stop_counts.take(nodes)
        positions = concatenate_ranges(self._node_stop_offsets.take(nodes), counts)
        stops, times_s = self._stops_by_node.take(positions), times_s.repeat(counts)
        kept = (times_s <= deadlines_s.take(stops)).nonzero()[0]
        kept = kept.take(stops.take(kept).argsort())
        return stops.take(kept), times_s.take(kept)

    def get_departure_times(
        self, pattern_stops: IntArray, runs: IntArray | int, day: ServiceDay
    ) -> IntArray:
        departures_s = self._departures_s.take(self.index.time_offsets.take(pattern_stops) + runs)
        return np.asarray(departures_s.astype(np.int64) + day.time_origin_s)

    def _build_service_day(self, day: date, *other_days: date) -> ServiceDay | None:
        """Return the service day `day` with the services of `other_days` too, or None if empty."""
        masks = map(self._timetable.calendar.get_active_services, (day, *other_days))
        if not (service_masks := frozenset(mask.tobytes() for mask in masks if mask.any())):
            return None
        origin_s = self.direction * compute_time_origin_s(day, self._timetable.zone)
        return ServiceDay(
            day, origin_s, origin_s + self._min_time_s, origin_s + self._max_time_s, service_masks
        )

    def _find_active_runs(self, service_masks: frozenset[bytes]) -> ActiveRuns:
        index = self.index
        services = np.logical_or.reduce([np.frombuffer(mask, bool) for mask in service_masks])
        runs = np.flatnonzero(services[self._run_services])
        patterns = index.run_patterns[runs]
        previous_runs = np.full(index.run_count, NO_RUN)
        previous_runs[runs[1:]] = np.where(patterns[1:] == patterns[:-1], runs[:-1], NO_RUN)
        last_runs = np.full(len(index.first_stops), NO_RUN)
        np.maximum.at(last_runs, patterns, runs)
        last_departures_s = self.run_times.get_departures(
            np.arange(len(index.stop_patterns)), last_runs, index.last_stops - index.first_stops + 1
        )

        paths = np.vstack([self._find_through_paths(mask) for mask in sorted(service_masks)])
        if self.direction != FORWARD:
            paths = np.where(paths == NO_RUN, NO_RUN, index.run_count - 1 - paths)[:, ::-1]
        return ActiveRuns(
            DepartureSearch(self._departures_s, index, runs),
            previous_runs,
            last_departures_s,
            ThroughPaths.from_rows(paths, index),
        )


def _add_headways(timetable: Timetable) -> TimeArray:
    """Return the arrivals, each delayed by its run's headway: the longest possible wait."""
    patterns = timetable.patterns
    if not patterns.trip_instance_headway_s.any():
        return patterns.arrivals
    headways_s = patterns.trip_instance_headway_s[patterns.pattern_stop_first_run]
    headways_s = np.minimum(headways_s, _MAX_HEADWAY_S).astype(np.int32)
    return patterns.arrivals + headways_s.repeat(patterns.pattern_stop_run_count)
