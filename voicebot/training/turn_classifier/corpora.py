"""Readers for the Let's Go transcripts and the bus dialogs of Schema-Guided Dialogue (SGD)."""

import csv
import gzip
import json
import math
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from voicebot.common.errors import InputError
from voicebot.common.tables import Row, read_table
from voicebot.domains.bus.turn_classifier import TurnKind
from voicebot.training.turn_classifier.examples import DATA_DIRECTORY, Example

LETSGO_LABELS_PATH = DATA_DIRECTORY / "letsgo_labels.csv"

_TEST_MODULUS = 5
_LETSGO_WEIGHT = 2.0  # of a text that occurs once, relative to a generated sentence
_MAX_WEIGHTED_COUNT = 16
_SGD_FILENAMES = ("train.jsonl.gz", "dev.jsonl.gz")
# Turns with any other set of dialog acts, such as questions about station names, have no kind.
_SGD_KINDS = {
    ("INFORM",): TurnKind.REQUEST,
    ("INFORM", "INFORM_INTENT"): TurnKind.REQUEST,
    ("INFORM_INTENT",): TurnKind.REQUEST,
    ("AFFIRM",): TurnKind.YES_NO,
    ("INFORM", "NEGATE"): TurnKind.CORRECTION,
    ("REQUEST_ALTS",): TurnKind.COMMAND,
    ("SELECT",): TurnKind.ACKNOWLEDGEMENT,
    ("THANK_YOU",): TurnKind.CLOSING,
    ("GOODBYE", "THANK_YOU"): TurnKind.CLOSING,
    ("GOODBYE", "SELECT"): TurnKind.CLOSING,
    ("NEGATE", "THANK_YOU"): TurnKind.CLOSING,
}


def get_call_id(turn_id: str) -> str:
    """Return "DAY/CALL" of the Let's Go id "./DAY/CALL/TURN.raw"."""
    return turn_id.removeprefix("./").rpartition("/")[0]


def is_test_turn(turn_id: str) -> bool:
    return zlib.crc32(get_call_id(turn_id).encode()) % _TEST_MODULUS == 0


def read_letsgo_transcripts(path: Path) -> dict[str, str]:
    """Return the transcript of each turn, by id."""
    with _open_corpus(path, "the Let's Go transcripts") as file:
        return {row["id"]: row["crowd_transcript"] for row in csv.DictReader(file, restval="")}


def parse_kind(row: Row, column: str) -> TurnKind:
    try:
        return TurnKind(row[column])
    except ValueError:
        message = f'{column} is "{row[column]}". Write one of {", ".join(TurnKind)}.'
        raise row.make_error(message) from None


def list_letsgo_examples(transcripts: Mapping[str, str]) -> list[Example]:
    """Return the labelled turns that are in `transcripts`, never from a test call.

    A text has one label however often it occurs, so its weight grows with its count.
    """
    texts = {turn_id: text for turn_id, text in transcripts.items() if not is_test_turn(turn_id)}
    counts = Counter(texts.values())
    examples = []
    for row in read_table(LETSGO_LABELS_PATH, ["id", "kind"]):
        if text := texts.get(row["id"]):
            weight = _LETSGO_WEIGHT * (1 + math.log2(min(counts[text], _MAX_WEIGHTED_COUNT)))
            kind = parse_kind(row, "kind")
            examples.append(Example(text, kind, "letsgo", get_call_id(row["id"]), weight))
    return examples


def read_sgd_examples(directory: Path) -> list[Example]:
    """Return the user turns of the train and dev splits, labelled by their dialog acts."""
    examples = []
    for filename in _SGD_FILENAMES:
        with _open_corpus(directory / filename, "SGD dialogs") as file:
            for dialog in map(json.loads, file):
                group = f"{filename}/{dialog['dialogue_id']}"
                for turn in dialog["turns"]:
                    acts = {action["act"] for action in turn["frames"][0]["actions"]}
                    if turn["speaker"] == "USER" and (kind := _SGD_KINDS.get(tuple(sorted(acts)))):
                        examples.append(Example(turn["utterance"], kind, "sgd", group))
    return examples


@contextmanager
def _open_corpus(path: Path, description: str) -> Iterator[TextIO]:
    """Open the gzipped `path`, and convert read and format errors to InputError."""
    try:
        with gzip.open(path, "rt", encoding="utf-8", errors="replace", newline="") as file:
            yield file
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (OSError, EOFError, zlib.error, csv.Error, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not a gzipped file of {description}. See docs/model-cards.md."
        ) from error
