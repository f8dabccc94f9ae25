"""Spoken sessions with real models in virtual time, covering common caller_frame bot failures."""

import gc
import weakref
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

from tests.support.scenes import EchoPath, SimulatedSession, make_knock
from voicebot.asr.recognition import Status
from voicebot.audio.samples import SAMPLE_RATE_HZ, SAMPLES_PER_FRAME, make_silence, scale_to_rms
from voicebot.common.settings import load_settings
from voicebot.session.events import (
    MicrophoneMode,
    NewCall,
    SetMicrophone,
    TurnCommitted,
    TypingActivity,
)
from voicebot.session.front_end import AudioFrontEnd
from voicebot.transports.offline_runner import OfflineSessionRunner


@pytest.fixture
def start_session(default_bot):
    def create_session(noise=None, echo=None, **overrides):
        return SimulatedSession(load_settings(overrides=overrides), default_bot[1], noise, echo)

    return create_session


def make_white_noise(duration_s, seed=0):
    sample_count = round(duration_s * SAMPLE_RATE_HZ)
    return np.random.default_rng(seed).normal(0, 1, sample_count).astype(np.float32)


def make_traffic_noise():
    envelope = 1 + 0.3 * np.sin(np.arange(10 * SAMPLE_RATE_HZ) / 8000)
    rumble = lfilter([1], [1, -0.95], make_white_noise(10)) * envelope
    return scale_to_rms(rumble.astype(np.float32), 0.02)


def make_room_impulse_response():
    decay = np.exp(-np.arange(9600) / 1200, dtype=np.float32)
    response = 0.03 * make_white_noise(0.6, seed=1) * decay
    response[0] = 1
    return response


def get_origin(turn):
    return turn.slots.to_json()["origin"]


@pytest.mark.parametrize("name", ["question-1", "question-2", "question-3"])
def test_session_answers_complete_query_with_at_most_one_confirmation(start_session, clips, name):
    session = start_session()
    [turn] = session.send_utterance([clips[name]])
    if turn.itinerary is None:
        [turn] = session.send_utterance([clips["yes"]])
    assert "from Squirrel Hill. Get off at Downtown," in turn.reply
    assert turn.itinerary.legs[0].route.startswith("61")


def test_session_recognizes_short_yes(start_session, clips):
    [turn] = start_session().send_utterance([clips["yes"]])
    assert turn.situation.exchange.text.lower().strip(".,!") == "yes"


@pytest.mark.parametrize("gain", [0.03, 1, 20])
def test_pre_roll_preserves_speech_onset_at_any_gain(start_session, clips, gain):
    session = start_session()
    session.simulate_input_frame = lambda caller_frame, _: np.clip(
        caller_frame + 3e-5 * make_white_noise(0.01, session.call_session.frame_count), -1, 1
    )
    [turn] = session.send_utterance([clips["east-liberty"] * np.float32(gain)])
    assert get_origin(turn) == "East Liberty"


@pytest.mark.parametrize(
    ("first", "pause_ms", "second", "slot", "value"),
    [
        ("leaving-from", 1200, "east-liberty", "origin", "East Liberty"),
        ("sixty-one", 400, "c", "route", "61C"),
    ],
)
def test_endpointing_waits_through_hesitation(
    start_session, clips, first, pause_ms, second, slot, value
):
    session = start_session()
    session.wait_until_idle()
    session.feed_silence(300)
    session.bot_audio_frames.clear()
    session.feed_audio([clips[first], make_silence(pause_ms), clips[second]])
    assert session.bot_audio_frames == []
    [turn] = session.send_barge_in(make_silence(0))
    assert turn.slots.to_json()[slot] == value


def test_session_discards_premature_response(start_session, clips):
    session = start_session()
    session.wait_until_idle()
    session.bot_audio_frames.clear()
    session.feed_audio([make_silence(300), clips["oakland"], make_silence(450)])
    assert session.bot_audio_frames
    [turn] = session.send_barge_in(clips["to-downtown"])
    assert turn.number == 1
    assert (get_origin(turn), turn.slots.destination.value.name) == ("Oakland", "Downtown")
    assert not any(session.call_session.call.history.dialogic_features)


@pytest.mark.parametrize("after_ms", [100, 600, 2500])
def test_barge_in_stops_playback_and_sets_flag(start_session, clips, after_ms):
    session = start_session()
    session.feed_silence(after_ms)
    start = session.call_session.frame_count
    end = start + len(clips["oakland"]) // SAMPLES_PER_FRAME
    [turn] = session.send_barge_in(clips["oakland"])
    assert (get_origin(turn), turn.situation.exchange.barge_in) == ("Oakland", True)
    assert not [
        frame for frame in session.bot_audio_frames if max(start + 15, 60) < frame < end - 10
    ]


