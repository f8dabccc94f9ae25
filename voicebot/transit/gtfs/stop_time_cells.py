"""Columnar reading of stop_times.txt, the largest GTFS table."""

import re
import signal
import sys
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from voicebot.common.column_names import strip_separators
from voicebot.common.errors import InputError
from voicebot.common.tables import Row, find_header
from voicebot.transit.arrays import IntArray
from voicebot.transit.gtfs import fields
from voicebot.transit.gtfs.fields import FeedWarnings
from voicebot.transit.gtfs.informational import select_usable_columns
from voicebot.transit.gtfs.source import FeedSource

if sys.platform != "win32":
    # Importing Polars sets SA_RESTART on SIGINT, after which Ctrl-C cannot interrupt input().
    signal.siginterrupt(signal.SIGINT, True)

MAX_STOP_TIMES = 60_000_000
FILENAME = "stop_times.txt"
_REQUIRED_COLUMNS = ("trip_id", "arrival_time", "departure_time", "stop_id", "stop_sequence")
DISTANCE_COLUMN = "shape_dist_traveled"
ON_DEMAND_COLUMNS = ("start_pickup_drop_off_window", "location_id", "location_group_id")
_OPTIONAL_COLUMNS = ("pickup_type", "drop_off_type", DISTANCE_COLUMN, *ON_DEMAND_COLUMNS)
HEADSIGN_COLUMN = "stop_headsign"


def read_cells(source: FeedSource, warnings: FeedWarnings) -> pl.DataFrame:
    """Return the text of every known column, null where absent, and each row's `line` number."""
    text = source.read_file_text(FILENAME)
    if max(text.count("\n"), text.count("\r")) > MAX_STOP_TIMES:
        raise InputError(
            f"{FILENAME} has over {MAX_STOP_TIMES:,} rows. Use a smaller region's feed."
        )
    header = find_header(text, FILENAME, _REQUIRED_COLUMNS, _OPTIONAL_COLUMNS)
    columns = [*_REQUIRED_COLUMNS, *_OPTIONAL_COLUMNS]
    columns += select_usable_columns(header, FILENAME, columns, [HEADSIGN_COLUMN], warnings)
    *header_lines, body = re.split(r"\r\n|\r|\n", text + "\n", maxsplit=header.line_number)
    del text
    if "\n" not in body[:-1]:
        body = body.replace("\r", "\n")
    canonical_names = {strip_separators(column): column for column in columns}
    names = [
        canonical_names.get(strip_separators(column), f"_{i}")
        for i, column in enumerate(header.columns)
    ]
    # An extra column detects rows with more cells than the header.
    data = (header.separator.join([*names, "extra\n"]) + body).encode()
    del body
    present_columns = [name for name in columns if name in names]
    cells = _parse_csv(data, header.separator, present_columns, warnings)
    cells = cells.with_row_index("line", offset=len(header_lines) + 1).with_columns(
        pl.lit(None, pl.String).alias(name)
        for name in (*_OPTIONAL_COLUMNS, HEADSIGN_COLUMN)
        if name not in cells.columns
    )
    for line in cells.filter(pl.col("extra").str.strip_chars() != "")["line"][:1]:
        raise Row(FILENAME, line, {}).make_error(
            "there are more cells than columns. Remove the extra cells."
        )
    return cells.filter(
        ~(_is_blank_or_header(cells["trip_id"]) & _is_blank_or_header(cells["stop_id"]))
    )


def _parse_csv(
    data: bytes, separator: str, columns: Sequence[str], warnings: FeedWarnings
) -> pl.DataFrame:
    try:
        return pl.read_csv(
            data,
            separator=separator,
            columns=[*columns, "extra"],
            infer_schema=False,
            schema_overrides={name: pl.Categorical for name in columns if name != DISTANCE_COLUMN},
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        if HEADSIGN_COLUMN not in columns:
            raise InputError(
                f"{FILENAME} is not a CSV table. Check its quotation marks."
            ) from error
    warnings.add_warning("columns with invalid quotation marks, which are ignored", HEADSIGN_COLUMN)
    other_columns = [name for name in columns if name != HEADSIGN_COLUMN]
    return _parse_csv(data, separator, other_columns, warnings)


def _is_blank_or_header(ids: pl.Series) -> pl.Series:
    """Return a mask of the cells that belong to an empty row or a repeated header."""
    distinct = ids.unique().drop_nulls().to_list()
    filler_values = [text for text in distinct if text.strip().lower() in ("", ids.name)]
    return ids.is_null() | ids.is_in(filler_values)


def parse_column(cells: pl.DataFrame, column: str, parse: Callable[[str], int]) -> IntArray:
    """Return `column` parsed by `parse`, which is called only once per distinct value."""
    series = cells[column].cast(pl.Categorical).fill_null("")
    codes = series.to_physical().to_numpy()
    first_rows = series.arg_unique().to_numpy()
    values = np.zeros(codes.max(initial=0) + 1, np.int64)
    values[codes[first_rows]] = [
        fields.parse_cell(Row(FILENAME, line, {column: _unquote(text.strip())}), column, parse)
        for line, text in zip(cells["line"][first_rows], series[first_rows].to_list(), strict=True)
    ]
    return np.asarray(values[codes])


def _unquote(text: str) -> str:
    """Remove the quotation marks that Polars keeps if a space precedes the cell."""
    return text[1:-1].replace('""', '"') if text.startswith('"') and text.endswith('"') else text
