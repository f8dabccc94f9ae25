import numpy as np
import pytest
from scipy.linalg import block_diag

from voicebot.training.policy.gp_sarsa import GpSarsa

FEATURE_COUNT, ACTION_COUNT, SIGMA = 12, 3, 5.0


def generate_episodes(rng):
    """Yield episodes with a growing set of nonzero features. Two features are always zero."""
    for index in range(20):
        length = rng.integers(1, 7)
        states = rng.random((length, FEATURE_COUNT)) * (rng.random((length, FEATURE_COUNT)) < 0.6)
        states[:, : max(2, 10 - index)] = 0
        yield states, rng.integers(ACTION_COUNT, size=length), rng.normal(0, 10, length)


def compute_kernel_posterior(episodes, discount, state, action):
    """Return the mean and standard deviation of the kernel form, with temporal-difference noise."""
    states, actions, rewards = (np.concatenate(part) for part in zip(*episodes, strict=True))
    h = block_diag(*(np.eye(len(r)) - discount * np.eye(len(r), k=1) for _, _, r in episodes))
    gram = (states @ states.T) * (actions[:, None] == actions)
    k = (states @ state) * (actions == action)
    weights = k @ h.T @ np.linalg.inv(h @ gram @ h.T + SIGMA**2 * h @ h.T)
    return weights @ rewards, np.sqrt(state @ state - weights @ h @ k)


@pytest.mark.parametrize("discount", [1.0, 0.9])
def test_compute_posterior_matches_kernel_form(discount):
    rng = np.random.default_rng(0)
    learner, episodes = GpSarsa(FEATURE_COUNT, ACTION_COUNT, SIGMA, discount), []
    for episode in generate_episodes(rng):
        learner.update_posterior(*episode)
        episodes.append(episode)
        state = rng.random(FEATURE_COUNT)
        expected = [
            compute_kernel_posterior(episodes, discount, state, a) for a in range(ACTION_COUNT)
        ]
        actual = np.transpose(learner.compute_posterior(state, range(ACTION_COUNT)))
        np.testing.assert_allclose(actual, expected, atol=1e-9)


def test_select_action_is_greedy_only_at_zero_scale():
    learner, state, rng = GpSarsa(1, 3), np.ones(1), np.random.default_rng(0)
    for action, reward in [(0, 5), (1, 20), (2, 10)]:
        learner.update_posterior([state], [action], [reward])
    assert learner.select_action(state, [0, 1, 2], rng, scale=0) == 1
    assert learner.select_action(state, [0, 2], rng, scale=0) == 2
    assert {learner.select_action(state, [0, 2], rng, scale=3) for _ in range(30)} == {0, 2}
