"""Propagation of a trip's StopTimeUpdates over its scheduled times."""

from collections.abc import Container
from dataclasses import dataclass, field

from google.transit.gtfs_realtime_pb2 import TripUpdate

from voicebot.transit.realtime.message import Proto
from voicebot.transit.realtime.run_index import MAX_DELAY_S, PatternStops, RunIndex

SKIPPED, NO_DATA = TripUpdate.StopTimeUpdate.SKIPPED, TripUpdate.StopTimeUpdate.NO_DATA


@dataclass
class RunTimes:
    """A run's times by position, in seconds from the origin of its service day."""

    arrivals: list[int]
    departures: list[int]
    scheduled_departures: list[int]
    is_predicted: list[bool]
    skipped_positions: list[int] = field(default_factory=list)

    def shift_stop(self, position: int, delay_s: int) -> None:
        self.arrivals[position] += delay_s
        self.departures[position] += delay_s
        self.is_predicted[position] = True

    def enforce_order(self, stated_positions: Container[int]) -> None:
        """Raise each arrival to at least every earlier time, so that no ride runs backwards.

        A departure that the feed states is kept, since a later one could make a rider miss it.
        """
        arrivals, departures, latest_s = self.arrivals, self.departures, self.arrivals[0]
        for position, arrival_s in enumerate(arrivals):
            if arrival_s < latest_s:
                arrivals[position] = latest_s
                if position not in stated_positions:
                    departures[position] = max(departures[position], latest_s)
            latest_s = max(latest_s, departures[position])


def locate_updates(
    stop_updates: Proto, pattern: PatternStops, runs: RunIndex
) -> tuple[dict[int, Proto], dict[int, int]]:
    """Return the updates by position, and the index of each reassigned stop by position.

    Where stop_sequence and stop_id disagree, stop_id decides, since real feeds misnumber stops.
    """
    updates, assigned_stops, previous = {}, {}, -1
    stop_ids, stop_index_by_id = pattern.stop_ids, runs.index.stop_index_by_id
    for update in stop_updates:
        position, stop_id = None, update.stop_id
        if update.HasField("stop_sequence"):
            position = pattern.position_by_sequence.get(update.stop_sequence)
        if update.HasField("stop_time_properties") and position is not None:
            assigned_id = update.stop_time_properties.assigned_stop_id
            if assigned_id in stop_index_by_id:
                stop_id, assigned_stops[position] = "", stop_index_by_id[assigned_id]
        if stop_id in stop_index_by_id and (position is None or stop_ids[position] != stop_id):
            position = _find_stop_position(stop_index_by_id[stop_id], previous, pattern, runs)
            if position is not None and _is_other_platform(stop_id, stop_ids[position], runs):
                assigned_stops[position] = stop_index_by_id[stop_id]
        if position is not None:
            updates[position], previous = update, position
    return updates, assigned_stops


def _find_stop_position(
    stop: int, previous: int, pattern: PatternStops, runs: RunIndex
) -> int | None:
    """Return the first call at `stop` after `previous`, or else any call at it or its station."""
    if stop in pattern.stops:
        return pattern.stops.index(
            stop, previous + 1 if stop in pattern.stops[previous + 1 :] else 0
        )
    stops = runs.timetable.stops
    station_id = stops[stop].parent_id or stops[stop].id
    return next(
        (i for i, other in enumerate(pattern.stops) if stops[other].parent_id == station_id), None
    )


def _is_other_platform(stop_id: str, scheduled_id: str, runs: RunIndex) -> bool:
    stop = runs.timetable.stops[runs.index.stop_index_by_id[stop_id]]
    return stop_id != scheduled_id and stop.parent_id is not None


def predict_times(
    arrivals: list[int],
    departures: list[int],
    updates: dict[int, Proto],
    trip_delay_s: int | None,
    origin_s: int,
) -> RunTimes:
    """Return the scheduled `arrivals` and `departures` with `updates` applied.

    A delay holds until the next prediction or NO_DATA, and passes over a skipped stop.
    """
    times = RunTimes(arrivals.copy(), departures.copy(), departures, [False] * len(arrivals))
    delay_s, stated_positions = trip_delay_s, []
    for position in range(len(arrivals)):
        arrival_delay_s = None
        if (update := updates.get(position)) is not None:
            relationship = update.schedule_relationship
            if relationship == SKIPPED:
                times.skipped_positions.append(position)
            elif relationship == NO_DATA:
                delay_s = None
            else:
                arrival_delay_s = _read_delay_s(update.arrival, origin_s + arrivals[position])
                stated_s = _read_delay_s(update.departure, origin_s + departures[position])
                if stated_s is not None or arrival_delay_s is not None:
                    delay_s = arrival_delay_s if stated_s is None else stated_s
                    stated_positions.append(position)
        if delay_s is not None:
            times.shift_stop(position, delay_s)
        if arrival_delay_s is not None:
            arrival_s = arrivals[position] + arrival_delay_s
            times.arrivals[position] = min(arrival_s, times.departures[position])
    _limit_by_later_predictions(times, arrivals, stated_positions)
    times.enforce_order(stated_positions)
    return times


def _read_delay_s(event: Proto, scheduled_timestamp: int) -> int | None:
    """Return the delay of a StopTimeEvent, or None if it is absent or implausible."""
    if timestamp := event.time:
        delay_s: int = timestamp - scheduled_timestamp
    elif event.HasField("delay"):
        delay_s = event.delay
    else:
        return None
    return delay_s if -MAX_DELAY_S <= delay_s <= MAX_DELAY_S else None


def _limit_by_later_predictions(
    times: RunTimes, scheduled_arrivals: list[int], stated_positions: list[int]
) -> None:
    """Lower the times that the feed does not state to at most the next time that it does."""
    previous = -1
    for stated in stated_positions:
        limit_s = times.arrivals[stated]
        if stated > previous + 1 and times.departures[stated - 1] > limit_s:
            for position in range(previous + 1, stated):
                if previous < 0 and not times.is_predicted[position]:
                    # The vehicle is early, so it cannot have kept to the schedule before.
                    times.shift_stop(position, limit_s - scheduled_arrivals[stated])
                times.arrivals[position] = min(times.arrivals[position], limit_s)
                times.departures[position] = min(times.departures[position], limit_s)
        previous = stated
