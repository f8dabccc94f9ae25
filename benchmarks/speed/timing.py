"""Time measurement, and its formatting as a row of a Markdown table."""

import resource
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

TABLE_HEADER = "| job | input | time | CPU time | target |\n| --- | --- | ---: | ---: | --- |"


@dataclass(frozen=True)
class Timing:
    wall_s: float
    cpu_s: float | None = None  # None if the measured process is still running


@dataclass(frozen=True)
class TimingRow:
    job: str
    input: str
    timing: Timing
    target_s: float | None = None

    def __str__(self) -> str:
        target = ""
        if self.target_s:
            status = "met" if self.timing.wall_s <= self.target_s else "**missed**"
            target = f"{_format_duration(self.target_s)}: {status}"
        durations = map(_format_duration, (self.timing.wall_s, self.timing.cpu_s))
        cells = (self.job, self.input, *durations)
        return f"| {' | '.join(cells)} | {target} |"


def measure_time(function: Callable[[], object], runs: int = 1) -> Timing:
    """Return the median wall-clock and CPU time of `runs` calls of `function`."""
    wall_times, cpu_times = [], []
    for _ in range(runs):
        wall_start, cpu_start = time.perf_counter(), _get_cpu_time_s()
        function()
        wall_times.append(time.perf_counter() - wall_start)
        cpu_times.append(_get_cpu_time_s() - cpu_start)
    return Timing(median(wall_times), median(cpu_times))


def select_percentile(times: Sequence[Timing], percentile: int) -> Timing:
    return sorted(times, key=lambda timing: timing.wall_s)[
        round(percentile / 100 * (len(times) - 1))
    ]


def _get_cpu_time_s() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _format_duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{1000 * seconds:.3g} ms" if seconds < 0.1 else f"{seconds:.3g} s"
