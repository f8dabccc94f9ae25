"""Sample real callers' turns that end the call or set a time, for review. See docs/measurements.md.

python -m benchmarks.letsgo_sample TRANSCRIPTS.csv.gz [--part held-out] [--count 300] [--seed 0]
"""

import csv
import gzip
import json
import random
import zlib
from datetime import datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import typer

from voicebot import Action, Voicebot

NOW = datetime(2027, 3, 2, 9, 0)
# The corpus has no prompts, so each turn is tried as the answer to both questions.
CONTEXT_LINES = {
    "Anything else?": "from Avalon to Bellevue now",
    "When do you want to travel?": "from Avalon to Bellevue",
}


def read_distinct_turns(path: Path, is_held_out: bool) -> list[str]:
    """Return the distinct transcripts of one half of the calls, split by a hash of the call id."""
    with gzip.open(path, "rt", encoding="utf-8", errors="replace") as file:
        texts = {
            row["crowd_transcript"].strip()
            for row in csv.DictReader(file)
            if zlib.crc32(row["id"].rpartition("/")[0].encode()) % 2 == is_held_out
        }
    return sorted(texts - {"", "NON_UNDERSTANDABLE"})


def list_effects(bot: Voicebot, text: str) -> list[dict[str, Any]]:
    """Return an entry for each question after which `text` ends the call or sets a time."""
    effects: list[dict[str, Any]] = []
    for question, context_line in CONTEXT_LINES.items():
        bot.new_call()
        previous_time = bot.send_text(context_line).slots.time.value
        turn = bot.send_text(text)
        time = turn.slots.time.value
        if turn.action is Action.GOODBYE:
            effects.append({"question": question, "effect": "ends the call"})
        elif time and time != previous_time:
            effect = f"sets the time: {time.kind} {time.time:%a %H:%M}"
            effects.append({"question": question, "effect": effect})
    return effects


def print_sample(
    transcripts: Path,
    part: Literal["development", "held-out"] = "held-out",
    count: int = 300,
    seed: int = 0,
) -> None:
    texts = read_distinct_turns(transcripts, part == "held-out")
    random.Random(seed).shuffle(texts)
    with TemporaryDirectory() as directory:
        bot = Voicebot(now=NOW, settings={"data_dir": directory})
        rows = ({"text": text, "effects": list_effects(bot, text)} for text in texts)
        for row in islice((row for row in rows if row["effects"]), count):
            print(json.dumps(row))


if __name__ == "__main__":
    typer.run(print_sample)
