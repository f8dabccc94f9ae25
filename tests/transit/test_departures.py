from dataclasses import replace
from datetime import date, datetime

import numpy as np
import pytest

from tests.transit.small_feed import STOPS, build_feed_files, build_timetable
from voicebot.transit.departures import DepartureBoard, DepartureFilter
from voicebot.transit.preferences import Preferences
from voicebot.transit.route import Vehicle
from voicebot.transit.service_info import ServiceInfo
from voicebot.transit.timetable import ALLOWED, NOT_ALLOWED

TUESDAY = date(2027, 3, 2)


def build_board(directory, *trips, **tables):
    return DepartureBoard(build_timetable(directory, build_feed_files(*trips, **tables)))


def list_times(board, stops, time, count=10, **fields):
    time = datetime.fromisoformat(time if "T" in time else f"{TUESDAY}T{time}")
    departures = board.list_departures(stops.split(), time, DepartureFilter(**fields), count)
    return [f"{item.route} {item.stop_id} {item.depart:%d %H:%M}" for item in departures]


def get_route_indices(board, *names):
    routes = board.index.timetable.routes
    return frozenset(index for index, route in enumerate(routes) if route.name in names)


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """Routes 1 and 2 run along the north-south line. Stop B has the most routes."""
    return build_board(
        tmp_path_factory.mktemp("feed"),
        "1 A 08:00 B 08:10 C 08:20 D 08:30 E 08:40 F 08:50",
        "1 F 08:05 E 08:15 D 08:25 C 08:35 B 08:45 A 08:55",
        "2/week D 08:32 C 08:42 B 08:52",
        "3 B 09:00 B2 09:01",
    )


def test_list_departures_merges_service_days_across_midnight(tmp_path):
    board = build_board(tmp_path, "1 A 24:30 B 24:40", "2 A 00:20 B 00:25", "3 A 23:50 B 23:55")
    expected = ["3 A 02 23:50", "2 A 03 00:20", "1 A 03 00:30", "3 A 03 23:50"]
    assert list_times(board, "A", "23:50", 4) == expected
    assert list_times(board, "A", "00:21", 1) == ["1 A 02 00:30"]


def test_list_departures_counts_from_noon_on_dst_transition(tmp_path):
    board = build_board(tmp_path, "1 A 01:30 B 01:40", "2 A 08:00 B 08:10")
    assert list_times(board, "A", "2027-03-14T00:00", 2) == ["1 A 14 00:30", "2 A 14 08:00"]


def test_list_departures_stops_after_one_week(tmp_path):
    board = build_board(tmp_path, "1/week A 08:00 B 08:10")
    assert len(list_times(board, "A", "09:00", 100)) == 5
    assert list_times(board, "A", "2028-01-01T09:00") == []
    assert list_times(board, "unknown", "09:00") == []


def test_list_departures_omits_terminating_runs(tmp_path):
    board = build_board(tmp_path, "1 A 08:00 B 08:10 B2 08:11")
    assert list_times(board, "B2", "07:00") == list_times(board, "B B2", "07:00") == []
    assert list_times(board, "B", "07:00", 1) == ["1 B 02 08:10"]


def test_list_departures_lists_run_once_per_station(tmp_path):
    stops = STOPS.replace("-80,\nA2,Aspen,40.00108,-80,", "-80,S\nA2,Aspen,40.00108,-80,S")
    stops = [f"{row},{0 if index else 'location_type'}" for index, row in enumerate(stops.split())]
    board = build_board(tmp_path, "1 A 08:00 A2 08:02 B 08:10", stops=[*stops, "S,Hub,40,-80,,1"])
    assert list_times(board, "S", "07:00", 2) == ["1 A 02 08:00", "1 A 03 08:00"]
    assert list_times(board, "S", "08:01", 1) == ["1 A2 02 08:02"]
    assert board.find_first_or_last(["S"], TUESDAY, last=True).stop_id == "A"


