"""Tests that `train` overwrites a model only with --force."""

import re

import pytest
from typer.testing import CliRunner

from voicebot.cli.app import app
from voicebot.common.errors import InputError
from voicebot.estimators.iq import IqEstimator


@pytest.fixture
def run_train(tmp_path):
    def invoke_command(*arguments):
        arguments = ["train", *map(str, arguments), "--data-dir", str(tmp_path)]
        return CliRunner().invoke(app, arguments, input="y\n", catch_exceptions=False)

    return invoke_command


@pytest.mark.parametrize("is_default_path", [True, False])
@pytest.mark.parametrize("kind", ["sentiment", "iq", "policy"])
def test_train_rejects_existing_model_before_reading_input(
    run_train, tmp_path, kind, is_default_path
):
    path = tmp_path / "models" / (f"{kind}.safetensors" if is_default_path else "mine")
    path.parent.mkdir()
    path.write_text("weights")
    arguments = ["--calls", 1] if kind == "policy" else [tmp_path / "unread.csv"]
    with pytest.raises(InputError, match=re.escape(f"{path} already exists. Pass --force")):
        run_train(kind, *arguments, *([] if is_default_path else ["--out", path]))
    assert path.read_text() == "weights"


@pytest.mark.slow
def test_train_overwrites_model_with_force(run_train, tmp_path):
    rows = [f"c{index // 2},{index},success,1,question,0,{4 + index % 2}" for index in range(4)]
    header = "call,exchange,status,confidence,activity,reprompt,iq"
    (table := tmp_path / "iq.csv").write_text("\n".join([header, *rows]))
    (path := tmp_path / "mine").write_text("weights")
    with pytest.raises(InputError, match="--force"):
        run_train("iq", table, "--out", path)
    run_train("iq", table, "--out", path, "--force")
    IqEstimator.load(path)
