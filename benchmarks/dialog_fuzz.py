"""Run random dialogs on GTFS feeds and validate every turn. See docs/measurements.md.

python -m benchmarks.dialog_fuzz [FEED...] [--turns 20000] [--seed N]
"""

import argparse
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

from tests.support.dialog_fuzz import Fuzzer, FuzzReport
from voicebot.common.errors import InputError
from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.common.settings import load_settings
from voicebot.runtime.bot import load_bot


def fuzz_feed(feed: Path, turn_count: int, seed: int) -> FuzzReport:
    """Run random calls on `feed` until they total at least `turn_count` turns."""
    with TemporaryDirectory() as data_directory:
        settings = load_settings(overrides={"data_dir": data_directory, "timetable.feed": feed})
        fuzzer, rng = Fuzzer(load_bot(settings), feed), Random(seed)
        while fuzzer.report.counts["turns"] < turn_count:
            fuzzer.run_call(rng)
        return fuzzer.report


def print_report(title: str, report: FuzzReport) -> None:
    """Print the counts and CPU times to stdout, and one example per violation to stderr."""
    p50, p95, p99 = np.percentile(report.text_turn_cpu_ms or [np.nan], [50, 95, 99])
    print(f"{title}: {dict(report.counts)}, violations {dict(report.violation_counts)}")
    print(f"  CPU ms of a typed turn: p50 {p50:.1f}, p95 {p95:.1f}, p99 {p99:.1f}", flush=True)
    for example in report.examples.values():
        print(example, file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feeds", nargs="*", type=Path, default=[ASSETS_DIRECTORY / "demo"])
    parser.add_argument("--turns", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=Random().randrange(10**6))
    options = parser.parse_args()
    has_violations = False
    for feed in options.feeds:
        try:
            report = fuzz_feed(feed, options.turns, options.seed)
        except InputError as error:
            print(f"{feed.name}: invalid feed: {error}")
            continue
        print_report(f"{feed.name}, seed {options.seed}", report)
        has_violations |= bool(report.violation_counts)
    sys.exit(has_violations)


if __name__ == "__main__":
    main()
