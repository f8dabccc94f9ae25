"""Random real-time updates, given to the planner as a message and to the brute force as CSV."""

import csv
import random
import shutil
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path

from tests.support.plain_feed import PlainFeed
from tests.support.realtime import Fields, build_message
from tests.support.timetable_agreement import PlanValidator
from tests.support.timetable_queries import generate_random_queries
from tests.support.timetable_reference_feed import ReferenceFeed
from voicebot.common.settings import TimetableSettings
from voicebot.transit.feeds import import_feed
from voicebot.transit.gtfs.source import FeedSource
from voicebot.transit.network import TransitNetwork
from voicebot.transit.realtime.message import parse_message
from voicebot.transit.realtime.snapshot import SnapshotBuilder
from voicebot.transit.routing.journey import Itinerary
from voicebot.transit.routing.planner import Planner

Row = dict[str, str]
_WINDOW_S = 3 * 3600  # Updates and queries fall in this time after `now`.
_TIME_COLUMNS = ("arrival_time", "departure_time")


def _read_rows(path: Path) -> list[Row]:
    if not path.exists():
        return []
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _write_rows(path: Path, rows: list[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, dict.fromkeys(key for row in rows for key in row))
        writer.writeheader()
        writer.writerows(rows)


def _format_time(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def _extract_service_day(path: Path, feed: PlainFeed, now: datetime, directory: Path) -> None:
    """Write the trips of one date, so that editing a trip's rows changes exactly one run."""
    shutil.unpack_archive(path, directory)
    for name in ("calendar.txt", "feed_info.txt"):
        (directory / name).unlink(missing_ok=True)
    dates = [
        {"service_id": "active", "date": f"{now:%Y%m%d}", "exception_type": "1"},
        {"service_id": "cancelled", "date": f"{now:%Y%m%d}", "exception_type": "2"},
    ]
    _write_rows(directory / "calendar_dates.txt", dates)
    for name in ("trips.txt", "stop_times.txt", "frequencies.txt"):
        if rows := _read_rows(directory / name):
            extra = {"service_id": "active"} if name == "trips.txt" else {}
            rows = [row | extra for row in rows if feed.runs_on(row["trip_id"], now.date())]
            _write_rows(directory / name, rows) if rows else (directory / name).unlink()


def _delay_trip(
    rows: list[Row], times_s: list[tuple[int, int]], origin_s: int, rng: random.Random
) -> Fields:
    """Edit a trip's stop_times `rows`, and return the equivalent fields of a TripUpdate."""
    delay_s, stop_updates = rng.randint(-180, 900), []
    update = {"delay": delay_s}
    for row, row_times_s in zip(rows, times_s, strict=True):
        draw, stop = rng.random(), {"stop_sequence": int(row["stop_sequence"])}
        if draw < 0.03:
            stop_updates.append({**stop, "schedule_relationship": "SKIPPED"})
            row["pickup_type"] = row["drop_off_type"] = "1"
        elif draw < 0.2:
            delay_s += rng.randint(0, 180)
            event = rng.choice([{"delay": delay_s}, {"time": origin_s + row_times_s[0] + delay_s}])
            stop_updates.append({**stop, "arrival": event})
        row.update(
            zip(
                _TIME_COLUMNS,
                (_format_time(time_s + delay_s) for time_s in row_times_s),
                strict=True,
            )
        )
    return {**update, "stop_time_update": stop_updates}


def _update_feed_files(
    directory: Path, feed: PlainFeed, now: datetime, rng: random.Random
) -> bytes:
    """Delay or cancel most trips around `now` in the CSV files. Return the equivalent message."""
    trips, stop_times = (_read_rows(directory / name) for name in ("trips.txt", "stop_times.txt"))
    frequency_trips = {row["trip_id"] for row in _read_rows(directory / "frequencies.txt")}
    rows_by_trip = defaultdict(list)
    for row in sorted(stop_times, key=lambda row: int(row["stop_sequence"])):
        rows_by_trip[row["trip_id"]].append(row)
    timestamp, origin_s = (
        int(now.replace(tzinfo=feed.zone).timestamp()),
        feed.compute_origin_s(now.date()),
    )
    updates: list[Fields] = []
    for trip in trips:
        trip_id = trip["trip_id"]
        times_s = [(row.arrival_s, row.departure_s) for row in feed.rows_by_trip[trip_id]]
        if trip_id in frequency_trips or not times_s or len(times_s) < len(rows_by_trip[trip_id]):
            continue
        is_current = times_s[0][0] - _WINDOW_S < timestamp - origin_s < times_s[-1][1]
        if is_current and (draw := rng.random()) < 0.1:
            trip["service_id"] = "cancelled"
            updates.append({"trip": {"trip_id": trip_id, "schedule_relationship": "CANCELED"}})
        elif is_current and draw < 0.7:
            fields = _delay_trip(rows_by_trip[trip_id], times_s, origin_s, rng)
            updates.append({"trip": {"trip_id": trip_id}, **fields})
    _write_rows(directory / "trips.txt", trips)
    _write_rows(directory / "stop_times.txt", stop_times)
    return build_message(timestamp, updates)


def compare_live_planner(
    path: Path,
    directory: Path,
    settings: TimetableSettings,
    now: datetime,
    query_count: int,
    seed: int,
) -> tuple[Counter[str], list[str]]:
    """Return the count of each result kind, and the disagreements, for the GTFS zip `path`.

    `directory` receives the edited feed.
    """
    plain_feed, rng = PlainFeed(path), random.Random(seed)
    _extract_service_day(path, plain_feed, now, directory)
    timetable = import_feed(FeedSource(directory))
    message = parse_message(_update_feed_files(directory, plain_feed, now, rng), 0)
    builder = SnapshotBuilder(TransitNetwork(timetable, Planner(timetable, settings)))
    planner, feed = builder.build_snapshot([message]).network.planner, ReferenceFeed(directory)
    validator, violations = PlanValidator(feed, settings), []
    result_counts: Counter[str] = Counter()
    for query in islice(generate_random_queries(feed, (now.date(), now.date()), seed), query_count):
        query = replace(query, time=now + timedelta(minutes=rng.randrange(_WINDOW_S // 60)))
        result = planner.plan_trip(query)
        if isinstance(result, Itinerary):
            result_counts["live trip" if any(leg.realtime for leg in result.legs) else "trip"] += 1
        else:
            result_counts["no trip"] += 1
        if violation := validator.find_violation(query, result):
            violations.append(f"{violation}\n  {query}\n  {result}")
    return result_counts, violations
