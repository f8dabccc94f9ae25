"""The comparison of three networks and a bigram baseline over seeds, and its result tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from voicebot.common.statistics import compute_paired_p_value
from voicebot.common.table_output import Cell, Table
from voicebot.estimators import sentiment
from voicebot.evaluation import estimator_metrics
from voicebot.experiments import plots, published
from voicebot.experiments.corpus import load_corpus
from voicebot.experiments.results import (
    Results,
    Row,
    format_metric,
    list_output_names,
    summarize_metric,
)
from voicebot.experiments.runs import Runner, list_source_files
from voicebot.experiments.sentiment_policy import features, templates, trial

# Editing any of these invalidates cached runs.
SOURCE_MODULES = (trial, features, templates, estimator_metrics)
MODELS = ("plain", "dialogic", "sentiment", "last_action")
METRICS = ("weighted_f1", "dialog_accuracy")


@dataclass(frozen=True)
class ExperimentConfig:
    dstc1: Path | None  # None selects the synthetic corpus
    seeds: Sequence[int]
    epochs: int
    sentiment_model: Path | None = None

    def to_json(self) -> dict[str, object]:
        return {
            "dstc1": self.dstc1,
            "seeds": self.seeds,
            "epochs": self.epochs,
            "sentiment_model": self.sentiment_model,
        }


def run_experiment(config: ExperimentConfig, runner: Runner) -> Results:
    corpus = load_corpus(config.dstc1)
    trials = [
        trial.Trial(model, seed, config.epochs, corpus.calls, config.sentiment_model)
        for seed, model in product(config.seeds, MODELS)
    ]
    input_files = [*corpus.input_files, config.sentiment_model or sentiment.BUNDLED_MODEL_PATH]
    input_files += list_source_files(*SOURCE_MODULES)
    output_names = list_output_names(["cells", "runs"], ["scores"])
    results = runner.run_tasks(trial.run_trial, trials, input_files, output_names)
    run_rows: list[Row] = [
        {"model": run.model, "seed": run.seed, **result}
        for run, result in zip(trials, results, strict=True)
    ]
    runs = Table("runs", "", run_rows)

    rows: list[Row] = []
    for model in MODELS:
        row: dict[str, Cell] = {"model": model}
        paper_scores = published.SUPERVISED_SCORES.get(model, [None] * len(METRICS))
        for name, paper_score in zip(METRICS, paper_scores, strict=True):
            values = runs.select_column(name, model=model)
            baseline = runs.select_column(name, model="plain")
            row |= summarize_metric(name, values)
            row |= {
                f"{name}_p": compute_paired_p_value(values, baseline),
                f"paper_{name}": paper_score,
            }
        rows.append(row | {"seeds": len(config.seeds), "data": corpus.name})
    panels = {
        name: {model: [runs.select_column(name, model=model)] for model in MODELS}
        for name in METRICS
    }
    legend = "± is the 95% interval over seeds; * differs from plain (paired t-test, p < 0.05)."
    return Results(
        settings=config.to_json(),
        tables=[Table("cells", "", rows), runs],
        summary_tables=[
            Table("", f"The next prompt ({corpus.name})", [*map(_summarize_row, rows)])
        ],
        plots={
            "scores": plots.plot_error_bars([corpus.name], panels, "Predicting the next prompt")
        },
        notes=[legend, *corpus.notes],
    )


def _summarize_row(row: Row) -> Row:
    paper_scores = "/".join(f"{row[key]:.4f}" for name in METRICS if row[key := f"paper_{name}"])
    return {
        "model": row["model"],
        **{name: format_metric(row, name, 4) for name in METRICS},
        "paper": paper_scores,
    }
