"""External monitoring of a process tree, and comparison of a run's start with its end."""

import contextlib
import re
import statistics
import threading
import time
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import psutil

Metrics = dict[str, Any]
CheckResults = dict[str, bool]

TOLERANCE = 0.1
_POLL_INTERVAL_S = 0.1
# These utterances get a longer endpointing delay. Including them makes the latencies bimodal.
_AMBIGUOUS_END_PATTERN = re.compile("leaving|going", re.IGNORECASE)


class ProcessMonitor:
    """A poller of a process tree's resident memory and CPU time, until the process exits."""

    def __init__(self, pid: int) -> None:
        self.memory_mb: list[float] = []
        self._cpu_s: dict[int, float] = {}
        self._process = psutil.Process(pid)
        threading.Thread(target=self._poll_usage, daemon=True).start()

    @property
    def cpu_s(self) -> int:
        return round(sum(self._cpu_s.values()))

    def _poll_usage(self) -> None:
        processes = [self._process]
        while self._process.is_running():
            with contextlib.suppress(psutil.NoSuchProcess):
                if len(self.memory_mb) % 10 == 0 or not all(
                    process.is_running() for process in processes
                ):
                    processes = [self._process, *self._process.children(recursive=True)]
                self.memory_mb.append(sum(process.memory_info().rss for process in processes) / 1e6)
                self._cpu_s |= {process.pid: sum(process.cpu_times()[:2]) for process in processes}
            time.sleep(_POLL_INTERVAL_S)


def compute_segment_medians(values: Sequence[float], segment_count: int) -> list[int]:
    """Return the median of each of `segment_count` equal segments of `values`."""
    edges = [len(values) * index // segment_count for index in range(segment_count + 1)]
    segments = (values[start:end] for start, end in pairwise(edges))
    return [round(statistics.median(segment)) for segment in segments if segment]


def measure_drift(
    memory_mb: Sequence[float], latencies_ms: Sequence[tuple[str, int]]
) -> tuple[Metrics, CheckResults]:
    """Return the metrics and checks for memory growth and latency drift.

    The first tenth of `memory_mb` is the warm-up. `latencies_ms` holds (text, latency) pairs, whose
    first and last thirds are compared.
    """
    memory = compute_segment_medians(memory_mb, 10)
    all_latencies = compute_segment_medians([latency for _, latency in latencies_ms], 3)
    latencies = compute_segment_medians(
        [latency for text, latency in latencies_ms if not _AMBIGUOUS_END_PATTERN.search(text)], 3
    )
    if len(memory) < 10 or len(latencies) < 3:
        return {}, {"enough samples": False}
    metrics = {
        "memory_mb": {"after_warm_up": memory[1], "end": memory[-1], "by_tenth": memory},
        "median_gap_ms": {"start": latencies[0], "end": latencies[-1]},
        "median_gap_ms_with_places": {"start": all_latencies[0], "end": all_latencies[-1]},
    }
    checks = {
        "no memory growth": max(memory[1:]) <= memory[1] * (1 + TOLERANCE),
        "no latency drift": latencies[-1] <= latencies[0] * (1 + TOLERANCE),
    }
    return metrics, checks
