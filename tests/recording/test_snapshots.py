from dataclasses import replace
from itertools import count

import pytest

from tests.study.helpers import send_text_lines
from tests.support.fakes import make_fake_models, make_fake_speech
from tests.support.realtime import build_message, serve_realtime
from tests.transit.realtime.helpers import make_delay, make_time, make_timestamp, make_update
from tests.transit.small_feed import build_feed_files, write_feed
from voicebot.common.errors import InputError
from voicebot.common.settings import load_settings
from voicebot.recording import snapshots
from voicebot.recording.dialog_replay import replay_dialog_turns
from voicebot.recording.reader import RecordedCall
from voicebot.recording.recorder import Recorder
from voicebot.recording.replayer import replay_recording
from voicebot.runtime.bot import load_bot
from voicebot.session.call_session import SessionOptions
from voicebot.session.events import TurnCommitted
from voicebot.transit.realtime.poller import RealtimePoller
from voicebot.transports.offline_runner import OfflineSessionRunner

NOW = make_time("07:55")


@pytest.fixture(scope="module")
def server():
    with serve_realtime(b"") as server:
        yield server


@pytest.fixture(scope="module")
def bot(tmp_path_factory, server):
    directory = tmp_path_factory.mktemp("data")
    overrides = {
        "data_dir": directory,
        "timetable.feed": write_feed(
            directory / "feed.zip", build_feed_files("1 A 08:00 C 08:20 D 08:30")
        ),
        "models.policy": "rules",
        "realtime.sources": [f"{server.url}/ok?key=SECRET"],
        "realtime.headers": {"x-api-key": "SECRET"},
    }
    return load_bot(load_settings(overrides=overrides))


def record_call(bot, server, directory):
    """Record a spoken and a typed request. The delay grows with every snapshot that is read."""
    settings, delays = bot.settings, count(1)
    poller = RealtimePoller(
        bot.agent.domain.network, settings.realtime.sources, settings.realtime, lambda: NOW
    )

    def read_next_snapshot(now):
        server.content = build_message(
            make_timestamp("07:55"), [make_update("t0", make_delay("A", next(delays)))]
        )
        poller.poll_sources()
        return poller.get_snapshot(now)

    models = make_fake_models(replace(bot.agent, snapshot_source=read_next_snapshot))
    recorder = Recorder(bot, directory, print)
    runner = OfflineSessionRunner(
        settings, models, lambda: NOW, options=SessionOptions(recorder.enqueue_trace)
    )
    runner.call_session.start_call()
    runner.send_utterance([make_fake_speech("from Alder to Cedar now")])
    send_text_lines(runner, ["start over", "from Alder to Dogwood now"])
    recorder.close()
    return RecordedCall(recorder.directories[0]), list_itineraries(runner.turns)


def list_itineraries(turns):
    return [turn.itinerary for turn in turns if turn.itinerary]


def test_recording_replays_snapshots_without_fetching(bot, server, tmp_path):
    call, expected = record_call(bot, server, tmp_path)
    assert len({itinerary.depart for itinerary in expected} - {make_time("08:00")}) == 2
    request_count, events = len(server.received_keys), []
    replay_recording(call, bot.settings, make_fake_models(bot.agent), events.append)
    assert (
        list_itineraries(event.turn for event in events if isinstance(event, TurnCommitted))
        == expected
    )
    assert list_itineraries(replay_dialog_turns(call, bot.agent)) == expected
    assert len(server.received_keys) == request_count
    assert not any(b"SECRET" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_recording_limits_stored_snapshots(bot, server, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_STORED_BYTES", 1)
    call, _ = record_call(bot, server, tmp_path)
    [path] = (call.directory / "realtime").iterdir()
    assert list_itineraries(replay_dialog_turns(call, bot.agent))[-1].depart == make_time("08:00")
    path.write_bytes(b"not gzip")
    with pytest.raises(InputError, match="damaged"):
        replay_dialog_turns(call, bot.agent)
