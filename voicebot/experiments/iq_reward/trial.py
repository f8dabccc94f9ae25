"""One trial: training and evaluation of a GP-SARSA policy in one domain."""

import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np

from voicebot.domains.venue.ontology import Domain
from voicebot.estimators.history import iter_histories
from voicebot.estimators.iq import IqEstimator
from voicebot.experiments.runs import Result
from voicebot.experiments.turn_sentiment import DialogSentimentEstimator
from voicebot.policy.rewards import Episode, get_reward_function
from voicebot.simulation.slot_filling.dialog import Dialog, Simulator
from voicebot.training.policy.gp_sarsa import GpSarsa

TRAINING_EXPLORATION_SCALE, TEST_EXPLORATION_SCALE = 3.0, 1.0


@dataclass(frozen=True)
class Trial:
    domain_name: str
    error_rate: float
    reward: str
    seed: int
    dialog_count: int
    test_dialog_count: int
    domain: Domain = field(repr=False)
    iq_model: Path | None = field(default=None, repr=False)
    sentiment_model: Path | None = field(default=None, repr=False)


def run_trial(trial: Trial) -> Result:
    start_time_s = time.thread_time()
    reward_function, rng = get_reward_function(trial.reward), np.random.default_rng(trial.seed)
    iq_estimator, sentiment_estimator = (
        IqEstimator.load(trial.iq_model),
        DialogSentimentEstimator(trial.sentiment_model),
    )
    simulator = Simulator(trial.domain, trial.error_rate, Random(trial.seed))
    learner = GpSarsa(simulator.feature_count, simulator.action_count)

    def build_episode(dialog: Dialog) -> Episode:
        histories = list(iter_histories(dialog.exchanges))
        return Episode(
            [sentiment_estimator.estimate_step(history) for history in histories],
            dialog.success,
            iq_estimator.estimate_iq(histories[-1]),
        )

    for _ in range(trial.dialog_count):
        dialog = simulator.run_dialog(
            partial(learner.select_action, rng=rng, scale=TRAINING_EXPLORATION_SCALE)
        )
        rewards = reward_function(build_episode(dialog))
        # As in PyDial, the total reward is assigned to the last step.
        learner.update_posterior(
            dialog.states, dialog.actions, [0.0] * (len(rewards) - 1) + [sum(rewards)]
        )
    train_cpu_s = time.thread_time() - start_time_s

    select_action = partial(learner.select_action, rng=rng, scale=TEST_EXPLORATION_SCALE)
    episodes = [
        build_episode(simulator.run_dialog(select_action)) for _ in range(trial.test_dialog_count)
    ]
    return {
        "success": fmean(bool(episode.success) for episode in episodes),
        "iq": fmean(episode.iq for episode in episodes),
        "turns": fmean(len(episode.steps) for episode in episodes),
        "train_cpu_s": train_cpu_s,
    }
