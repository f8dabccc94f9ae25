"""The training recipes of the bundled policies, on simulated users of the training profiles."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from voicebot.dialog.decision import Decision, Situation
from voicebot.domains.bus.features import AFFECT_FEATURES, FEATURE_SPACE
from voicebot.domains.bus.rule_policy import RulesPolicy
from voicebot.evaluation.simulated_rewards import compute_training_rewards
from voicebot.policy.episodes import extract_situations
from voicebot.policy.hcn import HcnPolicy
from voicebot.policy.linear import LinearPolicy
from voicebot.policy.rewards import Reward
from voicebot.simulation.calls import (
    BatchPolicy,
    Scenario,
    Simulator,
    generate_scenarios,
    make_batch_policy,
)
from voicebot.simulation.profiles import TRAINING_PROFILES
from voicebot.training.policy.conversion import convert_to_policy, create_network
from voicebot.training.policy.gp_sarsa import GpSarsa, Vector
from voicebot.training.policy.trainers import Trainer
from voicebot.training.policy.trajectories import Trajectory

# Yields the steps of a loop, and displays its progress under a description.
ProgressTracker = Callable[[Sequence[int], str], Iterable[int]]

ERROR_RATES = (0.05, 0.15, 0.3, 0.45)

_DEMONSTRATION_FRACTION = 0.07  # of the calls, run with the rule policy for imitation
_IMITATION_EPOCHS = 8
_IMITATION_LEARNING_RATE = 3e-3
_CALLS_PER_ROUND = 256
MIN_REINFORCEMENT_CALLS = 2 * _CALLS_PER_ROUND  # with fewer, train_hcn only imitates
_EPOCHS_PER_ROUND = 2
_LEARNING_RATE = 1.5e-3
_ENTROPY_WEIGHT = 0.03
_CONSTRAINT_WEIGHT = 1.0
_GP_CALLS_PER_ROUND = 20
_GP_EXPLORATION_SCALE = 2.0


def train_hcn(
    simulator: Simulator,
    reward: Reward,
    call_count: int,
    seed: int,
    track_progress: ProgressTracker,
    uses_affect_features: bool = True,
) -> HcnPolicy:
    """Return an HCN trained by imitation of the rule policy, and then by PPO.

    The learning rate and the entropy bonus of PPO decay linearly to zero.
    """
    network = create_network(FEATURE_SPACE, seed)
    affect_indices = [FEATURE_SPACE.input_features.index(name) for name in AFFECT_FEATURES]
    network.visible[affect_indices] = uses_affect_features

    def collect_trajectories(count: int, name: str, decide: BatchPolicy) -> list[Trajectory]:
        calls = simulator.run(_generate_training_scenarios(count, f"{seed}/{name}"), decide)
        return [
            Trajectory.from_turns(call.turns, compute_training_rewards(call, reward))
            for call in calls
        ]

    trainer = Trainer(network, _IMITATION_LEARNING_RATE, seed)
    demonstration_count = max(
        round(_DEMONSTRATION_FRACTION * call_count), min(call_count, _CALLS_PER_ROUND)
    )
    # "lessons" is part of the scenarios' seed: another name would train another policy.
    demonstrations = collect_trajectories(
        demonstration_count, "lessons", make_batch_policy(RulesPolicy())
    )
    for _ in track_progress(range(_IMITATION_EPOCHS), "Imitating the rules"):
        trainer.run_imitation_epoch(demonstrations)

    round_count = (call_count - demonstration_count) // _CALLS_PER_ROUND
    for index in track_progress(range(round_count), "Learning from rewards"):
        decay = 1 - index / round_count
        policy = convert_to_policy(network, FEATURE_SPACE).with_exploration(f"{seed}/{index}")
        trajectories = collect_trajectories(_CALLS_PER_ROUND, str(index), policy.decide_batch)
        trainer.set_learning_rate(_LEARNING_RATE * decay)
        trainer.run_ppo_update(
            trajectories, _EPOCHS_PER_ROUND, _ENTROPY_WEIGHT * decay, _CONSTRAINT_WEIGHT
        )
    return convert_to_policy(network, FEATURE_SPACE)


def train_gp_sarsa(
    simulator: Simulator,
    reward: Reward,
    call_count: int,
    seed: int,
    track_progress: ProgressTracker,
) -> LinearPolicy:
    """Return the greedy policy of the posterior mean after `call_count` simulated calls."""
    actions, action_indices = FEATURE_SPACE.actions, FEATURE_SPACE.action_indices
    feature_count = len(FEATURE_SPACE.context_features)
    learner, rng = GpSarsa(feature_count, len(actions)), np.random.default_rng(seed)

    def sample_decisions(requests: Sequence[tuple[Situation, Any]]) -> list[Decision]:
        decisions = []
        for situation, _ in requests:
            allowed = [action_indices[action] for action in situation.allowed]
            state = _encode_state(situation)
            action = actions[learner.select_action(state, allowed, rng, _GP_EXPLORATION_SCALE)]
            decisions.append(Decision(action, {action: 1.0}))
        return decisions

    round_count = max(1, call_count // _GP_CALLS_PER_ROUND)
    for index in track_progress(range(round_count), "Learning from rewards"):
        scenarios = _generate_training_scenarios(_GP_CALLS_PER_ROUND, f"{seed}/{index}")
        for call in simulator.run(scenarios, sample_decisions):
            learner.update_posterior(
                [_encode_state(situation) for situation in extract_situations(call.turns)],
                [action_indices[turn.action] for turn in call.turns],
                compute_training_rewards(call, reward),
            )
    weights = [
        learner.compute_posterior(unit_vector, range(len(actions)))[0]
        for unit_vector in np.eye(feature_count)
    ]
    return LinearPolicy.from_weights(np.array(weights, np.float32).T.copy(), FEATURE_SPACE)


def _encode_state(situation: Situation) -> Vector:
    return FEATURE_SPACE.encode_context(situation).astype(np.float64)


def _generate_training_scenarios(count: int, seed: str) -> list[Scenario]:
    return generate_scenarios(count, TRAINING_PROFILES, ERROR_RATES, f"train/{seed}")
