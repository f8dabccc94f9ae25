"""Random planner queries, and their comparison with the brute-force search."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import islice, pairwise
from pathlib import Path

from tests.support.timetable_agreement import PlanValidator
from tests.support.timetable_reference_feed import ReferenceFeed
from voicebot.common.settings import TimetableSettings
from voicebot.transit.feeds import import_feed
from voicebot.transit.gtfs.source import FeedSource
from voicebot.transit.places.place import Location
from voicebot.transit.preferences import Preferences
from voicebot.transit.route import Vehicle
from voicebot.transit.routing.journey import Itinerary, NoTrip, Query
from voicebot.transit.routing.planner import Planner

_OPTION_PROBABILITY = 0.07  # of each preference, location and so on, independently


def generate_random_queries(
    feed: ReferenceFeed, date_range: tuple[date, date], seed: int
) -> Iterator[Query]:
    """Yield queries at any time on 14 random dates. Half connect two stops of the same trip.

    Of the others, half connect a trip with the next one of its block, if it has one.
    """
    rng, trips = random.Random(seed), list(feed.stop_times)
    day_count = (date_range[1] - date_range[0]).days
    days = [date_range[0] + timedelta(days=rng.randint(0, day_count)) for _ in range(14)]

    ordered = sorted(trips, key=lambda trip: feed.stop_times[trip][0].departure_s)
    ordered.sort(key=lambda trip: (feed.trips[trip]["block_id"], feed.trips[trip]["service_id"]))
    next_trips = {trip: after for trip, after in pairwise(ordered) if feed.trips[trip]["block_id"]}

    def draw_option() -> bool:
        return rng.random() < _OPTION_PROBABILITY

    def draw_place(trip: str) -> tuple[tuple[str, ...], Location | None]:
        stops = [item.stop for item in feed.stop_times[trip]]
        index = rng.randrange(len(stops))
        latitude, longitude = (x + rng.uniform(-0.003, 0.003) for x in feed.get_point(stops[index]))
        location = Location("landmark", latitude, longitude) if draw_option() else None
        return tuple(stops[index : index + (3 if draw_option() else 1)]), location

    while True:
        first, other = rng.choice(trips), rng.choice(trips)
        start, from_location = draw_place(first)
        end, to_location = draw_place(
            rng.choice([first, first, rng.choice(trips), next_trips.get(first, rng.choice(trips))])
        )
        route, vehicle = feed.route_name_by_trip[first], Vehicle(feed.vehicle_by_trip[first])
        routes = frozenset([route, feed.route_name_by_trip[other]])
        preferences = Preferences(
            wheelchair=draw_option(),
            bicycle=draw_option(),
            less_walking=draw_option(),
            fewer_transfers=draw_option(),
            required_vehicles=frozenset([vehicle] * draw_option()),
            only_vehicles=frozenset([vehicle] * draw_option()),
            excluded_vehicles=frozenset([Vehicle(feed.vehicle_by_trip[other])] * draw_option()),
            only_routes=routes if draw_option() else frozenset(),
            excluded_routes=routes if draw_option() else frozenset(),
        )
        local_time = datetime.combine(rng.choice(days), time())
        query = Query(
            start,
            end,
            local_time + timedelta(minutes=rng.randrange(1440)),
            arrive_by=rng.random() < 0.4,
            route=route if rng.random() < 0.15 else None,
            preferences=preferences,
            from_location=from_location,
            to_location=to_location,
        )
        via = rng.choice(feed.stop_times[other]).stop
        if not (set(start) <= set(end) or set(end) <= set(start)):
            yield replace(query, via_stop_ids=(via,)) if draw_option() else query


def compare_with_brute_force(
    path: Path, settings: TimetableSettings, query_count: int, seed: int
) -> tuple[Counter[str], list[str]]:
    """Return the count of each result kind, and a description of each disagreement."""
    timetable, feed = import_feed(FeedSource(path)), ReferenceFeed(path)
    planner, validator = Planner(timetable, settings), PlanValidator(feed, settings)
    result_counts: Counter[str] = Counter()
    violations = []
    queries = islice(
        generate_random_queries(feed, timetable.calendar.date_range, seed), query_count
    )
    for query in sorted(queries, key=lambda query: query.time):  # The reference caches few dates.
        result = planner.plan_trip(query)
        result_counts.update(_list_result_kinds(result))
        if violation := validator.find_violation(query, result):
            violations.append(f"{violation}\n  {query}\n  {result}")
    return result_counts, violations


def _list_result_kinds(result: Itinerary | NoTrip) -> list[str]:
    if isinstance(result, NoTrip):
        return [result.reason.value]
    is_kind = {
        "trip": True,
        "through trip": any(leg.stay_on_board for leg in result.legs),
        "headway trip": any(leg.headway_s for leg in result.legs),
    }
    return [kind for kind, is_match in is_kind.items() if is_match]
