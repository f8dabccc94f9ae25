"""Tests of closings, wait requests, emergencies, numbered choices and trip dates."""

from datetime import datetime

import pytest

from voicebot.asr.recognition import Hypothesis, Recognition, Status
from voicebot.common.errors import InputError
from voicebot.common.settings import load_settings
from voicebot.dialog.agent import make_text_utterance
from voicebot.dialog.emergency_numbers import find_emergency_number
from voicebot.dialog.turn import Utterance
from voicebot.domains.bus.actions import Action
from voicebot.runtime.bot import load_bot

PLACES = "from Oakland to the airport"
TRIP = f"{PLACES} now"


def make_utterance(*hypotheses):
    best, *others = (Hypothesis(text, probability) for text, probability in hypotheses)
    return Utterance(Recognition(best.text, best.probability, Status.SUCCESS, tuple(others)))


@pytest.mark.parametrize(
    "text",
    [
        "no", "no sir", "no, that's it", "no that was all for today", "nope, that should do it",
        "I'm good, thanks", "nothing else", "not right now", "no, not today, thank you",
        "that works, thanks", "that's all I needed help with", "thank you for your help",
        "that's everything, thank you, Pat", "no thank you, have a nice day", "I think I'm all set",
        "thank you, you too", "Now that'll be all.", "no, that's okay", "goodbye, you idiot",
    ],
)  # fmt: skip
def test_closing_ends_call(run_call, text):
    trip, turn = run_call(TRIP, text)
    assert (turn.action, turn.slots) == (Action.GOODBYE, trip.slots)


def test_confirmation_accepts_thats_it_as_yes(run_call):
    assert run_call(f"{TRIP} with my dog", "that's it")[-1].action is Action.GIVE_TRIP


@pytest.mark.parametrize(
    ("hypotheses", "ends_call"),
    [
        ([("Goodbye,", 0.4), ("But the,", 0.25), ("But thy,", 0.2)], True),
        ([("But to,", 0.39), ("Goodbye,", 0.31), ("But thy,", 0.17)], True),
        ([("No, sir. That's all for today.", 0.42)], True),
        ([("Goodbye.", 0.2)], False),
        ([("No.", 0.4)], False),
        ([("Good guy is hungry.", 0.5), ("Goodbye.", 0.3)], False),
        ([("I'm leaving from", 0.7), ("Goodbye.", 0.2)], False),
    ],
)
def test_closing_requires_higher_probability_than_alternatives(run_call, hypotheses, ends_call):
    turn = run_call(TRIP, make_utterance(*hypotheses))[-1]
    assert (turn.action is Action.GOODBYE) == ends_call


@pytest.mark.parametrize(
    "text",
    ["hold on one second", "hang on", "just a sec", "one moment please", "give me two minutes",
     "wait", "let me check my calendar", "can you hold on a minute"],
)  # fmt: skip
def test_wait_request_keeps_question_open(run_call, text):
    _, wait, trip = run_call(PLACES, text, "five")
    assert (wait.reply, wait.slots.time.value) == ("Take your time.", None)
    assert trip.slots.to_json()["time"] == "2027-03-02T17:00"


def test_tracker_uses_value_after_wait_phrase(run_call):
    turn = run_call(PLACES, "hold on, five thirty")[-1]
    assert turn.slots.to_json()["time"] == "2027-03-02T17:30"


@pytest.mark.parametrize(
    "text",
    ["I need the police", "my friend collapsed", "call 911", "the bus is on fire", "I was robbed",
     "he can't breathe", "someone is following me", "no, I'm having a heart attack, goodbye"],
)  # fmt: skip
@pytest.mark.parametrize("context", [[], [PLACES], [TRIP], [TRIP, "goodbye"]])
def test_agent_states_emergency_number_in_any_state(run_call, context, text):
    *previous, turn = run_call(*context, text, asks_feedback=True)
    assert turn.reply.startswith("If this is an emergency, call 911 now.")
    assert "nine one one" in turn.phrases[0].tts_text
    assert [turn.slots for _ in previous[-1:]] == [item.slots for item in previous[-1:]]


def test_agent_detects_emergency_in_low_probability_hypothesis(run_call):
    assert "911" in run_call(make_utterance(("Please.", 0.6), ("Police!", 0.2)))[-1].reply


@pytest.mark.parametrize(
    "text", ["to the police station", "from the fire hall", "it's not an emergency", "at 9:11"]
)
def test_emergency_detection_ignores_similar_phrases(run_call, text):
    assert "emergency," not in run_call(text)[-1].reply


@pytest.mark.parametrize(
    ("zone_name", "expected"),
    [("America/Toronto", "911"), ("US/Pacific", "911"), ("Europe/Oslo", "112"),
     ("Europe/London", "999"), ("Australia/Brisbane", "000"), ("UTC", "")],
)  # fmt: skip
def test_find_emergency_number_uses_country_of_zone(zone_name, expected):
    assert find_emergency_number(zone_name) == expected


def test_emergency_number_setting_overrides_default(default_settings, fixed_now):
    overrides = {"data_dir": default_settings.data_dir, "emergency_number": 112}
    agent = load_bot(load_settings(overrides=overrides)).agent
    call = agent.start_call()[0]
    _, turn = agent.process_turn(call, make_text_utterance("emergency", call), fixed_now)
    assert "call 112 now" in turn.reply
    with pytest.raises(InputError, match="It must be a telephone number"):
        load_settings(overrides={"emergency_number": "police"})


@pytest.mark.parametrize(("text", "index"), [("1", 0), ("2", 1), ("two please", 1)])
def test_number_selects_choice(run_call, text, index):
    question, turn = run_call("from Forbes", text)
    assert turn.slots.origin.value == question.prompt.choices[index]
    assert (turn.slots.time.value, turn.slots.route.value) == (None, None)


def test_tracker_ignores_out_of_range_choice(run_call):
    question, turn = run_call("from Forbes", "7")
    assert (turn.slots, turn.prompt.choices) == (question.slots, question.prompt.choices)


def test_trip_reply_includes_day_for_today(run_call):
    assert "Today at 5:15 PM, take" in run_call(f"{PLACES} at 5 pm")[-1].reply


@pytest.mark.parametrize(
    ("deadline", "expected"),
    [("5 pm", datetime(2027, 3, 2, 16, 45)), ("5:15 pm", datetime(2027, 3, 2, 17, 15))],
)
def test_departure_deadline_selects_last_preceding_trip(run_call, deadline, expected):
    [turn] = run_call(f"{PLACES}, leaving by {deadline}")
    assert turn.itinerary.depart == expected
    assert "leaving by" in turn.reply
