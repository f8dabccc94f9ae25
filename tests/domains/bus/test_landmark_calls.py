"""Tests of typed calls that name landmarks, areas and lines differently from the feed's stops."""

from datetime import datetime

import pytest

from tests.transit.small_feed import build_feed_files, write_feed
from voicebot import Action, Voicebot

STOPS = """stop_id,stop_name,stop_lat,stop_lon,parent_station,location_type
A,Town Hall,40.00,-80
B,River Park,40.04,-80,S,0
S,River Park,40.04,-80,,1
N,"River Park - Oak St, Museum of Science (Stairs)",40.04,-80,S,2
C,Airport,40.08,-80
D,Terminal A,40.095,-80
E,Canal St,40.12,-80
F,Canal St,40.16,-80
G,Marcy Av,40.20,-80
"""
TRIPS = ("Q A 09:10 B 09:20 C 09:30 E 09:40", "R A 09:10 F 09:20 G 09:30", "SL C 09:40 D 09:50")


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    directory = tmp_path_factory.mktemp("landmarks")
    routes = ["route_id,route_short_name,route_type", "Q,Q,1", "R,R,1", "SL,SL,3"]
    write_feed(
        directory / "feed", build_feed_files(*TRIPS, stops=STOPS.splitlines(), routes=routes)
    )
    settings = {"data_dir": str(directory / "data")}
    with Voicebot(feed=directory / "feed", now=datetime(2027, 3, 2, 9), settings=settings) as bot:
        yield bot


@pytest.mark.parametrize(
    ("texts", "last_stop"),
    [
        ("from Town Hall to the airport now", "Terminal A"),
        ("from Town Hall to airport station now", "Airport"),
        ("from Town Hall to the science museum now|yes", "River Park"),
        ("from Town Hall to Williamsburg Marcy Ave now|yes", "Marcy Av"),
        ("from Town Hall to the science museum now|no Williamsburg Marcy Ave|yes", "Marcy Av"),
        ("from Town Hall to the science museum|no Williamsburg Marcy Ave|now|yes", "Marcy Av"),
        ("to River Park from Town Hall a little after nine this morning", "River Park"),
    ],
)
def test_call_plans_trip_to_riders_name(bot, texts, last_stop):
    bot.new_call()
    *questions, answer = map(bot.send_text, texts.split("|"))
    assert all(turn.action is not Action.GIVE_TRIP for turn in questions)
    assert answer.itinerary.legs[-1].to_stop == last_stop


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("I have a checkup at good sam at ten, I'm at Town Hall", "good sam"),
        ("what train do I take to the Bronx zoo from Town Hall", "bronx zoo"),
    ],
)
def test_call_reports_unknown_destination(bot, text, name):
    bot.new_call()
    assert f"a place called {name}" in bot.send_text(text).reply.lower()


def test_call_reports_unknown_line_before_choice(bot):
    bot.new_call()
    turn = bot.send_text("from Town Hall to Canal Street on the A train now")
    assert turn.reply.startswith("I don't know a route A. Which one?")
    assert bot.send_text("the one on the Q").action is Action.GIVE_TRIP


def test_call_confirms_guess_after_choice_for_other_slot(bot):
    bot.new_call()
    bot.send_text("from the science museum to Canal Street now")
    assert "River Park" in bot.send_text("the one on the Q").reply
    assert bot.send_text("yes").action is Action.GIVE_TRIP
