"""Acknowledgements, requests to wait and closings, in spoken sessions with real models."""

from datetime import datetime

import pytest

from tests.support.scenes import SimulatedSession
from voicebot import example_call
from voicebot.asr.recognition import Status
from voicebot.domains.bus.actions import Action
from voicebot.transports.offline_runner import OfflineSessionRunner


@pytest.fixture
def session(default_bot):
    session = SimulatedSession(default_bot[0].settings, default_bot[1])
    session.wait_until_idle()
    return session


@pytest.mark.parametrize("clip_name", ["that-makes-sense", "thank-you", "yes"])
def test_acknowledgement_resumes_trip_playback(session, clips, clip_name):
    session.send_text("from Oakland to the airport now")
    session.feed_silence(2500)
    assert session.send_barge_in(clips[clip_name]) == []
    assert len(session.pause_frames) == 1
    [turn] = session.send_utterance([clips["thank-you"]])
    assert turn.action is Action.GOODBYE


def test_hold_request_extends_no_input_timeout(session, clips, default_settings):
    session.send_text("from Oakland to the airport")
    [turn] = session.send_utterance([clips["hold-on"]])
    assert (turn.reply, turn.slots.time.value) == ("Take your time.", None)
    session.feed_silence(default_settings.turn_taking.hold_timeout_ms - 2000)
    assert session.turns[-1] is turn
    session.feed_silence(3000)
    assert session.turns[-1].situation.exchange.status is Status.NO_INPUT


@pytest.mark.slow
@pytest.mark.parametrize("now", [datetime(2027, 1, 7, 15, 45), datetime(2027, 1, 7, 9, 0)])
def test_example_call_ends_at_any_clock_time(default_bot, now):
    runner = OfflineSessionRunner(default_bot[0].settings, default_bot[1], lambda: now)
    runner.call_session.start_call()
    runner.play_files(sorted(example_call("next-bus").glob("*.wav")))
    assert runner.turns[-1].action is Action.GOODBYE
