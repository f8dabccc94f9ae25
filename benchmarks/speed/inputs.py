"""The inputs of the timing benchmarks. Each is generated on first use, outside the timed code."""

import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from random import Random

from benchmarks.timetable_speed import write_city_feed
from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.transit.feeds import DEMO_DIRECTORY

NOW = "2027-03-02T09:00"
_DEMO_PLACES = ["Oakland", "downtown", "the airport", "Squirrel Hill", "Homewood", "East Liberty"]
_CITY_GRID_SIZE = 108  # streets along each side


@dataclass(frozen=True)
class FeedFixture:
    name: str
    feed: Path
    places: list[str]

    @property
    def cli_options(self) -> list[str]:
        return ["--feed", str(self.feed), "--now", NOW]

    def generate_utterances(self, count: int) -> list[str]:
        """Return `count` user utterances that form consecutive trip requests."""
        rng, lines = Random(0), list[str]()
        while len(lines) < count:
            origin, destination = rng.sample(self.places, 2)
            lines += [f"I'm leaving from {origin}", f"to {destination}"]
            lines += [f"tomorrow at {rng.randint(1, 8)} thirty pm", "the next one", "start over"]
        return lines[:count]


@dataclass(frozen=True)
class BenchmarkInputs:
    directory: Path

    @property
    def data_dir(self) -> str:
        return str(self.directory / "data")

    def build_command(self, *arguments: object) -> list[str]:
        options = [] if "--help" in arguments else ["--data-dir", self.data_dir]
        return [sys.executable, "-m", "voicebot", *map(str, arguments), *options]

    def run_command(self, *arguments: object, stdin: str = "") -> None:
        command = self.build_command(*arguments)
        process = subprocess.run(command, input=stdin, capture_output=True, text=True)
        if process.returncode:
            raise RuntimeError(f"{' '.join(command)} failed: {process.stderr}")

    @cached_property
    def feed_fixtures(self) -> list[FeedFixture]:
        """The demo feed and a generated large feed, both already indexed."""
        write_city_feed(city := self.directory / "city.zip", 1)
        rng = Random(0)
        corners = [[rng.randint(1, _CITY_GRID_SIZE) for _ in range(2)] for _ in range(50)]
        fixtures = [
            FeedFixture("the demo", DEMO_DIRECTORY, _DEMO_PLACES),
            FeedFixture("3 million stop times", city, [f"{y} St at {x} Ave" for y, x in corners]),
        ]
        for fixture in fixtures:
            self.run_command("feed", "check", *fixture.cli_options)
        return fixtures

    def write_rated_exchanges(self, count: int) -> Path:
        """Write `count` exchanges for timing only: each rating depends only on the ASR status."""
        rng, rows = Random(0), ["call,exchange,status,confidence,activity,reprompt,iq"]
        for index in range(count):
            cells = f"success,{rng.random():.2f},question,0,{rng.choice([4, 5])}"
            if rng.random() < 0.3:
                cells = f"no_match,0,question,1,{rng.randint(1, 4)}"
            rows.append(f"c{index // 20},{index % 20},{cells}")
        return self._write_lines(f"exchanges-{count}.csv", rows)

    def write_labeled_turns(self, count: int) -> Path:
        """Write a manifest for timing only: `count` example turns, with labels in rotation."""
        turns = cycle(sorted((ASSETS_DIRECTORY / "calls").glob("*/*.wav")))
        labels = cycle(["neutral", "negative", "positive"])
        rows = [f'"{turn}",{next(labels)},s{n // 6}' for n, turn in enumerate(islice(turns, count))]
        return self._write_lines(f"turns-{count}.csv", ["file,label,speaker", *rows])

    def _write_lines(self, name: str, lines: list[str]) -> Path:
        (self.directory / name).write_text("\n".join(lines), "utf-8")
        return self.directory / name
