"""Departures from a set of stops. Times are naive, in the feed's time zone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import islice, takewhile
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from voicebot.common.service_day import SERVICE_DAY_START
from voicebot.transit.arrays import IntArray, TimeArray
from voicebot.transit.departure_filter import DepartureFilter, FilterMatcher, get_direction_name
from voicebot.transit.directions import StopGeometry
from voicebot.transit.route import Vehicle
from voicebot.transit.timetable import ALLOWED, NO_INFORMATION, NOT_ALLOWED, Timetable
from voicebot.transit.timetable_index import (
    DAY_S,
    TimetableIndex,
    compute_time_origin_s,
    to_timestamp,
)

__all__ = ["Departure", "DepartureBoard", "DepartureFilter"]

SEARCH_DAYS = 7
NO_FILTER = DepartureFilter()
_DAY = timedelta(days=1)
_HOUR_S = 3600
_MAX_HEADWAY_S = 3 * _HOUR_S  # A longer gap is a break in service.
_FLAG_BY_ACCESS = {NO_INFORMATION: None, ALLOWED: True, NOT_ALLOWED: False}


@dataclass(frozen=True)
class Departure:
    route: str
    route_index: int  # into `Timetable.routes`
    headsign: str | None
    last_stop: str  # the name of the run's last stop
    direction_name: str | None  # the feed's name for the direction
    vehicle: Vehicle
    trip_id: str
    stop_id: str
    stop: str
    platform: str | None
    depart: datetime
    scheduled_depart: datetime
    realtime: bool = False  # `depart` is a prediction
    headway_s: int | None = None  # if set, `depart` is only approximate
    zone_offset_s: int = 0  # the stop's UTC offset minus the agency's
    pickup_on_request: bool = False  # the rider must ask the driver
    must_book: bool = False  # the pickup must be booked by phone
    wheelchair_accessible: bool | None = None  # the vehicle and this stop; None if unknown
    bicycle_allowed: bool | None = None

    def to_json(self) -> dict[str, Any]:
        optional_values = {
            "platform": self.platform,
            "headway_s": self.headway_s,
            "zone_offset_s": self.zone_offset_s,
            "pickup_on_request": self.pickup_on_request,
            "must_book": self.must_book,
        }
        return {
            "route": self.route,
            "headsign": self.headsign,
            "vehicle": self.vehicle.value,
            "trip_id": self.trip_id,
            "stop_id": self.stop_id,
            "depart": self.depart.isoformat(),
            "scheduled_depart": self.scheduled_depart.isoformat(),
            "realtime": self.realtime,
            "stop": self.stop,
        } | {key: value for key, value in optional_values.items() if value}


class _StopEvent(NamedTuple):
    """One run's departure from one pattern stop on one service day."""

    timestamp: int
    pattern_stop: int
    run: int
    time_index: int  # into `Patterns.departures`
    origin_s: int  # the service day's time origin