@pytest.mark.parametrize("clip_name", ["knock", "okay"])
def test_playback_resumes_after_noise_or_backchannel(start_session, clips, clip_name):
    reference_session = start_session()
    reference_session.wait_until_idle()
    session = start_session()
    session.feed_silence(1000)
    assert session.send_barge_in(clips.get(clip_name, make_knock())) == []
    assert len(session.pause_frames) == 1
    # The interrupted phrase is played again from its start.
    assert len(session.bot_audio_frames) > len(reference_session.bot_audio_frames) + 50


@pytest.mark.parametrize(("delay_ms", "gain"), [(20, 1.0), (200, 0.5)])
def test_session_ignores_echo_but_accepts_barge_in(start_session, clips, delay_ms, gain):
    session = start_session(echo=EchoPath(make_room_impulse_response(), delay_ms, gain))
    session.wait_until_idle()
    session.send_text("help")
    session.feed_silence(6000)
    assert (len(session.turns), session.pause_frames) == (2, [])
    [turn] = session.send_barge_in(clips["oakland"])
    assert (get_origin(turn), turn.situation.exchange.barge_in) == ("Oakland", True)


def test_session_ignores_echo_that_starts_mid_call(start_session):
    session = start_session()
    session.wait_until_idle()
    echo = EchoPath(make_room_impulse_response(), 60, 0.7)
    add_noise_floor = session.simulate_input_frame
    session.simulate_input_frame = lambda caller_frame, reference_frame: add_noise_floor(
        caller_frame + echo.process_frame(reference_frame), reference_frame
    )
    session.send_text("help")
    session.wait_until_idle(30_000)
    assert session.call_session.is_idle
    assert len(session.turns) == 2


def test_half_duplex_ignores_input_only_during_playback(start_session, clips):
    session = start_session(
        echo=EchoPath(make_room_impulse_response(), 60, 1.0), **{"audio.echo": "half-duplex"}
    )
    session.feed_silence(500)
    assert session.send_barge_in(clips["start-over"]) == []
    session.feed_silence(300)
    assert [get_origin(turn) for turn in session.send_utterance([clips["oakland"]])] == ["Oakland"]
    assert session.pause_frames == []


def test_session_detects_turns_in_stationary_noise(start_session, clips):
    session = start_session(noise=make_traffic_noise())
    session.wait_until_idle()
    session.feed_silence(5000)
    assert (len(session.turns), session.pause_frames) == (1, [])
    session.feed_audio([clips["oakland"], make_silence(1500)])
    assert [get_origin(turn) for turn in session.turns[1:]] == ["Oakland"]


def test_session_closes_after_no_input_and_starts_new_call_on_speech(start_session, clips):
    session = start_session()
    session.feed_silence(70_000)
    assert [turn.situation.exchange.status for turn in session.turns[1:]] == [Status.NO_INPUT] * 3
    [turn] = session.send_utterance([clips["oakland"]])
    assert (turn.call, turn.number, get_origin(turn)) == ("c2", 1, "Oakland")


def test_typing_activity_resets_no_input_timeout(start_session):
    session = start_session()
    for _ in range(5):
        session.feed_silence(4000)
        session.call_session.handle_control(TypingActivity())
    assert len(session.turns) == 1


def test_session_handles_mute_push_to_talk_and_new_call(start_session, clips):
    session = start_session()
    session.call_session.handle_control(SetMicrophone(MicrophoneMode.MUTED))
    assert session.send_utterance([clips["oakland"], make_silence(10_000)]) == []
    session.call_session.handle_control(SetMicrophone(MicrophoneMode.ONE_TURN))
    assert [get_origin(turn) for turn in session.send_utterance([clips["oakland"]])] == ["Oakland"]
    assert session.send_utterance([clips["to-downtown"]]) == []
    session.call_session.handle_control(NewCall())
    greeting = session.turns[-1]
    assert (greeting.call, greeting.number, get_origin(greeting)) == ("c2", 0, None)


def test_offline_runner_releases_turns_and_front_end_without_gc(default_bot, fixed_now):
    events, clip = [], Path(__file__).parents[1] / "clips" / "oakland.flac"
    front_end = AudioFrontEnd(default_bot[0].settings)
    front_end_reference, front_ends = weakref.ref(front_end), [front_end]
    del front_end
    models = replace(default_bot[1], create_front_end=lambda _: front_ends.pop())
    runner = OfflineSessionRunner(
        default_bot[0].settings, models, lambda: fixed_now, events.append, keeps_turns=False
    )
    runner.play_files([clip])
    assert runner.turns == []
    origins = [get_origin(event.turn) for event in events if isinstance(event, TurnCommitted)]
    assert origins == ["Oakland"]
    gc.disable()
    del runner
    is_freed = front_end_reference() is None
    gc.enable()
    assert is_freed
