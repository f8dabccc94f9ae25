"""Parsing of trips.txt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from voicebot.common.errors import InputError
from voicebot.common.tables import Row
from voicebot.transit.arrays import IntArray
from voicebot.transit.gtfs import fields
from voicebot.transit.gtfs.fields import FeedWarnings
from voicebot.transit.gtfs.informational import (
    parse_optional_cell,
    parse_tristate,
    read_extended_rows,
)
from voicebot.transit.gtfs.routes import parse_direction
from voicebot.transit.gtfs.source import FeedSource
from voicebot.transit.timetable import NO_INFORMATION, UNKNOWN

_REQUIRED_COLUMNS = ("route_id", "service_id", "trip_id")
_INFORMATIONAL_COLUMNS = (
    *("trip_headsign", "direction_id", "block_id", "wheelchair_accessible", "bikes_allowed"),
)


@dataclass(frozen=True)
class TripTable:
    """The columns of trips.txt. `route` and `service` are indices."""

    ids: list[str]
    headsigns: list[str]  # not yet translated or sanitized
    route: IntArray
    service: IntArray
    direction: IntArray
    wheelchair: IntArray
    bicycle: IntArray
    block: IntArray


def read_trips(
    source: FeedSource, route_ids: Sequence[str], warnings: FeedWarnings
) -> tuple[TripTable, list[str]]:
    """Return the trips on `route_ids`, and the service ids that they use."""
    table = read_extended_rows(
        source, "trips.txt", _REQUIRED_COLUMNS, (), _INFORMATIONAL_COLUMNS, warnings
    )
    route_indices = {route: i for i, route in enumerate(route_ids)}
    rows: list[Row] = []
    for row in fields.index_rows_by_id(table, "trip_id", warnings).values():
        if row["route_id"] in route_indices:
            rows.append(row)
        else:
            warnings.add_warning("trips with a route_id that routes.txt lacks", row["route_id"])
    if not rows:
        raise InputError("trips.txt has no trip on a route of routes.txt. Pass a complete feed.")

    def parse_column(column: str, parse: Callable[[str], int], default: int) -> IntArray:
        cached_parse = cache(parse)
        values = (parse_optional_cell(row, column, cached_parse, warnings) for row in rows)
        return np.array([default if value is None else value for value in values], np.int64)

    services: dict[str, int] = {}
    blocks: dict[str, int] = {}
    trips = TripTable(
        ids=[row["trip_id"] for row in rows],
        headsigns=[row["trip_headsign"] for row in rows],
        route=np.array([route_indices[row["route_id"]] for row in rows], np.int64),
        service=np.array(
            [services.setdefault(row["service_id"], len(services)) for row in rows], np.int64
        ),
        direction=parse_column("direction_id", parse_direction, UNKNOWN),
        wheelchair=parse_column("wheelchair_accessible", parse_tristate, NO_INFORMATION),
        bicycle=parse_column("bikes_allowed", parse_tristate, NO_INFORMATION),
        block=parse_column("block_id", lambda text: blocks.setdefault(text, len(blocks)), UNKNOWN),
    )
    return trips, list(services)
