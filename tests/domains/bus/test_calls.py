"""Tests of complete calls, with typed text and with low-confidence recognition results."""

from datetime import datetime

import pytest

from voicebot.asr.recognition import Hypothesis, Recognition, Status
from voicebot.common.errors import InputError
from voicebot.dialog.acts import Move
from voicebot.dialog.turn import Utterance
from voicebot.domains.bus.actions import Action
from voicebot.domains.bus.rule_policy import RulesPolicy

TRIP = "from Oakland to the airport at five"


def make_utterance(text, confidence, *alternatives, **utterance_fields):
    others = tuple(Hypothesis(*alternative) for alternative in alternatives)
    return Utterance(Recognition(text, confidence, Status.SUCCESS, others), **utterance_fields)


def get_slot_values(turn):
    return tuple(turn.slots.to_json().values())


@pytest.mark.parametrize(
    "lines",
    [
        [TRIP],
        ["Oakland", "the airport", "five"],
        ["at five", "to the airport", "Oakland"],
        ["Homewood", "no, I said Oakland", "to the airport at five"],
        ["from Oakland to Homewood at five", "not Homewood, the airport"],
        ["from Oakland to the airport at six", "no, at five"],
        ["from Oakland to Homewood", "start over", TRIP],
        ["Oakland", "Homewood", "go back", "airport", "5 pm"],
        ["from the airport to Oakland now", "and the way back", "at five"],
    ],
)
def test_tracker_accepts_any_slot_order_and_corrections(run_call, lines):
    turn = run_call(*lines)[-1]
    assert get_slot_values(turn) == ("Oakland", "Airport", "2027-03-02T17:00", None)
    assert "from Oakland. Get off at Airport," in turn.reply
    [leg] = turn.itinerary.legs
    assert leg.route == "28X"
    assert datetime(2027, 3, 2, 17) <= leg.depart <= datetime(2027, 3, 2, 17, 30)


@pytest.mark.parametrize(
    ("lines", "time"),
    [
        (["now"], "2027-03-02T09:00"),
        (["I don't know"], "2027-03-02T09:00"),
        (["tomorrow", "at eight a.m."], "2027-03-03T08:00"),
        (["friday at noon"], "2027-03-05T12:00"),
        (["at ten", "no, p.m."], "2027-03-02T22:00"),
        (["at five", "make it tomorrow"], "2027-03-03T17:00"),
        (["3"], "2027-03-02T15:00"),
    ],
)
def test_tracker_resolves_time_across_turns(run_call, lines, time):
    turn = run_call("from Oakland to downtown", *lines)[-1]
    assert turn.slots.to_json()["time"] == time
    assert turn.itinerary.depart >= datetime.fromisoformat(time)


def test_agent_rejects_nonexistent_date(run_call):
    turn = run_call(TRIP, "February 30 at six")[-1]
    assert (turn.itinerary, turn.prompt.expected_slot) == (None, "time")


def test_agent_plans_trip_before_arrival_deadline(run_call):
    [turn] = run_call("from Oakland to the airport, arrive by noon")
    assert "by 12:00 PM" in turn.reply
    assert datetime(2027, 3, 2, 11, 15) < turn.itinerary.arrive <= datetime(2027, 3, 2, 12)


def test_agent_offers_future_trip_for_infeasible_deadline(run_call, fixed_now):
    [turn] = run_call("from Oakland to the airport, arrive by 9:20 am")
    assert "too late" in turn.reply
    assert turn.itinerary.depart >= fixed_now


def test_next_and_previous_commands_shift_itinerary(run_call):
    first, later, repeated_turn = run_call(TRIP, "next", "previous")
    assert later.itinerary.depart > first.itinerary.depart
    assert repeated_turn.itinerary == first.itinerary


def test_agent_applies_route_filter_or_reports_failure(run_call):
    on_route, off_route, unknown = run_call(
        "from Squirrel Hill to downtown now on the 61D", "on the 28X", "on the 99Z"
    )
    assert [leg.route for leg in on_route.itinerary.legs] == ["61D"]
    assert "28X" in off_route.reply
    assert "I don't know a route 99Z" in unknown.reply


def test_unknown_place_clears_previous_destination(run_call):
    turn = run_call(TRIP, "to Timbuktu")[-1]
    assert "I don't know a place called timbuktu" in turn.reply
    assert turn.itinerary is None
    assert get_slot_values(turn)[:2] == ("Oakland", None)


def test_agent_offers_next_day_after_last_departure(run_call):
    [turn] = run_call("from the airport to Trafford now", now=datetime(2027, 3, 2, 23, 55))
    assert "The last one has gone" in turn.reply
    assert "Tomorrow at" in turn.reply
    assert turn.itinerary.depart > datetime(2027, 3, 3, 4)


