"""Parsers for GTFS field values. A parser's ValueError message describes the expected format."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import date
from typing import TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from voicebot.common.tables import Row
from voicebot.text.normalization import normalize_line

Value = TypeVar("Value")

MISSING_TIME = -1
MAX_HOURS = 7 * 24
_MAX_NAME_LENGTH = 200
_TIME_PATTERN = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d))?")
_DATE_PATTERN = re.compile(r"\d{8}|\d{4}-\d\d-\d\d")
_INTEGER_PATTERN = re.compile(r"(\d{1,12})(?:[.,]0{1,2})?")


class FeedWarnings:
    """Counts and examples of the feed records that were skipped or repaired, by kind."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add_warning(self, kind: str, example: str, count: int = 1) -> None:
        self._counts[kind] += count
        self._examples.setdefault(kind, example[:_MAX_NAME_LENGTH])

    def build_summary(self) -> dict[str, str]:
        return {
            kind: f"{count:,}, such as {self._examples[kind]!r}"
            for kind, count in self._counts.items()
        }


def parse_cell(row: Row, column: str, parse: Callable[[str], Value]) -> Value:
    try:
        return parse(row[column])
    except ValueError as error:
        raise row.make_error(f"{column} is {row[column][:40]!r}. Expected {error}.") from error


def index_rows_by_id(rows: Iterable[Row], column: str, warnings: FeedWarnings) -> dict[str, Row]:
    """Return the first row for each value of `column`, and warn of blank or conflicting ids."""
    rows_by_id: dict[str, Row] = {}
    for row in rows:
        if not row[column]:
            warnings.add_warning(
                f"rows of {row.source} with no {column}", f"line {row.line_number}"
            )
        elif rows_by_id.setdefault(row[column], row).cells != row.cells:
            warnings.add_warning(f"rows of {row.source} that reuse a {column}", row[column])
    return rows_by_id


def parse_time_s(text: str) -> int:
    match = _TIME_PATTERN.fullmatch(text)
    if not match or int(match[1]) >= MAX_HOURS:
        raise ValueError(f"a time such as 08:05:00 or 25:10:00, under {MAX_HOURS} hours")
    return int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3] or 0)


def parse_optional_time_s(text: str) -> int:
    return parse_time_s(text) if text else MISSING_TIME


def parse_date_ordinal(text: str) -> int:
    try:
        return date.fromisoformat(text if _DATE_PATTERN.fullmatch(text) else "").toordinal()
    except ValueError:
        raise ValueError("a date such as 20270302") from None


def parse_time_zone(text: str) -> ZoneInfo:
    try:
        return ZoneInfo(text)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("an IANA time zone, such as America/Los_Angeles") from None


def parse_unsigned_integer(text: str) -> int:
    if not (match := _INTEGER_PATTERN.fullmatch(text)):
        raise ValueError("a non-negative integer, with digits only")
    return int(match[1])


def make_enum_parser(*codes: int, default: int | None = None) -> Callable[[str], int]:
    def parse_enum(text: str) -> int:
        match = _INTEGER_PATTERN.fullmatch(text)
        code = int(match[1]) if match else None if text else default
        if code is None or code not in codes:
            raise ValueError(" or ".join(map(str, codes)))
        return code

    return parse_enum


def sanitize_name(text: str) -> str:
    """Return `text` as one printable line of limited length, without terminal escape sequences."""
    return normalize_line(text[:_MAX_NAME_LENGTH]) if text else ""
