"""`voicebot doctor`: print the result of each diagnostic check, with a remedy for failures."""

import os
import signal
import sys
from functools import partial
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from voicebot.cli.feed import resolve_feed_time
from voicebot.cli.options import (
    CommonOptions,
    InputDevice,
    OutputDevice,
    add_common_options,
    parse_local_time,
)
from voicebot.cli.printing import print_json, print_warning
from voicebot.common.printable import replace_unprintable

if TYPE_CHECKING:
    from voicebot.doctor.result import CheckResult

_STYLE_BY_STATUS = {"ok": "green", "warning": "yellow", "broken": "bold red"}


@add_common_options("feed", "now", "realtime", "asr", "tts", "policy")
def run_diagnostics(
    options: CommonOptions, input_device: InputDevice = None, output_device: OutputDevice = None
) -> None:
    """Check the devices, models and timetable, and print a remedy for each problem."""
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    from voicebot.audio.devices import suppress_driver_stderr
    from voicebot.doctor.result import CheckStatus
    from voicebot.doctor.runner import run_checks

    if options.now:
        # Validate --now first, so that it is not reported as a failure of the timetable check.
        parse_local_time(options.now, ZoneInfo("UTC"))
    settings = options.load_settings(input_device=input_device, output_device=output_device)
    failed_checks = []
    get_time = partial(resolve_feed_time, text=options.now)
    with suppress_driver_stderr():
        for name, result in run_checks(settings, get_time, _print_instruction):
            if options.json:
                print_json({"check": name, **result.to_json()})
            else:
                _print_check_result(name, result)
            if result.status is CheckStatus.BROKEN:
                failed_checks.append(name)
        if failed_checks:
            print_warning(f"Broken: {', '.join(failed_checks)}. Apply the remedies above.")
        # Skip interpreter shutdown, which a blocked audio stream would delay or fill with errors.
        os._exit(1 if failed_checks else 0)


def _print_instruction(instruction: str) -> None:
    print(f">>> {instruction}", file=sys.stderr, flush=True)


def _print_check_result(name: str, result: "CheckResult") -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    details = Text("\n".join(map(replace_unprintable, result.detail.split("\n"))))
    if result.remedy:
        details.append(f"\n{replace_unprintable(result.remedy)}", "bold")
    table = Table.grid(Column(width=9), Column(width=13), Column(overflow="fold"))
    table.add_row(Text(result.status, _STYLE_BY_STATUS[result.status]), name, details)
    Console().print(table)
