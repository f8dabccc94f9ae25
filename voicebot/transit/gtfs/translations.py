"""The English rows of translations.txt."""

import re
from collections.abc import Iterator
from contextlib import suppress

from voicebot.transit.gtfs import fields
from voicebot.transit.gtfs.fields import FeedWarnings
from voicebot.transit.gtfs.informational import read_informational_file
from voicebot.transit.gtfs.source import FeedSource

_KEY_COLUMNS = ("table_name", "field_name", "record_id", "record_sub_id", "field_value")
# Feeds that predate the standard have `trans_id`, which is the original text, and `lang`.
_COLUMNS = (*_KEY_COLUMNS, "language", "trans_id", "lang")
_ENGLISH_PATTERN = re.compile(r"eng?([-_].*)?", re.IGNORECASE)


class Translations:
    def __init__(self, source: FeedSource, warnings: FeedWarnings) -> None:
        self._by_record: dict[tuple[str, str, str, str], str] = {}
        self._by_value: dict[tuple[str, str, str], str] = {}
        rows = read_informational_file(
            source, "translations.txt", ["translation"], _COLUMNS, warnings
        )
        # Sorting puts "en" before regional variants such as "en-GB".
        for row in sorted(rows or (), key=lambda row: len(row["language"])):
            text = fields.sanitize_name(row["translation"])
            language = row["language"] or row["lang"]
            if not text or (language and not _ENGLISH_PATTERN.fullmatch(language)):
                continue
            table, field = row["table_name"].lower().removesuffix(".txt"), row["field_name"].lower()
            if language and row["trans_id"]:
                self._by_value.setdefault(("", "", row["trans_id"]), text)
            elif not (language and table and field):
                warnings.add_warning(
                    "translations with no language, table or field", f"line {row.line_number}"
                )
            elif row["field_value"] and not row["record_id"]:
                self._by_value.setdefault((table, field, row["field_value"]), text)
            else:
                sub_id = row["record_sub_id"] if table == "stop_times" else ""
                self._by_record.setdefault((table, field, row["record_id"], sub_id), text)

    def translate(self, table: str, field: str, value: str, record_id: str = "") -> str:
        """Return the English translation of `value`, or else `value`, as a sanitized name."""
        return (
            self._by_record.get((table, field, record_id, ""))
            or self._by_value.get((table, field, value))
            or self._by_value.get(("", "", value))
            or fields.sanitize_name(value)
        )

    def iter_stop_headsigns(self) -> Iterator[tuple[str, int, str]]:
        """Yield the trip id, stop sequence and text of each stop_headsign translated by record."""
        for (table, field, trip_id, sequence), text in self._by_record.items():
            if (table, field) == ("stop_times", "stop_headsign"):
                with suppress(ValueError):
                    yield trip_id, fields.parse_unsigned_integer(sequence), text
