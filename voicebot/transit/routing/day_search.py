"""Journey search across service days, and the reason why a day has no journey."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import partial
from itertools import pairwise

from voicebot.common.service_day import SERVICE_DAY_START, get_service_date
from voicebot.transit.pattern_index import BACKWARD, FORWARD
from voicebot.transit.routing.journey import NoTrip, Reason
from voicebot.transit.routing.journey_search import NO_LIMIT
from voicebot.transit.routing.journey_selector import JourneySelector
from voicebot.transit.routing.request import Request
from voicebot.transit.routing.router import Journey, Router
from voicebot.transit.timetable import Timetable
from voicebot.transit.timetable_index import to_timestamp

LONG_WAIT_S = 2 * 3600  # elapsed time, unaffected by DST transitions
_DAY = timedelta(days=1)
_MAX_SEARCH_DATE = date(2999, 1, 1)  # prevents overflow if a calendar starts at date.max


class DaySearch:
    def __init__(self, timetable: Timetable, router: Router) -> None:
        self._timetable, self._router = timetable, router
        self._selector = JourneySelector(router, timetable.patterns.pattern_stop_route)
        self._max_trip_span_days = int(timetable.patterns.departures.max()) // 86400 + 1

    def find_best_journey(
        self, request: Request, local_time: datetime, direction: int, max_cost: int = NO_LIMIT
    ) -> Journey | None:
        """Return the best journey up to `max_cost` that has no overnight wait between rides."""
        find_journey = partial(self._selector.find_journey, request, max_cost=max_cost)
        dates = [local_time.date() + n * _DAY for n in range(-self._max_trip_span_days, 2)]
        start = self.to_timestamp(local_time)
        journey = find_journey(start, direction, dates)
        while journey and (end_date := self._find_overnight_wait_end(journey, direction)):
            # A slower night service may avoid the wait. Otherwise search from the next service day.
            remaining_dates = [day for day in dates if (day < end_date) == (direction == FORWARD)]
            journey = find_journey(start, direction, remaining_dates)
            if journey is None or self._find_overnight_wait_end(journey, direction):
                boundary = self.to_timestamp(_get_day_start(end_date) + SERVICE_DAY_START)
                start = boundary if direction == FORWARD else boundary - 1
                journey = find_journey(start, direction, dates)
        return journey

    def find_first_or_last_journey(self, request: Request, day: date, last: bool) -> Journey | None:
        local_time = _get_day_start(
            day + (self._max_trip_span_days + 1) * _DAY if last else day - _DAY
        )
        return self._selector.find_journey(
            request, self.to_timestamp(local_time), BACKWARD if last else FORWARD, [day]
        )

    def is_wait_acceptable(
        self, journey: Journey, local_time: datetime, direction: int, day: date
    ) -> bool:
        """Return whether `journey` is near `local_time`, or departs by the service day `day`."""
        trip_time = journey.itinerary.depart if direction == FORWARD else journey.itinerary.arrive
        wait_s = abs(self.to_timestamp(trip_time) - self.to_timestamp(local_time))
        if get_service_date(trip_time) == get_service_date(local_time) or wait_s <= LONG_WAIT_S:
            return True
        return (
            direction == FORWARD
            and min(journey.rides[0].service_day, get_service_date(trip_time)) <= day
        )

    def diagnose_missed_journey(
        self, request: Request, day: date, direction: int, later_journey: Journey | None
    ) -> NoTrip:
        """Return why `day` has no journey near the requested time."""
        if direction == BACKWARD:
            if first := self.find_first_or_last_journey(request, day, last=False):
                return NoTrip(Reason.TOO_EARLY, first.itinerary)
        elif self._router.has_connection(request, day):
            journey = later_journey or self._find_first_journey_from(request, day + _DAY)
            return NoTrip(Reason.LAST_BUS_GONE, journey.itinerary if journey else None)
        return self.diagnose_no_service(request, day)

    def diagnose_no_service(self, request: Request, day: date) -> NoTrip:
        """Return why `day` has no journey at all."""
        first_day, last_day = self._timetable.calendar.date_range
        if day > last_day:
            return NoTrip(Reason.FEED_EXPIRED, feed_limit=last_day)
        next_journey = self._find_first_journey_from(
            request, max(day + _DAY, min(first_day, _MAX_SEARCH_DATE))
        )
        alternative = next_journey.itinerary if next_journey else None
        if day < first_day:
            return NoTrip(Reason.FEED_NOT_STARTED, alternative, first_day)
        # Near the calendar's end, the previous week substitutes for the dates past it.
        substitute_dates = [day - n * _DAY for n in range(1, 7) if day + (7 - n) * _DAY > last_day]
        has_other_dates = next_journey or any(
            self._router.has_connection(request, candidate_date)
            for candidate_date in self._iter_candidate_dates(request, substitute_dates)
        )
        if has_other_dates or not self._timetable.calendar.get_active_services(day).any():
            return NoTrip(Reason.NO_SERVICE_THAT_DAY, alternative)
        return NoTrip(Reason.NO_CONNECTION)

    def to_timestamp(self, local_time: datetime) -> int:
        return to_timestamp(local_time, self._timetable.zone)

    def _find_first_journey_from(self, request: Request, day: date) -> Journey | None:
        week = [day + offset * _DAY for offset in range(7)]
        for candidate_date in self._iter_candidate_dates(request, week):
            if journey := self.find_first_or_last_journey(request, candidate_date, last=False):
                return journey
        return None

    def _iter_candidate_dates(self, request: Request, days: list[date]) -> Iterator[date]:
        """Yield the first of `days`, then the rest unless one combined search excludes them."""
        yield from days[:1]
        if self._router.has_connection(request, *days[1:]):
            yield from days[1:]

    def _find_overnight_wait_end(self, journey: Journey, direction: int) -> date | None:
        """Return the service date on which the first overnight wait in `direction` ends, if any."""
        legs = [leg for leg in journey.itinerary.legs if leg.mode == "ride"]
        times = map(self._router.itinerary_builder.get_times, journey.rides)
        waits_s = (depart - arrive for (_, arrive), (depart, _) in pairwise(times))
        end_dates = [
            get_service_date(after.depart)
            for (before, after), wait_s in zip(pairwise(legs), waits_s, strict=True)
            if wait_s > LONG_WAIT_S
            and get_service_date(after.depart) != get_service_date(before.arrive)
        ]
        return end_dates[::direction][0] if end_dates else None


def _get_day_start(day: date) -> datetime:
    return datetime.combine(day, time())
