import numpy as np
import pytest

from tests.support.fakes import make_fake_speech
from tests.support.scenes import NOW
from voicebot.audio.samples import SAMPLES_PER_FRAME, make_silence
from voicebot.domains.bus.actions import Action
from voicebot.session.events import CallEnded, DtmfInput
from voicebot.session.transport import AudioFrame, HangUp
from voicebot.transports.file import FileAudioTransport
from voicebot.transports.offline_runner import OfflineSessionRunner


class StalledTransport(FileAudioTransport):
    """A transport whose far end never plays the output."""

    playout_position = 0


def start_runner(fake_bot, listener=None, transport=None):
    bot, models = fake_bot
    runner = OfflineSessionRunner(bot.settings, models, lambda: NOW, listener, transport=transport)
    runner.call_session.start_call()
    return runner


def test_transport_delivers_queued_inputs_in_order():
    transport = FileAudioTransport()
    transport.enqueue_audio([np.ones(100, np.float32), np.ones(100, np.float32)])
    transport.enqueue_key("1")
    transport.enqueue_hang_up()
    frame, key, hang_up = (transport.receive_input() for _ in range(3))
    assert (frame.input_frame.sum(), key, hang_up) == (SAMPLES_PER_FRAME, DtmfInput("1"), HangUp())
    assert not transport.has_queued_input()


def test_transport_delivers_silence_until_closed():
    transport = FileAudioTransport()
    frame = transport.receive_input()
    assert isinstance(frame, AudioFrame)
    assert not frame.input_frame.any()
    transport.close()
    assert transport.receive_input() == HangUp()


def test_playout_position_counts_played_samples_only():
    transport = FileAudioTransport()
    transport.play_samples(np.ones(400, np.float32))
    assert transport.receive_input().reference_frame.all()
    assert transport.playout_position == 160
    transport.clear_buffer()
    assert not transport.receive_input().reference_frame.any()
    assert transport.playout_position == 160
    transport.play_samples(np.ones(100, np.float32))
    transport.receive_input()
    assert transport.playout_position == 260


@pytest.mark.parametrize(
    ("transport_type", "expected_count"), [(FileAudioTransport, None), (StalledTransport, 0)]
)
def test_barge_in_detection_uses_playout_position(fake_bot, transport_type, expected_count):
    runner = start_runner(fake_bot, transport=transport_type())
    runner.feed_audio([make_silence(4000), make_fake_speech("from Oakland"), make_silence(2000)])
    assert runner.turns[1].utterance.played_phrase_count == expected_count


def test_session_handles_known_key_and_ignores_unknown_key(fake_bot):
    runner = start_runner(fake_bot)
    for key in "#*A0":
        runner.send_key(key)
    assert [turn.action for turn in runner.turns] == [Action.GREET, Action.HELP]


def test_hang_up_commits_started_response_and_stops_playback(fake_bot):
    events = []
    runner = start_runner(fake_bot, events.append)
    runner.feed_audio([make_fake_speech("from Oakland to the airport now"), make_silence(400)])
    assert len(runner.turns) == 1
    runner.hang_up()
    assert runner.turns[1].action is Action.GIVE_TRIP
    assert events[-1] == CallEnded(runner.turns[1].call_id)
    assert not runner.transport.receive_input().reference_frame.any()
