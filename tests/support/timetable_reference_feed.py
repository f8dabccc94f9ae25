"""An independent GTFS reader for the brute-force search. It shares no code with voicebot."""

import csv
import io
import math
import zipfile
from collections import defaultdict
from datetime import date, datetime, timedelta
from functools import cache, lru_cache
from itertools import pairwise
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

Record = defaultdict[str, str]
Point = tuple[float, float]  # latitude and longitude, in degrees

_VEHICLE_BY_ROUTE_TYPE = {"0": "tram", "1": "subway", "2": "rail", "4": "ferry", "6": "aerial_lift"}


class _StopRow(NamedTuple):
    stop_id: str
    arrival_time: str
    departure_time: str
    pickup_type: str
    drop_off_type: str
    shape_dist_traveled: str


class StopTime(NamedTuple):
    stop: str
    arrival_s: int
    departure_s: int
    pickup_allowed: bool
    drop_off_allowed: bool


class TripInstance(NamedTuple):
    trip: str
    stop_times: list[StopTime]
    service_day: date
    offset_s: int  # added to the stop times to give Unix timestamps
    headway_s: int  # 0 if the times are exact
    start_time: int
    end_time: int


class ReferenceFeed:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.zone = ZoneInfo(self._read_table("agency.txt")[0]["agency_timezone"])
        self.stops = {row["stop_id"]: row for row in self._read_table("stops.txt")}
        self.trips = {row["trip_id"]: row for row in self._read_table("trips.txt")}
        self.transfers = self._read_table("transfers.txt")
        routes = {row["route_id"]: row for row in self._read_table("routes.txt")}
        self.route_name_by_trip, self.vehicle_by_trip = {}, {}
        for trip, row in self.trips.items():
            route = routes[row["route_id"]]
            name = route["route_short_name"] or route["route_long_name"]
            self.route_name_by_trip[trip] = " ".join(name.split())
            self.vehicle_by_trip[trip] = _VEHICLE_BY_ROUTE_TYPE.get(route["route_type"], "bus")
        self._calendar_rows = self._read_table("calendar.txt")
        self._calendar_date_rows = self._read_table("calendar_dates.txt")
        self._headways_by_start: dict[str, dict[int, int]] = defaultdict(dict)
        for row in self._read_table("frequencies.txt"):
            span = _parse_time_s(row["start_time"]), _parse_time_s(row["end_time"])
            headway_s = int(row["headway_secs"])
            self._headways_by_start[row["trip_id"]].update(
                dict.fromkeys(
                    range(*span, headway_s), 0 if row["exact_times"] == "1" else headway_s
                )
            )
        self.stop_times = self._read_stop_times()
        self.get_trip_instances = lru_cache(maxsize=8)(self._build_trip_instances)

    def get_point(self, stop: str) -> Point:
        return float(self.stops[stop]["stop_lat"]), float(self.stops[stop]["stop_lon"])

    def get_station(self, stop: str) -> str:
        return self.stops[stop]["parent_station"] or stop

    def get_wheelchair_boarding(self, stop: str) -> str:
        """Return "1", "2", or "0" if neither the stop nor its station says."""
        rows = self.stops[stop], self.stops[self.get_station(stop)]
        return next((x for row in rows if (x := row["wheelchair_boarding"]) in ("1", "2")), "0")

    def compute_distance_m(self, from_stop: str, to_stop: str) -> float:
        return compute_distance_m(self.get_point(from_stop), self.get_point(to_stop))

    def to_timestamp(self, local_time: datetime) -> int:
        return int(local_time.replace(tzinfo=self.zone).timestamp())

    def get_service_date(self, timestamp: int) -> date:
        local_time = datetime.fromtimestamp(timestamp, self.zone).replace(tzinfo=None)
        return (local_time - timedelta(hours=3)).date()

    def _read_stop_times(self) -> dict[str, list[StopTime]]:
        reader = csv.reader(io.StringIO(self._read_text("stop_times.txt")))
        header = next(reader)
        get_cells = itemgetter(*(header.index(x) if x in header else -1 for x in _StopRow._fields))
        trip_column, sequence_column = header.index("trip_id"), header.index("stop_sequence")
        rows: dict[str, dict[int, tuple[str, ...]]] = defaultdict(dict)
        for cells in filter(None, reader):
            cells.append("")  # the value of an absent column
            rows[cells[trip_column]].setdefault(int(cells[sequence_column]), get_cells(cells))
        parsed_trips = {
            trip: _parse_stop_times([_StopRow(*row) for _, row in sorted(rows.pop(trip).items())])
            for trip in list(rows)
        }
        return {trip: times for trip, times in parsed_trips.items() if _is_valid_trip(times)}

    def _build_trip_instances(self, day: date) -> list[TripInstance]:
        """Return the trip instances that are active on the service day `day`."""
        gtfs_date, weekday = f"{day:%Y%m%d}", f"{day:%A}".lower()
        services = {
            row["service_id"]
            for row in self._calendar_rows
            if row[weekday] == "1" and row["start_date"] <= gtfs_date <= row["end_date"]
        }
        exceptions = [row for row in self._calendar_date_rows if row["date"] == gtfs_date]
        services |= {row["service_id"] for row in exceptions if row["exception_type"] == "1"}
        services -= {row["service_id"] for row in exceptions if row["exception_type"] == "2"}
        origin_s = (
            int(datetime(day.year, day.month, day.day, 12, tzinfo=self.zone).timestamp()) - 43200
        )
        return [
            TripInstance(
                trip,
                stop_times,
                day,
                offset_s,
                headway_s,
                stop_times[0].departure_s + offset_s,
                stop_times[-1].arrival_s + offset_s,
            )
            for trip, stop_times in self.stop_times.items()
            if self.trips[trip]["service_id"] in services
            for start, headway_s in self._headways_by_start.get(
                trip, {stop_times[0].departure_s: 0}
            ).items()
            for offset_s in [origin_s + start - stop_times[0].departure_s]
        ]

    def _read_table(self, name: str) -> list[Record]:
        return [defaultdict(str, row) for row in csv.DictReader(io.StringIO(self._read_text(name)))]

    def _read_text(self, name: str) -> str:
        if self._path.is_dir():
            files = [path.read_bytes() for path in self._path.glob(name)]
        else:
            with zipfile.ZipFile(self._path) as archive:
                files = [
                    archive.read(member)
                    for member in archive.namelist()
                    if Path(member).name == name
                ]
        return b"".join(files).decode("utf-8-sig", "replace")


