"""Compare policies on the same simulated calls, with held-out user profiles.

python -m benchmarks.policy_comparison [MORE_POLICIES…]
"""

import argparse
import time
from statistics import median

from voicebot.common.settings import load_settings
from voicebot.common.statistics import compute_paired_p_value
from voicebot.common.table_output import Cell, Table
from voicebot.dialog.decision import Policy
from voicebot.domains.bus.policies import load_policy
from voicebot.evaluation.policy_metrics import CallMetrics, summarize_metrics
from voicebot.policy.episodes import extract_situations
from voicebot.runtime.bot import load_bot
from voicebot.simulation.calls import (
    SimulatedCall,
    Simulator,
    generate_scenarios,
    make_batch_policy,
)
from voicebot.simulation.profiles import HELD_OUT_PROFILES


def measure_decision_ms(policy: Policy, calls: list[SimulatedCall]) -> float:
    times = []
    for call in calls[:50]:
        policy_state = None
        for observation in extract_situations(call.turns):
            start = time.thread_time()
            policy_state = policy.decide(observation, policy_state).memory
            times.append(time.thread_time() - start)
    return 1000 * median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", nargs="*")
    parser.add_argument("--calls", type=int, default=1000)
    arguments = parser.parse_args()
    bot = load_bot(load_settings())
    simulator = Simulator(bot.agent, bot.planner)
    for error_rate in (0.15, 0.3):
        scenarios = generate_scenarios(arguments.calls, HELD_OUT_PROFILES, [error_rate], "test/0")
        rewards: dict[str, list[float]] = {}
        for name in ("hcn", "rules", "random", "gp-sarsa", *arguments.policies):
            policy = load_policy(name)
            calls = simulator.run(scenarios, make_batch_policy(policy))
            results = [CallMetrics.from_call(call) for call in calls]
            rewards[name] = [result.reward for result in results]
            row: dict[str, Cell] = {
                "policy": name,
                "error_rate": error_rate,
                **summarize_metrics(results),
            }
            row["p_against_hcn"] = compute_paired_p_value(rewards["hcn"], rewards[name])
            row["decision_ms"] = measure_decision_ms(policy, calls)
            Table("policies", "", [row]).print_rows(as_json=True)


if __name__ == "__main__":
    main()
