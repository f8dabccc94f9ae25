"""The immutable view of the transit system that one dialog turn queries."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from functools import cached_property

from voicebot.transit.alerts import Alert, AlertQuery
from voicebot.transit.departures import NO_FILTER, Departure, DepartureBoard, DepartureFilter
from voicebot.transit.routing.planner import Planner
from voicebot.transit.service_info import ServiceInfo
from voicebot.transit.stop_info import StopInfo
from voicebot.transit.timetable import Timetable

_MAX_CHECKED_DEPARTURES = 10


class RealtimeStatus(Enum):
    OFF = "off"  # no source is configured
    LIVE = "live"
    UNAVAILABLE = "unavailable"  # the source is stale, slow, malformed or down


@dataclass(frozen=True, eq=False)
class TransitNetwork:
    timetable: Timetable  # with the real-time updates applied, if there are any
    planner: Planner
    realtime_status: RealtimeStatus = RealtimeStatus.OFF
    alerts: tuple[Alert, ...] = ()  # most severe first
    schedule: "TransitNetwork | None" = None  # the network without real-time data, if this has any

    @cached_property
    def departures(self) -> DepartureBoard:
        base = self.schedule.departures if self.schedule else None
        if base and base.index.timetable is self.timetable:
            return base
        return DepartureBoard(self.timetable, base)

    @cached_property
    def service_info(self) -> ServiceInfo:
        """Facts about the schedule, which real-time updates do not change."""
        return self.schedule.service_info if self.schedule else ServiceInfo(self.departures.index)

    @cached_property
    def stop_info(self) -> StopInfo:
        return self.schedule.stop_info if self.schedule else StopInfo(self.timetable.stops)

    def warm_up(self) -> None:
        """Build the lazy tables, so that no turn has to wait for them."""
        self.planner.warm_up()
        self.departures.warm_up()
        self.service_info.warm_up()
        self.stop_info  # noqa: B018

    def find_alerts(
        self,
        now: datetime,
        route_indices: Collection[int] = (),
        stop_ids: Collection[str] = (),
        trip_ids: Collection[str] = (),
    ) -> tuple[Alert, ...]:
        """Return the alerts that are active at `now` and concern the arguments, most severe first.

        Pass the route, stops and trip of one ride together: an alert for a route at one stop
        matches only if both do. With no routes, stops or trips, all active alerts match.
        """
        query = AlertQuery(self.timetable, now, route_indices, stop_ids, trip_ids)
        alert_by_text: dict[str, Alert] = {}
        for alert in filter(query.matches_alert, self.alerts):
            alert_by_text.setdefault(alert.text, alert)
        return tuple(alert_by_text.values())

    def is_cancelled(self, trip_id: str, stop_id: str, scheduled_depart: datetime) -> bool:
        """Return whether real-time data cancels this scheduled departure, or skips its stop."""
        key = trip_id, stop_id, scheduled_depart
        return (
            self.schedule is not None
            and self.departures.find_departure(*key) is None
            and self.schedule.departures.find_departure(*key) is not None
        )

    def list_cancelled_departures(
        self,
        stop_ids: Sequence[str],
        start: datetime,
        end: datetime,
        filter: DepartureFilter = NO_FILTER,
    ) -> tuple[Departure, ...]:
        """Return the cancelled ones of the first ten departures scheduled from `start` to `end`."""
        if self.schedule is None or self.schedule.timetable is self.timetable:
            return ()
        count = _MAX_CHECKED_DEPARTURES
        current = self.departures.list_departures(stop_ids, start, filter, 2 * count)
        running = {(departure.trip_id, departure.scheduled_depart) for departure in current}
        return tuple(
            departure
            for departure in self.schedule.departures.list_departures(
                stop_ids, start, filter, count
            )
            if departure.depart <= end
            and (departure.trip_id, departure.depart) not in running
            and self.is_cancelled(departure.trip_id, departure.stop_id, departure.depart)
        )