def compute_distance_m(first: Point, second: Point) -> float:
    """Return the great-circle distance."""
    y1, x1, y2, x2 = map(math.radians, (*first, *second))
    longitude_term = math.cos(y1) * math.cos(y2) * math.sin((x2 - x1) / 2) ** 2
    return 2 * 6_371_000 * math.asin(math.sqrt(math.sin((y2 - y1) / 2) ** 2 + longitude_term))


@cache
def _parse_time_s(text: str) -> int:
    hours, minutes, seconds = map(int, text.split(":"))
    return hours * 3600 + minutes * 60 + seconds


def _parse_stop_times(rows: list[_StopRow]) -> list[StopTime]:
    times = {
        i: (_parse_time_s(row.arrival_time), _parse_time_s(row.departure_time))
        for i, row in enumerate(rows)
        if row.arrival_time
    }
    for first, last in pairwise(list(times) if len(times) < len(rows) else ()):
        distances = [float(row.shape_dist_traveled or "nan") for row in rows[first : last + 1]]
        if not (all(a <= b for a, b in pairwise(distances)) and distances[0] < distances[-1]):
            distances = list(range(len(distances)))
        for i in range(first + 1, last):
            fraction = (distances[i - first] - distances[0]) / (distances[-1] - distances[0])
            time = times[first][1] + round(fraction * (times[last][0] - times[first][1]))
            times[i] = time, time
    return [
        StopTime(row.stop_id, *times[i], row.pickup_type != "1", row.drop_off_type != "1")
        for i, row in enumerate(rows)
        if i in times
    ]


def _is_valid_trip(stop_times: list[StopTime]) -> bool:
    times_s = [
        time for stop_time in stop_times for time in (stop_time.arrival_s, stop_time.departure_s)
    ]
    return len(stop_times) > 1 and times_s == sorted(times_s)
