import errno
import json
import os
import shutil
import stat
import threading
import time
from contextlib import closing
from datetime import timedelta
from itertools import count

import numpy as np
import pytest
import soundfile

from tests.study.helpers import NOW, send_text_lines
from tests.support.fakes import VariableDelayExecutor
from voicebot.audio.files import read_audio
from voicebot.audio.samples import SAMPLE_RATE_HZ, make_silence
from voicebot.common.errors import InputError
from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.domains.bus.features import FEATURE_SPACE
from voicebot.evaluation.replay.runner import find_jobs, run_job
from voicebot.recording import writer
from voicebot.recording.dialog_replay import replay_dialog_turns
from voicebot.recording.reader import RecordedCall, find_recordings
from voicebot.recording.recorder import Recorder
from voicebot.runtime.model_cache import ModelCache
from voicebot.session import events
from voicebot.session.call_session import SessionOptions
from voicebot.training.policy.conversion import convert_to_policy, create_network
from voicebot.transports.offline_runner import OfflineSessionRunner

ORIGIN, DESTINATION = (
    ASSETS_DIRECTORY / "calls" / "airport" / f"{number}.wav" for number in (1, 2)
)


@pytest.fixture(scope="module")
def model_cache():
    with closing(ModelCache()) as cache:
        yield cache


@pytest.fixture(scope="module")
def settings(default_settings):
    return select_policy(default_settings, "rules")


def select_policy(settings, policy_name):
    models = settings.models.model_copy(update={"policy": policy_name})
    return settings.model_copy(update={"models": models})


def start_recording(
    model_cache, settings, directory, policy=None, listener=print, clock=lambda: NOW, executor=None
):
    bot, models = model_cache.get_bot(settings, policy)
    recorder = Recorder(bot, directory, listener)
    options = SessionOptions(tracer=recorder.enqueue_trace)
    runner = OfflineSessionRunner(settings, models, clock, options=options, executor=executor)
    runner.call_session.start_call()
    return runner, recorder


def replay_directory(model_cache, settings, directory, policy=None):
    def resolve_settings(recorded_settings):
        return select_policy(settings, policy or recorded_settings.get("models.policy", ""))

    return run_job(find_jobs([directory], resolve_settings, None)[0], model_cache)


@pytest.fixture(scope="module")
def recorded_session(model_cache, settings, tmp_path_factory):
    """Return the turns and recordings of three calls with noise, echo and irregular timing."""
    rng, clock_readings = np.random.default_rng(0), count()
    runner, recorder = start_recording(
        model_cache,
        settings,
        tmp_path_factory.mktemp("calls"),
        clock=lambda: NOW + timedelta(minutes=20 * next(clock_readings)),
        executor=VariableDelayExecutor([1 + index * 7 % 45 for index in range(45)]),
    )
    runner.simulate_input_frame = lambda caller_frame, reference_frame: (
        caller_frame + reference_frame / 10 + rng.normal(0, 1e-3, 160).astype("f")
    )
    runner.send_utterance([read_audio(ORIGIN)])
    send_text_lines(runner, ["to the airport now", "goodbye"])
    runner.wait_until_idle()
    runner.feed_audio([make_silence(2500)])
    runner.send_utterance([read_audio(DESTINATION)])
    runner.call_session.handle_control(events.NewCall())
    runner.send_key("0")
    runner.feed_audio([make_silence(200)])
    recorder.close()
    recordings = find_recordings([recorder.directories[0].parent])
    return runner.turns, sorted(recordings, key=lambda call: call.header["start"]["call"])


def test_recorder_stores_turns_per_call(recorded_session):
    turns, calls = recorded_session
    turn_numbers = [[turn["turn"] for turn in call.turns] for call in calls]
    assert turn_numbers == [[0, 1, 2, 3], [1], [0, 1]]
    assert [line for call in calls for line in call.turns] == [turn.to_json() for turn in turns]


@pytest.mark.parametrize("index", range(3))
def test_replay_reproduces_each_call_separately(recorded_session, model_cache, settings, index):
    call = recorded_session[1][index]
    outcome = replay_directory(model_cache, settings, call.directory)
    assert (outcome.differences, outcome.notes) == ([], [])
    assert [turn.to_json()["user"] for turn in outcome.turns] == [
        turn["user"] for turn in call.turns
    ]


