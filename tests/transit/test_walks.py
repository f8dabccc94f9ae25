"""First, last and whole-trip walks, and the fields of legs."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from tests.transit.small_feed import (
    SETTINGS,
    STOPS,
    build_feed_files,
    build_planner,
    build_timetable,
    format_legs,
    make_query,
)
from voicebot.transit.places.place import Location
from voicebot.transit.preferences import Preferences
from voicebot.transit.routing.journey import NoTrip, Reason
from voicebot.transit.routing.planner import Planner

# The padded walks from A are 540 m to P, 1,150 m to Q and 1,300 m to R.
REMOTE_STOPS = [
    *STOPS.splitlines(),
    "P,Pier,39.99627,-80,",
    "Q,Quay,39.99205,-80,",
    "R,Ramp,39.991,-80,",
]


def list_routes(itinerary):
    return [leg.route or "walk" for leg in itinerary.legs]


def test_plan_trip_pads_first_walk_and_leaves_margin(tmp_path):
    plan = build_planner(
        tmp_path, "1 A2 8:00 C 8:20", "1 A2 9:00 C 9:20", "2 A 6:00 B 6:10"
    ).plan_trip
    walk, ride = plan(make_query("A", "C", "07:56:49")).legs
    assert (walk.depart, walk.arrive) == (
        datetime(2027, 3, 2, 7, 56, 49),
        datetime(2027, 3, 2, 7, 59),
    )
    assert (walk.to_json()["distance_m"], walk.is_distance_estimated, ride.depart.hour) == (
        156,
        True,
        8,
    )
    assert plan(make_query("A", "C", "07:56:50")).legs[1].depart.hour == 9


@pytest.mark.parametrize(
    ("stop", "arrival", "expected"),
    [
        ("A2", "8:59", ["1"]),
        ("A2", "8:57", ["walk", "2"]),
        ("P", "8:56", ["1"]),
        ("P", "8:50", ["walk", "2"]),
        ("Q", "8:41", ["1"]),
        ("Q", "8:35", ["walk", "2"]),
        ("R", "8:31", ["1"]),
    ],
)
def test_plan_trip_walks_to_other_stop_only_for_clear_gain(tmp_path, stop, arrival, expected):
    planner = build_planner(
        tmp_path, "1 A 8:25 C 9:00", f"2 {stop} 8:30 C {arrival}", stops=REMOTE_STOPS
    )
    assert list_routes(planner.plan_trip(make_query("A", "C", "08:00"))) == expected


@pytest.mark.parametrize(("arrival", "expected"), [("8:20", ["2", "walk"]), ("8:27", ["1"])])
def test_plan_trip_ends_with_walk_only_for_clear_gain(tmp_path, arrival, expected):
    planner = build_planner(tmp_path, "1 C 8:00 A 8:30", f"2 C 8:00 A2 {arrival}")
    assert list_routes(planner.plan_trip(make_query("C", "A", "08:00"))) == expected


@pytest.mark.parametrize(
    ("stop", "max_walk_m", "has_trip"), [("Q", 400, True), ("R", 400, False), ("A2", 0, False)]
)
def test_plan_trip_uses_long_walk_if_nothing_else_exists(tmp_path, stop, max_walk_m, has_trip):
    files = build_feed_files(f"1 {stop} 8:30 C 9:00", "2 D 8:00 A 8:10", stops=REMOTE_STOPS)
    settings = SETTINGS.model_copy(update={"max_walk_m": max_walk_m})
    planner = Planner(build_timetable(tmp_path, files), settings)
    for destination in "C", stop:
        result = planner.plan_trip(make_query("A", destination, "08:00"))
        assert (result != NoTrip(Reason.NO_CONNECTION)) is has_trip


def test_plan_trip_prefers_long_walk_to_roundabout_rides(tmp_path):
    trips = "1 A 8:00 B 8:10", "2 B 8:15 C 8:30", "3 C 8:35 P 8:50"
    trip = build_planner(tmp_path, *trips, stops=REMOTE_STOPS).plan_trip(
        make_query("A", "P", "08:00")
    )
    assert format_legs(trip) == ["walk A 08:00 P 08:07"]


@pytest.mark.parametrize(("stop", "expected"), [("A2", ["walk"]), ("P", ["1", "walk"])])
def test_plan_trip_replaces_ride_that_saves_little_of_long_walk(tmp_path, stop, expected):
    stops = [row.replace("40.00108", "39.99892") for row in REMOTE_STOPS]  # A2 is toward R.
    planner = build_planner(tmp_path, f"1 A 8:00 {stop} 8:01", "2 R 6:00 C 7:00", stops=stops)
    assert list_routes(planner.plan_trip(make_query("A", "R", "08:00"))) == expected


def test_plan_trip_accepts_slower_trip_with_less_walking(tmp_path):
    plan = build_planner(
        tmp_path, "1 A 8:25 C 9:00", "2 P 8:30 C 8:45", stops=REMOTE_STOPS
    ).plan_trip
    query = make_query("A", "C", "08:00")
    assert list_routes(plan(query)) == ["walk", "2"]
    assert list_routes(plan(replace(query, preferences=Preferences(less_walking=True)))) == ["1"]


def test_plan_trip_walks_between_locations_and_useful_stops(tmp_path):
    plan = build_planner(tmp_path, "1 A 8:30 B 8:40", "2 A2 8:30 C 8:50").plan_trip
    home, shop = Location("Home", 39.999, -80), Location("Shop", 40.002, -80)
    museum = Location("Museum", 40.041, -80)
    trip = plan(make_query("A", "C", "08:00", from_location=home, to_location=museum))
    assert [leg.from_stop for leg in trip.legs] == ["Home", "Aspen", "Cedar"]
    assert (trip.legs[-1].to_stop, trip.legs[-1].to_json()["to_stop_id"]) == ("Museum", None)
    (walk,) = plan(make_query("A", "A", "08:00", from_location=home, to_location=shop)).legs
    assert (walk.from_stop, walk.to_stop, walk.distance_m) == ("Home", "Shop", 434)
    same_place = make_query("A", "A", "08:00", from_location=home, to_location=home)
    assert plan(same_place) == NoTrip(Reason.SAME_PLACE)


@pytest.mark.parametrize(
    ("length_m", "expected"), [(200, (200, False)), (np.nan, (156, True)), (np.inf, None)]
)
def test_plan_trip_uses_street_distances(tmp_path, length_m, expected):
    timetable = build_timetable(tmp_path, build_feed_files("1 A 8:00 B 8:10", "2 B2 8:20 C 8:30"))
    is_on_street = np.array([stop.id in ("B", "B2") for stop in timetable.stops])

    class SingleStreet:
        def get_stop_distances_m(self, from_stops, to_stops):
            return np.where(is_on_street[from_stops] & is_on_street[to_stops], length_m, np.inf)

    settings = SETTINGS.model_copy(update={"max_walk_m": 150})
    result = Planner(timetable, settings, SingleStreet()).plan_trip(make_query("A", "C", "07:00"))
    walk = None if isinstance(result, NoTrip) else result.legs[1]
    assert (walk and (walk.distance_m, walk.is_distance_estimated)) == expected


def test_plan_trip_fills_leg_fields(tmp_path):
    planner = build_planner(
        tmp_path,
        *("1 A 8:00 B 8:10 D 8:20", "2 B2 8:15 C 8:30 E 8:40"),
        stops=[
            "stop_id,stop_name,stop_lat,stop_lon,parent_station,platform_code,stop_timezone",
            *("A,Alder,40,-80,,,", "S,Hub,41,-80,,,", "B,Hub,41,-80,S,1,", "B2,Hub,41.01,-80,S,2,"),
            *("C,Cedar,42,-80,,,America/Chicago", "D,Dogwood,43,-80,,,", "E,Elm,44,-80,,,"),
        ],
        routes=["route_id,route_short_name,route_type", "1,1,3", "2,2,2"],
        trips=["route_id,service_id,trip_id,trip_headsign", "1,daily,t0,Uptown", "2,daily,t1,"],
        transfers=["from_stop_id,to_stop_id,transfer_type,min_transfer_time", "S,S,2,240"],
    )
    bus, walk, train = planner.plan_trip(make_query("A", "C", "07:00")).legs
    assert (bus.headsign, bus.vehicle, bus.passed_stop_ids) == ("Uptown", "bus", ("A", "B"))
    assert (walk.is_within_station, f"{walk.arrive:%H:%M}") == (True, "08:14")
    assert (train.headsign, train.last_stop, train.platform) == (None, "Elm", "2")
    assert (train.from_zone_offset_s, train.to_zone_offset_s) == (0, -3600)
    assert train.to_json()["arrive"] == "2027-03-02T08:30:00"


def test_with_timetable_leaves_original_planner_unchanged(tmp_path):
    timetable = build_timetable(tmp_path, build_feed_files("1 A 8:00 C 8:20"))
    old, query = timetable.patterns, make_query("A", "C", "07:00")
    delayed = replace(old, arrivals=old.arrivals + 60, departures=old.departures + 60)
    delayed = replace(delayed, scheduled_departures=old.departures, is_predicted=np.ones(2, bool))
    planner = Planner(timetable, SETTINGS)
    (leg,) = planner.with_timetable(replace(timetable, patterns=delayed)).plan_trip(query).legs
    assert (leg.realtime, leg.depart.minute, leg.scheduled_depart.minute) == (True, 1, 0)
    assert format_legs(planner.plan_trip(query)) == ["1 A 08:00 C 08:20"]
