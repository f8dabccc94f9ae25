"""Index arrays that relate the patterns, pattern stops and runs of a timetable."""

import numpy as np

from voicebot.transit.timetable import Patterns

FORWARD, BACKWARD = 1, -1


class PatternIndex:
    """If `direction` is BACKWARD, patterns, stops, runs and times are numbered in reverse."""

    def __init__(self, patterns: Patterns, direction: int) -> None:
        self.run_count = len(patterns.trip_instance_trip)
        # By pattern stop:
        self.run_counts = patterns.pattern_stop_run_count[::direction].copy()
        first_runs = patterns.pattern_stop_first_run[::direction]
        self.end_runs = (
            first_runs + self.run_counts if direction == FORWARD else self.run_count - first_runs
        )
        self.time_offsets = self.run_counts.cumsum() - self.end_runs  # plus a run: a time index
        bounds = np.flatnonzero(np.diff(first_runs, prepend=-1, append=-1))
        self.stop_patterns = np.arange(len(bounds) - 1).repeat(np.diff(bounds))
        # By pattern:
        self.first_stops, self.last_stops = bounds[:-1], bounds[1:] - 1
        # By run:
        pattern_run_counts = self.run_counts[self.first_stops]
        self.run_patterns = np.arange(len(bounds) - 1)[::-1].repeat(pattern_run_counts[::-1])

    def get_run_bounds(self, run: int) -> tuple[int, int]:
        """Return the first and the last pattern stop of `run`."""
        pattern = self.run_patterns[run]
        return int(self.first_stops[pattern]), int(self.last_stops[pattern])
