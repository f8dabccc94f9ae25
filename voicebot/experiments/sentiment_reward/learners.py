"""Per-dialog REINFORCE, batched over seeds, with the paper's and with tuned hyperparameters."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random

import numpy as np
import torch

from voicebot.experiments.sentiment_reward.networks import Array, BatchedLstm, StepActivations
from voicebot.experiments.sentiment_reward.samples import Sampler
from voicebot.experiments.sentiment_reward.simulator import (
    ACTION_COUNT,
    ENTITY_COUNT,
    MAX_TURNS,
    RANDOM_DRAW_COUNT,
    BoolArray,
    DialogBatch,
    IntArray,
)
from voicebot.policy.rewards import Episode, Reward, compute_returns

DISCOUNT = 0.9
_BASELINE_LEARNING_RATE = 0.02


@dataclass(frozen=True)
class Recipe:
    optimizer: Callable[[list[torch.Tensor]], torch.optim.Optimizer]
    epsilon: float = 0.0  # the probability of a uniformly random action
    entropy_weight: float = 0.0  # of the entropy bonus, which prevents premature convergence
    has_critic: bool = False  # whether the baseline is conditioned on the known entities


RECIPES = {
    "paper": Recipe(partial(torch.optim.Adadelta, rho=0.95), epsilon=0.1),
    "tuned": Recipe(
        partial(torch.optim.Adam, lr=0.01, betas=(0.5, 0.99), fused=True),
        entropy_weight=3.0,
        has_critic=True,
    ),
}


class BatchedLearner:
    """A batch of independent learners. Each seed has its own weights and random generators."""

    def __init__(
        self, recipe: Recipe, reward: Reward, sampler: Sampler, seeds: Sequence[int]
    ) -> None:
        self._recipe, self._reward, self._sampler = recipe, reward, sampler
        self._rngs = [np.random.default_rng(seed) for seed in seeds]
        self._test_rngs = [rng.spawn(1)[0] for rng in self._rngs]
        self._sampling_rngs = [Random(seed) for seed in seeds]
        self._networks = BatchedLstm(self._rngs)
        self._parameters = [torch.from_numpy(weights) for weights in self._networks.weights]
        self._optimizer = recipe.optimizer(self._parameters)
        self._baselines = np.zeros((len(seeds), 2**ENTITY_COUNT), np.float32)
        self.sampled_turn_count = self.matched_turn_count = 0

    def train_policies(self, dialog_count: int) -> None:
        all_draws = _sample_uniform(self._rngs, dialog_count, 1, RANDOM_DRAW_COUNT + MAX_TURNS)
        for draws in all_draws.swapaxes(0, 1):
            self._train_on_dialog(
                DialogBatch(draws[..., :RANDOM_DRAW_COUNT]), draws[..., RANDOM_DRAW_COUNT:]
            )

    def evaluate_policies(self, dialog_count: int) -> DialogBatch:
        """Run `dialog_count` dialogs per seed with the greedy policy, and return them."""
        dialogs = DialogBatch(_sample_uniform(self._test_rngs, dialog_count, RANDOM_DRAW_COUNT))
        for activations, action_mask in self._iter_turns(dialogs):
            dialogs.apply_actions(
                np.where(action_mask, activations.logits, -np.inf).argmax(axis=-1)
            )
        return dialogs

    def _iter_turns(self, dialogs: DialogBatch) -> Iterator[tuple[StepActivations, BoolArray]]:
        activations = None
        while dialogs.is_running.any():
            activations = self._networks.forward_step(dialogs.build_features(), activations)
            yield activations, dialogs.build_action_mask()

    def _train_on_dialog(self, dialogs: DialogBatch, draws: Array) -> None:
        step_activations, trajectory, epsilon = [], [], self._recipe.epsilon
        for turn_index, (activations, action_mask) in enumerate(self._iter_turns(dialogs)):
            weights = (
                np.exp(activations.logits - activations.logits.max(axis=-1, keepdims=True))
                * action_mask
                + 1e-20
            )
            policy = weights / weights.sum(axis=-1, keepdims=True)
            behavior_policy = (1 - epsilon) * policy + epsilon * action_mask / (ACTION_COUNT - 1)
            cumulative = behavior_policy.cumsum(axis=-1)
            action = (cumulative > draws[..., turn_index, None] * cumulative[..., -1:]).argmax(
                axis=-1
            )
            step_activations.append(activations)
            trajectory.append((policy, action, dialogs.is_entity_known))
            dialogs.apply_actions(action)
        policies, actions, is_known = (np.hstack(part) for part in zip(*trajectory, strict=True))

        is_active = np.arange(len(step_activations)) < dialogs.turn_counts
        returns = self._compute_returns(dialogs, actions, is_known)
        advantages = self._compute_advantages(returns, is_known, is_active)
        one_hot_actions = actions[..., None] == np.arange(ACTION_COUNT)
        d_logits = (policies - one_hot_actions) * advantages[..., None]
        log_policies = np.log(policies)
        entropy_gradient = policies * (
            log_policies - (policies * log_policies).sum(axis=-1, keepdims=True)
        )
        d_logits = (d_logits + self._recipe.entropy_weight * entropy_gradient) * is_active[
            ..., None
        ]
        gradients = self._networks.compute_gradients(step_activations, d_logits)
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = torch.from_numpy(gradient)
        self._optimizer.step()

    def _compute_returns(
        self, dialogs: DialogBatch, actions: IntArray, is_known: BoolArray
    ) -> Array:
        is_redundant = (
            (is_known & (actions[..., None] == np.arange(ENTITY_COUNT))).any(axis=-1).tolist()
        )
        returns = np.zeros(actions.shape, np.float32)
        for seed_index, rng in enumerate(self._sampling_rngs):
            turn_count = dialogs.turn_counts.item(seed_index)
            steps = self._sampler.sample_steps(
                actions[seed_index, :turn_count].tolist(),
                is_redundant[seed_index][:turn_count],
                rng,
            )
            rewards = self._reward(Episode(steps, dialogs.success.item(seed_index)))
            returns[seed_index, :turn_count] = compute_returns(rewards, DISCOUNT)
            self.sampled_turn_count += turn_count - 1
            self.matched_turn_count += sum(step.matched for step in steps[:-1])
        return returns

    def _compute_advantages(
        self, returns: Array, is_known: BoolArray, is_active: BoolArray
    ) -> Array:
        """Return `returns` minus the moving-average baselines, and update the baselines."""
        states = is_known @ (1 << np.arange(ENTITY_COUNT)) * self._recipe.has_critic
        baseline_indices = np.arange(len(states))[:, None], states
        advantages: Array = (returns - self._baselines[baseline_indices]) * is_active
        np.add.at(self._baselines, baseline_indices, _BASELINE_LEARNING_RATE * advantages)
        return advantages


def _sample_uniform(rngs: Sequence[np.random.Generator], *shape: int) -> Array:
    return np.stack([rng.random(shape, np.float32) for rng in rngs])
