"""The experiment grid over domains, error rates, rewards and seeds, and its result tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean

from voicebot.common.errors import InputError
from voicebot.common.statistics import compute_paired_p_value, compute_two_tailed_p_value
from voicebot.common.table_output import Cell, Table
from voicebot.domains import venue
from voicebot.domains.venue import pydial_files
from voicebot.domains.venue.ontology import Domain
from voicebot.estimators import iq, sentiment
from voicebot.experiments import plots, published, turn_sentiment
from voicebot.experiments.iq_reward import trial
from voicebot.experiments.results import (
    Results,
    Row,
    format_metric,
    list_output_names,
    summarize_metric,
)
from voicebot.experiments.runs import Runner, list_source_files
from voicebot.policy import rewards
from voicebot.simulation import slot_filling
from voicebot.training.policy import gp_sarsa

# Editing any of these invalidates cached runs.
SOURCE_MODULES = (trial, turn_sentiment, venue, slot_filling, gp_sarsa, rewards)
METRICS = {"success": 2, "iq": 2, "turns": 1}  # the decimal digits to print for each
_SYNTHETIC_DOMAIN_NOTE = (
    "These figures come from a generated stand-in, not from the paper's domains. "
    f"{pydial_files.DOMAIN_SOURCE_HINT} Pass that directory as --domains."
)


@dataclass(frozen=True)
class ExperimentConfig:
    domain_directory: Path | None  # None selects the synthetic domain
    domains: Sequence[str]  # if empty, the paper's domains, or else all in the directory
    error_rates: Sequence[float]
    rewards: Sequence[str]  # the first is the baseline of the t-tests
    seeds: Sequence[int]
    dialogs: int
    test_dialogs: int
    iq_model: Path | None = None
    sentiment_model: Path | None = None

    def to_json(self) -> dict[str, object]:
        return {
            "folder": self.domain_directory,
            "domains": self.domains,
            "error_rates": self.error_rates,
            "rewards": self.rewards,
            "seeds": self.seeds,
            "dialogs": self.dialogs,
            "test_dialogs": self.test_dialogs,
            "iq_model": self.iq_model,
            "sentiment_model": self.sentiment_model,
        }


def run_experiment(config: ExperimentConfig, runner: Runner) -> Results:
    domains, input_files = _load_domains(config)
    models = config.iq_model, config.sentiment_model
    trials = [
        trial.Trial(
            name, error_rate, reward, seed, config.dialogs, config.test_dialogs, domain, *models
        )
        for name, domain in domains.items()
        for error_rate, reward, seed in product(config.error_rates, config.rewards, config.seeds)
    ]
    input_files += [
        config.iq_model or iq.BUNDLED_MODEL_PATH,
        config.sentiment_model or sentiment.BUNDLED_MODEL_PATH,
    ]
    input_files += list_source_files(*SOURCE_MODULES)
    output_names = list_output_names(["cells", "means", "runs"], domains)
    results = runner.run_tasks(trial.run_trial, trials, input_files, output_names)
    runs: list[Row] = [
        {
            "domain": run.domain_name,
            "error_rate": run.error_rate,
            "reward": run.reward,
            "seed": run.seed,
            **result,
        }
        for run, result in zip(trials, results, strict=True)
    ]
    return _build_results(config, list(domains), Table("runs", "Each trial", runs))


def _load_domains(config: ExperimentConfig) -> tuple[dict[str, Domain], list[Path]]:
    if config.domain_directory is None:
        if set(config.domains) - {pydial_files.SYNTHETIC_DOMAIN_NAME}:
            raise InputError(
                f"--domain needs --domains DIRECTORY. {pydial_files.DOMAIN_SOURCE_HINT}"
            )
        return {pydial_files.SYNTHETIC_DOMAIN_NAME: pydial_files.generate_synthetic_domain()}, []
    available_names = pydial_files.list_domain_names(config.domain_directory)
    names = (
        config.domains
        or [name for name in published.DOMAINS if name in available_names]
        or available_names
    )
    domains = {name: pydial_files.load_domain(config.domain_directory, name) for name in names}
    paths = (pydial_files.get_domain_paths(config.domain_directory, name) for name in names)
    return domains, [path for pair in paths for path in pair]


def _build_results(config: ExperimentConfig, domains: list[str], runs: Table) -> Results:
    baseline_reward = config.rewards[0]
    cells, means = [], []
    for domain, error_rate, reward in product(domains, config.error_rates, config.rewards):
        filters: dict[str, Cell] = {"domain": domain, "error_rate": error_rate}
        cell = filters | {"reward": reward}
        paper_scores = published.SLOT_FILLING_SCORES.get(
            (domain, error_rate, reward), [None] * len(METRICS)
        )
        for name, paper_score in zip(METRICS, paper_scores, strict=True):
            values = runs.select_column(name, reward=reward, **filters)
            baseline = runs.select_column(name, reward=baseline_reward, **filters)
            p_value = (
                None if reward == baseline_reward else compute_two_tailed_p_value(values, baseline)
            )
            cell |= summarize_metric(name, values) | {
                f"{name}_p": p_value,
                f"paper_{name}": paper_score,
            }
        cpu_s = fmean(runs.select_column("train_cpu_s", reward=reward, **filters))
        cells.append(cell | {"train_cpu_s": cpu_s, "seeds": len(config.seeds)})
    for error_rate, reward in product(config.error_rates, config.rewards):
        mean: dict[str, Cell] = {"error_rate": error_rate, "reward": reward}
        for name in METRICS:
            values = runs.select_column(name, reward=reward, error_rate=error_rate)
            baseline = runs.select_column(name, reward=baseline_reward, error_rate=error_rate)
            mean |= {name: fmean(values), f"{name}_p": compute_paired_p_value(values, baseline)}
        means.append(mean)

    groups = [f"{error_rate:.0%} errors" for error_rate in config.error_rates]
    figures = {}
    for domain in domains:
        panels = {
            name: {
                reward: [
                    runs.select_column(name, domain=domain, reward=reward, error_rate=error_rate)
                    for error_rate in config.error_rates
                ]
                for reward in config.rewards
            }
            for name in METRICS
        }
        figures[domain] = plots.plot_error_bars(groups, panels, domain)
    notes = [
        f"± is the 95% interval over seeds; * differs from {baseline_reward} (t-test, p < 0.05)."
    ]
    return Results(
        settings=config.to_json() | {"domains": domains},
        tables=[Table("cells", "", cells), Table("means", "", means), runs],
        summary_tables=[
            Table("", "Each cell, and the paper's success/IQ/turns", [*map(_summarize_row, cells)]),
            Table("", "Means over the domains", [*map(_summarize_row, means)]),
        ],
        plots=figures,
        notes=notes if config.domain_directory else [*notes, _SYNTHETIC_DOMAIN_NOTE],
    )


def _summarize_row(row: Row) -> Row:
    label = f"{row.get('domain', '')} {row['error_rate']:.0%} {row['reward']}".strip()
    metrics = {name: format_metric(row, name, digits) for name, digits in METRICS.items()}
    paper_scores = "/".join(str(row[key]) for name in METRICS if row.get(key := f"paper_{name}"))
    return {"": label, **metrics, **({"paper": paper_scores} if "domain" in row else {})}
