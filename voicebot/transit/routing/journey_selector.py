"""The choice between journeys for a requested route or vehicle, and for confirmed access."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from voicebot.transit.arrays import BoolArray, IntArray
from voicebot.transit.routing.constraints import RideFilter
from voicebot.transit.routing.journey import Itinerary, Leg
from voicebot.transit.routing.journey_search import NO_LIMIT
from voicebot.transit.routing.request import Request
from voicebot.transit.routing.router import Journey, Router

CONFIRMED_ACCESS_BONUS_S = 600  # the extra cost accepted for rides that are marked as allowed
REQUESTED_ROUTE_TRANSFER_PENALTY_S = 900  # favours riding the requested route all the way
MIN_REQUESTED_SHARE = 1 / 3
MAX_DURATION_FACTOR = 2
MAX_EXTRA_DURATION = timedelta(minutes=30)


class JourneySelector:
    def __init__(self, router: Router, pattern_stop_route: IntArray) -> None:
        self._router, self._pattern_stop_route = router, pattern_stop_route

    def find_journey(
        self,
        request: Request,
        timestamp: int,
        direction: int,
        dates: Sequence[date],
        max_cost: int = NO_LIMIT,
    ) -> Journey | None:
        """Return the best journey that rides the requested routes without being contrived."""
        best = self._find_preferred_journey(request, timestamp, direction, dates, max_cost)
        if not (best and request.requested_routes):
            return best
        is_match = all(
            _list_matching_legs(best.itinerary, mask) for mask in request.requested_routes
        )
        if is_match and _count_boardings(best.itinerary) == 1:
            return best
        checkpoints = [mask.take(self._pattern_stop_route) for mask in request.requested_routes]
        penalty_s = max(request.costs.transfer_penalty_s, REQUESTED_ROUTE_TRANSFER_PENALTY_S)
        constrained = replace(
            request,
            costs=replace(request.costs, transfer_penalty_s=penalty_s),
            constraints=replace(
                request.constraints, checkpoints=(*request.constraints.checkpoints, *checkpoints)
            ),
        )
        journey = self._find_preferred_journey(constrained, timestamp, direction, dates)
        if journey and _is_sensible(journey.itinerary, best.itinerary, request):
            return journey
        return best if is_match else None

    def _find_preferred_journey(
        self,
        request: Request,
        timestamp: int,
        direction: int,
        dates: Sequence[date],
        max_cost: int = NO_LIMIT,
    ) -> Journey | None:
        """Return the best journey, or one with confirmed access if it costs little more."""
        best = self._router.find_best_journey(request, timestamp, direction, dates, max_cost)
        confirmed = request.confirmed_filter
        if best is None or confirmed is None or _passes_filter(best, confirmed):
            return best
        request = replace(request, constraints=replace(request.constraints, ride_filter=confirmed))
        max_cost = best.cost + CONFIRMED_ACCESS_BONUS_S
        return (
            self._router.find_best_journey(request, timestamp, direction, dates, max_cost) or best
        )


def _passes_filter(journey: Journey, ride_filter: RideFilter) -> bool:
    stops = [
        stop for ride in journey.rides for stop in (ride.from_pattern_stop, ride.to_pattern_stop)
    ]
    return bool(ride_filter.can_ride[stops].all() and ride_filter.can_stop[stops].all())


def _is_sensible(trip: Itinerary, best: Itinerary, request: Request) -> bool:
    """Return whether `trip`, which rides the requested routes, is a fair substitute for `best`."""
    max_duration = MAX_DURATION_FACTOR * (best.arrive - best.depart) + MAX_EXTRA_DURATION
    if trip.arrive - trip.depart > max_duration:
        return False
    is_as_easy = _count_boardings(trip) <= _count_boardings(best) and (
        _sum_distances_m(trip) <= _sum_distances_m(best) + request.costs.comfortable_walk_m
    )
    min_duration = MIN_REQUESTED_SHARE * _sum_durations(
        [leg for leg in trip.legs if not leg.is_within_station]
    )
    return is_as_easy or all(
        _sum_durations(_list_matching_legs(trip, mask)) >= min_duration
        for mask in request.requested_routes
    )


def _list_matching_legs(trip: Itinerary, route_mask: BoolArray) -> list[Leg]:
    return [leg for leg in trip.legs if leg.route_index is not None and route_mask[leg.route_index]]


def _count_boardings(trip: Itinerary) -> int:
    return sum(leg.mode == "ride" and not leg.stay_on_board for leg in trip.legs)


def _sum_distances_m(trip: Itinerary) -> int:
    return sum(leg.distance_m or 0 for leg in trip.legs if not leg.is_within_station)


def _sum_durations(legs: Sequence[Leg]) -> timedelta:
    return sum((leg.arrive - leg.depart for leg in legs), timedelta())
