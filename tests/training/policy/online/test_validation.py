import pytest

from voicebot.domains.bus.features import FEATURE_SPACE
from voicebot.domains.bus.policies import load_hcn_policy
from voicebot.simulation.calls import Simulator
from voicebot.training.policy.conversion import convert_to_network, create_network
from voicebot.training.policy.online.validation import PolicyValidator, ValidationMetrics


@pytest.mark.parametrize(
    ("metrics", "current_reward", "expected"),
    [
        (ValidationMetrics(0.99, 9.5, 0), 10, True),
        (ValidationMetrics(0.97, 10, 0), 10, False),
        (ValidationMetrics(1, 10, 0.5), 10, False),
        (ValidationMetrics(1, 9, 0), 9.3, False),  # accumulated small regressions
        (ValidationMetrics(0.97, 12, 0.5), 10, True),
        (ValidationMetrics(1, 12, 0), 13, False),
    ],
)
def test_is_acceptable_applies_tolerances(metrics, current_reward, expected):
    initial, current = ValidationMetrics(1, 10, 0), ValidationMetrics(1, current_reward, 0)
    assert metrics.is_acceptable(initial, current) is expected


def test_evaluate_network_invalidates_stale_cache_entries(bot):
    simulator, network = Simulator(bot.agent, bot.planner), create_network(FEATURE_SPACE, 1)
    expected = PolicyValidator(simulator, 12, seed=0).evaluate_network(network)
    validator = PolicyValidator(simulator, 12, seed=0)
    assert validator.evaluate_network(convert_to_network(load_hcn_policy("hcn"))) != expected
    assert validator.evaluate_network(network) == expected
