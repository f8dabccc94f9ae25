"""Parsing of routes.txt, and of the direction names in two common extension files."""

import re
from collections.abc import Sequence

from voicebot.transit.gtfs import fields
from voicebot.transit.gtfs.fields import FeedWarnings
from voicebot.transit.gtfs.informational import (
    parse_optional_cell,
    read_extended_rows,
    read_informational_file,
)
from voicebot.transit.gtfs.source import FeedSource
from voicebot.transit.gtfs.translations import Translations
from voicebot.transit.route import Agency, Route, Vehicle

_NAME_COLUMNS = ("route_short_name", "route_long_name")
_INFORMATIONAL_COLUMNS = ("agency_id", "route_type", "route_color", "network_id")
_DIRECTION_COLUMNS = {"directions.txt": "direction", "route_directions.txt": "direction_name"}
_VEHICLE_BY_TYPE = {
    0: Vehicle.TRAM,
    1: Vehicle.SUBWAY,
    2: Vehicle.RAIL,
    3: Vehicle.BUS,
    4: Vehicle.FERRY,
    5: Vehicle.CABLE_TRAM,
    6: Vehicle.AERIAL_LIFT,
    7: Vehicle.FUNICULAR,
    11: Vehicle.TROLLEYBUS,
    12: Vehicle.MONORAIL,
    405: Vehicle.MONORAIL,
    1701: Vehicle.CABLE_TRAM,
}
# Extended route types come in blocks of 100.
_VEHICLE_BY_EXTENDED_TYPE = {
    **dict.fromkeys((100, 300), Vehicle.RAIL),
    **dict.fromkeys((200, 700), Vehicle.BUS),
    **dict.fromkeys((400, 500, 600), Vehicle.SUBWAY),
    **dict.fromkeys((1000, 1200), Vehicle.FERRY),
    **dict.fromkeys((1100, 1500, 1600, 1700), Vehicle.OTHER),  # such as aircraft and taxis
    800: Vehicle.TROLLEYBUS,
    900: Vehicle.TRAM,
    1300: Vehicle.AERIAL_LIFT,
    1400: Vehicle.FUNICULAR,
}
parse_direction = fields.make_enum_parser(0, 1)


def read_routes(
    source: FeedSource,
    agencies: Sequence[Agency],
    translations: Translations,
    warnings: FeedWarnings,
) -> tuple[list[Route], dict[str, str]]:
    """Return the routes in file order, and the network_id of those that have one, by route id."""
    columns = ["route_id"], _NAME_COLUMNS, _INFORMATIONAL_COLUMNS
    table = read_extended_rows(source, "routes.txt", *columns, warnings)
    rows = fields.index_rows_by_id(table, "route_id", warnings)
    agency_indices = {agency.id: index for index, agency in enumerate(agencies)}
    direction_names = _read_direction_names(source, translations, warnings)
    routes = []
    for route_id, row in rows.items():
        short_name, long_name = (
            translations.translate("routes", column, row[column], route_id)
            for column in _NAME_COLUMNS
        )
        if len(agencies) > 1 and row["agency_id"] not in agency_indices:
            warnings.add_warning("routes with an agency_id that agency.txt lacks", route_id)
        vehicle = parse_optional_cell(row, "route_type", _parse_vehicle, warnings)
        routes.append(
            Route(
                id=route_id,
                name=short_name or long_name or fields.sanitize_name(route_id),
                long_name=long_name,
                vehicle=vehicle or Vehicle.OTHER,
                agency_index=agency_indices.get(row["agency_id"], 0),
                color=parse_optional_cell(row, "route_color", _parse_color, warnings) or "",
                direction_names=(
                    direction_names.get((route_id, 0), ""),
                    direction_names.get((route_id, 1), ""),
                ),
            )
        )
    return routes, {key: row["network_id"] for key, row in rows.items() if row["network_id"]}


def _read_direction_names(
    source: FeedSource, translations: Translations, warnings: FeedWarnings
) -> dict[tuple[str, int], str]:
    """Return the direction names, by route id and direction_id."""
    names: dict[tuple[str, int], str] = {}
    for filename, column in _DIRECTION_COLUMNS.items():
        required = ["route_id", "direction_id", column]
        for row in read_informational_file(source, filename, required, (), warnings) or ():
            direction = parse_optional_cell(row, "direction_id", parse_direction, warnings)
            if direction is not None and row[column]:
                name = translations.translate(filename.removesuffix(".txt"), column, row[column])
                names.setdefault((row["route_id"], direction), name)
    return names


def get_vehicle(route_type: int) -> Vehicle | None:
    extended_type = route_type - route_type % 100
    return _VEHICLE_BY_TYPE.get(route_type) or _VEHICLE_BY_EXTENDED_TYPE.get(extended_type)


def _parse_vehicle(text: str) -> Vehicle:
    if vehicle := get_vehicle(fields.parse_unsigned_integer(text)):
        return vehicle
    raise ValueError("a basic or extended route type")


def _parse_color(text: str) -> str:
    if not (match := re.fullmatch(r"#?([0-9A-F]{6})", text.upper())):
        raise ValueError("six hexadecimal digits")
    return match[1]