class DepartureBoard:
    """Immutable and thread-safe. In `stop_ids`, a station includes its platforms."""

    def __init__(self, timetable: Timetable, base: "DepartureBoard | None" = None) -> None:
        """`base` is the board of a timetable with the same stops, whose tables are reused."""
        self.index: TimetableIndex = TimetableIndex(timetable, base.index if base else None)
        self._geometry: StopGeometry = base._geometry if base else StopGeometry(self.index)
        self._timetable, self._patterns = timetable, timetable.patterns
        self._matcher = FilterMatcher(self.index, self._geometry)

    def list_departures(
        self,
        stop_ids: Sequence[str],
        time: datetime,
        filter: DepartureFilter = NO_FILTER,
        count: int = 10,
    ) -> tuple[Departure, ...]:
        """Return the first `count` departures in the week from `time`, soonest first.

        A run that calls at several of the stops is listed at the first one still ahead of it.
        """
        start = to_timestamp(time, self._timetable.zone)
        events = self._iter_events(self._find_boardings(stop_ids, filter), start)
        return tuple(map(self._build_departure, islice(self._drop_repeated_runs(events), count)))

    def find_first_or_last(
        self,
        stop_ids: Sequence[str],
        day: date,
        filter: DepartureFilter = NO_FILTER,
        last: bool = False,
    ) -> Departure | None:
        """Return the first or last departure of the service day `day`, even if it has left.

        A time before SERVICE_DAY_START belongs to the night before, whatever its GTFS service day.
        """
        zone, boardings = self._timetable.zone, self._find_boardings(stop_ids, filter)
        start, end = (
            to_timestamp(datetime.combine(date_, datetime.min.time()) + SERVICE_DAY_START, zone)
            for date_ in (day, day + _DAY)
        )
        stop_times = self._expand_stop_times(boardings)
        own_events = self._select_events(stop_times, day, start)
        next_events = self._select_events(stop_times, day + _DAY, start)
        events = np.hstack([own_events, next_events[:, next_events[0] < end]])
        if not events.size:
            return None
        if last:  # As in a list, the last run is given at its first stop in `stop_ids`.
            events = events[:, (events[2::2] == events[2::2, [events[0].argmax()]]).all(axis=0)]
            stops = self.index.stop[events[1]]
            events = events[:, stops == stops[events[0].argmin()]]
        column = events[0].argmax() if last else events[0].argmin()
        return self._build_departure(_StopEvent(*events[:, column].tolist()))

    def find_departure(
        self, trip_id: str, stop_id: str, scheduled_depart: datetime
    ) -> Departure | None:
        """Return the current state of a departure or ride that was given earlier.

        The result is None if the run no longer picks up at `stop_id` or another of its platforms.
        """
        timetable, index = self._timetable, self.index
        stations = [timetable.stops[i].parent_id for i in index.resolve_stop_ids([stop_id])]
        pattern_stops = index.find_pattern_stops([stop_id, *filter(None, stations)])
        stop_times = self._expand_stop_times(
            pattern_stops[self._patterns.pickup_allowed[pattern_stops]]
        )
        # The two folds differ in the repeated hour of a DST transition.
        timestamps = [
            to_timestamp(scheduled_depart.replace(fold=n), timetable.zone) for n in (0, 1)
        ]
        for offset in range(-index.span_days, 2):
            events = self._select_events(stop_times, scheduled_depart.date() + offset * _DAY, None)
            scheduled = events[4] + self._get_scheduled_departures()[events[3]]
            for column in events[:, np.isin(scheduled, timestamps)].T.tolist():
                if (departure := self._build_departure(_StopEvent(*column))).trip_id == trip_id:
                    return departure
        return None

    def compute_headway_minutes(
        self, stop_id: str, route_index: int, headsign: str | None, time: datetime
    ) -> int | None:
        """Return the typical interval around `time` between departures that show `headsign`.

        The result is None if there are no two departures within 3 h of each other.
        """
        index, timetable = self.index, self._timetable
        boardings = self._find_boardings([stop_id], DepartureFilter(frozenset([route_index])))
        if headsign:
            headsigns = self._patterns.pattern_stop_headsign[boardings].tolist()
            boardings = boardings[
                np.array([timetable.headsigns[i] == headsign for i in headsigns], bool)
            ]
        now = to_timestamp(time, timetable.zone)
        all_events = self._drop_repeated_runs(self._iter_events(boardings, now - _MAX_HEADWAY_S))
        events = list(takewhile(lambda event: event.timestamp <= now + _MAX_HEADWAY_S, all_events))
        if not events:
            return None
        nearest = min(events, key=lambda event: abs(event.timestamp - now))
        if headway_s := int(self._patterns.trip_instance_headway_s[nearest.run]):
            return max(1, round(headway_s / 60))
        pattern_stops = np.array([event.pattern_stop for event in [nearest, *events]])
        direction, *directions = timetable.trips.direction[index.get_first_trips(pattern_stops)]
        scheduled = self._get_scheduled_departures()
        timestamps = {
            event.origin_s + int(scheduled[event.time_index])
            for event, event_direction in zip(events, directions, strict=True)
            if event_direction == direction
        }
        return _estimate_headway_minutes(sorted(timestamps), now)

    def warm_up(self) -> None:
        """Build the lazy tables, so that no query has to wait for them."""
        self._geometry.center_m  # noqa: B018

    def _find_boardings(self, stop_ids: Sequence[str], filter: DepartureFilter) -> IntArray:
        """Return the pattern stops at `stop_ids` with a pickup and a later stop elsewhere."""
        pattern_stops = self.index.find_pattern_stops(stop_ids)
        last = self.index.last[pattern_stops]
        later_counts = np.searchsorted(pattern_stops, last, "right") - np.arange(len(last)) - 1
        leaves_stops = later_counts < last - pattern_stops
        boardings = pattern_stops[leaves_stops & self._patterns.pickup_allowed[pattern_stops]]
        return self._matcher.select_pattern_stops(boardings, filter)

    def _expand_stop_times(self, pattern_stops: IntArray) -> IntArray:
        """Return rows of the pattern stop, run and time index of each stop time."""
        rows, runs = self.index.expand_runs(pattern_stops)
        pattern_stops = pattern_stops[rows]
        return np.array([pattern_stops, runs, self.index.get_time_indices(pattern_stops, runs)])

    def _select_events(self, stop_times: IntArray, day: date, start: int | None) -> IntArray:
        """Return the events of the service day `day` from `start`, with a row per field."""
        services = self._patterns.trip_instance_service.take(stop_times[1])
        stop_times = stop_times[:, self.index.get_active_services(day).take(services)]
        origins_s = np.full(stop_times.shape[1], compute_time_origin_s(day, self._timetable.zone))
        timestamps = origins_s + self._patterns.departures.take(stop_times[2])
        events = np.vstack([timestamps, stop_times, origins_s])
        return events if start is None else events[:, timestamps >= start]

    def _iter_events(self, pattern_stops: IntArray, start: int) -> Iterator[_StopEvent]:
        """Yield the events in the week from the timestamp `start`, soonest first."""
        zone, stop_times = self._timetable.zone, self._expand_stop_times(pattern_stops)
        if not stop_times.size:
            return
        min_time_s = int(self._patterns.departures.take(stop_times[2]).min())
        day = datetime.fromtimestamp(start, zone).date() - self.index.span_days * _DAY
        end, horizon = start + SEARCH_DAYS * DAY_S + 1, start
        pending = np.zeros((len(_StopEvent._fields), 0), np.int64)
        while horizon < end:
            pending = np.hstack([pending, self._select_events(stop_times, day, start)])
            day += _DAY
            # No later service day has an event before the horizon.
            horizon = min(compute_time_origin_s(day, zone) + min_time_s, end)
            is_final = pending[0] < horizon
            events, pending = pending[:, is_final], pending[:, ~is_final]
            for column in np.lexsort(events[2::-1]):
                yield _StopEvent(*events[:, column].tolist())

    def _drop_repeated_runs(self, events: Iterator[_StopEvent]) -> Iterator[_StopEvent]:
        """Keep each run's calls at its first stop. A loop may call there more than once."""
        first_stop_by_run: dict[tuple[int, int], int] = {}
        for event in events:
            stop = int(self.index.stop[event.pattern_stop])
            if first_stop_by_run.setdefault((event.origin_s, event.run), stop) == stop:
                yield event

    def _get_scheduled_departures(self) -> TimeArray:
        scheduled = self._patterns.scheduled_departures
        return self._patterns.departures if scheduled is None else scheduled

    def _build_departure(self, event: _StopEvent) -> Departure:
        timetable, patterns, index = self._timetable, self._patterns, self.index
        pattern_stop, trip = event.pattern_stop, patterns.trip_instance_trip[event.run]
        stop = timetable.stops[index.stop[pattern_stop]]
        route_index = int(patterns.pattern_stop_route[pattern_stop])
        depart = datetime.fromtimestamp(event.timestamp, timetable.zone)
        scheduled = event.origin_s + int(self._get_scheduled_departures()[event.time_index])
        access = {_FLAG_BY_ACCESS[timetable.trips.wheelchair[trip]], stop.wheelchair_boarding}
        is_predicted = patterns.is_predicted is not None and patterns.is_predicted[event.time_index]
        return Departure(
            route=timetable.routes[route_index].name,
            route_index=route_index,
            headsign=timetable.headsigns[patterns.pattern_stop_headsign[pattern_stop]] or None,
            last_stop=timetable.stops[index.stop[index.last[pattern_stop]]].name,
            direction_name=get_direction_name(index, pattern_stop) or None,
            vehicle=timetable.routes[route_index].vehicle,
            trip_id=timetable.trip_ids[trip],
            stop_id=stop.id,
            stop=stop.name,
            platform=stop.platform or None,
            depart=depart.replace(tzinfo=None),
            scheduled_depart=datetime.fromtimestamp(scheduled, timetable.zone).replace(tzinfo=None),
            realtime=bool(is_predicted),
            headway_s=int(patterns.trip_instance_headway_s[event.run]) or None,
            zone_offset_s=_compute_zone_offset_s(depart, stop.time_zone),
            pickup_on_request=bool(patterns.pickup_on_request[pattern_stop]),
            must_book=bool(patterns.pickup_requires_booking[pattern_stop]),
            wheelchair_accessible=False if False in access else None if None in access else True,
            bicycle_allowed=_FLAG_BY_ACCESS[timetable.trips.bicycle[trip]],
        )


def _compute_zone_offset_s(time: datetime, zone_name: str) -> int:
    if not zone_name:
        return 0
    local_time = time.astimezone(ZoneInfo(zone_name))
    return int((local_time.replace(tzinfo=None) - time.replace(tzinfo=None)).total_seconds())


def _estimate_headway_minutes(timestamps: list[int], now: int) -> int | None:
    """Return the median interval of the sorted `timestamps` that are nearest to `now`."""
    center = now + _HOUR_S // 2
    by_distance = sorted(timestamps, key=lambda timestamp: abs(timestamp - center))
    count = max(3, sum(abs(timestamp - center) <= _HOUR_S for timestamp in timestamps))
    gaps_s = np.diff(sorted(by_distance[:count]))
    gaps_s = gaps_s[gaps_s <= _MAX_HEADWAY_S]
    if len(gaps_s) > 1:  # Average adjacent gaps, so that 3, 17, 3, 17 gives 10.
        gaps_s = (gaps_s[:-1] + gaps_s[1:]) // 2
    return max(1, round(float(np.median(gaps_s)) / 60)) if len(gaps_s) else None
