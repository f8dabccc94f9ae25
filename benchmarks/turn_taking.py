"""Measure turn-taking latencies of a bot as a black box, from its audio, in real time.

python -m benchmarks.turn_taking SCENARIO… [--peer PYTHON] [--more] [-- OPTIONS FOR voicebot talk]

gap    from the end of an answer to the bot's first audio
pause  the same, with a 700 ms hesitation in each answer; negative if the bot interrupted
stop   from the start of a barge-in to the end of the bot's audio
echo   the microphone picks up the speaker at a gain of 0.5; after 20 s one sentence is spoken,
       which should be the only recognized text
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

from benchmarks.voices import synthesize_clip
from tests.support.room import TALK_COMMAND, AudioLoopback, wait_for_greeting
from voicebot.audio.samples import Samples
from voicebot.simulation.voices import HELD_OUT_VOICES, TUNING_VOICES

PEER_SCRIPT_PATH = Path(__file__).parent / "peer" / "pipecat_bot.py"
RESPONSE_TIMEOUT_MS = 6000
SCRIPTS = {
    "gap": [
        "I'm leaving from Oakland.",
        "Downtown.",
        "Yes.",
        "At five thirty p.m.",
        "Start over.",
        "When is the next bus from Squirrel Hill to the airport?",
        "The next one.",
        "Start over.",
        "From Forbes and Murray.",
        "To East Liberty.",
        "Now.",
        "Start over.",
    ],
    "pause": [
        "I'm leaving from | Oakland.",
        "I want to go to the | airport.",
        "Um, | start over.",
        "From Forbes and | Murray.",
        "I need to get to, uh, | downtown.",
        "Tomorrow at | seven a.m.",
    ],
    "stop": ["No, I said downtown."] * 5,
    "echo": ["I am leaving from Oakland."],
}
HELD_OUT_SCRIPTS = SCRIPTS | {
    "gap": [
        "Highland Park.",
        "I'm going to Lawrenceville.",
        "Go back.",
        "I would like to get to Carnegie Mellon.",
        "As soon as possible.",
        "Let's start again.",
        "I'm trying to get from Bloomfield to Wilkinsburg.",
        "Start over.",
        "I'm at Fifth and Craig.",
        "Station Square please.",
        "I need to arrive by a quarter past nine tomorrow morning.",
        "Thanks, that's all.",
    ],
    "stop": [
        "Wait, start over.",
        "From Shadyside.",
        "Help.",
        "That's wrong.",
        "I said Greenfield.",
    ],
}


def measure_response_latencies(
    loopback: AudioLoopback, clips: Sequence[Samples]
) -> Iterator[int | None]:
    for clip in clips:
        if not loopback.echo_gain:
            loopback.wait_for_silence()
        yield loopback.measure_latency_ms(clip)


def measure_stop_latencies(
    loopback: AudioLoopback, clips: Sequence[Samples]
) -> Iterator[int | None]:
    """Yield the stop latency of each clip, played 400 ms after a prompt has started."""
    request = synthesize_clip("Can you repeat that please?", TUNING_VOICES[0])
    for clip in clips:
        loopback.wait_for_silence(1.5)
        if loopback.wait_for_bot_audio(loopback.play_clip(request)) is None:
            yield None
            continue
        time.sleep(0.4)
        yield loopback.measure_stop_latency_ms(clip)
        # Wait for the reply, or the next request would continue this turn.
        loopback.wait_for_bot_audio(len(loopback.frame_levels))


def measure_scenario(scenario: str, command: Sequence[str], use_held_out: bool) -> dict[str, Any]:
    scripts, voices = (
        (HELD_OUT_SCRIPTS, HELD_OUT_VOICES) if use_held_out else (SCRIPTS, TUNING_VOICES)
    )
    clips = [synthesize_clip(text, voice) for text, voice in zip(scripts[scenario], cycle(voices))]
    with AudioLoopback(echo=0.5 if scenario == "echo" else 0) as loopback:
        loopback.start_process(command)
        wait_for_greeting(loopback)
        time.sleep(20 if scenario == "echo" else 0)
        measure = measure_stop_latencies if scenario == "stop" else measure_response_latencies
        results = measure(loopback, clips)
        latencies_ms = [RESPONSE_TIMEOUT_MS if value is None else value for value in results]
        time.sleep(1.5)
        turns = [
            turn for turn in loopback.read_turns() if turn.get("user") and turn["user"]["text"]
        ]
    delays = [turn["delays_ms"] | {"reply": turn["latency_ms"]} for turn in turns if "turn" in turn]
    stages = delays[0] if delays else {}
    return {
        "median_ms": statistics.median(latencies_ms),
        "ms": latencies_ms,
        "stages_ms": {
            stage: statistics.median(delay[stage] for delay in delays) for stage in stages
        },
        "heard": [turn["user"]["text"] for turn in turns],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="+", choices=SCRIPTS)
    parser.add_argument("--peer", help="the Python of an environment with Pipecat")
    parser.add_argument("--more", action="store_true", help="other sentences, in held-out voices")
    separator_index = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:separator_index])
    commands = {"voicebot": [*TALK_COMMAND, "--no-tui", "--json", *sys.argv[separator_index + 1 :]]}
    if arguments.peer:
        commands["pipecat"] = [arguments.peer, str(PEER_SCRIPT_PATH)]
    for scenario in arguments.scenarios:
        for name, command in commands.items():
            metrics = measure_scenario(scenario, command, arguments.more)
            print(json.dumps({"scene": scenario, "bot": name, **metrics}), flush=True)


if __name__ == "__main__":
    main()
