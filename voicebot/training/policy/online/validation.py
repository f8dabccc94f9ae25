"""Validation of policy updates on a fixed set of simulated calls."""

from dataclasses import dataclass
from typing import Self

import torch

from voicebot.domains.bus.features import FEATURE_SPACE
from voicebot.evaluation.policy_metrics import CallMetrics, compute_metric_mean
from voicebot.simulation.calls import Simulator, generate_scenarios
from voicebot.simulation.profiles import TRAINING_PROFILES
from voicebot.training.policy.conversion import convert_to_policy
from voicebot.training.policy.network import HcnNetwork
from voicebot.training.policy.trainers import Batch
from voicebot.training.policy.trajectories import Trajectory

ERROR_RATES = (0.15, 0.3)

# The largest regression of each mean per call that passes validation.
_SUCCESS_TOLERANCE = 0.0101
_REWARD_TOLERANCE = 0.75
_VIOLATION_TOLERANCE = 0.1


@dataclass(frozen=True)
class ValidationMetrics:
    """Means over the validation calls."""

    success: float
    reward: float
    constraint_violations: float

    def is_acceptable(self, initial: Self, current: Self) -> bool:
        """Return whether these metrics are within the tolerances of `initial` and `current`.

        Success and constraint violations may regress only with a clear gain in reward, which
        includes the penalty for failures.
        """
        has_reward_gain = self.reward >= initial.reward + _REWARD_TOLERANCE
        is_within_tolerance = (
            self.success >= initial.success - _SUCCESS_TOLERANCE
            and self.constraint_violations <= initial.constraint_violations + _VIOLATION_TOLERANCE
        )
        min_reward = max(initial.reward, current.reward) - _REWARD_TOLERANCE
        return self.reward >= min_reward and (has_reward_gain or is_within_tolerance)


class PolicyValidator:
    """Evaluates networks on fixed scenarios, with a cache of the simulated calls.

    A call is simulated again only if the network would select another action in one of its turns.
    """

    def __init__(self, simulator: Simulator, call_count: int, seed: int) -> None:
        self._simulator = simulator
        self._scenarios = generate_scenarios(
            call_count, TRAINING_PROFILES, ERROR_RATES, f"check/{seed}"
        )
        self._cached_results: dict[int, tuple[Trajectory, CallMetrics]] = {}

    def evaluate_network(self, network: HcnNetwork) -> ValidationMetrics:
        stale_indices = self._find_stale_indices(network)
        scenarios = [self._scenarios[index] for index in stale_indices]
        policy = convert_to_policy(network, FEATURE_SPACE)
        calls = self._simulator.run(scenarios, policy.decide_batch)
        for index, call in zip(stale_indices, calls, strict=True):
            trajectory = Trajectory.from_turns(call.turns, rewards=[0] * len(call.turns))
            self._cached_results[index] = trajectory, CallMetrics.from_call(call)
        results = [metrics for _, metrics in self._cached_results.values()]
        return ValidationMetrics(
            success=compute_metric_mean(results, "success"),
            reward=compute_metric_mean(results, "reward"),
            constraint_violations=compute_metric_mean(results, "breaches"),
        )

    @torch.no_grad()
    def _find_stale_indices(self, network: HcnNetwork) -> list[int]:
        if not self._cached_results:
            return list(range(len(self._scenarios)))
        trajectories = [trajectory for trajectory, _ in self._cached_results.values()]
        batch = Batch.from_trajectories(trajectories)
        actions = network(batch.inputs, batch.allowed)[0].argmax(-1)
        flags = ((actions != batch.actions) & batch.is_choice).any(-1)
        return [
            index for index, is_stale in zip(self._cached_results, flags, strict=True) if is_stale
        ]
