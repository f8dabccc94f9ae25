"""Tests that `voicebot replay` never passes while skipping a call or a check."""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import pytest
import soundfile

from tests.study.helpers import NOW, send_text_lines
from voicebot.cli.app import app
from voicebot.cli.failures import translate_exception
from voicebot.common.errors import InputError
from voicebot.recording.recorder import Recorder
from voicebot.runtime.model_cache import ModelCache
from voicebot.session.call_session import SessionOptions
from voicebot.transports.offline_runner import OfflineSessionRunner

CLIP = Path(__file__).parents[1] / "clips" / "oakland.flac"
MET_EXPECTATIONS, UNMET_EXPECTATIONS = "turn,origin\n1,Oakland\n", "turn,origin\n1,Downtown\n"
OVERRIDE = ["--seed", "1"]


@dataclass(frozen=True)
class ReplayRun:
    exit_status: int
    error: str
    results: dict[str, str]  # by test case: "passed", or the tag of its JUnit child element
    call_lines: list[dict]


@pytest.fixture(scope="module")
def recordings(default_bot, default_settings, tmp_path_factory):
    """Return the directories of two typed calls. The second is caller-initiated: no greeting."""
    bot, models = default_bot
    recorder = Recorder(bot, tmp_path_factory.mktemp("recordings"), print)
    options = SessionOptions(tracer=recorder.enqueue_trace)
    run = OfflineSessionRunner(default_settings, models, lambda: NOW, options=options)
    run.call_session.start_call()
    send_text_lines(
        run, ["from Oakland to the airport now", "goodbye", "from Oakland", "to Downtown"]
    )
    recorder.close()
    return recorder.directories


@pytest.fixture
def run_replay(default_bot, default_settings, tmp_path, monkeypatch, capsys):
    """Return a function that runs the command in this process, with the loaded default bot."""
    monkeypatch.setattr(ModelCache, "get_bot", lambda *_: default_bot)
    monkeypatch.chdir(tmp_path)

    def invoke_replay(*arguments):
        options = ["--json", "--jobs", "1", "--junit", "junit.xml"]
        options += ["--data-dir", str(default_settings.data_dir)]
        try:
            exit_status, error = app(["replay", *arguments, *options], standalone_mode=False), ""
        except Exception as exception:
            failure = translate_exception(exception)
            exit_status, error = failure.exit_status, str(failure)
        suite = ElementTree.parse("junit.xml").find("testsuite")
        results = {case.get("name"): case[0].tag if len(case) else "passed" for case in suite}
        tags = list(results.values())
        counts = [int(suite.get(name)) for name in ("tests", "failures", "errors", "skipped")]
        assert counts == [len(tags), *map(tags.count, ("failure", "error", "skipped"))]
        assert bool(exit_status) == bool({"failure", "error"} & set(tags))
        lines = map(json.loads, capsys.readouterr().out.splitlines())
        call_lines = [line for line in lines if "replayed" in line]
        return ReplayRun(exit_status or 0, error, results, call_lines)

    return invoke_replay


def create_audio_call(directory, expectations=None):
    Path(directory).mkdir(parents=True, exist_ok=True)
    shutil.copy(CLIP, Path(directory, "1.flac"))
    if expectations:
        Path(directory, "expectations.csv").write_text(expectations)


def edit_turn(directory, edit):
    path = Path(directory, "turns.jsonl")
    turns = [json.loads(line) for line in path.read_text().splitlines()]
    edit(turns[1])
    path.write_text("".join(f"{json.dumps(turn)}\n" for turn in turns))


@pytest.mark.parametrize("options", [[], OVERRIDE])
@pytest.mark.parametrize(
    ("expectations", "result"), [(MET_EXPECTATIONS, "passed"), (UNMET_EXPECTATIONS, "failure")]
)
def test_replay_checks_expectations_of_recording(
    run_replay, recordings, options, expectations, result
):
    shutil.copytree(recordings[0], "call")
    Path("call/Expectations.CSV").write_text(expectations)
    assert run_replay("call", *options).results == {"call": result}


def test_replay_uses_recorded_turn_numbers_without_greeting(run_replay, recordings):
    shutil.copytree(recordings[1], "call")
    rows = "turn,destination\n0,none\n1,none\n2,Downtown\nlast,Airport\n"
    Path("call/expectations.csv").write_text(rows)
    [line] = run_replay("call").call_lines
    assert [(difference["turn"], difference["found"]) for difference in line["differences"]] == [
        (0, "never reached"),
        (2, "Downtown"),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("expectations (1).csv", UNMET_EXPECTATIONS),
        ("Copy of Expectations.csv", UNMET_EXPECTATIONS),
        ("expectation.csv", UNMET_EXPECTATIONS),
        ("expectatoins.txt", "turn origin"),
        ("expected.xlsx", "PK"),
        ("my_expectations.ods", "PK"),
        (".expectations.csv", UNMET_EXPECTATIONS),
        ("checks.tsv", "Turn\tOrigin\n1\tDowntown\n"),
        ("expectations.csv.txt", UNMET_EXPECTATIONS),
        ("tests/expectations.csv", UNMET_EXPECTATIONS),
    ],
)
@pytest.mark.parametrize("is_recording", [False, True])
def test_replay_rejects_misnamed_expectations(run_replay, recordings, name, content, is_recording):
    if is_recording:
        shutil.copytree(recordings[0], "call")
    else:
        create_audio_call("call")
    (path := Path("call", name)).parent.mkdir(exist_ok=True)
    path.write_text(content)
    run = run_replay("call")
    assert run.exit_status == 2
    assert run.error.startswith(f"{path} would be ignored")


