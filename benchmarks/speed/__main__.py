"""Time each command and the Python API, on small and large generated inputs.

python -m benchmarks.speed [PART…]

Times are wall-clock times from the start of a process to its exit. CPU time excludes workers that
outlive their command. Download the models and voices first.
"""

import argparse
import compileall
import tempfile
from pathlib import Path

import voicebot
from benchmarks.speed import api, commands
from benchmarks.speed.inputs import BenchmarkInputs
from benchmarks.speed.timing import TABLE_HEADER

BENCHMARKS = {
    "help": commands.benchmark_help,
    "feed": commands.benchmark_feed,
    "plan": commands.benchmark_plan,
    "chat": commands.benchmark_chat,
    "understand": commands.benchmark_understand,
    "replay": commands.benchmark_replay,
    "talk": commands.benchmark_talk,
    "doctor": commands.benchmark_doctor,
    "study": commands.benchmark_study,
    "iq": commands.benchmark_iq,
    "sentiment": commands.benchmark_sentiment,
    "policy": commands.benchmark_policy,
    "experiment": commands.benchmark_experiment,
    "api": api.benchmark_api,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(BENCHMARKS)}")
    names = parser.parse_args().parts or list(BENCHMARKS)
    if unknown := set(names) - BENCHMARKS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    compileall.compile_dir(Path(voicebot.__file__).parent, quiet=1)  # as an install does
    print(TABLE_HEADER, flush=True)
    with tempfile.TemporaryDirectory() as directory:
        inputs = BenchmarkInputs(Path(directory))
        for name in names:
            for row in BENCHMARKS[name](inputs):
                print(row, flush=True)


if __name__ == "__main__":
    main()
