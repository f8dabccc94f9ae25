"""Parsing of CSV tables of calls rated for Interaction Quality, with one row per exchange."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from voicebot.asr.recognition import Status
from voicebot.common.errors import InputError
from voicebot.common.tables import Row, read_table
from voicebot.estimators.exchange import Activity, Exchange
from voicebot.estimators.iq import MAX_IQ, MIN_IQ

T = TypeVar("T")
# An unrated exchange still contributes to the interaction parameters of later ones.
RatedCall = list[tuple[Exchange, int | None]]

FLAG_COLUMNS = ("barge_in", "button", "asked_to_repeat", "start_over")
EXCHANGE_COLUMNS = ("status", "confidence", "activity", "reprompt")

_STATUSES = {status.value: status for status in Status}
_ACTIVITIES = {activity.value: activity for activity in Activity}
_BOOLEAN_VALUES = {
    **dict.fromkeys(("1", "true", "yes", "y", "t", "1.0"), True),
    **dict.fromkeys(("0", "false", "no", "n", "f", "0.0", ""), False),
}


def read_exchange_table(path: Path) -> list[RatedCall]:
    return parse_rated_calls(
        read_table(path, ("call", "exchange", *EXCHANGE_COLUMNS, "iq"), FLAG_COLUMNS), path
    )


def parse_rated_calls(rows: list[Row], path: Path) -> list[RatedCall]:
    calls: dict[str, dict[int, tuple[Exchange, int | None]]] = defaultdict(dict)
    for row in rows:
        if empty_columns := [
            column for column in ("call", "status", "activity") if not row[column]
        ]:
            raise row.make_error(f"{empty_columns[0]} is empty. Fill it in.")
        call, exchange_number = calls[row["call"]], row.parse_integer("exchange", 0)
        if exchange_number in call:
            raise row.make_error(
                f'call "{row["call"]}" has exchange {exchange_number} twice. Remove one.'
            )
        exchange = parse_exchange(row)
        if exchange.status is Status.SUCCESS and not row["confidence"]:
            raise row.make_error(
                "status is success, but no confidence is set. Write one from 0 to 1."
            )
        call[exchange_number] = (
            exchange,
            row.parse_integer("iq", MIN_IQ, MAX_IQ) if row["iq"] else None,
        )
    if not any(row["iq"] for row in rows):
        raise InputError(f"{path} has no rated exchange. Fill in its iq column, from 1 to 5.")
    return [
        [call[exchange_number] for exchange_number in sorted(call)]
        for _, call in sorted(calls.items())
    ]


def parse_exchange(row: Row, text: str = "") -> Exchange:
    """Return the exchange in `row`. Empty cells default to an exchange without errors."""
    status = parse_choice(row, "status", _STATUSES) if row["status"] else Status.SUCCESS
    default_confidence = float(status is Status.SUCCESS)
    activity = parse_choice(row, "activity", _ACTIVITIES) if row["activity"] else Activity.STATEMENT
    return Exchange(
        activity=activity,
        status=status,
        confidence=row.parse_float("confidence", 0, 1) if row["confidence"] else default_confidence,
        text=text,
        reprompt=parse_choice(row, "reprompt", _BOOLEAN_VALUES),
        barge_in=parse_choice(row, "barge_in", _BOOLEAN_VALUES),
        button=parse_choice(row, "button", _BOOLEAN_VALUES),
        asked_to_repeat=parse_choice(row, "asked_to_repeat", _BOOLEAN_VALUES),
        start_over=parse_choice(row, "start_over", _BOOLEAN_VALUES),
    )


def parse_choice(row: Row, column: str, options: Mapping[str, T]) -> T:
    """Return the value in `options` for `row[column]`, ignoring case and word separators."""
    key = "_".join(row[column].casefold().replace("no-", "no ").split())
    if key not in options:
        canonical_names = {value: name for name, value in reversed(list(options.items()))}
        names = ", ".join(sorted(canonical_names.values()))
        raise row.make_error(f'{column} is "{row[column]}". Write one of {names}.')
    return options[key]
