"""`voicebot experiment NAME`: the two papers' experiments."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from voicebot.cli.confirmation import Force, refuse_overwrite
from voicebot.cli.options import CommonOptions, add_common_options
from voicebot.common.errors import InputError

if TYPE_CHECKING:
    from voicebot.common.settings import Settings
    from voicebot.experiments.runs import Runner
    from voicebot.training.policy.reward_support import RewardSupport

app = Typer(help="Reproduce an experiment of the two papers, with tables and plots.")

Dstc1 = Annotated[
    Path | None, Option(metavar="PATH", help="turns.tsv or its directory. Default: synthetic data.")
]
Rewards = Annotated[
    list[str] | None,
    Option("--reward", metavar="NAME", help="May be repeated. The first is the baseline."),
]
SeedCount = Annotated[int, Option(min=1, max=100, help="Number of seeds, starting at --seed.")]
DialogCount = Annotated[int, Option(min=1, max=1_000_000, help="Training dialogs for each seed.")]
EvaluationDialogCount = Annotated[int, Option(min=1, max=10_000, help="Dialogs in each test.")]
JobCount = Annotated[
    int | None, Option(min=1, max=256, help="Processes. Default: one for each core.")
]
DaskAddress = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
OutputDirectory = Annotated[
    Path | None, Option("--out", metavar="DIR", help="Default: under the data directory.")
]


@app.command("sentiment-features")
@add_common_options("seed")
def run_sentiment_features(
    options: CommonOptions,
    manifest: Annotated[Path, Argument(help="Labelled recordings, as for `train sentiment`.")],
    seeds: SeedCount = 20,
    jobs: JobCount = None,
    output_directory: OutputDirectory = None,
    force: Force = False,
) -> None:
    """Compare acoustic, dialogic and textual sentiment features (Shi and Yu, Tables 3 and 4)."""
    from voicebot.experiments.sentiment_features import OUTPUT_NAMES, run_experiment

    settings = options.load_settings()
    runner = _create_runner("sentiment-features", settings, output_directory, force, jobs, None)
    runner.prepare_outputs(OUTPUT_NAMES)
    results = run_experiment(manifest, _list_seeds(settings, seeds), runner.jobs)
    results.write_and_print(runner.output_directory, options.json, runner.check_output)


@app.command("sentiment-policy")
@add_common_options("seed")
def run_sentiment_policy(
    options: CommonOptions,
    dstc1: Dstc1 = None,
    seeds: SeedCount = 5,
    epochs: Annotated[int, Option(min=1, max=1000, help="Maximum number of epochs.")] = 20,
    jobs: JobCount = None,
    dask: DaskAddress = None,
    output_directory: OutputDirectory = None,
    force: Force = False,
) -> None:
    """Train supervised policies with sentiment as an input (Shi and Yu, Table 5)."""
    from voicebot.experiments.sentiment_policy.experiment import ExperimentConfig, run_experiment

    settings = options.load_settings()
    config = ExperimentConfig(
        dstc1, _list_seeds(settings, seeds), epochs, settings.models.sentiment
    )
    runner = _create_runner("sentiment-policy", settings, output_directory, force, jobs, dask)
    results = run_experiment(config, runner)
    results.write_and_print(runner.output_directory, options.json, runner.check_output)


@app.command("sentiment-reward")
@add_common_options("seed")
def run_sentiment_reward(
    options: CommonOptions,
    dstc1: Dstc1 = None,
    learner: Annotated[
        list[str] | None, Option(metavar="NAME", help="paper or tuned. Default: both.")
    ] = None,
    reward: Rewards = None,
    nearest: Annotated[
        bool, Option("--nearest", help="If no corpus turn matches, sample the nearest.")
    ] = False,
    seeds: SeedCount = 20,
    dialogs: DialogCount = 10_000,
    test_dialogs: EvaluationDialogCount = 500,
    jobs: JobCount = None,
    dask: DaskAddress = None,
    output_directory: OutputDirectory = None,
    force: Force = False,
) -> None:
    """Train policies with sentiment as the reward (Shi and Yu, Figures 1 and 2, Table 6)."""
    from voicebot.experiments.sentiment_reward.experiment import ExperimentConfig, run_experiment
    from voicebot.training.policy.reward_support import SENTIMENT_REWARD, SENTIMENT_REWARD_NEAREST

    support = SENTIMENT_REWARD_NEAREST if nearest else SENTIMENT_REWARD
    settings = options.load_settings()
    config = ExperimentConfig(
        dstc1,
        list(dict.fromkeys(learner or ["paper", "tuned"])),
        _select_rewards(reward, ["baseline", "srrs", "srrp", "srrip"], support),
        _list_seeds(settings, seeds),
        dialogs,
        test_dialogs,
        nearest,
        settings.models.sentiment,
    )
    runner = _create_runner("sentiment-reward", settings, output_directory, force, jobs, dask)
    results = run_experiment(config, runner)
    results.write_and_print(runner.output_directory, options.json, runner.check_output)


@app.command("iq-reward")
@add_common_options("seed")
def run_iq_reward(
    options: CommonOptions,
    domains: Annotated[
        Path | None,
        Option(metavar="DIR", help="PyDial's domain files. Default: a synthetic domain."),
    ] = None,
    domain: Annotated[
        list[str] | None, Option(metavar="NAME", help="May be repeated. Default: the paper's six.")
    ] = None,
    error_rate: Annotated[
        list[float] | None, Option(metavar="RATE", help="May be repeated. Default: 0, 0.15, 0.3.")
    ] = None,
    reward: Rewards = None,
    seeds: SeedCount = 3,
    dialogs: DialogCount = 1000,
    test_dialogs: EvaluationDialogCount = 300,
    jobs: JobCount = None,
    dask: DaskAddress = None,
    output_directory: OutputDirectory = None,
    force: Force = False,
) -> None:
    """Train policies with Interaction Quality as the reward (Ultes et al., Table 3)."""
    from voicebot.experiments.iq_reward.experiment import ExperimentConfig, run_experiment
    from voicebot.training.policy.reward_support import IQ_REWARD

    error_rates = list(dict.fromkeys(error_rate or [0.0, 0.15, 0.3]))
    if not all(0 <= rate <= 1 for rate in error_rates):
        raise InputError("--error-rate must be a fraction from 0 to 1. Write 15% as 0.15.")
    settings = options.load_settings()
    config = ExperimentConfig(
        domains,
        domain or [],
        error_rates,
        _select_rewards(reward, ["ts", "iq", "combined"], IQ_REWARD),
        _list_seeds(settings, seeds),
        dialogs,
        test_dialogs,
        settings.models.iq,
        settings.models.sentiment,
    )
    runner = _create_runner("iq-reward", settings, output_directory, force, jobs, dask)
    results = run_experiment(config, runner)
    results.write_and_print(runner.output_directory, options.json, runner.check_output)


def _list_seeds(settings: "Settings", count: int) -> list[int]:
    return list(range(settings.seed, settings.seed + count))


def _select_rewards(
    names: Sequence[str] | None, default_names: Sequence[str], support: "RewardSupport"
) -> list[str]:
    if not names:
        return [name for name in default_names if name not in support.unsupported]
    for name in names:
        support.check_reward(name)
    return list(dict.fromkeys(names))


def _create_runner(
    name: str,
    settings: "Settings",
    output_directory: Path | None,
    force: bool,
    job_count: int | None,
    dask_address: str | None,
) -> "Runner":
    from voicebot.experiments.runs import Runner

    if job_count and dask_address:
        raise InputError("--jobs has no effect with --dask, whose workers run the trials. Omit it.")
    alternative = "To keep the existing results, pass another directory as --out."
    check_output = partial(refuse_overwrite, force=force, alternative=alternative)
    output_directory = output_directory or settings.data_dir / "experiments" / name
    return Runner(output_directory, job_count or -1, dask_address, check_output)
