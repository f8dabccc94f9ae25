"""Compare the planner with a brute-force search on random queries.

python -m benchmarks.timetable_agreement FEED... [--queries 1000] [--seed 0]

The exit status is 1 if any result disagrees.
"""

import argparse
import sys
from pathlib import Path

from tests.support.timetable_queries import compare_with_brute_force
from voicebot.common.errors import InputError
from voicebot.common.settings import load_settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feeds", nargs="+", type=Path)
    parser.add_argument("--queries", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    has_violations = False
    for path in options.feeds:
        try:
            result_counts, violations = compare_with_brute_force(
                path, load_settings().timetable, options.queries, options.seed
            )
        except InputError as error:
            print(f"{path.name}: rejected: {error}")
            continue
        agreement = f"{options.queries - len(violations)} of {options.queries} agree"
        summary = f"{path.name}: {agreement} {dict(result_counts.most_common())}"
        print(summary, *violations, sep="\n", flush=True)
        has_violations |= bool(violations)
    sys.exit(int(has_violations))


if __name__ == "__main__":
    main()