def test_agent_rejects_identical_origin_and_destination(run_call):
    same, trip = run_call("from Oakland to Oakland now", "downtown")
    assert "same place" in same.reply
    assert "from Oakland. Get off at Downtown," in trip.reply


@pytest.mark.parametrize("answer", ["Murray", "Forbes and Murray"])
def test_agent_disambiguates_bare_street_name(run_call, answer):
    choice, chosen = run_call("from Forbes", answer)
    assert choice.action.move is Move.CHOOSE
    assert get_slot_values(chosen)[0] == "Forbes Ave at Murray Ave"


def test_ordinal_selects_choice(run_call):
    choice, chosen = run_call("from Forbes", "the second one")
    assert chosen.slots.origin.value == choice.prompt.choices[1]


def test_repeat_returns_last_itinerary_or_help(run_call):
    trip, _, repeated, help_turn, repeated_help = run_call(
        TRIP, "blah blah", "repeat", "0", "repeat"
    )
    assert (repeated.reply, repeated.itinerary) == (trip.reply, trip.itinerary)
    assert help_turn.action is Action.HELP
    assert (repeated_help.reply, repeated_help.itinerary) == (help_turn.reply, None)


def test_no_input_reprompts_twice_then_ends_call(run_call):
    first, second, third, new = run_call("", "", "", "from Oakland")
    assert [turn.action.move for turn in (first, second, third)] == [Move.ASK] * 2 + [Move.GOODBYE]
    assert first.to_json()["user"]["status"] == "no_input"
    assert (new.call, new.number, get_slot_values(new)[0]) == ("c2", 1, "Oakland")


def test_dtmf_keys_answer_confirmation(run_call):
    question, accepted = run_call(make_utterance("Homestead", 0.4), "1", policy=RulesPolicy())
    assert question.action.move is Move.CONFIRM
    assert accepted.slots.origin.is_confirmed
    assert accepted.situation.exchange.button
    _, denied = run_call(make_utterance("Homestead", 0.4), "3", policy=RulesPolicy())
    assert denied.slots.origin.value is None


def test_tracker_suppresses_denied_value(run_call):
    misrecognition = make_utterance("Homestead", 0.6, ("Homewood", 0.05))
    repeated_turn = make_utterance("Homestead", 0.7, ("Homewood", 0.25))
    turn = run_call(misrecognition, "no", repeated_turn, policy=RulesPolicy())[-1]
    assert get_slot_values(turn)[0] == "Homewood"
    assert "Homestead" not in turn.reply


def test_tracker_ignores_low_probability_hypothesis(run_call):
    turn = run_call(TRIP, make_utterance("blah", 0.9, ("Homewood", 0.02)))[-1]
    assert (turn.situation.exchange.status, turn.itinerary) == (Status.NO_MATCH, None)


def test_tracker_keeps_place_after_no_at_time_prompt(run_call):
    turn = run_call("Oakland", "Avalon", make_utterance("no", 0.9), policy=RulesPolicy())[-1]
    assert (turn.action.move, get_slot_values(turn)[1]) == (Move.CONFIRM, "Avalon")


def test_tracker_accumulates_evidence_across_turns(run_call):
    once, twice = run_call(
        make_utterance("from Homewood", 0.5), make_utterance("from Homewood", 0.5)
    )
    assert (once.slots.origin.confidence, twice.slots.origin.confidence) == (0.5, 0.75)


def test_agent_repeats_itinerary_after_barge_in(run_call):
    trip, repeated_turn = run_call(TRIP, make_utterance("hello", 1.0, played_phrase_count=1))
    assert repeated_turn.itinerary == trip.itinerary
    assert run_call(TRIP, make_utterance("hello", 1.0))[-1].itinerary is None


def test_negation_ends_call_only_after_complete_playback(run_call):
    request = make_utterance(TRIP, 0.95)
    _, objection = run_call(request, make_utterance("no", 1.0, played_phrase_count=0))
    assert objection.action.move in (Move.CONFIRM, Move.ASK)
    assert run_call(request, make_utterance("no", 1.0))[-1].action is Action.GOODBYE


@pytest.mark.parametrize(("answer", "success"), [("yes", True), ("no", False), ("", None)])
def test_feedback_answer_sets_success(run_call, answer, success):
    _, question, goodbye = run_call(TRIP, "goodbye", answer, asks_feedback=True)
    assert question.reply == "Was that what you needed?"
    assert (goodbye.action, goodbye.success) == (Action.GOODBYE, success)


