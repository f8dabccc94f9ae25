"""Tests of what the reports disclose, and of which user files the study commands overwrite."""

import json

import pytest

from tests.study.commands import read_files, run_command, run_forget
from tests.study.helpers import run_participant
from voicebot.common.errors import InputError
from voicebot.study.annotation import AnnotationSession
from voicebot.study.labels import Rating, read_ratings, write_ratings

SPOKEN, CORRECTED, TYPED = "from zanzibar boulevard", "my name is quentin", "call me on 5550199"


@pytest.fixture
def study(make_runner):
    runner = make_runner("within", "between")
    run_participant(runner, extra_lines=[SPOKEN], remarks=TYPED)
    write_ratings(
        runner.study.labels_directory / "r1.csv", {("p001-c1", 1): Rating(transcript=CORRECTED)}
    )
    return runner.study


@pytest.mark.parametrize("options", [[], ["--audio-minutes", 0], ["--audio-minutes", 5]])
def test_shared_report_omits_audio_and_participant_text(study, options):
    run_command("study", "report", study.directory, *options)
    page = study.report_path.read_text(encoding="utf-8")
    [call] = study.list_calls()
    replies = [json.dumps(turn["reply"])[1:-1].split("'")[0] for turn in call.turns[1:-1]]
    private = ["zanzibar", CORRECTED, TYPED, *replies, 'id="audio', ".wav", call.directory.name]
    assert [text for text in private if len(text) > 3 and text.lower() in page.lower()] == []
    assert "1 completed calls" in page
    assert (study.directory / "report-private.html").exists() == (5 in options)


def test_private_report_is_separate_and_includes_warning_and_audio(study):
    summary = json.loads(run_command("study", "report", study.directory, "--private", "--json"))
    page = (study.directory / "report-private.html").read_text(encoding="utf-8")
    assert summary["calls_with_sound"] == 1
    assert all(text in page for text in (SPOKEN, TYPED, 'id="audio0"', "for the researchers only"))
    assert "zanzibar" not in study.report_path.read_text(encoding="utf-8").lower()


@pytest.mark.parametrize(
    ("command", "name"),
    [("report", "report.html"), ("export", "export/iq.csv"), ("export", "export/agreement.csv")],
)
@pytest.mark.parametrize("is_generated", [True, False])
def test_user_edited_output_is_replaced_only_with_force(study, command, name, is_generated):
    path = study.directory / name
    for _ in range(2 * is_generated):  # Unedited output is replaced without --force.
        run_command("study", command, study.directory)
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.write("my notes")
    before = read_files(study.directory)
    with pytest.raises(InputError, match=f"{path.name} was edited"):
        run_command("study", command, study.directory)
    assert read_files(study.directory) == before
    run_command("study", command, study.directory, "--force")
    assert not any(b"my notes" in content for content in read_files(study.directory).values())


def test_export_and_forget_keep_user_files(study):
    run_command("study", "export", study.directory)
    paths = [
        study.directory / name for name in ("export/clips/noise.wav", ".exports.R", ".draft.html")
    ]
    for path in paths:
        path.write_text("mine")
    run_command("study", "export", study.directory)
    summary = run_forget(study.directory, "p001")
    assert [path.exists() for path in paths] == [True] * 3
    assert summary["user_files"] == list(map(str, [paths[2], paths[1], paths[0].parent]))


def test_annotation_keeps_concurrent_spreadsheet_edits(study):
    annotation, path = AnnotationSession(study, "r1", "recorded"), study.labels_directory / "r1.csv"
    edited = {("p001-c1", 1): Rating(transcript="other"), ("p001-c1", 2): Rating(iq=2)}
    write_ratings(path, edited)
    annotation.update_rating(iq=5)
    assert read_ratings(path) == edited | {("p001-c1", 1): Rating(iq=5, transcript="other")}
