"""Measure the TUI's idle CPU load during a call, and the exit time of each way to quit.

python -m benchmarks.tui_overhead
"""

import argparse
import signal
import time
from contextlib import closing

import psutil

from tests.support.room import TALK_COMMAND, AudioLoopback
from tests.support.terminal import PseudoTerminal

_IDLE_DURATION_S = 6  # shorter than the no-input timeout
_EXIT_METHODS: dict[str, str | int] = {
    "Ctrl-C": "\x03",
    "Ctrl-Q": "\x11",
    "SIGINT": signal.SIGINT,
    "SIGTERM": signal.SIGTERM,
}


def _get_cpu_times_s(process: psutil.Process) -> tuple[float, float]:
    """Return the CPU time of the main thread, which only renders, and that of all threads."""
    times = {thread.id: thread.user_time + thread.system_time for thread in process.threads()}
    return times[process.pid], sum(times.values())


def _report_idle_cpu(loopback: AudioLoopback, process: psutil.Process) -> None:
    loopback.wait_for_bot_audio(0)
    loopback.wait_for_silence()
    before = _get_cpu_times_s(process)
    time.sleep(_IDLE_DURATION_S)
    after = _get_cpu_times_s(process)
    tui_load, total_load = ((after[index] - before[index]) / _IDLE_DURATION_S for index in (0, 1))
    print(f"idle: the TUI uses {tui_load:.1%} of a core, and the whole process {total_load:.1%}")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    for index, (name, key_or_signal) in enumerate(_EXIT_METHODS.items()):
        with AudioLoopback() as loopback, closing(PseudoTerminal()) as terminal:
            command = [*TALK_COMMAND, "--data-dir", str(loopback.directory)]
            bot = loopback.start_process(command, terminal.slave_fd)
            terminal.wait_for_text("Quit")
            if index == 0:
                _report_idle_cpu(loopback, psutil.Process(bot.pid))
            start = time.monotonic()
            if isinstance(key_or_signal, str):
                terminal.send_keys(key_or_signal)
            else:
                bot.send_signal(key_or_signal)
            status = bot.wait(10)
            elapsed_s = time.monotonic() - start
            is_restored = terminal.is_restored
            print(f"{name}: status {status} in {elapsed_s:.2f} s, terminal restored: {is_restored}")


if __name__ == "__main__":
    main()
