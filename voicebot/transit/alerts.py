"""Service alerts, and their matching to a rider's routes, stops and trips."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime
from enum import IntEnum

from voicebot.common.service_day import get_service_date
from voicebot.transit.timetable import UNKNOWN, Timetable
from voicebot.transit.timetable_index import to_timestamp


class Severity(IntEnum):
    INFO = 0
    WARNING = 1
    SEVERE = 2


@dataclass(frozen=True)
class AlertScope:
    """One informed entity. All of its fields apply together, and None does not restrict."""

    route_indices: frozenset[int] | None = None
    stop_ids: frozenset[str] | None = None  # a stop, with its station or its platforms
    trip_id: str | None = None
    service_date: date | None = None
    direction: int | None = None  # direction_id
    is_agency_wide: bool = False


@dataclass(frozen=True)
class Alert:
    id: str
    text: str  # brief, on one line. It comes from the agency, so it is never a template or markup.
    severity: Severity = Severity.WARNING
    effect: str = "UNKNOWN_EFFECT"  # the GTFS-Realtime name, such as ACCESSIBILITY_ISSUE
    # Pairs of an inclusive start and an exclusive end timestamp. With none, it is always active.
    periods: tuple[tuple[int, int], ...] = ()
    scopes: tuple[AlertScope, ...] = ()


@dataclass(frozen=True)
class AlertQuery:
    timetable: Timetable
    time: datetime
    route_indices: Collection[int]
    stop_ids: Collection[str]
    trip_ids: Collection[str]

    def matches_alert(self, alert: Alert) -> bool:
        timestamp = to_timestamp(self.time, self.timetable.zone)
        if alert.periods and not any(start <= timestamp < end for start, end in alert.periods):
            return False
        is_general = not (self.route_indices or self.stop_ids or self.trip_ids)
        return is_general or any(map(self._matches_scope, alert.scopes))

    def _matches_scope(self, scope: AlertScope) -> bool:
        """Return whether the fields that both sides state agree, and there is such a field."""
        if scope.service_date not in (None, self.time.date(), get_service_date(self.time)):
            return False
        comparisons = []
        if scope.route_indices is not None and self.route_indices:
            comparisons.append(not scope.route_indices.isdisjoint(self.route_indices))
        if scope.stop_ids is not None and self.stop_ids:
            comparisons.append(not scope.stop_ids.isdisjoint(self.stop_ids))
        if scope.trip_id is not None and self.trip_ids:
            comparisons.append(scope.trip_id in self.trip_ids)
        is_relevant = all(comparisons) if comparisons else scope.is_agency_wide
        return is_relevant and self._matches_direction(scope.direction)

    def _matches_direction(self, direction: int | None) -> bool:
        if direction is None or not self.trip_ids:
            return True
        known_ids, directions = self.timetable.trip_ids, self.timetable.trips.direction
        return any(
            trip_id not in known_ids or directions[known_ids.index(trip_id)] in (direction, UNKNOWN)
            for trip_id in self.trip_ids
        )
