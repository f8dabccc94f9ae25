"""Lenient reading of informational files and columns, which trip planning can do without.

A fault in them is a warning and an unknown value, never a reason to reject the feed.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from voicebot.common.column_names import find_near_misses, strip_separators
from voicebot.common.errors import InputError
from voicebot.common.tables import Header, Row, find_header, parse_table
from voicebot.transit.gtfs import fields
from voicebot.transit.gtfs.fields import FeedWarnings
from voicebot.transit.gtfs.source import FeedSource

Value = TypeVar("Value")

# What database and spreadsheet exports write for a missing value.
NULL_MARKERS = frozenset({"NULL", "null", "NaN", "nan", "N/A", "n/a", "#N/A", "\\N"})
parse_tristate = fields.make_enum_parser(0, 1, 2)  # no information, allowed, not allowed


def read_extended_rows(
    source: FeedSource,
    name: str,
    required: Sequence[str],
    optional: Sequence[str],
    informational: Sequence[str],
    warnings: FeedWarnings,
) -> Iterator[Row]:
    """Yield the rows of `FeedSource.read_rows`, with the `informational` columns added.

    A null marker in one of those reads as blank.
    """
    if not (text := source.read_table_text(name)):
        return
    header = find_header(text, name, required, optional)
    usable = select_usable_columns(header, name, (*required, *optional), informational, warnings)
    has_repeated_columns = len(usable) < len(informational)
    for row in parse_table(text, name, required, (*optional, *usable), ignore_near_misses=True):
        if has_repeated_columns or not NULL_MARKERS.isdisjoint(row.cells.values()):
            blank_cells = {
                column: ""
                for column in informational
                if column not in usable or row[column] in NULL_MARKERS
            }
            row = replace(row, cells={**row.cells, **blank_cells})
        yield row


def select_usable_columns(
    header: Header,
    filename: str,
    essential: Sequence[str],
    informational: Sequence[str],
    warnings: FeedWarnings,
) -> list[str]:
    """Return the `informational` columns that are not repeated, and warn of near-misses."""
    canonical_names = {strip_separators(column): column for column in informational}
    counts = Counter(
        canonical_names.get(strip_separators(column), column)
        for column in header.columns
        if column not in essential
    )
    for column, expected in find_near_misses(list(counts), informational).items():
        warnings.add_warning(f"ignored columns of {filename} that resemble {expected}", column)
    for column in informational:
        if counts[column] > 1:
            warnings.add_warning(f"repeated columns of {filename}, which are ignored", column)
    return [column for column in informational if counts[column] <= 1]


def read_informational_file(
    source: FeedSource,
    name: str,
    required: Sequence[str],
    optional: Sequence[str],
    warnings: FeedWarnings,
) -> list[Row] | None:
    """Return the rows of `name`: none if it is absent, and None if it is unreadable."""
    try:
        return list(source.read_rows(name, required, optional))
    except InputError as error:
        warnings.add_warning("unreadable optional files, which are ignored", str(error))
        return None


def parse_optional_cell(
    row: Row, column: str, parse: Callable[[str], Value], warnings: FeedWarnings
) -> Value | None:
    """Return the parsed cell, or None if it is blank or invalid."""
    if not (text := row[column]):
        return None
    try:
        return parse(text)
    except ValueError:
        warnings.add_warning(f"invalid values of {column}, read as unknown", text)
        return None
