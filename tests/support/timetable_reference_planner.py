"""The documented choice of a journey, computed with the brute-force search."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from tests.support.timetable_brute_force import ExhaustiveSearch, Mask, SearchRules, Selection
from tests.support.timetable_reference_events import NEVER, EventSource
from tests.support.timetable_reference_feed import ReferenceFeed
from tests.support.timetable_reference_journey import End, Journey, Side, resolve_sides
from tests.support.timetable_reference_rules import WalkRules
from voicebot.common.settings import TimetableSettings
from voicebot.transit.routing.journey import Query


@dataclass(frozen=True)
class Solution:
    """An optimal journey. Times are negated in a backward search."""

    journey: Journey
    rules: SearchRules
    cost: int
    max_target_time: int
    max_penalty_s: int
    weighted_source_time: int


class _Start(NamedTuple):
    rank: tuple[int, int, int]
    time: int
    is_detour: bool
    penalty_s: int
    berth: int


class ReferencePlanner:
    def __init__(self, feed: ReferenceFeed, settings: TimetableSettings) -> None:
        self._feed, self._settings, self.walks = feed, settings, WalkRules(feed, settings)
        self._select_routes = cache(self._build_route_mask)
        self.witness: Journey | None = None  # chosen whenever it is among the optimal journeys
        self.tolerance = 1.0  # below 1, the thresholds reject more journeys; above 1, fewer

    @cached_property
    def source(self) -> EventSource:
        return EventSource(self._feed, self.walks)

    def find_solution(self, query: Query) -> Solution | None:
        direction, timestamp = get_direction(query), self._feed.to_timestamp(query.time)
        dates = [query.time.date() + timedelta(days=n) for n in (-2, -1, 0, 1)]
        best = self._find_requested(query, timestamp, dates)
        while best and (
            end_dates := best.journey.list_overnight_dates(self._feed, self.tolerance < 1)
        ):
            end_date = end_dates[::direction][0]
            remaining_dates = [day for day in dates if (day >= end_date) == (direction < 0)]
            best = self._find_requested(query, timestamp, remaining_dates)
            if not best or best.journey.list_overnight_dates(self._feed, self.tolerance < 1):
                boundary = self._feed.to_timestamp(datetime.combine(end_date, time(3)))
                timestamp = boundary - (direction < 0)
                best = self._find_requested(query, timestamp, dates)
        return best

    def has_connection(self, query: Query, day: date) -> bool:
        origin, destination = self.resolve_sides(query)
        events = self.source.select_events([day], -math.inf, math.inf)
        starts = dict.fromkeys(self._map_berths(origin), (0, 0))
        rules = replace(self.build_rules(query), comfortable_walk_m=math.inf)
        rounds = ExhaustiveSearch(self.source, events, rules, 1, starts).iter_rounds()
        targets = list(self._map_berths(destination))
        return any((arrivals[targets] < NEVER).any() for _, arrivals in rounds)

    def resolve_sides(self, query: Query) -> tuple[Side, Side]:
        return resolve_sides(query, self.walks, self._get_comfortable_walk_m(query))

    def build_rules(self, query: Query, is_confirmed: bool = False) -> SearchRules:
        """Return the rules for `query`, apart from its requested route and vehicles."""
        preferences = query.preferences
        trips, berths = (np.ones(len(x), bool) for x in (self.source.trips, self.source.berths))
        required = []
        if via := set(query.via_stop_ids) - {*query.from_stop_ids, *query.to_stop_ids}:
            required.append(Selection(trips, np.array([x in via for x, _ in self.source.berths])))
        for only in preferences.only_routes, preferences.only_vehicles:
            trips = trips & self._select_routes(only) if only else trips
        for excluded in preferences.excluded_routes, preferences.excluded_vehicles:
            trips = trips & ~self._select_routes(excluded)
        wheelchair_trips, bicycle_trips, wheelchair_berths = self._access_masks[is_confirmed]
        if preferences.wheelchair:
            trips, berths = trips & wheelchair_trips, wheelchair_berths
        if preferences.bicycle:
            trips = trips & bicycle_trips
        penalty_s = max(self._settings.transfer_penalty_s, 1800 * preferences.fewer_transfers, 1)
        comfortable_m = self._get_comfortable_walk_m(query)
        return SearchRules(penalty_s, comfortable_m, Selection(trips, berths), tuple(required))

    def list_requested_trips(self, query: Query) -> list[Mask]:
        requests = (
            frozenset([query.route] if query.route else ()),
            query.preferences.required_vehicles,
        )
        return [self._select_routes(names) for names in requests if names]

    def is_allowed(self, journey: Journey, allowed: Selection) -> bool:
        return all(
            allowed.trips[self.source.trip_indices[x.run.trip]] for x in journey.rides
        ) and all(
            allowed.berths[self.source.berths_by_stop[stop][0]]
            for stop in journey.list_used_stops()
        )

    def sum_ride_times_s(self, journey: Journey, trips: Mask) -> int | None:
        """Return the time that `journey` spends on `trips`, or None if it rides none of them."""
        rides = [ride for ride in journey.rides if trips[self.source.trip_indices[ride.run.trip]]]
        return sum(ride.arrive - ride.depart for ride in rides) if rides else None

    def _find_requested(self, query: Query, timestamp: int, dates: list[date]) -> Solution | None:
        best = self._find_confirmed(query, timestamp, dates, lambda rules: rules)
        requests = self.list_requested_trips(query)
        if not (best and requests):
            return best

        def add_requests(rules: SearchRules) -> SearchRules:
            selections = (
                Selection(trips, np.ones_like(rules.allowed.berths)) for trips in requests
            )
            penalty_s = max(rules.transfer_penalty_s, 900)
            return replace(
                rules, transfer_penalty_s=penalty_s, required=(*rules.required, *selections)
            )

        requested = self._find_confirmed(query, timestamp, dates, add_requests)
        if requested and self._is_sensible(query, requested.journey, best.journey):
            return requested
        is_match = all(self.sum_ride_times_s(best.journey, trips) is not None for trips in requests)
        return best if is_match else None

    def _is_sensible(self, query: Query, journey: Journey, best: Journey) -> bool:
        if journey.arrive - journey.depart > 2 * (best.arrive - best.depart) + 1800:
            return False
        walks, best_walks = (
            journey.list_street_walks(self.walks),
            best.list_street_walks(self.walks),
        )
        extra_m = sum(x.distance_m for x in walks) - sum(x.distance_m for x in best_walks)
        max_extra_m = self._get_comfortable_walk_m(query) + 1000 * (self.tolerance - 1)
        if journey.boarding_count <= best.boarding_count and extra_m <= max_extra_m:
            return True
        moving_s = sum(x.duration_s for x in walks) + sum(
            x.arrive - x.depart for x in journey.rides
        )
        return all(
            3 * self.tolerance * (self.sum_ride_times_s(journey, trips) or 0) >= moving_s
            for trips in self.list_requested_trips(query)
        )

    def _find_confirmed(
        self,
        query: Query,
        timestamp: int,
        dates: list[date],
        adjust_rules: Callable[[SearchRules], SearchRules],
    ) -> Solution | None:
        best = self._find_optimum(query, timestamp, dates, adjust_rules(self.build_rules(query)))
        rules = adjust_rules(self.build_rules(query, is_confirmed=True))
        if not best or self.is_allowed(best.journey, rules.allowed):
            return best
        return self._find_optimum(query, timestamp, dates, rules, best.cost + 600) or best

    def _find_optimum(
        self,
        query: Query,
        timestamp: int,
        dates: list[date],
        rules: SearchRules,
        max_cost: int = NEVER // 2,
    ) -> Solution | None:
        direction = get_direction(query)
        sides = self.resolve_sides(query)
        sources, targets = map(self._map_berths, sides[::direction])
        start_time = direction * timestamp

        def start_search(
            sign: int, end_time: int, starts: dict[int, tuple[int, int]]
        ) -> ExhaustiveSearch:
            events = self.source.select_events(dates, *sorted([timestamp, direction * end_time]))
            return ExhaustiveSearch(
                self.source, events if sign > 0 else events.reverse(), rules, sign, starts
            )

        def list_starts(
            target_time: int, max_penalty_s: int
        ) -> tuple[ExhaustiveSearch, list[_Start]]:
            ends = {
                x: (end.time_s - target_time, end.total_penalty_s) for x, end in targets.items()
            }
            search, starts = start_search(-direction, target_time, ends), []
            search.max_penalty_s = max_penalty_s
            for penalty_s, arrivals in search.iter_rounds():
                for berth, end in sources.items():
                    departure = -int(arrivals[berth]) - end.time_s
                    if departure >= start_time and penalty_s + end.penalty_s <= max_penalty_s:
                        rank = -end.weigh_time(departure), penalty_s + end.penalty_s, end.time_s
                        starts.append(_Start(rank, departure, end.is_detour, penalty_s, berth))
            return search, starts

        options: list[tuple[int, int]] = []  # costs and target times
        for horizon_s in 3 * 3600, 14 * 3600, NEVER:  # The shorter ones are only an optimization.
            horizon = min(start_time + horizon_s, max_cost)
            ends = {x: (start_time + end.time_s, end.penalty_s) for x, end in sources.items()}
            search = start_search(direction, horizon, ends)
            search.max_cost = horizon
            for penalty_s, arrivals in search.iter_rounds():
                for berth, end in targets.items():
                    arrival = int(arrivals[berth]) + end.time_s
                    if (cost := arrival + penalty_s + end.total_penalty_s) <= search.max_cost:
                        options.append((cost, arrival))
                        search.max_cost = cost
            if options or horizon == max_cost:
                break
        if not options:
            return None
        cost, target_time = min(options)
        penalty_s = cost - target_time
        search, starts = list_starts(target_time, penalty_s)
        start = min(starts)
        rides = search.list_rides(start.penalty_s, start.berth)
        if start.is_detour:
            search, starts = list_starts(target_time + 120, penalty_s)
            starts = [x for x in starts if not x.is_detour and x.time >= start.time - 600]
            for other in sorted(starts)[:1]:
                other_rides = search.list_rides(other.penalty_s, other.berth)
                if not any(ride.stay_on_board for ride in other_rides):
                    start, rides, target_time = other, other_rides, target_time + 120
        journey = Journey(rides, *sides)
        solution = Solution(journey, rules, cost, target_time, penalty_s, -start.rank[0])
        if self.witness and self._is_optimal(self.witness, solution, start_time, direction):
            return replace(solution, journey=self.witness)
        return solution

    def _is_optimal(
        self, journey: Journey, best: Solution, start_time: int, direction: int
    ) -> bool:
        rules = best.rules
        source_time, target_time, penalty_s = journey.compute_objective(
            self.walks, rules.transfer_penalty_s, rules.comfortable_walk_m, direction
        )
        return (
            self.is_allowed(journey, rules.allowed)
            and source_time >= start_time
            and target_time <= best.max_target_time
            and penalty_s <= best.max_penalty_s
            and journey.ends[::direction][0].weigh_time(source_time) == best.weighted_source_time
        )

    def _map_berths(self, side: Side) -> dict[int, End]:
        return {x: end for stop, end in side.items() for x in self.source.berths_by_stop[stop]}

    def _get_comfortable_walk_m(self, query: Query) -> float:
        return self._settings.max_walk_m / (1 + query.preferences.less_walking)

    def _build_route_mask(self, names: Collection[str]) -> Mask:
        """Return the trips whose vehicle or route is in `names`. 116/117 is both 116 and 117."""
        feed, names = self._feed, set(names)
        return np.array(
            [
                feed.vehicle_by_trip[trip] in names
                or name in names
                or (name[0].isdigit() and not names.isdisjoint(name.split("/")))
                for trip in self.source.trips
                for name in [feed.route_name_by_trip[trip]]
            ]
        )

    @cached_property
    def _access_masks(self) -> Sequence[Sequence[Mask]]:
        """Allowed, then confirmed: the trips for a wheelchair and for a bicycle, and berths."""
        trips = [self._feed.trips[trip] for trip in self.source.trips]
        columns = [
            np.array([row["wheelchair_accessible"] for row in trips]),
            np.array([row["bikes_allowed"] for row in trips]),
            np.array([self._feed.get_wheelchair_boarding(stop) for stop, _ in self.source.berths]),
        ]
        return [x != "2" for x in columns], [x == "1" if "1" in x else x != "2" for x in columns]


def get_direction(query: Query) -> int:
    return -1 if query.arrive_by else 1
