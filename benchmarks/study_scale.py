"""Measure the time of `study report` and `study export` on a study replicated to many calls.

    python -m benchmarks.study_scale STUDY --calls 1000 10000

The copies' audio and turns are hard links, so they are read from the page cache.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

from voicebot.common.study_layout import PROTOCOL_FILE_NAME
from voicebot.recording import format
from voicebot.study import participant
from voicebot.study.directory import Study
from voicebot.study.labels import Ratings, list_rater_files, read_ratings, write_ratings


def replicate_study(study: Study, directory: Path, call_count: int) -> None:
    """Fill `directory` with copies of the participants and their labels, up to `call_count`."""
    shutil.copy(study.directory / PROTOCOL_FILE_NAME, directory)
    labels = {path.name: read_ratings(path) for path in list_rater_files(study).values()}
    copied_labels: dict[str, Ratings] = {name: {} for name in labels}
    participants = [(record, record.list_calls()) for record in study.list_participants()]
    for number, (record, recordings) in enumerate(cycle(participants), 1):
        if call_count <= 0:
            break
        participant_directory = directory / "participants" / f"p{number:03}"
        participant_directory.mkdir(parents=True)
        os.link(
            record.directory / participant.FILE_NAME, participant_directory / participant.FILE_NAME
        )
        for call in recordings:
            old_id, new_id = (
                call.study["call"],
                call.study["call"].replace(record.id, participant_directory.name),
            )
            ignore = shutil.ignore_patterns(format.HEADER_FILE)
            call_directory = shutil.copytree(
                call.directory, participant_directory / call.directory.name, False, ignore, os.link
            )
            metadata = call.study | {"participant": participant_directory.name, "call": new_id}
            (call_directory / format.HEADER_FILE).write_text(
                json.dumps(call.header | {"study": metadata})
            )
            for name, ratings in labels.items():
                copied_labels[name] |= {
                    (new_id, key[1]): value for key, value in ratings.items() if key[0] == old_id
                }
        call_count -= len(recordings)
    for name, ratings in copied_labels.items():
        write_ratings(directory / "labels" / name, ratings)


def time_command(command: str, directory: Path) -> None:
    start, before = time.perf_counter(), os.times()
    arguments = [sys.executable, "-m", "voicebot", "study", command, str(directory)]
    stdout = subprocess.run(arguments, check=True, capture_output=True, text=True).stdout
    cpu_s = sum(os.times()[2:4]) - sum(before[2:4])
    peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
    print(
        f"{command}: {time.perf_counter() - start:.1f} s, {cpu_s:.1f} s of CPU,",
        f"peak so far {peak_mb:.0f} MB. {stdout.strip().replace(str(directory), '.')}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--calls", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--pages", type=Path, help="a directory in which to save the reports")
    arguments = parser.parse_args()
    for call_count in arguments.calls:
        with tempfile.TemporaryDirectory(dir=arguments.study.parent) as temporary_directory:
            replicate_study(
                Study(arguments.study), directory := Path(temporary_directory), call_count
            )
            time_command("report", directory)
            time_command("export", directory)
            print(f"The page has {(directory / 'report.html').stat().st_size / 1e6:.1f} MB.")
            if arguments.pages:
                shutil.copy(
                    directory / "report.html", arguments.pages / f"report-{call_count}.html"
                )


if __name__ == "__main__":
    main()
