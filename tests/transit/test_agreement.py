"""Differential tests of the planner against a brute-force search, on random GTFS feeds."""

import random
from dataclasses import replace
from datetime import timedelta

import pytest

from tests.support.timetable_agreement import PlanValidator
from tests.support.timetable_queries import compare_with_brute_force
from tests.support.timetable_reference_feed import ReferenceFeed
from tests.transit.small_feed import (
    CALENDAR_HEADER,
    SETTINGS,
    build_feed_files,
    build_planner,
    make_query,
    write_feed,
)
from voicebot.transit.routing.journey import Itinerary, NoTrip, Reason

STOPS_HEADER = "stop_id,stop_name,stop_lat,stop_lon,parent_station"
STOP_TIMES_HEADER = (
    "trip_id,arrival_time,departure_time,stop_id,stop_sequence,pickup_type,drop_off_type"
)
TRANSFERS_HEADER = (
    "from_stop_id,to_stop_id,transfer_type,min_transfer_time,"
    "from_route_id,from_trip_id,to_route_id,to_trip_id"
)


def format_gtfs_time(minutes):
    return f"{minutes // 60}:{minutes % 60:02}:00"


def generate_stop_times(rng, trip, stops, minute):
    """Return the stop_times rows of a trip that starts at `minute`, and its last departure."""
    rows = []
    for n, stop in enumerate(stops):
        arrive = minute + rng.randrange(15 if n or rng.random() < 0.2 else 3)
        minute = arrive + rng.choice([0, 0, 2])
        is_untimed = n == 2 and rng.random() < 0.3
        time_cells = "," if is_untimed else f"{format_gtfs_time(arrive)},{format_gtfs_time(minute)}"
        service = ",".join(rng.choices("01", [9, 1], k=2))
        rows.append(f"{trip},{time_cells},{stop},{n * 10},{service}")
    return rows, minute


def generate_random_feed(rng):
    """Return a feed with blocks, headways, transfer rules and access flags on 3 km by 4 km."""

    def draw_access_code():
        return rng.choices(["", "1", "2"], [2, 6, 1])[0]

    stops = [f"s{n}" for n in range(18)]
    stop_rows = [f"{STOPS_HEADER},wheelchair_boarding", "hub,Hub,40,-80,,1"] + [
        f"{stop},{stop},{40 + rng.random() / 30},{-80 + rng.random() / 30},{'hub' * (n < 2)},"
        + draw_access_code()
        for n, stop in enumerate(stops)
    ]
    termini, paths = stops[:4], []
    for route in range(8):
        start, end = rng.sample(termini, 2)
        paths.append([start, *rng.sample(stops[4:], 3), end if route % 3 else start])
    directed_paths = [(route, path[::step]) for route, path in enumerate(paths) for step in (1, -1)]
    trips, times, headways, visits, rules = [], [], [], [], ["hub,hub,2,400,,,,"]
    for block in range(20):
        minute, terminus, previous_trip = rng.randrange(60, 1400), None, None
        service = rng.choice(["daily", "daily", "week", "odd"])
        for _ in range(rng.randint(2, 6)):
            onward_paths = [item for item in directed_paths if item[1][0] == terminus]
            trip, (route, path) = f"t{len(trips)}", rng.choice(onward_paths or directed_paths)
            service = rng.choice([service, service, service, "daily"])
            trips.append(
                f"r{route},{service},{trip},b{block},{draw_access_code()},{draw_access_code()}"
            )
            if previous_trip and rng.random() < 0.2:
                rules.append(f",,{rng.choice('45')},,,{previous_trip},,{trip}")
            for start, headway_s in [(minute, 900), (minute + 60, 300)] * (rng.random() < 0.1):
                span = f"{format_gtfs_time(start)},{format_gtfs_time(start + 60)}"
                headways.append(f"{trip},{span},{headway_s},{rng.choice('001')}")
            rows, minute = generate_stop_times(rng, trip, path, minute)
            times += rows
            visits += [(stop, [",", f"r{route},", f",{trip}"]) for stop in path]
            terminus, previous_trip = path[-1], trip
    for _ in range(25):
        start, start_names = rng.choice(visits)
        end, end_names = rng.choice(
            [visit for visit in visits if visit[0] == start or rng.random() < 0.02]
        )
        kind = rng.choice(["0,", "0,600", "1,", "2,30", "2,900", "3,"])
        rules.append(f"{start},{end},{kind},{rng.choice(start_names)},{rng.choice(end_names)}")
    rng.shuffle(times)
    return build_feed_files(
        stops=stop_rows,
        routes=[
            "route_id,route_short_name,route_type",
            *(f"r{n},{n % 7},{'3310'[n % 4]}" for n in range(8)),
        ],
        trips=["route_id,service_id,trip_id,block_id,wheelchair_accessible,bikes_allowed", *trips],
        stop_times=[STOP_TIMES_HEADER, *times],
        frequencies=["trip_id,start_time,end_time,headway_secs,exact_times", *headways],
        transfers=[TRANSFERS_HEADER, *rules] if rng.random() < 0.7 else [],
        calendar=[  # DST starts on 14 March
            CALENDAR_HEADER,
            "daily,1,1,1,1,1,1,1,20270312,20270316",
            "week,1,1,1,1,1,0,0,20270312,20270316",
        ],
        calendar_dates=["service_id,date,exception_type", "odd,20270314,1", "week,20270315,2"],
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_plan_trip_matches_brute_force(tmp_path, seed):
    feed = write_feed(tmp_path / "feed", generate_random_feed(random.Random(seed)))
    overrides = {
        "transfer_penalty_s": 300 if seed % 3 else 0,
        "max_walk_m": 400 if seed != 5 else 0,
    }
    settings = SETTINGS.model_copy(update=overrides)
    result_counts, violations = compare_with_brute_force(feed, settings, 50, seed)
    assert violations == []
    assert result_counts["trip"] > 20
    assert result_counts["through trip"] + result_counts["headway trip"] > 0


def test_plan_validator_rejects_wrong_results(tmp_path):
    planner = build_planner(tmp_path, "1 A 8:00 C 8:20", "1 A 9:00 C 9:20")
    validator = PlanValidator(ReferenceFeed(tmp_path / "feed.zip"), SETTINGS)
    query = make_query("A", "C", "07:00")
    optimal = planner.plan_trip(query)
    unscheduled = Itinerary(
        (replace(optimal.legs[0], arrive=optimal.arrive - timedelta(minutes=1)),)
    )
    assert validator.find_violation(query, optimal) is None
    assert "suboptimal" in validator.find_violation(query, planner.plan_next_trip(query, optimal))
    assert "unscheduled ride" in validator.find_violation(query, unscheduled)
    assert "missed" in validator.find_violation(query, NoTrip(Reason.LAST_BUS_GONE))
    assert "reason" in validator.find_violation(
        make_query("A", "C", "12:00"), NoTrip(Reason.NO_CONNECTION)
    )
