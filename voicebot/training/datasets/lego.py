"""Reader for the LEGO corpus's interactions.csv: semicolons, no header, and \\N for null."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from voicebot.common.errors import InputError
from voicebot.common.tables import Row
from voicebot.common.text_files import read_text
from voicebot.training.datasets.exchange_table import FLAG_COLUMNS, RatedCall, parse_rated_calls

# 1-based. Taken from the corpus description and not verified against a copy, so --column can
# override each.
DEFAULT_COLUMN_NUMBERS = {
    "call": 1,
    "status": 4,
    "confidence": 21,
    "activity": 39,
    "reprompt": 43,
    "iq": 60,
}

_NULL_VALUES = {"\\n", "null"}
_VALUE_ALIASES = {
    "status": {"complete": "success", "": "no_input"},
    "activity": {
        "announcement": "statement",
        "wait_for_user_feedback": "statement",
        "": "statement",
    },
}


def read_lego(path: Path, column_overrides: Sequence[str] = ()) -> list[RatedCall]:
    """Return the rated calls in `path`, with exchanges in file order.

    Each of `column_overrides` sets a column number, as in "iq=59".
    """
    columns = DEFAULT_COLUMN_NUMBERS | dict(map(_parse_column_override, column_overrides))
    reader = csv.reader(io.StringIO(read_text(path), None), delimiter=";")
    try:
        rows = [_parse_row(path, reader.line_num, cells, columns) for cells in reader if any(cells)]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}.") from error
    return parse_rated_calls(rows, path)


def _parse_column_override(override: str) -> tuple[str, int]:
    name, _, number = (part.strip() for part in override.partition("="))
    if name not in DEFAULT_COLUMN_NUMBERS or not number.isdecimal() or int(number) < 1:
        raise InputError(
            f'Cannot use --column "{override}". Write NAME=NUMBER, counting from 1, '
            f"with one of {', '.join(DEFAULT_COLUMN_NUMBERS)}."
        )
    return name, int(number)


def _parse_row(path: Path, line_number: int, cells: list[str], columns: dict[str, int]) -> Row:
    values = dict.fromkeys(FLAG_COLUMNS, "") | {"exchange": str(line_number)}
    for name, number in columns.items():
        if number > len(cells):
            raise InputError(
                f"{path}, line {line_number}: there are {len(cells)} columns, and {name} should be "
                f"number {number}. Set its position with --column {name}=NUMBER."
            )
        cell = cells[number - 1].strip()
        cell = "" if cell.casefold() in _NULL_VALUES else cell
        values[name] = _VALUE_ALIASES.get(name, {}).get(cell.casefold(), cell)
    return Row(str(path), line_number, values)
