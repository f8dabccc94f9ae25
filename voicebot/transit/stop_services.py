"""Aggregation of a timetable's trips by stop, for the gazetteer."""

import re
from collections import Counter, defaultdict

import numpy as np

from voicebot.transit.arrays import INFINITE_TIME_S
from voicebot.transit.places.place import FeedSummary, StopService
from voicebot.transit.route import Route, Vehicle
from voicebot.transit.timetable import Timetable

_ROAD_VEHICLES = {Vehicle.BUS, Vehicle.TROLLEYBUS, Vehicle.OTHER}
_MIN_ROUTE_RUN_RATIO = 0.05
_DOWNTOWN_PATTERN = re.compile(r"\b(?:downtown|city (?:cent(?:er|re)|ctr))\b", re.IGNORECASE)


def summarize_feed(timetable: Timetable) -> FeedSummary:
    return FeedSummary(
        _summarize_stop_services(timetable),
        tuple(agency.name for agency in timetable.agencies),
        any(map(_DOWNTOWN_PATTERN.search, timetable.headsigns)),
        timetable.unserved_stops,
        {
            _get_line_name(route): route.long_name
            for route in timetable.routes
            if route.vehicle not in _ROAD_VEHICLES
        },
        _count_terminal_runs(timetable),
    )


def _count_terminal_runs(timetable: Timetable) -> Counter[tuple[str, str]]:
    """Return the number of runs by their headsign at the penultimate stop and their last stop."""
    patterns = timetable.patterns
    last_indices = np.flatnonzero(np.diff(patterns.pattern_stop_first_run, append=-1))
    columns = (
        patterns.pattern_stop_headsign[last_indices - 1],
        timetable.transfers.node_stop[patterns.pattern_stop_node[last_indices]],
        patterns.pattern_stop_run_count[last_indices],
    )
    counts: Counter[tuple[str, str]] = Counter()
    for headsign_index, stop_index, run_count in np.stack(columns, axis=1).tolist():
        counts[timetable.headsigns[headsign_index], timetable.stops[stop_index].id] += run_count
    return counts


def _summarize_stop_services(timetable: Timetable) -> dict[str, StopService]:
    """Return the service of each served stop, by stop id."""
    patterns, stops, routes = timetable.patterns, timetable.stops, timetable.routes
    stop_indices = timetable.transfers.node_stop[patterns.pattern_stop_node]
    run_counts: dict[int, Counter[int]] = defaultdict(Counter)
    columns = stop_indices, patterns.pattern_stop_route, patterns.pattern_stop_run_count
    for stop_index, route_index, run_count in np.stack(columns, axis=1).tolist():
        run_counts[stop_index][route_index] += run_count
    transfer_stop_ids = _list_transfer_stops(timetable)
    services = {}
    for stop_index, counts in run_counts.items():
        served = [routes[route_index] for route_index in _list_regular_routes(counts)]
        served.sort(key=lambda route: route.vehicle in _ROAD_VEHICLES)
        services[stops[stop_index].id] = StopService(
            run_count=counts.total(),
            routes=tuple(dict.fromkeys(map(_get_line_name, served))),
            has_rail_or_ferry=served[0].vehicle not in _ROAD_VEHICLES,
            transfer_stop_ids=frozenset(transfer_stop_ids.get(stop_index, ())),
        )
    return services


def _list_regular_routes(run_counts: Counter[int]) -> list[int]:
    """Return the route indices, the busiest first, without those that call only rarely."""
    min_count = _MIN_ROUTE_RUN_RATIO * max(run_counts.values())
    return [index for index, count in run_counts.most_common() if count >= min_count]


def _list_transfer_stops(timetable: Timetable) -> dict[int, set[str]]:
    """Return the ids of the stops that each stop index has an allowed transfer rule with."""
    transfers = timetable.transfers
    nodes = np.stack((transfers.from_node, transfers.to_node), axis=1)
    stop_ids: dict[int, set[str]] = defaultdict(set)
    for first, second in transfers.node_stop[nodes[transfers.seconds < INFINITE_TIME_S]].tolist():
        stop_ids[first].add(timetable.stops[second].id)
        stop_ids[second].add(timetable.stops[first].id)
    return stop_ids


def _get_line_name(route: Route) -> str:
    """Return the long name if it extends the short one, as "Green Line B" extends "B"."""
    is_extension = route.vehicle not in _ROAD_VEHICLES and route.long_name.endswith(
        f" {route.name}"
    )
    return route.long_name if is_extension else route.name
