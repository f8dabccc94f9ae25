import csv
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.dialog.state import Phrase
from voicebot.domains.bus.prompts import load_prompts
from voicebot.domains.bus.value_nlg import ValueNlg
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.place import Stop
from voicebot.transit.route import Route, Vehicle

PROMPTS = load_prompts()


@pytest.fixture(scope="module")
def build_nlg(fake_bot):
    """Return a function that builds a `ValueNlg` for the demo timetable with changed fields."""
    bot = fake_bot[0]
    gazetteer = bot.agent.domain.nlu_parser.gazetteer
    return lambda **changes: ValueNlg(PROMPTS, gazetteer, replace(bot.timetable, **changes))


def render_service(build_nlg, name, long_name, vehicle, headsign, **changes):
    route = Route("r", name, long_name, Vehicle(vehicle))
    return build_nlg(routes=(route,), **changes).render_service(name, route.vehicle, headsign, 0)


@pytest.mark.parametrize(
    ("name", "long_name", "vehicle", "headsign", "expected"),
    [
        ("Red Line", "Red Line", "subway", "Alewife", "the Red Line train toward Alewife"),
        ("B", "Green Line B", "tram", "Park", "the Green Line B train toward Park"),
        ("7", "Flushing Local", "subway", "7 Av", "the 7 train toward 7 Av"),
        ("504", "King", "tram", "East - 504 King towards Bay", "the 504 streetcar toward Bay"),
        ("Mill Trolley", "Mill Trolley", "tram", "Mill", "the Mill Trolley toward Mill"),
        ("800", "Bay Streetcar", "tram", "Northbound", "the Bay Streetcar going northbound"),
        ("Hull Ferry", "Hull Ferry", "ferry", "Long Wharf", "the ferry toward Long Wharf"),
        ("Hull Ferry", "Hull Ferry", "ferry", None, "the Hull Ferry"),
        ("Red Line Way - Farm", "", "bus", "Farm", "the Red Line bus toward Farm"),
        ("Mill - Farm", "Mill - Farm", "bus", "Farm", "the bus toward Farm"),
        ("15", "Belmont", "bus", "15 Belmont to Gateway via 28th", "the 15 bus toward Gateway"),
        ("15", "Belmont", "bus", "15 - Gateway (Express)", "the 15 bus toward Gateway"),
        ("61C", "", "bus", "INBOUND-DOWNTOWN", "the 61C bus toward Downtown"),
        ("15", "Belmont", "bus", "Not in Service", "the 15 bus"),
        ("15", "Belmont", "bus", "Route 15", "the 15 bus"),
    ],
)
def test_render_service_names_line_vehicle_and_direction(
    build_nlg, name, long_name, vehicle, headsign, expected
):
    assert render_service(build_nlg, name, long_name, vehicle, headsign).display_text == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Green Line E", "the Green Line E train"),
        ("MAX Red Line", "the Max Red Line train"),
        ("City Streetcar - A Loop", "the City Streetcar eigh Loop"),
    ],
)
def test_render_service_reads_codes_as_on_a_sign(build_nlg, name, expected):
    assert render_service(build_nlg, name, name, "tram", None).tts_text == expected


def test_render_service_says_tram_outside_north_america(build_nlg):
    phrase = render_service(build_nlg, "96", "", "tram", None, zone=ZoneInfo("Europe/Oslo"))
    assert phrase.display_text == "the 96 tram"


def test_render_service_uses_last_stop_without_headsign(build_nlg, fake_bot):
    timetable = fake_bot[0].timetable
    rows = read_stop_times(timetable.trip_ids[0])
    nlg = build_nlg()
    last_stop = next(stop for stop in timetable.stops if stop.id == rows[-1]["stop_id"])
    phrase = nlg.render_service("9", Vehicle.BUS, None, None, timetable.trip_ids[0])
    assert phrase.display_text == f"the 9 bus toward {nlg.render_name(last_stop.name).display_text}"


def read_stop_times(trip_id):
    with (ASSETS_DIRECTORY / "demo" / "stop_times.txt").open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if row["trip_id"] == trip_id]


@given(st.text(max_size=12), st.text(max_size=12), st.sampled_from(Vehicle), st.text(max_size=20))
def test_render_service_accepts_any_names(build_nlg, name, long_name, vehicle, headsign):
    assert render_service(build_nlg, name, long_name, vehicle, headsign).display_text[:4] == "the "


@pytest.mark.parametrize(
    ("now", "time", "zone_offset_s", "expected"),
    [
        ("03-02T08:00:20", "03-02T08:00", 0, "right now"),
        ("03-02T08:00:20", "03-02T08:05", 0, "in 4 minutes"),
        ("03-02T08:00", "03-02T07:59", 0, "at 7:59 AM"),
        ("03-02T08:00", "03-02T08:40", 0, "at 8:40 AM"),
        ("03-02T08:00", "03-03T05:10", 0, "tomorrow at 5:10 AM"),
        ("03-02T08:00", "03-02T23:30", 3600, "tonight at 12:30 AM local time"),
        ("03-14T01:55", "03-14T03:05", 0, "in 10 minutes"),  # across the DST transition
    ],
)
def test_render_time_is_relative_to_now(build_nlg, now, time, zone_offset_s, expected):
    time, now = (datetime.fromisoformat(f"2027-{text}") for text in (time, now))
    assert build_nlg().render_time(time, now, zone_offset_s).display_text == expected


def test_render_short_name_keeps_pronunciation(fake_bot):
    stops = (Stop("c", "NE Couch St & 12th", spoken_name="northeast koo ch street & 12th"),)
    nlg = ValueNlg(PROMPTS, Gazetteer(stops), replace(fake_bot[0].timetable, stops=stops))
    assert nlg.render_short_name(stops[0].name) == Phrase("Couch & 12th", "koo ch and twelfth")


def test_render_distance_uses_units_of_country(build_nlg):
    assert build_nlg().render_distance(200).display_text == "650 feet"
    canadian_nlg = build_nlg(zone=ZoneInfo("America/Vancouver"))
    assert canadian_nlg.render_distance(200).display_text == "200 metres"
