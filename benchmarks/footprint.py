"""Measure start-up time, memory, idle CPU load and exit time, with the TUI on.

python -m benchmarks.footprint [OPTIONS FOR voicebot talk]
python -m benchmarks.footprint --peer PYTHON [--rounds 5] [OPTIONS FOR voicebot talk]

With --peer it measures only the time from the command to the first audio, for voicebot and for
the Pipecat bot in alternation. A line is spoken as soon as the greeting starts, and the exit
status is 1 unless voicebot recognized and answered it in every round.
"""

import argparse
import json
import signal
import statistics
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass

import psutil

from benchmarks.turn_taking import PEER_SCRIPT_PATH
from benchmarks.voices import synthesize_clip
from tests.support.room import CALLER_CHANNEL, TALK_COMMAND, AudioLoopback, wait_for_greeting
from tests.support.terminal import PseudoTerminal
from voicebot.audio.samples import FRAME_MS, Samples
from voicebot.simulation.voices import TUNING_VOICES

IDLE_DURATION_S = 5
# The keyword comes first, so a bot that opens its microphone late does not recognize it.
_FIRST_LINE, _FIRST_LINE_KEYWORD = "Highland Park to downtown.", b"highland"
_RECOGNITION_TIMEOUT_S = 10


@dataclass(frozen=True)
class StartupResult:
    first_sound_s: float
    line_offset_s: float  # from the start of the greeting to the start of the spoken line
    is_listening: bool


def measure_startup(command: Sequence[str], clip: Samples) -> StartupResult:
    """Start `command`, time its first audio, and play `clip` as soon as the greeting starts.

    The bot counts as listening if it prints the clip's first word and then plays audio.
    """
    with closing(PseudoTerminal()) as terminal, AudioLoopback() as loopback:
        start_index = len(loopback.frame_levels)
        loopback.start_process(command, terminal.slave_fd)
        greeting_index = wait_for_greeting(loopback)
        caller_frames = loopback.find_active_frames(CALLER_CHANNEL, loopback.play_clip(clip))
        is_recognized = _wait_for_keyword(terminal)
        reply_index = loopback.wait_for_bot_audio(int(caller_frames[-1]) + 1)
    return StartupResult(
        first_sound_s=_convert_to_seconds(greeting_index - start_index),
        line_offset_s=_convert_to_seconds(int(caller_frames[0]) - greeting_index),
        is_listening=is_recognized and reply_index is not None,
    )


def compare_startup(commands: Mapping[str, Sequence[str]], round_count: int) -> dict[str, int]:
    """Print each bot's start-up times and their median. Return its count of listening rounds.

    Round 0 fills the file system's caches and is not counted. Odd rounds run in reverse order.
    """
    clip = synthesize_clip(_FIRST_LINE, TUNING_VOICES[0])
    results: dict[str, list[StartupResult]] = {name: [] for name in commands}
    for round_index in range(round_count + 1):
        for name in reversed(list(commands)) if round_index % 2 else commands:
            result = measure_startup(commands[name], clip)
            print(json.dumps({"round": round_index, "bot": name, **asdict(result)}), flush=True)
            if round_index:
                results[name].append(result)
    medians = {
        name: statistics.median(result.first_sound_s for result in results[name])
        for name in commands
    }
    listening_counts = {
        name: sum(result.is_listening for result in results[name]) for name in commands
    }
    for name, median_s in medians.items():
        summary = {
            "bot": name,
            "median_first_sound_s": round(median_s, 2),
            "ratio_to_pipecat": round(median_s / medians["pipecat"], 2),
            "listening_rounds": listening_counts[name],
            "rounds": round_count,
        }
        print(json.dumps(summary))
    return listening_counts


