"""`voicebot train policy` and `voicebot evaluate policy`."""

from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from voicebot.cli.confirmation import Force
from voicebot.cli.feed import resolve_feed_time, warn_about_feed_errors
from voicebot.cli.models import OutputPath, prepare_model_path
from voicebot.cli.options import CommonOptions, add_common_options
from voicebot.cli.printing import print_json, print_result
from voicebot.common.errors import InputError

if TYPE_CHECKING:
    from voicebot.common.settings import Settings
    from voicebot.simulation.calls import Simulator

_CALLS_PER_BATCH = 100  # calls whose policy steps are batched together


class LearningAlgorithm(StrEnum):
    HCN = "hcn"
    GP_SARSA = "gp-sarsa"


_DEFAULT_CALL_COUNTS = {LearningAlgorithm.HCN: 10_000, LearningAlgorithm.GP_SARSA: 4_000}


@add_common_options("feed", "now", "policy", "seed")
def train_policy(
    options: CommonOptions,
    recordings: Annotated[
        list[Path] | None, Argument(help="Recorded calls, to improve --policy with.")
    ] = None,
    output_path: OutputPath = None,
    force: Force = False,
    learner: LearningAlgorithm = LearningAlgorithm.HCN,
    reward: Annotated[str | None, Option(metavar="NAME", help="Default: learning.reward.")] = None,
    calls: Annotated[
        int | None,
        Option(min=1, max=10**6, help="Simulated calls. Default: as for the bundled policy."),
    ] = None,
    use_affect: Annotated[
        bool, Option("--mood/--no-mood", help="Use sentiment and IQ as network inputs.")
    ] = True,
) -> None:
    """Train a policy on simulated users, or fine-tune one on recorded calls."""
    settings = options.load_settings(reward=reward)
    if recordings and (calls or learner is not LearningAlgorithm.HCN or not use_affect):
        raise InputError("--calls, --learner and --no-mood are for simulated calls. Omit them.")
    if not use_affect and learner is not LearningAlgorithm.HCN:
        raise InputError("--no-mood is for the hcn learner. Omit it.")
    if options.policy and not recordings:
        raise InputError(
            "--policy is the starting point for recorded calls; training on simulated calls "
            "starts from scratch. Omit it, or pass recordings."
        )
    call_count = calls or _DEFAULT_CALL_COUNTS[learner]
    _check_reward(settings.learning.reward, recordings)
    if reward and learner is LearningAlgorithm.HCN:
        _check_reinforcement(call_count)
    output_path = prepare_model_path("policy", output_path, force, settings)
    if recordings:
        statistics = _train_on_recorded_calls(recordings, settings, output_path)
    else:
        statistics = _train_on_simulated_calls(
            settings, options.now, learner, call_count, use_affect, output_path
        )
    summary = ", ".join(f"{name.replace('_', ' ')}: {count}" for name, count in statistics.items())
    print_result(
        options.json,
        f"{summary}\nUse it with --policy {output_path}",
        model=str(output_path),
        **statistics,
    )


@add_common_options("feed", "now", "policy", "seed")
def evaluate_policy(
    options: CommonOptions,
    calls: Annotated[int, Option(min=1, max=10**6, help="Simulated calls.")] = 1000,
    error_rate: Annotated[float, Option(help="The fraction of utterances with ASR errors.")] = 0.15,
) -> None:
    """Evaluate a policy on simulated users with held-out profiles."""
    from voicebot.common.progress import track_progress
    from voicebot.domains.bus.policies import load_policy
    from voicebot.evaluation.policy_metrics import CallMetrics, summarize_metrics
    from voicebot.simulation.calls import generate_scenarios, make_batch_policy
    from voicebot.simulation.profiles import HELD_OUT_PROFILES

    settings = options.load_settings()
    batch_policy = make_batch_policy(load_policy(settings.models.policy, settings.data_dir))
    simulator = _create_simulator(settings, options.now)
    scenarios = generate_scenarios(calls, HELD_OUT_PROFILES, [error_rate], f"test/{settings.seed}")
    results = [
        CallMetrics.from_call(call)
        for start in track_progress(range(0, calls, _CALLS_PER_BATCH), "Calling")
        for call in simulator.run(scenarios[start : start + _CALLS_PER_BATCH], batch_policy)
    ]
    print_scores({"error_rate": error_rate, **summarize_metrics(results)}, options.json)


