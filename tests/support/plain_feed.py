"""A plain reading of a GTFS zip's departures. It shares no code with voicebot."""

import csv
import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo


class StopRow(NamedTuple):
    sequence: int
    stop_id: str
    arrival_s: int
    departure_s: int
    has_pickup: bool
    headsign: str


class PlainDeparture(NamedTuple):
    timestamp: int
    trip_id: str
    route: str
    headsign: str | None


@cache
def _parse_time_s(text: str) -> int:
    hours, minutes, seconds = map(int, text.split(":"))
    return hours * 3600 + minutes * 60 + seconds


class PlainFeed:
    """Rows with no time are omitted, not interpolated."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.zone = ZoneInfo(
            next(self._read_columns("agency", "agency_timezone", "agency_name"))[0]
        )
        route_columns = self._read_columns(
            "routes", "route_id", "route_short_name", "route_long_name"
        )
        route_names = {id_: short or long for id_, short, long in route_columns}
        trip_columns = self._read_columns(
            "trips", "trip_id", "route_id", "service_id", "trip_headsign"
        )
        self._trips = {id_: (route_names[route], *rest) for id_, route, *rest in trip_columns}
        self.rows_by_trip: dict[str, list[StopRow]] = defaultdict(list)
        columns = "stop_sequence stop_id arrival_time departure_time pickup_type stop_headsign"
        for trip_id, sequence, stop_id, arrival, departure, pickup, headsign in self._read_columns(
            "stop_times", "trip_id", *columns.split()
        ):
            if arrival and departure:
                times_s = _parse_time_s(arrival), _parse_time_s(departure)
                self.rows_by_trip[trip_id].append(
                    StopRow(int(sequence), stop_id, *times_s, pickup != "1", headsign)
                )
        self._shifts_by_trip: dict[str, list[int]] = defaultdict(list)
        self.boardings_by_stop: dict[str, list[tuple[str, StopRow]]] = defaultdict(list)
        for trip_id, rows in self.rows_by_trip.items():
            rows.sort()
            for row in self.list_boardings(trip_id):
                self.boardings_by_stop[row.stop_id].append((trip_id, row))
        for trip_id, start, end, headway in self._read_columns(
            "frequencies", "trip_id", "start_time", "end_time", "headway_secs"
        ):
            first_s = self.rows_by_trip[trip_id][0].departure_s
            self._shifts_by_trip[trip_id] += range(
                _parse_time_s(start) - first_s, _parse_time_s(end) - first_s, int(headway)
            )
        self.get_services = cache(self._read_services)

    def list_boardings(self, trip_id: str) -> list[StopRow]:
        """Return the rows with a pickup, before the trip's final arrival at its last stop."""
        rows = self.rows_by_trip[trip_id]
        end = len(rows)
        while end and rows[end - 1].stop_id == rows[-1].stop_id:
            end -= 1
        return [row for row in rows[:end] if row.has_pickup]

    def runs_on(self, trip_id: str, day: date) -> bool:
        return trip_id in self._trips and self._trips[trip_id][1] in self.get_services(day)

    def compute_origin_s(self, day: date) -> int:
        return int(datetime(day.year, day.month, day.day, 12, tzinfo=self.zone).timestamp()) - 43200

    def list_departures(self, stop_id: str, time: datetime) -> list[PlainDeparture]:
        """Return all departures in the week from `time`, soonest first."""
        start, departures = int(time.replace(tzinfo=self.zone).timestamp()), []
        for day in (time.date() + timedelta(days=offset) for offset in range(-2, 9)):
            services, origin_s = self.get_services(day), self.compute_origin_s(day)
            for trip_id, row in self.boardings_by_stop[stop_id]:
                route, service, trip_headsign = self._trips[trip_id]
                if service in services:
                    departures += [
                        PlainDeparture(
                            timestamp, trip_id, route, row.headsign or trip_headsign or None
                        )
                        for shift_s in self._shifts_by_trip.get(trip_id, [0])
                        if 0
                        <= (timestamp := origin_s + row.departure_s + shift_s) - start
                        <= 7 * 86400
                    ]
        return sorted(departures, key=itemgetter(0))

    def _read_services(self, day: date) -> set[str]:
        text, weekday = f"{day:%Y%m%d}", f"{day:%A}".lower()
        weekly = self._read_columns("calendar", "service_id", weekday, "start_date", "end_date")
        services = {id_ for id_, flag, start, end in weekly if flag == "1" and start <= text <= end}
        exceptions = self._read_columns("calendar_dates", "service_id", "date", "exception_type")
        changes = {(id_, kind) for id_, date_text, kind in exceptions if date_text == text}
        services |= {id_ for id_, kind in changes if kind == "1"}
        return services - {id_ for id_, kind in changes if kind == "2"}

    def _read_columns(self, table: str, *columns: str) -> Iterator[tuple[str, ...]]:
        """Yield two or more `columns` of each row. An absent column is empty."""
        with zipfile.ZipFile(self._path) as archive:
            for name in archive.namelist():
                if Path(name).name == f"{table}.txt":
                    rows = csv.reader(io.TextIOWrapper(archive.open(name), "utf-8-sig", newline=""))
                    header = next(rows, [])
                    select = itemgetter(*(header.index(c) if c in header else -1 for c in columns))
                    yield from (select([*row, ""]) for row in rows if row)
