from datetime import date, datetime

import pytest

from tests.transit.small_feed import CALENDAR_HEADER, STOPS, build_planner, format_legs, make_query
from voicebot.common.errors import InputError
from voicebot.transit.routing.journey import NoTrip, Reason

HOURLY_TRIPS = ("1 A 8:00 C 8:20", "1 A 9:00 C 9:20", "1 A 10:00 C 10:20")
TRANSFER_TRIPS = ("1 A 8:00 B 8:10", "2 B 8:11 C 8:20", "2 B 8:13 C 8:22", "2 B 8:30 C 8:40")
TRANSFERS_HEADER = (
    "from_stop_id,to_stop_id,transfer_type,min_transfer_time,from_route_id,to_trip_id"
)


def test_plan_trip_treats_query_time_as_inclusive_bound(tmp_path):
    plan = build_planner(tmp_path, *HOURLY_TRIPS).plan_trip
    assert format_legs(plan(make_query("A", "C", "09:00"))) == ["1 A 09:00 C 09:20"]
    assert format_legs(plan(make_query("A", "C", "09:00:01"))) == ["1 A 10:00 C 10:20"]
    assert format_legs(plan(make_query("A", "C", "09:20", arrive_by=True))) == ["1 A 09:00 C 09:20"]
    assert format_legs(plan(make_query("A", "C", "09:19", arrive_by=True))) == ["1 A 08:00 C 08:20"]


@pytest.mark.parametrize(("arrival", "ride_count"), [("8:56", 1), ("8:55", 2)])
def test_plan_trip_applies_transfer_penalty(tmp_path, arrival, ride_count):
    trips = "1 A 8:00 C 9:00", "2 A 8:00 B 8:10", f"3 B 8:20 C {arrival}"
    assert (
        len(build_planner(tmp_path, *trips).plan_trip(make_query("A", "C", "07:00")).legs)
        == ride_count
    )


def test_plan_trip_selects_latest_departure_for_earliest_arrival(tmp_path):
    planner = build_planner(tmp_path, "1 A 7:00 B 7:10", "1 A 8:00 B 8:10", "2 B2 8:20 C 8:30")
    assert format_legs(planner.plan_trip(make_query("A", "C", "06:00"))) == [
        "1 A 08:00 B 08:10",
        "walk B 08:10 B2 08:12",
        "2 B2 08:20 C 08:30",
    ]


def test_plan_trip_selects_overtaking_trip(tmp_path):
    planner = build_planner(tmp_path, "1 A 8:00 B 8:30 C 9:00", "1 A 8:05 B 8:15 C 8:25")
    assert format_legs(planner.plan_trip(make_query("A", "C", "07:00"))) == ["1 A 08:05 C 08:25"]


def test_plan_trip_avoids_walk_to_later_stop_of_same_trip(tmp_path):
    planner = build_planner(tmp_path, "1 A 8:00 A2 8:02 C 8:20")
    assert format_legs(planner.plan_trip(make_query("A", "C", "07:00"))) == ["1 A 08:00 C 08:20"]


def test_plan_trip_walks_only_if_all_stops_are_walkable(tmp_path):
    plan = build_planner(tmp_path, "1 A 8:00 A2 8:01 B 8:10 C 8:20 D 8:30").plan_trip
    assert format_legs(plan(make_query("A", "A2", "07:00"))) == ["walk A 07:00 A2 07:02"]
    assert format_legs(plan(make_query("A", "A2", "08:00"))) == ["1 A 08:00 A2 08:01"]
    assert plan(make_query("A B", "A2 D", "07:00")).legs[0].mode == "ride"


def test_planner_finds_next_previous_first_and_last_trips(tmp_path):
    planner, query = build_planner(tmp_path, *HOURLY_TRIPS), make_query("A", "C", "08:30")
    trip = planner.plan_trip(query)
    last, first = planner.plan_next_trip(query, trip), planner.plan_previous_trip(query, trip)
    assert (format_legs(first), format_legs(last)) == (["1 A 08:00 C 08:20"], ["1 A 10:00 C 10:20"])
    assert (
        planner.plan_first_or_last_trip(query, last=False),
        planner.plan_first_or_last_trip(query, last=True),
    ) == (first, last)
    assert planner.plan_next_trip(query, last).reason == Reason.LAST_BUS_GONE
    assert planner.plan_previous_trip(query, first) == NoTrip(Reason.TOO_EARLY, first)


def test_plan_next_trip_skips_same_trip_at_later_stop(tmp_path):
    planner = build_planner(tmp_path, "1 A 8:00 A2 8:02 C 8:20", "1 A 9:00 A2 9:02 C 9:20")
    query = make_query("A", "C", "07:00")
    assert format_legs(planner.plan_next_trip(query, planner.plan_trip(query))) == [
        "1 A 09:00 C 09:20"
    ]


