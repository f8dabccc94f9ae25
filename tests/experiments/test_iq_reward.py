from dataclasses import replace

import distributed
import pytest

from voicebot.common.errors import VoicebotError
from voicebot.domains.venue.pydial_files import generate_synthetic_domain
from voicebot.experiments.iq_reward.trial import Trial, run_trial
from voicebot.experiments.runs import Runner

TRIAL = Trial(
    "StandIn",
    0.15,
    "ts",
    seed=0,
    dialog_count=300,
    test_dialog_count=100,
    domain=generate_synthetic_domain(),
)


def create_local_cluster(worker_count):
    return distributed.LocalCluster(
        n_workers=worker_count,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


@pytest.mark.slow
def test_run_trial_improves_success_and_turn_count():
    before, after = run_trial(replace(TRIAL, dialog_count=0)), run_trial(TRIAL)
    assert after["success"] > max(0.85, before["success"] + 0.1)
    assert after["turns"] < before["turns"] - 2


@pytest.mark.slow
def test_runner_matches_serial_results_with_processes_and_dask(tmp_path):
    trials = [replace(TRIAL, seed=seed, dialog_count=10, test_dialog_count=20) for seed in range(3)]

    def compute_scores(name, **options):
        results = Runner(tmp_path / name, **options).run_tasks(run_trial, trials, [])
        return [(result["success"], result["iq"], result["turns"]) for result in results]

    expected = compute_scores("plain")
    assert len(set(expected)) == 3
    assert compute_scores("processes", jobs=2) == expected
    with create_local_cluster(worker_count=1) as cluster:
        assert compute_scores("dask", dask=cluster.scheduler_address) == expected
        assert cluster.workers[0].state.executed_count >= len(trials)


def test_runner_times_out_on_cluster_without_workers(tmp_path, monkeypatch):
    monkeypatch.setattr("voicebot.experiments.cluster.WORKER_TIMEOUT_S", 0.5)
    with (
        create_local_cluster(worker_count=0) as cluster,
        pytest.raises(VoicebotError, match="has no worker"),
    ):
        Runner(tmp_path, dask=cluster.scheduler_address).run_tasks(run_trial, [TRIAL], [])
