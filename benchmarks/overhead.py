"""Measure the latency that the TUI, recording, learning and estimators add, over paired turns.

python -m benchmarks.overhead VARIANT… [--turns 100]

Every variant receives the same clips. To save time, each is a barge-in on the previous reply.
"""

import argparse
import itertools
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence

from benchmarks.turn_taking import RESPONSE_TIMEOUT_MS
from benchmarks.voices import synthesize_clip
from tests.support.room import TALK_COMMAND, AudioLoopback, wait_for_greeting
from tests.support.terminal import PseudoTerminal
from voicebot.audio.samples import Samples
from voicebot.simulation.voices import TUNING_VOICES

CALL_SCRIPT = [
    "I'm leaving from Oakland.",
    "To East Liberty.",
    "Right now.",
    "The next one.",
    "Start over.",
    "From Squirrel Hill to downtown.",
    "Tomorrow at noon.",
    "That's all, thanks.",
    "Yes, thank you.",
]
VARIANTS = {
    "plain": [*TALK_COMMAND, "--no-tui"],
    "tui": TALK_COMMAND,
    "record": [*TALK_COMMAND, "--no-tui", "--record"],
    "learn": [*TALK_COMMAND, "--no-tui", "--learn"],
    "tui-record-learn": [*TALK_COMMAND, "--record", "--learn"],
    "piper": [*TALK_COMMAND, "--no-tui", "--tts", "piper"],
    "no-estimators": [sys.executable, "-m", "benchmarks.without_estimators", "talk", "--no-tui"],
}


def measure_latencies_ms(command: Sequence[str], clips: Sequence[Samples]) -> list[int]:
    terminal, latencies_ms = PseudoTerminal(), []
    with tempfile.TemporaryDirectory() as data_directory, AudioLoopback() as loopback:
        loopback.start_process([*command, "--data-dir", data_directory], terminal.slave_fd)
        wait_for_greeting(loopback)
        loopback.wait_for_silence()
        for clip in clips:
            latency_ms = loopback.measure_barge_in_latency_ms(clip)
            latencies_ms.append(RESPONSE_TIMEOUT_MS if latency_ms is None else latency_ms)
            time.sleep(0.7)  # An earlier clip would continue the same turn.
    terminal.close()
    return latencies_ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variants", nargs="+", choices=VARIANTS)
    parser.add_argument("--turns", type=int, default=100)
    arguments = parser.parse_args()
    script_clips = [synthesize_clip(line, voice) for voice in TUNING_VOICES for line in CALL_SCRIPT]
    clips = list(itertools.islice(itertools.cycle(script_clips), arguments.turns))
    baseline_ms: list[int] = []
    for name in arguments.variants:
        latencies_ms = measure_latencies_ms(VARIANTS[name], clips)
        baseline_ms = baseline_ms or latencies_ms
        metrics = {
            "median_ms": statistics.median(latencies_ms),
            "median_difference_ms": statistics.median(
                latency - baseline
                for latency, baseline in zip(latencies_ms, baseline_ms, strict=True)
            ),
            "ms": latencies_ms,
        }
        print(json.dumps({"variant": name, **metrics}), flush=True)


if __name__ == "__main__":
    main()
