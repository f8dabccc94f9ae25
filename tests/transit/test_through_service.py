"""Through service by block_id and in-seat transfer rules, and headway-based runs."""

import pytest

from tests.transit.small_feed import STOPS, build_planner, format_legs, make_query
from voicebot.transit.preferences import Preferences
from voicebot.transit.routing.journey import Itinerary, NoTrip, Reason

INTERLINED_TRIPS = ("1 A 8:00 B 8:10", "2 B 8:10 C 8:20")
LINKS_HEADER = "from_trip_id,to_trip_id,transfer_type"
FREQUENCIES_HEADER = "trip_id,start_time,end_time,headway_secs,exact_times"


def build_block_planner(directory, *trips, **tables):
    """Return a planner in which all `trips` have one block_id."""
    rows = ["route_id,service_id,trip_id,block_id"]
    for index, trip in enumerate(trips):
        route, _, service = trip.split()[0].partition("/")
        rows.append(f"{route},{service or 'daily'},t{index},block")
    return build_planner(directory, *trips, trips=rows, **tables)


def list_stay_flags(result):
    legs = result.legs if isinstance(result, Itinerary) else ()
    return [leg.stay_on_board for leg in legs]


@pytest.mark.parametrize(("time", "arrive_by"), [("07:00", False), ("09:00", True)])
def test_plan_trip_stays_on_board_along_block(tmp_path, time, arrive_by):
    planner = build_block_planner(tmp_path, *INTERLINED_TRIPS, "3 C 8:21 D 8:30")
    trip = planner.plan_trip(make_query("A", "D", time, arrive_by=arrive_by))
    assert format_legs(trip) == ["1 A 08:00 B 08:10", "2 B 08:10 C 08:20", "3 C 08:21 D 08:30"]
    assert [leg.to_json()["stay_on_board"] for leg in trip.legs] == [False, True, True]


def test_plan_trip_continues_around_loop(tmp_path):
    loops = "5 A 9:00 B 9:07 C 9:14 D 9:21 A 9:30", "5 A 9:30 B 9:37 C 9:44 D 9:51 A 10:00"
    trip = build_block_planner(tmp_path, *loops).plan_trip(make_query("D", "B", "09:00"))
    assert format_legs(trip) == ["5 D 09:21 A 09:30", "5 A 09:30 B 09:37"]


def test_plan_trip_has_no_transfer_penalty_for_through_service(tmp_path):
    planner = build_block_planner(tmp_path, "3 A 7:50 C 8:21", "1 A 8:00 B 8:10", "2 B 8:15 C 8:20")
    assert list_stay_flags(planner.plan_trip(make_query("A", "C", "07:00"))) == [False, True]


@pytest.mark.parametrize(("departure", "stays_on_board"), [("8:20", True), ("8:21", False)])
def test_plan_trip_limits_layover_of_through_service(tmp_path, departure, stays_on_board):
    planner = build_block_planner(tmp_path, "1 A 8:00 B 8:10", f"2 B {departure} C 8:40")
    assert planner.plan_trip(make_query("A", "C", "07:00")).legs[1].stay_on_board is stays_on_board


def test_plan_trip_ignores_pickup_flags_at_joint(tmp_path):
    stop_times = [
        "trip_id,arrival_time,departure_time,stop_id,stop_sequence,pickup_type,drop_off_type",
        *("t0,8:00:00,8:00:00,A,1,0,1", "t0,8:10:00,8:10:00,B,2,1,1"),
        *("t1,8:10:00,8:10:00,B,1,2,1", "t1,8:20:00,8:20:00,C,2,1,0"),
    ]
    planner = build_block_planner(tmp_path, *INTERLINED_TRIPS, stop_times=stop_times)
    trip = planner.plan_trip(make_query("A", "C", "07:00"))
    assert [(leg.stay_on_board, leg.must_book) for leg in trip.legs] == [
        (False, False),
        (True, False),
    ]


