"""Tests of typed calls on a feed that uses the naming conventions of other agencies."""

from datetime import datetime

import pytest

from tests.transit.small_feed import build_feed_files, write_feed
from voicebot.common.settings import load_settings
from voicebot.dialog.acts import Move
from voicebot.dialog.agent import make_text_utterance
from voicebot.domains.bus.actions import Action
from voicebot.domains.bus.rule_policy import RulesPolicy
from voicebot.runtime.bot import load_bot

TUESDAY = datetime(2027, 3, 2, 9)
STOPS = """stop_id,stop_name,stop_lat,stop_lon
A,The Quay Marlow - Terminus Stop A,40.0000,-80
A2,The Quay Marlow - Terminus Stop B,40.0002,-80
B,Fernhill Shopping Centre - N229,40.02,-80
B2,Fernhill Shopping Centre- N228,40.0202,-80
C,Cedar Rd - Hail and Ride Location,40.04,-80
D,Tømmerås,40.06,-80
D2,Tømmerås,40.0605,-80
E,"Av. Paulista, 198",40.08,-80
F,"Av. Paulista, 506",40.10,-80
G,Verdal skole,40.12,-80
H,Verdal kirke,40.14,-80
I,Verdal fengsel,40.16,-80
J,Verdal stasjon,40.18,-80
K,[red]Zoo[/red] $time \x1b[2J\u202e,40.20,-80
"""
ROUTES = """route_id,route_short_name,route_long_name
bullet,,Baby Bullet
local,,Local
metro,METRÔ L1,
28,,Route 28
71A,71A,
71B,71B,
"""
TRIPS = [
    "bullet A 09:10 B 09:20 D 09:30",
    "local A2 09:20 B2 09:30 C 09:40 D 09:50",
    "metro A 09:30 D 09:55",
    "28 A 09:40 D 10:00",
    "71A D2 10:30 E 10:40 F 10:50 G 11:00 H 11:10 I 11:20 J 11:30 K 11:40",
    "71B A 09:50 D 10:10 J 10:50",
]


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    directory = tmp_path_factory.mktemp("city")
    files = build_feed_files(*TRIPS, stops=STOPS.splitlines(), routes=ROUTES.splitlines())
    overrides = {"data_dir": directory, "timetable.feed": write_feed(directory / "feed", files)}
    return load_bot(load_settings(overrides=overrides), RulesPolicy()).agent


@pytest.fixture
def run_call(agent):
    def run_call(*lines, now=TUESDAY):
        call, turn = agent.start_call()
        for line in lines:
            call, turn = agent.process_turn(call, make_text_utterance(line, call), now)
        return turn

    return run_call


@pytest.mark.parametrize(
    ("text", "name", "stop_ids"),
    [
        ("the quay", "The Quay Marlow", ("A", "A2")),
        ("marlow", "The Quay Marlow", ("A", "A2")),
        ("fernhill", "Fernhill Shopping Centre", ("B", "B2")),
    ],
)
def test_keyword_match_triggers_confirmation(run_call, text, name, stop_ids):
    turn = run_call(f"from {text} to Tømmerås now")
    assert turn.reply == f"From {name}, right?"
    assert turn.slots.origin.value.stop_ids == stop_ids


@pytest.mark.parametrize("text", ["road", "the terminus", "Fernhill Beach"])
def test_generic_words_match_no_place(run_call, text):
    assert run_call(f"from {text}").slots.origin.value is None


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("tommeras", "Tømmerås"),
        ("cedar road", "Cedar Rd"),
        ("avenida paulista 506", "Av. Paulista, 506"),
    ],
)
def test_normalized_spelling_matches_name_exactly(run_call, text, name):
    assert run_call(f"from {text}").reply == f"From {name}. Where are you going?"


def test_choice_prompt_sorts_places_by_departure_count(run_call):
    turn = run_call("from verdal")
    assert turn.decision.action.move is Move.CHOOSE
    assert "For example, Verdal stasjon, " in turn.reply
    assert run_call("from verdal", "the first one").slots.origin.value.name == "Verdal stasjon"


def test_house_number_selects_choice(run_call):
    turn = run_call("from avenida paulista", "198")
    assert (turn.slots.origin.value.name, turn.slots.route.value) == ("Av. Paulista, 198", None)


def test_example_prompt_uses_busiest_place_not_denied(run_call):
    assert run_call("").reply.endswith("you can say, Tømmerås.")
    assert run_call("Tømmerås", "no").reply.endswith("you can say, The Quay Marlow.")


@pytest.mark.parametrize(
    ("text", "route"),
    [
        ("on the baby bullet", "Baby Bullet"),
        ("on the local", "Local"),
        ("on the metro L1", "METRÔ L1"),
        ("on the 28", "Route 28"),
        ("on the seventy one", "71B"),
    ],
)
def test_route_name_sets_route_filter(run_call, text, route):
    turn = run_call(f"from the Quay Marlow to Tømmerås {text} now")
    assert [leg.route for leg in turn.itinerary.legs] == [route]


def test_reply_omits_walk_between_same_name_platforms(run_call):
    turn = run_call("from cedar road to Verdal skole now", "yes")
    assert [leg.mode for leg in turn.itinerary.legs] == ["ride", "walk", "ride"]
    assert "At Tømmerås, change to the 71A" in turn.reply


def test_reply_keeps_markup_literal_and_strips_control_characters(run_call):
    turn = run_call("from Verdal skole to the red zoo now")
    assert "Get off at [red]Zoo[/red] $time" in turn.reply
    assert turn.reply.isprintable()


def test_first_reply_warns_of_expired_feed(run_call):
    warning = "timetable expired on December 31, 2027"
    assert warning in run_call("Tømmerås", now=datetime(2028, 1, 1, 9)).reply
    assert warning not in run_call("Tømmerås", now=datetime(2027, 12, 31, 23)).reply


@pytest.mark.parametrize("text", ["the quay", "verdal"])
def test_mask_excludes_ask_action_after_partial_name(agent, text):
    call = agent.start_call()[0]
    allowed = agent.update_state(call, make_text_utterance(text, call), TUESDAY).situation.allowed
    assert Action.ASK_ORIGIN not in allowed
    assert {Action.CONFIRM_ORIGIN, Action.CHOOSE_ORIGIN} & set(allowed)
