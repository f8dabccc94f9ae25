"""The stop times in run-major order, so that scanning a run reads contiguous memory."""

import numpy as np

from voicebot.transit.arrays import IntArray, TimeArray
from voicebot.transit.pattern_index import PatternIndex

NO_DEPARTURE_S = np.iinfo(np.int32).min  # earlier than any boarding time


class RunTimes:
    """In each lookup, `runs[i]` applies to the next `counts[i]` entries of `pattern_stops`."""

    def __init__(self, index: PatternIndex, arrivals_s: TimeArray, departures_s: TimeArray) -> None:
        """Copy `arrivals_s` and `departures_s` from the layout of `index.time_offsets`."""
        stop_counts = index.last_stops - index.first_stops + 1
        run_counts = index.run_counts[index.first_stops]
        first_runs = index.end_runs[index.first_stops] - run_counts
        starts = index.time_offsets[index.first_stops] + first_runs
        # The additional entry is for NO_RUN.
        times_s = np.full((2, len(departures_s) + 1), NO_DEPARTURE_S, np.int32)
        self._arrivals_s, self._departures_s = times_s
        for start, stop_count, run_count in np.array([starts, stop_counts, run_counts]).T.tolist():
            block = slice(start, start + stop_count * run_count)
            for source, target in zip((arrivals_s, departures_s), times_s, strict=True):
                target[block].reshape(run_count, -1).T[:] = source[block].reshape(stop_count, -1)
        patterns = index.run_patterns
        offsets = (np.arange(index.run_count) - first_runs[patterns]) * stop_counts[patterns]
        offsets += (starts - index.first_stops)[patterns]
        self._offsets = np.append(offsets, len(departures_s))  # by run; plus a stop: a time index

    def get_arrivals(self, pattern_stops: IntArray, runs: IntArray, counts: IntArray) -> TimeArray:
        return self._arrivals_s.take(self._compute_indices(pattern_stops, runs, counts))

    def get_departures(
        self, pattern_stops: IntArray, runs: IntArray, counts: IntArray
    ) -> TimeArray:
        """Return the departures, with NO_DEPARTURE_S for NO_RUN."""
        indices = self._compute_indices(pattern_stops, runs, counts)
        return self._departures_s.take(indices, mode="clip")

    def _compute_indices(
        self, pattern_stops: IntArray, runs: IntArray, counts: IntArray
    ) -> IntArray:
        indices = self._offsets.take(runs).repeat(counts)
        indices += pattern_stops
        return indices
