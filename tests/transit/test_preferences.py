"""Planning with preferences, a via place, and a requested route or vehicle."""

import pytest

from tests.transit.small_feed import STOPS, build_planner, format_legs, make_query
from voicebot.transit.preferences import Preferences
from voicebot.transit.route import Vehicle
from voicebot.transit.routing.journey import NoTrip, Reason

ROUTES = ["route_id,route_short_name,route_type", "1,1,3", "2,2,3", "S,S,1"]
MIXED_TRIPS = ("1 A 8:00 B 8:10", "S B 8:15 D 8:25", "2 A 8:00 C 8:30 D 8:50")
SUBWAY = frozenset({Vehicle.SUBWAY})


def list_routes(itinerary):
    return [leg.route or "walk" for leg in itinerary.legs]


def build_stop_rows(**access_codes):
    """Return the default stops with wheelchair_boarding 1, apart from `access_codes`."""
    header, *rows = STOPS.splitlines()
    codes = (access_codes.get(row.split(",")[0], 1) for row in rows)
    return [f"{header},wheelchair_boarding", *map("{},{}".format, rows, codes)]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["1", "S"]),
        ({"fewer_transfers": True}, ["2"]),
        ({"excluded_vehicles": SUBWAY}, ["2"]),
        ({"excluded_routes": frozenset({"1"})}, ["2"]),
        ({"only_vehicles": frozenset({Vehicle.BUS})}, ["2"]),
        ({"only_routes": frozenset({"2", "S"})}, ["2"]),
        ({"fewer_transfers": True, "required_vehicles": SUBWAY}, ["1", "S"]),
    ],
)
def test_plan_trip_applies_preferences(tmp_path, options, expected):
    plan = build_planner(tmp_path, *MIXED_TRIPS, routes=ROUTES).plan_trip
    query = make_query("A", "D", "07:00", preferences=Preferences(**options))
    assert list_routes(plan(query)) == expected


@pytest.mark.parametrize(
    "preferences",
    [Preferences(only_vehicles=SUBWAY), Preferences(required_vehicles=frozenset({Vehicle.FERRY}))],
)
def test_planner_offers_alternative_if_preferences_prevent_trip(tmp_path, preferences):
    planner = build_planner(tmp_path, *MIXED_TRIPS, routes=ROUTES)
    query = make_query("A", "D", "07:00", preferences=preferences)
    expected = NoTrip(Reason.NOT_WITH_PREFERENCES, planner.plan_trip(make_query("A", "D", "07:00")))
    assert (
        planner.plan_trip(query) == planner.plan_first_or_last_trip(query, last=False) == expected
    )


@pytest.mark.parametrize(("via", "expected"), [("C", ["2"]), ("B", ["1", "S"]), ("A", ["1", "S"])])
def test_plan_trip_passes_or_changes_at_via_stop(tmp_path, via, expected):
    plan = build_planner(tmp_path, *MIXED_TRIPS, routes=ROUTES).plan_trip
    assert list_routes(plan(make_query("A", "D", "07:00", via_stop_ids=(via,)))) == expected


@pytest.mark.parametrize(("inaccessible", "expected"), [("B", ["2"]), ("C", ["1", "S"])])
def test_plan_trip_rides_through_but_never_changes_at_inaccessible_stop(
    tmp_path, inaccessible, expected
):
    planner = build_planner(tmp_path, *MIXED_TRIPS, stops=build_stop_rows(**{inaccessible: 2}))
    query = make_query("A", "D", "07:00", preferences=Preferences(wheelchair=True))
    assert list_routes(planner.plan_trip(query)) == expected


def test_plan_trip_uses_accessible_stop_near_inaccessible_one(tmp_path):
    stops, preferences = build_stop_rows(A=2, D=2), Preferences(wheelchair=True)
    plan = build_planner(tmp_path, "1 A 8:00 A2 8:01 C 8:20 D 8:30", stops=stops).plan_trip
    trip = plan(make_query("A", "C", "07:00", preferences=preferences))
    assert format_legs(trip) == ["walk A 07:57 A2 08:00", "1 A2 08:01 C 08:20"]
    assert trip.legs[1].wheelchair_accessible is None  # The feed does not describe the vehicle.
    result = plan(make_query("C", "D", "07:00", preferences=preferences))
    assert result.reason is Reason.NOT_WITH_PREFERENCES
    assert result.alternative.legs[0].wheelchair_accessible is False


@pytest.mark.parametrize(
    ("column", "need"), [("wheelchair_accessible", "wheelchair"), ("bikes_allowed", "bicycle")]
)
@pytest.mark.parametrize(("confirmed_arrival", "expected"), [("8:40", "t2"), ("8:41", "t1")])
def test_plan_trip_prefers_confirmed_vehicle_at_modest_cost(
    tmp_path, column, need, confirmed_arrival, expected
):
    planner = build_planner(
        tmp_path,
        *("1 A 8:00 C 8:20", "1 A 8:10 C 8:30", f"1 A 8:20 C {confirmed_arrival}"),
        trips=[
            f"route_id,service_id,trip_id,{column}",
            "1,daily,t0,2",
            "1,daily,t1,",
            "1,daily,t2,1",
        ],
    )
    trip = planner.plan_trip(make_query("A", "C", "07:00", preferences=Preferences(**{need: True})))
    assert trip.legs[0].trip_id == expected


def test_plan_trip_keeps_wheelchair_in_alternative_if_possible(tmp_path):
    planner = build_planner(tmp_path, *MIXED_TRIPS, routes=ROUTES, stops=build_stop_rows(B=2))
    preferences = Preferences(wheelchair=True, required_vehicles=SUBWAY)
    result = planner.plan_trip(make_query("A", "D", "07:00", preferences=preferences))
    assert (result.reason, list_routes(result.alternative)) == (Reason.NOT_WITH_PREFERENCES, ["2"])


def test_plan_trip_adds_ride_only_for_substantial_use_of_requested_route(tmp_path):
    trips = "1 A 8:00 B 8:10 D 8:40", "2 B 8:15 D 8:45", "3 A 7:50 A2 7:51", "1 A2 8:01 D 8:41"
    plan = build_planner(tmp_path, *trips).plan_trip
    assert list_routes(plan(make_query("A", "D", "07:00", route="2"))) == ["1", "2"]
    assert plan(make_query("A", "D", "07:00", route="3")).reason is Reason.NOT_ON_ROUTE


def test_plan_trip_rides_requested_route_all_the_way(tmp_path):
    trips = "1 A 8:00 C 8:30 D 8:40", "S A 8:05 C 8:15", "1 A 7:50 C 8:20 D 8:30"
    plan = build_planner(tmp_path, *trips).plan_trip
    assert list_routes(plan(make_query("A", "D", "08:00"))) == ["S", "1"]
    assert format_legs(plan(make_query("A", "D", "08:00", route="1"))) == ["1 A 08:00 D 08:40"]
