"""Timing benchmarks for the Python API."""

import subprocess
import sys
from collections.abc import Iterator
from datetime import datetime
from functools import partial

from benchmarks.speed.commands import TEXT_TURN_COUNT, build_text_turn_rows
from benchmarks.speed.inputs import NOW, BenchmarkInputs
from benchmarks.speed.timing import TimingRow, measure_time
from voicebot import Voicebot, example_call

_SCRIPT = """
import sys, voicebot
voicebot.Voicebot(feed=sys.argv[1], settings={"data_dir": sys.argv[2]})
"""


def benchmark_api(inputs: BenchmarkInputs) -> Iterator[TimingRow]:
    data_dir = inputs.data_dir
    make_bot = partial(Voicebot, now=datetime.fromisoformat(NOW), settings={"data_dir": data_dir})
    for fixture in inputs.feed_fixtures:
        script = [sys.executable, "-c", _SCRIPT, str(fixture.feed), data_dir]
        timing = measure_time(partial(subprocess.run, script, check=True))
        yield TimingRow("A script that makes a `Voicebot`", fixture.name, timing)
        with make_bot(feed=fixture.feed) as bot:
            turns = [
                measure_time(partial(bot.send_text, line))
                for line in fixture.generate_utterances(TEXT_TURN_COUNT)
            ]
        yield from build_text_turn_rows("`send_text`", fixture, turns)
    with make_bot() as bot:
        first, second, *_ = sorted(example_call("airport").glob("*.wav"))
        for name, path in {"the first turn": first, "the second turn": second}.items():
            yield TimingRow("`send_audio`", name, measure_time(partial(bot.send_audio, path)))
