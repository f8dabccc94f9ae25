"""Tests of the report, the export and their removal."""

import base64
import csv
import io
import json
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest
import soundfile

from tests.study.helpers import INJECTION_PAYLOADS, run_next_call, run_participant
from voicebot.audio.files import read_audio
from voicebot.estimators.sentiment import Label
from voicebot.evaluation.replay.runner import find_jobs, run_job
from voicebot.study.deletion import delete_participant
from voicebot.study.directory import Study
from voicebot.study.exporting import export_study
from voicebot.study.labels import Rating, read_ratings, write_ratings
from voicebot.study.report import write_report
from voicebot.study.simulated import simulate_study
from voicebot.training.datasets.exchange_table import read_exchange_table
from voicebot.training.datasets.manifest import read_manifest


class ParsedPage(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.scripts, self.text, self._script = [], {}, "", None
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self._script = dict(attributes).get("id", "code") if tag == "script" else None

    def handle_endtag(self, tag):
        self._script = None

    def handle_data(self, data):
        if self._script:
            self.scripts[self._script] = data
        else:
            self.text = " ".join(f"{self.text} {data}".split())


def read_table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def study(make_runner):
    runner = make_runner()
    run_participant(runner, satisfaction=6, extra_lines=INJECTION_PAYLOADS, remarks="@SUM(A1)")
    run_participant(runner, satisfaction=3)
    run_next_call(runner, runner.study.enrol_participant())
    ratings = {
        (f"p00{number}-c1", 1): Rating(Label.NEGATIVE, number, f"-{number}") for number in (1, 2)
    }
    write_ratings(runner.study.labels_directory / "r1.csv", ratings)
    return runner.study


def test_write_report_counts_completed_calls_and_escapes_text(study):
    assert write_report(study, audio_minutes=1) == (5, 5)
    page = ParsedPage(study.private_report_path)
    assert "4 completed calls; 1 interrupted" in page.text
    assert "Satisfaction 4.50 (1.00 to 6.00) n = 2" in page.text
    assert page.text.startswith("Private: Two <b>policies</b>")
    assert page.tags.count("script") == 8
    texts = json.loads(page.scripts["block0"])[0]["private"]["texts"]
    assert [turn[0] for turn in texts[1:4]] == INJECTION_PAYLOADS
    audio_info = soundfile.info(io.BytesIO(base64.b64decode(page.scripts["audio0"])))
    assert audio_info.duration == pytest.approx(0.7, abs=0.15)


def test_export_study_writes_tidy_tables_and_escapes_formulas(study):
    export_study(study)
    calls = read_table(study.export_directory / "calls.csv")
    turns = read_table(study.export_directory / "turns.csv")
    assert [
        (row["call"], row["satisfaction"], row["turns"], row["completed"]) for row in calls[1:]
    ] == [
        ("p001-c2", "6", "6", "1"),
        ("p002-c1", "3", "3", "1"),
        ("p002-c2", "3", "3", "1"),
        ("p003-c1", "", "3", "0"),
    ]
    assert [row["text"] for row in turns[1:4]] == [
        INJECTION_PAYLOADS[0],
        "'=cmd()",
        INJECTION_PAYLOADS[2],
    ]
    assert (calls[0]["answer_remarks"], turns[1]["transcript"]) == ("'@SUM(A1)", "'-1")
    lines = (study.export_directory / "turns.jsonl").read_text().splitlines()
    assert [json.loads(line)["text"] for line in lines[1:4]] == INJECTION_PAYLOADS
    rated = read_exchange_table(study.export_directory / "iq.csv")
    assert [call[0][1] for call in rated] == [1, None, 2, None, None]


def test_delete_participant_removes_data_and_frees_counterbalance_index(study):
    export_study(study)
    write_report(study, 1)
    (study.export_directory / "mine.R").touch()
    inventory = delete_participant(study, "P001", [])
    assert (inventory.call_count, inventory.label_count) == (2, 1)
    assert inventory.outputs == [
        study.report_path,
        study.private_report_path,
        study.export_directory,
    ]
    files = [path for path in study.directory.rglob("*") if path.is_file()]
    assert [
        path for path in files if b"cmd()" in path.read_bytes() or b"p001" in path.read_bytes()
    ] == []
    assert list(read_ratings(study.labels_directory / "r1.csv")) == [("p002-c1", 1)]
    assert [path.name for path in study.export_directory.iterdir()] == ["mine.R"]
    new_participant = study.enrol_participant()
    assert (new_participant.id, new_participant.counterbalance_index) == ("p004", 0)


@pytest.mark.slow
def test_simulate_study_records_speech_and_exports_training_labels(make_runner):
    runner = make_runner("within", "between")
    [call] = simulate_study(runner, 1)
    assert call.study["simulated"]
    assert list(simulate_study(runner, 1)) == []
    export_study(runner.study)
    recordings = read_manifest(runner.study.export_directory / "sentiment.csv")
    speech_spans = [details["speech"] for _, details in call.exchanges if details["speech"]]
    assert [len(read_audio(recording.file)) for recording in recordings] == [
        end - start for start, end in speech_spans
    ]
    assert read_exchange_table(runner.study.export_directory / "iq.csv")[0][0][1] in (4, 5)
    write_report(runner.study)
    assert "These participants are simulated" in ParsedPage(runner.study.report_path).text


def test_study_opens_version_1_data(model_cache, settings, tmp_path):
    """Check that a stored study exports, reports and replays. Never regenerate version_1."""
    study = Study(shutil.copytree(Path(__file__).parent / "version_1", tmp_path / "study"))
    export_study(study)
    [call] = read_table(study.export_directory / "calls.csv")
    assert (call["objective_success"], call["satisfaction"], call["rated_iq"]) == ("1", "5", "4")
    assert write_report(study, 1) == (1, 1)
    assert study.enrol_participant().id == "p002"
    outcome = run_job(find_jobs([study.directory], lambda recorded: settings, None)[0], model_cache)
    assert [turn.slots.to_json() for turn in outcome.turns] == [
        turn["slots"] for turn in study.list_calls()[0].turns
    ]
