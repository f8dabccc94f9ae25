"""The key structure of JSON output and of stored files."""

import json

import pytest
from typer.testing import CliRunner

from tests.contracts.golden_files import assert_matches_golden, list_key_paths
from tests.study.helpers import send_text_lines
from voicebot.audio.samples import make_silence
from voicebot.cli.app import app
from voicebot.cli.printing import print_event
from voicebot.common.model_file import ModelFile
from voicebot.domains.bus.features import FEATURE_SPACE
from voicebot.policy.checkpoints import CheckpointStore
from voicebot.recording.recorder import Recorder
from voicebot.session.call_session import SessionOptions
from voicebot.session.events import PolicyUpdated
from voicebot.transit.array_file import load_archive
from voicebot.transit.index_file import save_index
from voicebot.transports.offline_runner import OfflineSessionRunner

NOW_OPTION = ("--now", "2027-03-02T09:00")


def parse_json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def run_command(data_directory, *arguments, standard_input=None):
    arguments = [*arguments, "--json", "--data-dir", str(data_directory)]
    result = CliRunner().invoke(app, arguments, input=standard_input, catch_exceptions=False)
    return parse_json_lines(result.stdout)


@pytest.fixture(scope="module")
def recording_directory(default_bot, default_settings, fixed_now, clips, tmp_path_factory):
    """Return the directory of a recorded call with one spoken turn and two typed turns."""
    bot, models = default_bot
    recorder = Recorder(bot, tmp_path_factory.mktemp("recordings"), print)
    options = SessionOptions(tracer=recorder.enqueue_trace)
    runner = OfflineSessionRunner(default_settings, models, lambda: fixed_now, options=options)
    runner.call_session.start_call()
    runner.feed_audio([make_silence(500), clips["oakland"], make_silence(2500)])
    send_text_lines(runner, ["from Oakland to the airport at 5 pm", "goodbye"])
    recorder.close()
    return recorder.directories[0]


def test_turn_keys_match_golden_file(recording_directory):
    turns = parse_json_lines((recording_directory / "turns.jsonl").read_text("utf-8"))
    assert_matches_golden("turn_keys", list_key_paths(*turns))


def test_recording_header_keys_match_golden_file(recording_directory):
    header = json.loads((recording_directory / "call.json").read_text("utf-8"))
    assert_matches_golden("recording_header_keys", list_key_paths(header))


def test_recording_detail_keys_match_golden_file(recording_directory):
    details = parse_json_lines((recording_directory / "details.jsonl").read_text("utf-8"))
    # The keys under "probabilities" are action labels, and depend on the action mask.
    paths = [path for path in list_key_paths(*details) if not path.startswith("probabilities.")]
    assert_matches_golden("recording_detail_keys", paths)


def test_recording_event_keys_match_golden_file(recording_directory):
    events = parse_json_lines((recording_directory / "events.jsonl").read_text("utf-8"))
    actual = {
        "keys": {event["event"]: list(event) for event in events},
        "lanes": sorted({event["lane"] for event in events if "lane" in event}),
        "commands": sorted({event["command"] for event in events if "command" in event}),
        "flags": sorted({flag for event in events for flag in event.get("flags", ())}),
    }
    assert_matches_golden("recording_event_keys", actual)


def test_understand_keys_match_golden_file(default_settings):
    request = json.dumps({"text": "from Oakland to the airport at five pm"})
    lines = run_command(
        default_settings.data_dir, "understand", *NOW_OPTION, standard_input=request
    )
    assert_matches_golden("understand_keys", list_key_paths(*lines))


def test_plan_keys_match_golden_file(default_settings):
    (trip,) = run_command(default_settings.data_dir, "plan", "Oakland", "Airport", *NOW_OPTION)
    (no_trip,) = run_command(default_settings.data_dir, "plan", "Oakland", "Oakland", *NOW_OPTION)
    actual = {"trip": list_key_paths(trip), "no_trip": list_key_paths(no_trip)}
    assert_matches_golden("plan_keys", actual)
    assert no_trip["reason"] == "same_place"


def test_checkpoint_keys_match_golden_file(tmp_path):
    checkpoints = CheckpointStore(tmp_path)
    number = checkpoints.add_checkpoint(ModelFile("policy", FEATURE_SPACE.schema, {}, {}))
    actual = {
        "stored": list_key_paths(checkpoints.load_model(number).metadata),
        "printed": list_key_paths(*run_command(tmp_path, "policy", "list")),
    }
    assert_matches_golden("checkpoint_keys", actual)


def test_learned_event_keys_match_golden_file(capsys):
    print_event(PolicyUpdated(1, True, 0.5, None, 4.0, None), as_json=True)
    assert_matches_golden("learned_keys", list_key_paths(json.loads(capsys.readouterr().out)))


def test_feed_index_keys_match_golden_file(default_bot, tmp_path):
    bot, _ = default_bot
    save_index(bot.timetable, tmp_path / "index.safetensors")
    metadata, arrays = load_archive(tmp_path / "index.safetensors")
    assert_matches_golden("feed_index_keys", {"metadata": list(metadata), "arrays": sorted(arrays)})
