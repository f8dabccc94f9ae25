"""Interpretation of TripUpdates by their schedule relationship."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from google.transit.gtfs_realtime_pb2 import TripDescriptor

from voicebot.transit.realtime.added_trips import build_added_run
from voicebot.transit.realtime.changes import AddedRun, RunChanges, StopLayout
from voicebot.transit.realtime.message import (
    Proto,
    RealtimeMessage,
    decode_text,
    iterate_cooperatively,
)
from voicebot.transit.realtime.predictions import locate_updates, predict_times
from voicebot.transit.realtime.run_index import (
    MAX_DELAY_S,
    RunIndex,
    RunMatch,
    parse_start_date,
    parse_start_time_s,
)

_CANCELLATIONS = (TripDescriptor.CANCELED, TripDescriptor.DELETED)
_ADDITIONS = (TripDescriptor.ADDED, TripDescriptor.NEW)


def read_trip_updates(messages: Sequence[RealtimeMessage], runs: RunIndex) -> RunChanges:
    """Return the changes. Of several updates for a run, a cancellation wins, or else the first."""
    reader = _TripUpdateReader(runs)
    for update, now in iterate_cooperatively(_iter_trip_updates(messages)):
        reader.changes.update_count += 1
        reader.changes.matched_count += reader.read_update(update, now)
    reader.changes.added = [run for run in reader.run_by_key.values() if run]
    return reader.changes


def _iter_trip_updates(messages: Sequence[RealtimeMessage]) -> Iterator[tuple[Proto, int]]:
    for message in messages:
        for entity in message.feed.entity:
            if entity.HasField("trip_update") and not entity.is_deleted:
                yield entity.trip_update, message.timestamp


class _TripUpdateReader:
    def __init__(self, runs: RunIndex) -> None:
        self._runs, self._patterns = runs, runs.timetable.patterns
        self.changes = RunChanges()
        # The key of a new trip is its id, day and start time. A cancelled run maps to None.
        self.run_by_key: dict[RunMatch | tuple[str | None, date, int | None], AddedRun | None] = {}

    def read_update(self, update: Proto, now: int) -> bool:
        """Record the effect of `update`, and return whether it matches the timetable."""
        descriptor, runs = update.trip, self._runs
        relationship = descriptor.schedule_relationship
        if relationship == TripDescriptor.DUPLICATED:
            return self._add_new_run(self._copy_run(update, update.trip_properties, now))
        if relationship in _ADDITIONS and not runs.get_runs(descriptor.trip_id):
            return self._add_new_run(build_added_run(update, now, runs))
        match = runs.match_run(descriptor, now, _find_event_time(update))
        if relationship in _ADDITIONS and not self._is_same_start(match, descriptor):
            # Before DUPLICATED existed, a copy was ADDED with the scheduled trip's id.
            run = self._copy_run(update, descriptor, now) or build_added_run(update, now, runs)
            return self._add_new_run(run)
        if match is None:
            return False
        if relationship in _CANCELLATIONS:
            self.run_by_key[match] = None
        else:
            if relationship == TripDescriptor.REPLACEMENT:
                run = build_added_run(update, now, runs, match.run)
            else:
                run = self._predict_run(update, match)
            if run is None or not (
                any(run.times.is_predicted) or run.layout.stops or run.layout.skipped_positions
            ):
                return True
            self.run_by_key.setdefault(match, run)
        self.changes.removed.add((match.run, match.day))
        return True

    def _is_same_start(self, match: RunMatch | None, descriptor: Proto) -> bool:
        return match is not None and parse_start_time_s(descriptor) in (
            None,
            self._runs.start_s[match.run],
        )

    def _add_new_run(self, run: AddedRun | None) -> bool:
        if run:
            is_scheduled_id = run.new_trip_id in self._runs.trip_index_by_id
            start_s = run.times.scheduled_departures[0] if is_scheduled_id else None
            self.run_by_key.setdefault((run.new_trip_id, run.day, start_s), run)
        return run is not None

    def _copy_run(self, update: Proto, properties: Proto, now: int) -> AddedRun | None:
        """Return the scheduled trip with the id, date and start time in `properties`."""
        runs, start_s = self._runs, parse_start_time_s(properties)
        originals = runs.get_runs(update.trip.trip_id)
        day = parse_start_date(properties) or runs.get_local_date(now)
        first_day, last_day = runs.timetable.calendar.date_range
        if (
            not (originals and properties.trip_id and first_day <= day <= last_day)
            or start_s is None
        ):
            return None
        match = RunMatch(originals[0], day, start_s - int(runs.start_s[originals[0]]))
        return replace(
            self._predict_run(update, match), new_trip_id=decode_text(properties.trip_id)
        )

    def _predict_run(self, update: Proto, match: RunMatch) -> AddedRun:
        runs, pattern = self._runs, self._runs.get_run_stops(match.run)
        arrivals, departures = runs.get_run_times(match.run)
        if match.shift_s:
            arrivals, departures = (
                [time_s + match.shift_s for time_s in column] for column in (arrivals, departures)
            )
        updates, assigned_stops = locate_updates(update.stop_time_update, pattern, runs)
        has_delay = update.HasField("delay") and abs(update.delay) <= MAX_DELAY_S
        times = predict_times(
            arrivals,
            departures,
            updates,
            update.delay if has_delay else None,
            runs.get_origin_s(match.day),
        )
        layout = StopLayout(
            pattern.start,
            len(arrivals),
            tuple(assigned_stops.items()),
            tuple(times.skipped_positions),
            decode_text(update.trip_properties.trip_headsign),
        )
        headway_s = (
            0 if any(times.is_predicted) else self._patterns.trip_instance_headway_s[match.run]
        )
        trip = int(self._patterns.trip_instance_trip[match.run])
        return AddedRun(layout, match.day, times, trip, headway_s=int(headway_s))


def _find_event_time(update: Proto) -> int | None:
    """Return the absolute time of the first StopTimeUpdate, if it has one."""
    for stop_update in update.stop_time_update[:1]:
        return stop_update.departure.time or stop_update.arrival.time or None
    return None