def test_plan_trip_applies_route_filter(tmp_path):
    plan = build_planner(tmp_path, *HOURLY_TRIPS, "P1 A 8:30 C 8:45", "9 D 8:00 E 8:10").plan_trip
    assert format_legs(plan(make_query("A", "C", "07:00", route="p 1"))) == ["P1 A 08:30 C 08:45"]
    for route in "9", "no such route":
        result = plan(make_query("A", "C", "07:00", route=route))
        assert result == NoTrip(Reason.NOT_ON_ROUTE, plan(make_query("A", "C", "07:00")))


@pytest.mark.parametrize(
    ("rules", "departure"),
    [
        ([], "08:13"),
        (["B,B,1,,,"], "08:11"),
        (["B,B,2,600,,"], "08:30"),
        (["B,B,0,600,,"], "08:30"),
        (["B,B,0,0,,"], "08:13"),
        (["B,B,4,,,"], "08:13"),
        (["B,B,5,,,"], "08:13"),
        (["B,B,3,,,"], None),
        (["B,B,3,,2,"], "08:13"),
        (["B,B,2,0,1,", "B,B,3,,,"], "08:11"),
        (["B,B,0,,,t3", "B,B,3,,1,"], "08:30"),
    ],
)
def test_plan_trip_applies_most_specific_transfer_rule(tmp_path, rules, departure):
    result = build_planner(
        tmp_path, *TRANSFER_TRIPS, transfers=[TRANSFERS_HEADER, *rules]
    ).plan_trip(make_query("A", "C", "07:00"))
    assert (None if isinstance(result, NoTrip) else f"{result.legs[1].depart:%H:%M}") == departure


def test_plan_trip_allows_immediate_in_seat_transfer(tmp_path):
    planner = build_planner(
        tmp_path, *TRANSFER_TRIPS, transfers=["from_trip_id,to_trip_id,transfer_type", "t0,t1,4"]
    )
    assert format_legs(planner.plan_trip(make_query("A", "C", "07:00")))[1] == "2 B 08:11 C 08:20"


def test_plan_trip_expands_station_to_connected_platforms(tmp_path):
    stops = ["stop_id,stop_name,parent_station", "A,Alder,", "S,Hub,", "B,,S", "B2,,S", "C,Cedar,"]
    plan = build_planner(tmp_path, "1 A 8:00 B 8:10", "2 B2 8:15 C 8:30", stops=stops).plan_trip
    assert plan(make_query("S", "C", "07:00")).legs[0].from_stop == "Hub"
    assert [leg.route for leg in plan(make_query("A", "C", "07:00")).legs] == ["1", None, "2"]
    assert plan(make_query("S", "B", "07:00")) == NoTrip(Reason.SAME_PLACE)
    with pytest.raises(InputError, match="'Z'"):
        plan(make_query("Z", "C", "07:00"))


def test_plan_trip_assigns_times_past_24h_to_previous_service_day(tmp_path):
    planner = build_planner(tmp_path, "1/week A 24:30 C 24:50")
    saturday = planner.plan_trip(make_query("A", "C", "00:10", day="2027-03-06"))
    assert saturday.depart == datetime(2027, 3, 6, 0, 30)
    assert (
        planner.plan_first_or_last_trip(make_query("A", "C", "00:10", day="2027-03-06"), last=True)
        == saturday
    )
    sunday = planner.plan_trip(make_query("A", "C", "00:10", day="2027-03-07"))
    assert sunday.reason == Reason.NO_SERVICE_THAT_DAY
    assert sunday.alternative.depart == datetime(2027, 3, 9, 0, 30)


@pytest.mark.parametrize(
    ("day", "night_leg"), [("2027-03-14", "00:30 C 03:30"), ("2027-11-07", "01:30 C 03:30")]
)
def test_plan_trip_anchors_times_to_noon_on_dst_transition(tmp_path, day, night_leg):
    plan = build_planner(tmp_path, "1 A 1:30 C 3:30", "1 A 8:00 C 8:20").plan_trip
    assert format_legs(plan(make_query("A", "C", "00:00", day=day))) == [f"1 A {night_leg}"]
    assert format_legs(plan(make_query("A", "C", "07:00", day=day))) == ["1 A 08:00 C 08:20"]


def test_plan_trip_avoids_overnight_wait(tmp_path):
    trips = ["1 A 23:30 B 23:50", "2 B 5:00 C 5:20", "1 A 6:00 B 6:20", "2 B 6:30 C 6:50"]
    result = build_planner(tmp_path, *trips).plan_trip(make_query("A", "C", "23:00"))
    assert result.reason == Reason.LAST_BUS_GONE
    assert format_legs(result.alternative) == ["1 A 06:00 B 06:20", "2 B 06:30 C 06:50"]
    night_service_planner = build_planner(tmp_path, *trips, "N A 23:10 C 30:00")
    assert format_legs(night_service_planner.plan_trip(make_query("A", "C", "23:00"))) == [
        "N A 23:10 C 06:00"
    ]


