"""Tests that different versions of a condition or question are never pooled."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.study.commands import run_command
from tests.study.helpers import run_next_call, run_participant
from voicebot.common.errors import InputError
from voicebot.common.model_file import ModelFile
from voicebot.common.paths import ASSETS_DIRECTORY, MODELS_DIRECTORY
from voicebot.study.directory import Study
from voicebot.study.runner import StudyRunner

ONE_CONDITION = ('[[conditions]]\nname = "b"\npolicy = "rules"\n', "")
QUESTION = 'name = "remarks"\ntext = "Any remarks?"'
CHOICES = f'{QUESTION}\nchoices = ["Slow", "Fast"]'


def write_policy(path: Path, scale: float = 1, **metadata: str) -> None:
    model = ModelFile.load(MODELS_DIRECTORY / "policy-gp-sarsa.safetensors", "policy", {})
    arrays = {"weights": model.arrays["weights"] * scale}
    replace(model, arrays=arrays, metadata={**model.metadata, **metadata}).save(path)


def convert_to_legacy_format(study: Study) -> None:
    """Remove the header keys that release 0.2.0 did not write."""
    for call in study.list_calls():
        study_header = {
            key: value for key, value in call.study.items() if key not in ("policy", "questions")
        }
        (call.directory / "call.json").write_text(json.dumps(call.header | {"study": study_header}))


def read_exported_calls(study: Study, *columns: str) -> list[tuple[str, ...]]:
    run_command("study", "export", study.directory, "--split-versions")
    with (study.export_directory / "calls.csv").open(encoding="utf-8") as file:
        return [tuple(row[column] for column in columns) for row in csv.DictReader(file)]


def assert_outputs_rejected(study: Study, pattern: str) -> None:
    for command in ("report", "export"):
        with pytest.raises(InputError, match=f"(?s){pattern}.*--split-versions"):
            run_command("study", command, study.directory)
    assert not study.report_path.exists()
    assert not study.export_directory.exists()


@pytest.mark.parametrize("is_legacy", [False, True])
def test_validate_study_rejects_replaced_policy_until_restored(make_runner, tmp_path, is_legacy):
    write_policy(path := tmp_path / "study" / "mine.safetensors")
    runner = make_runner(*ONE_CONDITION, '"rules"', '"mine.safetensors"')
    run_participant(runner)
    if is_legacy:
        convert_to_legacy_format(runner.study)
    write_policy(path, scale=2)
    with pytest.raises(
        InputError, match='"a" has changed since call p001-c1: it differs in policy'
    ):
        runner.validate_study()
    with pytest.raises(InputError, match="differs in policy"):
        run_next_call(runner, runner.study.enrol_participant())
    write_policy(path, note="same weights, other metadata")
    runner.validate_study()


def test_validate_study_rejects_edited_prompts_file(make_runner, tmp_path):
    (tmp_path / "study").mkdir()
    path = shutil.copy(ASSETS_DIRECTORY / "prompts.toml", tmp_path / "study" / "mine.toml")
    runner = make_runner(*ONE_CONDITION, '"rules"', '"rules"\nsettings.prompts = "mine.toml"')
    run_participant(runner)
    path.write_text(path.read_text("utf-8").replace('?"', ', please?"', 1), "utf-8")
    with pytest.raises(InputError, match=r'"a" has changed .* differs in prompts\.'):
        runner.validate_study()


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("identities", "prompts", "sha256:0"),
        ("identities", "IQ model", "sha256:0"),
        ("identities", "feed", "Pittsburgh demo 0"),
        ("settings", "turn_taking.open_ms", 900),
    ],
)
def test_outputs_reject_or_split_mixed_condition(make_runner, section, key, value):
    runner = make_runner(*ONE_CONDITION)
    run_participant(runner, satisfaction=6)
    [call] = run_participant(runner, satisfaction=2).list_calls()
    call.header[section][key] = value
    (call.directory / "call.json").write_text(json.dumps(call.header))
    study = runner.study
    assert_outputs_rejected(study, f'p001-c1 and p002-c1 of condition "a" differ in {key}')
    assert read_exported_calls(study, "condition", "satisfaction") == [("a.v1", "6"), ("a.v2", "2")]
    run_command("study", "report", study.directory, "--split-versions")
    assert f"a.v2 differs from its first version in {key}." in study.report_path.read_text("utf-8")


def test_outputs_reject_policies_pooled_by_release_0_2_0(make_runner, tmp_path):
    write_policy(tmp_path / "study" / "mine.safetensors")
    runner = make_runner(*ONE_CONDITION, '"rules"', '"mine.safetensors"')
    run_participant(runner)
    [call] = run_participant(runner).list_calls()
    convert_to_legacy_format(runner.study)
    write_policy(call.directory / "policy.safetensors", scale=2)
    assert_outputs_rejected(runner.study, 'condition "a" differ in policy')


def test_version_check_accepts_moved_study_and_different_device(
    make_runner, model_cache, settings, tmp_path
):
    write_policy(tmp_path / "study" / "mine.safetensors")
    runner = make_runner(*ONE_CONDITION, '"rules"', '"mine.safetensors"')
    run_participant(runner)
    study = Study(runner.study.directory.rename(tmp_path / "moved"))
    overrides = {"data_dir": settings.data_dir, "audio.input_device": "headset"}
    run_participant(StudyRunner(study, model_cache, None, overrides))
    assert read_exported_calls(study, "condition") == [("a",), ("a",)]


@pytest.mark.parametrize(
    ("edited", "change"),
    [
        (CHOICES.replace("Slow", "Too slow"), "had its choices changed"),
        (CHOICES.replace("Any", "No"), "had its text changed"),
        (CHOICES.replace('"remarks"', '"pace"'), "was removed or renamed"),
    ],
)
def test_edited_question_is_rejected_and_answers_are_retained(make_runner, edited, change):
    run_participant(make_runner(*ONE_CONDITION, QUESTION, CHOICES), remarks="Slow")
    runner = make_runner(*ONE_CONDITION, QUESTION, edited)
    with pytest.raises(InputError, match=f'Question "remarks" {change}'):
        runner.validate_study()
    assert_outputs_rejected(runner.study, f'Question "remarks" {change}')
    run_command("study", "report", runner.study.directory, "--split-versions")
    page = "".join(runner.study.report_path.read_text("utf-8").split())
    assert "<h2>Anyremarks?</h2>" in page
    assert "<th>Slow<th>Fast" in page
    assert "a</span><td>1<td>0" in page


def test_split_versions_continues_with_separate_answers(
    make_runner, make_study, model_cache, settings
):
    run_participant(make_runner(*ONE_CONDITION), remarks="first")
    study = make_study(*ONE_CONDITION, "Any remarks?", "Any complaints?")
    runner = StudyRunner(
        study, model_cache, None, {"data_dir": settings.data_dir}, split_versions=True
    )
    runner.validate_study()
    run_participant(runner, remarks="second")
    answers = read_exported_calls(study, "answer_remarks.v1", "answer_remarks.v2")
    assert answers == [("first", ""), ("", "second")]


def test_shared_report_omits_legacy_free_text_answer_under_new_choices(make_runner, make_study):
    runner = make_runner(*ONE_CONDITION)
    run_participant(runner, remarks="I live on Zanzibar Street")
    convert_to_legacy_format(runner.study)
    study = make_study(*ONE_CONDITION, QUESTION, CHOICES)
    assert_outputs_rejected(study, 'Question "remarks" had its choices changed')
    run_command("study", "report", study.directory, "--split-versions")
    assert "Zanzibar" not in study.report_path.read_text("utf-8")
    assert read_exported_calls(study, "answer_remarks") == [("I live on Zanzibar Street",)]


def test_upgrade_keeps_report_available_and_names_earlier_release(model_cache, settings, tmp_path):
    study = Study(shutil.copytree(Path(__file__).parent / "version_1", tmp_path / "study"))
    assert json.loads(run_command("study", "report", study.directory, "--json"))["calls"] == 1
    with pytest.raises(InputError, match=r'(?s)"b" has changed.*prompts.*voicebot 0\.1\.0'):
        StudyRunner(study, model_cache, None, {"data_dir": settings.data_dir}).validate_study()
