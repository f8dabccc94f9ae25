from dataclasses import replace
from datetime import date
from random import Random
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voicebot.common.errors import InputError
from voicebot.dialog.agent import make_text_utterance
from voicebot.domains.bus.policies import load_policy
from voicebot.domains.bus.rule_policy import RulesPolicy
from voicebot.runtime.bot import load_bot
from voicebot.simulation.asr_errors import AsrErrorModel, AsrOutcome
from voicebot.simulation.calls import Scenario, Simulator, generate_scenarios, make_batch_policy
from voicebot.simulation.goals import GoalGenerator
from voicebot.simulation.profiles import HELD_OUT_PROFILES, TRAINING_PROFILES, UserProfile
from voicebot.simulation.user import MAX_TURNS, SimulatedUser
from voicebot.simulation.utterances import UserUtterance

EXPERT_PROFILE = UserProfile(
    "expert",
    9,
    expertise=1,
    verbosity=1,
    error_detection_probability=1,
    complaint_probability=0,
    uses_text_input=True,
)


@pytest.fixture(scope="module")
def bot(default_settings):
    return load_bot(default_settings, RulesPolicy())


@pytest.fixture(scope="module")
def simulator(bot):
    return Simulator(bot.agent, bot.planner)


def test_simulator_succeeds_in_one_turn_for_expert_text_user(simulator):
    calls = simulator.run(generate_scenarios(40, [EXPERT_PROFILE], [0.3], 0))
    assert [(call.success, call.turns_to_trip) for call in calls] == [(True, 1)] * 40


@pytest.mark.parametrize("detection_probability", [0, 1])
def test_user_corrects_wrong_trip_only_if_detected(simulator, detection_probability):
    profile = replace(EXPERT_PROFILE, error_detection_probability=detection_probability)
    rng = Random("wrong")
    user = SimulatedUser(simulator.goal_generator.sample_goal(rng), profile, rng)
    goal, call_state = user.goal, simulator.agent.start_call()[0]
    utterance = make_text_utterance(
        f"from Kennywood to {goal.slot_texts['destination']} {goal.slot_texts['time']}", call_state
    )
    response = user.generate_response(
        simulator.agent.process_turn(call_state, utterance, goal.now)[1]
    )
    assert not user.has_correct_result
    assert (response.values.get("origin") == goal.slot_texts["origin"]) == bool(
        detection_probability
    )


@pytest.mark.parametrize("error_rate", [0, 0.15, 0.3])
@pytest.mark.parametrize(
    "utterance", [UserUtterance("yes"), UserUtterance("to {destination}", {"destination": "Etna"})]
)
def test_apply_errors_matches_error_rate(simulator, utterance, error_rate):
    error_model, rng = AsrErrorModel(simulator.goal_generator, error_rate), Random(0)
    results = [error_model.apply_errors(utterance, False, rng) for _ in range(1500)]
    assert all(
        (actual.recognition.text == utterance.text) == (outcome is AsrOutcome.RIGHT)
        for actual, outcome in results
    )
    assert fmean(outcome is not AsrOutcome.RIGHT for _, outcome in results) == pytest.approx(
        error_rate, abs=0.03
    )


def test_asr_errors_increase_annoyance(simulator):
    annoyed_without_errors, annoyed_with_errors = (
        fmean(call.simulated_turns[-1].is_annoyed for call in simulator.run(scenarios))
        for scenarios in (
            generate_scenarios(50, HELD_OUT_PROFILES, [error_rate], 0) for error_rate in (0, 0.5)
        )
    )
    assert annoyed_without_errors < 0.1 < annoyed_with_errors


@settings(max_examples=settings().max_examples // 3)
@given(st.integers(0, 999), st.sampled_from(TRAINING_PROFILES), st.sampled_from([0.15, 0.6]))
def test_simulator_terminates_deterministically_for_random_policy(
    simulator, seed, profile, error_rate
):
    first, second = simulator.run(
        [Scenario(str(seed), profile, error_rate)] * 2, make_batch_policy(load_policy("random"))
    )
    assert len(first.simulated_turns) <= MAX_TURNS + 2
    assert [turn.reply for turn in first.turns] == [turn.reply for turn in second.turns]


def test_sample_goal_rejects_timetable_without_trips(bot):
    one_place = list(bot.agent.domain.nlu_parser.gazetteer.places[:1])
    with pytest.raises(InputError, match="too few trips"):
        GoalGenerator(one_place, bot.planner, date(2027, 3, 2)).sample_goal(Random(0))
