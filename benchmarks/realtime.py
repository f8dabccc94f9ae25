"""Check and time the application of GTFS-Realtime data.

python -m benchmarks.realtime predictions ZIP MESSAGE   each prediction is the departure given
python -m benchmarks.realtime planner ZIP ISO [--queries 1000]   agreement with brute force
python -m benchmarks.realtime apply ZIP ISO   the time and the longest GIL stall per snapshot
python -m benchmarks.realtime serve MODE COMMAND...   run COMMAND --realtime LOOPBACK_URL

MODE is hang, drip, truncate, html or error. The exit status is 1 if a result disagrees.
"""

import argparse
import gc
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from datetime import date, datetime
from itertools import pairwise
from pathlib import Path

from tests.support.plain_feed import PlainFeed
from tests.support.realtime import build_message, serve_realtime
from tests.support.realtime_agreement import compare_live_planner
from voicebot.common.settings import load_settings
from voicebot.transit.feeds import import_feed
from voicebot.transit.gtfs.source import FeedSource
from voicebot.transit.network import TransitNetwork
from voicebot.transit.realtime.message import parse_message
from voicebot.transit.realtime.snapshot import SnapshotBuilder
from voicebot.transit.routing.planner import Planner

SKIPPED = 1
APPLY_WINDOW_S = 3600


def load_schedule(path: Path) -> TransitNetwork:
    timetable = import_feed(FeedSource(path))
    return TransitNetwork(timetable, Planner(timetable, load_settings().timetable))


def check_predictions(options: argparse.Namespace) -> bool:
    """Look up every stop update of a scheduled trip in the departures from its stop."""
    feed, message = PlainFeed(options.feed), parse_message(options.message.read_bytes(), 0)
    snapshot = SnapshotBuilder(load_schedule(options.feed)).build_snapshot([message])
    counts: Counter[str] = Counter()
    for update in (entity.trip_update for entity in message.feed.entity):
        trip_id, day = (
            update.trip.trip_id,
            datetime.fromtimestamp(message.timestamp, feed.zone).date(),
        )
        day = date.fromisoformat(update.trip.start_date) if update.trip.start_date else day
        if trip_id not in feed.rows_by_trip or not feed.runs_on(trip_id, day):
            continue
        counts["scheduled trips"] += 1
        for stop_update in update.stop_time_update:
            rows = [row for row in feed.rows_by_trip[trip_id] if row.stop_id == stop_update.stop_id]
            rows = [row for row in rows if row.sequence == stop_update.stop_sequence] or rows
            if not rows or rows[0] not in feed.list_boardings(trip_id):
                counts["updates of no boarding"] += 1
                continue
            scheduled = feed.compute_origin_s(day) + rows[0].departure_s
            dwell_s = rows[0].departure_s - rows[0].arrival_s
            predicted = stop_update.departure.time or stop_update.arrival.time + dwell_s
            expected = [] if stop_update.schedule_relationship == SKIPPED else [(predicted, True)]
            start = datetime.fromtimestamp(scheduled - 3600, feed.zone).replace(tzinfo=None)
            actual = [
                (item.depart.replace(tzinfo=feed.zone).timestamp(), item.realtime)
                for item in snapshot.network.departures.list_departures(
                    [stop_update.stop_id], start, count=200
                )
                if item.trip_id == trip_id
                and item.scheduled_depart.replace(tzinfo=feed.zone).timestamp() == scheduled
            ]
            counts["agree" if actual == expected else "disagree"] += 1
            if actual != expected:
                print(f"{trip_id} at {stop_update.stop_id}: expected {expected}, got {actual}")
    print(
        f"{snapshot.matched_count} of {snapshot.update_count} trip updates applied: {dict(counts)}"
    )
    return not counts["disagree"]


