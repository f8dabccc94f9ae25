"""The trip planner, which returns an itinerary or the reason why none exists."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import replace
from datetime import date, datetime
from functools import cache

import numpy as np

from voicebot.common.service_day import get_service_date
from voicebot.common.settings import TimetableSettings
from voicebot.transit.pattern_index import BACKWARD, FORWARD
from voicebot.transit.places.place import Place
from voicebot.transit.preferences import Preferences
from voicebot.transit.routing.costs import CostModel
from voicebot.transit.routing.day_search import DaySearch
from voicebot.transit.routing.endpoints import EndpointIndex
from voicebot.transit.routing.footpaths import Footpaths, StreetDistances
from voicebot.transit.routing.journey import Itinerary, NoTrip, Query, Reason
from voicebot.transit.routing.request import Request, RequestBuilder
from voicebot.transit.routing.router import Journey, Router
from voicebot.transit.routing.transfer_graph import build_transfer_graphs
from voicebot.transit.routing.walk_only import WalkOnlyPlanner
from voicebot.transit.timetable import Timetable

PlanResult = Itinerary | NoTrip


class Planner:
    """A stateless, thread-safe trip planner for one timetable."""

    def __init__(
        self,
        timetable: Timetable,
        settings: TimetableSettings,
        streets: StreetDistances | None = None,
    ) -> None:
        self._settings = settings
        streets = streets or timetable.street_map
        self._footpaths = footpaths = Footpaths(timetable.stops, settings, streets)
        self._endpoints = EndpointIndex(timetable.stops, footpaths, settings.max_walk_m)
        self._transfers = build_transfer_graphs(
            footpaths, timetable.transfers, settings.min_transfer_s
        )
        self._index_runs(timetable)

    def with_timetable(self, timetable: Timetable) -> "Planner":
        """Return a planner for `timetable`, which must have the same stops and transfer rules."""
        planner = copy(self)
        planner._index_runs(timetable)
        return planner

    def warm_up(self, now: datetime | None = None) -> None:
        """Build the tables for the calendar date nearest to `now`, by default the current time."""
        first_day, last_day = self._timetable.calendar.date_range
        day = min(max((now or self._timetable.get_local_time()).date(), first_day), last_day)
        self._router.warm_up(day, CostModel.from_preferences(Preferences(), self._settings))

    def plan_trip(self, query: Query) -> PlanResult:
        if (request := self._requests.build_request(query)) is None:
            return NoTrip(Reason.SAME_PLACE)
        direction = BACKWARD if query.arrive_by else FORWARD
        # Normalize a time in the DST gap: 02:30 becomes 03:30.
        local_time = self._add_seconds(query.time, 0)
        timestamp = self._days.to_timestamp(local_time)
        walks = WalkOnlyPlanner(
            self._endpoints, self._router.itinerary_builder, request, timestamp, direction
        )
        walk, walk_cost = walks.plan_walk()
        may_walk = not (request.requested_routes or request.constraints.checkpoints)
        result: PlanResult
        if walk and may_walk:
            journey = self._days.find_best_journey(request, local_time, direction, walk_cost)
            result = journey.itinerary if journey else walk
        else:
            result = self._plan_near(query, request, local_time, direction, local_time.date())
        if isinstance(result, NoTrip):
            return replace(result, alternative=walk or result.alternative)
        return walks.replace_needless_rides(result) if may_walk else result

    def plan_next_trip(self, query: Query, itinerary: Itinerary) -> PlanResult:
        return self._plan_adjacent_trip(query, itinerary, FORWARD)

    def plan_previous_trip(self, query: Query, itinerary: Itinerary) -> PlanResult:
        return self._plan_adjacent_trip(query, itinerary, BACKWARD)

    def plan_first_or_last_trip(self, query: Query, last: bool) -> PlanResult:
        """Return the day's first or last trip, even if it has already departed.

        Before SERVICE_DAY_START, the last trip is that of the previous service day.
        """
        if (request := self._requests.build_request(query)) is None:
            return NoTrip(Reason.SAME_PLACE)
        day = get_service_date(query.time) if last else query.time.date()
        return self._plan_with_fallbacks(
            query,
            request,
            lambda request: self._days.find_first_or_last_journey(request, day, last),
            lambda request: self._days.diagnose_no_service(request, day),
        )

    def get_expiry_date(self, now: datetime) -> date | None:
        """Return the calendar's last date if it has passed at `now`, otherwise None."""
        last_day = self._timetable.calendar.date_range[1]
        return last_day if get_service_date(now) > last_day else None

    def sort_by_departure_count(self, places: Iterable[Place]) -> list[Place]:
        timetable, patterns = self._timetable, self._timetable.patterns
        stops = timetable.transfers.node_stop[patterns.pattern_stop_node]
        counts = np.bincount(stops, patterns.pattern_stop_run_count, len(timetable.stops)).tolist()

        def count_departures(place: Place) -> float:
            return float(sum(counts[i] for i in self._endpoints.resolve_stop_ids(place.stop_ids)))

        return sorted(places, key=count_departures, reverse=True)

    def _index_runs(self, timetable: Timetable) -> None:
        router = Router(timetable, self._footpaths, self._transfers)
        self._timetable, self._router = timetable, router
        self._requests = RequestBuilder(timetable, self._endpoints, self._settings)
        self._days = DaySearch(timetable, router)

    def _plan_adjacent_trip(self, query: Query, itinerary: Itinerary, direction: int) -> PlanResult:
        if (request := self._requests.build_request(query)) is None:
            return NoTrip(Reason.SAME_PLACE)
        result: PlanResult = itinerary
        # Boarding the same vehicle at a later stop does not count as another trip.
        while isinstance(result, Itinerary) and _is_same_trip(result, itinerary, direction):
            local_time = self._add_seconds(
                result.depart if direction == FORWARD else result.arrive, direction
            )
            day = get_service_date(local_time) if direction == FORWARD else local_time.date()
            result = self._plan_near(query, request, local_time, direction, day)
        return result

    def _plan_near(
        self, query: Query, request: Request, local_time: datetime, direction: int, day: date
    ) -> PlanResult:
        """Return a trip near `local_time` or on the service day `day`, or why there is none."""

        @cache
        def find_best_journey(request: Request) -> Journey | None:
            return self._days.find_best_journey(request, local_time, direction)

        def find_timely_journey(request: Request) -> Journey | None:
            journey = find_best_journey(request)
            if journey and self._days.is_wait_acceptable(journey, local_time, direction, day):
                return journey
            return None

        def diagnose_request(request: Request) -> NoTrip:
            later_journey = find_best_journey(request)
            return self._days.diagnose_missed_journey(request, day, direction, later_journey)

        return self._plan_with_fallbacks(query, request, find_timely_journey, diagnose_request)

    def _plan_with_fallbacks(
        self,
        query: Query,
        request: Request,
        find_journey: Callable[[Request], Journey | None],
        diagnose_request: Callable[[Request], NoTrip],
    ) -> PlanResult:
        """Return the trip for `request`, or else name what prevents it and offer an alternative."""
        if journey := find_journey(request):
            return journey.itinerary
        if query.route:
            request = replace(request, requested_routes=request.requested_routes[1:])
            if journey := find_journey(request):
                return NoTrip(Reason.NOT_ON_ROUTE, journey.itinerary)
        relaxed_requests = list(
            filter(None, map(self._requests.build_request, _relax_query(query)))
        )
        for relaxed in relaxed_requests:
            if journey := find_journey(relaxed):
                return NoTrip(Reason.NOT_WITH_PREFERENCES, journey.itinerary)
        result = diagnose_request(request)
        for relaxed in relaxed_requests if result.reason is Reason.NO_CONNECTION else ():
            if (relaxed_result := diagnose_request(relaxed)).reason is not Reason.NO_CONNECTION:
                return NoTrip(Reason.NOT_WITH_PREFERENCES, relaxed_result.alternative)
        return result

    def _add_seconds(self, local_time: datetime, seconds: int) -> datetime:
        """Add `seconds` via a timestamp, since naive arithmetic fails across DST transitions."""
        shifted = datetime.fromtimestamp(
            self._days.to_timestamp(local_time) + seconds, self._timetable.zone
        )
        return shifted.replace(tzinfo=None)


def _relax_query(query: Query) -> Iterator[Query]:
    """Yield `query` without its restrictions. A wheelchair and a bicycle are dropped last."""
    preferences, query = query.preferences, replace(query, route=None)
    costs_only = Preferences(
        less_walking=preferences.less_walking, fewer_transfers=preferences.fewer_transfers
    )
    needs = replace(costs_only, wheelchair=preferences.wheelchair, bicycle=preferences.bicycle)
    for relaxed_preferences in needs, costs_only:
        relaxed = replace(query, preferences=relaxed_preferences, via_stop_ids=())
        if relaxed != query:
            yield (query := relaxed)


def _is_same_trip(first: Itinerary, second: Itinerary, direction: int) -> bool:
    """Return whether both end with the same trip and time, or start so if BACKWARD."""

    def get_trip_key(itinerary: Itinerary) -> tuple[object, ...]:
        trips = [leg.trip_id for leg in itinerary.legs[::direction] if leg.trip_id]
        return *trips[-1:], itinerary.arrive if direction == FORWARD else itinerary.depart

    return get_trip_key(first) == get_trip_key(second)
