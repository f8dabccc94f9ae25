"""Derivation of a timetable with real-time changes, which queries treat like any other."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voicebot.transit.arrays import IntArray, expand_ranges
from voicebot.transit.fifo import partition_fifo_runs
from voicebot.transit.realtime.changes import AddedRun, RunChanges, StopLayout
from voicebot.transit.realtime.message import iterate_cooperatively
from voicebot.transit.timetable import NO_INFORMATION, UNKNOWN, Calendar, Timetable, Trips

_Columns = dict[str, NDArray[Any]]  # by field name of `Patterns`
_PICKUP_FLAGS = ("pickup_allowed", "pickup_requires_booking", "pickup_on_request")
_DROP_OFF_FLAGS = ("drop_off_allowed", "drop_off_requires_booking", "drop_off_on_request")
# The value of each copied column for the stops of a new trip.
_STOP_COLUMN_DEFAULTS = dict.fromkeys([*_PICKUP_FLAGS, *_DROP_OFF_FLAGS], 0) | {
    "pickup_allowed": 1,
    "drop_off_allowed": 1,
    "pattern_stop_node": 0,
    "pattern_stop_route": 0,
    "pattern_stop_headsign": 0,
    "pattern_stop_sequence": UNKNOWN,
}


def apply_changes(timetable: Timetable, changes: RunChanges) -> Timetable:
    """Return `timetable` with `changes`. Its stops, routes, trips and runs keep their indices.

    A removed run gets a service without that date. Added runs form new patterns, which come first
    because earlier patterns have higher run indices.
    """
    if not (changes.removed or changes.added):
        return timetable
    patterns = timetable.patterns
    groups, new_columns = _build_time_columns(changes.added)
    added_runs = [run for group in reversed(groups) for run in group]
    days = sorted({run.day for run in added_runs})
    calendar, services = _extend_calendar(timetable, days, changes.removed)
    service_by_day = {day: len(timetable.calendar.starts) + i for i, day in enumerate(days)}
    trip_ids, trips, run_trips = _extend_trips(timetable, added_runs)

    layouts, headsigns = [group[0].layout for group in groups], list(timetable.headsigns)
    new_columns |= _build_stop_columns(timetable, layouts, headsigns)
    run_counts = np.array([len(group) for group in groups], np.int64)
    stop_counts = [layout.stop_count for layout in layouts]
    first_runs = len(services) + len(added_runs) - run_counts.cumsum()
    new_columns["pattern_stop_first_run"] = np.repeat(first_runs, stop_counts)
    new_columns["pattern_stop_run_count"] = np.repeat(run_counts, stop_counts)
    patterns = replace(
        patterns,
        scheduled_departures=patterns.departures,
        is_predicted=np.zeros(len(patterns.departures), bool),
        trip_instance_trip=_append(patterns.trip_instance_trip, run_trips),
        trip_instance_service=_append(services, (service_by_day[run.day] for run in added_runs)),
        trip_instance_headway_s=_append(
            patterns.trip_instance_headway_s, (run.headway_s for run in added_runs)
        ),
    )
    columns = {
        name: np.concatenate(
            [values.astype(getattr(patterns, name).dtype), getattr(patterns, name)]
        )
        for name, values in new_columns.items()
    }
    return replace(
        timetable,
        patterns=replace(patterns, **columns),
        calendar=calendar,
        trip_ids=trip_ids,
        trips=trips,
        headsigns=tuple(headsigns),
    )


def _append(array: NDArray[Any], values: Iterable[Any]) -> NDArray[Any]:
    return np.append(array, np.fromiter(values, array.dtype))


def _build_time_columns(runs: Sequence[AddedRun]) -> tuple[list[list[AddedRun]], _Columns]:
    """Return the runs of each new pattern, in FIFO order, and the columns of their times."""
    names = ["arrivals", "departures", "scheduled_departures", "is_predicted"]
    runs_by_layout: dict[StopLayout, list[AddedRun]] = defaultdict(list)
    for run in runs:
        runs_by_layout[run.layout].append(run)
    groups, blocks = [], [np.zeros((len(names), 0), np.int32)]
    for candidates in iterate_cooperatively(runs_by_layout.values()):
        times = np.array(
            [[getattr(run.times, name) for name in names] for run in candidates], np.int32
        )
        headways_s = np.array([run.headway_s for run in candidates])
        for rows in partition_fifo_runs(times[:, :2].reshape(len(times), -1), headways_s):
            groups.append([candidates[row] for row in rows])
            blocks.append(times[rows].transpose(1, 2, 0).reshape(len(names), -1))
    return groups, dict(zip(names, np.hstack(blocks), strict=True))


def _build_stop_columns(
    timetable: Timetable, layouts: list[StopLayout], headsigns: list[str]
) -> _Columns:
    """Return the columns by pattern stop, and append the new headsigns to `headsigns`."""
    templates = np.array([layout.template for layout in layouts], np.int64)
    stop_counts = np.array([layout.stop_count for layout in layouts], np.int64)
    rows, sources = expand_ranges(templates, stop_counts)
    is_new, columns = templates[rows] == UNKNOWN, {}
    for name, default in _STOP_COLUMN_DEFAULTS.items():
        columns[name] = getattr(timetable.patterns, name).take(sources, mode="clip")
        columns[name][is_new] = default
    ends = stop_counts.cumsum()
    for layout, end in iterate_cooperatively(zip(layouts, ends.tolist(), strict=True)):
        start = end - layout.stop_count
        for position, stop in layout.stops:
            columns["pattern_stop_node"][start + position] = stop
        for position in layout.skipped_positions:
            for name in (*_PICKUP_FLAGS, *_DROP_OFF_FLAGS):
                columns[name][start + position] = False
        if layout.route_index != UNKNOWN:
            columns["pattern_stop_route"][start:end] = layout.route_index
        if layout.headsign:
            if layout.headsign not in headsigns:
                headsigns.append(layout.headsign)
            columns["pattern_stop_headsign"][start:end] = headsigns.index(layout.headsign)
    columns["pickup_allowed"][ends - 1] = columns["drop_off_allowed"][ends - stop_counts] = False
    return columns


def _extend_trips(
    timetable: Timetable, runs: list[AddedRun]
) -> tuple[tuple[str, ...], Trips, list[int]]:
    """Return the trip ids and attributes with the new trips, and the trip index of each run."""
    trips, run_trips = timetable.trips, []
    new_runs: list[AddedRun] = []
    for run in runs:
        run_trips.append(len(timetable.trip_ids) + len(new_runs) if run.new_trip_id else run.trip)
        new_runs += [run] if run.new_trip_id else []

    def extend_column(column: IntArray, defaults: Iterable[int]) -> IntArray:
        pairs = zip(new_runs, defaults, strict=True)
        return _append(
            column, (default if run.trip == UNKNOWN else column[run.trip] for run, default in pairs)
        )

    trips = replace(
        trips,
        direction=extend_column(trips.direction, (run.layout.direction for run in new_runs)),
        wheelchair=extend_column(trips.wheelchair, [NO_INFORMATION] * len(new_runs)),
        bicycle=extend_column(trips.bicycle, [NO_INFORMATION] * len(new_runs)),
        block=_append(trips.block, [UNKNOWN] * len(new_runs)),
    )
    return timetable.trip_ids + tuple(str(run.new_trip_id) for run in new_runs), trips, run_trips


def _extend_calendar(
    timetable: Timetable, days: list[date], removed_runs: set[tuple[int, date]]
) -> tuple[Calendar, IntArray]:
    """Return the calendar with new services, and the service of each scheduled run.

    The first new services are active on one of `days` each. The others lack the removed dates.
    """
    calendar, services = timetable.calendar, timetable.patterns.trip_instance_service.copy()
    removed_days: dict[int, set[int]] = defaultdict(set)
    for run, day in removed_runs:
        removed_days[run].add(day.toordinal())
    runs_by_variant: dict[tuple[int, tuple[int, ...]], list[int]] = defaultdict(list)
    for run, ordinals in removed_days.items():
        runs_by_variant[int(services[run]), tuple(sorted(ordinals))].append(run)

    service_count = len(calendar.starts)
    sources = [0] * len(days)
    exceptions = [(service_count + i, day.toordinal(), True) for i, day in enumerate(days)]
    for (source, removed), runs in sorted(runs_by_variant.items()):
        services[runs] = service = service_count + len(sources)
        sources.append(source)
        rows = calendar.exception_service == source
        adds_by_day = dict(
            zip(calendar.exception_day[rows], calendar.exception_adds[rows], strict=True)
        )
        adds_by_day |= dict.fromkeys(removed, False)
        exceptions += [(service, ordinal, adds) for ordinal, adds in adds_by_day.items()]
    weekdays = calendar.weekdays[sources]
    weekdays[: len(days)] = False
    calendar = replace(
        calendar,
        weekdays=np.vstack([calendar.weekdays, weekdays]),
        starts=_append(calendar.starts, calendar.starts[sources]),
        ends=_append(calendar.ends, calendar.ends[sources]),
        exception_service=_append(calendar.exception_service, (row[0] for row in exceptions)),
        exception_day=_append(calendar.exception_day, (row[1] for row in exceptions)),
        exception_adds=_append(calendar.exception_adds, (row[2] for row in exceptions)),
    )
    return calendar, services
