"""Runs of the dialog fuzzer, and mutation tests that show that each of its checks can fail."""

from dataclasses import replace
from datetime import timedelta
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.dialog_fuzz import Fuzzer, FuzzReport
from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.dialog.belief import Belief
from voicebot.dialog.decision import Decision
from voicebot.dialog.state import ForcedAction
from voicebot.domains.bus import mask
from voicebot.domains.bus.actions import Action


@pytest.fixture(scope="module")
def fuzzer(default_bot):
    return Fuzzer(default_bot[0], ASSETS_DIRECTORY / "demo")


def run_fuzz_calls(fuzzer, *seeds):
    fuzzer.report = FuzzReport()
    for seed in seeds:
        fuzzer.run_call(Random(seed))
    return fuzzer.report


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 4)
@given(st.integers(0, 2**32))
def test_fuzzer_finds_no_violation_in_random_call(fuzzer, seed):
    assert not run_fuzz_calls(fuzzer, seed).examples


def make_leg_mutation(**changes):
    def mutate_turn(turn):
        [leg] = turn.itinerary.legs
        mutated_leg = replace(leg, **{name: change(leg) for name, change in changes.items()})
        return replace(
            turn,
            prompt=replace(turn.prompt, itinerary=replace(turn.itinerary, legs=(mutated_leg,))),
        )

    return mutate_turn


def make_slot_mutation(slot, change):
    def mutate_turn(turn):
        return replace(
            turn, slots=turn.slots.with_belief(slot, Belief(((change(turn.slots), 1.0),)))
        )

    return mutate_turn


MINUTE = timedelta(minutes=1)


@pytest.mark.parametrize(
    ("mutate_turn", "expected_violation"),
    [
        (make_leg_mutation(depart=lambda leg: leg.depart + MINUTE), "not in the timetable"),
        (make_leg_mutation(arrive=lambda leg: leg.arrive - MINUTE), "not in the timetable"),
        (make_leg_mutation(route=lambda leg: "61C"), "not in the timetable"),
        (make_leg_mutation(mode=lambda leg: "walk"), "walking speed"),
        (make_slot_mutation("origin", lambda slots: slots.destination.value), "place slots"),
        (
            make_slot_mutation("time", lambda slots: replace(slots.time.value, kind="by")),
            "time slot",
        ),
        (make_slot_mutation("route", lambda slots: "61C"), "route slot"),
        (lambda turn: replace(turn, time=turn.time + 600 * MINUTE), "has departed"),
        (lambda turn: replace(turn, phrases=turn.phrases[:2]), "does not state"),
        (lambda turn: replace(turn, phrases=()), "empty reply"),
        (lambda turn: replace(turn, decision=Decision(Action.GREET, {})), "masked"),
    ],
)
def test_find_violations_detects_mutated_turn(fuzzer, run_call, mutate_turn, expected_violation):
    [turn] = run_call("from Oakland to the airport at five")
    assert not list(fuzzer.validator.find_violations(turn, was_shifted=False))
    assert expected_violation in " ".join(
        fuzzer.validator.find_violations(mutate_turn(turn), was_shifted=False)
    )


@pytest.mark.parametrize(
    ("name", "value", "expected_violation"),
    [
        (
            "_is_action_applicable",
            lambda action, dialog: action is Action.ASK_TIME,
            "no answer is reached",
        ),
        ("_FORCED_ACTIONS", dict.fromkeys(ForcedAction, Action.HELP), "call cannot end"),
        ("_FORCED_ACTIONS", {}, "traceback"),
    ],
)
def test_fuzzer_detects_mutated_action_mask(fuzzer, monkeypatch, name, value, expected_violation):
    monkeypatch.setattr(mask, name, value)
    assert any(
        expected_violation in run_fuzz_calls(fuzzer, seed).violation_counts for seed in range(20)
    )
