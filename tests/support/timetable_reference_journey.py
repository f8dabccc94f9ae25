"""A journey in terms of a `ReferenceFeed`, and its cost by the documented rules."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from tests.support.timetable_reference_feed import Point, ReferenceFeed, StopTime, TripInstance
from tests.support.timetable_reference_rules import Transfer, Walk, WalkRules
from voicebot.transit.places.place import Location
from voicebot.transit.routing.journey import Query


class End(NamedTuple):
    """The use of a stop as the first or the last one of a journey."""

    walk: Walk
    time_s: int  # with the margin before boarding
    penalty_s: int  # of a long walk
    is_detour: bool

    @property
    def total_penalty_s(self) -> int:
        return self.penalty_s + 120 * self.is_detour

    def weigh_time(self, source_time: int) -> int:
        """Return the value that breaks ties between journeys that start at `source_time` here."""
        return source_time - self.time_s - 120 * self.is_detour


Side = dict[str, End]  # by stop


class Ride(NamedTuple):
    run: TripInstance
    stop_times: list[StopTime]  # from boarding to alighting
    stay_on_board: bool

    @property
    def depart(self) -> int:
        return self.run.offset_s + self.stop_times[0].departure_s

    @property
    def arrive(self) -> int:
        return self.run.offset_s + self.stop_times[-1].arrival_s


@dataclass(frozen=True)
class Journey:
    rides: list[Ride]
    origin: Side
    destination: Side

    @property
    def ends(self) -> tuple[End, End]:
        stops = self.list_used_stops()
        return self.origin[stops[0]], self.destination[stops[-1]]

    @property
    def depart(self) -> int:
        return self.rides[0].depart - self.ends[0].time_s

    @property
    def arrive(self) -> int:
        return self.rides[-1].arrive + self.ends[1].time_s

    @property
    def boarding_count(self) -> int:
        return len(list_changes(self.rides)) + 1

    def list_used_stops(self) -> list[str]:
        """Return the stops at which the rider boards or alights."""
        stops = [self.rides[0].stop_times[0].stop]
        for before, after in list_changes(self.rides):
            stops += [before.stop_times[-1].stop, after.stop_times[0].stop]
        return [*stops, self.rides[-1].stop_times[-1].stop]

    def list_street_walks(self, walks: WalkRules) -> list[Walk]:
        stops = self.list_used_stops()
        transfers = map(walks.measure_walk, stops[1:-1:2], stops[2::2])
        return [
            walk for walk in (*transfers, *(end.walk for end in self.ends)) if walk.is_on_street
        ]

    def compute_objective(
        self, walks: WalkRules, transfer_penalty_s: int, comfortable_m: float, direction: int
    ) -> tuple[int, int, int]:
        """Return the times at the source and the target, negated if backward, and the penalty."""
        times = self.depart, self.arrive + self.rides[-1].run.headway_s
        source_time, target_time = (direction * time for time in times[::direction])
        source, target = self.ends[::direction]
        penalty_s = source.penalty_s + target.total_penalty_s
        for change in list_changes(self.rides):
            distance_m = compute_change(walks, *change).penalized_distance_m
            penalty_s += transfer_penalty_s + walks.compute_walk_penalty_s(
                distance_m, comfortable_m
            )
        return source_time, target_time, penalty_s

    def list_overnight_dates(self, feed: ReferenceFeed, can_merge_waits: bool) -> list[date]:
        """Return the service date after each wait of over two hours across 03:00.

        With `can_merge_waits`, assume an equal journey that does all its waiting at that time.
        """
        if can_merge_waits and sum(y.depart - x.arrive for x, y in pairwise(self.rides)) > 7200:
            days = [feed.get_service_date(x) for x in (self.rides[0].arrive, self.rides[-1].depart)]
            return sorted(set(days))[1:]
        return [
            day
            for before, after in pairwise(self.rides)
            if after.depart - before.arrive > 7200
            and (day := feed.get_service_date(after.depart)) != feed.get_service_date(before.arrive)
        ]


def list_changes(rides: list[Ride]) -> list[tuple[Ride, Ride]]:
    return [(before, after) for before, after in pairwise(rides) if not after.stay_on_board]


def compute_change(walks: WalkRules, before: Ride, after: Ride) -> Transfer:
    return walks.compute_transfer(
        walks.get_berth(before.stop_times[-1].stop, before.run.trip),
        walks.get_berth(after.stop_times[0].stop, after.run.trip),
    )


def list_places(query: Query) -> list[tuple[set[str], Point | None]]:
    """Return the origin and the destination. Without a location, they lose their shared stops."""
    start, end = set(query.from_stop_ids), set(query.to_stop_ids)
    if not (query.from_location or query.to_location):
        start, end = start - end, end - start
    return [(start, _get_point(query.from_location)), (end, _get_point(query.to_location))]


@lru_cache(maxsize=4)
def resolve_sides(query: Query, walks: WalkRules, comfortable_m: float) -> tuple[Side, Side]:
    def build_side(
        stops: set[str], point: Point | None, other_ids: tuple[str, ...], margin_s: int
    ) -> Side:
        walks_by_stop = walks.find_walks(stops, point)
        shortest_m = min(walk.distance_m for walk in walks_by_stop.values())
        return {
            stop: End(
                walk,
                walk.duration_s and walk.duration_s + margin_s,
                walks.compute_walk_penalty_s(walk.street_distance_m, comfortable_m),
                walk.distance_m > shortest_m + 100 if point else stop not in stops,
            )
            for stop, walk in walks_by_stop.items()
            if stop not in other_ids or query.from_location or query.to_location
        }

    origin, destination = list_places(query)
    return build_side(*origin, query.to_stop_ids, 60), build_side(
        *destination, query.from_stop_ids, 0
    )


def find_direct_walk(query: Query, walks: WalkRules, max_walk_m: int) -> Walk | None:
    places = list_places(query)
    (_, start), (_, end) = places
    if start and end:
        walk = walks.measure_walk(start, end)
        return walk if walk.distance_m <= 3 * max_walk_m else None
    candidates = []
    for source, (stops, point) in places, places[::-1]:
        if not point:
            walks_by_stop = walks.find_walks(*source)
            if not stops <= walks_by_stop.keys():
                return None
            candidates += [walks_by_stop[stop] for stop in stops]
    distances_m = [walk.street_distance_m for walk in candidates]
    is_compact = max(distances_m) - min(distances_m) <= max_walk_m
    return min(candidates, key=lambda walk: walk.distance_m) if is_compact else None


def _get_point(location: Location | None) -> Point | None:
    return (location.latitude, location.longitude) if location else None