@pytest.mark.parametrize(
    ("route_type", "onward_stops", "stays_on_board"),
    [
        (3, "B2 8:25 A 8:35", False),  # the other side of the same street
        (3, "A 8:35", False),  # an express along the same street
        (3, "G 8:35", True),  # another street at an acute angle
        (1, "G 8:35", False),  # a train must reverse to leave at that angle
    ],
)
def test_plan_trip_rejects_through_service_that_turns_back(
    tmp_path, route_type, onward_stops, stays_on_board
):
    planner = build_block_planner(
        tmp_path,
        "1 F 7:30 B 8:00 C 8:10",
        f"1 C 8:15 {onward_stops}",
        routes=["route_id,route_short_name,route_type", f"1,1,{route_type}"],
        stops=[*STOPS.splitlines(), "G,Ginkgo,40.00,-80.03,"],
    )
    destination = onward_stops.split()[-2]
    query = make_query("B", destination, "07:00", via_stop_ids=("C",))
    assert list_stay_flags(planner.plan_trip(query)) == [False, stays_on_board]


def test_plan_trip_crosses_street_instead_of_riding_around_terminal_loop(tmp_path):
    stops = [*STOPS.splitlines(), "G,Ginkgo,40.04,-80.03,"]
    trips = "1 A 7:55 B 8:00 C 8:04", "1 C 8:04 G 8:08 B2 8:12 A2 8:20"
    plan = build_block_planner(tmp_path, *trips, stops=stops).plan_trip
    assert list_stay_flags(plan(make_query("B", "G", "07:00"))) == [False, True]
    assert format_legs(plan(make_query("B", "A2", "07:00")))[1:] == ["1 B2 08:12 A2 08:20"]


def test_plan_trip_joins_block_by_service_day(tmp_path):
    planner = build_block_planner(
        tmp_path, "1 A 8:00 B 8:10", "9/week B 8:10 E 8:11", "2 B 8:11 C 8:20"
    )
    saturday = planner.plan_trip(make_query("A", "C", "07:00", day="2027-03-06"))
    assert list_stay_flags(saturday) == [False, True]
    assert planner.plan_trip(make_query("A", "C", "07:00")).reason is Reason.NO_SERVICE_THAT_DAY


def test_plan_trip_lets_transfer_rules_override_block(tmp_path):
    query = make_query("A", "C", "07:00")
    linked = build_planner(tmp_path, *INTERLINED_TRIPS, transfers=[LINKS_HEADER, "t0,t1,4"])
    assert list_stay_flags(linked.plan_trip(query)) == [False, True]
    unlinked = build_block_planner(tmp_path, *INTERLINED_TRIPS, transfers=[LINKS_HEADER, "t0,t1,5"])
    assert unlinked.plan_trip(query) == NoTrip(Reason.NO_CONNECTION)


def test_plan_trip_applies_route_preferences_to_every_run_of_through_service(tmp_path):
    plan = build_block_planner(tmp_path, *INTERLINED_TRIPS, "3 C 8:20 D 8:30").plan_trip
    assert list_stay_flags(plan(make_query("A", "D", "07:00", route="2"))) == [False, True, True]
    preferences = Preferences(excluded_routes=frozenset({"2"}))
    result = plan(make_query("A", "D", "07:00", preferences=preferences))
    assert result.reason is Reason.NOT_WITH_PREFERENCES


@pytest.mark.parametrize(
    ("exact_times", "headway_s", "connection", "latest_departure"),
    [(1, None, "08:12", "08:20"), (0, 600, "08:22", "08:10")],
)
def test_plan_trip_allows_full_headway(
    tmp_path, exact_times, headway_s, connection, latest_departure
):
    plan = build_planner(
        tmp_path,
        *("1 A 8:00 B 8:10", "2 B 8:12 C 8:20", "2 B 8:21 C 8:29", "2 B 8:22 C 8:30"),
        frequencies=[FREQUENCIES_HEADER, f"t0,8:00:00,9:00:00,600,{exact_times}"],
    ).plan_trip
    first, second = plan(make_query("A", "C", "08:00")).legs
    assert (first.headway_s, f"{second.depart:%H:%M}") == (headway_s, connection)
    trip = plan(make_query("A", "B", "08:30", arrive_by=True))
    assert f"{trip.depart:%H:%M}" == latest_departure


def test_plan_trip_uses_headway_of_each_period(tmp_path):
    periods = "t0,8:00:00,9:00:00,1800,0", "t0,8:40:00,10:00:00,300,0"
    planner = build_planner(tmp_path, "1 A 8:00 B 8:10", frequencies=[FREQUENCIES_HEADER, *periods])
    assert format_legs(planner.plan_trip(make_query("A", "B", "08:29"))) == ["1 A 08:40 B 08:50"]
