import random
from datetime import datetime

from tests.support.realtime_agreement import compare_live_planner
from tests.transit.small_feed import SETTINGS, build_feed_files, write_feed


def test_live_planner_agrees_with_brute_force(tmp_path):
    rng, trips = random.Random(0), []
    for route in range(5):
        stops = rng.sample(["A", "A2", "B", "B2", "C", "D", "E", "F"], 4)
        for start in range(8 * 60 + route, 14 * 60, 12):
            times = [divmod(start + 7 * position, 60) for position in range(len(stops))]
            calls = [
                f"{stop} {hour}:{minute:02}"
                for stop, (hour, minute) in zip(stops, times, strict=True)
            ]
            trips.append(" ".join([str(route), *calls]))
    path = write_feed(tmp_path / "feed.zip", build_feed_files(*trips))
    counts, violations = compare_live_planner(
        path, tmp_path / "edited", SETTINGS, datetime(2027, 3, 2, 9), 60, seed=0
    )
    assert violations == []
    assert counts["live trip"] > 20
