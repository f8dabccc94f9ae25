"""Builders of small GTFS feeds. Stops A to F are 2 km apart; A2 and B2 are 120 m from A and B."""

import zipfile
from datetime import datetime

from voicebot.common.settings import load_settings
from voicebot.transit.feeds import import_feed
from voicebot.transit.gtfs.source import FeedSource
from voicebot.transit.routing.journey import Query
from voicebot.transit.routing.planner import Planner

SETTINGS = load_settings().timetable
CALENDAR_HEADER = (
    "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date"
)
STOPS = """stop_id,stop_name,stop_lat,stop_lon,parent_station
A,Alder,40.00,-80,
A2,Aspen,40.00108,-80,
B,Birch,40.02,-80,
B2,Beech,40.02108,-80,
C,Cedar,40.04,-80,
D,Dogwood,40.06,-80,
E,Elm,40.08,-80,
F,Café,40.10,-80,
"""


def build_feed_files(*trips, **tables):
    """Return the text of each GTFS file by name. `tables` overrides the default rows.

    Each trip has the format "ROUTE[/SERVICE] STOP TIME STOP TIME...", and the ids are t0, t1, etc.
    """
    trip_rows, time_rows, routes = [], [], {}
    for index, trip in enumerate(trips):
        name, *tokens = trip.split()
        route, _, service = name.partition("/")
        routes[route] = f"{route},{route},3"
        trip_rows.append(f"{route},{service or 'daily'},t{index}")
        for sequence, (stop, time) in enumerate(zip(tokens[::2], tokens[1::2], strict=True)):
            time = "" if time == "-" else f"{time}:00"
            time_rows.append(f"t{index},{time},{time},{stop},{sequence}")
    files = {
        "agency": ["agency_name,agency_timezone", "Tree Lines,America/New_York"],
        "calendar": [
            CALENDAR_HEADER,
            "daily,1,1,1,1,1,1,1,20270101,20271231",
            "week,1,1,1,1,1,0,0,20270101,20271231",
        ],
        "routes": ["route_id,route_short_name,route_type", *routes.values()],
        "stops": STOPS.splitlines(),
        "trips": ["route_id,service_id,trip_id", *trip_rows],
        "stop_times": ["trip_id,arrival_time,departure_time,stop_id,stop_sequence", *time_rows],
    } | tables
    return {f"{name}.txt": "\n".join(rows) + "\n" for name, rows in files.items() if rows}


def write_feed(path, files):
    """Write `files` to `path`: a zip file if its suffix is .zip, otherwise a directory."""
    encoded_files = {
        name: content if isinstance(content, bytes) else content.encode()
        for name, content in files.items()
    }
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in encoded_files.items():
                archive.writestr(name, content)
    else:
        path.mkdir(exist_ok=True)
        for name, content in encoded_files.items():
            (path / name).write_bytes(content)
    return path


def build_timetable(directory, files):
    return import_feed(FeedSource(write_feed(directory / "feed.zip", files)))


def build_planner(directory, *trips, **tables):
    return Planner(build_timetable(directory, build_feed_files(*trips, **tables)), SETTINGS)


def make_query(start, end, time, day="2027-03-02", **options):
    """Return a `Query` between space-separated stop ids. The default `day` is a Tuesday."""
    local_time = datetime.fromisoformat(f"{day}T{time}")
    return Query(tuple(start.split()), tuple(end.split()), local_time, **options)


def format_legs(itinerary):
    return [
        f"{leg.route or 'walk'} {leg.from_stop_id} {leg.depart:%H:%M} "
        f"{leg.to_stop_id} {leg.arrive:%H:%M}"
        for leg in itinerary.legs
    ]
