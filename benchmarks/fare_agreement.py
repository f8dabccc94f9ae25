"""Compare the fares of planned trips with a plain reading of a feed's Fares v1 files.

python -m benchmarks.fare_agreement FEED.zip DATE [--trips 200]

The reference shares no code with the product. It takes each ride's route and stops from the CSV
files, and tries every division of the rides into tickets.
"""

import argparse
import csv
import io
import random
import time
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

from voicebot.common.settings import load_settings
from voicebot.transit.fares import compute_fare, find_flat_fare
from voicebot.transit.feeds import import_feed
from voicebot.transit.gtfs.source import FeedSource
from voicebot.transit.routing.journey import Itinerary, Leg, Query
from voicebot.transit.routing.planner import Planner
from voicebot.transit.timetable import Timetable

MAX_ATTEMPTS_PER_TRIP = 20


def read_csv(feed: Path, name: str) -> Iterator[dict[str, str]]:
    with zipfile.ZipFile(feed) as archive:
        if name in archive.namelist():
            yield from csv.DictReader(io.TextIOWrapper(archive.open(name), "utf-8-sig"))


class ReferenceFares:
    def __init__(self, feed: Path, trip_ids: set[str | None]) -> None:
        self._fares = list(read_csv(feed, "fare_attributes.txt"))
        self._rules = defaultdict(list)
        for row in read_csv(feed, "fare_rules.txt"):
            self._rules[row["fare_id"]].append(row)
        self._zones = {row["stop_id"]: row.get("zone_id") for row in read_csv(feed, "stops.txt")}
        routes = {row["route_id"]: row for row in read_csv(feed, "routes.txt")}
        self._routes = {
            row["trip_id"]: routes[row["route_id"]] for row in read_csv(feed, "trips.txt")
        }
        self._stops = defaultdict(list)
        for row in read_csv(feed, "stop_times.txt"):
            if row["trip_id"] in trip_ids:
                self._stops[row["trip_id"]].append((int(row["stop_sequence"]), row["stop_id"]))

    def find_price(self, rides: Sequence[Leg]) -> Decimal | None:
        prices = [Decimal(fare["price"]) for fare in self._fares if self._is_valid(fare, rides)]
        for split in range(1, len(rides)):
            if not rides[split].stay_on_board:
                first, rest = self.find_price(rides[:split]), self.find_price(rides[split:])
                if first is not None and rest is not None:
                    prices.append(first + rest)
        return min(prices, default=None)

    def _is_valid(self, fare: dict[str, str], rides: Sequence[Leg]) -> bool:
        boardings = [rides[0], *(ride for ride in rides[1:] if not ride.stay_on_board)]
        elapsed_s = (boardings[-1].depart - boardings[0].depart).total_seconds()
        routes = [self._routes[str(ride.trip_id)] for ride in rides]
        rules = self._rules[fare["fare_id"]]
        route_ids = {rule["route_id"] for rule in rules if rule.get("route_id")}
        contained = {rule["contains_id"] for rule in rules if rule.get("contains_id")}
        origin, destination = self._zones[rides[0].from_stop_id], self._zones[rides[-1].to_stop_id]
        agency_id = fare.get("agency_id")
        return (
            (not fare["transfers"] or len(boardings) - 1 <= int(fare["transfers"]))
            and (not fare.get("transfer_duration") or elapsed_s <= int(fare["transfer_duration"]))
            and (not agency_id or all(route["agency_id"] == agency_id for route in routes))
            and (not route_ids or all(route["route_id"] in route_ids for route in routes))
            and (not contained or contained == self._list_passed_zones(rides))
            and (
                not rules
                or any(
                    rule.get("origin_id", "") in ("", origin)
                    and rule.get("destination_id", "") in ("", destination)
                    for rule in rules
                )
            )
        )

    def _list_passed_zones(self, rides: Sequence[Leg]) -> set[str]:
        zones: set[str] = set()
        for ride in rides:
            stops = [stop for _, stop in sorted(self._stops[str(ride.trip_id)])]
            start = stops.index(ride.from_stop_id)
            passed = stops[start : stops.index(ride.to_stop_id, start + 1) + 1]
            zones.update(filter(None, map(self._zones.get, passed)))
        return zones


def plan_random_trips(timetable: Timetable, day: date, trip_count: int) -> list[Itinerary]:
    planner, rng = Planner(timetable, load_settings().timetable), random.Random(0)
    trips: list[Itinerary] = []
    for _ in range(trip_count * MAX_ATTEMPTS_PER_TRIP):
        start, end = rng.sample(timetable.stops, 2)
        departure = datetime(day.year, day.month, day.day) + timedelta(hours=rng.uniform(6, 20))
        trip = planner.plan_trip(Query((start.id,), (end.id,), departure.replace(microsecond=0)))
        if isinstance(trip, Itinerary) and any(leg.mode == "ride" for leg in trip.legs):
            trips.append(trip)
        if len(trips) == trip_count:
            break
    return trips


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feed", type=Path)
    parser.add_argument("date", type=date.fromisoformat)
    parser.add_argument("--trips", type=int, default=200)
    arguments = parser.parse_args()
    timetable = import_feed(FeedSource(arguments.feed))
    trips = plan_random_trips(timetable, arguments.date, arguments.trips)
    reference = ReferenceFares(arguments.feed, {leg.trip_id for t in trips for leg in t.legs})
    prices: Counter[str] = Counter()
    agreement_count, max_duration_s = 0, 0.0
    for trip in trips:
        start_s = time.thread_time()
        fare = compute_fare(timetable, trip)
        max_duration_s = max(max_duration_s, time.thread_time() - start_s)
        expected = reference.find_price([leg for leg in trip.legs if leg.mode == "ride"])
        prices[f"{fare.price:.2f}" if fare else "unknown"] += 1
        if (fare.price if fare else None) == expected:
            agreement_count += 1
        else:
            print(f"Expected {expected}, got {fare}: {trip.to_json()}")
    start_s = time.thread_time()
    flat_fare = find_flat_fare(timetable)
    flat_duration_s = time.thread_time() - start_s
    print(f"{timetable.name}: {agreement_count} of {len(trips)} fares agree")
    print(f"Unknown: {prices['unknown']}. Commonest: {prices.most_common(5)}")
    print(f"Slowest: {max_duration_s * 1000:.1f} ms")
    print(f"Flat fare: {flat_fare}, in {flat_duration_s * 1000:.1f} ms")


if __name__ == "__main__":
    main()