def measure_call_footprint(options: list[str]) -> dict[str, float]:
    """Return the start-up time, memory, idle CPU load and exit time of a one-turn call."""
    text = "When is the next bus from Squirrel Hill to downtown?"
    question = synthesize_clip(text, TUNING_VOICES[0])
    with closing(PseudoTerminal()) as terminal, AudioLoopback() as loopback:
        start_index = len(loopback.frame_levels)
        bot = loopback.start_process([*TALK_COMMAND, *options], terminal.slave_fd)
        first_sound_s = _convert_to_seconds(wait_for_greeting(loopback) - start_index)
        loopback.wait_for_silence()
        loopback.measure_latency_ms(question)
        loopback.wait_for_silence()
        processes = [psutil.Process(bot.pid), *psutil.Process(bot.pid).children(recursive=True)]
        start_cpu_s = _sum_cpu_time_s(processes)
        time.sleep(IDLE_DURATION_S)
        idle_load = (_sum_cpu_time_s(processes) - start_cpu_s) / IDLE_DURATION_S
        memory_mb = sum(process.memory_info().rss for process in processes) / 1e6
        start_time = time.monotonic()
        terminal.send_keys("\x03")
        bot.wait()
        return {
            "first_sound_s": first_sound_s,
            "memory_mb": round(memory_mb),
            "idle_share_of_a_core": round(idle_load, 3),
            "quit_s": round(time.monotonic() - start_time, 2),
            "terminal_intact": terminal.is_restored,
        }


def measure_max_sigint_exit_time(options: list[str]) -> dict[str, float]:
    """Return the longest exit time after a SIGINT sent 0.5, 1.0, ... 4.5 s after the start."""
    max_exit_s, is_restored, is_output_clean = 0.0, True, True
    with AudioLoopback() as loopback:
        for half_seconds in range(1, 10):
            terminal = PseudoTerminal()
            bot = loopback.start_process([*TALK_COMMAND, *options], terminal.slave_fd)
            time.sleep(half_seconds / 2)
            start_time = time.monotonic()
            bot.send_signal(signal.SIGINT)
            bot.wait()
            max_exit_s = max(max_exit_s, time.monotonic() - start_time)
            is_restored &= terminal.is_restored
            error_markers = (b"ALSA", b"jack", b"Traceback")
            is_output_clean &= not any(marker in terminal.output for marker in error_markers)
    return {
        "slowest_quit_s": round(max_exit_s, 2),
        "terminal_intact": is_restored,
        "no_error_output": is_output_clean,
    }


def _wait_for_keyword(terminal: PseudoTerminal) -> bool:
    """Return whether the first line's keyword is printed, in any case, before the timeout."""
    deadline = time.monotonic() + _RECOGNITION_TIMEOUT_S
    while _FIRST_LINE_KEYWORD not in terminal.output.lower():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def _convert_to_seconds(frame_count: int) -> float:
    return frame_count * FRAME_MS / 1000


def _sum_cpu_time_s(processes: Sequence[psutil.Process]) -> float:
    return float(sum(sum(process.cpu_times()[:2]) for process in processes))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--peer", metavar="PYTHON", help="an interpreter that has Pipecat")
    parser.add_argument("--rounds", type=int, default=5, help="starts of each bot, with --peer")
    arguments, options = parser.parse_known_args()
    if arguments.rounds < 1:
        parser.error(f"--rounds must be at least 1, not {arguments.rounds}")
    if arguments.peer:
        commands = {
            "voicebot": [*TALK_COMMAND, *options],
            "voicebot --no-tui": [*TALK_COMMAND, "--no-tui", *options],
            "pipecat": [arguments.peer, str(PEER_SCRIPT_PATH)],
        }
        counts = compare_startup(commands, arguments.rounds)
        sys.exit(min(counts["voicebot"], counts["voicebot --no-tui"]) < arguments.rounds)
    for _ in range(3):
        print(json.dumps(measure_call_footprint(options)), flush=True)
    print(json.dumps(measure_max_sigint_exit_time(options)))


if __name__ == "__main__":
    main()
