"""Vectorized search of the sorted departures of many pattern stops: the planner's hottest loop."""

import numpy as np

from voicebot.transit.arrays import IntArray, TimeArray, concatenate_ranges
from voicebot.transit.pattern_index import PatternIndex

_KEY_SCALE = 2**32  # exceeds the difference of any two int32 times
# Up to this many stops, the number of NumPy calls dominates, so `searchsorted` is faster.
_MAX_SMALL_BATCH_SIZE = 800
_BINARY_SEARCH_STEPS = 16, 8, 4, 2, 1  # most patterns have fewer than 32 runs a day


class DepartureSearch:
    """The departures of a subset of the runs, as keys sorted by pattern stop and then by time."""

    def __init__(self, departures_s: TimeArray, index: PatternIndex, runs: IntArray) -> None:
        """Index the sorted `runs`. `departures_s` is in the layout of `index.time_offsets`."""
        self._runs = runs
        first_positions, end_positions = runs.searchsorted(
            [index.end_runs - index.run_counts, index.end_runs]
        )
        counts = end_positions - first_positions
        # By pattern stop: its first key, and the index in `runs` of a key minus the key's index.
        self._first_keys = counts.cumsum() - counts
        self._run_offsets = first_positions - self._first_keys
        time_indices = runs.take(concatenate_ranges(first_positions, counts))
        time_indices += index.time_offsets.repeat(counts)
        self._keys = (np.arange(len(counts)) * _KEY_SCALE).repeat(counts)
        self._keys += departures_s.take(time_indices)

    def find_earliest_runs(self, pattern_stops: IntArray, times_s: TimeArray) -> IntArray:
        """Return the first run that departs each stop at or after its time. One must exist."""
        keys = pattern_stops * _KEY_SCALE + times_s
        if len(keys) <= _MAX_SMALL_BATCH_SIZE:
            positions = self._keys.searchsorted(keys)
        else:
            positions = self._search_from(self._first_keys.take(pattern_stops), keys)
        return np.asarray(self._runs.take(positions + self._run_offsets.take(pattern_stops)))

    def _search_from(self, positions: IntArray, keys: IntArray) -> IntArray:
        """Return `searchsorted(keys)`, given lower bounds `positions` that are mostly close."""
        for step in _BINARY_SEARCH_STEPS:
            positions += step * (self._keys.take(positions + (step - 1), mode="clip") < keys)
        unfinished = (self._keys.take(positions) < keys).nonzero()[0]
        positions[unfinished] = self._keys.searchsorted(keys.take(unfinished))
        return positions
