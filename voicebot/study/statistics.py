"""Comparison of conditions.

The unit of analysis is the participant, since one participant's calls are not independent.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, combinations
from math import inf, sqrt
from statistics import fmean

from scipy.stats import norm

from voicebot.common.private_files import Json
from voicebot.common.statistics import (
    compute_margin_of_error,
    compute_paired_p_value,
    compute_two_tailed_p_value,
)

MAX_WINDOW_SIZE = 120  # calls, as in Ultes et al.
_Z_SCORE_95 = float(norm.ppf(0.975))


@dataclass(frozen=True)
class Measure:
    column: str
    title: str
    minimum: float = 0
    maximum: float = inf
    is_rate: bool = False


OBJECTIVE_SUCCESS = Measure("objective_success", "Objective success", maximum=1, is_rate=True)
IQ = Measure("iq", "Final IQ, estimated", 1, 5)
SATISFACTION = Measure("satisfaction", "Satisfaction", 1, 6)
WORD_ERRORS = Measure("word_errors", "Word error rate", is_rate=True)
MEASURES = (
    OBJECTIVE_SUCCESS,
    Measure("subjective_success", "Subjective success", maximum=1, is_rate=True),
    IQ,
    Measure("rated_iq", "Final IQ, rated", 1, 5),
    SATISFACTION,
    Measure("turns", "Turns"),
    Measure("interruptions", "Interruptions"),
    Measure("delay_ms", "Delay (ms)"),
    WORD_ERRORS,
)


@dataclass(frozen=True)
class Estimate:
    mean: float
    interval: tuple[float, float] | None  # 95% confidence
    participant_count: int


@dataclass(frozen=True)
class Comparison:
    first: str
    second: str
    difference: float  # second mean minus first mean
    participant_count: int
    p_value: float | None


def compute_participant_means(calls: Sequence[Json], measure: Measure) -> dict[str, float]:
    """Return each participant's mean of `measure`. Word errors are weighted by word count."""
    sums: dict[str, float] = defaultdict(float)
    weights: dict[str, float] = defaultdict(float)
    for call in calls:
        if (value := call[measure.column]) is not None:
            sums[call["participant"]] += value
            weights[call["participant"]] += call["words"] if measure is WORD_ERRORS else 1
    return {name: sums[name] / weight for name, weight in weights.items() if weight}


def estimate_mean(values: Sequence[float], measure: Measure) -> Estimate | None:
    """Return the mean of `values` with its 95% confidence interval, or None if empty.

    Success rates get the Wilson interval, which keeps a nonzero width at 0% and 100%. Other
    measures get the Student's t interval.
    """
    if not values:
        return None
    mean, count = fmean(values), len(values)
    if measure.maximum == 1:
        lower, upper = _compute_wilson_interval(mean, count)
    elif (margin := compute_margin_of_error(values)) is not None:
        lower, upper = mean - margin, mean + margin
    else:
        return Estimate(mean, None, count)
    return Estimate(mean, (max(lower, measure.minimum), min(upper, measure.maximum)), count)


def compare_conditions(means: dict[str, dict[str, float]], is_paired: bool) -> list[Comparison]:
    """Return a two-tailed t-test for each pair of conditions, with Holm-adjusted p-values."""
    comparisons = list(_compute_pairwise_tests(means, is_paired))
    # SciPy has no Holm correction.
    ranked = sorted(
        (comparison.p_value, index)
        for index, comparison in enumerate(comparisons)
        if comparison.p_value is not None
    )
    scaled = (min(1.0, p_value * (len(ranked) - rank)) for rank, (p_value, _) in enumerate(ranked))
    for (_, index), p_value in zip(ranked, accumulate(scaled, max), strict=True):
        comparisons[index] = replace(comparisons[index], p_value=p_value)
    return comparisons


def compute_window_size(call_count: int) -> int:
    """Return the moving average's window: a third of `call_count`, up to MAX_WINDOW_SIZE."""
    return max(1, min(MAX_WINDOW_SIZE, call_count // 3))


def compute_moving_average(values: Sequence[float], window_size: int) -> list[float]:
    """Return the mean of each full window of `window_size` consecutive `values`."""
    totals = [0.0, *accumulate(values)]
    return [
        (end - start) / window_size
        for start, end in zip(totals, totals[window_size:], strict=False)
    ]


def _compute_wilson_interval(rate: float, count: int) -> tuple[float, float]:
    """Return the 95% Wilson score interval of `rate`.

    SciPy's `binomtest` needs an integer success count, but participant means are fractional.
    """
    weight = _Z_SCORE_95**2 / count
    centre = (rate + weight / 2) / (1 + weight)
    margin = _Z_SCORE_95 * sqrt((rate * (1 - rate) + weight / 4) / count) / (1 + weight)
    return centre - margin, centre + margin


def _compute_pairwise_tests(
    means: dict[str, dict[str, float]], is_paired: bool
) -> Iterator[Comparison]:
    compute_p_value = compute_paired_p_value if is_paired else compute_two_tailed_p_value
    for first, second in combinations(means, 2):
        first_means, second_means = means[first], means[second]
        if is_paired:
            first_means = {name: mean for name, mean in first_means.items() if name in second_means}
            second_means = {name: second_means[name] for name in first_means}
        if first_means and second_means:
            baseline, values = list(first_means.values()), list(second_means.values())
            difference = fmean(values) - fmean(baseline)
            participant_count = len(first_means | second_means)
            yield Comparison(
                first, second, difference, participant_count, compute_p_value(values, baseline)
            )
