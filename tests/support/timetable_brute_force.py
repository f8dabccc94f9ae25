"""An exhaustive search that tests every stop event for boarding in each round.

It has no patterns, assumes no order among runs, and shares no code with the planner.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tests.support.timetable_reference_events import NEVER, Events, EventSource, Integers
from tests.support.timetable_reference_journey import Ride

MAX_THROUGH_RUNS = 4
Mask = NDArray[np.bool_]


class Selection(NamedTuple):
    """The stop events whose trip and berth are both selected."""

    trips: Mask
    berths: Mask


@dataclass(frozen=True)
class SearchRules:
    transfer_penalty_s: int
    comfortable_walk_m: float
    allowed: Selection  # the trips to ride, and the berths to board and alight at
    required: tuple[Selection, ...]  # the journey must be on board at an event of each


class Segment(NamedTuple):
    run: int
    from_event: int
    to_event: int


class ExhaustiveSearch:
    """Labels are by penalty, by the bit mask of the satisfied `required` entries, and by berth."""

    def __init__(
        self,
        source: EventSource,
        events: Events,
        rules: SearchRules,
        direction: int,
        starts: dict[int, tuple[int, int]],
    ) -> None:
        """`starts` gives by berth the time at which the rider is there, and the penalty so far."""
        self._events, self._direction, self._starts = events, direction, starts
        self._from_berths, self._to_berths = source.transfers[:2][::direction]
        self._durations_s = source.transfers[2]
        walk_penalties_s = source.get_transfer_penalties_s(rules.comfortable_walk_m)
        self._penalties_s = walk_penalties_s + rules.transfer_penalty_s
        self._runs = np.repeat(np.arange(len(events.runs)), np.diff(events.bounds))
        self._last_events = events.bounds[1:] - 1
        self._is_berth_allowed = rules.allowed.berths
        self._is_run_allowed = rules.allowed.trips[events.trips]
        self._pairs = events.through_pairs[self._is_run_allowed[events.through_pairs].all(axis=1)]
        self._required_events = [
            np.flatnonzero(np.append(trips[events.trips][self._runs] & berths[events.berths], True))
            for trips, berths in rules.required
        ]
        self._shape = 2 ** len(rules.required), len(source.berths)
        self.arrivals: dict[int, Integers] = {}
        self.max_cost, self.max_penalty_s = NEVER // 2, NEVER  # the caller may lower them

    def iter_rounds(self) -> Iterator[tuple[int, Integers]]:
        """Yield each penalty, and the new arrivals by berth that satisfy all requirements."""
        pending: dict[int, Integers] = {}
        for berth, (time, penalty_s) in self._starts.items():
            if penalty_s not in pending:
                pending[penalty_s] = np.full(self._shape, NEVER)
            pending[penalty_s][0, berth] = time
        best_ready, best_arrivals = np.full((2, *self._shape), NEVER)
        ridden_from = np.tile(self._last_events, (self._shape[0], 1))
        while pending and (penalty_s := min(pending)) <= self.max_penalty_s:
            ready = pending.pop(penalty_s)
            is_new = (ready < best_ready) & (ready + penalty_s <= self.max_cost)
            if not (is_new := is_new & self._is_berth_allowed).any():
                continue
            best_ready = np.minimum(best_ready, ready)
            on_board_from = np.minimum(
                ridden_from, self._board_runs(np.where(is_new, ready, NEVER))
            )
            self.arrivals[penalty_s] = arrivals = self._alight(on_board_from, ridden_from)
            ridden_from = on_board_from
            yield penalty_s, arrivals[-1]
            for state, times in enumerate(arrivals):
                edges = np.flatnonzero((times < best_arrivals[state])[self._from_berths])
                for extra_s in np.flatnonzero(np.bincount(self._penalties_s[edges])).tolist():
                    subset = edges[self._penalties_s[edges] == extra_s]
                    ready = pending.setdefault(penalty_s + extra_s, np.full(self._shape, NEVER))
                    ready_times = times[self._from_berths[subset]] + self._durations_s[subset]
                    np.minimum.at(ready[state], self._to_berths[subset], ready_times)
            best_arrivals = np.minimum(best_arrivals, arrivals)

    def list_rides(self, penalty_s: int, berth: int) -> list[Ride]:
        """Return in chronological order the rides of one journey to a final arrival label."""
        events, rides = self._events, []
        for segments in self._trace_journey(penalty_s, berth, self._shape[0] - 1)[
            :: self._direction
        ]:
            for position, (run, from_event, to_event) in enumerate(segments[:: self._direction]):
                stop_times = events.runs[run].stop_times[:: self._direction]
                ridden = stop_times[
                    from_event - events.bounds[run] : to_event - events.bounds[run] + 1
                ]
                rides.append(Ride(events.runs[run], ridden[:: self._direction], position > 0))
        return rides

    def _trace_journey(self, penalty_s: int, berth: int, state: int) -> list[list[Segment]]:
        """Return one journey to an arrival label, as the segments of each vehicle."""
        events = self._events
        is_arrival = events.arrivals == self.arrivals[penalty_s][state, berth]
        for event in np.flatnonzero(is_arrival & (events.berths == berth)).tolist():
            for segments in self._iter_vehicle_rides(event):
                passed = sum(
                    1 << bit
                    for bit, required in enumerate(self._required_events)
                    if any(required[required.searchsorted(x)] <= y for _, x, y in segments)
                )
                start = segments[0].from_event
                start_berth, departure = int(events.berths[start]), events.departures[start]
                time, start_penalty_s = self._starts.get(start_berth, (NEVER, 0))
                if not state & ~passed and time <= departure and start_penalty_s == penalty_s:
                    return [segments]
                for edge in np.flatnonzero(self._to_berths == start_berth).tolist():
                    previous_s = penalty_s - int(self._penalties_s[edge])
                    label = state & ~passed, int(self._from_berths[edge])
                    labels = self.arrivals.get(previous_s)
                    if labels is not None and labels[label] + self._durations_s[edge] <= departure:
                        return [*self._trace_journey(previous_s, label[1], label[0]), segments]
        raise AssertionError(f"No journey leads to berth {berth} with a penalty of {penalty_s} s.")

    def _iter_vehicle_rides(self, to_event: int) -> Iterator[list[Segment]]:
        """Yield every way to board one vehicle and be on it at `to_event`."""
        bounds, run = self._events.bounds, int(self._runs[to_event])
        rides = [[Segment(run, int(bounds[run]), to_event)]] if self._is_run_allowed[run] else []
        for ride in rides:
            first = ride[0]
            for event in reversed(range(first.from_event, first.to_event)):
                if self._is_berth_allowed[self._events.berths[event]]:
                    yield [first._replace(from_event=event), *ride[1:]]
            if len(ride) < MAX_THROUGH_RUNS:
                for run in self._pairs[self._pairs[:, 1] == first.run, 0].tolist():
                    rides.append(
                        [Segment(run, int(bounds[run]), int(self._last_events[run])), *ride]
                    )

    def _board_runs(self, ready: Integers) -> Integers:
        """Return by state and run the first event that the rider can leave on board."""
        events, (from_runs, to_runs) = self._events, self._pairs.T
        boarded = np.full((len(ready), len(events.runs)), NEVER)
        for state, times in enumerate(ready):
            boardings = np.flatnonzero(times.take(events.berths) <= events.departures)
            np.minimum.at(boarded[state], self._runs.take(boardings), boardings)
        boarded[:, ~self._is_run_allowed] = NEVER
        result = boarded = self._apply_requirements(boarded)
        for _ in range(MAX_THROUGH_RUNS - 1):
            states, pairs = np.nonzero(boarded[:, from_runs] < NEVER)
            boarded = np.full_like(boarded, NEVER)
            boarded[states, to_runs[pairs]] = events.bounds[to_runs[pairs]]
            result = np.minimum(result, self._apply_requirements(boarded))
        return result

    def _apply_requirements(self, boarded: Integers) -> Integers:
        """Advance each rider's state, in place, at the required events that the run passes."""
        for state, from_events in enumerate(boarded):
            for bit, required in enumerate(self._required_events):
                runs = np.flatnonzero(from_events < NEVER)
                reached = required[required.searchsorted(from_events[runs])]
                leaving = np.maximum(reached - 1, from_events[runs])
                leaving[reached > self._last_events[runs]] = NEVER
                np.minimum.at(boarded[state | 1 << bit], runs, leaving)
        return boarded

    def _alight(self, on_board_from: Integers, ridden_from: Integers) -> Integers:
        """Return the earliest arrivals at the events that earlier rounds did not reach."""
        arrivals = np.full(self._shape, NEVER)
        for state, (starts, ends) in enumerate(zip(on_board_from, ridden_from, strict=True)):
            counts = ends - starts
            rows = np.arange(counts.sum()) + np.repeat(ends + 1 - np.cumsum(counts), counts)
            np.minimum.at(arrivals[state], self._events.berths[rows], self._events.arrivals[rows])
        return np.where(self._is_berth_allowed, arrivals, NEVER)
