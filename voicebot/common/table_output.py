"""Output of result tables to the terminal, as JSON Lines and as CSV."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

Cell = str | float | None


@dataclass(frozen=True)
class Table:
    name: str  # the stem of the CSV file, and the "table" key of the JSON lines
    title: str
    rows: Sequence[Mapping[str, Cell]]  # all with the same keys

    def select_column(self, name: str, **filters: Cell) -> list[Any]:
        """Return column `name` of the rows that match every value in `filters`."""
        return [row[name] for row in self.rows if filters.items() <= row.items()]

    def print_rows(self, as_json: bool = False) -> None:
        if as_json:
            for row in self.rows:
                print(json.dumps({"table": self.name, **row}, allow_nan=False), flush=True)
            return
        table = rich.table.Table(box=rich.box.SIMPLE_HEAD)
        for column, cell in self.rows[0].items():
            alignment: rich.console.JustifyMethod = "left" if isinstance(cell, str) else "right"
            table.add_column(Text(column.replace("_", " ")), justify=alignment, overflow="fold")
        for row in self.rows:
            table.add_row(*(Text(_format_cell(cell)) for cell in row.values()))
        Console().print(Text(self.title, "bold"), table)

    def to_csv(self) -> str:
        columns = list(self.rows[0])
        return format_csv(columns, ([row[column] for column in columns] for row in self.rows))


def format_csv(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Return CSV text with a header row and LF line endings. None becomes an empty cell."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows([columns, *rows])
    return buffer.getvalue()


def _format_cell(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.1e}" if 0 < abs(cell) < 0.001 else f"{cell:.3f}"
    return "-" if cell is None else str(cell)
