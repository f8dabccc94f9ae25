"""The behavior of the bus domain's named policies."""

from dataclasses import replace

import pytest

from voicebot.common.errors import InputError
from voicebot.dialog.acts import Move, Style
from voicebot.domains.bus.actions import Action
from voicebot.domains.bus.features import FEATURE_SPACE
from voicebot.domains.bus.policies import load_policy
from voicebot.evaluation.policy_metrics import CallMetrics, summarize_metrics
from voicebot.simulation.calls import generate_scenarios, make_batch_policy
from voicebot.simulation.profiles import HELD_OUT_PROFILES

QUESTION = "When is the next bus from Squirrel Hill to downtown?"


@pytest.fixture(params=["hcn", "rules"])
def agent(request, bot):
    return replace(bot.agent, policy=load_policy(request.param))


def evaluate_policy(simulator, name):
    scenarios = generate_scenarios(150, HELD_OUT_PROFILES, [0.15], "test")
    calls = simulator.run(scenarios, make_batch_policy(load_policy(name)))
    return summarize_metrics([CallMetrics.from_call(call) for call in calls])


@pytest.mark.parametrize("confidence", [0.86, 0.93, 1.0])
def test_policy_skips_confirmation_at_high_confidence(agent, run_call, confidence):
    (turn,) = run_call(agent, (QUESTION, confidence))
    assert turn.action is Action.GIVE_TRIP


@pytest.mark.parametrize("confidence", [0.52, 0.6, 0.69])
def test_policy_confirms_low_confidence_slot_before_trip(agent, run_call, confidence):
    turns = run_call(agent, ("from Oakland at five", 1), ("to Homewood", confidence), ("yes", 1))
    assert (turns[1].action.move, turns[1].action.slot) == (Move.CONFIRM, "destination")
    assert turns[2].action is Action.GIVE_TRIP


def test_policy_requests_slots_in_order_with_implicit_confirmation(agent, run_call):
    turns = run_call(agent, ("Oakland", 0.95), ("Homewood", 0.95), ("now", 0.95))
    assert [turn.action for turn in turns] == [
        Action.ASK_DESTINATION_IMPLICIT,
        Action.ASK_TIME_IMPLICIT,
        Action.GIVE_TRIP,
    ]


@pytest.mark.parametrize("text", ["", "my sister's house", "this is ridiculous"])
def test_policy_selects_detailed_style_after_errors(agent, run_call, text):
    turns = run_call(agent, (text, 0.9), (text, 0.9))
    assert turns[-1].action.style is Style.DETAILED


def test_encode_situation_excludes_place_names(bot, run_call):
    names = FEATURE_SPACE.input_features
    first, second = (
        FEATURE_SPACE.encode_situation(run_call(bot.agent, (text, 0.9))[0].situation)
        for text in ("from Oakland", "from Children's Hospital")
    )
    differing_names = {name for name, a, b in zip(names, first, second, strict=True) if a != b}
    assert differing_names <= {"negative", "neutral", "positive"}
    assert first[names.index("word from")] == 1
    assert first[names.index("origin confidence")] == pytest.approx(0.9)


@pytest.mark.slow
@pytest.mark.parametrize(("policy_name", "max_violations"), [("hcn", 0.3), ("gp-sarsa", 1.0)])
def test_bundled_policy_outperforms_random_policy(simulator, policy_name, max_violations):
    metrics, baseline = (evaluate_policy(simulator, name) for name in (policy_name, "random"))
    assert metrics["success"] >= 0.9
    assert metrics["reward"] > baseline["reward"] + 1
    assert metrics["turns"] < 0.85 * baseline["turns"]
    assert metrics["breaches"] < max_violations  # Some untrained networks also need few turns.


def test_load_policy_lists_valid_names_for_unknown_name():
    with pytest.raises(InputError, match=r"no policy \"rule\".*rules"):
        load_policy("rule")