def test_make_text_utterance_rejects_overlong_line(run_call):
    with pytest.raises(InputError, match="2000 characters"):
        run_call("a" * 2001)


def test_update_state_has_no_side_effects(default_bot, fixed_now):
    agent = default_bot[0].agent
    call = agent.start_call()[0]
    first = agent.update_state(call, make_utterance(TRIP, 0.6), fixed_now)
    assert agent.update_state(call, make_utterance(TRIP, 0.6), fixed_now) == first


@pytest.mark.parametrize(
    "question",
    ["Which bus is that?", "where do I get off"],
)
def test_trip_detail_question_repeats_itinerary(run_call, question):
    trip, repeated_turn = run_call(TRIP, question)
    assert (repeated_turn.reply, repeated_turn.itinerary) == (trip.reply, trip.itinerary)


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("when does it arrive", "arrival_time"),
        ("which stop does it leave from", "platform"),
        ("how long does it take", "duration"),
        ("do I have to change", "transfers"),
        ("is it wheelchair accessible", "accessibility"),
    ],
)
def test_trip_detail_question_returns_answer_and_keeps_slots(run_call, question, kind):
    trip, turn = run_call(TRIP, question)
    assert ([answer.kind for answer in turn.answers], turn.slots) == ([kind], trip.slots)


@pytest.mark.parametrize(
    "lines",
    [
        ["from Oakland to the airport at six", "wrong time", "five"],
        ["from Oakland to Homewood at five", "change the destination", "airport"],
        ["from Homewood to the airport at five", "the starting point is wrong", "Oakland"],
        ["from the airport to Oakland at five", "no, the other way round"],
        ["from the airport to Oakland at five", "wrong direction"],
        ["airport", "no, to the airport", "Oakland", "five"],
    ],
)
def test_tracker_replaces_disputed_slot(run_call, lines):
    turn = run_call(*lines, policy=RulesPolicy())[-1]
    assert get_slot_values(turn) == ("Oakland", "Airport", "2027-03-02T17:00", None)
    assert turn.itinerary


@pytest.mark.parametrize("intervening_lines", [[], ["blah blah"]])
def test_disputed_trip_triggers_confirmation(run_call, intervening_lines):
    turn = run_call(TRIP, *intervening_lines, "no, that's wrong", policy=RulesPolicy())[-1]
    assert turn.decision.action.move is Move.CONFIRM


def test_reply_lists_both_unknown_places(run_call):
    assert "a place called mars or venus." in run_call("from Mars to Venus")[-1].reply


def test_parser_treats_street_after_route_as_headsign(run_call):
    assert get_slot_values(run_call("seventy one Negley")[-1]) == (None, None, None, "71")


@pytest.mark.parametrize(
    ("now", "text", "day"),
    [
        (datetime(2027, 3, 2, 23, 50), "the first bus", 3),
        (datetime(2027, 3, 3, 0, 20), "the last bus tonight", 3),
        (datetime(2027, 3, 3, 0, 20), "the last bus on Friday", 6),
    ],
)
def test_first_or_last_bus_uses_service_date_around_midnight(run_call, now, text, day):
    assert run_call(f"{text} from Oakland to downtown", now=now)[-1].itinerary.depart.day == day


def test_morning_period_clears_last_bus_constraint(run_call):
    turn = run_call("the last bus from Oakland to downtown", "tomorrow morning")[-1]
    assert turn.reply.startswith("What time tomorrow?")


@pytest.mark.parametrize(
    ("lines", "time", "kind"),
    [
        (["at five", "an hour later"], "18:01", "at"),
        (["at five", "2 hours later"], "19:01", "at"),
        (["arrive by five", "twenty minutes earlier"], "16:40", "by"),
        (["arrive by five", "no, six"], "18:00", "by"),
        (["arrive by five", "no, leave at five"], "17:00", "at"),
        (["the last train tonight"], "20:00", "last"),
    ],
)
def test_tracker_amends_previous_time(run_call, lines, time, kind):
    turn = run_call("from Oakland to downtown", *lines)[-1]
    assert get_slot_values(turn) == ("Oakland", "Downtown", f"2027-03-02T{time}", None)
    assert turn.slots.time.value.kind == kind


def test_route_denial_clears_route_filter(run_call):
    on_route, any_route = run_call("from Oakland to downtown on the 61C at five", "not the 61C")
    assert [turn.itinerary.legs[0].route for turn in (on_route, any_route)] == ["61C", "71C"]


def test_agent_reports_past_deadline_once(run_call):
    reply = run_call("from Oakland to downtown, arriving by 4 am today")[-1].reply
    assert reply.count("It's too late to get there by 4:00 AM today.") == reply.count("4:00") == 1
