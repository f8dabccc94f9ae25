"""`chat`, `replay` and `talk`, run as subprocesses."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from voicebot.audio.samples import SAMPLE_RATE_HZ, make_silence
from voicebot.common.paths import ASSETS_DIRECTORY

pytestmark = pytest.mark.slow

TURN_KEYS = {
    "call",
    "turn",
    "user",
    "slots",
    "sentiment",
    "iq",
    "action",
    "reply",
    "spoken",
    "latency_ms",
    "itinerary",
}


@pytest.fixture
def run_voicebot(tmp_path):
    def run_subprocess(*arguments, stdin=b"", **environment):
        options = ["--json", "--now", "2027-03-02T09:00", "--data-dir", tmp_path / "data"]
        command = [sys.executable, "-m", "voicebot", *arguments, *options]
        process = subprocess.run(
            command, input=stdin, capture_output=True, env=os.environ | environment
        )
        lines = [json.loads(line) for line in process.stdout.splitlines()]
        return (
            process.returncode,
            [line for line in lines if "turn" in line],
            process.stderr.decode(),
        )

    return run_subprocess


def test_chat_prints_turn_for_each_input_line(run_voicebot):
    status, turns, _ = run_voicebot(
        "chat", stdin=b"\xef\xbb\xbfOakland\r\nblah \xff\r\n\r\nairport at five\r\n"
    )
    assert status == 0
    assert all(turn.keys() >= TURN_KEYS for turn in turns)
    assert [turns[0][key] for key in ("turn", "user", "sentiment", "iq")] == [0, None, None, None]
    assert [(turn["user"]["status"], turn["user"]["confidence"]) for turn in turns[1:]] == [
        ("success", 1),
        ("no_match", 0),
        ("no_input", 0),
        ("success", 1),
    ]
    assert turns[-1]["itinerary"]["legs"][0]["route"] == "28X"


def test_replay_finds_trips_of_example_calls(run_voicebot):
    status, turns, _ = run_voicebot("replay", *sorted((ASSETS_DIRECTORY / "calls").iterdir()))
    assert status == 0
    trips = {turn["call"]: list(turn["slots"].values()) for turn in turns if turn["itinerary"]}
    assert trips == {
        "c1": ["Oakland", "Airport", "2027-03-03T17:00", None],
        "c2": ["Homewood", "East Liberty", "2027-03-03T12:00", None],
        "c3": ["Squirrel Hill", "Downtown", "2027-03-02T09:00", None],
    }
    assert all(
        1 <= turn["iq"] <= 5 and turn["sentiment"]["label"] for turn in turns if turn["turn"]
    )


def test_replay_accepts_files_with_several_or_no_turns(run_voicebot, clips, tmp_path):
    two_turns = np.concatenate([clips["oakland"], make_silence(5000), clips["to-downtown"]])
    soundfile.write(tmp_path / "two.wav", two_turns, SAMPLE_RATE_HZ)
    soundfile.write(tmp_path / "none.wav", make_silence(500), SAMPLE_RATE_HZ)
    _, turns, _ = run_voicebot("replay", tmp_path / "two.wav", tmp_path / "none.wav")
    assert [turn["user"]["status"] for turn in turns[1:]] == ["success", "success", "no_input"]
    assert turns[-1]["slots"]["destination"] == "Downtown"


def test_talk_accepts_text_input_without_audio_device(run_voicebot, tmp_path):
    (tmp_path / "alsa.conf").write_text("pcm.absent { type hw card 99 }")
    no_audio_environment = {
        "ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf"),
        "PULSE_SERVER": "unix:/dev/null",
    }
    status, turns, stderr = run_voicebot(
        "--no-tui", stdin=b"Oakland to downtown now\n", **no_audio_environment
    )
    assert (status, len(stderr.splitlines())) == (0, 1)
    assert "No microphone was found" in stderr
    assert turns[1]["itinerary"]
    assert not turns[1]["user"]["barge_in"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["replay", "missing.wav"], "missing.wav"),
        (["talk", "--asr", "vosc"], 'Did you mean "vosk"'),
        (["chat", "--config", "missing.toml"], "missing.toml"),
    ],
)
def test_command_reports_bad_input_in_one_line(run_voicebot, arguments, cause):
    status, turns, stderr = run_voicebot(*arguments)
    assert (status, turns, len(stderr.splitlines())) == (2, [], 1)
    assert cause in stderr