def check_planner(options: argparse.Namespace) -> bool:
    settings = load_settings().timetable
    with tempfile.TemporaryDirectory() as directory:
        counts, violations = compare_live_planner(
            options.feed, Path(directory), settings, options.now, options.queries, options.seed
        )
    agreement = f"{options.queries - len(violations)} of {options.queries} agree"
    print(f"{options.feed.name}: {agreement} {dict(counts)}", *violations, sep="\n")
    return not violations


def build_full_message(feed: PlainFeed, now: datetime) -> bytes:
    """Return predictions for every stop of each trip that runs within an hour of `now`."""
    timestamp, rng, updates = int(now.replace(tzinfo=feed.zone).timestamp()), random.Random(0), []
    origin_s = feed.compute_origin_s(now.date())
    for trip_id, rows in feed.rows_by_trip.items():
        is_current = (
            rows[0].departure_s - APPLY_WINDOW_S < timestamp - origin_s < rows[-1].arrival_s
        )
        if is_current and feed.runs_on(trip_id, now.date()):
            offset_s = origin_s + rng.randint(-60, 600)
            stop_updates = [
                {
                    "stop_sequence": row.sequence,
                    "stop_id": row.stop_id,
                    "arrival": {"time": offset_s + row.arrival_s},
                    "departure": {"time": offset_s + row.departure_s},
                }
                for row in rows
            ]
            updates.append({"trip": {"trip_id": trip_id}, "stop_time_update": stop_updates})
    return build_message(timestamp, updates)


def measure_stall(function: Callable[[], object]) -> tuple[float, float]:
    """Return the wall time of `function` on a thread, and the longest gap of a 1 ms timer."""
    thread, times_s = threading.Thread(target=function), [time.perf_counter()]
    thread.start()
    while thread.is_alive():
        time.sleep(0.001)
        times_s.append(time.perf_counter())
    return times_s[-1] - times_s[0], max(b - a for a, b in pairwise(times_s))


def time_application(options: argparse.Namespace) -> bool:
    content = build_full_message(PlainFeed(options.feed), options.now)
    builder = SnapshotBuilder(load_schedule(options.feed))
    gc.collect()
    gc.freeze()  # as the commands do after start-up
    snapshot = builder.build_snapshot([parse_message(content, 0)])
    stop_count = sum(
        len(item.trip_update.stop_time_update) for item in snapshot.messages[0].feed.entity
    )
    start_s = time.process_time()
    results = [
        measure_stall(lambda: builder.build_snapshot([parse_message(content, 0)])) for _ in range(5)
    ]
    durations_s, stalls_s = zip(*results, strict=True)
    print(
        f"{snapshot.matched_count} trips, {stop_count} stop updates, {len(content) / 1e6:.1f} MB: "
        f"{statistics.median(durations_s):.2f} s median wall time, "
        f"{(time.process_time() - start_s) / len(results):.2f} s CPU time; longest stall per "
        f"snapshot {statistics.median(stalls_s) * 1000:.0f} ms median, "
        f"{max(stalls_s) * 1000:.0f} ms max"
    )
    return True


def run_with_server(options: argparse.Namespace) -> bool:
    with serve_realtime(build_message(int(time.time()))) as server:
        url = f"{server.url}/{options.mode}"
        return subprocess.run([*options.command, "--realtime", url], check=False).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    for name, function in {
        "predictions": check_predictions,
        "planner": check_planner,
        "apply": time_application,
    }.items():
        command = commands.add_parser(name)
        command.set_defaults(function=function)
        command.add_argument("feed", type=Path)
        if function is check_predictions:
            command.add_argument("message", type=Path)
        else:
            command.add_argument("now", type=datetime.fromisoformat)
        if function is check_planner:
            command.add_argument("--queries", type=int, default=1000)
            command.add_argument("--seed", type=int, default=0)
    command = commands.add_parser("serve")
    command.set_defaults(function=run_with_server)
    command.add_argument("mode", choices=["hang", "drip", "truncate", "html", "error"])
    command.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    sys.exit(int(not options.function(options)))


if __name__ == "__main__":
    main()
