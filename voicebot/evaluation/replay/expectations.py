"""Parsing and checking of expectations.csv, which has one row of expected values per turn."""

import csv
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from voicebot.common.errors import InputError
from voicebot.common.private_files import Json, read_strict_table
from voicebot.common.tables import Row, find_header
from voicebot.common.text_files import read_text
from voicebot.evaluation.replay.comparison import Difference, flatten_turn
from voicebot.recording.format import ACTIONS_BY_LABEL

NO_VALUE = "none"  # asserts that the field is unset, whereas an empty cell is not checked
CHECKED_COLUMNS = ("action", "origin", "destination", "time", "route", "trip", "depart")
OPTIONAL_COLUMNS = (*CHECKED_COLUMNS, "now", "note")

_TIME_PATTERN = re.compile(
    r"(?:(\d{4})[-/](\d\d?)[-/](\d\d?)[T ] *)?(\d\d?):(\d\d)(?::00(?:\.0+)?)?\s*(?:([ap])\.?m\.?)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Expectations:
    rows: Sequence[tuple[int | None, Mapping[str, str]]]  # turn number None: the last turn
    now: datetime | None

    def check_turns(self, turns: Sequence[Json]) -> list[Difference]:
        """Return the differences between the expected values and `turns`.

        Turn numbers run across the whole directory. A user-initiated call has no turn 0.
        """
        turns_by_number = dict(enumerate(turns, turns[0]["turn"] if turns else 0))
        create_difference = partial(Difference, source="expectations")
        differences = []
        for turn_number, cells in self.rows:
            number = max(turns_by_number, default=0) if turn_number is None else turn_number
            if number not in turns_by_number:
                differences.append(create_difference(number, "turn", "taken", "never reached"))
                continue
            actual = _extract_checked_values(turns_by_number[number])
            differences += [
                create_difference(number, field, expected, actual[field] or NO_VALUE)
                for field, expected in cells.items()
                if not _is_match(field, expected, actual[field] or NO_VALUE)
            ]
        return differences


def read_expectations(path: Path) -> Expectations:
    rows = read_strict_table(path, ("turn",), OPTIONAL_COLUMNS)
    _reject_unread_cells(path)
    checks = [
        (
            None if row["turn"].lower() == "last" else row.parse_integer("turn", 0, 10_000),
            {field: _parse_cell(row, field) for field in CHECKED_COLUMNS if row[field]},
        )
        for row in rows
    ]
    if not any(cells for _, cells in checks):
        raise InputError(
            f"{path} has no expected values. Fill in one of {', '.join(CHECKED_COLUMNS)}."
        )
    start_times = {_parse_time(row, "now") for row in rows if row["now"]}
    if len(start_times) > 1 or any("T" not in start_time for start_time in start_times):
        raise InputError(
            f"{path} must have one date and time in column now, such as 2027-03-02T09:00."
        )
    return Expectations(checks, datetime.fromisoformat(start_times.pop()) if start_times else None)


def _reject_unread_cells(path: Path) -> None:
    """Raise InputError for a table above the header, or a value in an unnamed column."""
    text = read_text(path)
    header = find_header(text, str(path), ("turn",), OPTIONAL_COLUMNS)
    reader = csv.reader(text.splitlines(), delimiter=header.separator, skipinitialspace=True)
    for cells in reader:
        location = f"{path}, line {reader.line_num}"
        if reader.line_num < header.line_number:
            if "turn" in (cell.strip().lower() for cell in cells):
                raise InputError(
                    f"{location}: line {header.line_number} is a second header. Keep one."
                )
        elif any(
            cell.strip() and not name for name, cell in zip(header.columns, cells, strict=False)
        ):
            raise InputError(f"{location}: a value is in a column without a name. Name the column.")


def _parse_cell(row: Row, field: str) -> str:
    text = " ".join(row[field].split())
    if field == "action" and text.lower() not in ACTIONS_BY_LABEL:
        raise row.make_error(f'unknown action "{text}". Write one such as ask_time or give_trip.')
    is_time = field in ("time", "depart") and text.lower() != NO_VALUE
    return _parse_time(row, field) if is_time else text


def _parse_time(row: Row, field: str) -> str:
    """Return the cell as "17:00" or "2027-03-02T17:00". Reject ambiguous dates like 2/3/2027."""
    error_message = f'{field} is "{row[field]}". Write 17:00, 5:00 PM or 2027-03-02T17:00.'
    if not (match := _TIME_PATTERN.fullmatch(row[field])):
        raise row.make_error(error_message)
    year, month, day, hour, minute = (int(part or 1) for part in match.groups()[:5])
    if meridiem := match[6]:
        hour = hour % 12 + 12 * (meridiem.lower() == "p") if 1 <= hour <= 12 else 24
    try:
        time = datetime(year, month, day, hour, minute)
    except ValueError as error:
        raise row.make_error(error_message) from error
    return time.isoformat(timespec="minutes") if match[1] else f"{time:%H:%M}"


def _extract_checked_values(turn: Json) -> dict[str, str]:
    legs = turn["itinerary"]["legs"] if turn["itinerary"] else []
    rides = [leg for leg in legs if leg["mode"] == "ride"] or legs
    return flatten_turn(turn) | {
        "trip": " + ".join(leg["route"] or "walk" for leg in rides),
        "depart": rides[0]["depart"][:16] if rides else "",
    }


def _is_match(field: str, expected: str, actual: str) -> bool:
    if field in ("time", "depart") and "T" not in expected:
        actual = actual.rpartition("T")[2]
    return _normalize_text(expected) == _normalize_text(actual)


def _normalize_text(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