@pytest.mark.parametrize(
    ("query", "reason", "alternative", "limit"),
    [
        (make_query("A", "C", "11:00"), Reason.LAST_BUS_GONE, "2027-03-04T08:00", None),
        (make_query("A", "C", "08:00", arrive_by=True), Reason.TOO_EARLY, "2027-03-02T08:00", None),
        (
            make_query("A", "C", "07:00", "2027-03-03"),
            Reason.NO_SERVICE_THAT_DAY,
            "2027-03-04T08:00",
            None,
        ),
        (make_query("C", "A", "07:00"), Reason.NO_CONNECTION, None, None),
        (make_query("A", "C", "07:00", "2027-04-04"), Reason.FEED_EXPIRED, None, date(2027, 4, 3)),
        (
            make_query("A", "C", "07:00", "2027-04-04", arrive_by=True),
            Reason.FEED_EXPIRED,
            None,
            date(2027, 4, 3),
        ),
        (
            make_query("A", "C", "07:00", "2026-01-01"),
            Reason.FEED_NOT_STARTED,
            "2027-03-01T08:00",
            date(2027, 3, 1),
        ),
    ],
)
def test_plan_trip_returns_correct_no_trip_reason(tmp_path, query, reason, alternative, limit):
    result = build_planner(
        tmp_path,
        "1 A 8:00 C 8:20",
        calendar=[CALENDAR_HEADER, "daily,1,1,1,1,1,0,0,20270301,20270331"],
        calendar_dates=["service_id,date,exception_type", "daily,20270303,2", "daily,20270403,1"],
    ).plan_trip(query)
    departure = result.alternative and result.alternative.depart.isoformat(timespec="minutes")
    assert (result.reason, departure, result.feed_limit) == (reason, alternative, limit)


def test_plan_trip_reports_no_service_on_last_weekend_of_calendar(tmp_path):
    calendar = [
        CALENDAR_HEADER,
        "daily,1,1,1,1,1,1,1,20270301,20270307",
        "week,1,1,1,1,1,0,0,20270301,20270307",
    ]
    plan = build_planner(
        tmp_path, "1/week A 8:00 C 8:20", "2 D 8:00 E 8:20", calendar=calendar
    ).plan_trip
    assert plan(make_query("A", "C", "07:00", "2027-03-06")) == NoTrip(Reason.NO_SERVICE_THAT_DAY)


def test_plan_trip_measures_elapsed_wait_across_dst_gap(tmp_path):
    plan = build_planner(tmp_path, "1 A 24:30 C 25:10").plan_trip
    # DST starts on this date, so 01:10 is 70 minutes before 03:20.
    trip = plan(make_query("A", "C", "03:20", "2027-03-14", arrive_by=True))
    assert format_legs(trip) == ["1 A 00:30 C 01:10"]


def test_plan_trip_finds_weekly_alternative(tmp_path):
    calendar = [CALENDAR_HEADER, "daily,1,1,1,1,1,1,1,20270101,20271231"]
    calendar += ["mon,1,0,0,0,0,0,0,20270101,20271231", "fri,0,0,0,0,1,0,0,20270101,20271231"]
    trips = "1/mon A 8:00 B 8:10", "2/fri B 9:00 C 9:10", "3 D 8:00 E 8:10"
    plan = build_planner(tmp_path, *trips, calendar=calendar).plan_trip
    assert plan(make_query("A", "B", "07:00")).alternative.depart == datetime(2027, 3, 8, 8)
    assert plan(make_query("A", "C", "07:00")) == NoTrip(Reason.NO_CONNECTION)


def test_plan_trip_handles_calendar_starting_at_max_date(tmp_path):
    calendar = [CALENDAR_HEADER, "daily,1,1,1,1,1,1,1,99991231,99991231"]
    result = build_planner(tmp_path, *HOURLY_TRIPS, calendar=calendar).plan_trip(
        make_query("A", "C", "07:00")
    )
    assert result == NoTrip(Reason.FEED_NOT_STARTED, None, date.max)


@pytest.mark.parametrize(("parent", "expected_time"), [("", "08:15"), ("S", "08:30")])
def test_street_transfer_allows_time_to_leave_station(tmp_path, parent, expected_time):
    stops = STOPS.replace("B,Birch,40.02,-80,", f"B,Birch,40.02,-80,{parent}").splitlines()
    planner = build_planner(
        tmp_path,
        "1 A 08:00 B 08:11",
        "2 B2 08:15 E 08:25",
        "2 B2 08:30 E 08:40",
        stops=[*stops, "S,Birch,40.02,-80,"],
    )
    trip = planner.plan_trip(make_query("A", "E", "07:55"))
    assert f"{trip.legs[-1].depart:%H:%M}" == expected_time
