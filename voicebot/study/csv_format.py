"""CSV formatting for R, pandas and spreadsheets."""

import re
from collections.abc import Iterable, Sequence

_FORMULA_PATTERN = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")


def format_csv(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Return `rows` as CSV text, with an apostrophe before strings that resemble formulas.

    Strings are always quoted, to prevent splitting at semicolons. None is unquoted, so that it
    reads as a missing value. The csv module supports this only from Python 3.12.
    """
    lines = [",".join(columns), *(",".join(map(_format_cell, row)) for row in rows), ""]
    return "\n".join(lines).encode(errors="replace").decode()


def _format_cell(value: object) -> str:
    if isinstance(value, str):
        prefix = "'" if _FORMULA_PATTERN.match(value) else ""
        return '"' + prefix + value.replace('"', '""') + '"'
    return "" if value is None else str(int(value) if isinstance(value, bool) else value)
