"""Parsing of stops.txt."""

import re
from zoneinfo import ZoneInfo

from voicebot.common.tables import Row
from voicebot.transit.gtfs import fields
from voicebot.transit.gtfs.fields import FeedWarnings
from voicebot.transit.gtfs.informational import (
    parse_optional_cell,
    parse_tristate,
    read_extended_rows,
)
from voicebot.transit.gtfs.source import FeedSource
from voicebot.transit.gtfs.translations import Translations
from voicebot.transit.places.place import Stop
from voicebot.transit.timetable import ALLOWED

_OPTIONAL_COLUMNS = ("stop_lat", "stop_lon", "parent_station", "stop_timezone")
_INFORMATIONAL_COLUMNS = (
    *("stop_code", "tts_stop_name", "platform_code", "wheelchair_boarding", "zone_id"),
    "stop_desc",
    *("platform_name", "municipality"),  # extensions
)
# Other values of platform_name are lines or destinations, which do not identify a platform.
_PLATFORM_NAME_PATTERN = re.compile(
    r"(.* )?(track|platform|berth|bay|gate|lane|stand|dock) (\d{1,3}[a-z]?|[a-z]\d{0,2})",
    re.IGNORECASE,
)
_LOCALITY_PATTERN = re.compile(
    r"\b(?:[Ss]top|[Ss]tation) in ([A-Z][a-z]+(?: [A-Z][a-z]+)*+)(?!\.\s)"
)


def read_stops(
    source: FeedSource, zone: ZoneInfo, translations: Translations, warnings: FeedWarnings
) -> list[Stop]:
    columns = ("stop_id", "stop_name"), _OPTIONAL_COLUMNS, _INFORMATIONAL_COLUMNS
    table = read_extended_rows(source, "stops.txt", *columns, warnings)
    rows = fields.index_rows_by_id(table, "stop_id", warnings)
    stops = []
    for stop_id, row in rows.items():
        parent = rows.get(row["parent_station"])
        if row["parent_station"] and not parent:
            warnings.add_warning("parent stations that stops.txt lacks", row["parent_station"])
        station = parent or row
        name, spoken_name, other_names = _read_names(row, station, translations)
        position = _parse_coordinates(row) or _parse_coordinates(station) or (None, None)
        access = parse_optional_cell(row, "wheelchair_boarding", parse_tristate, warnings)
        if access == 0 or not row["wheelchair_boarding"]:
            # The station's own row gives the warning for an invalid value.
            access = parse_optional_cell(
                station, "wheelchair_boarding", parse_tristate, FeedWarnings()
            )
        # A station's time zone overrides its platforms', even if it is blank.
        stop_zone = parse_optional_cell(station, "stop_timezone", fields.parse_time_zone, warnings)
        stops.append(
            Stop(
                id=stop_id,
                name=name,
                latitude=position[0],
                longitude=position[1],
                parent_id=parent["stop_id"] if parent else None,
                code=_normalize_code(row["stop_code"]),
                spoken_name=spoken_name,
                other_names=other_names,
                platform=_read_platform(row, translations),
                locality=_read_locality(row) or _read_locality(station),
                wheelchair_boarding=access == ALLOWED if access else None,
                fare_zone=row["zone_id"] or station["zone_id"],
                time_zone=stop_zone.key if stop_zone and stop_zone.key != zone.key else "",
            )
        )
    return stops


def _read_names(
    row: Row, station: Row, translations: Translations
) -> tuple[str, str, tuple[str, ...]]:
    """Return the `name`, `spoken_name` and `other_names` of the stop in `row`."""

    def translate_name(column: str) -> tuple[str, str]:
        original = fields.sanitize_name(row[column])
        text = translations.translate("stops", column, row[column], row["stop_id"])
        if text == original and row["stop_name"] in ("", station["stop_name"]):
            value = row[column] or station[column]
            text = translations.translate("stops", column, value, station["stop_id"])
            return fields.sanitize_name(value), text
        return original, text

    original_name, name = translate_name("stop_name")
    original_spoken_name, spoken_name = translate_name("tts_stop_name")
    if name == original_name or not original_name:
        return name or fields.sanitize_name(row["stop_id"]), spoken_name, ()
    # An untranslated tts_stop_name pronounces the original name.
    return name, "" if spoken_name == original_spoken_name else spoken_name, (original_name,)


def _read_locality(row: Row) -> str:
    """Return the municipality, or the town of a stop_desc such as "Eastbound stop in Tigard"."""
    description = _LOCALITY_PATTERN.search(row["stop_desc"])
    return fields.sanitize_name(row["municipality"] or (description[1] if description else ""))


def _read_platform(row: Row, translations: Translations) -> str:
    if row["platform_code"]:
        code = translations.translate(
            "stops", "platform_code", row["platform_code"], row["stop_id"]
        )
        return _normalize_code(code)
    name = fields.sanitize_name(row["platform_name"]).rpartition(" - ")[2]
    return name if _PLATFORM_NAME_PATTERN.fullmatch(name) else ""


def _normalize_code(text: str) -> str:
    """Return the code without the ".0" that exports add to an integer column with blanks."""
    return fields.sanitize_name(re.sub(r"^(\d+)\.0$", r"\1", text))


def _parse_coordinates(row: Row) -> tuple[float, float] | None:
    if not (row["stop_lat"] and row["stop_lon"]):
        return None
    position = row.parse_float("stop_lat", -90, 90), row.parse_float("stop_lon", -180, 180)
    return position if any(position) else None  # feeds write 0, 0 for "unknown"
