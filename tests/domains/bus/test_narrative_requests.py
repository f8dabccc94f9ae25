"""A request told as a story gives no trip with a wrong place, day or time, or an ignored need."""

from datetime import datetime

import pytest

from voicebot.dialog.acts import Move
from voicebot.transit.preferences import Preferences
from voicebot.transit.route import Vehicle

PLACES = "from Oakland to the airport"


@pytest.mark.parametrize(
    "text",
    [
        f"we'd like to go {PLACES}", f"wed like to go {PLACES}", f"the sun is out, {PLACES}",
        "I sat at Oakland and want to get to the airport",
    ],
)  # fmt: skip
def test_parser_does_not_read_homograph_as_weekday(run_call, text):
    [turn] = run_call(f"{text} at 5 pm")
    assert turn.slots.time.value.time == datetime(2027, 3, 2, 17)


@pytest.mark.parametrize(("day", "day_of_month"), [("wed", 3), ("on sat", 6), ("sun", 7)])
def test_parser_expands_weekday_abbreviation(run_call, day, day_of_month):
    [turn] = run_call(f"{PLACES} {day} at 5 pm")
    assert turn.slots.time.value.time == datetime(2027, 3, day_of_month, 17)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("not tomorrow, right now", ("now", 2)),
        ("right now", ("now", 2)),
        ("not tomorrow, at 5 pm", ("at", 2)),
        ("as soon as possible", ("first", 3)),
    ],
)
def test_tracker_resets_day_only_if_contradicted(run_call, answer, expected):
    time = run_call(f"{PLACES} tomorrow", answer)[-1].slots.time.value
    assert (time.kind, time.time.day) == expected


@pytest.mark.parametrize(
    ("text", "kind", "hour", "needs_confirmation"),
    [
        ("my appointment's at Homewood at eleven, I'm at Oakland", "by", 11, False),
        ("I've got dialysis at one at Homewood and I'm at Oakland", "by", 13, False),
        ("from Oakland to Homewood the movie starts at seven", "by", 19, False),
        ("I'm seeing my doctor at ten in Homewood, I live near Oakland", "by", 10, False),
        ("dinner's tomorrow at seven in Homewood and we're at Oakland", "by", 19, False),
        ("when should I leave Oakland to make a ten o'clock at Homewood", "by", 10, False),
        ("when do I need to leave Oakland to get to Homewood at ten", "by", 10, False),
        ("the kids get out at two at Homewood and I'm at Oakland", "by", 14, False),
        ("class lets out at three at Oakland and then I'm going to Homewood", "at", 15, False),
        ("I'm off at four, from Oakland to Homewood", "at", 16, False),
        ("I have a class so I'm leaving Oakland at two for Homewood", "at", 14, False),
        ("my flight's at six tonight, from Oakland to Homewood", "by", 18, True),
        ("I'm going to Homewood from Oakland to catch a train at five", "by", 17, True),
        ("I've got therapy at three so I need to get from Oakland to Homewood", "by", 15, True),
    ],
)
def test_parser_infers_role_of_event_time(run_call, text, kind, hour, needs_confirmation):
    [turn] = run_call(text)
    slots, time = turn.slots.to_json(), turn.slots.time.value
    assert (slots["origin"], slots["destination"]) == ("Oakland", "Homewood")
    assert (time.kind, time.time.hour) == (kind, hour)
    assert (turn.action.move is Move.CONFIRM) == needs_confirmation


@pytest.mark.parametrize(
    ("clause", "expected"),
    [
        ("just on the bus", Preferences(only_vehicles=frozenset({Vehicle.BUS}))),
        ("on one bus", Preferences(fewer_transfers=True)),
        ("I'm in a chair", Preferences(wheelchair=True)),
        ("I broke my ankle", Preferences(less_walking=True)),
    ],
)
def test_parser_extracts_indirect_need(run_call, clause, expected):
    [turn] = run_call(f"{PLACES} now, {clause}")
    assert (turn.slots.preferences, turn.slots.route.value) == (expected, None)


@pytest.mark.parametrize(
    "clause", ["i have a stroller", "avoiding homewood", "but the 28X is down", "my bike is heavy"]
)
def test_agent_reports_unmet_need(run_call, clause):
    [turn] = run_call(f"{PLACES} now {clause}")
    assert f"You said, {clause}. I can't plan for that." in turn.reply
    assert turn.slots.route.value is None


@pytest.mark.parametrize(
    ("lines", "name"),
    [
        (["my daughter's at Zebra Clinic and I'm coming from Oakland"], "zebra clinic"),
        (["we're at Oakland and we'd like to see the Zebra Gallery"], "zebra gallery"),
        (["I'm going to the Zebra game from Oakland"], "zebra game"),
        (["taking my bike out to Zebra Beach from Oakland"], "zebra beach"),
        (["from Oakland to Zebra's downtown"], "zebra's downtown"),
        ([f"{PLACES} now", "no I need Zebra Clinic"], "zebra clinic"),
    ],
)
def test_agent_reports_unknown_place(run_call, lines, name):
    turn = run_call(*lines)[-1]
    assert f"I don't know a place called {name}." in turn.reply
    assert (turn.slots.origin.value.name, turn.itinerary) == ("Oakland", None)


def test_agent_confirms_place_with_unmatched_qualifier(run_call):
    question, trip = run_call("from Oakland to Homewood by the zebra statue now", "yes")
    assert (question.action.move, question.itinerary) == (Move.CONFIRM, None)
    assert trip.itinerary is not None


def test_agent_offers_tied_places_before_other_questions(run_call):
    [turn] = run_call("from Oakland to Forbes Avenue")
    assert (turn.action.move, turn.action.slot) == (Move.CHOOSE, "destination")
