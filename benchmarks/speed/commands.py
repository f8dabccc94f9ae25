"""Timing benchmarks for the commands, each run in a subprocess."""

import json
import subprocess
from collections.abc import Iterator
from functools import partial
from typing import Any

from typer.main import get_command

from benchmarks.footprint import measure_call_footprint
from benchmarks.speed.inputs import NOW, BenchmarkInputs, FeedFixture
from benchmarks.speed.timing import Timing, TimingRow, measure_time, select_percentile
from benchmarks.study_scale import replicate_study
from tests.support.room import AudioLoopback
from voicebot.cli.app import app
from voicebot.common.paths import example_call
from voicebot.study.directory import Study

HELP_TARGET_S, PLAN_TARGET_S, TEXT_TURN_TARGET_S, FIRST_PROMPT_TARGET_S = 0.2, 0.7, 0.015, 3.0
TEXT_TURN_COUNT = 200


def benchmark_help(inputs: BenchmarkInputs) -> Iterator[TimingRow]:
    timings = [
        _time_command(inputs, *path, "--help", runs=3)
        for path in _iter_command_paths(get_command(app))
    ]
    slowest = select_percentile(timings, 100)
    yield TimingRow("`--help`", f"the slowest of {len(timings)} pages", slowest, HELP_TARGET_S)


def benchmark_feed(inputs: BenchmarkInputs) -> Iterator[TimingRow]:
    for index, fixture in enumerate(inputs.feed_fixtures):
        timing = _time_command(inputs, "feed", "check", fixture.feed)
        yield TimingRow("`feed check`", fixture.name, timing)
        timing = _time_command(inputs, "feed", "add", fixture.feed, "--name", f"feed{index}")
        yield TimingRow("`feed add`", fixture.name, timing)
    yield TimingRow("`feed list`", "both", _time_command(inputs, "feed", "list", runs=3))
    inputs.run_command("feed", "use", "demo")


def benchmark_plan(inputs: BenchmarkInputs) -> Iterator[TimingRow]:
    for fixture in inputs.feed_fixtures:
        timing = _time_command(inputs, "plan", *fixture.places[:2], *fixture.cli_options, runs=5)
        yield TimingRow("`plan`, indexed", fixture.name, timing, PLAN_TARGET_S)


def benchmark_chat(inputs: BenchmarkInputs) -> Iterator[TimingRow]:
    for fixture in inputs.feed_fixtures:
        greeting, *turns = _measure_reply_latencies(inputs, fixture)
        yield TimingRow("`chat`, to the greeting", fixture.name, greeting)
        yield from build_text_turn_rows("`chat`, a turn", fixture, turns)


def build_text_turn_rows(
    job: str, fixture: FeedFixture, turns: list[Timing]
) -> Iterator[TimingRow]:
    for name, percentile in {"median": 50, "95th percentile": 95}.items():
        yield TimingRow(
            f"{job}, {name}", fixture.name, select_percentile(turns, percentile), TEXT_TURN_TARGET_S
        )


def benchmark_understand(inputs: BenchmarkInputs) -> Iterator[TimingRow]:
    for fixture in inputs.feed_fixtures:
        for count in 1, 2000:
            lines = "\n".join(
                json.dumps({"text": line}) for line in fixture.generate_utterances(count)
            )
            timing = measure_time(
                partial(inputs.run_command, "understand", *fixture.cli_options, stdin=lines)
            )
            yield TimingRow(
                "`understand`", f"{_format_count(count, 'line')}, {fixture.name}", timing
            )


def benchmark_replay(inputs: BenchmarkInputs) -> Iterator[TimingRow]:
    for count in 1, 12:
        timing = _time_command(inputs, "replay", *[example_call("airport")] * count, "--now", NOW)
        yield TimingRow("`replay`", f"{_format_count(count, 'call')} of 4 turns", timing)


def benchmark_talk(inputs: BenchmarkInputs) -> Iterator[TimingRow]:
    for fixture in inputs.feed_fixtures:
        call = measure_call_footprint([*fixture.cli_options, "--data-dir", inputs.data_dir])
        timing = Timing(call["first_sound_s"])
        yield TimingRow("`talk`, to the first sound", fixture.name, timing, FIRST_PROMPT_TARGET_S)


