from dataclasses import replace

import numpy as np
import pytest

from tests.support.feature_spaces import NEW_ACTION, allow_new_action, extend_feature_space
from voicebot.common.errors import InputError
from voicebot.common.model_file import ModelFile
from voicebot.domains.bus.actions import Action
from voicebot.domains.bus.features import FEATURE_SPACE
from voicebot.domains.bus.policies import BUNDLED_POLICY_PATHS, load_policy
from voicebot.policy.files import load_policy_file, save_policy, serialize_policy
from voicebot.simulation.calls import generate_scenarios, make_batch_policy
from voicebot.simulation.profiles import HELD_OUT_PROFILES
from voicebot.training.policy.conversion import convert_to_policy, create_network

INSERTION_INDICES = [0, 11, 1000]


@pytest.fixture(params=["hcn", "gp-sarsa", "exploring hcn"])
def policy_path(request, tmp_path):
    """A bundled policy file, or the copy that a recording with --learn stores."""
    if request.param in BUNDLED_POLICY_PATHS:
        return BUNDLED_POLICY_PATHS[request.param]
    save_policy(load_policy("hcn").with_exploration("seed"), tmp_path / "exploring")
    return tmp_path / "exploring"


@pytest.fixture
def situation(bot, run_call):
    return run_call(bot.agent, ("from Oakland", 0.9))[0].situation


def save_with_renames(source_path, output_path, renames):
    model = ModelFile.load(source_path, "policy", {})
    schema = {
        group: [renames.get(name, name) for name in names]
        for group, names in model.feature_schema.items()
    }
    replace(model, feature_schema=schema).save(output_path)
    return output_path


def test_serialize_policy_preserves_exploration(bot, run_call, tmp_path):
    policy = convert_to_policy(create_network(FEATURE_SPACE, 1), FEATURE_SPACE)
    policy = policy.with_exploration("seed")
    inputs = [("Oakland", 0.6), ("what", 0.9), ("hello", 0.9), ("to Homewood", 0.6), ("yes", 1)]
    expected_turns = run_call(replace(bot.agent, policy=policy), *inputs)
    (tmp_path / "copy").write_bytes(serialize_policy(policy, expected_turns[0].decision))
    turns = run_call(replace(bot.agent, policy=load_policy(str(tmp_path / "copy"))), *inputs)
    for turn, expected in zip(turns, expected_turns, strict=True):
        assert turn.action is expected.action
        assert turn.decision.probabilities == expected.decision.probabilities


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("dense.bias", np.zeros(3, np.float32)),
        ("dense.bias", np.full(64, np.nan, np.float32)),
        ("value.0.weight", np.zeros((64, 3), np.float32)),
        ("action.weight", np.zeros((3, 64), np.float32)),
    ],
)
def test_load_policy_file_rejects_invalid_weights(tmp_path, name, array):
    model = ModelFile.load(BUNDLED_POLICY_PATHS["hcn"], "policy", {})
    replace(model, arrays={**model.arrays, name: array}).save(tmp_path / "invalid")
    with pytest.raises(InputError, match="is damaged"):
        load_policy_file(tmp_path / "invalid", FEATURE_SPACE)


def test_load_policy_file_preserves_decisions_in_extended_space(simulator, policy_path):
    original = load_policy_file(policy_path, FEATURE_SPACE)
    scenarios = generate_scenarios(30, HELD_OUT_PROFILES, [0.3], "extension")
    calls = simulator.run(scenarios, make_batch_policy(original))
    for index in INSERTION_INDICES:
        policy = load_policy_file(policy_path, extend_feature_space(index))
        for call in calls:
            memory = None
            for turn in call.turns:
                decision = policy.decide(allow_new_action(turn.situation, index), memory)
                assert decision.action is turn.action
                assert decision.probabilities == {**turn.decision.probabilities, NEW_ACTION: 0}
                memory = decision.memory


def test_policy_selects_new_action_if_no_other_is_allowed(policy_path, situation):
    policy = load_policy_file(policy_path, extend_feature_space(0))
    decision = policy.decide(replace(situation, allowed=(NEW_ACTION,)), None)
    assert (decision.action, decision.probabilities) == (NEW_ACTION, {NEW_ACTION: 1})


def test_to_model_preserves_stored_weights_in_extended_space(policy_path):
    model = load_policy_file(policy_path, extend_feature_space(0)).to_model()
    expected = ModelFile.load(policy_path, "policy", {})
    assert model.feature_schema == expected.feature_schema
    np.testing.assert_equal(model.arrays, expected.arrays)


def test_load_policy_file_ignores_removed_word_and_action(policy_path, situation, tmp_path):
    renames = {"word ugh": "word old", Action.HELP.label: "old", "after help": "after old"}
    path = save_with_renames(policy_path, tmp_path / "old", renames)
    decision = load_policy_file(path, FEATURE_SPACE).decide(situation, None)
    expected = load_policy_file(policy_path, FEATURE_SPACE).decide(situation, None)
    assert decision.probabilities == expected.probabilities


def test_load_policy_file_rejects_removed_context_feature(policy_path, tmp_path):
    path = save_with_renames(policy_path, tmp_path / "old", {"barge-in": "overlap"})
    with pytest.raises(InputError, match='old reads the feature "overlap"'):
        load_policy_file(path, FEATURE_SPACE)
