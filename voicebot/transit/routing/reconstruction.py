"""Reconstruction of a journey's rides from the labels of a finished search."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from voicebot.transit.arrays import INFINITE_TIME_S, IntArray
from voicebot.transit.pattern_index import FORWARD
from voicebot.transit.routing.costs import WALK_STEP_PENALTY_S
from voicebot.transit.routing.graph import ServiceDay
from voicebot.transit.routing.itinerary_builder import Ride
from voicebot.transit.routing.raptor import RaptorSearch
from voicebot.transit.routing.through_service import NO_RUN


@dataclass(frozen=True)
class Label:
    """Identifies an arrival time of a search."""

    penalty_s: int
    state: int
    node: int


@dataclass(frozen=True)
class _Boarding:
    walk_cost: int  # 0 for a transfer within one stop
    slack_s: int  # the waiting time before the departure
    position: int  # in the candidate pattern stops
    previous: Label | None  # None at the start of the search


@dataclass(frozen=True)
class _Path:
    """The runs of one vehicle up to `to_stop`, in the numbering and direction of the search."""

    day: ServiceDay
    runs: list[int]  # several for a through service
    to_stop: int


@dataclass(frozen=True)
class _VehicleRide:
    path: _Path
    from_stop: int
    boarding: _Boarding


def reconstruct_rides(search: RaptorSearch, final_label: Label) -> list[Ride]:
    """Return the rides that reach `final_label`, in chronological order.

    Among equal journeys, it prefers the shortest transfer walk, and then the safest connection.
    """
    vehicle_rides = []
    label: Label | None = final_label
    while label:
        vehicle_ride = _find_vehicle_ride(search, label)
        vehicle_rides.append(vehicle_ride)
        label = vehicle_ride.boarding.previous
    return [
        ride
        for vehicle_ride in vehicle_rides[:: -search.view.graph.direction]
        for ride in _split_into_rides(search, vehicle_ride)
    ]


def _find_vehicle_ride(search: RaptorSearch, label: Label) -> _VehicleRide:
    """Return the best ride to `label` among those with the fewest runs."""
    paths = sorted(_iter_paths(search, label), key=lambda path: len(path.runs))
    rides_by_run_count = (
        [ride for path in group for ride in _iter_path_rides(search, label, path)]
        for _, group in groupby(paths, key=lambda path: len(path.runs))
    )
    rides = next(filter(None, rides_by_run_count))
    return min(rides, key=lambda ride: (ride.boarding.walk_cost, -ride.boarding.slack_s))


def _iter_paths(search: RaptorSearch, label: Label) -> Iterator[_Path]:
    """Yield each run or through path that arrives as `label` does."""
    search_round = search.rounds[label.penalty_s]
    arrival_time = int(search_round.arrival_times[label.state, label.node])
    for scan in search_round.scans:
        if scan.state != label.state:
            continue
        day, paths = scan.scanner.day, scan.scanner.through_paths
        for position in (scan.arrivals_s == arrival_time - day.time_origin_s).nonzero()[0].tolist():
            to_stop = int(scan.pattern_stops[position])
            if search.view.alighting_nodes[to_stop] == label.node:
                last_run = scan.get_run(to_stop)
                for path in [[last_run], *paths.runs[paths.to_runs == last_run].tolist()]:
                    yield _Path(day, [run for run in path if run != NO_RUN], to_stop)


def _iter_path_rides(search: RaptorSearch, label: Label, path: _Path) -> Iterator[_VehicleRide]:
    view, graph = search.view, search.view.graph
    first_stops, last_stops = np.array([graph.index.get_run_bounds(run) for run in path.runs]).T
    last_stops[-1] = path.to_stop
    stops = np.arange(first_stops[0], last_stops[0])
    nodes = view.boarding_nodes.take(stops)
    departures = graph.get_departure_times(stops, path.runs[0], path.day)
    for state in range(view.state_count):
        times = departures
        if missing := label.state & ~state:
            later = np.bitwise_or.reduce(view.compute_states(first_stops[1:], last_stops[1:]))
            passed = view.compute_states(stops, last_stops[0]) | later
            times = np.where(missing & ~passed, -INFINITE_TIME_S, departures)
        boardings = list(_iter_transfers(search, label.penalty_s, state, nodes, times))
        if state == 0:
            boardings += _iter_first_walks(search, label.penalty_s, nodes, times)
        for boarding in boardings:
            yield _VehicleRide(path, int(stops[boarding.position]), boarding)


def _iter_first_walks(
    search: RaptorSearch, penalty_s: int, nodes: IntArray, departures: IntArray
) -> Iterator[_Boarding]:
    """Yield the shortest walk from the search's start that catches a departure at `nodes`."""
    walks = search.first_walks
    if not len(candidates := (walks.penalties_s == penalty_s).nonzero()[0]):
        return
    positions, indices = (nodes[:, None] == walks.nodes.take(candidates)).nonzero()
    indices = candidates.take(indices)
    durations_s = walks.durations_s.take(indices)
    slacks_s = departures.take(positions) - search.start_time - durations_s
    for best in _select_best(durations_s, slacks_s):
        yield _Boarding(int(durations_s[best]), int(slacks_s[best]), int(positions[best]), None)