def test_replay_ignores_backups_and_rejects_second_expectations_file(run_replay):
    create_audio_call("call", MET_EXPECTATIONS)
    for name in ("expectations.csv~", "expectations.csv.bak", "._expectations.csv"):
        Path("call", name).write_text(UNMET_EXPECTATIONS)
    Path("call/expectations.xlsx").write_bytes(b"PK\3\4")
    Path("call/transcript.csv").write_text("turn,time,text\n1,0:00,Oakland\n")
    assert run_replay("call").results == {"call": "passed"}
    Path("call/expectations (1).csv").write_text(UNMET_EXPECTATIONS)
    assert "(1).csv would be ignored. Merge it" in run_replay("call").error


@pytest.mark.slow
def test_replay_applies_expectations_only_to_complete_file_list(run_replay):
    create_audio_call("call", UNMET_EXPECTATIONS)
    assert run_replay("call/1.flac").results == {"call": "failure"}
    shutil.copy(CLIP, "call/2.flac")
    assert run_replay("call/2.flac").results == {str(Path("call/2.flac")): "skipped"}


@pytest.mark.skipif(sys.platform == "win32", reason="symbolic links need a privilege")
@pytest.mark.slow
def test_replay_finds_calls_recursively(run_replay, recordings):
    shutil.copytree(recordings[0], "suite/recorded")
    create_audio_call("suite", MET_EXPECTATIONS)
    create_audio_call("suite/nested/audio", UNMET_EXPECTATIONS)
    create_audio_call("elsewhere", MET_EXPECTATIONS)
    Path("suite/linked").symlink_to("../elsewhere")
    Path("suite/nested/cycle").symlink_to("..")
    assert run_replay("suite").results == {
        "suite": "passed",
        "suite/linked": "passed",
        "suite/nested/audio": "failure",
        "suite/recorded": "passed",
    }


def test_replay_ignores_exported_study_clips(run_replay, recordings):
    shutil.copytree(recordings[0], "study/call")
    Path("study/protocol.toml").touch()
    create_audio_call("study/export/clips")
    assert run_replay("study", "--strict").results == {str(Path("study/call")): "passed"}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda: Path("suite/b/call.json").unlink(), "has no call.json"),
        (lambda: Path("suite/b/events.jsonl").unlink(), "events.jsonl is missing or empty"),
        (lambda: Path("suite/b/details.jsonl").write_text(""), "details.jsonl is missing or empty"),
        (lambda: create_audio_call("suite/b"), "1.flac would be ignored"),
        (
            lambda: Path("suite/expectations.csv").write_text(MET_EXPECTATIONS),
            "csv would be ignored",
        ),
    ],
)
def test_replay_rejects_uncheckable_call(run_replay, recordings, damage, cause):
    for name in ("a", "b"):
        shutil.copytree(recordings[0], f"suite/{name}")
    damage()
    run = run_replay("suite")
    assert run.exit_status == 2
    assert cause in run.error


def test_replay_reports_changed_stop(run_replay, recordings):
    def change_stop(turn):
        rides = [leg for leg in turn["itinerary"]["legs"] if leg["mode"] == "ride"]
        rides[-1]["to_stop_id"] = "elsewhere"

    shutil.copytree(recordings[0], "call")
    edit_turn("call", change_stop)
    run = run_replay("call")
    assert run.exit_status == 1
    assert [difference["field"] for difference in run.call_lines[0]["differences"]] == ["stops"]


@pytest.mark.parametrize(
    ("options", "changed", "incomplete"),
    [
        ([], "failure", "skipped"),
        (OVERRIDE, "skipped", "skipped"),
        (["--strict"], "failure", "failure"),
        ([*OVERRIDE, "--strict"], "failure", "failure"),
    ],
)
def test_replay_exit_status_matches_junit_result(
    run_replay, recordings, options, changed, incomplete
):
    for name in ("same", "reworded", "changed", "truncated"):
        shutil.copytree(recordings[0], name)
    edit_turn("reworded", lambda turn: turn.update(reply="Other words."))
    edit_turn("changed", lambda turn: turn.update(action="ask_time"))
    samples, rate = soundfile.read("truncated/audio.wav")
    soundfile.write("truncated/audio.wav", samples[: len(samples) // 4], rate, "FLOAT")
    create_audio_call("unchecked")
    expected = dict.fromkeys(("same", "reworded"), "passed") | {"changed": changed}
    expected |= dict.fromkeys(("truncated", "unchecked"), incomplete)
    for name, result in expected.items():
        run = run_replay(name, *options)
        assert (run.results, run.exit_status) == ({name: result}, int(result == "failure"))
        assert all(line["result"] == result.replace("failure", "failed") for line in run.call_lines)


def test_replay_error_overwrites_previous_junit_report(run_replay):
    create_audio_call("call", MET_EXPECTATIONS)
    assert run_replay("call").results == {"call": "passed"}
    Path("call/1.flac").write_text("not audio")
    assert run_replay("call").results == {"voicebot replay": "error"}


@pytest.mark.parametrize("name", ["1.flac", "expectations.csv"])
def test_junit_option_does_not_overwrite_input(tmp_path, name):
    create_audio_call(tmp_path, MET_EXPECTATIONS)
    content = (tmp_path / name).read_bytes()
    with pytest.raises(InputError, match="--junit would overwrite"):
        app(["replay", "--junit", str(tmp_path / name)], standalone_mode=False)
    assert (tmp_path / name).read_bytes() == content
