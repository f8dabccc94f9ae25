"""The stop events of a `ReferenceFeed` in a time window, as flat arrays for the brute force."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from tests.support.timetable_reference_feed import ReferenceFeed, TripInstance
from tests.support.timetable_reference_rules import ThroughRules, WalkRules

Integers = NDArray[np.int64]
NEVER = 2**50


@dataclass(frozen=True)
class Events:
    """Every stop of every run, ordered by run. A backward search reverses and negates them."""

    runs: NDArray[np.object_]  # of TripInstance
    trips: Integers  # by run
    bounds: Integers  # the first event of each run, then the event count
    through_pairs: Integers  # rows of two runs
    berths: Integers
    arrivals: Integers  # with the headway added; NEVER if the rider cannot alight
    departures: Integers  # -NEVER if the rider cannot board

    def reverse(self) -> "Events":
        return Events(
            self.runs[::-1],
            self.trips[::-1],
            self.bounds[-1] - self.bounds[::-1],
            len(self.runs) - 1 - self.through_pairs[:, ::-1],
            self.berths[::-1].copy(),
            -self.departures[::-1],
            -self.arrivals[::-1],
        )


class EventSource:
    def __init__(self, feed: ReferenceFeed, walks: WalkRules) -> None:
        self._feed, self._walks, self._through_rules = feed, walks, ThroughRules(feed)
        self.trips = list(feed.stop_times)
        self.trip_indices = {trip: index for index, trip in enumerate(self.trips)}
        self.berths = sorted(
            {
                walks.get_berth(x.stop, trip)
                for trip, items in feed.stop_times.items()
                for x in items
            }
        )
        self._berth_indices = {berth: index for index, berth in enumerate(self.berths)}
        self.berths_by_stop: dict[str, list[int]] = defaultdict(list)
        for index, (stop, _) in enumerate(self.berths):
            self.berths_by_stop[stop].append(index)
        transfers = [
            (start, end, *transfer)
            for from_stop, to_stop in walks.iter_transfer_stops()
            for start, end in product(self.berths_by_stop[from_stop], self.berths_by_stop[to_stop])
            for transfer in [walks.compute_transfer(self.berths[start], self.berths[end])]
            if transfer.duration_s < math.inf
        ]
        # Rows of from berth, to berth and duration.
        self.transfers = np.array([row[:3] for row in transfers], np.int64).T.copy()
        self._transfer_distances_m = [row[3] for row in transfers]
        self.get_transfer_penalties_s = cache(self._compute_transfer_penalties_s)
        self._get_trip_rows = cache(self._build_trip_rows)
        self._get_day = lru_cache(maxsize=8)(self._build_day)

    def select_events(self, dates: Sequence[date], start_time: float, end_time: float) -> Events:
        """Return the runs of the service days `dates` that overlap the given period."""
        parts, pairs, lengths = [], [], list[Integers]()
        for day, spans in map(self._get_day, dates):
            is_selected = (spans[0] <= end_time) & (spans[1] >= start_time)
            new_indices = sum(map(len, lengths)) + np.cumsum(is_selected) - 1
            pairs.append(new_indices[day.through_pairs[is_selected[day.through_pairs].all(axis=1)]])
            lengths.append(counts := np.diff(day.bounds)[is_selected])
            shifts = day.bounds[:-1][is_selected] - (np.cumsum(counts) - counts)
            rows = np.arange(counts.sum()) + np.repeat(shifts, counts)
            columns = (column.take(rows) for column in (day.berths, day.arrivals, day.departures))
            parts.append((day.runs[is_selected], day.trips[is_selected], *columns))
        runs, trips, berths, arrivals, departures = map(np.concatenate, zip(*parts, strict=True))
        bounds = np.append(0, np.cumsum(np.concatenate(lengths)))
        return Events(runs, trips, bounds, np.vstack(pairs), berths, arrivals, departures)

    def is_through_pair(self, first: TripInstance, second: TripInstance) -> bool:
        day, _ = self._get_day(first.service_day)
        return any(pair == [first, second] for pair in day.runs[day.through_pairs].tolist())

    def _build_day(self, day: date) -> tuple[Events, Integers]:
        """Return the day's events, and two rows of each run's start and end times."""
        runs = self._feed.get_trip_instances(day)
        blocks = [self._get_trip_rows(run.trip) for run in runs]
        counts = np.array(list(map(len, blocks)), np.int64)
        rows = np.vstack([np.zeros((0, 5), np.int32), *blocks]).astype(np.int64)
        berths, arrivals, departures, can_board, can_alight = rows.T
        timings = np.array([run[3:] for run in runs], np.int64).reshape(-1, 4).T
        offsets_s, headways_s = np.repeat(timings[:2], counts, axis=1)
        events = Events(
            np.fromiter(runs, object, len(runs)),
            np.array([self.trip_indices[run.trip] for run in runs], np.int64),
            np.append(0, np.cumsum(counts)),
            np.array(self._through_rules.find_pairs(runs), np.int64).reshape(-1, 2),
            berths.copy(),
            np.where(can_alight, arrivals + offsets_s + headways_s, NEVER),
            np.where(can_board, departures + offsets_s, -NEVER),
        )
        return events, timings[2:]

    def _build_trip_rows(self, trip: str) -> NDArray[np.int32]:
        rows = np.array(
            [
                (self._berth_indices[self._walks.get_berth(item.stop, trip)], *item[1:])
                for item in self._feed.stop_times[trip]
            ],
            np.int32,
        )
        rows[-1, 3] = rows[0, 4] = False  # Nobody boards at the last stop or alights at the first.
        return rows

    def _compute_transfer_penalties_s(self, comfortable_m: float) -> Integers:
        compute_penalty_s = self._walks.compute_walk_penalty_s
        return np.array([compute_penalty_s(x, comfortable_m) for x in self._transfer_distances_m])
