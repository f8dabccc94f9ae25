"""Optimal journey search between two endpoints, on the routing graphs of a timetable."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import islice

import numpy as np

from voicebot.transit.arrays import IntArray
from voicebot.transit.pattern_index import BACKWARD, FORWARD, PatternIndex
from voicebot.transit.routing.constraints import ConstrainedGraph
from voicebot.transit.routing.costs import CostModel
from voicebot.transit.routing.footpaths import Footpaths
from voicebot.transit.routing.graph import RoutingGraph
from voicebot.transit.routing.itinerary_builder import ItineraryBuilder, Ride
from voicebot.transit.routing.journey import Itinerary
from voicebot.transit.routing.journey_search import MAX_ROUNDS, NO_LIMIT, JourneySearch
from voicebot.transit.routing.raptor import RaptorSearch
from voicebot.transit.routing.request import Request
from voicebot.transit.routing.through_service import ThroughService
from voicebot.transit.routing.transfer_graph import TransferGraph
from voicebot.transit.timetable import Timetable


@dataclass(frozen=True)
class Journey:
    rides: tuple[Ride, ...]
    itinerary: Itinerary
    cost: int  # the optimal time at the target, negated in a backward search, plus penalties


class Router:
    def __init__(
        self,
        timetable: Timetable,
        footpaths: Footpaths,
        transfers: tuple[TransferGraph, TransferGraph],
    ) -> None:
        patterns = timetable.patterns
        indexes = {
            direction: PatternIndex(patterns, direction) for direction in (FORWARD, BACKWARD)
        }
        self.itinerary_builder = ItineraryBuilder(timetable, indexes[FORWARD], footpaths)
        through_service = ThroughService(timetable, indexes[FORWARD], footpaths)

        @lru_cache(maxsize=16)
        def find_through_paths(service_mask: bytes) -> IntArray:
            is_active = np.frombuffer(service_mask, bool)[patterns.trip_instance_service]
            return through_service.find_paths(is_active)

        self._graphs = {
            direction: RoutingGraph(timetable, index, transfers, find_through_paths, direction)
            for direction, index in indexes.items()
        }

    def find_best_journey(
        self,
        request: Request,
        timestamp: int,
        direction: int,
        dates: Sequence[date],
        max_cost: int = NO_LIMIT,
    ) -> Journey | None:
        """Return the journey of least cost after `timestamp`, or before it if BACKWARD."""
        graph, reverse_graph = self._graphs[direction], self._graphs[-direction]
        search = JourneySearch(graph, reverse_graph, request, direction * timestamp, dates)
        if (result := search.find_rides(max_cost)) is None:
            return None
        rides, cost = result
        itinerary = self.itinerary_builder.build_itinerary(
            rides, request.origin.endpoint, request.destination.endpoint
        )
        return Journey(tuple(rides), itinerary, cost)

    def warm_up(self, day: date, costs: CostModel) -> None:
        """Build the cached tables that a search on `day` with `costs` needs."""
        for graph in self._graphs.values():
            graph.outgoing_transfers.get_penalized_slots(costs)
            if service_day := graph.get_service_day(day):
                graph.get_active_runs(service_day.service_masks)

    def has_connection(self, request: Request, *dates: date) -> bool:
        """Return whether any journey exists on the service days `dates`.

        Several dates are searched as one day with the union of their services. The result may then
        be a false positive, but never a false negative.
        """
        if not (dates and (day := self._graphs[FORWARD].get_service_day(*dates))):
            return False
        view = ConstrainedGraph(self._graphs[FORWARD], request.constraints)
        search = RaptorSearch(view, [day], -NO_LIMIT, request.origin.walks, request.costs)
        rounds = search.iter_rounds(lambda _: NO_LIMIT, lambda _: NO_LIMIT)
        return any(
            (arrival_times.take(request.destination.walks.nodes) <= NO_LIMIT).any()
            for _, arrival_times in islice(rounds, MAX_ROUNDS)
        )
