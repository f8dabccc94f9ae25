"""Resolution of a query's places and preferences to the arrays that a search uses."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voicebot.common.settings import TimetableSettings
from voicebot.transit.arrays import BoolArray, IntArray
from voicebot.transit.preferences import Preferences
from voicebot.transit.route import Vehicle
from voicebot.transit.route_names import match_routes
from voicebot.transit.routing.constraints import Constraints, RideFilter
from voicebot.transit.routing.costs import WALK_STEP_PENALTY_S, CostModel
from voicebot.transit.routing.endpoints import Endpoint, EndpointIndex
from voicebot.transit.routing.footpaths import BOARDING_MARGIN_S
from voicebot.transit.routing.journey import Query
from voicebot.transit.routing.raptor import NodeWalks
from voicebot.transit.timetable import ALLOWED, NO_INFORMATION, NOT_ALLOWED, Timetable

_ACCESS_CODE_BY_BOOL = {True: ALLOWED, False: NOT_ALLOWED, None: NO_INFORMATION}


@dataclass(frozen=True, eq=False)
class Access:
    """An endpoint with its walks by node. The walks' penalties exclude the detour penalty."""

    endpoint: Endpoint
    walks: NodeWalks
    is_detour: BoolArray  # parallel to `walks`


@dataclass(frozen=True, eq=False)
class Request:
    origin: Access
    destination: Access
    costs: CostModel
    constraints: Constraints
    # The rides that the feed marks as allowed, if it leaves others open for this rider.
    confirmed_filter: RideFilter | None
    # Masks by route, each of which a ride must match. That of `Query.route` is the first.
    requested_routes: tuple[BoolArray, ...]


class RequestBuilder:
    def __init__(
        self, timetable: Timetable, endpoints: EndpointIndex, settings: TimetableSettings
    ) -> None:
        self._timetable, self._endpoints, self._settings = timetable, endpoints, settings
        self._stops = timetable.transfers.node_stop[timetable.patterns.pattern_stop_node]

    def build_request(self, query: Query) -> Request | None:
        """Return the request for `query`, or None if its origin and destination coincide."""
        start = self._endpoints.resolve_stop_ids(query.from_stop_ids)
        end = self._endpoints.resolve_stop_ids(query.to_stop_ids)
        via = self._endpoints.resolve_stop_ids(query.via_stop_ids)
        checkpoints = (np.isin(self._stops, list(via)),) if via and not via & (start | end) else ()
        if query.from_location or query.to_location:
            if query.from_location == query.to_location:
                return None
            origin_only, destination_only = start, end
            start = end = frozenset()
        elif start <= end or end <= start:
            return None
        else:
            origin_only, destination_only = start - end, end - start

        preferences = query.preferences
        costs = CostModel.from_preferences(preferences, self._settings)
        origin = self._endpoints.get_endpoint(origin_only, query.from_location)
        destination = self._endpoints.get_endpoint(destination_only, query.to_location)
        ride_filter, confirmed_filter = self._build_ride_filters(preferences)
        requested_routes = [self._match_names([query.route])] if query.route else []
        if preferences.required_vehicles:
            requested_routes.append(self._match_vehicles(preferences.required_vehicles))
        return Request(
            self._build_access(origin, end, costs, BOARDING_MARGIN_S),
            self._build_access(destination, start, costs, margin_s=0),
            costs,
            Constraints(ride_filter, checkpoints),
            confirmed_filter,
            tuple(requested_routes),
        )

    def _build_access(
        self, endpoint: Endpoint, excluded_stops: frozenset[int], costs: CostModel, margin_s: int
    ) -> Access:
        """Return the walks of `endpoint` to all but `excluded_stops`, each `margin_s` longer."""
        stop_positions = np.full(len(self._timetable.stops), -1)
        stop_positions[endpoint.stops] = np.arange(len(endpoint.stops))
        stop_positions[list(excluded_stops)] = -1
        node_positions = stop_positions.take(self._timetable.transfers.node_stop)
        nodes = (node_positions >= 0).nonzero()[0]
        positions = node_positions.take(nodes)
        walks = endpoint.walks.select_walks(positions)
        durations_s = walks.durations_s + margin_s * (walks.durations_s > 0)
        penalties_s = WALK_STEP_PENALTY_S * costs.count_walk_steps(walks.street_distances_m)
        return Access(
            endpoint, NodeWalks(nodes, durations_s, penalties_s), endpoint.is_detour.take(positions)
        )

    def _build_ride_filters(
        self, preferences: Preferences
    ) -> tuple[RideFilter | None, RideFilter | None]:
        """Return the filters for what `preferences` allow, and for what the feed confirms."""
        route_masks = []
        if preferences.only_routes:
            route_masks.append(self._match_names(preferences.only_routes))
        if preferences.excluded_routes:
            route_masks.append(~self._match_names(preferences.excluded_routes))
        if preferences.only_vehicles:
            route_masks.append(self._match_vehicles(preferences.only_vehicles))
        if preferences.excluded_vehicles:
            route_masks.append(~self._match_vehicles(preferences.excluded_vehicles))
        if not (route_masks or preferences.wheelchair or preferences.bicycle):
            return None, None
        patterns, trips = self._timetable.patterns, self._timetable.trips
        # The first row is for what is allowed, and the second for what is confirmed.
        can_ride, can_stop = np.ones((2, 2, len(self._stops)), bool)
        for route_mask in route_masks:
            can_ride &= route_mask.take(patterns.pattern_stop_route)
        pattern_trips = patterns.trip_instance_trip.take(patterns.pattern_stop_first_run)
        if preferences.wheelchair:
            can_ride &= _build_access_masks(trips.wheelchair.take(pattern_trips))
            can_stop &= _build_access_masks(self._stop_access_codes.take(self._stops))
        if preferences.bicycle:
            can_ride &= _build_access_masks(trips.bicycle.take(pattern_trips))
        allowed, confirmed = map(RideFilter, can_ride, can_stop)
        is_all_confirmed = np.array_equal(*can_ride) and np.array_equal(*can_stop)
        return allowed, None if is_all_confirmed else confirmed

    @cached_property
    def _stop_access_codes(self) -> IntArray:
        stops = self._timetable.stops
        return np.array([_ACCESS_CODE_BY_BOOL[stop.wheelchair_boarding] for stop in stops])

    def _match_names(self, names: Iterable[str]) -> BoolArray:
        routes = self._timetable.routes
        is_match = np.zeros(len(routes), bool)
        is_match[[index for name in names for index in match_routes(name, routes)]] = True
        return is_match

    def _match_vehicles(self, vehicles: Collection[Vehicle]) -> BoolArray:
        return np.array([route.vehicle in vehicles for route in self._timetable.routes])


def _build_access_masks(codes: IntArray) -> BoolArray:
    """Return a row for what is allowed and a row for what is confirmed.

    If no code is ALLOWED, nothing can be preferred, and the rows are equal.
    """
    is_allowed, is_confirmed = codes != NOT_ALLOWED, codes == ALLOWED
    return np.array([is_allowed, is_confirmed if is_confirmed.any() else is_allowed])
