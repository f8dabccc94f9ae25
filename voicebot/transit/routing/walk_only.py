"""Itineraries that consist of one walk."""

from dataclasses import dataclass

import numpy as np

from voicebot.transit.pattern_index import FORWARD
from voicebot.transit.routing.costs import WALK_STEP_PENALTY_S
from voicebot.transit.routing.endpoints import DirectWalk, EndpointIndex
from voicebot.transit.routing.itinerary_builder import ItineraryBuilder
from voicebot.transit.routing.journey import Itinerary
from voicebot.transit.routing.request import Request

MIN_SAVED_WALK_M = 200  # by the rides of a trip that has a long walk


@dataclass(frozen=True)
class WalkOnlyPlanner:
    """Plans walks for `request` that start at `timestamp`, or end then if BACKWARD."""

    endpoints: EndpointIndex
    builder: ItineraryBuilder
    request: Request
    timestamp: int
    direction: int

    def plan_walk(self) -> tuple[Itinerary | None, int]:
        """Return the walk if the places are within reach, and its cost as in `Journey.cost`."""
        origin, destination = self.request.origin.endpoint, self.request.destination.endpoint
        if (direct := self.endpoints.find_direct_walk(origin, destination)) is None:
            return None, 0
        distance_m = 0 if direct.walk.is_within_station else direct.walk.distance_m
        # It replaces both the first and the last walk, so it has half of the usual penalty.
        step_count = int(self.request.costs.count_walk_steps(np.array([distance_m]))[0])
        cost = direct.walk.duration_s + step_count * WALK_STEP_PENALTY_S // 2
        return self._build_itinerary(direct), self.direction * self.timestamp + cost

    def replace_needless_rides(self, trip: Itinerary) -> Itinerary:
        """Return a walk instead of `trip` if it has a long walk, and saves little walking."""
        distances_m = [leg.distance_m or 0 for leg in trip.legs if not leg.is_within_station]
        if len(trip.legs) == 1 or not 0 < self.request.costs.comfortable_walk_m < max(distances_m):
            return trip
        stop_indices = self.endpoints.stop_indices
        start = self.request.origin.endpoint.location or stop_indices[trip.legs[0].from_stop_id]
        end = self.request.destination.endpoint.location or stop_indices[trip.legs[-1].to_stop_id]
        walk = self.endpoints.measure_walk(start, end)
        # The distance is 0 if a stop has no coordinates.
        is_needless = 0 < walk.distance_m < sum(distances_m) + MIN_SAVED_WALK_M
        return self._build_itinerary(DirectWalk(start, end, walk)) if is_needless else trip

    def _build_itinerary(self, direct: DirectWalk) -> Itinerary:
        duration_s = 0 if self.direction == FORWARD else direct.walk.duration_s
        return self.builder.build_walk_itinerary(direct, self.timestamp - duration_s)
