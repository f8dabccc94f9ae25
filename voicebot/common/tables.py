"""A lenient CSV reader: it detects the separator and header, and skips titles and empty rows."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import eq
from pathlib import Path

from voicebot.common.column_names import find_near_misses, strip_separators
from voicebot.common.errors import InputError
from voicebot.common.printable import replace_unprintable
from voicebot.common.text_files import MAX_BYTES, read_text

_SEPARATORS = ",;\t"
_MAX_TITLE_LINES = 30
_MAX_TITLE_CHARACTERS = 100_000
_NUMBER_PATTERN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)


class NearMissColumnError(InputError):
    """An unknown column resembles an expected column that is absent."""


@dataclass(frozen=True)
class Header:
    line_number: int  # counted from 1
    separator: str
    columns: tuple[str, ...]  # in lower case, with underscores for spaces


@dataclass(frozen=True)
class Row:
    """A row's trimmed cells, by requested column. An absent optional column reads as ""."""

    source: str
    line_number: int
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells[column]

    def make_error(self, message: str) -> InputError:
        return InputError(f"{self.source}, line {self.line_number}: {replace_unprintable(message)}")

    def parse_float(
        self, column: str, minimum: float = -math.inf, maximum: float = math.inf
    ) -> float:
        """Parse the cell as a number in [`minimum`, `maximum`], with a decimal point or comma."""
        text = self[column].replace("\N{MINUS SIGN}", "-")
        value = float(text.replace(",", ".")) if _NUMBER_PATTERN.fullmatch(text) else math.nan
        if not math.isfinite(value):
            raise self.make_error(f'{column} is "{self[column]}". Write a number, such as 0.5.')
        if not minimum <= value <= maximum:
            raise self.make_error(
                f"{column} is {text}. It must be from {minimum:g} to {maximum:g}."
            )
        return value

    def parse_integer(
        self, column: str, minimum: float = -math.inf, maximum: float = math.inf
    ) -> int:
        if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", self[column]):
            raise self.make_error(f'{column} is "{self[column]}". Write it with digits only.')
        value = self.parse_float(column, minimum, maximum)
        if not value.is_integer():
            raise self.make_error(f"{column} is {self[column]}. It must be an integer.")
        return int(value)


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), max_bytes: int = MAX_BYTES
) -> list[Row]:
    """Return the data rows of `path`. Pass lower-case column names; others are ignored."""
    return list(parse_table(read_text(path, max_bytes), str(path), required, optional))


def parse_table(
    text: str,
    source: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
    ignore_near_misses: bool = False,
) -> Iterator[Row]:
    header = find_header(text, source, required, optional, ignore_near_misses)
    column_count, requested = len(header.columns), (*required, *optional)
    for line_number, cells in _iter_records(text, source, header):
        if not any(cells) or _is_header(cells, header):
            continue  # Skip empty rows and repeated headers.
        cells_by_column = dict(zip(header.columns, cells, strict=False))
        row = Row(source, line_number, {name: cells_by_column.get(name, "") for name in requested})
        if any(cells[column_count:]):
            raise row.make_error(
                f"there are {len(cells)} cells under {column_count} column names. "
                f"Put quotes around any cell that contains {header.separator!r}."
            )
        yield row


def find_header(
    text: str,
    source: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
    ignore_near_misses: bool = False,
) -> Header:
    """Return the leading line and separator that yield the most expected column names."""
    expected_columns = {*required, *optional}
    canonical_names = {strip_separators(name): name for name in expected_columns}
    leading_lines = io.StringIO(text[:_MAX_TITLE_CHARACTERS], None)
    candidates = [
        Header(
            line_number, separator, tuple(_get_column_name(cell, canonical_names) for cell in cells)
        )
        for line_number, line in enumerate(islice(leading_lines, _MAX_TITLE_LINES), 1)
        for separator in _SEPARATORS
        for cells in csv.reader([line], delimiter=separator)
    ]
    header = max(
        candidates,
        key=lambda candidate: len(expected_columns & set(candidate.columns)),
        default=None,
    )
    if header is None:
        raise InputError(f"{source} is empty. It needs the columns {', '.join(required)}.")
    if not ignore_near_misses:
        _reject_near_misses(header, source, (*required, *optional))
    if missing := [name for name in required if name not in header.columns]:
        raise InputError(
            f'{source} has no column "{missing[0]}". Its header must name {", ".join(required)}.'
        )
    if repeated := sorted(name for name in expected_columns if header.columns.count(name) > 1):
        raise InputError(f'{source} has the column "{repeated[0]}" twice. Remove one.')
    return header


def _reject_near_misses(header: Header, source: str, expected_columns: Sequence[str]) -> None:
    if not (near_misses := find_near_misses(header.columns, expected_columns)):
        return
    (column, expected), *other_pairs = [
        (replace_unprintable(old), new) for old, new in near_misses.items()
    ]
    other_renames = "".join(f', and "{old}" to "{new}"' for old, new in other_pairs)
    raise NearMissColumnError(
        f'{source} has a column "{column}" but no column "{expected}".\n'
        f'Rename it to "{expected}"{other_renames}. A column of other data needs an unrelated name.'
    )


def _get_column_name(cell: str, canonical_names: Mapping[str, str]) -> str:
    """Return the expected name that differs from `cell` only in case and separators, if any."""
    name = re.sub(r"[\s_-]+", "_", cell.strip().strip('\ufeff"').strip().casefold())
    return canonical_names.get(strip_separators(name), name)


def _is_header(cells: list[str], header: Header) -> bool:
    # Comparing the first characters rejects most rows cheaply.
    has_same_initial = cells[0][:1].lower() == header.columns[0][:1]
    return (
        has_same_initial
        and len(cells) == len(header.columns)
        and all(map(eq, map(strip_separators, cells), map(strip_separators, header.columns)))
    )


def _iter_records(text: str, source: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    lines = islice(io.StringIO(text, None), header.line_number, None)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    line_number = header.line_number + 1
    try:
        for cells in reader:
            yield line_number, [cell.strip() for cell in cells]
            line_number = header.line_number + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{source}, line {line_number}: {error}. Check its quotation marks."
        ) from error
