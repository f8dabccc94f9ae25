"""Expansion of frequency-based trips, and grouping of runs into RAPTOR patterns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from voicebot.common.errors import InputError
from voicebot.transit.arrays import IntArray, TimeArray
from voicebot.transit.fifo import partition_fifo_runs
from voicebot.transit.gtfs import fields
from voicebot.transit.gtfs.fields import FeedWarnings, parse_cell
from voicebot.transit.gtfs.informational import parse_optional_cell, read_extended_rows
from voicebot.transit.gtfs.source import FeedSource
from voicebot.transit.gtfs.stop_time_cells import MAX_STOP_TIMES
from voicebot.transit.gtfs.stop_times import BY_PHONE, NOT_SERVED, ON_REQUEST, StopTimes
from voicebot.transit.gtfs.trips import TripTable
from voicebot.transit.timetable import Patterns

MAX_FREQUENCY_TRIPS = 5_000_000
_parse_exact_times = fields.make_enum_parser(0, 1)

# By trip index: spans of departure times at the first stop, each with its headway if the times
# are approximate, and otherwise with 0.
Frequencies = Mapping[int, Sequence[tuple[range, int]]]


def read_frequencies(
    source: FeedSource, trip_ids: Sequence[str], warnings: FeedWarnings
) -> Frequencies:
    index_by_id = {trip: i for i, trip in enumerate(trip_ids)}
    departures: dict[int, list[tuple[range, int]]] = defaultdict(list)
    columns = ["trip_id", "start_time", "end_time", "headway_secs"]
    for row in read_extended_rows(
        source, "frequencies.txt", columns, (), ["exact_times"], warnings
    ):
        start = parse_cell(row, "start_time", fields.parse_time_s)
        end = parse_cell(row, "end_time", fields.parse_time_s)
        headway = parse_cell(row, "headway_secs", fields.parse_unsigned_integer)
        if headway == 0 or end < start:
            raise row.make_error("headway_secs must be above 0, and end_time after start_time.")
        if (trip := index_by_id.get(row["trip_id"])) is not None:
            is_exact = parse_optional_cell(row, "exact_times", _parse_exact_times, warnings)
            span = range(start, max(end, start + 1), headway)
            departures[trip].append((span, 0 if is_exact else headway))
        else:
            warnings.add_warning("frequencies with an unknown or unusable trip_id", row["trip_id"])
    for trip, spans in departures.items():
        ordered = sorted({span for span, _ in spans}, key=lambda span: span.start)
        if any(previous[-1] > following.start for previous, following in pairwise(ordered)):
            warnings.add_warning("trips whose frequencies overlap", trip_ids[trip])
    return dict(departures)


def build_patterns(
    times: StopTimes,
    nodes: IntArray,
    trips: TripTable,
    frequencies: Frequencies,
) -> Patterns:
    _check_size(times, frequencies)
    is_trip_start = times.is_trip_start
    pickup_allowed = (times.pickup != NOT_SERVED) & ~np.roll(is_trip_start, -1)
    drop_off_allowed = (times.drop_off != NOT_SERVED) & ~is_trip_start
    flags = pickup_allowed * 32 + drop_off_allowed * 16 + times.pickup * 4 + times.drop_off
    # Type 1 makes no difference at the end of a trip where it is implied.
    flags -= (times.pickup == NOT_SERVED) * 4 + (times.drop_off == NOT_SERVED)
    stop_attributes = nodes * 64 + flags, times.headsign, times.sequence
    trip_attributes = np.column_stack(
        [trips.route, trips.direction, trips.wheelchair, trips.bicycle]
    )
    starts_by_signature: dict[tuple[int, bytes], list[int]] = defaultdict(list)
    for start, end in pairwise([*np.flatnonzero(is_trip_start).tolist(), len(nodes)]):
        signature = b"".join(column[start:end].tobytes() for column in stop_attributes)
        signature += trip_attributes[times.trip[start]].tobytes()
        starts_by_signature[end - start, signature].append(start)

    pattern_rows, runs, headways, arrivals, departures = [], [], [], [], []
    for (stop_count, _), starts in starts_by_signature.items():
        rows = np.add.outer(starts, np.arange(stop_count))
        run_trips, run_headways, run_times = _expand_frequencies(times, rows, frequencies)
        for pattern in partition_fifo_runs(run_times, run_headways):
            pattern_rows.append(rows[0])
            runs.append(run_trips[pattern])
            headways.append(run_headways[pattern])
            arrival, departure = np.hsplit(run_times[pattern], 2)
            arrivals.append(arrival.T.ravel())
            departures.append(departure.T.ravel())

    stop_rows, run_trip = np.concatenate(pattern_rows), np.concatenate(runs[::-1])
    lengths, run_counts = list(map(len, pattern_rows)), np.array(list(map(len, runs)))
    return Patterns(
        pattern_stop_node=nodes[stop_rows],
        pattern_stop_route=trips.route[times.trip[stop_rows]],
        pickup_allowed=pickup_allowed[stop_rows],
        drop_off_allowed=drop_off_allowed[stop_rows],
        pickup_requires_booking=times.pickup[stop_rows] == BY_PHONE,
        drop_off_requires_booking=times.drop_off[stop_rows] == BY_PHONE,
        pattern_stop_first_run=np.repeat(len(run_trip) - np.cumsum(run_counts), lengths),
        pattern_stop_run_count=np.repeat(run_counts, lengths),
        arrivals=np.concatenate(arrivals),
        departures=np.concatenate(departures),
        trip_instance_trip=run_trip,
        trip_instance_service=trips.service[run_trip],
        pattern_stop_headsign=times.headsign[stop_rows].astype(np.int64),
        pattern_stop_sequence=times.sequence[stop_rows],
        pickup_on_request=times.pickup[stop_rows] == ON_REQUEST,
        drop_off_on_request=times.drop_off[stop_rows] == ON_REQUEST,
        trip_instance_headway_s=np.concatenate(headways[::-1]),
    )


def _check_size(times: StopTimes, frequencies: Frequencies) -> None:
    stop_counts = np.bincount(times.trip, minlength=max(frequencies, default=0) + 1)
    run_counts = {trip: sum(len(span) for span, _ in spans) for trip, spans in frequencies.items()}
    stop_time_count = len(times.trip) + sum(
        int(stop_counts[trip]) * run_count for trip, run_count in run_counts.items()
    )
    if sum(run_counts.values()) > MAX_FREQUENCY_TRIPS or stop_time_count > MAX_STOP_TIMES:
        raise InputError(
            f"With frequencies expanded, the feed has over {MAX_FREQUENCY_TRIPS:,} trips or "
            f"{MAX_STOP_TIMES:,} stop times. Check headway_secs, or use a smaller region's feed."
        )


def _expand_frequencies(
    times: StopTimes, rows: IntArray, frequencies: Frequencies
) -> tuple[IntArray, IntArray, TimeArray]:
    """Return each run's trip index, its headway, and a row of its arrivals, then its departures."""
    trips, first_departures = times.trip[rows[:, 0]], times.departure[rows[:, 0]]
    headways_by_start = [
        {time: headway_s for span, headway_s in frequencies[trip] for time in span}
        if trip in frequencies
        else {start: 0}
        for trip, start in zip(trips.tolist(), first_departures.tolist(), strict=True)
    ]
    trip_positions = np.repeat(np.arange(len(trips)), list(map(len, headways_by_start)))
    start_times = np.array([time for runs in headways_by_start for time in runs])
    headways_s = np.array([headway for runs in headways_by_start for headway in runs.values()])
    offsets_s = start_times - first_departures[trip_positions]
    run_times = np.hstack([times.arrival[rows], times.departure[rows]]).astype(np.int32)[
        trip_positions
    ]
    return trips[trip_positions], headways_s, run_times + offsets_s[:, None].astype(np.int32)
