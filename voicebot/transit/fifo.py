"""Grouping of runs with the same stops into first-in, first-out patterns."""

from collections.abc import Iterator

import numpy as np

from voicebot.transit.arrays import IntArray, TimeArray

_MAX_CANDIDATE_PATTERNS = 50  # per run, which keeps partitioning linear despite overtaking


def partition_fifo_runs(run_times: TimeArray, headways_s: IntArray) -> Iterator[IntArray]:
    """Yield groups of runs in which no run overtakes another, as RAPTOR requires.

    A group has one headway, because the planner adds the headway to the arrival times.
    """
    for headway_s in sorted(set(headways_s.tolist())):
        runs = np.flatnonzero(headways_s == headway_s)
        yield from (runs[group] for group in _partition_by_overtaking(run_times[runs]))


def _partition_by_overtaking(run_times: TimeArray) -> Iterator[IntArray]:
    order = np.argsort(run_times.sum(axis=1), kind="stable")
    if (np.diff(run_times[order], axis=0) >= 0).all():
        yield order
        return
    groups: list[list[int]] = []
    for run in order.tolist():
        compatible_groups = (
            group
            for group in groups[-_MAX_CANDIDATE_PATTERNS:]
            if (run_times[group[-1]] <= run_times[run]).all()
        )
        if group := next(compatible_groups, None):
            group.append(run)
        else:
            groups.append([run])
    yield from map(np.array, groups)
