"""Rating storage: one CSV file per rater, which may be edited in a spreadsheet."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from voicebot.common.errors import InputError
from voicebot.common.private_files import read_strict_table, write_private_file
from voicebot.common.tables import Row
from voicebot.estimators.iq import MAX_IQ, MIN_IQ
from voicebot.estimators.sentiment import Label
from voicebot.study.csv_format import format_csv
from voicebot.study.directory import Study
from voicebot.study.protocol import NAME_PATTERN

VERSION = 1
# Shi and Yu's codes.
SENTIMENT_CODES = {Label.NEGATIVE: -1, Label.NEUTRAL: 0, Label.POSITIVE: 1}

_COLUMNS = ("call", "turn", "sentiment", "iq", "transcript")
_SENTIMENT_ALIASES = {
    spelling: label for label, code in SENTIMENT_CODES.items() for spelling in (label, str(code))
}

TurnKey = tuple[str, int]  # (call id, turn number)


@dataclass(frozen=True)
class Rating:
    sentiment: Label | None = None
    iq: int | None = None
    transcript: str | None = None  # "" means that the turn contains no speech


Ratings = dict[TurnKey, Rating]


def get_rater_path(study: Study, rater: str) -> Path:
    if not re.fullmatch(NAME_PATTERN, rater.lower()):
        raise InputError(f'Invalid rater name "{rater}". Use letters, digits, - and _, such as r1.')
    default_path = study.labels_directory / f"{rater.lower()}.csv"
    return _scan_rater_files(study).get(rater.lower(), default_path)


def lock_rater(study: Study, rater: str) -> AbstractContextManager[None]:
    return study.acquire_lock(f"rater-{rater.lower()}", f"{rater} is annotating")


def list_rater_files(study: Study) -> dict[str, Path]:
    return dict(sorted(_scan_rater_files(study).items()))


def read_ratings(path: Path) -> Ratings:
    ratings: Ratings = {}
    for row in read_strict_table(path, _COLUMNS, ("version",)) if path.exists() else ():
        if row["version"] and row.parse_integer("version", 1) > VERSION:
            raise InputError(f"{path} was written by a newer voicebot. Upgrade to read it.")
        if (key := (row["call"].lower(), row.parse_integer("turn", 1))) in ratings:
            raise row.make_error(f"turn {key[1]} of {key[0]} appears twice. Remove one.")
        ratings[key] = _parse_rating(row)
    return ratings


def write_ratings(path: Path, ratings: Mapping[TurnKey, Rating]) -> None:
    # The apostrophe stops a spreadsheet from parsing a transcript as a formula, time or date.
    rows = []
    for key, rating in sorted(ratings.items()):
        if rating != Rating():
            transcript = None if rating.transcript is None else f"'{rating.transcript}"
            rows.append((*key, rating.sentiment, rating.iq, transcript, VERSION))
    write_private_file(path, format_csv((*_COLUMNS, "version"), rows))


def _scan_rater_files(study: Study) -> dict[str, Path]:
    """Return the rating files by rater name, skipping hidden files and Excel lock files."""
    files = [
        path for path in study.labels_directory.glob("*") if not path.name.startswith((".", "~$"))
    ]
    for path in files:
        if not re.fullmatch(rf"{NAME_PATTERN[:-1]}\.csv", path.name.lower()):
            raise InputError(f"{path} is not a rater file. Rename it to NAME.csv, or move it.")
    return {path.stem.lower(): path for path in files}


def _parse_rating(row: Row) -> Rating:
    sentiment = row["sentiment"].lower().replace("\N{MINUS SIGN}", "-")
    if sentiment and sentiment not in _SENTIMENT_ALIASES:
        raise row.make_error(f'sentiment is "{sentiment}". Write negative, neutral or positive.')
    return Rating(
        _SENTIMENT_ALIASES.get(sentiment),
        row.parse_integer("iq", MIN_IQ, MAX_IQ) if row["iq"] else None,
        row["transcript"].removeprefix("'") if row["transcript"] else None,
    )
