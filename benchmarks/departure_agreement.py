"""Compare departures with a plain reading of the feed, at random stops and times.

python -m benchmarks.departure_agreement ZIP... [--queries 1000] [--seed 0]

Each query compares the time, trip, route and headsign of ten departures. The exit status is 1 if
any disagrees.
"""

import argparse
import gc
import random
import statistics
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

from tests.support.plain_feed import PlainDeparture, PlainFeed
from voicebot.transit.departures import DepartureBoard
from voicebot.transit.feeds import import_feed
from voicebot.transit.gtfs.source import FeedSource

COUNT = 10


def normalize_departure(departure: PlainDeparture) -> PlainDeparture:
    headsign = departure.headsign and " ".join(departure.headsign.split())
    return departure._replace(route=" ".join(departure.route.split()), headsign=headsign)


def compare_departures(path: Path, query_count: int, seed: int) -> int:
    """Print a summary for the feed at `path`, and return the number of disagreements."""
    timetable, feed = import_feed(FeedSource(path)), PlainFeed(path)
    board, rng, stop_ids = (
        DepartureBoard(timetable),
        random.Random(seed),
        sorted(feed.boardings_by_stop),
    )
    first_day, last_day = timetable.calendar.date_range
    start = datetime.combine(first_day, datetime.min.time())
    mismatch_count, departure_count, durations_ms = 0, 0, []
    for _ in range(query_count):
        stop_id = rng.choice(stop_ids)
        now = start + timedelta(minutes=rng.randrange(((last_day - first_day).days + 1) * 1440))
        start_s = time.process_time()
        departures = board.list_departures([stop_id], now, count=COUNT)
        durations_ms.append((time.process_time() - start_s) * 1000)
        actual = [
            PlainDeparture(
                int(item.depart.replace(tzinfo=feed.zone).timestamp()),
                item.trip_id,
                item.route,
                item.headsign,
            )
            for item in departures
        ]
        expected = feed.list_departures(stop_id, now)
        # Simultaneous departures may be in any order, also across the cut-off.
        has_same_times = [item.timestamp for item in actual] == [
            item.timestamp for item in expected[:COUNT]
        ]
        candidates = set(map(normalize_departure, expected[: 3 * COUNT]))
        departure_count += len(actual)
        if not has_same_times or len(candidates.intersection(actual)) < len(actual):
            mismatch_count += 1
            print(f"stop:{stop_id} at {now}: expected {expected[:COUNT]}, got {actual}")
    percentiles = statistics.quantiles(durations_ms, n=20)
    print(
        f"{path.name}: {query_count - mismatch_count} of {query_count} agree ({departure_count} "
        f"departures); CPU time {percentiles[9]:.2f} ms median, {percentiles[18]:.2f} ms p95",
        flush=True,
    )
    return mismatch_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feeds", nargs="+", type=Path)
    parser.add_argument("--queries", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    gc.disable()  # The plain reading holds millions of tuples.
    counts = [compare_departures(path, options.queries, options.seed) for path in options.feeds]
    sys.exit(int(any(counts)))


if __name__ == "__main__":
    main()
