"""RAPTOR (Delling, Pajor and Werneck, 2012), with one round per total penalty.

A round finds the earliest arrivals of the journeys with that penalty. A transfer leads to a later
round, and so does a long walk. Labels are arrays by checkpoint state and node.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from voicebot.transit.arrays import INFINITE_TIME_S, IntArray
from voicebot.transit.routing.constraints import ConstrainedGraph
from voicebot.transit.routing.costs import WALK_STEP_PENALTY_S, CostModel
from voicebot.transit.routing.graph import ServiceDay
from voicebot.transit.routing.route_scanner import NodeTimes, RouteScan, RouteScanner


@dataclass(frozen=True, eq=False)
class NodeWalks:
    """The walks between one end of a journey and the nodes near it. The arrays are parallel."""

    nodes: IntArray
    durations_s: IntArray
    penalties_s: IntArray


@dataclass(frozen=True, eq=False)
class Round:
    scans: list[RouteScan]
    arrival_times: IntArray
    best_arrival_times: IntArray  # of this round and the earlier ones


class RaptorSearch:
    def __init__(
        self,
        view: ConstrainedGraph,
        days: Sequence[ServiceDay],
        start_time: int,
        first_walks: NodeWalks,
        costs: CostModel,
    ) -> None:
        self.view, self.start_time, self.first_walks = view, start_time, first_walks
        self.costs, self._days = costs, days
        self.rounds: dict[int, Round] = {}  # by penalty, in ascending order
        self._scanners: dict[ServiceDay, RouteScanner] = {}
        self._no_labels = np.full((view.state_count, view.graph.null_node + 1), INFINITE_TIME_S)
        self._best_arrival_times = self._no_labels
        self._best_boarding_times = self._no_labels.copy()
        self._pending_boarding_times: dict[int, IntArray] = {}  # by penalty
        for penalty_s in set(first_walks.penalties_s.tolist()):
            is_included = first_walks.penalties_s == penalty_s
            labels = self._pending_boarding_times[penalty_s] = self._no_labels.copy()
            labels[0, first_walks.nodes[is_included]] = (
                start_time + first_walks.durations_s[is_included]
            )

    def iter_rounds(
        self,
        get_boarding_limit: Callable[[int], int | IntArray],
        get_arrival_limit: Callable[[int], int | IntArray],
    ) -> Iterator[tuple[int, IntArray]]:
        """Yield each round's penalty, and its arrival times by node in the final state.

        Both arguments map a penalty to the latest useful time, as one time or one per node: of a
        boarding in that round, and of an arrival before a transfer to that round. A limit must
        not increase with the penalty, and may decrease between rounds.
        """
        while self._pending_boarding_times:
            penalty_s = min(self._pending_boarding_times)
            labels, limit = (
                self._pending_boarding_times.pop(penalty_s),
                get_boarding_limit(penalty_s),
            )
            boarding_times = _select_improvements(labels, self._best_boarding_times, limit)
            if not boarding_times:
                continue
            np.minimum(self._best_boarding_times, labels, out=self._best_boarding_times)
            latest = limit if isinstance(limit, int) else int(limit.max())
            scans, arrival_times = self._scan_days(boarding_times, latest)
            previous_best = self._best_arrival_times
            self._best_arrival_times = np.minimum(previous_best, arrival_times)
            self.rounds[penalty_s] = Round(scans, arrival_times, self._best_arrival_times)
            yield penalty_s, arrival_times[-1]

            penalty_s += self.costs.transfer_penalty_s
            limit = get_arrival_limit(penalty_s)
            if improvements := _select_improvements(arrival_times, previous_best, limit):
                self._relax_transfers(improvements, penalty_s)

    def get_earliest_arrivals(self, max_penalty_s: int) -> IntArray:
        """Return each node's earliest arrival in any state, with at most `max_penalty_s`."""
        penalties_s = [penalty_s for penalty_s in self.rounds if penalty_s <= max_penalty_s]
        labels = self.rounds[penalties_s[-1]].best_arrival_times if penalties_s else self._no_labels
        return reduce(np.minimum, labels)

    def get_earliest_boardings(self) -> IntArray:
        """Return each node's earliest boarding time in any state and round."""
        return reduce(np.minimum, self._best_boarding_times)

    def _scan_days(
        self, boarding_times: list[NodeTimes], latest: int
    ) -> tuple[list[RouteScan], IntArray]:
        scans, arrival_times = [], self._no_labels.copy()
        earliest = min(int(times.min()) for _, times in boarding_times if len(times))
        for day in self._days:
            if day.first_time_s > latest or earliest > day.last_time_s:
                continue
            if day not in self._scanners:
                self._scanners[day] = RouteScanner(self.view, day)
            for scan in self._scanners[day].scan_patterns(boarding_times):
                nodes = self.view.alighting_nodes.take(scan.pattern_stops)
                times = np.add(scan.arrivals_s, day.time_origin_s, dtype=np.int64)
                np.minimum.at(arrival_times[scan.state], nodes, times)
                scans.append(scan)
        arrival_times[:, self.view.graph.null_node] = INFINITE_TIME_S
        return scans, arrival_times

    def _relax_transfers(self, arrival_times: list[NodeTimes], penalty_s: int) -> None:
        """Queue the boarding times after the transfers from `arrival_times`, which are by state."""
        transfers = self.view.graph.outgoing_transfers
        slots, step_count = transfers.get_penalized_slots(self.costs)
        boarding_times = self._no_labels[:, None].repeat(step_count, axis=1)
        for state, (nodes, times) in enumerate(arrival_times):
            edges, counts = transfers.find_edges(nodes)
            times = times.repeat(counts)
            times += transfers.durations_s.take(edges)
            np.minimum.at(boarding_times[state].reshape(-1), slots.take(edges), times)
        for step in range(step_count):
            labels, total_s = boarding_times[:, step], penalty_s + step * WALK_STEP_PENALTY_S
            if (pending := self._pending_boarding_times.setdefault(total_s, labels)) is not labels:
                np.minimum(pending, labels, out=pending)


def _select_improvements(
    labels: IntArray, best: IntArray, limit: int | IntArray
) -> list[NodeTimes]:
    """Return by state the labels that beat `best` within `limit`, or an empty list if none does."""
    improvements, total_count = [], 0
    for state in range(len(labels)):
        nodes = (labels[state] < best[state]).nonzero()[0]
        times = labels[state].take(nodes)
        kept = (times <= (limit if isinstance(limit, int) else limit.take(nodes))).nonzero()[0]
        improvements.append((nodes.take(kept), times.take(kept)))
        total_count += len(kept)
    return improvements if total_count else []
