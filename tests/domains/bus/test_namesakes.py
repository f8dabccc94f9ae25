"""Tests of typed calls on a feed in which distant stops share a name."""

from datetime import datetime

import pytest

from tests.transit.small_feed import build_feed_files, write_feed
from voicebot import Action, Voicebot

STOPS = """stop_id,stop_name,stop_desc,stop_lat,stop_lon,parent_station,location_type
A,Main St @ 9 Av,Eastbound stop in Lake Oswego (Stop ID 1),40.00,-80
B,9th Av @ Main St,Westbound stop in Tigard (Stop ID 2),40.04,-80
C,Canal St,,40.08,-80
D,Canal St,,40.12,-80
E,Elm St @ Oak St,,40.16,-80,S,0
S,Town Hall,,40.16,-80,,1
F,Old Ferry Pier,,40.161,-80
G,Queens Plaza,,40.20,-80
"""
TRIPS = ("Q A 09:10 C 09:20 E 09:40", "R B 09:10 D 09:20 E 09:40 G 09:50")


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    directory = tmp_path_factory.mktemp("namesakes")
    routes = ["route_id,route_short_name,route_type", "Q,Q,1", "R,R,1"]
    write_feed(
        directory / "feed", build_feed_files(*TRIPS, stops=STOPS.splitlines(), routes=routes)
    )
    settings = {"data_dir": str(directory / "data")}
    with Voicebot(feed=directory / "feed", now=datetime(2027, 3, 2, 9), settings=settings) as bot:
        yield bot


@pytest.mark.parametrize(
    ("origin", "answer", "stop_id"),
    [
        ("9 and Main", "the one in Tigard", "B"),
        ("Main and ninth", "Lake Oswego", "A"),
        ("Canal Street", "the R train", "D"),
        ("Canal Street", "on the Q", "C"),
        ("Canal Street", "2", "D"),
    ],
)
def test_call_selects_choice_by_qualifier(bot, origin, answer, stop_id):
    bot.new_call()
    assert len(bot.send_text(f"from {origin} to Town Hall now").prompt.choices) == 2
    turn = bot.send_text(answer)
    assert (turn.action, turn.slots.origin.value.stop_ids) == (Action.GIVE_TRIP, (stop_id,))


def test_call_accepts_qualifier_and_unserved_stop_in_request(bot):
    bot.new_call()
    turn = bot.send_text("from Main and 9th in Tigard to Old Ferry Pier now")
    assert turn.action is Action.GIVE_TRIP
    assert turn.slots.origin.value.stop_ids == ("B",)
    assert turn.slots.destination.value.stop_ids == ("E", "S")


def test_leg_names_station_of_street_stop(bot):
    bot.new_call()
    [leg] = bot.send_text("from Canal Street on the Q to Town Hall now").itinerary.legs
    assert (leg.from_stop, leg.to_stop) == ("Canal St", "Elm St @ Oak St (Town Hall)")


def test_call_confirms_guessed_station_despite_read_back(bot):
    bot.new_call()
    bot.send_text("from Town Hall to Queens")
    assert bot.send_text("now").reply.count("Queens Plaza station") == 1
    assert bot.send_text("yes").action is Action.GIVE_TRIP


def test_call_accepts_guess_that_vehicle_word_follows(bot):
    bot.new_call()
    assert bot.send_text("from Town Hall to the Queens subway now").action is Action.GIVE_TRIP