def test_list_departures_lists_each_call_of_loop(tmp_path):
    board = build_board(tmp_path, "1 A 08:00 B 08:10 A 08:20 C 08:30")
    assert list_times(board, "A", "07:00", 2) == ["1 A 02 08:00", "1 A 02 08:20"]
    assert board.find_first_or_last(["A"], TUESDAY, last=True).depart.minute == 20


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"direction": "north"}, ["1 D 02 08:30"]),
        ({"direction": "Southbound"}, ["1 D 02 08:25", "2 D 02 08:32"]),
        ({"direction": "east"}, []),
        ({"direction": "inbound"}, ["1 D 02 08:25", "2 D 02 08:32"]),
        ({"direction": "outbound"}, ["1 D 02 08:30"]),
        ({"toward_stop_ids": ("A",)}, ["1 D 02 08:25"]),
        ({"toward_text": "birch"}, ["2 D 02 08:32"]),
        ({"toward_text": "downtown"}, ["1 D 02 08:25", "2 D 02 08:32"]),
        ({"vehicles": frozenset([Vehicle.FERRY])}, []),
        ({"preferences": Preferences(excluded_routes=frozenset(["1"]))}, ["2 D 02 08:32"]),
        ({"preferences": Preferences(only_routes=frozenset(["99"]))}, []),
    ],
)
def test_list_departures_applies_filter(board, fields, expected):
    assert [row for row in list_times(board, "D", "07:00", **fields) if " 02 " in row] == expected


def test_list_departures_prefers_direction_names_to_geometry(board):
    timetable = board.index.timetable
    routes = [replace(route, direction_names=("South", "North")) for route in timetable.routes]
    trips = replace(timetable.trips, direction=np.array([0, 1, 1, 0]))
    named_board = DepartureBoard(replace(timetable, routes=tuple(routes), trips=trips))
    assert list_times(named_board, "D", "07:00", 1, direction="south") == ["1 D 02 08:30"]


def test_list_departures_excludes_inaccessible_trips(board):
    timetable = board.index.timetable
    trips = replace(timetable.trips, wheelchair=np.array([ALLOWED, NOT_ALLOWED, ALLOWED, ALLOWED]))
    board = DepartureBoard(replace(timetable, trips=trips))
    preferences = Preferences(wheelchair=True)
    assert list_times(board, "D", "07:00", 1, preferences=preferences) == ["1 D 02 08:30"]
    departures = board.list_departures(["D"], datetime(2027, 3, 2, 7), count=2)
    assert [departure.wheelchair_accessible for departure in departures] == [False, None]


@pytest.mark.parametrize("night_trip", ["1 A 24:40 B 24:50", "1 A 00:40 B 00:50"])
def test_find_first_or_last_assigns_night_runs_to_previous_day(tmp_path, night_trip):
    board = build_board(tmp_path, "1 A 05:00 B 05:10", "1 A 23:00 B 23:10", night_trip)
    assert board.find_first_or_last(["A"], TUESDAY).depart == datetime(2027, 3, 2, 5)
    assert board.find_first_or_last(["A"], TUESDAY, last=True).depart == datetime(2027, 3, 3, 0, 40)
    assert board.find_first_or_last(["A"], date(2028, 3, 2)) is None


def test_compute_headway_minutes_uses_departures_near_time(tmp_path):
    times = [
        "07:00",
        "07:03",
        "07:20",
        "07:23",
        "07:40",
        "07:43",
        "13:00",
        "14:00",
        "15:00",
        "22:00",
    ]
    board = build_board(tmp_path, *(f"1 A {time} B {time[:3]}59" for time in times))
    headways = [
        board.compute_headway_minutes("A", 0, None, datetime(2027, 3, 2, hour))
        for hour in (7, 14, 22)
    ]
    assert headways == [10, 60, None]


def test_service_info_describes_routes(board):
    info, route_1 = ServiceInfo(board.index), get_route_indices(board, "1")
    stop_ids = [stop.id for stop in info.describe_route(route_1)]
    assert stop_ids == ["A", "B", "D", "E", "F"]
    assert info.describe_route(()) == info.list_branch_ends(route_1) == ()
    routes = board.index.timetable.routes
    assert [routes[index].name for index in info.list_routes_at(["B"])] == ["1", "3", "2"]
    assert info.serves_stops(route_1, ["F"])
    assert not info.serves_stops(route_1, ["B2"])


def test_service_info_lists_branch_ends(tmp_path):
    board = build_board(tmp_path, "1 A 08:00 B 08:10 C 08:20 D 08:30", "1 A 09:00 B 09:10 E 09:20")
    assert [stop.id for stop in ServiceInfo(board.index).list_branch_ends([0])] == ["E"]


def test_runs_on_checks_calendar(board):
    info, route_2 = ServiceInfo(board.index), get_route_indices(board, "2")
    saturday = date(2027, 3, 6)
    assert info.runs_on(TUESDAY, route_2) is info.runs_on(saturday) is True
    assert info.runs_on(saturday, route_2) is info.runs_on(TUESDAY, route_2, ["A"]) is False
    assert info.runs_on(date(2028, 1, 1)) is None
