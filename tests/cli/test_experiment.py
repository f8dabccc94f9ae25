import csv
import json
import re

import pytest
from typer.testing import CliRunner

from voicebot.cli.experiment import app
from voicebot.common.errors import InputError
from voicebot.policy.rewards import REWARDS

SMALL_SIZE = "--seeds 1 --dialogs 3 --test-dialogs 5"
SMALL_IQ_REWARD = f"iq-reward --error-rate 0.15 {SMALL_SIZE}"


@pytest.fixture
def run_experiment(tmp_path):
    def invoke_command(command):
        arguments = [*command.split(), "--jobs", "1", "--data-dir", str(tmp_path)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return invoke_command


def parse_json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.slow
def test_iq_reward_prints_cells_saves_results_and_resumes(run_experiment, tmp_path):
    command = "iq-reward --error-rate 0.15 --seeds 2 --seed 5 --dialogs 5 --test-dialogs 5"
    result = run_experiment(f"{command} --json")
    cells = parse_json_lines(result)
    assert [(cell["domain"], cell["error_rate"], cell["reward"]) for cell in cells] == [
        ("StandIn", 0.15, reward) for reward in ("ts", "iq", "combined")
    ]
    assert all(
        0 <= cell["success"] <= 1 <= cell["iq"] <= 5 and cell["train_cpu_s"] > 0 for cell in cells
    )
    assert "stand-in" in result.stderr
    directory = tmp_path / "experiments" / "iq-reward"
    saved = json.loads((directory / "results.json").read_text())
    assert saved["settings"]["seeds"] == [5, 6]
    rows = csv.DictReader((directory / "cells.csv").read_text().splitlines())
    assert [float(row["turns"]) for row in rows] == [cell["turns"] for cell in cells]
    assert (directory / "StandIn.png").read_bytes().startswith(b"\x89PNG")
    second_result = run_experiment(command)
    assert "6 of 6 runs were already done" in second_result.stderr
    assert f"{cells[0]['success']:.2f}±" in second_result.stdout


@pytest.mark.slow
def test_sentiment_reward_prints_row_per_learner_and_reward(run_experiment):
    cells = parse_json_lines(
        run_experiment("sentiment-reward --seeds 1 --dialogs 3 --test-dialogs 5 --json")
    )
    assert [(cell["learner"], cell["reward"]) for cell in cells] == [
        (learner, reward)
        for learner in ("paper", "tuned")
        for reward in ("baseline", "srrs", "srrp", "srrip")
    ]
    assert all(0 <= cell["success"] <= 1 <= cell["turns"] <= 15 for cell in cells)
    assert {cell["data"] for cell in cells} == {"generated stand-in"}


@pytest.mark.slow
def test_sentiment_policy_prints_published_scores(run_experiment):
    result = run_experiment("sentiment-policy --seeds 1 --epochs 1 --json")
    assert {cell["model"]: cell["paper_weighted_f1"] for cell in parse_json_lines(result)} == {
        "plain": 0.4198,
        "dialogic": 0.4190,
        "sentiment": 0.4261,
        "last_action": None,
    }
    assert "barge-in" in result.stderr


@pytest.mark.slow
def test_iq_reward_gives_distinct_result_per_supported_reward(run_experiment, tmp_path):
    results = {}
    for name in REWARDS:
        options = f"--reward {name} --out {tmp_path / name} --dialogs 30 --test-dialogs 30 --json"
        try:
            [cell] = parse_json_lines(
                run_experiment(f"iq-reward --error-rate 0.3 --seeds 1 {options}")
            )
        except InputError as error:
            assert f'cannot use the reward "{name}"' in str(error)
        else:
            results[name] = cell["success"], cell["iq"], cell["turns"]
    assert {"ts", "iq", "combined"} <= results.keys()
    assert len(set(results.values())) == len(results)


def test_nearest_option_omits_srrp_from_default_rewards(run_experiment):
    cells = parse_json_lines(
        run_experiment(f"sentiment-reward {SMALL_SIZE} --learner tuned --nearest --json")
    )
    assert [cell["reward"] for cell in cells] == ["baseline", "srrs", "srrip"]


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("reward", ["combined", "ts"], ids=["new runs", "cached runs"])
def test_experiment_requires_force_to_overwrite_other_settings(run_experiment, tmp_path, reward):
    run_experiment(f"{SMALL_IQ_REWARD} --reward ts --reward iq")
    files = read_files(tmp_path)
    with pytest.raises(InputError, match=r"results\.json already exists\. Pass --force"):
        run_experiment(f"{SMALL_IQ_REWARD} --reward {reward}")
    assert read_files(tmp_path) == files
    run_experiment(f"{SMALL_IQ_REWARD} --reward {reward} --force")
    record = json.loads((tmp_path / "experiments/iq-reward/results.json").read_text())
    assert record["settings"]["rewards"] == [reward]


def test_repeated_experiment_keeps_edited_table(run_experiment, tmp_path):
    run_experiment(SMALL_IQ_REWARD)
    (table := tmp_path / "experiments/iq-reward/cells.csv").write_text("edited")
    with pytest.raises(InputError, match=r"cells\.csv already exists"):
        run_experiment(SMALL_IQ_REWARD)
    assert table.read_text() == "edited"


@pytest.mark.parametrize(
    ("command", "file_name"),
    [
        (SMALL_IQ_REWARD, "StandIn.png"),
        (f"sentiment-reward {SMALL_SIZE}", "curves.csv"),
        ("sentiment-policy --seeds 1 --epochs 1", "runs.csv"),
        ("sentiment-features unread.csv", "feature_sets.csv"),
    ],
)
def test_experiment_rejects_existing_output_before_running(
    run_experiment, tmp_path, command, file_name
):
    (path := tmp_path / file_name).write_text("mine")
    with pytest.raises(InputError, match=re.escape(f"{path} already exists")):
        run_experiment(f"{command} --out {tmp_path}")
    assert read_files(tmp_path) == {path: b"mine"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("iq-reward --error-rate 15", "Write 15% as 0.15"),
        ("iq-reward --error-rate nan", "from 0 to 1"),
        ("iq-reward --reward joy", "no reward"),
        (f"{SMALL_IQ_REWARD} --reward us", 'reward "us": .*would equal "iq"'),
        (f"{SMALL_IQ_REWARD} --dask unused", "--jobs has no effect with --dask"),
        (f"sentiment-reward {SMALL_SIZE} --reward us", "no rating"),
        (f"sentiment-reward {SMALL_SIZE} --reward iq", "no Interaction Quality"),
        (f"sentiment-reward {SMALL_SIZE} --reward combined", "no Interaction Quality"),
        (f"sentiment-reward {SMALL_SIZE} --reward full", "no Interaction Quality"),
        (f"sentiment-reward {SMALL_SIZE} --reward srrp --nearest", 'would equal "srrs"'),
        ("iq-reward --domain TV", "needs --domains"),
        ("iq-reward --domains no-such-directory", "pydial"),
        ("sentiment-reward --learner best", "paper, tuned"),
        ("sentiment-policy --dstc1 no-such-file", "Corpus"),
    ],
)
def test_experiment_rejects_invalid_options_with_remedy(run_experiment, command, message):
    with pytest.raises(InputError, match=message):
        run_experiment(command)