def benchmark_doctor(inputs: BenchmarkInputs) -> Iterator[TimingRow]:
    with AudioLoopback() as loopback:
        timing = measure_time(
            lambda: loopback.start_process(inputs.build_command("doctor", "--json")).wait()
        )
        if '"level"' not in loopback.stdout_path.read_text():
            raise RuntimeError(
                f"`doctor` exited before the level check: {loopback.stderr_path.read_text()}"
            )
    yield TimingRow("`doctor`", "an audio loopback with no caller", Timing(timing.wall_s))


def benchmark_study(inputs: BenchmarkInputs) -> Iterator[TimingRow]:
    small, large = inputs.directory / "small-study", inputs.directory / "large-study"
    timing = _time_command(inputs, "study", "new", small, "--now", NOW)
    yield TimingRow("`study new`", "the demo", timing)
    timing = _time_command(inputs, "study", "run", small, "--simulate", 1)
    calls = len(Study(small).list_calls())
    yield TimingRow("`study run`", _format_count(calls, "simulated call"), timing)
    large.mkdir()
    replicate_study(Study(small), large, 1000)
    for command in "report", "export":
        for directory, count in (small, calls), (large, 1000):
            timing = _time_command(inputs, "study", command, directory)
            yield TimingRow(f"`study {command}`", _format_count(count, "call"), timing)


def benchmark_iq(inputs: BenchmarkInputs) -> Iterator[TimingRow]:
    for verb, count in ("train", 200), ("train", 2000), ("evaluate", 200), ("evaluate", 20_000):
        options = ["--force"] if verb == "train" else []
        timing = _time_command(inputs, verb, "iq", inputs.write_rated_exchanges(count), *options)
        yield TimingRow(f"`{verb} iq`", _format_count(count, "exchange"), timing)


def benchmark_sentiment(inputs: BenchmarkInputs) -> Iterator[TimingRow]:
    for verb, count in ("train", 30), ("evaluate", 6), ("evaluate", 120):
        timing = _time_command(inputs, verb, "sentiment", inputs.write_labeled_turns(count))
        yield TimingRow(f"`{verb} sentiment`", _format_count(count, "recording"), timing)


def benchmark_policy(inputs: BenchmarkInputs) -> Iterator[TimingRow]:
    for verb, count in ("train", 100), ("evaluate", 10), ("evaluate", 500):
        timing = _time_command(inputs, verb, "policy", "--calls", count)
        yield TimingRow(f"`{verb} policy`", _format_count(count, "simulated call"), timing)
    timing = _time_command(inputs, "evaluate", "calls", "--calls", 2)
    yield TimingRow("`evaluate calls`", "2 simulated calls", timing)


def benchmark_experiment(inputs: BenchmarkInputs) -> Iterator[TimingRow]:
    for name, cell in {
        "iq-reward": ["--error-rate", "0.15", "--reward", "iq"],
        "sentiment-reward": ["--learner", "tuned", "--reward", "srrip"],
    }.items():
        size = ["--seeds", "1", "--dialogs", "200", "--test-dialogs", "50", "--jobs", "1"]
        timing = _time_command(inputs, "experiment", name, *cell, *size)
        yield TimingRow(f"`experiment {name}`", "a cell, 200 dialogs", timing)


def _time_command(inputs: BenchmarkInputs, *arguments: object, runs: int = 1) -> Timing:
    return measure_time(partial(inputs.run_command, *arguments), runs)


def _iter_command_paths(command: Any) -> Iterator[list[str]]:
    yield []
    for name, child in getattr(command, "commands", {}).items():
        yield from ([name, *path] for path in _iter_command_paths(child))


def _measure_reply_latencies(inputs: BenchmarkInputs, fixture: FeedFixture) -> Iterator[Timing]:
    """Yield the time to the greeting of `chat`, and then from each input line to its reply."""
    command, pipe = inputs.build_command("chat", "--json", *fixture.cli_options), subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1) as process:

        def send_line(text: str) -> None:
            assert process.stdin and process.stdout
            process.stdin.write(text)
            json.loads(process.stdout.readline())

        for text in ["", *(f"{line}\n" for line in fixture.generate_utterances(TEXT_TURN_COUNT))]:
            yield Timing(measure_time(partial(send_line, text)).wall_s)


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
