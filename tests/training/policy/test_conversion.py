from dataclasses import replace

import numpy as np
import pytest

from tests.support.feature_spaces import NEW_ACTION, allow_new_action, extend_feature_space
from voicebot.domains.bus.features import FEATURE_SPACE
from voicebot.domains.bus.policies import BUNDLED_POLICY_PATHS, load_policy
from voicebot.policy.files import load_policy_file, save_policy
from voicebot.runtime.bot import load_bot
from voicebot.simulation.calls import Simulator, generate_scenarios
from voicebot.simulation.profiles import HELD_OUT_PROFILES
from voicebot.training.policy.conversion import (
    convert_to_network,
    convert_to_policy,
    create_network,
)
from voicebot.training.policy.trainers import Trainer
from voicebot.training.policy.trajectories import Trajectory


@pytest.fixture(scope="module")
def calls(default_settings):
    bot = load_bot(default_settings)
    scenarios = generate_scenarios(20, HELD_OUT_PROFILES, [0.3], "conversion")
    return Simulator(bot.agent, bot.planner).run(scenarios)


def test_conversion_round_trip_preserves_weights():
    policy = load_policy("hcn")
    converted = convert_to_policy(convert_to_network(policy), FEATURE_SPACE)
    np.testing.assert_equal(converted.to_model().arrays, policy.to_model().arrays)


def test_convert_to_policy_copies_weights():
    network = create_network(FEATURE_SPACE)
    policy = convert_to_policy(network, FEATURE_SPACE)
    network.visible.zero_()
    assert policy.to_model().arrays["visible"].all()


@pytest.mark.parametrize("index", [0, 11, 1000])
def test_convert_to_network_maps_weights_by_name(calls, index):
    feature_space = extend_feature_space(index)
    network = convert_to_network(load_policy_file(BUNDLED_POLICY_PATHS["hcn"], feature_space))
    assert network.visible.all()
    # The new word would count in the normalization of the bag of words.
    network.visible[feature_space.input_features.index("word new_word")] = 0
    policy = convert_to_policy(network, feature_space)
    for call in calls:
        memory = None
        for turn in call.turns:
            decision = policy.decide(turn.situation, memory)
            assert decision.probabilities == pytest.approx(turn.decision.probabilities, abs=1e-4)
            memory = decision.memory


@pytest.mark.slow
def test_ppo_learns_action_added_after_saving(calls, tmp_path):
    feature_space = extend_feature_space(0)
    network = convert_to_network(load_policy_file(BUNDLED_POLICY_PATHS["hcn"], feature_space))
    trainer = Trainer(network, learning_rate=0.003, seed=0)
    turn = calls[0].turns[0]
    situation = allow_new_action(turn.situation)
    assert convert_to_policy(network, feature_space).decide(situation, None).action is turn.action
    for round_index in range(15):
        policy, trajectories = convert_to_policy(network, feature_space), []
        for call_index in range(64):
            seed = f"{round_index}/{call_index}"
            decision = policy.with_exploration(seed).decide(situation, None)
            turns = [replace(turn, situation=situation, decision=decision)]
            reward = 20 * (decision.action is NEW_ACTION)
            trajectories.append(Trajectory.from_turns(turns, [reward], feature_space))
        trainer.run_ppo_update(trajectories, epoch_count=2)
    save_policy(convert_to_policy(network, feature_space), tmp_path / "trained")
    trained_policy = load_policy_file(tmp_path / "trained", feature_space)
    assert trained_policy.decide(situation, None).action is NEW_ACTION
