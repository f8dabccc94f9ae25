"""Serialization of a timetable to an index file, which loads faster than the feed."""

import hashlib
from dataclasses import replace
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from voicebot.transit.array_file import Arrays, UnreadableFileError, load_archive, save_archive
from voicebot.transit.fare_tables import (
    ClassRule,
    FareClass,
    FareTables,
    JoinRule,
    LegRule,
    TransferRule,
)
from voicebot.transit.places.place import Stop
from voicebot.transit.route import Agency, Route, Vehicle
from voicebot.transit.service_range import find_service_range
from voicebot.transit.timetable import (
    NO_INFORMATION,
    UNKNOWN,
    Calendar,
    Patterns,
    Timetable,
    Transfers,
    Trips,
)

FORMAT_VERSION = 2
# The modules that determine an index's content, as glob patterns in the package.
IMPORTER_FILES = (
    "transit/gtfs/*.py",
    *("transit/index_file.py", "transit/service_range.py", "transit/timetable.py"),
    *("transit/fare_tables.py", "transit/route.py", "transit/places/place.py"),
    *("common/tables.py", "common/column_names.py", "common/text_files.py"),
    "text/normalization.py",
)

# The stored name of each array, by `Timetable` attribute and field.
_ARRAY_KEYS = {
    "patterns": {
        "pattern_stop_node": "call_node",
        "pattern_stop_route": "call_route",
        "pickup_allowed": "call_boards",
        "drop_off_allowed": "call_alights",
        "pickup_requires_booking": "call_books_on",
        "drop_off_requires_booking": "call_books_off",
        "pattern_stop_first_run": "call_first_run",
        "pattern_stop_run_count": "call_runs",
        "arrivals": "arrivals",
        "departures": "departures",
        "trip_instance_trip": "run_trip",
        "trip_instance_service": "run_service",
        "pattern_stop_headsign": "headsign",
        "pattern_stop_sequence": "sequence",
        "pickup_on_request": "pickup_on_request",
        "drop_off_on_request": "drop_off_on_request",
        "trip_instance_headway_s": "run_headway_s",
    },
    "transfers": {name: name for name in ("node_stop", "from_node", "to_node", "seconds")},
    "trips": {name: name for name in ("direction", "wheelchair", "bicycle", "block", "links")},
    "calendar": {
        name: name
        for name in (
            *("weekdays", "starts", "ends"),
            *("exception_service", "exception_day", "exception_adds"),
        )
    },
}


class VersionMismatchError(UnreadableFileError):
    """The index file is intact, but its version is neither 1 nor FORMAT_VERSION."""


@cache
def hash_importer() -> str:
    """Return a hash of the importer's code. An index with another hash is outdated."""
    package = Path(__file__).parents[1]
    files = sorted(path for pattern in IMPORTER_FILES for path in package.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:32]


def save_index(timetable: Timetable, path: Path) -> None:
    metadata = {
        "version": FORMAT_VERSION,
        "name": timetable.name,
        "identity": timetable.content_hash,
        "zone": timetable.zone.key,
        "stops": [_serialize_stop(stop) for stop in timetable.stops],
        "unserved_stops": [_serialize_stop(stop) for stop in timetable.unserved_stops],
        "routes": [_serialize_route(route) for route in timetable.routes],
        "trip_ids": timetable.trip_ids,
        "skipped": timetable.skipped_summary,
        "importer": hash_importer(),
        "agencies": [[agency.id, agency.name, agency.phone] for agency in timetable.agencies],
        "headsigns": timetable.headsigns,
        "date_range": [day.isoformat() for day in timetable.calendar.date_range],
        "fares": _serialize_fares(timetable.fares),
    }
    arrays: Arrays = {
        f"{group}.{key}": getattr(getattr(timetable, group), field)
        for group, keys in _ARRAY_KEYS.items()
        for field, key in keys.items()
    }
    save_archive(path, metadata, arrays)


def load_index(path: Path) -> Timetable:
    return load_index_with_importer(path)[0]


