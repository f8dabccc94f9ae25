"""Confidence intervals and t-tests that return None where a sample is too small or constant."""

import warnings
from collections.abc import Sequence
from statistics import fmean, stdev

from scipy import stats


def compute_one_tailed_p_value(sample: Sequence[float], baseline: Sequence[float]) -> float | None:
    """Return the p-value of the unpaired t-test that `sample` has the higher mean."""
    return _run_unpaired_t_test(sample, baseline, "greater")


def compute_two_tailed_p_value(sample: Sequence[float], baseline: Sequence[float]) -> float | None:
    """Return the p-value of the unpaired t-test that the means differ."""
    return _run_unpaired_t_test(sample, baseline, "two-sided")


def compute_paired_p_value(sample: Sequence[float], baseline: Sequence[float]) -> float | None:
    """Return the p-value of the two-tailed paired t-test, for runs that share seeds and data."""
    if len({first - second for first, second in zip(sample, baseline, strict=True)}) < 2:
        return None
    # SciPy warns of precision loss if the differences are equal up to rounding error.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return float(stats.ttest_rel(sample, baseline).pvalue)


def compute_margin_of_error(sample: Sequence[float]) -> float | None:
    """Return the half-width of the 95% confidence interval of the mean."""
    if len(sample) < 2:
        return None
    if len(set(sample)) == 1:
        return 0.0  # `sem` would return rounding error.
    return float(stats.t.ppf(0.975, len(sample) - 1) * stats.sem(sample))


def _run_unpaired_t_test(
    sample: Sequence[float], baseline: Sequence[float], alternative: str
) -> float | None:
    if min(len(sample), len(baseline)) < 2 or stdev(sample) == stdev(baseline) == 0:
        return None
    # `ttest_ind` would warn of precision loss whenever one of the samples is constant.
    summaries = (
        fmean(sample),
        stdev(sample),
        len(sample),
        fmean(baseline),
        stdev(baseline),
        len(baseline),
    )
    return float(stats.ttest_ind_from_stats(*summaries, alternative=alternative).pvalue)
