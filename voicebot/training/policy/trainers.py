"""Imitation learning and proximal policy optimization (Schulman et al. 2017) for `HcnNetwork`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from voicebot.training.policy.network import MASKED_LOGIT, HcnNetwork
from voicebot.training.policy.trajectories import Trajectory

_IMITATION_BATCH_SIZE = 32
_PPO_BATCH_SIZE = 64
_PPO_CLIP_RANGE = 0.2
_GAE_LAMBDA = 0.7  # of generalized advantage estimation
_ADVANTAGE_SCALE = 3.0
_VALUE_WEIGHT = 0.02
_MAX_GRADIENT_NORM = 1.0
_MIN_ACTION_PROBABILITY = 1e-4
# The target probability that is spread over all preferred actions, so that PPO explores them.
_LABEL_SMOOTHING = 0.2
_WORD_NOISE_PROBABILITY = 0.02


@dataclass(frozen=True)
class Batch:
    """Trajectories padded to the same length, as tensors of shape [call, turn, ...]."""

    inputs: Tensor
    allowed: Tensor
    preferred_mask: Tensor
    actions: Tensor
    action_probabilities: Tensor
    rewards: Tensor

    @classmethod
    def from_trajectories(cls, trajectories: Sequence[Trajectory]) -> Self:
        columns = (
            [torch.from_numpy(getattr(trajectory, field.name)) for trajectory in trajectories]
            for field in fields(cls)
        )
        return cls(*(pad_sequence(column, batch_first=True) for column in columns))

    @property
    def is_turn(self) -> Tensor:
        """A mask that is false for padding."""
        return self.allowed.any(-1)

    @property
    def is_choice(self) -> Tensor:
        """A mask of the turns with more than one allowed action."""
        return self.allowed.sum(-1) > 1


class Trainer:
    """Updates `network` in place, with Adam."""

    def __init__(self, network: HcnNetwork, learning_rate: float, seed: int) -> None:
        self.network = network
        self._optimizer = torch.optim.Adam(network.parameters(), learning_rate)
        self._rng = torch.Generator().manual_seed(seed)

    def set_learning_rate(self, learning_rate: float) -> None:
        self._optimizer.param_groups[0]["lr"] = learning_rate

    def run_imitation_epoch(self, demonstrations: Sequence[Trajectory]) -> None:
        """Run one epoch of behavior cloning and value regression on `demonstrations`."""
        for batch in self._build_batches(demonstrations, _IMITATION_BATCH_SIZE):
            noisy_inputs = self._add_word_noise(batch.inputs)
            log_probabilities, values, _ = self.network(noisy_inputs, batch.allowed)
            preferred = batch.preferred_mask
            preferred_mean = (log_probabilities * preferred).sum(-1) / preferred.sum(-1).clamp(1)
            demonstrated = _gather_action_log_probabilities(log_probabilities, batch)
            objective = (1 - _LABEL_SMOOTHING) * demonstrated + _LABEL_SMOOTHING * preferred_mean
            returns = batch.rewards.flip(1).cumsum(1).flip(1)
            self._run_optimizer_step(_compute_loss(objective, values, returns, batch))

    def run_ppo_update(
        self,
        trajectories: Sequence[Trajectory],
        epoch_count: int,
        entropy_weight: float = 0.0,
        constraint_weight: float = 0.0,
    ) -> None:
        """Run `epoch_count` epochs of PPO on `trajectories`.

        `entropy_weight` scales the entropy bonus, and `constraint_weight` the loss for the
        probability of violating a soft constraint.
        """
        batches = self._build_batches(trajectories, _PPO_BATCH_SIZE)
        targets = [self._compute_advantages_and_returns(batch) for batch in batches]
        for _ in range(epoch_count):
            for batch, (advantages, returns) in zip(batches, targets, strict=True):
                log_probabilities, values, _ = self.network(batch.inputs, batch.allowed)
                objective = _compute_clipped_objective(log_probabilities, advantages, batch)
                entropy = -(log_probabilities.exp() * log_probabilities).sum(-1)
                objective = objective + entropy_weight * entropy
                if constraint_weight:
                    log_preferred_mass = self._compute_log_preferred_mass(batch)
                    objective = objective + constraint_weight * log_preferred_mass
                self._run_optimizer_step(_compute_loss(objective, values, returns, batch))

    def _compute_log_preferred_mass(self, batch: Batch) -> Tensor:
        noisy_inputs = self._add_word_noise(batch.inputs)
        log_probabilities: Tensor = self.network(noisy_inputs, batch.allowed)[0]
        return log_probabilities.masked_fill(~batch.preferred_mask, MASKED_LOGIT).logsumexp(-1)

    @torch.no_grad()
    def _compute_advantages_and_returns(self, batch: Batch) -> tuple[Tensor, Tensor]:
        values = self.network(batch.inputs, batch.allowed)[1] * batch.is_turn
        advantages = batch.rewards - values
        advantages[:, :-1] += values[:, 1:]
        for turn_index in reversed(range(advantages.shape[1] - 1)):
            advantages[:, turn_index] += _GAE_LAMBDA * advantages[:, turn_index + 1]
        return advantages / _ADVANTAGE_SCALE, advantages + values

    def _build_batches(self, trajectories: Sequence[Trajectory], batch_size: int) -> list[Batch]:
        permutation = torch.randperm(len(trajectories), generator=self._rng)
        return [
            Batch.from_trajectories([trajectories[index] for index in indices.tolist()])
            for indices in permutation.split(batch_size)
        ]

    def _add_word_noise(self, inputs: Tensor) -> Tensor:
        """Return `inputs` with random words set, since real callers use more words."""
        noisy_inputs = inputs.clone()
        words = noisy_inputs[..., : self.network.word_count]
        words[torch.rand(words.shape, generator=self._rng) < _WORD_NOISE_PROBABILITY] = 1
        return noisy_inputs

    def _run_optimizer_step(self, loss: Tensor) -> None:
        self._optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), _MAX_GRADIENT_NORM)
        self._optimizer.step()


def _gather_action_log_probabilities(log_probabilities: Tensor, batch: Batch) -> Tensor:
    return log_probabilities.gather(-1, batch.actions[..., None])[..., 0]


def _compute_clipped_objective(
    log_probabilities: Tensor, advantages: Tensor, batch: Batch
) -> Tensor:
    probabilities = _gather_action_log_probabilities(log_probabilities, batch).exp()
    ratio = probabilities / batch.action_probabilities.clamp(_MIN_ACTION_PROBABILITY)
    clipped_ratio = ratio.clamp(1 - _PPO_CLIP_RANGE, 1 + _PPO_CLIP_RANGE)
    return torch.min(ratio * advantages, clipped_ratio * advantages)


def _compute_loss(objective: Tensor, values: Tensor, returns: Tensor, batch: Batch) -> Tensor:
    """Return the negated policy `objective` plus the weighted squared error of `values`."""
    policy_loss = _compute_masked_mean(-objective, batch.is_choice)
    value_loss = _compute_masked_mean((values - returns) ** 2, batch.is_turn)
    return policy_loss + _VALUE_WEIGHT * value_loss


def _compute_masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return values[mask].sum() / mask.sum().clamp(1)
