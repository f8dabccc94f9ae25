"""The departure lookup, whose algorithm depends on the batch size."""

import numpy as np
import pytest

from voicebot.common.settings import load_settings
from voicebot.transit.feeds import open_timetable
from voicebot.transit.pattern_index import FORWARD, PatternIndex
from voicebot.transit.routing.departure_search import DepartureSearch


@pytest.mark.parametrize("batch_size", [50, 2000])
def test_departure_search_matches_linear_search(batch_size, tmp_path):
    patterns = open_timetable(load_settings().timetable, tmp_path).patterns
    index, rng = PatternIndex(patterns, FORWARD), np.random.default_rng(0)
    is_active = rng.random(index.run_count) < 0.8
    is_active[index.end_runs - 1] = True  # so that every pattern stop has a departure
    stops = np.sort(rng.integers(len(index.run_counts), size=batch_size))
    times_s, expected_runs = [], []
    for stop in stops:
        runs = np.arange(index.end_runs[stop] - index.run_counts[stop], index.end_runs[stop])
        runs = runs[is_active[runs]]
        departures_s = patterns.departures[index.time_offsets[stop] + runs]
        times_s.append(rng.choice(departures_s) - rng.choice([0, 1, 600]))
        expected_runs.append(runs[departures_s >= times_s[-1]][0])

    search = DepartureSearch(patterns.departures, index, np.flatnonzero(is_active))

    assert search.find_earliest_runs(stops, np.array(times_s, np.int32)).tolist() == expected_runs
    assert index.run_counts.max() > 64  # beyond the range of the binary search