def print_scores(scores: dict[str, float | None], as_json: bool) -> None:
    if as_json:
        print_json(scores)
        return
    for name, score in scores.items():
        print(f"{name.replace('_', ' '):24} {'-' if score is None else round(score, 3)}")


def get_simulation_date(settings: "Settings", now: str | None) -> date:
    """Return the date of `now`, or today's date if `now` is None.

    For the demo feed the default is a fixed weekday, so that results are reproducible.
    """
    from voicebot.simulation.calls import DEFAULT_SERVICE_DATE
    from voicebot.transit.feeds import open_timetable

    timetable = open_timetable(settings.timetable, settings.data_dir)
    if settings.timetable.feed:
        warn_about_feed_errors(timetable)
    if timetable.is_synthetic and not now:
        return DEFAULT_SERVICE_DATE
    return resolve_feed_time(timetable, now).date()


def _check_reward(name: str, recordings: list[Path] | None) -> None:
    from voicebot.recording.reader import find_recordings
    from voicebot.training.policy import reward_support

    if not recordings:
        support = reward_support.SIMULATED_CALLS
    elif any(call.satisfaction for call in find_recordings(recordings)):
        support = reward_support.RATED_RECORDINGS
    else:
        support = reward_support.UNRATED_RECORDINGS
    support.check_reward(name)


def _check_reinforcement(call_count: int) -> None:
    from voicebot.training.policy.recipes import MIN_REINFORCEMENT_CALLS

    if call_count < MIN_REINFORCEMENT_CALLS:
        raise InputError(
            f"With --calls {call_count} the network only imitates the rules, whatever the reward.\n"
            f"Pass --calls {MIN_REINFORCEMENT_CALLS} or more, or omit --reward."
        )


def _create_simulator(settings: "Settings", now: str | None) -> "Simulator":
    from voicebot.domains.bus.rule_policy import RulesPolicy
    from voicebot.runtime.bot import load_bot
    from voicebot.simulation.calls import Simulator

    bot = load_bot(settings, RulesPolicy())
    return Simulator(bot.agent, bot.planner, get_simulation_date(settings, now))


def _train_on_recorded_calls(
    recordings: list[Path], settings: "Settings", output_path: Path
) -> dict[str, int]:
    from voicebot.domains.bus.policies import resolve_policy_path
    from voicebot.policy.files import save_policy
    from voicebot.study.model_provenance import register_model
    from voicebot.study.model_search import find_model
    from voicebot.training.policy.retraining import retrain_policy

    result = retrain_policy(recordings, settings)
    initial_model = find_model(resolve_policy_path(settings.models.policy, settings.data_dir))
    participants = {call.qualified_participant_id for call in result.training_calls}
    participants |= initial_model.participants
    save_policy(result.policy, output_path, participants=sorted(filter(None, participants)))
    register_model(output_path, (call.directory for call in result.training_calls))
    return result.to_json()


def _train_on_simulated_calls(
    settings: "Settings",
    now: str | None,
    algorithm: LearningAlgorithm,
    call_count: int,
    use_affect: bool,
    output_path: Path,
) -> dict[str, int]:
    from voicebot.common.progress import track_progress
    from voicebot.policy.files import SerializablePolicy, save_policy
    from voicebot.policy.rewards import get_reward_function
    from voicebot.training.policy.recipes import train_gp_sarsa, train_hcn

    reward, seed = settings.learning.reward, settings.seed
    simulator = _create_simulator(settings, now)
    arguments = (simulator, get_reward_function(reward), call_count, seed, track_progress)
    policy: SerializablePolicy = (
        train_hcn(*arguments, use_affect)
        if algorithm is LearningAlgorithm.HCN
        else train_gp_sarsa(*arguments)
    )
    save_policy(policy, output_path, reward=reward, simulated_calls=call_count, seed=seed)
    return {"simulated_calls": call_count}
