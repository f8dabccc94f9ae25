import pytest
from scipy import stats

from voicebot.study import statistics
from voicebot.study.statistics import OBJECTIVE_SUCCESS, SATISFACTION, WORD_ERRORS


def test_compute_participant_means_returns_one_mean_per_participant():
    calls = [{"participant": "p1", "satisfaction": 6}] * 9 + [
        {"participant": "p2", "satisfaction": 2},
        {"participant": "p3", "satisfaction": None},
    ]
    assert statistics.compute_participant_means(calls, SATISFACTION) == {"p1": 6, "p2": 2}


def test_compute_participant_means_weights_word_errors_by_word_count():
    calls = [
        {"participant": "p1", "word_errors": errors, "words": words}
        for errors, words in [(1, 1), (0, 9)]
    ]
    assert statistics.compute_participant_means(calls, WORD_ERRORS) == {"p1": 0.1}


def test_estimate_mean_matches_scipy_intervals():
    values = [3, 4, 4.5, 3.5, 5]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert statistics.estimate_mean(values, SATISFACTION).interval == pytest.approx(expected)
    wilson = stats.binomtest(12, 12).proportion_ci(method="wilson")
    assert statistics.estimate_mean([1] * 12, OBJECTIVE_SUCCESS).interval == pytest.approx(wilson)
    assert statistics.estimate_mean([4], SATISFACTION).interval is None


def test_paired_comparison_uses_participants_in_both_conditions():
    means = {"a": {"p": 1, "q": 2, "r": 4, "s": 6}, "b": {"r": 6, "q": 3, "p": 2}}
    [paired] = statistics.compare_conditions(means, is_paired=True)
    assert (paired.difference, paired.participant_count) == (pytest.approx(4 / 3), 3)
    assert paired.p_value == pytest.approx(stats.ttest_rel([2, 3, 6], [1, 2, 4]).pvalue)


def test_compare_conditions_applies_holm_correction():
    groups = {"a": [1, 2, 3], "b": [2, 3, 5], "c": [6, 8, 9]}
    means = {name: {f"{name}{value}": value for value in values} for name, values in groups.items()}
    ab, ac, bc = (
        stats.ttest_ind(groups[first], groups[second]).pvalue
        for first, second in ["ab", "ac", "bc"]
    )
    p_values = [
        comparison.p_value for comparison in statistics.compare_conditions(means, is_paired=False)
    ]
    assert p_values == pytest.approx([ab, 3 * ac, 2 * bc])


def test_compute_moving_average_returns_mean_of_each_window():
    assert statistics.compute_moving_average([1, 0, 1, 1], 2) == [0.5, 0.5, 1]
    assert [statistics.compute_window_size(calls) for calls in (0, 12, 1000)] == [1, 4, 120]
