"""Run soak tests that detect crashes, hangs, memory growth and latency drift.

python -m benchmarks.soak PART… --data DIR [--calls 500] [--live-minutes 30] [--wav-minutes 60]

calls  varied spoken calls through one `voicebot replay` process
live   `voicebot talk --record` with the TUI, on the audio loopback, with noise and barge-ins
wav    a one-minute and a long WAV, with speech throughout, each through `voicebot replay`

DIR holds noise/, as docs/measurements.md describes. The status is 1 if any part fails a check.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.soak.call_generator import CallGenerator
from benchmarks.soak.offline import replay_calls, replay_wavs
from benchmarks.soak.realtime import run_live_soak


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=["calls", "live", "wav"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--calls", type=int, default=500)
    parser.add_argument("--live-minutes", type=float, default=30)
    parser.add_argument("--wav-minutes", type=float, default=60)
    arguments = parser.parse_args()
    parts = {
        "calls": (replay_calls, arguments.calls),
        "live": (run_live_soak, arguments.live_minutes),
        "wav": (replay_wavs, arguments.wav_minutes),
    }
    has_failed = False
    for name in arguments.parts:
        run_part, size = parts[name]
        with tempfile.TemporaryDirectory() as temporary_directory:
            directory = Path(temporary_directory)
            metrics, checks = run_part(
                CallGenerator(arguments.data / "noise", directory), directory, size
            )
        failed_checks = [check for check, has_passed in checks.items() if not has_passed]
        has_failed |= bool(failed_checks)
        print(json.dumps({"part": name, **metrics, "failed": failed_checks}), flush=True)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
