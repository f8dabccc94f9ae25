"""Episodic GP-SARSA (Engel et al. 2005; Gasic and Young 2014) with a linear kernel.

The standard model is r = HQ + noise, with noise covariance sigma^2 HH'. Over whole episodes H can
be inverted, which leaves a regression of Q on the discounted returns with independent noise. The
kernel is a dot product for equal actions and zero otherwise, so that is one Bayesian linear
regression per action: the same posterior, at a cost that does not grow with the episode count.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from voicebot.policy.rewards import compute_returns

Vector = NDArray[np.float64]


class GpSarsa:
    """The Gaussian posterior of Q, with observation noise of standard deviation `sigma`."""

    def __init__(
        self, feature_count: int, action_count: int, sigma: float = 5.0, discount: float = 1.0
    ) -> None:
        self.sigma = sigma
        self.discount = discount
        # A feature that has always been zero still has its prior, so it needs no row or column.
        self._active_feature_mask = np.zeros(feature_count, bool)
        self._mean = np.zeros((action_count, 0))
        self._covariance = np.zeros((action_count, 0, 0))

    def compute_posterior(self, state: Vector, actions: Sequence[int]) -> tuple[Vector, Vector]:
        """Return the mean and the standard deviation of Q in `state`, for each of `actions`."""
        active, inactive = state[self._active_feature_mask], state[~self._active_feature_mask]
        cross_covariance = np.array([self._covariance[action].dot(active) for action in actions])
        variance = cross_covariance.dot(active) + inactive.dot(inactive)
        return self._mean.dot(active).take(actions), np.sqrt(variance.clip(0))

    def select_action(
        self, state: Vector, allowed: Sequence[int], rng: np.random.Generator, scale: float
    ) -> int:
        """Return the action of `allowed` with the highest posterior sample of Q.

        `scale` multiplies the standard deviation, so 0 is greedy.
        """
        mean, deviation = self.compute_posterior(state, allowed)
        samples = mean + scale * deviation * rng.standard_normal(len(allowed))
        return allowed[int(samples.argmax())]

    def update_posterior(
        self, states: Sequence[Vector], actions: Sequence[int], rewards: Sequence[float]
    ) -> None:
        """Condition the posterior on one complete episode."""
        self._expand_active_features(self._active_feature_mask | np.any(states, axis=0))
        targets = compute_returns(rewards, self.discount)
        for state, action, target in zip(states, actions, targets, strict=True):
            active = state[self._active_feature_mask]
            cross_covariance = self._covariance[action].dot(active)
            gain = cross_covariance / (cross_covariance.dot(active) + self.sigma**2)
            self._mean[action] += gain * (target - self._mean[action].dot(active))
            self._covariance[action] -= np.dot(gain[:, None], cross_covariance[None])

    def _expand_active_features(self, mask: NDArray[np.bool_]) -> None:
        old_indices = np.flatnonzero(self._active_feature_mask[mask])
        action_count, size = len(self._mean), int(mask.sum())
        if len(old_indices) == size:
            return
        mean = np.zeros((action_count, size))
        covariance = np.tile(np.eye(size), (action_count, 1, 1))
        mean[:, old_indices] = self._mean
        covariance[:, old_indices[:, None], old_indices] = self._covariance
        self._active_feature_mask, self._mean, self._covariance = mask, mean, covariance