def test_replay_reproduces_slower_speech(model_cache, settings, tmp_path):
    runner, recorder = start_recording(model_cache, settings, tmp_path)
    send_text_lines(runner, ["from Oakland", "speak more slowly"])
    runner.send_utterance([read_audio(DESTINATION)])
    recorder.close()
    [call] = find_recordings([tmp_path])
    lengths = {
        event["rate"]: event["length"]
        for event in call.events
        if event["event"] == "phrase" and event["text"] == "Where are you going?"
    }
    assert lengths[0.82] > 1.1 * lengths[1.0]
    outcome = replay_directory(model_cache, settings, call.directory)
    assert (outcome.differences, outcome.notes) == ([], [])


def test_recorder_omits_audio_between_calls(recorded_session):
    second = recorded_session[1][1]
    assert second.header["start"]["sample"] == 1.5 * SAMPLE_RATE_HZ
    assert second.details[0]["speech"][0] == (1.5 - 0.35) * SAMPLE_RATE_HZ + 160


def test_recorder_aligns_input_and_output_channels(recorded_session):
    microphone, bot = soundfile.read(
        recorded_session[1][0].directory / "audio.wav", 3 * SAMPLE_RATE_HZ
    )[0].T
    assert np.std(microphone - bot / 10) == pytest.approx(1e-3, rel=0.05)
    assert np.std(bot) > 0.01


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_recorder_restricts_permissions_to_owner(recorded_session):
    directory = recorded_session[1][0].directory
    assert {stat.S_IMODE(path.stat().st_mode) for path in directory.iterdir()} == {0o600}
    assert stat.S_IMODE(directory.stat().st_mode) == 0o700


def test_replay_recognizes_recorded_audio_again(recorded_session, model_cache, settings, tmp_path):
    directory = shutil.copytree(recorded_session[1][0].directory, tmp_path / "call")
    samples, _ = soundfile.read(directory / "audio.wav")
    soundfile.write(directory / "audio.wav", samples * [0, 1], SAMPLE_RATE_HZ, "FLOAT")
    outcome = replay_directory(model_cache, settings, directory)
    assert outcome.has_failed
    assert outcome.turns[1].to_json()["user"]["text"] == "to the airport now"


def test_replay_accepts_truncated_recording(recorded_session, model_cache, settings, tmp_path):
    directory = shutil.copytree(recorded_session[1][0].directory, tmp_path / "call")
    for name in ("turns.jsonl", "details.jsonl", "events.jsonl", "audio.wav"):
        os.truncate(directory / name, (directory / name).stat().st_size - 21)
    assert [turn["turn"] for turn in RecordedCall(directory).turns] == [0, 1, 2]
    outcome = replay_directory(model_cache, settings, directory)
    assert (outcome.differences, outcome.notes) == (
        [],
        ["The recording is truncated; turns compared: 3."],
    )


def test_replay_dialog_turns_reproduces_observations(recorded_session, model_cache, settings):
    turns, calls = recorded_session
    replayed_turns = replay_dialog_turns(calls[0], model_cache.get_bot(settings)[0].agent)
    assert [(turn.situation, turn.action, turn.reply) for turn in replayed_turns] == [
        (turn.situation, turn.action, turn.reply) for turn in turns[1:4]
    ]


def test_replay_uses_recorded_policy_and_reports_divergence(model_cache, settings, tmp_path):
    policy = convert_to_policy(create_network(FEATURE_SPACE, 3), FEATURE_SPACE)
    runner, recorder = start_recording(
        model_cache, settings, tmp_path, policy.with_exploration("explore")
    )
    send_text_lines(runner, ["hello", "from Oakland", "what", "to the airport", "hmm"])
    recorder.close()
    assert replay_directory(model_cache, settings, tmp_path).differences == []

    changed = replay_directory(model_cache, settings, tmp_path, policy="rules")
    turn_pairs = zip(runner.turns, changed.turns, strict=True)
    first = next(
        recorded for recorded, replayed in turn_pairs if recorded.action != replayed.action
    )
    divergences = [
        (difference.turn, difference.expected)
        for difference in changed.differences
        if difference.diverges
    ]
    assert divergences == [(first.number, first.action.label)]


