"""Check trips with an OpenStreetMap extract against computations that share no code with the bot.

python -m benchmarks.streets landmarks vancouver_canada.osm.pbf [--seed 1] [--count 200]
python -m benchmarks.streets river portland-central-filtered.osm.pbf trimet.zip [--count 200]
"""

import argparse
import random
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.streets_reference import (
    START_TIME,
    TERMINAL_NAME,
    Array,
    GeneratedFeed,
    ReferenceMap,
    River,
    Target,
    project_degrees,
)
from voicebot import Voicebot
from voicebot.cli.app import app
from voicebot.common.settings import load_settings
from voicebot.transit.feeds import open_timetable
from voicebot.transit.routing.footpaths import Footpaths
from voicebot.transit.routing.journey import Itinerary, Query
from voicebot.transit.routing.planner import Planner
from voicebot.transit.timetable import Timetable

ADDRESS_FRACTION = 0.3
MAX_NEAREST_WALK_M = 1200  # the extract reaches beyond the feed
WALK_TOLERANCE_M = 75  # the bot and the reference link a point to the streets differently
RIVER_QUERY_TIME = datetime(2021, 11, 2, 10)
RIVERSIDE_DISTANCE_M = 700


def add_feed(feed: Path, extract: Path, data_dir: Path) -> None:
    app(["feed", "add", str(feed), "--osm", str(extract), "--data-dir", str(data_dir)],
        standalone_mode=False)  # fmt: skip


def request_stop(bot: Voicebot, target: Target, is_origin: bool) -> tuple[str | None, str]:
    """Return the stop of the bot's trip at `target`, if it gives one, and its first reply."""
    bot.new_call()
    origin, destination = (target.name, TERMINAL_NAME)[:: 1 if is_origin else -1]
    turns = [bot.send_text(f"from {origin} to {destination} now")]
    if not turns[0].itinerary and target.name.casefold() in turns[0].reply.casefold():
        turns.append(bot.send_text("yes"))  # the bot may confirm the right place once
    itinerary = turns[-1].itinerary
    rides = [leg for leg in itinerary.legs if leg.mode == "ride"] if itinerary else []
    if not rides:
        return None, turns[0].reply
    return rides[0].from_stop_id if is_origin else rides[-1].to_stop_id, turns[0].reply


def check_landmarks(arguments: argparse.Namespace, directory: Path) -> None:
    reference, rng = ReferenceMap(arguments.extract), random.Random(arguments.seed)
    feed = GeneratedFeed(reference)
    feed.write_files(directory / "feed")
    add_feed(directory / "feed", arguments.extract, directory)

    def sample_targets(targets: list[Target], count: int) -> Iterator[tuple[Target, Array]]:
        """Yield `count` random targets that have a stop in reach, with the walk to each stop."""
        rng.shuffle(targets)
        walks = ((t, reference.measure_walks(t.point, feed.stop_points)) for t in targets)
        return islice((entry for entry in walks if entry[1].min() <= MAX_NEAREST_WALK_M), count)

    address_count = round(ADDRESS_FRACTION * arguments.count)
    samples = [
        *sample_targets(reference.list_unique_landmarks(), arguments.count - address_count),
        *sample_targets(reference.list_unique_addresses(), address_count),
    ]
    nearest_count = faster_count = 0
    durations_ms = []
    with Voicebot(now=START_TIME, settings={"data_dir": directory}) as bot:
        for index, (target, walks_m) in enumerate(samples):
            is_origin, start_s = index % 2 == 0, time.process_time()
            stop_id, reply = request_stop(bot, target, is_origin)
            durations_ms.append(1000 * (time.process_time() - start_s))
            nearest, stop = int(walks_m.argmin()), int(stop_id or -1)
            if stop >= 0 and walks_m[stop] <= walks_m[nearest] + WALK_TOLERANCE_M:
                nearest_count += 1
            elif stop >= 0 and feed.measure_trip_s(
                stop, walks_m[stop], is_origin
            ) < feed.measure_trip_s(nearest, walks_m[nearest], is_origin):
                faster_count += 1
            else:
                walk = f"{walks_m[stop]:.0f} m" if stop >= 0 else "no ride"
                print(f"Miss: {target.name!r}: {walk}, nearest {walks_m[nearest]:.0f} m: {reply}")
    print(
        f"{nearest_count + faster_count} of {len(samples)} lead to the nearest useful stop: "
        f"{nearest_count} to the nearest, {faster_count} to one with an earlier arrival. "
        f"CPU time per call: median {np.median(durations_ms):.1f} ms, "
        f"95th percentile {np.percentile(durations_ms, 95):.1f} ms."
    )


def count_river_violations(
    timetable: Timetable, river: River, arguments: argparse.Namespace
) -> str:
    settings, rng = load_settings().timetable, random.Random(arguments.seed)
    points = np.array([project_degrees(s.latitude or 0, s.longitude or 0) for s in timetable.stops])
    riverside = np.flatnonzero(river.measure_distances(points) <= RIVERSIDE_DISTANCE_M)
    footpaths = Footpaths(timetable.stops, settings, timetable.street_map)
    pairs = np.array([(start, end) for start in riverside for end in riverside if start < end])
    lengths_m = footpaths.measure_stop_walks(*pairs.T).distances_m
    is_walk = lengths_m <= footpaths.max_distance_m
    starts, end_points = points[pairs[is_walk]].T
    footpath_results = river.check_walks(starts, end_points, lengths_m[is_walk])

    planner, walks = Planner(timetable, settings), []
    stop_indices = {stop.id: index for index, stop in enumerate(timetable.stops)}
    is_near = np.abs(np.diff(points[pairs])[:, 0]) <= footpaths.max_distance_m
    crossing_pairs = pairs[is_near & river.detect_crossings(*points[pairs].T)].tolist()
    for pair in rng.sample(crossing_pairs, arguments.count):
        start_id, end_id = (timetable.stops[stop].id for stop in rng.sample(pair, 2))
        trip = planner.plan_trip(Query((start_id,), (end_id,), RIVER_QUERY_TIME))
        for leg in trip.legs if isinstance(trip, Itinerary) else ():
            if leg.mode == "walk":
                ends = stop_indices[leg.from_stop_id], stop_indices[leg.to_stop_id]
                walks.append((*points[list(ends)], leg.distance_m))
    starts, end_points, walks_m = np.array(walks).T
    leg_results = river.check_walks(starts, end_points, walks_m.real)
    return (
        "{} of {} footpaths over the river, and {} of {} such walk legs in {} trips, "
        "are too short to use a bridge."
    ).format(*footpath_results, *leg_results, arguments.count)


def check_river(arguments: argparse.Namespace, directory: Path) -> None:
    add_feed(arguments.feed, arguments.extract, directory)
    timetable = open_timetable(load_settings().timetable, directory)
    river = River(ReferenceMap(arguments.extract))
    print("With the extract:", count_river_violations(timetable, river, arguments))
    timetable = replace(timetable, street_map=None)
    print("Without it:", count_river_violations(timetable, river, arguments))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["landmarks", "river"])
    parser.add_argument("extract", type=Path)
    parser.add_argument("feed", type=Path, nargs="?", help="for the river check")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=200)
    arguments = parser.parse_args()
    if arguments.check == "river" and not arguments.feed:
        parser.error("the river check requires a feed")
    with tempfile.TemporaryDirectory() as directory:
        check = check_river if arguments.check == "river" else check_landmarks
        check(arguments, Path(directory))


if __name__ == "__main__":
    main()
