"""Resolution of a TripDescriptor to a run of the timetable on one service day."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from voicebot.transit.gtfs.fields import parse_date_ordinal, parse_time_s
from voicebot.transit.realtime.message import Proto, decode_text, iterate_cooperatively
from voicebot.transit.timetable_index import TimetableIndex, compute_time_origin_s

MAX_DELAY_S = 12 * 3600
# Without a date or a time, an update refers to a run that ended or starts within these limits.
_MAX_PAST_S, _MAX_FUTURE_S = 3 * 3600, 6 * 3600


class RunMatch(NamedTuple):
    run: int
    day: date
    shift_s: int = 0  # the actual start of a headway-based run minus its nominal start


@dataclass(frozen=True)
class PatternStops:
    """The stops of one pattern, by position."""

    start: int  # the first pattern stop
    stops: tuple[int, ...]
    stop_ids: tuple[str, ...]
    position_by_sequence: dict[int, int]


def parse_start_date(descriptor: Proto) -> date | None:
    """Return `descriptor.start_date`, or None if it is absent or invalid."""
    ordinal = _parse_optional(parse_date_ordinal, descriptor.start_date)
    return date.fromordinal(ordinal) if ordinal else None


def parse_start_time_s(descriptor: Proto) -> int | None:
    return _parse_optional(parse_time_s, descriptor.start_time)


def _parse_optional(parse: Callable[[str], int], text: str) -> int | None:
    try:
        return parse(decode_text(text)) if text else None
    except ValueError:
        return None


class RunIndex:
    """Lookups in the scheduled timetable, shared by all snapshots. Arrays are indexed by run."""

    def __init__(self, index: TimetableIndex) -> None:
        self.index, self.timetable = index, index.timetable
        timetable, patterns = self.timetable, self.timetable.patterns
        self.trip_index_by_id = {
            id_: i for i, id_ in iterate_cooperatively(enumerate(timetable.trip_ids))
        }
        self.route_index_by_id = {route.id: i for i, route in enumerate(timetable.routes)}
        starts = index.pattern_starts[::-1]  # Later patterns have lower run indices.
        self._pattern_start = starts.repeat(patterns.pattern_stop_run_count[starts])
        runs = np.arange(len(self._pattern_start))
        self.route = patterns.pattern_stop_route[self._pattern_start]
        self.start_s = patterns.departures[index.get_time_indices(self._pattern_start, runs)]
        last_stops = index.last[self._pattern_start]
        self._end_s = patterns.arrivals[index.get_time_indices(last_stops, runs)]
        self._runs_by_trip = np.argsort(patterns.trip_instance_trip, kind="stable")
        run_counts = np.bincount(patterns.trip_instance_trip, minlength=len(timetable.trip_ids))
        self._trip_offsets = np.append(0, run_counts.cumsum())
        self.get_origin_s = lru_cache(32)(partial(compute_time_origin_s, zone=timetable.zone))
        self.get_pattern_stops = cache(self._build_pattern_stops)

    def get_runs(self, trip_id: str) -> list[int]:
        if (trip := self.trip_index_by_id.get(trip_id)) is None:
            return []
        start, end = self._trip_offsets[trip : trip + 2]
        runs: list[int] = self._runs_by_trip[start:end].tolist()
        return runs

    def get_run_stops(self, run: int) -> PatternStops:
        return self.get_pattern_stops(int(self._pattern_start[run]))

    def get_run_times(self, run: int) -> tuple[list[int], list[int]]:
        """Return the scheduled arrivals and departures of `run`."""
        patterns, start = self.timetable.patterns, self._pattern_start[run]
        first = self.index.get_time_indices(np.array(start), run)
        step = patterns.pattern_stop_run_count[start]
        times = slice(first, first + step * (self.index.last[start] - start) + 1, step)
        return patterns.arrivals[times].tolist(), patterns.departures[times].tolist()

    def get_local_date(self, timestamp: int) -> date:
        return datetime.fromtimestamp(timestamp, self.timetable.zone).date()

    def match_run(self, descriptor: Proto, now: int, event_time: int | None) -> RunMatch | None:
        """Return the one run that `descriptor` identifies in a message with the timestamp `now`.

        `event_time` is an absolute time from the update. It or `now` selects the service day if
        `start_date` is absent, or is a day off, as some agencies give it after midnight.
        """
        start_s = parse_start_time_s(descriptor)
        runs = self.get_runs(descriptor.trip_id) or self._find_runs_by_start(descriptor, start_s)
        if day := parse_start_date(descriptor):
            match = self._match_on_day(runs, day, start_s)
            if event_time is None or (
                match and abs(self._measure_gap_s(match, event_time)) <= MAX_DELAY_S
            ):
                return match
        today = self.get_local_date(now)
        match = self._match_on_day(runs, today, start_s)
        if match and abs(self._measure_gap_s(match, event_time or now)) <= _MAX_PAST_S:
            return match
        matches = list(self._match_around_day(runs, today, start_s))
        if not matches:
            return None
        nearest = min(matches, key=lambda match: abs(self._measure_gap_s(match, event_time or now)))
        gap_s = self._measure_gap_s(nearest, event_time or now)
        if event_time:
            return nearest if abs(gap_s) <= MAX_DELAY_S else None
        if -_MAX_PAST_S <= gap_s <= _MAX_FUTURE_S:
            return nearest
        return match

    def _find_runs_by_start(self, descriptor: Proto, start_s: int | None) -> list[int]:
        route = self.route_index_by_id.get(descriptor.route_id)
        if route is None or start_s is None or not descriptor.HasField("direction_id"):
            return []
        runs = np.flatnonzero((self.start_s == start_s) & (self.route == route))
        trips = self.timetable.patterns.trip_instance_trip[runs]
        matches: list[int] = runs[
            self.timetable.trips.direction[trips] == descriptor.direction_id
        ].tolist()
        return matches

    def _match_around_day(
        self, runs: list[int], day: date, start_s: int | None
    ) -> Iterator[RunMatch]:
        for offset in range(-self.index.span_days, 2):
            if match := self._match_on_day(runs, day + timedelta(days=offset), start_s):
                yield match

    def _match_on_day(self, runs: list[int], day: date, start_s: int | None) -> RunMatch | None:
        patterns, is_active = self.timetable.patterns, self.index.get_active_services(day)
        runs = [run for run in runs if is_active[patterns.trip_instance_service[run]]]
        if len(runs) == 1 and (start_s is None or not patterns.trip_instance_headway_s[runs[0]]):
            return RunMatch(runs[0], day)
        if not runs or start_s is None:
            return None
        shifts_s = start_s - self.start_s[runs]
        if np.count_nonzero(shifts_s == 0) > 1:
            return None
        nearest = int(np.abs(shifts_s).argmin())
        run, shift_s = runs[nearest], int(shifts_s[nearest])
        # Only a headway-based run may start at a time other than its nominal one.
        is_near = abs(shift_s) <= patterns.trip_instance_headway_s[run]
        return RunMatch(run, day, shift_s) if is_near else None

    def _measure_gap_s(self, match: RunMatch, timestamp: int) -> int:
        """Return the time from `timestamp` to the run: 0 while it runs, and negative after it."""
        time_s = timestamp - self.get_origin_s(match.day)
        return min(max(time_s, int(self.start_s[match.run])), int(self._end_s[match.run])) - time_s

    def _build_pattern_stops(self, start: int) -> PatternStops:
        pattern_stops = slice(start, self.index.last[start] + 1)
        stops = tuple(self.index.stop[pattern_stops].tolist())
        sequences = self.timetable.patterns.pattern_stop_sequence[pattern_stops].tolist()
        return PatternStops(
            start,
            stops,
            tuple(self.timetable.stops[stop].id for stop in stops),
            {sequence: position for position, sequence in enumerate(sequences)},
        )
