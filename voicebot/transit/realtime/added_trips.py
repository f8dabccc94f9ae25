"""Runs that a TripUpdate defines by its own list of stops: ADDED, NEW and REPLACEMENT."""

from datetime import date
from functools import reduce

import numpy as np

from voicebot.transit.realtime.changes import AddedRun, StopLayout
from voicebot.transit.realtime.message import Proto, decode_text
from voicebot.transit.realtime.predictions import NO_DATA, SKIPPED, RunTimes
from voicebot.transit.realtime.run_index import MAX_DELAY_S, RunIndex, parse_start_date
from voicebot.transit.timetable import UNKNOWN
from voicebot.transit.timetable_index import DAY_S

_MAX_LEAD_TIME_S = 7 * DAY_S


def build_added_run(
    update: Proto, now: int, runs: RunIndex, replaced_run: int | None = None
) -> AddedRun | None:
    """Return the run, or None without a route, or without two known stops with absolute times."""
    stops, times = [], RunTimes([], [], [], [])
    for stop_update in update.stop_time_update:
        stop = runs.index.stop_index_by_id.get(stop_update.stop_id)
        events = stop_update.departure, stop_update.arrival
        scheduled = events[0].scheduled_time or events[1].scheduled_time
        relationship = stop_update.schedule_relationship
        predicted = 0 if relationship == NO_DATA else events[0].time or events[1].time
        departure = predicted or scheduled
        if stop is None or relationship == SKIPPED or abs(departure - now) > _MAX_LEAD_TIME_S:
            continue
        stops.append(stop)
        times.arrivals.append(_choose_near_time(min(events[1].time, departure), departure))
        times.departures.append(departure)
        times.scheduled_departures.append(_choose_near_time(scheduled, departure))
        times.is_predicted.append(bool(predicted))
    if len(stops) < 2:
        return None

    timetable, descriptor = runs.timetable, update.trip
    route = runs.route_index_by_id.get(descriptor.route_id)
    trip, trip_id = UNKNOWN, decode_text(descriptor.trip_id) or None
    if replaced_run is not None:
        route = int(runs.route[replaced_run])
        trip, trip_id = int(timetable.patterns.trip_instance_trip[replaced_run]), None
    similar_patterns = _find_similar_patterns(stops, route, runs)
    if route is None and not descriptor.route_id:
        route = _get_common_value(
            [int(timetable.patterns.pattern_stop_route[start]) for start in similar_patterns]
        )
    day = _choose_service_day(descriptor, times.departures[0], runs)
    first_day, last_day = timetable.calendar.date_range
    if route is None or (trip == UNKNOWN and not trip_id) or not first_day <= day <= last_day:
        return None

    origin_s = runs.get_origin_s(day)
    for column in times.arrivals, times.departures, times.scheduled_departures:
        column[:] = [timestamp - origin_s for timestamp in column]
    times.enforce_order(range(len(stops)))
    similar_trips = runs.index.get_first_trips(np.array(similar_patterns, int))
    direction = _get_common_value(timetable.trips.direction[similar_trips].tolist())
    if descriptor.HasField("direction_id") and descriptor.direction_id in (0, 1):
        direction = descriptor.direction_id
    layout = StopLayout(
        UNKNOWN,
        len(stops),
        tuple(enumerate(stops)),
        headsign=decode_text(update.trip_properties.trip_headsign),
        route_index=route,
        direction=UNKNOWN if direction is None else direction,
    )
    return AddedRun(layout, day, times, trip, trip_id)


def _choose_near_time(timestamp: int, default: int) -> int:
    return timestamp if abs(timestamp - default) <= MAX_DELAY_S else default


def _choose_service_day(descriptor: Proto, first_departure: int, runs: RunIndex) -> date:
    local_date, start_date = runs.get_local_date(first_departure), parse_start_date(descriptor)
    return start_date if start_date and 0 <= (local_date - start_date).days <= 1 else local_date


def _find_similar_patterns(stops: list[int], route: int | None, runs: RunIndex) -> list[int]:
    """Return the first stop of each scheduled pattern of `route` that has `stops` in order."""
    index = runs.index
    starts = reduce(
        np.intersect1d, (index.first[index.stop == stop] for stop in (stops[0], stops[-1]))
    )
    if route is not None:
        starts = starts[runs.timetable.patterns.pattern_stop_route[starts] == route]

    def has_stops_in_order(start: int) -> bool:
        remaining_stops = iter(runs.get_pattern_stops(start).stops)
        return all(stop in remaining_stops for stop in stops)

    return list(filter(has_stops_in_order, starts.tolist()))


def _get_common_value(values: list[int]) -> int | None:
    return values[0] if len(set(values)) == 1 else None
