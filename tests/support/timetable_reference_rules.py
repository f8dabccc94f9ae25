"""The documented rules for walks, transfers and through service, applied to a `ReferenceFeed`."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from tests.support.timetable_reference_feed import (
    Point,
    Record,
    ReferenceFeed,
    StopTime,
    TripInstance,
    compute_distance_m,
)
from voicebot.common.settings import TimetableSettings

# A stop, with the trip if a transfer rule at that stop depends on the trip or its route.
Berth = tuple[str, str]


class Walk(NamedTuple):
    is_on_street: bool
    distance_m: float
    duration_s: int

    @property
    def street_distance_m(self) -> float:
        return self.distance_m * self.is_on_street


class Transfer(NamedTuple):
    duration_s: float  # inf if it is not allowed
    penalized_distance_m: float


class WalkRules:
    def __init__(self, feed: ReferenceFeed, settings: TimetableSettings) -> None:
        self._feed, self._settings = feed, settings
        served_stops = {item.stop for stop_times in feed.stop_times.values() for item in stop_times}
        self.stops = sorted(served_stops | set(map(feed.get_station, served_stops)))
        self._points = np.array([feed.get_point(stop) for stop in self.stops])
        self._stops_by_station = defaultdict(list)
        for stop in self.stops:
            self._stops_by_station[feed.get_station(stop)].append(stop)
        self._rules_by_stops: dict[tuple[str, str], list[Record]] = defaultdict(list)
        self._stops_with_vehicle_rules: set[str] = set()
        for rule in feed.transfers:
            for stops in product(self._list_stops(rule, "from"), self._list_stops(rule, "to")):
                if rule["transfer_type"] != "5":
                    self._rules_by_stops[stops].append(rule)
                if any(rule[f"{x}_{y}_id"] for x in ("from", "to") for y in ("trip", "route")):
                    self._stops_with_vehicle_rules.update(stops)

    def get_berth(self, stop: str, trip: str) -> Berth:
        return stop, trip if stop in self._stops_with_vehicle_rules else ""

    def measure_walk(self, first: str | Point, second: str | Point) -> Walk:
        feed = self._feed
        points = (feed.get_point(end) if isinstance(end, str) else end for end in (first, second))
        distance_m = 1.3 * compute_distance_m(*points)
        stations = {
            feed.get_station(end) if isinstance(end, str) else end for end in (first, second)
        }
        seconds = math.ceil(distance_m / self._settings.walk_speed_m_per_s)
        return Walk(len(stations) > 1, distance_m, max(seconds, first != second))

    def find_walks(self, stops: Collection[str], point: Point | None) -> dict[str, Walk]:
        """Return by stop the first or last walks of a place: `point`, or else the set `stops`."""
        max_distance_m, walks = 3 * self._settings.max_walk_m, dict[str, Walk]()
        for source in [point] if point else stops:
            for stop in {*self._find_candidates(source, max_distance_m), *stops}:
                walk = self.measure_walk(source, stop)
                if walk.street_distance_m <= max_distance_m or stop in stops:
                    walks[stop] = min(walk, walks.get(stop, walk))
        return walks

    def compute_walk_penalty_s(self, street_distance_m: float, comfortable_m: float) -> int:
        excess_m = min(street_distance_m, 3 * self._settings.max_walk_m) - comfortable_m
        return 300 * math.ceil(excess_m / (comfortable_m / 2)) if excess_m > 0 else 0

    def iter_transfer_stops(self) -> Iterator[tuple[str, str]]:
        """Yield a superset of the stop pairs that a transfer can connect."""
        yield from self._rules_by_stops
        for stop in self.stops:
            for other in self._find_candidates(stop, self._settings.max_walk_m):
                if (stop, other) not in self._rules_by_stops:
                    yield stop, other

    def compute_transfer(self, alighting: Berth, boarding: Berth) -> Transfer:
        walk = self.measure_walk(alighting[0], boarding[0])
        stops = alighting[0], boarding[0]
        margin_s = 60 + 60 * sum(self._feed.get_station(stop) != stop for stop in stops)
        default_s = max(
            walk.duration_s + margin_s * walk.is_on_street, self._settings.min_transfer_s
        )
        if rule := self._find_most_specific_rule(alighting, boarding):
            rule_s = int(rule["min_transfer_time"] or default_s)
            by_type = {"1": 0, "2": rule_s, "3": math.inf, "4": 0}
            return Transfer(by_type.get(rule["transfer_type"], rule_s or default_s), 0)
        max_walk_m = self._settings.max_walk_m
        is_allowed = not walk.is_on_street or (max_walk_m and walk.distance_m / 1.3 <= max_walk_m)
        return Transfer(default_s if is_allowed else math.inf, walk.street_distance_m)

    def _find_most_specific_rule(self, alighting: Berth, boarding: Berth) -> Record | None:
        best, best_specificity = None, [0, 0, 0]
        for rule in self._rules_by_stops.get((alighting[0], boarding[0]), ()):
            specificity = [0, 0, 0]  # the counts of trips, routes and exact stops
            for side, (stop, trip) in ("from", alighting), ("to", boarding):
                rule_trip, rule_route = rule[f"{side}_trip_id"], rule[f"{side}_route_id"]
                if rule_trip not in ("", trip) or (
                    rule_route and rule_route != self._feed.trips[trip]["route_id"]
                ):
                    break
                specificity[0] += bool(rule_trip)
                specificity[1] += bool(rule_route and not rule_trip)
                specificity[2] += rule[f"{side}_stop_id"] in ("", stop)
            else:
                if specificity >= best_specificity:
                    best, best_specificity = rule, specificity
        return best

    def _list_stops(self, rule: Record, side: str) -> list[str]:
        if stop := rule[f"{side}_stop_id"]:
            return self._stops_by_station.get(stop, [stop] * (stop in self.stops))
        stop_times = self._feed.stop_times.get(rule[f"{side}_trip_id"], [])
        return [item.stop for item in (stop_times[-1:] if side == "from" else stop_times[:1])]

    def _find_candidates(self, source: str | Point, radius_m: float) -> set[str]:
        """Return a superset of the stops within `radius_m` of `source` or in its station."""
        stops: set[str] = set()
        if isinstance(source, str):
            stops.update(self._stops_by_station[self._feed.get_station(source)])
            source = self._feed.get_point(source)
        margins = radius_m / 110_000 / np.array([1, math.cos(math.radians(source[0]))])
        rows = np.flatnonzero(np.abs(self._points[:, 0] - source[0]) <= margins[0])
        rows = rows[np.abs(self._points[rows, 1] - source[1]) <= margins[1]]
        return stops | {self.stops[row] for row in rows}


class ThroughRules:
    def __init__(self, feed: ReferenceFeed) -> None:
        self._feed = feed
        self._continues = cache(self._is_continuation)

    def find_pairs(self, runs: Sequence[TripInstance]) -> list[tuple[int, int]]:
        """Return the index pairs of one day's `runs` that a rider can stay on board for."""
        blocks, trips, pairs = defaultdict(list), defaultdict(list), []
        for index, run in sorted(enumerate(runs), key=lambda item: item[1].start_time):
            if not run.headway_s:
                blocks[self._feed.trips[run.trip]["block_id"]].append(index)
                trips[run.trip].append(index)
        blocks.pop("", None)
        in_seat_links = [link for link, kinds in self._links.items() if "4" in kinds]
        linked_trips = {from_trip for from_trip, _ in in_seat_links}
        for first, second in (pair for block in blocks.values() for pair in pairwise(block)):
            link = runs[first].trip, runs[second].trip
            if (
                0 <= runs[second].start_time - runs[first].end_time <= 600
                and link not in self._links
                and link[0] not in linked_trips
                and self._continues(*link)
            ):
                pairs.append((first, second))
        for from_trip, to_trip in in_seat_links:
            for first in trips[from_trip]:
                later = [x for x in trips[to_trip] if runs[x].start_time >= runs[first].end_time]
                pairs += [(first, second) for second in later[:1]]
        return pairs

    @cached_property
    def _links(self) -> dict[tuple[str, str], set[str]]:
        links = defaultdict(set)
        for rule in self._feed.transfers:
            if rule["transfer_type"] in ("4", "5"):
                links[rule["from_trip_id"], rule["to_trip_id"]].add(rule["transfer_type"])
        return dict(links)

    def _is_continuation(self, from_trip: str, to_trip: str) -> bool:
        feed = self._feed
        inbound, outbound = feed.stop_times[from_trip], feed.stop_times[to_trip]
        station = feed.get_station(inbound[-1].stop)
        if station != feed.get_station(outbound[0].stop):
            return False
        approach, x1, y1 = self._find_bearing(inbound[::-1])
        exit_, x2, y2 = self._find_bearing(outbound)
        if approach == exit_ or math.dist((x1, y1), (x2, y2)) < 150:
            return False
        angle = math.atan2(y1, x1) - math.atan2(y2, x2)
        if math.cos(angle) <= 0 or feed.get_station(inbound[0].stop) == station:
            return True
        lateral_m = min(math.hypot(x1, y1), math.hypot(x2, y2)) * abs(math.sin(angle))
        return lateral_m >= 150 and feed.vehicle_by_trip[from_trip] not in ("subway", "rail")

    def _find_bearing(self, stop_times: Sequence[StopTime]) -> tuple[str, float, float]:
        """Return the station 300 m out from the first stop, and its metres east and north."""
        feed, (terminus, *stops) = self._feed, (item.stop for item in stop_times)
        stop = next((x for x in stops if feed.compute_distance_m(terminus, x) >= 300), stops[0])
        (y1, x1), (y2, x2) = feed.get_point(terminus), feed.get_point(stop)
        east_m = 111_195 * (x2 - x1) * math.cos(math.radians(y1 + y2) / 2)
        return feed.get_station(stop), east_m, 111_195 * (y2 - y1)
