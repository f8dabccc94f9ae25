"""Tests of expectations files and of parallel replay."""

import json
import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from voicebot.common.errors import InputError
from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.evaluation.replay.expectations import read_expectations
from voicebot.recording.provenance import filter_applicable_settings

RIDE = {"mode": "ride", "route": "28X", "depart": "2027-03-02T17:06:00"}
RIDE |= {"from_stop_id": "a", "to_stop_id": "b", "arrive": "2027-03-02T17:58:00"}
TURN = {
    "turn": 0,
    "user": None,
    "slots": {"origin": "Oakland", "destination": None, "time": "2027-03-02T17:00", "route": None},
    "sentiment": None,
    "iq": None,
    "action": "give_trip",
    "reply": "",
    "itinerary": {"legs": [RIDE | {"mode": "walk", "route": None}, RIDE, RIDE | {"route": "61C"}]},
}


def check_expectations(directory, text, encoding="utf-8"):
    (directory / "Expectations.CSV").write_bytes(text.encode(encoding))
    return [
        str(difference)
        for difference in read_expectations(directory / "Expectations.CSV").check_turns([TURN])
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("turn,origin,destination,trip\nlast,oakland,none,28X + 61C\n", "utf-8"),
        ("Turn;Time;Depart\r\n0,0;2027-03-02 17:00:00;5:06:00 PM\r\n;;\r\n", "utf-8-sig"),
        ("My test\n\nturn\taction\ttime\tnote\n0\tGive_Trip\t17:00\tcafé\n", "utf-16"),
    ],
)
def test_read_expectations_accepts_spreadsheet_formats(tmp_path, text, encoding):
    assert check_expectations(tmp_path, text, encoding) == []


def test_check_turns_reports_each_mismatch(tmp_path):
    assert check_expectations(
        tmp_path, "turn,origin,time,trip\n0,none,5:00,28X\n1,Oakland,,\n"
    ) == [
        'turn 0: origin is "Oakland", not "none"',
        'turn 0: time is "2027-03-02T17:00", not "05:00"',
        'turn 0: trip is "28X + 61C", not "28X"',
        'turn 1: turn is "never reached", not "taken"',
    ]


@pytest.mark.parametrize(
    ("text", "expected_error"),
    [
        ("turn,action,desination\n0,give_trip,Airport\n", "desination"),
        ("turn,time\n0,3/2/2027 17:00\n", "Write 17:00"),
        ("turn,time\n0,0.708333\n", "Write 17:00"),
        ("turn,action\n0,give trips\n", "unknown action"),
        ("turn,action\n0,\n", "no expected values"),
        ("turn,action,now\n0,greet,9:00\n", "one date and time"),
        ("turn,action,\n0,give_trip,Airport\n", "line 2: a value is in a column without a name"),
        ("turn,origin\n0,Airport\nturn,action,trip\n0,give_trip,\n", "line 3 is a second header"),
    ],
)
def test_read_expectations_rejects_invalid_table(tmp_path, text, expected_error):
    with pytest.raises(InputError, match=expected_error):
        check_expectations(tmp_path, text)


def test_filter_applicable_settings_drops_overridden_and_unknown_keys(tmp_path):
    (tmp_path / "mine.toml").write_text('[audio]\necho = "cancel"')
    recorded = {"audio.echo": "off", "seed": 7, "audio.long_gone": 1}
    assert filter_applicable_settings(recorded, tmp_path / "mine.toml") == {"seed": 7}


@pytest.mark.slow
def test_parallel_replay_reports_results_and_removes_temporary_files(tmp_path):
    for name, origin in {"good": "Oakland", "bad": "<Downtown>"}.items():
        (tmp_path / name).mkdir()
        shutil.copy(ASSETS_DIRECTORY / "calls" / "airport" / "1.wav", tmp_path / name)
        (tmp_path / name / "expectations.csv").write_text(f"turn,origin\n1,{origin}\n")
    (tmp_path / "temp").mkdir()
    arguments = "replay good bad --jobs 2 --junit out.xml --policy rules --now 2027-03-02"
    process = subprocess.run(
        [sys.executable, "-m", "voicebot", *arguments.split(), "--json", "--data-dir", "data"],
        cwd=tmp_path,
        env=os.environ | dict.fromkeys(("TMPDIR", "TEMP"), str(tmp_path / "temp")),
        capture_output=True,
        text=True,
    )
    lines = [json.loads(line) for line in process.stdout.splitlines()]
    assert process.returncode == 1
    assert [(line["call"], line.get("turn"), line.get("passed")) for line in lines] == [
        *[("c1", 0, None), ("c1", 1, None), ("c1", None, True)],
        *[("c2", 0, None), ("c2", 1, None), ("c2", None, False)],
    ]
    suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    failure = suite.find("testcase[@name='bad']/failure")
    assert failure.text == 'turn 1: origin is "Oakland", not "<Downtown>"'
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["indexes"]
    assert not list((tmp_path / "temp").rglob("*.wav"))
