"""Tests of typed calls on a subway with namesake stations, an express and night service."""

from datetime import datetime

import pytest

from tests.transit.small_feed import build_feed_files, write_feed
from voicebot import Voicebot

STOPS = """stop_id,stop_name,stop_lat,stop_lon,parent_station,location_type,wheelchair_boarding
A,23 St,40.00,-80,SA,0
SA,23 St,40.00,-80,,1
B,23 St,40.00,-80.0034,SB,0
SB,23 St,40.00,-80.0034,,1
C,Town Hall,40.05,-80
D,116 St,40.10,-80
E,16 St,40.15,-80
F,Elm St @ Oak St,40.055,-80
G,Elm St @ Pine St,40.075,-80
"""
ROUTES = ["route_id,route_short_name,route_type", "6,6,1", "6X,6X,1", "M,M,1", "9,9,3"]
TRIPS = (
    "6X A 09:05 C 09:15 D 09:25",
    "6 A 09:06 C 09:20 D 09:35 E 09:45",
    "M B 09:10 C 09:25 D 09:40",
    "M B 00:20 C 00:35 D 00:50",
    "M B 23:50 C 24:05 D 24:20",
    "9 F 09:30 G 09:40 D 09:50",
)


@pytest.fixture(scope="module")
def shared_bot(tmp_path_factory):
    directory = tmp_path_factory.mktemp("subway")
    files = build_feed_files(*TRIPS, stops=STOPS.splitlines(), routes=ROUTES)
    write_feed(directory / "feed", files)
    settings = {"data_dir": str(directory / "data")}
    with Voicebot(feed=directory / "feed", now=datetime(2027, 3, 2, 9), settings=settings) as bot:
        yield bot


@pytest.fixture
def bot(shared_bot):
    shared_bot.new_call()
    return shared_bot


def list_routes(turn):
    return [leg.route for leg in turn.itinerary.legs if leg.mode == "ride"]


def test_stations_of_one_street_are_separate_places(bot):
    assert len(bot.send_text("from 23rd Street to Town Hall now").prompt.choices) == 2
    assert set(bot.send_text("the M").slots.origin.value.stop_ids) == {"B", "SB"}


def test_walk_to_namesake_station_is_stated(bot):
    turn = bot.send_text("from 23rd Street on the M to 16th Street now")
    assert "to the other station of that name" in turn.reply


def test_excluded_route_includes_its_express(bot):
    assert list_routes(bot.send_text("from Town Hall to 116th Street now")) == ["6X"]
    assert list_routes(bot.send_text("avoid the six")) == ["M"]
    assert list_routes(bot.send_text("the six is fine")) == ["6X"]


@pytest.mark.parametrize(("ordinal", "name"), [("sixteenth", "116 St"), ("twenty third", None)])
def test_hundreds_digit_is_part_of_street_number(bot, ordinal, name):
    turn = bot.send_text(f"from Town Hall to one {ordinal} street now")
    assert getattr(turn.slots.destination.value, "name", None) == name


@pytest.mark.parametrize(
    ("origin", "note"),
    [("Town Hall", "later trips through the night"), ("Elm and Oak", "the last trip of the day")],
)
def test_last_trip_reports_night_service(bot, origin, note):
    if origin != "Town Hall":
        bot.send_text("only buses")
    assert note in bot.send_text(f"the last trip from {origin} to 116th Street").reply


def test_guessed_corner_is_confirmed_with_nearby_station(bot):
    turn = bot.send_text("from Elm and Oak in Riverdale to 116th Street now")
    assert "Elm St @ Oak St, near Town Hall, right?" in turn.reply


@pytest.mark.parametrize(
    ("text", "field"),
    [("I need stations with elevators", "wheelchair"), ("me and my bike need to go", "bicycle")],
)
def test_need_sets_preference(bot, text, field):
    turn = bot.send_text(f"{text} from Town Hall to 116th Street now")
    assert getattr(turn.slots.preferences, field)


def test_other_station_is_no_qualifier_of_choices(bot):
    assert bot.send_text("from Elm Street to 116th Street now").prompt.choices
    assert bot.send_text("Town Hall").slots.origin.value.name == "Town Hall"


def test_choice_is_selected_by_cross_street(bot):
    assert bot.send_text("from Elm Street to 116th Street now").prompt.choices
    assert bot.send_text("the one on Oak").slots.origin.value.stop_ids == ("F",)


def test_unknown_place_does_not_discard_guess(bot):
    bot.send_text("from Elm and Oak in Riverdale to Zanzibar now")
    assert "Where are you leaving from" not in bot.send_text("to Timbuktu").reply


def test_flight_departure_is_destination(bot):
    slots = bot.send_text(
        "we're at Town Hall with a flight out of 116th Street how do we get over there"
    ).slots
    assert (slots.origin.value.name, slots.destination.value.name) == ("Town Hall", "116 St")
