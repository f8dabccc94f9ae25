import pytest
from scipy import stats

from voicebot.common.errors import InputError
from voicebot.common.statistics import (
    compute_margin_of_error,
    compute_paired_p_value,
    compute_two_tailed_p_value,
)
from voicebot.experiments.iq_reward import experiment as iq_reward
from voicebot.experiments.runs import Runner, list_source_files


def test_runner_resumes_after_interrupt_and_reruns_on_changed_input(tmp_path):
    executed, input_file = [], tmp_path / "data"

    def compute_square(number):
        executed.append(number)
        if executed == [1, 2, 3]:
            raise KeyboardInterrupt
        return {"square": number**2}

    input_file.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        Runner(tmp_path).run_tasks(compute_square, [1, 2, 3], [input_file])
    assert Runner(tmp_path).run_tasks(compute_square, [1, 2, 3], [input_file]) == [
        {"square": number} for number in (1, 4, 9)
    ]
    assert executed == [1, 2, 3, 3]
    input_file.write_text("new")
    Runner(tmp_path).run_tasks(compute_square, [1], [input_file])
    assert executed == [1, 2, 3, 3, 1]


def test_runner_recomputes_corrupt_cached_result(tmp_path):
    Runner(tmp_path).run_tasks(lambda number: {"n": number}, [1], [])
    [cache_file] = (tmp_path / "runs").iterdir()
    cache_file.write_text("{")
    assert Runner(tmp_path).run_tasks(lambda number: {"n": number}, [1], []) == [{"n": 1}]


def test_runner_rejects_unwritable_directory_before_running(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="--out"):
        Runner(tmp_path / "file").run_tasks(pytest.fail, ["worked"], [])


def test_runner_reports_missing_input_path(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*model"):
        Runner(tmp_path).run_tasks(pytest.fail, ["worked"], [tmp_path / "model"])


def test_iq_reward_hashes_domain_simulator_and_learner_sources():
    files = list_source_files(*iq_reward.SOURCE_MODULES)
    names = {f"{file.parent.name}/{file.name}" for file in files}
    assert names >= {"venue/ontology.py", "slot_filling/user.py", "policy/gp_sarsa.py"}


def test_statistics_match_scipy_or_return_none():
    sample, baseline = [1.0, 2.5, 4.0, 3.0], [2.0, 4.0, 4.5, 6.0]
    assert compute_two_tailed_p_value(sample, baseline) == pytest.approx(
        stats.ttest_ind(sample, baseline).pvalue
    )
    assert compute_paired_p_value(sample, baseline) == pytest.approx(
        stats.ttest_rel(sample, baseline).pvalue
    )
    assert compute_margin_of_error(sample) == pytest.approx(
        stats.ttest_1samp(sample, 0).confidence_interval().high - 2.625
    )
    assert (
        compute_margin_of_error([1.0])
        is compute_paired_p_value(sample, sample)
        is compute_two_tailed_p_value([1.0], [2.0])
        is None
    )
