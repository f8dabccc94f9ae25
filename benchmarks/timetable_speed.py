"""Time the import, reopening and queries on a generated city, or on one date of a real feed.

python -m benchmarks.timetable_speed [--scale 0.1 1 10] [--queries 500] [--hours 0 24]
python -m benchmarks.timetable_speed --feed ZIP --date ISO

Scale 1 has 10,000 stops and 3 million stop times. Each step runs in a fresh process.
"""

import argparse
import math
import multiprocessing
import random
import resource
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import date, datetime, timedelta
from functools import partial
from itertools import accumulate
from pathlib import Path

from voicebot.common.settings import load_settings

STOPS_PER_ROUTE = 50
SPACING_DEGREES = 0.0025
SERVICES = {
    "week": ("1,1,1,1,1,0,0", 30),
    "sat": ("0,0,0,0,0,1,0", 16),
    "sun": ("0,0,0,0,0,0,1", 14),
}
TIME_STRINGS = [f"{s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}" for s in range(30 * 3600)]


def write_city_feed(path: Path, scale: float) -> None:
    """Write a feed with a 280 m grid of stops and random routes that are slower at peak hours."""
    rng, grid_size = random.Random(0), round(108 * math.sqrt(scale))
    routes = [_generate_route(rng, grid_size) for _ in range(round(500 * scale))]
    trips: list[str] = []
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("stop_times.txt", "w", force_zip64=True) as file:
            file.write(b"trip_id,arrival_time,departure_time,stop_id,stop_sequence\n")
            for route, stops in enumerate(routes):
                for service, stop_times in _generate_trips(rng, stops):
                    trip = f"trip-{len(trips)}"
                    trips.append(f"{route},{service},{trip}")
                    rows = (
                        f"{trip},{t},{t},{stop},{n}\n" for n, (stop, t) in enumerate(stop_times)
                    )
                    file.write("".join(rows).encode())
        tables = {
            "agency.txt": ["agency_name,agency_timezone", "Big City,America/New_York"],
            "calendar.txt": [
                "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,"
                "start_date,end_date",
                *(f"{name},{days},20270101,20271231" for name, (days, _) in SERVICES.items()),
            ],
            "routes.txt": ["route_id,route_short_name", *(f"{n},{n}" for n in range(len(routes)))],
            "trips.txt": ["route_id,service_id,trip_id", *trips],
            "stops.txt": ["stop_id,stop_name,stop_lat,stop_lon"]
            + [
                f"{y * grid_size + x},{y + 1} St at {x + 1} Ave,"
                f"{40 + y * SPACING_DEGREES:.5f},{-80 + x * SPACING_DEGREES * 1.3:.5f}"
                for y in range(grid_size)
                for x in range(grid_size)
            ],
        }
        for name, lines in tables.items():
            archive.writestr(name, "\n".join(lines))


def _generate_route(rng: random.Random, grid_size: int) -> list[int]:
    """Return the stops of a random walk that changes heading at the grid boundary."""
    x, y, heading = rng.uniform(0, grid_size), rng.uniform(0, grid_size), rng.uniform(0, math.tau)
    stops: dict[int, None] = {}
    while len(stops) < STOPS_PER_ROUTE:
        heading += rng.gauss(0, 0.1)
        next_x, next_y = x + 1.8 * math.cos(heading), y + 1.8 * math.sin(heading)
        if 0 <= next_x < grid_size and 0 <= next_y < grid_size:
            x, y = next_x, next_y
            stops[int(y) * grid_size + int(x)] = None
        else:
            heading = rng.uniform(0, math.tau)
    return list(stops)


def _generate_trips(
    rng: random.Random, stops: list[int]
) -> Iterator[tuple[str, list[tuple[int, str]]]]:
    segment_times_s = [rng.randint(50, 110) for _ in stops[1:]]
    for service, (_, count) in SERVICES.items():
        for sequence in stops, stops[::-1]:
            first = 5 * 3600 + rng.randrange(1800)
            for start in (first + n * 19 * 3600 // count for n in range(count)):
                slowdown = 1.25 if service == "week" and start // 3600 in (7, 8, 16, 17) else 1
                times = accumulate(
                    (round(time_s * slowdown) for time_s in segment_times_s), initial=start
                )
                yield (
                    service,
                    [(stop, TIME_STRINGS[t]) for stop, t in zip(sequence, times, strict=True)],
                )


def measure_feed_open(
    feed: Path, data_directory: Path, query_count: int, days: list[date], hours: range
) -> str:
    """Return a timing report for opening `feed` and planning `query_count` trips.

    The first call imports the feed, and later calls load its index. Both include module imports.
    """
    settings = load_settings(overrides={"timetable.feed": feed}).timetable
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    from voicebot.transit.feeds import open_timetable
    from voicebot.transit.routing.journey import Itinerary, Query
    from voicebot.transit.routing.planner import Planner

    timetable = open_timetable(settings, data_directory)
    planner = Planner(timetable, settings)
    peak_rss = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_mb = peak_rss / (1e6 if sys.platform == "darwin" else 1e3)
    wall_s, cpu_s = time.perf_counter() - wall_start, time.process_time() - cpu_start
    report = f"{wall_s:.2f} s ({cpu_s:.2f} s of CPU), {peak_mb:.0f} MB"
    if not query_count:
        sizes = f"{len(timetable.stops):,} stops, {len(timetable.patterns.arrivals):,} stop times"
        return f"{sizes}\n  import: {report}"
    rng, cpu_times_ms, itinerary_count = random.Random(1), [], 0
    for _ in range(query_count):
        start, end = rng.sample(timetable.stops, 2)
        local_time = datetime.fromordinal(rng.choice(days).toordinal())
        local_time += timedelta(hours=rng.choice(hours), minutes=rng.randrange(60))
        cpu_start = time.process_time()
        result = planner.plan_trip(Query((start.id,), (end.id,), local_time, rng.random() < 0.3))
        cpu_times_ms.append(1000 * (time.process_time() - cpu_start))
        itinerary_count += isinstance(result, Itinerary)
    median, p95, maximum = (
        sorted(cpu_times_ms)[int(quantile * (query_count - 1))] for quantile in (0.5, 0.95, 1)
    )
    return (
        f"  reopen: {report}\n  {query_count} queries from {hours.start} to {hours.stop} h, "
        f"{itinerary_count} with a trip: median {median:.1f} ms, 95th percentile {p95:.1f} ms, "
        f"slowest {maximum:.1f} ms of CPU"
    )


def _run_in_subprocess(step: Callable[[], str | None]) -> str | None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(step).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", nargs="+", type=float, default=[0.1, 1])
    parser.add_argument("--queries", type=int, default=500)
    parser.add_argument("--hours", nargs=2, type=int, default=[0, 24])
    parser.add_argument("--feed", type=Path)
    parser.add_argument("--date", type=date.fromisoformat)
    options = parser.parse_args()
    days = [options.date] if options.date else [date(2027, 3, 1) + timedelta(n) for n in range(60)]
    for scale in [None] if options.feed else options.scale:
        with tempfile.TemporaryDirectory() as directory:
            feed = options.feed or Path(directory, "city.zip")
            if scale:
                _run_in_subprocess(partial(write_city_feed, feed, scale))
            for query_count in 0, options.queries:
                arguments = feed, Path(directory), query_count, days, range(*options.hours)
                print(_run_in_subprocess(partial(measure_feed_open, *arguments)), flush=True)


if __name__ == "__main__":
    main()
