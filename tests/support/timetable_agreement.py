"""Validation of the planner's results against a brute-force search."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import groupby, islice, pairwise

from tests.support.timetable_brute_force import MAX_THROUGH_RUNS
from tests.support.timetable_reference_feed import ReferenceFeed
from tests.support.timetable_reference_journey import (
    Journey,
    Ride,
    compute_change,
    find_direct_walk,
    list_changes,
    list_places,
)
from tests.support.timetable_reference_planner import ReferencePlanner, Solution, get_direction
from voicebot.common.settings import TimetableSettings
from voicebot.transit.preferences import Preferences
from voicebot.transit.routing.journey import Itinerary, Leg, NoTrip, Query, Reason


class PlanValidator:
    """A validator of plan results. Each check returns a description of a violation, or None."""

    def __init__(self, feed: ReferenceFeed, settings: TimetableSettings) -> None:
        self._feed, self._reference = feed, ReferencePlanner(feed, settings)
        self._max_walk_m = settings.max_walk_m

    def find_violation(self, query: Query, result: Itinerary | NoTrip) -> str | None:
        trip = result if isinstance(result, Itinerary) else result.alternative
        if trip and (violation := self._check_feasibility(query, trip)):
            return violation
        # Equally good journeys may fall on both sides of a rule's threshold. The reference then
        # judges the result's own journey. If the planner rejected one, the thresholds are varied.
        self._reference.witness = self._match_journey(query, result)
        violation = None
        for tolerance in 1, 0.7, 1.4:
            self._reference.tolerance = tolerance
            if not (violation := self._check_choice(query, result)):
                break
        return violation

    def _check_choice(self, query: Query, result: Itinerary | NoTrip) -> str | None:
        reference, solution = self._reference, self._find_timely_solution(query)
        rules = reference.build_rules(query)
        walk = find_direct_walk(query, reference.walks, self._max_walk_m)
        may_walk = not (rules.required or reference.list_requested_trips(query))
        if walk and may_walk:
            penalty_s = reference.walks.compute_walk_penalty_s(
                walk.street_distance_m, rules.comfortable_walk_m
            )
            start_time = get_direction(query) * self._to_timestamp(query.time)
            if not solution or start_time + walk.duration_s + penalty_s // 2 < solution.cost:
                legs = result.legs if isinstance(result, Itinerary) else ()
                actual = [(leg.mode, self._compute_duration_s(leg)) for leg in legs]
                return None if actual == [("walk", walk.duration_s)] else f"missed {walk}"
        if isinstance(result, NoTrip):
            if solution:
                return f"missed {_describe_solution(solution)}"
            expected = self._list_no_trip_reasons(query)
            return (
                None if result.reason in expected else f"wrong reason: expected one of {expected}"
            )
        if not solution:
            return "unexpected trip"
        if may_walk and all(leg.mode == "walk" for leg in result.legs):
            # Equally good journeys may walk a little more or less, hence the tolerance.
            is_needless = self._has_needless_rides(query, solution.journey, result, tolerance_m=150)
            return None if is_needless else f"missed {_describe_solution(solution)}"
        if (journey := reference.witness) is None:
            return self._check_request(query, result)
        if may_walk and self._has_needless_rides(query, journey, result, tolerance_m=-2):
            return "the rides save almost no walking"
        if solution.journey is not journey:
            return f"suboptimal: expected {_describe_solution(solution)}"
        return None

    def _match_journey(self, query: Query, result: Itinerary | NoTrip) -> Journey | None:
        """Return the journey of `result` if it has rides and satisfies `query`."""
        if isinstance(result, NoTrip) or self._check_request(query, result):
            return None
        return Journey(self._match_rides(result) or [], *self._reference.resolve_sides(query))

    def _has_needless_rides(
        self, query: Query, journey: Journey, trip: Itinerary, tolerance_m: int
    ) -> bool:
        """Return whether `journey` has a long walk, and saves under 200 m between `trip`'s ends."""
        walks = self._reference.walks
        (_, start), (_, end) = list_places(query)
        direct = walks.measure_walk(
            start or trip.legs[0].from_stop_id, end or trip.legs[-1].to_stop_id
        )
        distances_m = [walk.distance_m for walk in journey.list_street_walks(walks)]
        comfortable_m = self._reference.build_rules(query).comfortable_walk_m
        return (
            0 < comfortable_m < max(distances_m, default=0) + tolerance_m
            and direct.distance_m < sum(distances_m) + 200 + tolerance_m
        )

    def _find_timely_solution(self, query: Query) -> Solution | None:
        if (solution := self._reference.find_solution(query)) is None:
            return None
        journey, timestamp = solution.journey, self._to_timestamp(query.time)
        source_time = journey.arrive if query.arrive_by else journey.depart
        day = self._feed.get_service_date(source_time)
        if day == self._feed.get_service_date(timestamp) or abs(source_time - timestamp) <= 7200:
            return solution
        is_due = min(day, journey.rides[0].run.service_day) <= query.time.date()
        return solution if is_due and not query.arrive_by else None

    def _check_request(self, query: Query, trip: Itinerary) -> str | None:
        if not (rides := self._match_rides(trip)):
            return "no ride"
        reference, journey = self._reference, Journey(rides, *self._reference.resolve_sides(query))
        stops = journey.list_used_stops()
        rules = reference.build_rules(query)
        if stops[0] not in journey.origin or stops[-1] not in journey.destination:
            return "walk too long"
        if (journey.depart, journey.arrive) != (
            self._to_timestamp(trip.depart),
            self._to_timestamp(trip.arrive),
        ):
            return "wrong time for the first or last walk"
        if not reference.is_allowed(journey, rules.allowed):
            return "forbidden vehicle or stop"
        passed_stops = {item.stop for ride in journey.rides for item in ride.stop_times}
        if rules.required and passed_stops.isdisjoint(query.via_stop_ids):
            return "not via the requested stops"
        ride_times_s = [
            reference.sum_ride_times_s(journey, trips)
            for trips in reference.list_requested_trips(query)
        ]
        return "not on the requested route or vehicle" if None in ride_times_s else None

    def _check_feasibility(self, query: Query, trip: Itinerary) -> str | None:
        legs = trip.legs
        for stop_id, stop_ids, location in (
            (legs[0].from_stop_id, query.from_stop_ids, query.from_location),
            (legs[-1].to_stop_id, query.to_stop_ids, query.to_location),
        ):
            if stop_id not in ([""] if location else stop_ids):
                return "wrong endpoints"
        for previous, following in pairwise(legs):
            is_connected = previous.to_stop_id == following.from_stop_id or following.stay_on_board
            gap_s = self._to_timestamp(following.depart) - self._to_timestamp(previous.arrive)
            if not is_connected or gap_s < 0:
                return "discontinuous legs"
        if (rides := self._match_rides(trip)) is None:
            return "unscheduled ride"
        for before, after in pairwise(rides):
            if after.stay_on_board and not self._reference.source.is_through_pair(
                before.run, after.run
            ):
                return "not a through service"
        for stays, group in groupby(rides, lambda ride: ride.stay_on_board):
            if stays and len(list(group)) >= MAX_THROUGH_RUNS:
                return "too many runs in a through service"
        for before, after in list_changes(rides):
            transfer_s = compute_change(self._reference.walks, before, after).duration_s
            if before.arrive + before.run.headway_s + transfer_s > after.depart:
                return "insufficient transfer time"
        return None

    def _match_rides(self, trip: Itinerary) -> list[Ride] | None:
        legs = [leg for leg in trip.legs if leg.mode == "ride"]
        is_continued = [leg.stay_on_board for leg in legs[1:]] + [False]
        matches = (self._iter_matching_rides(*x) for x in zip(legs, is_continued, strict=False))
        rides = [ride for candidates in matches for ride in islice(candidates, 1)]
        return rides if len(rides) == len(legs) else None

    def _iter_matching_rides(self, leg: Leg, is_continued: bool) -> Iterator[Ride]:
        expected = (
            leg.passed_stop_ids,
            self._to_timestamp(leg.depart),
            self._to_timestamp(leg.arrive),
        )
        assert leg.service_day and leg.passed_stop_ids[0] == leg.from_stop_id
        assert leg.passed_stop_ids[-1] == leg.to_stop_id
        for run in self._feed.get_trip_instances(leg.service_day):
            if run.trip != leg.trip_id or self._feed.route_name_by_trip[run.trip] != leg.route:
                continue
            for start in range(len(run.stop_times)):
                end = start + len(leg.passed_stop_ids)
                items = run.stop_times[start:end]
                ride = Ride(run, items, leg.stay_on_board)
                if (
                    (tuple(item.stop for item in items), ride.depart, ride.arrive) == expected
                    and run.headway_s == (leg.headway_s or 0)
                    and (start == 0 if leg.stay_on_board else items[0].pickup_allowed)
                    and (end == len(run.stop_times) if is_continued else items[-1].drop_off_allowed)
                ):
                    yield ride

    def _list_no_trip_reasons(self, query: Query) -> set[Reason]:
        if query.route and self._find_timely_solution(query := replace(query, route=None)):
            return {Reason.NOT_ON_ROUTE}
        old = query.preferences
        costs = Preferences(less_walking=old.less_walking, fewer_transfers=old.fewer_transfers)
        needs = replace(costs, wheelchair=old.wheelchair, bicycle=old.bicycle)
        relaxed = {replace(query, preferences=x, via_stop_ids=()) for x in (needs, costs)} - {query}
        if any(map(self._find_timely_solution, relaxed)):
            return {Reason.NOT_WITH_PREFERENCES}
        reasons = {Reason.NO_SERVICE_THAT_DAY, Reason.NO_CONNECTION}
        reasons |= {Reason.NOT_WITH_PREFERENCES} if relaxed else set()
        if not self._reference.has_connection(query, query.time.date()):
            return reasons
        missed = {Reason.TOO_EARLY if query.arrive_by else Reason.LAST_BUS_GONE}
        return missed | reasons if old.required_vehicles else missed

    def _compute_duration_s(self, leg: Leg) -> int:
        return self._to_timestamp(leg.arrive) - self._to_timestamp(leg.depart)

    def _to_timestamp(self, local_time: datetime) -> int:
        return self._feed.to_timestamp(local_time)


def _describe_solution(solution: Solution) -> str:
    rides = [
        (ride.run.trip, ride.stop_times[0].stop, ride.depart, ride.stop_times[-1].stop, ride.arrive)
        for ride in solution.journey.rides
    ]
    return (
        f"{solution.max_target_time, solution.max_penalty_s, solution.weighted_source_time} {rides}"
    )
