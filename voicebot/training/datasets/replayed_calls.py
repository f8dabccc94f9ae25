"""The table of simulated spoken calls that were run through the full speech pipeline.

Collecting them takes many minutes and needs Piper, so their exchanges are bundled. The recipes add
them to the calls whose recognition is only simulated.
"""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from voicebot.common.atomic import write_atomically
from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.common.table_output import format_csv
from voicebot.common.tables import read_table
from voicebot.simulation.rating import AnnotatedExchange
from voicebot.training.datasets.exchange_table import EXCHANGE_COLUMNS, FLAG_COLUMNS, parse_exchange

REPLAYED_CALLS_PATH = ASSETS_DIRECTORY / "callers" / "replayed.csv"
_COLUMNS = ("call", *EXCHANGE_COLUMNS, *FLAG_COLUMNS, "text", "misunderstood", "annoyed")


def write_replayed_calls(calls: Sequence[Sequence[AnnotatedExchange]], path: Path) -> None:
    rows = [
        {"call": str(call_number)} | _convert_to_row(turn)
        for call_number, call in enumerate(calls, 1)
        for turn in call
    ]
    cells = ([_format_cell(row[column]) for column in _COLUMNS] for row in rows)
    write_atomically(path, format_csv(_COLUMNS, cells))


def _format_cell(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.3g}"


def _convert_to_row(turn: AnnotatedExchange) -> dict[str, str | float]:
    return {
        "status": turn.exchange.status,
        "confidence": turn.exchange.confidence,
        "activity": turn.exchange.activity,
        "reprompt": turn.exchange.reprompt,
        "barge_in": turn.exchange.barge_in,
        "button": turn.exchange.button,
        "asked_to_repeat": turn.exchange.asked_to_repeat,
        "start_over": turn.exchange.start_over,
        "text": turn.exchange.text,
        "misunderstood": turn.misunderstood,
        "annoyed": turn.annoyed,
    }


def read_replayed_calls(path: Path = REPLAYED_CALLS_PATH) -> list[list[AnnotatedExchange]]:
    return [
        [
            AnnotatedExchange(
                parse_exchange(row, row["text"]),
                misunderstood=row["misunderstood"] == "1",
                annoyed=row["annoyed"] == "1",
            )
            for row in rows
        ]
        for _, rows in groupby(read_table(path, _COLUMNS), lambda row: row["call"])
    ]
