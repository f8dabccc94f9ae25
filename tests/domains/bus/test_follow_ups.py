"""Tests of follow-up requests after a first itinerary."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from voicebot.asr.recognition import Recognition, Status
from voicebot.dialog.turn import Utterance

OUTBOUND_TRIP = "from Oakland to downtown at 5 pm"


def format_trip(turn):
    assert turn.itinerary
    origin, destination, time, route = turn.slots.to_json().values()
    return f"{origin} > {destination} {turn.slots.time.value.kind} {time[5:]} {route or ''}".strip()


@pytest.mark.parametrize(
    ("lines", "time"),
    [
        (["how do I get back", "around eleven"], "at 03-02T23:00"),
        (["I want to go back at 8"], "at 03-02T20:00"),
        (["back to Oakland at ten"], "at 03-02T22:00"),
        (["and home again around 11"], "at 03-02T23:00"),
        (["swap them"], "at 03-02T17:00"),
        (["from downtown to Oakland"], "at 03-02T17:00"),
        (["from downtown to Oakland at ten"], "at 03-02T22:00"),
        (["from downtown to Oakland at 10 am"], "at 03-02T10:00"),
        (["and back at 8 am"], "at 03-03T08:00"),
        (["and back at 8", "make it 11:30"], "at 03-02T23:30"),
        (["on Friday", "and back at 9"], "at 03-05T21:00"),
        (["on Friday", "the way back", "ten"], "at 03-05T22:00"),
        (["on Friday", "the last bus back"], "last 03-05T12:00"),
        (["the return trip tomorrow morning", "9"], "at 03-03T09:00"),
        (["from there to Oakland at ten"], "at 03-02T22:00"),
    ],
)
def test_return_trip_resolves_time_after_outbound_arrival(run_call, lines, time):
    assert format_trip(run_call(OUTBOUND_TRIP, *lines)[-1]) == f"Downtown > Oakland {time}"


@pytest.mark.parametrize(
    "lines",
    [["and from there to the airport", "ten"], ["from downtown", "the airport at ten"]],
)
def test_onward_trip_starts_at_previous_destination(run_call, lines):
    assert format_trip(run_call(OUTBOUND_TRIP, *lines)[-1]) == "Downtown > Airport at 03-02T22:00"


@pytest.mark.parametrize(
    ("lines", "time"),
    [
        (["at 5 and back at 9"], "at 03-02T17:00"),
        (["via Shadyside at 5"], "at 03-02T17:00"),
        (["tomorrow at 7 pm", "make it 8"], "at 03-03T20:00"),
        (["the 9th at 5"], "at 03-09T17:00"),
        (["at 5 on the 61C", "at 6, not on the 61C"], "at 03-02T18:00"),
        (["at 5p"], "at 03-02T17:00"),
        (["in 1h30"], "at 03-02T10:30"),
        (["my class starts at 10"], "by 03-02T10:00"),
        (["my meeting ends at 4"], "at 03-02T16:00"),
        (["after my class at 4"], "at 03-02T16:00"),
        (["tonight", "at one"], "at 03-03T01:00"),
        (["at two", "tomorrow morning", "seven"], "at 03-03T07:00"),
        (["this morning at 10", "8 am"], "at 03-03T08:00"),
        (["by 7 pm", "no, not before 8"], "at 03-02T20:00"),
        (["at 5", "not today", "Friday at 6 pm"], "at 03-05T18:00"),
        (["tomorrow at 5", "what about the first one on Friday"], "first 03-05T12:00"),
        (["tomorrow at 5", "when is the last one"], "last 03-03T12:00"),
        (["my flight leaves at 6 pm", "by 4"], "by 03-02T16:00"),
    ],
)
def test_tracker_infers_time_from_context(run_call, lines, time):
    turn = run_call(f"Oakland to downtown {lines[0]}", *lines[1:])[-1]
    assert format_trip(turn) == f"Oakland > Downtown {time}"


@pytest.mark.parametrize(
    "text",
    ["on 3/9 at 5", "yesterday at 5", "at 25:00", "at 5:75", "next week at 5", "March 9 2026 at 5"],
)
def test_unclear_time_triggers_reprompt(run_call, text):
    turn = run_call(OUTBOUND_TRIP, text)[-1]
    assert (turn.itinerary, turn.prompt.expected_slot) == (None, "time")
    assert "I can't tell which day or time" in turn.reply


def test_tracker_ignores_return_request_without_outbound_trip(run_call):
    assert run_call("from Oakland", "I need to get back")[-1].slots.origin.value.name == "Oakland"


def test_appointment_sets_destination_and_arrival_deadline(run_call):
    first, turn = run_call("I have a doctor's appointment in Oakland at 2", "Homewood")
    assert "don't know" not in first.reply
    assert format_trip(turn) == "Homewood > Oakland by 03-02T14:00"


@pytest.mark.parametrize(
    "text", ["I missed it", "I can't make that one", "any other bus", "the next three buses"]
)
def test_next_paraphrase_returns_next_itinerary(run_call, text):
    assert (
        run_call(OUTBOUND_TRIP, text)[-1].itinerary == run_call(OUTBOUND_TRIP, "next")[-1].itinerary
    )


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("wrong route", "which route to leave out"),
        ("what's the weather like", "I can only help with transit"),
        ("yes", "What would you like?"),
        ("the second one", "I missed that"),
    ],
)
def test_unsupported_request_returns_notice_and_keeps_slots(run_call, text, reply):
    first, turn = run_call(OUTBOUND_TRIP, text)
    assert reply in turn.reply
    assert (turn.itinerary, turn.slots.to_json()) == (None, first.slots.to_json())


def test_repeated_itinerary_keeps_unknown_route_notice(run_call):
    interruption = Utterance(Recognition("hello", 1.0, Status.SUCCESS), played_phrase_count=0)
    first, repeated_turn = run_call(f"{OUTBOUND_TRIP} on the 99Z", interruption)
    assert "I don't know a route 99Z" in first.reply
    assert repeated_turn.reply == first.reply


@pytest.mark.parametrize("now", [datetime(2027, 3, 14, 1, 50), datetime(2027, 11, 7, 1, 50)])
def test_relative_time_uses_elapsed_minutes_across_dst_transition(run_call, now):
    def convert_to_utc(moment):
        return moment.replace(tzinfo=ZoneInfo("America/New_York")).astimezone(UTC)

    [turn] = run_call("Oakland to downtown in 30 minutes", now=now)
    assert convert_to_utc(turn.slots.time.value.time) - convert_to_utc(now) == timedelta(minutes=30)


@pytest.mark.parametrize("text", ["sixty one c schedules", "sixty one b next bus"])
def test_schedule_request_for_route_keeps_trip(run_call, text):
    trip, departures = run_call("from Oakland to the airport now", text)
    assert departures.slots == trip.slots and departures.answers[0].kind == "departures"
