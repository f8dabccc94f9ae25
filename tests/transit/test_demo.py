from datetime import datetime
from decimal import Decimal

import pytest

from scripts.make_demo_feed import write_feed
from tests.transit.small_feed import SETTINGS, make_query
from voicebot.transit.fares import Fare, compute_fare
from voicebot.transit.feeds import DEMO_DIRECTORY, open_timetable
from voicebot.transit.routing.journey import Itinerary, Reason
from voicebot.transit.routing.planner import Planner


@pytest.fixture(scope="module")
def demo_timetable(tmp_path_factory):
    return open_timetable(SETTINGS, tmp_path_factory.mktemp("data"))


def test_make_demo_feed_reproduces_bundled_files(tmp_path, demo_timetable):
    write_feed(tmp_path)
    generated, bundled = (
        {path.name: path.read_text() for path in directory.iterdir()}
        for directory in (tmp_path, DEMO_DIRECTORY)
    )
    assert generated == bundled
    assert demo_timetable.skipped_summary == {}


@pytest.mark.parametrize(
    ("start", "end", "route"),
    [
        ("squirrel-hill", "downtown", "61"),
        ("oakland", "airport", "28X"),
        ("downtown", "airport", "28X"),
    ],
)
@pytest.mark.parametrize("day", ["1999-12-31", "2027-03-14", "2150-06-01"])
def test_demo_feed_has_direct_trips_on_any_date(demo_timetable, start, end, route, day):
    (leg,) = Planner(demo_timetable, SETTINGS).plan_trip(make_query(start, end, "17:00", day)).legs
    assert leg.route.startswith(route)


def test_demo_feed_has_fare_headsigns_and_all_access_values(demo_timetable):
    trip = Planner(demo_timetable, SETTINGS).plan_trip(make_query("oakland", "airport", "17:00"))
    assert trip.legs[0].headsign == "Airport"
    assert compute_fare(demo_timetable, trip) == Fare(Decimal("2.75"), "USD")
    assert {stop.wheelchair_boarding for stop in demo_timetable.stops} == {True, False, None}
    assert len({stop.code for stop in demo_timetable.stops}) == len(demo_timetable.stops)
    assert all(len(set(route.direction_names)) == 2 for route in demo_timetable.routes)


def test_demo_feed_connects_every_stop_in_both_directions(demo_timetable):
    plan_trip = Planner(demo_timetable, SETTINGS).plan_trip
    for stop in {stop.id for stop in demo_timetable.stops} - {"downtown"}:
        assert isinstance(plan_trip(make_query(stop, "downtown", "07:00")), Itinerary)
        assert isinstance(plan_trip(make_query("downtown", stop, "21:00")), Itinerary)


def test_demo_feed_has_no_trip_after_last_trip(demo_timetable):
    planner, query = Planner(demo_timetable, SETTINGS), make_query("downtown", "airport", "22:00")
    last_trip = planner.plan_first_or_last_trip(query, last=True)
    assert last_trip.depart == datetime(2027, 3, 3, 0, 22)
    assert planner.plan_next_trip(query, last_trip).reason == Reason.LAST_BUS_GONE
