"""The output of an experiment: tables, plots, and the settings that produced them."""

import io
import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure

from voicebot.common.atomic import write_atomically
from voicebot.common.statistics import compute_margin_of_error
from voicebot.common.table_output import Cell, Table

FORMAT_VERSION = 1
_RESULTS_FILE_NAME = "results.json"
Row = Mapping[str, Cell]


@dataclass(frozen=True)
class Results:
    settings: Mapping[str, Any]
    tables: Sequence[Table]  # the first is the one that --json prints
    summary_tables: Sequence[Table]  # condensed to fit a terminal
    plots: Mapping[str, Figure]
    notes: Sequence[str]

    def write_and_print(
        self, directory: Path, as_json: bool, check_output: Callable[[Path], None]
    ) -> None:
        """Write and print the results, if `check_output` accepts every file that would change."""
        changed_files = {
            path: content
            for name, content in self._render_files().items()
            if not (path := directory / name).is_file() or path.read_bytes() != content
        }
        for path in changed_files:
            check_output(path)
        for path, content in changed_files.items():
            write_atomically(path, content)
        for table in self.tables[:1] if as_json else self.summary_tables:
            table.print_rows(as_json)
        print(*self.notes, f"Tables, plots and settings: {directory}", sep="\n", file=sys.stderr)

    def _render_files(self) -> dict[str, bytes]:
        record = {
            "format": FORMAT_VERSION,
            "voicebot": version("voicebot"),
            "settings": self.settings,
            "notes": self.notes,
            "tables": {table.name: table.rows for table in self.tables},
        }
        names = list_output_names((table.name for table in self.tables), self.plots)
        contents = [
            json.dumps(record, indent=1, default=str).encode(),
            *(table.to_csv().encode() for table in self.tables),
            *map(_render_png, self.plots.values()),
        ]
        return dict(zip(names, contents, strict=True))


def list_output_names(table_names: Iterable[str], plot_names: Iterable[str]) -> list[str]:
    return [
        _RESULTS_FILE_NAME,
        *(f"{name}.csv" for name in table_names),
        *(f"{name}.png" for name in plot_names),
    ]


def _render_png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=90)
    return buffer.getvalue()


def summarize_metric(name: str, values: Sequence[float]) -> dict[str, Cell]:
    return {name: fmean(values), f"{name}_margin": compute_margin_of_error(values)}


def format_metric(row: Row, name: str, digits: int) -> str:
    """Return metric `name` with its margin of error, and an asterisk if p < 0.05."""
    margin, p_value = row.get(f"{name}_margin"), row.get(f"{name}_p")
    interval = "" if margin is None else f"±{margin:.{digits}f}"
    marker = "*" if isinstance(p_value, float) and p_value < 0.05 else ""
    return f"{row[name]:.{digits}f}{interval}{marker}"
