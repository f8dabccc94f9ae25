"""Write the demo timetable from demo_network.toml: python -m scripts.make_demo_feed [DIR]"""

import csv
import math
import re
import sys
import tomllib
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from voicebot.common.paths import ASSETS_DIRECTORY

NETWORK_PATH = Path(__file__).with_name("demo_network.toml")
# Minutes after midnight, at a route's first stop.
FIRST_DEPARTURE_MINUTES = 5 * 60
EVENING_START_MINUTES = 21 * 60
LAST_DEPARTURE_MINUTES = 24 * 60 + 30
EVENING_HEADWAY_MINUTES = 30
KM_PER_DEGREE = (111.0, 84.6)  # north and east, at Pittsburgh
FIRST_STOP_CODE = 1001
AGENCY_PHONE = "412-555-0142"  # 555-01xx numbers are reserved for fiction

HEADERS = {
    "agency.txt": "agency_name,agency_url,agency_timezone,agency_phone",
    "calendar.txt": "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,"
    "start_date,end_date",
    "stops.txt": "stop_id,stop_name,stop_lat,stop_lon,stop_code,wheelchair_boarding",
    "routes.txt": "route_id,route_short_name,route_type",
    "trips.txt": "route_id,service_id,trip_id,trip_headsign,direction_id,"
    "wheelchair_accessible,bikes_allowed",
    "directions.txt": "route_id,direction_id,direction",
    "fare_attributes.txt": "fare_id,price,currency_type,payment_method,transfers,transfer_duration",
    "stop_times.txt": "trip_id,arrival_time,departure_time,stop_id,stop_sequence",
    "frequencies.txt": "trip_id,start_time,end_time,headway_secs,exact_times",
    "places.csv": "name,aliases,stops,latitude,longitude,radius_m,pronunciation",
}


def make_stop_id(name: str) -> str:
    return re.sub(r"\W+", "-", name.lower().replace("'", ""))


def format_gtfs_time(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}:00"


def estimate_ride_minutes(start: list[float], end: list[float], is_express: bool) -> int:
    """Return the ride time between two points. The first 3 km are slower, unless `is_express`."""
    km = math.hypot(*((a - b) * k for a, b, k in zip(start, end, KM_PER_DEGREE, strict=True)))
    urban_km = 0 if is_express else min(km, 3)
    return round(0.8 + 2.7 * urban_km + 1.5 * (km - urban_km))


def get_access_code(exceptions: dict[str, list[str]], name: str) -> int:
    """Return the GTFS code for a stop or route: 0 for no information, 1 for yes, 2 for no."""
    return 0 if name in exceptions["unknown"] else 2 if name in exceptions["no"] else 1


def name_direction(stop_names: list[str], stops: dict[str, list[float]]) -> str:
    """Return "Inbound" if the trip ends nearer to Downtown than it starts, else "Outbound"."""
    start, end = (math.dist(stops[stop_names[i]], stops["Downtown"]) for i in (0, -1))
    return "Inbound" if end < start else "Outbound"


def make_tables(network: dict[str, Any]) -> dict[str, list[list[object]]]:
    stops, aliases, pronunciations = network["stops"], network["aliases"], network["pronunciations"]
    tables: dict[str, list[list[object]]] = {name: [] for name in HEADERS}
    tables["agency.txt"] = [
        ["Pittsburgh demo", "https://example.org", "America/New_York", AGENCY_PHONE]
    ]
    tables["calendar.txt"] = [["daily", *[1] * 7, 19000101, 99991231]]
    tables["fare_attributes.txt"] = [["single", "2.75", "USD", 0, "", 3 * 3600]]
    tables["stops.txt"] = [
        [make_stop_id(name), name, *point, code, get_access_code(network["wheelchair_stops"], name)]
        for code, (name, point) in enumerate(stops.items(), FIRST_STOP_CODE)
    ]
    tables["places.csv"] = [
        [
            name,
            "|".join(aliases.get(name, [])),
            make_stop_id(name),
            "",
            "",
            "",
            pronunciations.get(name, ""),
        ]
        for name in stops
        if " at " not in name or name in aliases
    ]
    for index, (route, (headway, path)) in enumerate(network["routes"].items()):
        tables["routes.txt"].append([route, route, 3])
        is_express = not route[0].isdigit() or route.endswith("X")
        # Stagger the first departures, so that routes on one street alternate.
        first = FIRST_DEPARTURE_MINUTES + (index * 5 + 1) % headway
        evening = first + math.ceil((EVENING_START_MINUTES - first) / headway) * headway
        names = path.split(" > ")
        for trip, stop_names in {f"{route}-a": names, f"{route}-b": names[::-1]}.items():
            direction = int(stop_names != names)
            access_codes = [
                get_access_code(network[key], route) for key in ("wheelchair_routes", "bicycles")
            ]
            headsign = network["headsigns"].get(stop_names[-1], stop_names[-1])
            tables["trips.txt"].append([route, "daily", trip, headsign, direction, *access_codes])
            direction_name = name_direction(stop_names, stops)
            tables["directions.txt"].append([route, direction, direction_name])
            ride_minutes = (
                estimate_ride_minutes(stops[a], stops[b], is_express)
                for a, b in pairwise(stop_names)
            )
            times = map(format_gtfs_time, accumulate(ride_minutes, initial=first))
            tables["stop_times.txt"] += [
                [trip, time, time, make_stop_id(name), sequence]
                for sequence, (name, time) in enumerate(zip(stop_names, times, strict=True), 1)
            ]
            tables["frequencies.txt"] += [
                [trip, format_gtfs_time(first), format_gtfs_time(evening), headway * 60, 1],
                [
                    trip,
                    format_gtfs_time(evening),
                    format_gtfs_time(LAST_DEPARTURE_MINUTES),
                    max(headway, EVENING_HEADWAY_MINUTES) * 60,
                    1,
                ],
            ]
    return tables


def write_feed(directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for name, rows in make_tables(tomllib.loads(NETWORK_PATH.read_text())).items():
        with (directory / name).open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([HEADERS[name].split(","), *rows])


if __name__ == "__main__":
    write_feed(Path(sys.argv[1]) if sys.argv[1:] else ASSETS_DIRECTORY / "demo")
