"""Measure the accuracy and speed of the NLU on text. See docs/measurements.md.

python -m benchmarks.nlu callers CASES.jsonl [--misses]
python -m benchmarks.nlu names STOPS.txt
"""

import json
import random
import re
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import typer

from voicebot.common.tables import read_table
from voicebot.domains.bus.nlu.parser import NluParser
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.place import Place, Stop
from voicebot.transit.places.spoken_names import format_spoken_name

NON_PLACE_WORDS = {
    "from", "to", "going", "go", "leaving", "want", "please", "uh", "um", "ah", "i", "im", "mean",
}  # fmt: skip
REQUIRED_PLACES = {
    "downtown", "oakland", "mckeesport", "wilkinsburg", "homestead", "east liberty", "swissvale",
    "duquesne", "homewood", "turtle creek", "penn hills", "south side", "squirrel hill", "braddock",
    "north side", "airport", "monroeville mall", "bloomfield", "monroeville", "shadyside",
    "waterfront", "greenfield", "lawrenceville",
}  # fmt: skip
SAMPLE_SIZE = 500

Json = dict[str, Any]
app = typer.Typer()


@app.command("callers")
def evaluate_callers(cases_file: Path, misses: bool = False) -> None:
    """Score real callers' answers, each given with its expected slot, a slot value and a count."""
    cases = [json.loads(line) for line in cases_file.read_text("utf-8").splitlines()]
    requests = "".join(
        json.dumps({"asked": case["asked"], "text": case["text"]}) + "\n" for case in cases
    )
    command = [sys.executable, "-m", "voicebot", "understand"]
    output = subprocess.check_output(command, input=requests, text=True)
    for case, line in zip(cases, output.splitlines(), strict=True):
        case["right"] = _is_correct(case, json.loads(line))
        if misses and not case["right"]:
            print(json.dumps(case), line, file=sys.stderr)
    splits = [
        [case for case in cases if zlib.crc32(case["text"].encode()) % 2 == parity]
        for parity in (0, 1)
    ]
    for part, subset in zip(("development", "held_out", "all"), (*splits, cases), strict=True):
        correct_cases = [case for case in subset if case["right"]]
        turns = sum(case["count"] for case in correct_cases) / sum(case["count"] for case in subset)
        scores = {"turns": round(turns, 4), "distinct": round(len(correct_cases) / len(subset), 4)}
        print(json.dumps({"part": part, "answers": len(subset), **scores}))


@app.command("names")
def evaluate_names(stops_file: Path) -> None:
    """Score the lookup of a feed's place names, of misspelled ones, and of removed ones."""
    stops = [
        Stop(
            row["stop_id"],
            row["stop_name"],
            row.parse_float("stop_lat"),
            row.parse_float("stop_lon"),
        )
        for row in read_table(stops_file, ["stop_id", "stop_name", "stop_lat", "stop_lon"])
    ]
    start_time = time.process_time()
    gazetteer = Gazetteer(stops)
    build_end_time = time.process_time()
    gazetteer.find_phonetic_matches("warm up", 1)
    scores: Json = {
        "build_s": build_end_time - start_time,
        "shortlist_build_s": time.process_time() - build_end_time,
    }
    rng = random.Random(0)
    places = rng.sample(gazetteer.places, min(SAMPLE_SIZE, len(gazetteer.places) // 5))
    names = [format_spoken_name(place.name) for place in places]
    typos = [_inject_typo(name, rng) for name in names]
    parser = NluParser(gazetteer, ())

    def compute_accuracy(texts: Sequence[str]) -> float:
        mentions = (
            parser.parse_utterance(f"I'm going to {text} at five", None).destination
            for text in texts
        )
        predictions = (
            mention.matches[0].place if mention and mention.matches else None
            for mention in mentions
        )
        return sum(
            actual == expected for actual, expected in zip(predictions, places, strict=True)
        ) / len(places)

    reduced_gazetteer = Gazetteer(_exclude_places(stops, places))
    match_scores = [
        max((match.match_score for match in reduced_gazetteer.find_places(name)), default=0)
        for name in names
    ]
    scores |= {
        "found": compute_accuracy(names),
        "found_misspelt": compute_accuracy(typos),
        "absent_with_fit_over_0.7": sum(score > 0.7 for score in match_scores) / len(match_scores),
        "parse_ms": _measure_mean_cpu_ms(
            lambda name: parser.parse_utterance(f"to {name}", None), names
        ),
        "parse_misspelt_ms": _measure_mean_cpu_ms(
            lambda name: parser.parse_utterance(name, None), typos
        ),
        "sounds_like_ms": _measure_mean_cpu_ms(
            lambda name: gazetteer.find_phonetic_matches(name, 20), typos
        ),
    }
    print(json.dumps({name: round(score, 3) for name, score in scores.items()}))


def _extract_word_set(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", text.lower().replace("'", "")))


def _is_correct(case: Json, frame: Json) -> bool:
    actual, expected = frame.get(case["slot"]), case["value"]
    if not actual:
        return False
    if case["slot"] == "route":
        return bool(actual.lower() == expected)
    if case["slot"] == "time":
        return all(actual.get(key) == value for key, value in expected.items())
    if expected in REQUIRED_PLACES and not actual["place"]:
        return False
    actual_words = _extract_word_set(actual["heard"])
    expected_words = _extract_word_set(expected)
    extra_words = actual_words - expected_words
    return (
        expected_words <= actual_words
        and len(extra_words) <= 3
        and not actual_words & NON_PLACE_WORDS
    )


def _inject_typo(name: str, rng: random.Random) -> str:
    """Return `name` with one letter of its longest word dropped or doubled."""
    word = max(name.split(), key=len)
    index = rng.randrange(len(word))
    return name.replace(
        word, word[:index] + rng.choice(["", word[index] * 2]) + word[index + 1 :], 1
    )


def _exclude_places(stops: Sequence[Stop], places: Sequence[Place]) -> list[Stop]:
    removed = {stop_id for place in places for stop_id in place.stop_ids}
    return [stop for stop in stops if stop.id not in removed]


def _measure_mean_cpu_ms(function: Callable[[str], object], texts: Sequence[str]) -> float:
    start_time = time.process_time()
    for text in texts:
        function(text)
    return (time.process_time() - start_time) / len(texts) * 1000


if __name__ == "__main__":
    app()
