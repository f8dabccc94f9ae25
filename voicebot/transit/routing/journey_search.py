"""One optimal-journey search: to the target for the least cost, then back for the latest start.

Times, "arrival" and "departure" are in the direction of the search, as in `RoutingGraph`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache, partial
from itertools import islice

import numpy as np

from voicebot.transit.arrays import INFINITE_TIME_S, IntArray
from voicebot.transit.routing.constraints import ConstrainedGraph
from voicebot.transit.routing.costs import DETOUR_PENALTY_S, WALK_STEP_PENALTY_S
from voicebot.transit.routing.graph import RoutingGraph
from voicebot.transit.routing.itinerary_builder import Ride
from voicebot.transit.routing.raptor import RaptorSearch
from voicebot.transit.routing.reconstruction import Label, reconstruct_rides
from voicebot.transit.routing.request import Request
from voicebot.transit.routing.route_scanner import RouteScanner

MAX_ROUNDS = 200  # bounds the search on a degenerate feed; a city needs fewer than 20
NO_LIMIT = INFINITE_TIME_S // 4
# A journey that avoids a detour may start this much earlier than the one that it replaces.
MAX_EARLIER_START_S = 600


@dataclass(frozen=True)
class _Optimum:
    search: RaptorSearch
    arrival_time: int
    penalty_s: int


@dataclass(frozen=True, order=True)
class _Departure:
    """The start of a journey, as found by a reverse search. The best one is the least."""

    rank: tuple[int, ...]
    time: int
    is_detour: bool
    search: RaptorSearch = field(compare=False)
    label: Label = field(compare=False)


class JourneySearch:
    def __init__(
        self,
        graph: RoutingGraph,
        reverse_graph: RoutingGraph,
        request: Request,
        start_time: int,
        dates: Sequence[date],
    ) -> None:
        self._costs, self._start_time = request.costs, start_time
        self._view = ConstrainedGraph(graph, request.constraints)
        self._reverse_view = ConstrainedGraph(reverse_graph, request.constraints)
        self._days = list(filter(None, map(graph.get_service_day, dates)))
        self._reverse_days = [
            day
            for day in map(reverse_graph.get_service_day, dates)
            if day and -day.first_time_s >= start_time
        ]
        self._get_reverse_scanner = cache(partial(RouteScanner, self._reverse_view))
        self._source, target = (request.origin, request.destination)[:: graph.direction]
        penalties_s = target.walks.penalties_s + DETOUR_PENALTY_S * target.is_detour
        self._last_walks = replace(target.walks, penalties_s=penalties_s)

    def find_rides(self, max_cost: int) -> tuple[list[Ride], int] | None:
        """Return the rides and the cost of the best journey up to `max_cost`, if there is one."""
        # Most journeys end before the next service day starts, so search up to that first.
        later_starts = sorted(day.first_time_s - DETOUR_PENALTY_S - 1 for day in self._days)[1:]
        horizons = [horizon for horizon in later_starts if self._start_time < horizon < max_cost]
        optimum = next(filter(None, map(self._find_optimum, [*horizons, max_cost])), None)
        if optimum is None:
            return None
        departures = self._list_departures(optimum)
        best = min(departures)
        rides = self._avoid_detour(optimum, departures) if best.is_detour else None
        cost = optimum.arrival_time + optimum.penalty_s
        return rides or reconstruct_rides(best.search, best.label), cost

    def _avoid_detour(self, optimum: _Optimum, departures: list[_Departure]) -> list[Ride] | None:
        """Return rides from the source's own stops that are nearly as good as `departures`.

        This stands in for the source's detour penalty, which would double the number of rounds.
        """
        min_time = min(departures).time - MAX_EARLIER_START_S
        later = replace(optimum, arrival_time=optimum.arrival_time + DETOUR_PENALTY_S)
        if self._can_arrive_later(optimum, later.arrival_time):
            departures = self._list_departures(later)
        candidates = [item for item in departures if not item.is_detour and item.time >= min_time]
        if not candidates:
            return None
        best = min(candidates)
        rides = reconstruct_rides(best.search, best.label)
        # Crossing the street is better than riding around a terminal loop.
        return None if any(ride.stay_on_board for ride in rides) else rides

    def _find_optimum(self, max_cost: int) -> _Optimum | None:
        """Return the least cost up to `max_cost`, with the earliest arrival among equal costs."""
        walks, best = self._last_walks, (max_cost, INFINITE_TIME_S)
        walk_costs_s = walks.durations_s + walks.penalties_s
        min_walk_cost_s = int(walk_costs_s.min(initial=NO_LIMIT))
        min_next_penalty_s = 0  # of the rounds after the best one, which share one lookup

        @cache
        def find_last_alighting(cost: int) -> int:
            _, times = self._find_last_alightings(walks.nodes, cost - walk_costs_s)
            return int(times.max(initial=-NO_LIMIT))

        def get_limit(penalty_s: int) -> int:
            # The labels must also cover the journeys that may replace one with a detour.
            cost = best[0] + DETOUR_PENALTY_S
            last_alighting = find_last_alighting(cost - min(penalty_s, min_next_penalty_s))
            return min(last_alighting, cost - penalty_s - min_walk_cost_s)

        search = RaptorSearch(
            self._view, self._days, self._start_time, self._source.walks, self._costs
        )
        for penalty_s, arrival_times in islice(
            search.iter_rounds(get_limit, get_limit), MAX_ROUNDS
        ):
            costs = arrival_times.take(walks.nodes) + walk_costs_s
            if (cost := int(costs.min())) + penalty_s <= best[0]:
                arrival_time = cost - int(walks.penalties_s[costs == cost].max())
                best = min(best, (cost + penalty_s, arrival_time))
                min_next_penalty_s = penalty_s + min(
                    self._costs.transfer_penalty_s, WALK_STEP_PENALTY_S
                )
        cost, arrival_time = best
        is_found = arrival_time < INFINITE_TIME_S
        return _Optimum(search, arrival_time, cost - arrival_time) if is_found else None

    def _list_departures(self, optimum: _Optimum) -> list[_Departure]:
        """Return the latest start at each source node that is no worse than `optimum`."""
        search = RaptorSearch(
            self._reverse_view,
            self._reverse_days,
            -optimum.arrival_time,
            self._last_walks,
            self._costs,
        )
        # The search is confined to the nodes that the original search reaches in time.
        arrival_limits = -optimum.search.get_earliest_boardings()
        rounds = search.iter_rounds(
            lambda penalty_s: -optimum.search.get_earliest_arrivals(optimum.penalty_s - penalty_s),
            lambda penalty_s: arrival_limits if penalty_s <= optimum.penalty_s else -NO_LIMIT,
        )
        walks, departures = self._source.walks, []
        for penalty_s, arrival_times in rounds:
            times = -arrival_times.take(walks.nodes) - walks.durations_s
            is_affordable = walks.penalties_s <= optimum.penalty_s - penalty_s
            for i in ((times >= self._start_time) & is_affordable).nonzero()[0].tolist():
                time, walk_s = int(times[i]), int(walks.durations_s[i])
                is_detour = bool(self._source.is_detour[i])
                # The walk has double weight, so a 5 min walk is not chosen to depart 1 min later.
                weighted_time = time - walk_s - DETOUR_PENALTY_S * is_detour
                rank = -weighted_time, penalty_s + int(walks.penalties_s[i]), walk_s
                label = Label(penalty_s, search.view.state_count - 1, int(walks.nodes[i]))
                departures.append(_Departure(rank, time, is_detour, search, label))
        return departures

    def _can_arrive_later(self, optimum: _Optimum, max_time: int) -> bool:
        """Return False if no journey reaches the target after `optimum` and by `max_time`."""
        walks = self._last_walks
        deadlines = max_time - walks.durations_s
        is_reached = (
            optimum.search.get_earliest_arrivals(optimum.penalty_s)[walks.nodes] <= deadlines
        )
        nodes, times = self._find_last_alightings(walks.nodes[is_reached], deadlines[is_reached])
        arrival_times = times + walks.durations_s.take(walks.nodes.searchsorted(nodes))
        return bool((arrival_times > optimum.arrival_time).any())

    def _find_last_alightings(self, nodes: IntArray, deadlines: IntArray) -> IntArray:
        """Return two rows: `nodes`, and each pattern's last arrival there by its deadline."""
        alightings = [np.zeros((2, 0), np.int64)]
        latest = deadlines.max(initial=-NO_LIMIT)
        for day in self._reverse_days:
            if -latest <= day.last_time_s:
                scanner = self._get_reverse_scanner(day)
                for stops, runs in scanner.board_runs((nodes, -deadlines), state=0):
                    times = -self._reverse_view.graph.get_departure_times(stops, runs, day)
                    alightings.append(np.array([self._reverse_view.boarding_nodes[stops], times]))
        return np.hstack(alightings)
