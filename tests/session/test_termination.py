"""A session becomes idle and replays exactly, for any inputs and any task delays."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from tests.support.fakes import VariableDelayExecutor, make_fake_speech
from tests.support.scenes import NOW, SimulatedSession, make_knock
from voicebot.audio.samples import FRAME_MS, SAMPLE_RATE_HZ, make_silence, scale_to_rms
from voicebot.common.settings import load_settings
from voicebot.dialog.turn import DTMF_COMMANDS
from voicebot.domains.bus.actions import Action
from voicebot.evaluation.replay.comparison import compare_turns
from voicebot.recording.reader import find_recordings
from voicebot.recording.recorder import Recorder
from voicebot.recording.replayer import replay_recording
from voicebot.session import events, trace
from voicebot.session.call_session import SessionOptions
from voicebot.session.turn_detector import TurnCommand
from voicebot.transports.file import FileAudioTransport
from voicebot.transports.offline_runner import OfflineSessionRunner

CLIP_NAMES = ["oakland", "leaving-from", "okay", "yes", "goodbye", "to-downtown", "knock"]
FAKE_CLIPS = {name: make_fake_speech(f"{name.replace('-', ' ')} ") for name in CLIP_NAMES}
FAKE_CLIPS["knock"] = FAKE_CLIPS["device"] = make_fake_speech("   ")
LINES = ["", "from Oakland to the airport now", "goodbye", "help", "x" * 3000]
CONTROLS = st.one_of(
    st.builds(events.TextInput, st.sampled_from(LINES)),
    st.builds(events.DtmfInput, st.sampled_from(list(DTMF_COMMANDS))),
    st.builds(events.SetMicrophone, st.sampled_from(events.MicrophoneMode)),
    st.builds(events.WizardAction, st.sampled_from(Action), st.just(True)),
    st.sampled_from([events.TypingActivity(), events.NewCall()]),
)
# A clip name ("device" also toggles the audio connection), a pause in ms, and an optional control.
STEP = st.tuples(
    st.sampled_from([*CLIP_NAMES, "device"]),
    st.sampled_from([0, 50, 200, 500, 1000]),
    st.none() | CONTROLS,
)
SCRIPT_STRATEGIES = {
    "steps": st.lists(STEP, min_size=3, max_size=6),
    "delay_frames": st.lists(st.integers(1, 60), min_size=1, max_size=4),
    "has_wizard": st.booleans(),
}


class DisconnectableTransport(FileAudioTransport):
    has_audio = True


def run_script(bot, models, clips, steps, delay_frames, has_wizard, tracer=trace.discard_trace):
    """Run `steps`, and assert that the session becomes idle with consecutive turn numbers."""
    transport, executor = DisconnectableTransport(), VariableDelayExecutor(delay_frames)
    options = SessionOptions(tracer, has_wizard)
    runner = OfflineSessionRunner(
        bot.settings, models, lambda: NOW, options=options, transport=transport, executor=executor
    )
    session = runner.call_session
    session.start_call()
    runner.feed_audio([make_silence(500)])
    for clip_name, pause_ms, control in steps:
        transport.has_audio ^= clip_name == "device"
        runner.feed_audio([clips.get(clip_name, make_knock()), make_silence(pause_ms)])
        if control:
            session.handle_control(control)
    runner.feed_audio([make_silence(3000)])
    session.handle_control(events.WizardAction(Action.HELP, by_operator=True))
    runner.wait_until_idle(40_000)
    assert session.is_idle
    transport.receive_input()  # The last frame of a phrase may be partial.
    assert not transport.receive_input().reference_frame.any()
    for earlier, later in itertools.pairwise(runner.turns):
        is_next_turn = (later.call, later.number) == (earlier.call, earlier.number + 1)
        assert is_next_turn or (later.call != earlier.call and later.number <= 1)


def check_script_replay(bot, models, clips, steps, delay_frames, has_wizard):
    """Record `steps`, and assert that each recording replays to the same turns."""
    with tempfile.TemporaryDirectory() as directory:
        recorder = Recorder(bot, Path(directory), pytest.fail)
        try:
            run_script(bot, models, clips, steps, delay_frames, has_wizard, recorder.enqueue_trace)
        finally:
            recorder.close()
        for recording in find_recordings([Path(directory)]):
            recording.header["study"] = {"wizard": has_wizard}
            emitted = []
            replay_recording(recording, bot.settings, models, emitted.append)
            turns = [event.turn for event in emitted if isinstance(event, events.TurnCommitted)]
            assert compare_turns(recording.turns, [turn.to_json() for turn in turns], False) == []


@pytest.mark.slow
@settings(max_examples=settings().max_examples * 3)
@given(**SCRIPT_STRATEGIES)
def test_session_becomes_idle_after_any_script(fake_bot, steps, delay_frames, has_wizard):
    run_script(*fake_bot, FAKE_CLIPS, steps, delay_frames, has_wizard)


@pytest.mark.slow
@settings(phases=[Phase.generate])
@given(**SCRIPT_STRATEGIES)
def test_replay_reproduces_any_script(fake_bot, steps, delay_frames, has_wizard):
    check_script_replay(*fake_bot, FAKE_CLIPS, steps, delay_frames, has_wizard)


# Shrinking is disabled, because it takes minutes with real models.
@pytest.mark.slow
@settings(max_examples=settings().max_examples // 16, phases=[Phase.explicit, Phase.generate])
@example(  # Text arrives just as the turn is proposed to the wizard.
    steps=[
        ("east-liberty", 400, events.TextInput("goodbye")),
        ("knock", 0, events.WizardAction(Action.HELP, by_operator=True)),
        ("yes", 0, events.TextInput("help")),
    ],
    delay_frames=[8],
    has_wizard=True,
)
@given(**SCRIPT_STRATEGIES)
def test_replay_reproduces_any_script_with_real_models(
    default_bot, clips, steps, delay_frames, has_wizard
):
    check_script_replay(*default_bot, clips, steps, delay_frames, has_wizard)


def make_music(duration_s):
    """Return a sequence of harmonic tones, four per second."""
    time_s = np.arange(duration_s * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
    pitch_hz = 220 * 2 ** (np.floor(time_s * 4) % 5 / 6)
    phase = 2 * np.pi * np.cumsum(pitch_hz) / SAMPLE_RATE_HZ
    samples = sum(np.sin(phase * harmonic) / harmonic for harmonic in range(1, 8))
    return scale_to_rms(samples.astype(np.float32), 0.05)


@pytest.mark.parametrize("signal_type", ["speech", "music", "noise"])
def test_session_ends_continuous_input_at_max_utterance_length(default_bot, clips, signal_type):
    samples = {
        "speech": np.resize(clips["question-1"], 8 * SAMPLE_RATE_HZ),
        "music": make_music(8),
        "noise": np.random.default_rng(0).normal(0, 0.05, 8 * SAMPLE_RATE_HZ).astype(np.float32),
    }[signal_type]
    short_settings = load_settings(overrides={"turn_taking.longest_utterance_ms": 2000})
    traced = []
    session = SimulatedSession(
        short_settings, default_bot[1], options=SessionOptions(traced.append)
    )
    session.feed_silence(500)
    traced.clear()
    session.feed_audio([samples])
    boundaries = (TurnCommand.START_UTTERANCE, TurnCommand.COMMIT, TurnCommand.RESUME_PLAYBACK)
    frame_indices = [
        event.frame_index
        for event in traced
        if isinstance(event, trace.CommandIssued) and event.command in boundaries
    ]
    lengths_ms = np.diff([*frame_indices, session.call_session.frame_count])[::2] * FRAME_MS
    assert max(lengths_ms) <= 2000 + short_settings.turn_taking.unfinished_ms + 100


def test_wait_for_reprompt_times_out_while_muted(fake_bot):
    bot, models = fake_bot
    runner = OfflineSessionRunner(bot.settings, models, lambda: NOW)
    runner.call_session.start_call()
    runner.call_session.handle_control(events.SetMicrophone(events.MicrophoneMode.MUTED))
    assert runner.wait_for_reprompt() == []
