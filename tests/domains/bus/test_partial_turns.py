"""A turn with unexplained words cannot end the call, change a slot or give an unconfirmed trip."""

import re
from datetime import datetime

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from voicebot.dialog.acts import Move
from voicebot.domains.bus.actions import Action
from voicebot.domains.bus.rule_policy import RulesPolicy

PLACES = "from Oakland to the airport"
TRIP = f"{PLACES} now"


@pytest.mark.parametrize(
    "text",
    [
        "thanks, which platform", "thanks, can I bring my dog", "no, that's too far",
        "don't hang up",
        "is that all", "thanks for nothing", "no, where is the stop", "no no no", "oh no",
        "I have to pee", "my sister lives in Homewood", "the airport is far", "cancel my ticket",
        "what's the next stop", "the bus was late yesterday", "my flight is at gate 12", "2",
        "I left my phone on the 61C", "is that the last bus", "does it go to Homewood",
        "that makes sense", "sounds good", "that's fine for today", "I live at 930 Maple",
        "give me a minute to write that down", "give me a second to find a pen",
    ],
)  # fmt: skip
def test_remark_after_trip_keeps_call_and_slots(run_call, text):
    trip, turn = run_call(TRIP, text)
    assert turn.action is not Action.GOODBYE
    assert (turn.itinerary, turn.slots.to_json()) == (None, trip.slots.to_json())


@pytest.mark.parametrize(
    "text",
    ["I don't want to walk", "no, I'm in a wheelchair", "no stairs", "no, I'm on crutches",
     "avoid the 71C"],
)  # fmt: skip
def test_preference_after_trip_keeps_call_and_slots(run_call, text):
    trip, turn = run_call(TRIP, text)
    assert turn.action is not Action.GOODBYE
    assert turn.slots.to_json() == trip.slots.to_json()
    assert turn.slots.preferences != trip.slots.preferences


FRAGMENTS = [
    "no", "yes", "thanks", "goodbye", "that's all", "start over", "go back", "the next one",
    "earlier", "the way back", "to Homewood", "from Shadyside", "at 5 pm", "tomorrow", "7",
    "on the 61C", "not the airport", "wrong time",
]  # fmt: skip


@given(
    st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=3),
    st.sampled_from(["my hamster is sick", "the money is gone", "people keep talking"]),
    st.booleans(),
)
def test_unexplained_clause_blocks_every_state_change(run_call, fragments, clause, is_first):
    assume(not {"to Homewood", "from Shadyside"} <= set(fragments))  # a whole new request
    parts = [clause, *fragments] if is_first else [*fragments, clause]
    trip, turn = run_call(TRIP, ", ".join(parts))
    assert turn.action is not Action.GOODBYE
    assert (turn.itinerary, turn.slots.to_json()) == (None, trip.slots.to_json())


@pytest.mark.parametrize("agent_overrides", [{}, {"policy": RulesPolicy()}])
def test_agent_confirms_partial_request_in_one_question(run_call, agent_overrides):
    question, trip = run_call(f"{TRIP} with my dog", "yes", **agent_overrides)
    assert question.itinerary is None
    assert question.prompt.stated_slots == ("origin", "destination", "time")
    assert "from Oakland. Get off at Airport," in trip.reply


def test_agent_does_not_repeat_rejected_confirmation(run_call):
    question, turn = run_call(f"{TRIP} with my dog", "no")
    assert (turn.itinerary, turn.prompt.implicit_confirmation_slots) == (None, ())
    assert turn.prompt.question != question.prompt.question


@pytest.mark.parametrize(
    ("answer", "expected_destination", "expected_move"),
    [
        ("yes", "Homewood", Move.GIVE_TRIP),
        ("no", "Airport", Move.OFFER_MORE),
        ("no thanks", "Airport", Move.OFFER_MORE),
        ("no, to Shadyside", "Shadyside", Move.GIVE_TRIP),
        ("help", "Airport", Move.HELP),
        ("goodbye", "Airport", Move.GOODBYE),
    ],
)
def test_proposed_change_applies_only_after_yes(
    run_call, answer, expected_destination, expected_move
):
    _, question, turn = run_call(TRIP, "to Homewood because my aunt moved", answer)
    assert "Homewood" in question.reply
    assert turn.slots.destination.value.name == expected_destination
    assert turn.action.move is expected_move


def test_agent_applies_proposed_shift_after_yes(run_call):
    _, question, turn = run_call(TRIP, "my knee is bad, give me the next one", "yes")
    assert question.reply.endswith("The next one, right?")
    assert turn.itinerary == run_call(TRIP, "next")[-1].itinerary


@pytest.mark.parametrize(
    "lines",
    [
        [f"{PLACES} on Diwali", "10 am"],
        [f"{PLACES} on Purim", "10 am"],
        [PLACES, "on Whitsun", "10 am"],
        [PLACES, "St Swithin's Day", "10 am"],
        [PLACES, "10 am on payday"],
    ],
)
def test_unknown_day_becomes_today_only_after_confirmation(run_call, lines):
    *_, question, trip = run_call(*lines, "yes")
    assert (question.action.move, question.itinerary) == (Move.CONFIRM, None)
    assert "10:00 AM today" in question.reply
    assert trip.itinerary.depart == datetime(2027, 3, 2, 10, 15)


def test_date_after_unknown_day_needs_no_confirmation(run_call):
    turn = run_call(f"{PLACES} on Diwali", "March 9 at 10 am")[-1]
    assert turn.itinerary.depart == datetime(2027, 3, 9, 10, 15)


def test_agent_confirms_ambiguous_time(run_call):
    _, question, trip = run_call(PLACES, "at four five pm", "yes")
    assert (question.itinerary, question.prompt.stated_slots) == (None, ("time",))
    assert trip.itinerary.depart == datetime(2027, 3, 2, 16, 15)


@pytest.mark.parametrize(
    "remark",
    [
        "for goodness sake", "for Pete's sake", "for crying out loud", "oh my God", "good grief",
        "jeez Louise", "come on man", "believe it or not", "to be honest", "this is ridiculous",
        "I already told you", "can you help me find a bus",
    ],
)  # fmt: skip
def test_parser_does_not_extract_place_from_remark(run_call, remark):
    [trip] = run_call(f"{remark}, Homestead to Green Tree now")
    assert re.search(r"from Homestead\..* at Green Tree,", trip.reply)
    for text in (remark, f"{remark}, to Plum"):
        [turn] = run_call(text)
        assert (turn.slots.origin.value, turn.situation.dialog.unknown_place) == (None, "")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["I need a bus downtown"], (None, "Downtown")),
        (["next bus downtown to Oakland"], ("Downtown", "Oakland")),
        (["Shadyside, sorry about the noise"], ("Shadyside", None)),
        (["Oakland", "Homestead, if it's not raining"], ("Oakland", "Homestead")),
    ],
)
def test_parser_assigns_place_slot_despite_extra_words(run_call, lines, expected):
    slots = run_call(*lines)[-1].slots.to_json()
    assert (slots["origin"], slots["destination"]) == expected


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("can I bring my dog", "Sorry, I can only help with transit."),
        ("I'm freezing", "Sorry, I missed that."),
    ],
)
def test_out_of_domain_clause_returns_no_match(run_call, text, reply):
    assert run_call(text)[-1].reply.startswith(reply)