def load_index_with_importer(path: Path) -> tuple[Timetable, str | None]:
    """Return the timetable, and the `hash_importer` value of the code that wrote it."""
    metadata, arrays = load_archive(path)
    try:
        if metadata["version"] == 1:
            return _build_version_1_timetable(metadata, arrays), None
        if metadata["version"] != FORMAT_VERSION:
            raise VersionMismatchError(path)
        return _build_timetable(metadata, arrays), metadata["importer"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise UnreadableFileError(path) from error


def _build_timetable(metadata: dict[str, Any], arrays: Arrays) -> Timetable:
    def get_arrays(group: str) -> dict[str, Any]:
        return {field: arrays[f"{group}.{key}"] for field, key in _ARRAY_KEYS[group].items()}

    first_day, last_day = map(date.fromisoformat, metadata["date_range"])
    return Timetable(
        name=metadata["name"],
        content_hash=metadata["identity"],
        zone=ZoneInfo(metadata["zone"]),
        stops=tuple(map(_deserialize_stop, metadata["stops"])),
        unserved_stops=tuple(map(_deserialize_stop, metadata.get("unserved_stops", ()))),
        routes=tuple(map(_deserialize_route, metadata["routes"])),
        trip_ids=tuple(metadata["trip_ids"]),
        skipped_summary=metadata["skipped"],
        patterns=Patterns(**get_arrays("patterns")),
        transfers=Transfers(**get_arrays("transfers")),
        calendar=Calendar(**get_arrays("calendar"), date_range=(first_day, last_day)),
        trips=Trips(**get_arrays("trips")),
        headsigns=tuple(metadata["headsigns"]),
        agencies=tuple(Agency(*row) for row in metadata["agencies"]),
        fares=_deserialize_fares(metadata["fares"]),
    )


def _build_version_1_timetable(metadata: dict[str, Any], arrays: Arrays) -> Timetable:
    """Return the timetable of a version 1 index, in which all later fields are unknown."""
    pattern_stop_count, trip_count = len(arrays["patterns.call_node"]), len(metadata["trip_ids"])
    flags = ("call_books_on", "call_books_off", "pickup_on_request", "drop_off_on_request")
    default_arrays = {
        **{f"patterns.{key}": np.zeros(pattern_stop_count, bool) for key in flags},
        "patterns.headsign": np.zeros(pattern_stop_count, np.int64),
        "patterns.sequence": np.full(pattern_stop_count, UNKNOWN),
        "patterns.run_headway_s": np.zeros_like(arrays["patterns.run_trip"]),
        "trips.direction": np.full(trip_count, UNKNOWN),
        "trips.wheelchair": np.full(trip_count, NO_INFORMATION),
        "trips.bicycle": np.full(trip_count, NO_INFORMATION),
        "trips.block": np.full(trip_count, UNKNOWN),
        "trips.links": np.zeros((0, 3), np.int64),
    }
    metadata = metadata | {
        "stops": [_serialize_stop(Stop(*row)) for row in metadata["stops"]],
        "routes": [
            _serialize_route(Route(name, name, vehicle=Vehicle.OTHER))
            for name in metadata["routes"]
        ],
        "agencies": [["", metadata["name"]]],
        "headsigns": [""],
        "date_range": [date.min.isoformat(), date.max.isoformat()],
        "fares": _serialize_fares(FareTables()),
    }
    timetable = _build_timetable(metadata, {**default_arrays, **arrays})
    date_range = find_service_range(timetable.calendar, timetable.patterns.trip_instance_service)
    calendar = replace(timetable.calendar, date_range=date_range)
    return replace(timetable, calendar=calendar, has_legacy_format=True)


def _serialize_stop(stop: Stop) -> list[object]:
    return [
        *(stop.id, stop.name, stop.latitude, stop.longitude, stop.parent_id),
        *(stop.code, stop.spoken_name, stop.other_names, stop.platform, stop.locality),
        *(stop.wheelchair_boarding, stop.fare_zone, stop.time_zone),
    ]


def _deserialize_stop(row: list[Any]) -> Stop:
    row[7] = tuple(row[7])  # other_names
    return Stop(*row)


def _serialize_route(route: Route) -> list[object]:
    return [
        *(route.id, route.name, route.long_name, route.vehicle.value),
        *(route.agency_index, route.color, route.direction_names),
    ]


def _deserialize_route(row: list[Any]) -> Route:
    route_id, name, long_name, vehicle, agency_index, color, directions = row
    return Route(
        route_id, name, long_name, Vehicle(vehicle), agency_index, color, tuple(directions)
    )


def _serialize_fares(fares: FareTables) -> list[object]:
    return [
        *(fares.classes, fares.class_rules, fares.leg_rules, fares.transfer_rules),
        *(fares.join_rules, fares.route_networks, fares.stop_zones),
    ]


def _deserialize_fares(tables: list[Any]) -> FareTables:
    classes, class_rules, leg_rules, transfer_rules, join_rules, networks, zones = tables
    return FareTables(
        classes=tuple(map(FareClass._make, classes)),
        class_rules=tuple(map(ClassRule._make, class_rules)),
        leg_rules=tuple(map(LegRule._make, leg_rules)),
        transfer_rules=tuple(map(TransferRule._make, transfer_rules)),
        join_rules=tuple(map(JoinRule._make, join_rules)),
        route_networks=networks,
        stop_zones={stop_id: tuple(stop_zones) for stop_id, stop_zones in zones.items()},
    )
