"""Time the turns of typed calls by simulated users, with their mix of tasks.

python -m benchmarks.typed_turns FEED --date ISO [--calls 300] [--seed 0]
"""

import argparse
import time
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from voicebot.cli.process import suspend_garbage_collection
from voicebot.common.settings import load_settings
from voicebot.dialog.agent import make_text_utterance
from voicebot.dialog.turn import DTMF_COMMANDS
from voicebot.runtime.bot import load_bot
from voicebot.simulation.calls import Simulator, generate_scenarios
from voicebot.simulation.profiles import HELD_OUT_PROFILES


def print_percentiles(title: str, durations_ms: list[float]) -> None:
    median, p95, p99 = np.percentile(durations_ms, [50, 95, 99])
    print(f"{len(durations_ms)} {title}: median {median:.1f} ms, p95 {p95:.1f}, p99 {p99:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feed", type=Path)
    parser.add_argument("--date", type=date.fromisoformat, required=True)
    parser.add_argument("--calls", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with TemporaryDirectory() as directory, suspend_garbage_collection():
        settings = load_settings(overrides={"data_dir": directory, "timetable.feed": options.feed})
        # Goals come from another bot, so that sampling them fills no cache of the timed one.
        goal_bot, agent = load_bot(settings), load_bot(settings).agent
    simulator = Simulator(goal_bot.agent, goal_bot.planner, options.date)
    profiles = [replace(profile, uses_text_input=True) for profile in HELD_OUT_PROFILES]
    scenarios = generate_scenarios(options.calls, profiles, [0.0], options.seed)
    all_ms, trip_ms = [], []
    for user in list(map(simulator.create_user, scenarios)):
        call, turn = agent.start_call()
        while response := user.generate_response(turn):
            line = DTMF_COMMANDS[response.dtmf_key] if response.dtmf_key else response.text
            start_s = time.perf_counter()
            call, turn = agent.process_turn(call, make_text_utterance(line, call), user.goal.now)
            all_ms.append(1000 * (time.perf_counter() - start_s))
            if turn.itinerary:
                trip_ms.append(all_ms[-1])
    print_percentiles("turns", all_ms)
    print_percentiles("turns that give a trip", trip_ms)


if __name__ == "__main__":
    main()
