"""Tests of `study forget`: confirmation, and the inventory of derived data."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.study.commands import read_files, run_command, run_forget
from tests.study.helpers import run_participant
from voicebot.common.errors import InputError
from voicebot.common.model_file import ModelFile
from voicebot.common.paths import MODELS_DIRECTORY
from voicebot.study.labels import Rating, write_ratings

CLIPS = sorted((Path(__file__).parents[1] / "clips").iterdir())


@pytest.fixture
def study(make_runner):
    runner = make_runner("within", "between")
    run_participant(runner)
    return runner.study


def write_model(path: Path, name: str, offset: int, **metadata: object) -> str:
    """Write a bundled model with an extra array, so that `offset` decides its weights' hash."""
    kind = name.partition("-")[0]
    model = ModelFile.load(MODELS_DIRECTORY / f"{name}.safetensors", kind, {})
    arrays = {**model.arrays, "extra": next(iter(model.arrays.values())) + offset}
    learner = {key: value for key, value in model.metadata.items() if key == "learner"}
    replace(model, arrays=arrays, metadata=learner | metadata).save(path)
    return str(path)


def test_forget_without_terminal_requires_yes(study, tmp_path):
    before = read_files(study.directory)
    with pytest.raises(InputError, match="--yes"):
        run_command("study", "forget", study.directory, "p001", "--data-dir", tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        run_forget(study.directory, "p001", "--search", tmp_path / "missing")
    assert read_files(study.directory) == before


@pytest.mark.skipif(sys.platform == "win32", reason="Requires a pseudo-terminal.")
def test_forget_prompt_lists_derived_files_and_deletes_nothing_if_declined(study, tmp_path):
    model = write_model(
        study.directory / "models/iq.safetensors", "iq", 1, participants=["s1/p001"]
    )
    run_command("study", "report", study.directory)
    before = read_files(study.directory)
    controller, terminal = os.openpty()
    os.write(controller, b"n\n")
    command = ["-m", "voicebot", "study", "forget", study.directory, "p001", "--data-dir", tmp_path]
    result = subprocess.run(
        [sys.executable, *command], stdin=terminal, capture_output=True, text=True, timeout=120
    )
    os.close(controller)
    os.close(terminal)
    prompt = result.stderr.partition("[y/N]")[0]
    assert model in prompt
    assert str(study.report_path) in prompt
    assert (result.returncode, read_files(study.directory)) == (1, before)


def test_forget_accounts_for_trained_iq_models(make_runner, tmp_path):
    runner = make_runner("within", "between")
    study = runner.study
    for _ in range(4):
        run_participant(runner)
    ratings = {
        (f"p00{number}-c1", turn): Rating(iq=turn + 2) for number in (1, 2, 3) for turn in (1, 2, 3)
    }
    write_ratings(study.labels_directory / "r1.csv", ratings)
    run_command("study", "export", study.directory)
    table = study.export_directory / "iq.csv"
    inside, outside = study.directory / "models/iq.safetensors", tmp_path / "elsewhere/iq.bin"
    from_copy = tmp_path / "data/models/iq.safetensors"
    sources = {inside: table, outside: table, from_copy: shutil.copy(table, tmp_path / "copy.csv")}
    for seed, (path, source) in enumerate(sources.items()):
        method = "svm" if path is from_copy else "boosting"
        run_command("train", "iq", source, "--out", path, "--method", method, "--seed", seed)

    unrated = run_forget(study.directory, "p004")
    assert inside.exists()
    summary = run_forget(study.directory, "p002")
    assert [path.exists() for path in sources] == [False, True, True]
    keys = ("deleted_models", "remaining_models", "unverified_models")
    assert [unrated[key] for key in keys] == [[], [], []]
    assert [summary[key] for key in keys] == [[str(path)] for path in sources]


def test_forget_lists_trained_sentiment_model(study, tmp_path):
    (study.export_directory / "clips").mkdir(parents=True)
    clips = [shutil.copy(path, study.export_directory / "clips") for path in CLIPS[:2]]
    rows = [
        f"{clip},{label},some words,s1/p00{number}"
        for number in (1, 2, 3)
        for clip, label in zip(clips, ("negative", "neutral"), strict=True)
    ]
    manifest = study.export_directory / "sentiment.csv"
    model = tmp_path / "elsewhere/sentiment.safetensors"
    manifest.write_text("\n".join(["file,label,text,speaker", *rows]))
    run_command("train", "sentiment", manifest, "--out", model)
    arguments = ["p001", "--yes", "--data-dir", tmp_path / "data"]
    output = run_command("study", "forget", study.directory, *arguments)
    assert f"trained on their data. Delete or retrain them:\n  {model}\n" in output
    assert model.exists()


def test_forget_lists_models_without_metadata_and_follows_copies(study, tmp_path):
    data, policy = tmp_path / "data", "policy-gp-sarsa"
    legacy = [
        write_model(data / "models/sentiment.safetensors", "sentiment", 1),
        write_model(study.directory / "models/iq.safetensors", "iq", 1),
    ]
    descendants = [
        write_model(data / "models/policy.safetensors", policy, 1, participants=["s1/p001"]),
        write_model(data / "policy/000000.safetensors", policy, 1),
        write_model(data / "policy/000001.safetensors", policy, 2),
    ]
    write_model(data / "simulated.safetensors", policy, 3, simulated_calls=10)
    write_model(data / "other.safetensors", "iq", 2, participants=["s2/p001", "s1/p0011"])
    shutil.copy(MODELS_DIRECTORY / "iq.safetensors", data)
    summary = run_forget(study.directory, "p001")
    assert summary["policies"] == descendants
    assert (summary["remaining_models"], summary["unverified_models"]) == (descendants, legacy)
    assert all(Path(path).exists() for path in [*legacy, *descendants])


def test_forget_keeps_model_used_by_condition(study, make_study):
    path = study.directory / "mine.safetensors"
    write_model(path, "policy-gp-sarsa", 1, participants=["s1/p001"])
    make_study('"rules"', '"mine.safetensors"')
    assert run_forget(study.directory, "p001")["remaining_models"] == [str(path)]
    assert path.exists()


def test_forget_deletes_checkpoints_and_learn_rebuilds_them(make_runner, settings):
    runner = make_runner(
        *('[[conditions]]\nname = "b"\npolicy = "rules"\n', ""),
        *('policy = "rules"', 'learning = true\nreward = "iq"'),
        "[[conditions]]",
        '[settings]\n"learning.check_calls" = 10\n"learning.rate" = 1e-5\n[[conditions]]',
    )
    study = runner.study
    for _ in range(3):
        runner.validate_study()
        [call] = run_participant(runner).list_calls()
        runner.train_policies()
    run_command("study", "report", study.directory)  # A learning policy changes by design.
    paths = sorted(study.learning_directory.glob("a/policy/*.safetensors"))
    summary = run_forget(study.directory, "p002")
    assert [path.exists() for path in paths] == [True, True, False, False]
    assert summary["deleted_models"] == list(map(str, paths[2:]))
    assert summary["policy_copies"] == [str(call.directory / "policy.safetensors")]

    run_command("study", "learn", study.directory, "--data-dir", settings.data_dir)
    assert ModelFile.load(paths[2], "policy", {}).metadata["participants"] == ["s1/p001", "s1/p003"]
    assert not any(b"p002" in content for content in read_files(study.directory).values())


def test_forget_finds_policy_saved_elsewhere_without_search(study, tmp_path):
    config, model = tmp_path / "quick.toml", tmp_path / "elsewhere/policy.safetensors"
    config.write_text("[learning]\ncheck_calls = 10\n")
    options = ["--out", model, "--config", config, "--data-dir", tmp_path / "data"]
    run_command("train", "policy", study.directory, *options)
    assert run_forget(study.directory, "p001")["policies"] == [str(model)]