def _iter_transfers(
    search: RaptorSearch, penalty_s: int, state: int, nodes: IntArray, departures: IntArray
) -> Iterator[_Boarding]:
    """Yield for each earlier round the best transfer that catches a departure at `nodes`."""
    if penalty_s < search.costs.transfer_penalty_s:
        return
    graph = search.view.graph
    transfers = graph.incoming_transfers
    edges, edge_counts = transfers.find_edges(nodes)
    positions = np.arange(len(nodes)).repeat(edge_counts)
    slots, step_count = transfers.get_penalized_slots(search.costs)
    steps, sources = np.divmod(slots.take(edges), graph.null_node + 1)
    durations_s = transfers.durations_s.take(edges)
    is_same_stop = graph.node_stop.take(sources) == graph.node_stop.take(nodes.take(positions))
    costs = np.where(is_same_stop, 0, durations_s + 1)
    latest_arrivals = departures.take(positions) - durations_s
    for step in range(step_count):
        previous_s = penalty_s - search.costs.transfer_penalty_s - step * WALK_STEP_PENALTY_S
        if previous_round := search.rounds.get(previous_s):
            slacks_s = latest_arrivals - previous_round.arrival_times[state].take(sources)
            for best in _select_best(costs, np.where(steps == step, slacks_s, -1)):
                previous = Label(previous_s, state, int(sources[best]))
                yield _Boarding(
                    int(costs[best]), int(slacks_s[best]), int(positions[best]), previous
                )


def _select_best(costs: IntArray, slacks_s: IntArray) -> list[int]:
    """Return the feasible index with the lowest cost and then the most slack, if there is one."""
    feasible = (slacks_s >= 0).nonzero()[0].tolist()
    return sorted(feasible, key=lambda index: (costs[index], -slacks_s[index]))[:1]


def _split_into_rides(search: RaptorSearch, vehicle_ride: _VehicleRide) -> Iterator[Ride]:
    """Yield a ride per run, in forward time and numbering."""
    graph, path, day = search.view.graph, vehicle_ride.path, vehicle_ride.path.day
    segments = np.array([(run, *graph.index.get_run_bounds(run)) for run in path.runs])
    segments[0, 1], segments[-1, 2] = vehicle_ride.from_stop, path.to_stop
    if graph.direction != FORWARD:
        stop_count = len(graph.boarding_nodes)
        segments = np.array([graph.index.run_count, stop_count, stop_count]) - 1 - segments
        segments = segments[::-1, [0, 2, 1]]
    for position, (run, from_stop, to_stop) in enumerate(segments.tolist()):
        time_origin_s = graph.direction * day.time_origin_s
        yield Ride(day.date, run, from_stop, to_stop, time_origin_s, stay_on_board=position > 0)
