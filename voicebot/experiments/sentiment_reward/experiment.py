"""The experiment grid over learners and rewards, with its result tables and learning curves."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from voicebot.common.errors import InputError
from voicebot.common.statistics import compute_one_tailed_p_value
from voicebot.common.table_output import Cell, Table
from voicebot.estimators import sentiment
from voicebot.experiments import plots, published, turn_sentiment
from voicebot.experiments.corpus import load_corpus
from voicebot.experiments.results import (
    Results,
    Row,
    format_metric,
    list_output_names,
    summarize_metric,
)
from voicebot.experiments.runs import Result, Runner, list_source_files
from voicebot.experiments.sentiment_reward import learners, networks, samples, simulator, trial
from voicebot.experiments.sentiment_reward.simulator import INTERRUPTION_PROBABILITY
from voicebot.policy import rewards

# Editing any of these invalidates cached runs.
SOURCE_MODULES = (trial, turn_sentiment, learners, networks, samples, simulator, rewards)
TEST_INTERVAL_DIALOGS = 200
TARGET_SUCCESS_RATE = 0.98
EARLY_DIALOG_COUNT = 2000


@dataclass(frozen=True)
class ExperimentConfig:
    dstc1: Path | None  # None selects the synthetic corpus
    learners: Sequence[str]
    rewards: Sequence[str]  # the first is the baseline of the t-tests
    seeds: Sequence[int]
    dialogs: int
    test_dialogs: int
    nearest: bool = False
    sentiment_model: Path | None = None

    @property
    def checkpoints(self) -> tuple[int, ...]:
        return (*range(TEST_INTERVAL_DIALOGS, self.dialogs, TEST_INTERVAL_DIALOGS), self.dialogs)

    def to_json(self) -> dict[str, object]:
        return {
            "dstc1": self.dstc1,
            "learners": self.learners,
            "rewards": self.rewards,
            "seeds": self.seeds,
            "dialogs": self.dialogs,
            "test_dialogs": self.test_dialogs,
            "nearest": self.nearest,
            "sentiment_model": self.sentiment_model,
        }


def run_experiment(config: ExperimentConfig, runner: Runner) -> Results:
    if unknown := set(config.learners) - set(learners.RECIPES):
        choices = ", ".join(learners.RECIPES)
        raise InputError(f'There is no learner "{min(unknown)}". Choose from {choices}.')
    corpus = load_corpus(config.dstc1)
    pool = samples.build_sample_pool(
        corpus.calls, turn_sentiment.DialogSentimentEstimator(config.sentiment_model)
    )
    cells = list(product(config.learners, config.rewards))
    seeds, checkpoints = tuple(config.seeds), config.checkpoints
    trials = [
        trial.Trial(learner, reward, seeds, checkpoints, config.test_dialogs, config.nearest, pool)
        for learner, reward in cells
    ]
    input_files = [*corpus.input_files, config.sentiment_model or sentiment.BUNDLED_MODEL_PATH]
    input_files += list_source_files(*SOURCE_MODULES)
    output_names = list_output_names(["cells", "curves"], config.learners)
    results = runner.run_tasks(trial.run_trial, trials, input_files, output_names)
    curves = dict(zip(cells, results, strict=True))

    rows = [_build_row(config, curves, *cell) | {"data": corpus.name} for cell in cells]
    points: list[Row] = [
        {
            "learner": learner,
            "reward": reward,
            "dialogs": dialogs,
            **summarize_metric("success", curve["success"][index]),
            **summarize_metric("turns", curve["turns"][index]),
        }
        for (learner, reward), curve in curves.items()
        for index, dialogs in enumerate(config.checkpoints)
    ]
    figures = {
        learner: plots.plot_curves(
            config.checkpoints,
            "training dialogs",
            {
                name: {reward: curves[learner, reward][name] for reward in config.rewards}
                for name in ("success", "turns")
            },
            f"The {learner} learner ({corpus.name})",
        )
        for learner in config.learners
    }
    notes = [
        f"± is the 95% interval over seeds; * beats {config.rewards[0]} (one-tailed, p < 0.05).",
        f"Early success is the mean over the tests of the first {EARLY_DIALOG_COUNT} dialogs.",
        f"Assumed: {INTERRUPTION_PROBABILITY:.1%} of turns, chosen at random, are interrupted.",
        *corpus.notes,
    ]
    return Results(
        settings=config.to_json(),
        tables=[Table("cells", "", rows), Table("curves", "", points)],
        summary_tables=[Table("", f"After {config.dialogs} dialogs", [*map(_summarize_row, rows)])],
        plots=figures,
        notes=notes,
    )


def _build_row(
    config: ExperimentConfig, curves: dict[tuple[str, str], Result], learner: str, reward: str
) -> dict[str, Cell]:
    curve = curves[learner, reward]
    metrics, baseline = (
        _compute_per_seed_metrics(config, curves[learner, name])
        for name in (reward, config.rewards[0])
    )
    row: dict[str, Cell] = {"learner": learner, "reward": reward}
    for name, values in metrics.items():
        ordered_samples = (baseline[name], values) if name == "turns" else (values, baseline[name])
        p_value = (
            None if reward == config.rewards[0] else compute_one_tailed_p_value(*ordered_samples)
        )
        row |= summarize_metric(name, values) | {f"{name}_p": p_value}
    means = zip(config.checkpoints, np.mean(curve["success"], axis=1), strict=True)
    paper_success = published.CONVERGED_SUCCESS_RATES.get(reward) if learner == "paper" else None
    return row | {
        "dialogs_to_98": next(
            (dialogs for dialogs, mean in means if mean >= TARGET_SUCCESS_RATE), None
        ),
        "matched_turns": curve["matched"],
        "paper_success": paper_success,
        "seeds": len(config.seeds),
    }


def _compute_per_seed_metrics(config: ExperimentConfig, curve: Result) -> dict[str, list[float]]:
    early_success = np.array(curve["success"])[np.array(config.checkpoints) <= EARLY_DIALOG_COUNT]
    return {
        "success": curve["success"][-1],
        "turns": curve["turns"][-1],
        "early_success": early_success.mean(axis=0).tolist(),
    }


def _summarize_row(row: Row) -> Row:
    return {
        "": f"{row['learner']} {row['reward']}",
        "success": format_metric(row, "success", 3),
        "turns": format_metric(row, "turns", 2),
        "early success": format_metric(row, "early_success", 3),
        "to 98%": row["dialogs_to_98"],
        "paper": row["paper_success"],
    }
