"""The fare of a trip or of a route. It is None unless the feed determines it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations, pairwise

import numpy as np

from voicebot.transit.fare_search import FareSearch, Ride, UndeterminedFareError
from voicebot.transit.routing.journey import Itinerary
from voicebot.transit.timetable import Timetable


@dataclass(frozen=True)
class Fare:
    price: Decimal
    currency: str  # an ISO 4217 code


def compute_fare(timetable: Timetable, itinerary: Itinerary) -> Fare | None:
    """Return the lowest total fare for the rides of `itinerary`, or None if it has no ride."""
    rides = []
    for leg in itinerary.legs:
        if leg.mode == "walk":
            continue
        if leg.route_index is None:
            return None
        route = timetable.routes[leg.route_index]
        ride = Ride(
            route_id=route.id,
            agency_id=timetable.agencies[route.agency_index].id,
            zones=tuple(
                timetable.fares.stop_zones.get(stop_id, ())
                for stop_id in leg.passed_stop_ids or (leg.from_stop_id, leg.to_stop_id)
            ),
            from_stop_id=leg.from_stop_id,
            to_stop_id=leg.to_stop_id,
            depart_s=(leg.depart - itinerary.depart).total_seconds(),
            arrive_s=(leg.arrive - itinerary.depart).total_seconds(),
            stay_on_board=leg.stay_on_board,
        )
        rides.append(ride)
    return _find_lowest_fare(timetable, rides) if rides else None


def find_flat_fare(
    timetable: Timetable, route_indices: Collection[int] | None = None
) -> Fare | None:
    """Return the fare of one ride, if it is the same between all stops of the given routes.

    `route_indices` index `timetable.routes`. None selects every route.
    """
    if not timetable.fares.has_prices:
        return None
    flat_fare = None
    for ride in _iter_distinct_rides(timetable, route_indices):
        fare = _find_lowest_fare(timetable, [ride])
        if fare is None or flat_fare not in (None, fare):
            return None
        flat_fare = fare
    return flat_fare


def _find_lowest_fare(timetable: Timetable, rides: list[Ride]) -> Fare | None:
    search = FareSearch(timetable.fares)
    try:
        return Fare(search.find_lowest_price(rides), search.currency)
    except UndeterminedFareError:
        return None


def _iter_distinct_rides(
    timetable: Timetable, route_indices: Collection[int] | None
) -> Iterator[Ride]:
    """Yield a ride for each route and each sequence of zones that one can travel on it."""
    zone_indices: dict[tuple[str, ...], int] = {}
    stop_zone = np.array(
        [
            zone_indices.setdefault(timetable.fares.stop_zones.get(stop.id, ()), len(zone_indices))
            for stop in timetable.stops
        ]
    )
    zones_by_index, patterns = list(zone_indices), timetable.patterns
    zone = stop_zone[timetable.transfers.node_stop[patterns.pattern_stop_node]]
    is_start = np.diff(patterns.pattern_stop_first_run, prepend=-1) != 0
    # Of a pattern's consecutive stops in one zone, the first and last represent the rest.
    enters_zone = is_start | (np.diff(zone, prepend=-1) != 0)
    is_retained = enters_zone | np.roll(enters_zone, -1)
    if route_indices is not None:
        is_retained &= np.isin(patterns.pattern_stop_route, list(route_indices))
    zones, routes = zone[is_retained].tolist(), patterns.pattern_stop_route[is_retained].tolist()
    bounds = pairwise([*np.flatnonzero(is_start[is_retained]).tolist(), len(zones)])
    seen_rides = set()
    for route_index, path in {(routes[start], tuple(zones[start:end])) for start, end in bounds}:
        route = timetable.routes[route_index]
        for first, last in combinations(range(len(path)), 2):
            passed = path[first : last + 1]
            if (key := (route_index, passed[0], passed[-1], frozenset(passed))) not in seen_rides:
                seen_rides.add(key)
                agency_id = timetable.agencies[route.agency_index].id
                yield Ride(route.id, agency_id, tuple(zones_by_index[i] for i in passed))