def test_recorder_stores_muted_input_as_silence(model_cache, settings, tmp_path):
    runner, recorder = start_recording(model_cache, settings, tmp_path)
    runner.call_session.handle_control(events.SetMicrophone(events.MicrophoneMode.MUTED))
    runner.feed_audio([read_audio(ORIGIN)])
    recorder.close()
    call = RecordedCall(recorder.directories[0])
    assert call.read_audio("audio.wav")[:, 1].any()
    assert not call.read_audio("audio.wav")[:, 0].any()
    assert not call.read_audio("cleaned.wav").any()


def test_recorder_discards_noise_after_goodbye(model_cache, settings, tmp_path):
    runner, recorder = start_recording(model_cache, settings, tmp_path)
    send_text_lines(runner, ["goodbye"])
    runner.wait_until_idle()
    runner.feed_audio(
        [np.random.default_rng(0).normal(0, 0.3, 1600).astype("f"), make_silence(100)]
    )
    recorder.flush_queue()
    assert len(list(tmp_path.iterdir())) == 2
    runner.feed_audio([make_silence(1500)])
    recorder.close()
    assert len(list(tmp_path.iterdir())) == 1


def test_recorder_reports_full_disk_once_and_retries_next_call(
    model_cache, settings, tmp_path, monkeypatch
):
    def write_partial_data(file, data):
        if data:
            file.write(data[: len(data) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")

    warnings = []
    runner, recorder = start_recording(model_cache, settings, tmp_path, listener=warnings.append)
    send_text_lines(runner, ["from Oakland"])
    recorder.flush_queue()
    with monkeypatch.context() as patch:
        patch.setattr(writer, "write_all_bytes", write_partial_data)
        send_text_lines(runner, ["to the airport"])
        recorder.flush_queue()
    assert ["No space left" in warning.message for warning in warnings] == [True]
    runner.call_session.handle_control(events.NewCall())
    send_text_lines(runner, ["from Downtown"])
    recorder.close()
    for directory, origin in zip(recorder.directories, ["Oakland", "Downtown"], strict=True):
        assert RecordedCall(directory).turns[-1]["slots"]["origin"] == origin
        assert replay_directory(model_cache, settings, directory).differences == []


def test_recorder_reports_internal_error_and_records_next_call(
    model_cache, settings, tmp_path, monkeypatch
):
    warnings = []
    runner, recorder = start_recording(model_cache, settings, tmp_path, listener=warnings.append)
    with monkeypatch.context() as patch:
        patch.setattr(writer.format, "serialize_details", lambda event: 1 / 0)
        send_text_lines(runner, ["from Oakland"])
        recorder.flush_queue()
    runner.call_session.handle_control(events.NewCall())
    send_text_lines(runner, ["from Downtown"])
    recorder.close()
    assert ["ZeroDivisionError" in warning.message for warning in warnings] == [True]
    assert RecordedCall(recorder.directories[1]).turns[-1]["slots"]["origin"] == "Downtown"


@pytest.mark.parametrize("max_queue_size", [50, 60_000], ids=["queue_full", "close_timeout"])
def test_recorder_aborts_on_write_timeout(
    model_cache, settings, tmp_path, monkeypatch, max_queue_size
):
    warnings, disk_ready = [], threading.Event()
    monkeypatch.setattr("voicebot.recording.recorder._CLOSE_TIMEOUT_S", 0.1)
    monkeypatch.setattr("voicebot.recording.recorder._MAX_QUEUE_SIZE", max_queue_size)
    monkeypatch.setattr(writer, "write_all_bytes", lambda *_: disk_ready.wait())
    runner, recorder = start_recording(model_cache, settings, tmp_path, listener=warnings.append)
    while not recorder.directories:
        time.sleep(0.01)
    runner.feed_audio([make_silence(2000)])
    assert len(warnings) == (max_queue_size == 50)
    recorder.close()
    disk_ready.set()
    assert ["timed out" in warning.message for warning in warnings] == [True]


@pytest.mark.parametrize(
    ("header", "cause"), [({"version": 2}, "newer"), ({"version": 1}, "damaged"), ([], "damaged")]
)
def test_find_jobs_rejects_invalid_header(tmp_path, header, cause):
    (tmp_path / "call.json").write_text(json.dumps(header))
    with pytest.raises(InputError, match=cause):
        find_jobs([tmp_path], lambda _: None, None)
