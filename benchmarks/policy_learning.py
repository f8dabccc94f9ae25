"""Run 200 simulated calls through the online learner, and compare the policy before and after.

python -m benchmarks.policy_learning weak     an untrained network, and truthful success feedback
python -m benchmarks.policy_learning bundled  the bundled network, and random success feedback
python -m benchmarks.policy_learning rated    the same with random ratings too, as in a study
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from random import Random

from voicebot.common.settings import Settings, load_settings
from voicebot.common.statistics import compute_paired_p_value
from voicebot.common.table_output import Cell, Table
from voicebot.domains.bus.features import FEATURE_SPACE
from voicebot.evaluation.policy_metrics import CallMetrics, compute_metric_mean
from voicebot.policy.checkpoints import CheckpointStore
from voicebot.policy.files import save_policy
from voicebot.policy.rewards import compute_satisfaction_rewards
from voicebot.runtime.bot import load_bot
from voicebot.session.events import TurnCommitted
from voicebot.simulation.calls import Scenario, Simulator, generate_scenarios, make_batch_policy
from voicebot.simulation.profiles import HELD_OUT_PROFILES, TRAINING_PROFILES
from voicebot.training.policy.conversion import convert_to_policy, create_network
from voicebot.training.policy.online.checkpointed_trainer import CheckpointedTrainer
from voicebot.training.policy.online.episodes import build_training_episode
from voicebot.training.policy.online.latest_checkpoint import (
    load_checkpoint_policy,
    load_or_create_checkpoint,
)
from voicebot.training.policy.online.learner import OnlineLearner

ERROR_RATES = (0.15, 0.3)


def train_on_simulated_calls(settings: Settings, calls: list[Scenario], is_truthful: bool) -> None:
    rng = Random(settings.seed)
    with OnlineLearner(settings, is_live=False) as learner:
        bot = load_bot(settings, learner, asks_feedback=True)
        simulator = Simulator(bot.agent, bot.planner)
        for scenario in calls:
            turns = simulator.run([scenario])[0].turns
            if not is_truthful:
                turns[-1] = replace(turns[-1], success=rng.random() < 0.5)
            for turn in (bot.agent.start_call()[1], *turns):
                learner(TurnCommitted(turn, {}))


def train_on_random_ratings(
    settings: Settings, simulator: Simulator, calls: list[Scenario]
) -> None:
    rng, trainer = Random(settings.seed), CheckpointedTrainer(settings)
    for scenario in calls:
        policy = load_or_create_checkpoint(settings)[1].with_exploration(scenario.seed)
        turns = simulator.run([scenario], make_batch_policy(policy))[0].turns
        if episode := build_training_episode(
            turns, compute_satisfaction_rewards, rng.random() < 0.5, rng.randint(1, 6)
        ):
            trainer.train_on_call(episode.trajectory)


def compare_checkpoints(
    simulator: Simulator, checkpoints: CheckpointStore, call_count: int
) -> list[dict[str, Cell]]:
    """Compare the first and the latest checkpoint on the same calls, sampling as --learn does."""
    scenarios = generate_scenarios(call_count, HELD_OUT_PROFILES, ERROR_RATES, "test/learning")
    results = []
    for number in (0, checkpoints.get_latest_number()):
        policy = load_checkpoint_policy(checkpoints, number).with_exploration("test")
        results.append(
            [CallMetrics.from_call(call) for call in simulator.run(scenarios, policy.decide_batch)]
        )
    return [
        {
            "figure": name,
            "before": compute_metric_mean(results[0], name),
            "after": compute_metric_mean(results[1], name),
            "p": compute_paired_p_value(
                *([float(metrics.to_json()[name]) for metrics in sample] for sample in results)
            ),
        }
        for name in ("reward", "full_reward", "success", "turns")
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("start", choices=["weak", "bundled", "rated"])
    parser.add_argument("--calls", type=int, default=200)
    parser.add_argument("--test-calls", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--config", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        overrides = {"data_dir": directory, "seed": arguments.seed}
        if arguments.start == "weak":
            network = create_network(FEATURE_SPACE, arguments.seed)
            policy_path = Path(directory, "weak")
            save_policy(convert_to_policy(network, FEATURE_SPACE), policy_path)
            overrides["models.policy"] = str(policy_path)
        settings = load_settings(arguments.config, overrides)
        bot = load_bot(settings)
        simulator = Simulator(bot.agent, bot.planner)
        checkpoints = CheckpointStore(settings.data_dir)
        calls = generate_scenarios(
            arguments.calls, TRAINING_PROFILES, ERROR_RATES, f"live/{arguments.seed}"
        )
        if arguments.start == "rated":
            train_on_random_ratings(settings, simulator, calls)
        else:
            train_on_simulated_calls(settings, calls, is_truthful=arguments.start == "weak")
        update_count = checkpoints.get_latest_number()
        title = f"{arguments.start}: {update_count} updates adopted in {len(calls)} calls"
        rows = compare_checkpoints(simulator, checkpoints, arguments.test_calls)
        Table("learning", title, rows).print_rows()


if __name__ == "__main__":
    main()
