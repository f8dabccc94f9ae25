import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicebot.audio.vad import VadResult
from voicebot.common.settings import load_settings
from voicebot.session.turn_detector import EndOfTurnClass, TurnCommand, TurnDetector, TurnState

SETTINGS = load_settings().turn_taking
SPEECH = VadResult(is_speech_start=True, is_speech_active=True, is_voice=True)
WEAK_NOISE = VadResult(is_speech_active=True)
SILENCE = VadResult()


def run_detector(vad_results, turn_class):
    """Return each command with its time in ms. Speculation yields `turn_class` immediately."""
    detector, commands = TurnDetector(SETTINGS), []
    for frame_index, vad_result in enumerate(vad_results, 1):
        if command := detector.process_frame(vad_result, expects_answer=True):
            commands.append((command, frame_index * 10))
        if command is TurnCommand.SPECULATE:
            detector.set_turn_class(turn_class)
    return commands


@pytest.mark.parametrize(
    ("turn_class", "expected_command", "delay_ms"),
    [
        (EndOfTurnClass.COMPLETE, TurnCommand.ANSWER, SETTINGS.whole_ms),
        (EndOfTurnClass.AMBIGUOUS, TurnCommand.ANSWER, SETTINGS.open_ms),
        (EndOfTurnClass.INCOMPLETE, TurnCommand.ANSWER, SETTINGS.unfinished_ms),
        (EndOfTurnClass.NOISE, TurnCommand.RESUME_PLAYBACK, SETTINGS.noise_ms),
        (EndOfTurnClass.BACKCHANNEL, TurnCommand.RESUME_PLAYBACK, SETTINGS.open_ms),
    ],
)
def test_turn_class_selects_endpoint_delay(turn_class, expected_command, delay_ms):
    assert run_detector([SPEECH] * 50 + [SILENCE] * 200, turn_class)[:3] == [
        (TurnCommand.START_UTTERANCE, 10),
        (TurnCommand.SPECULATE, 500 + SETTINGS.hint_ms),
        (expected_command, 500 + delay_ms),
    ]


def test_detector_merges_continuation_into_one_turn():
    vad_results = ([SPEECH] * 50 + [SILENCE] * 40) * 2 + [SILENCE] * 100
    names = [command.name for command, _ in run_detector(vad_results, EndOfTurnClass.COMPLETE)]
    assert names == [
        "START_UTTERANCE",
        "SPECULATE",
        "ANSWER",
        "CANCEL_RESPONSE",
        "SPECULATE",
        "ANSWER",
        "COMMIT",
    ]


@pytest.mark.parametrize(("pause_frames", "turn_count"), [(20, 1), (55, 2)])
def test_command_shortens_continuation_window(pause_frames, turn_count):
    vad_results = ([SPEECH] * 50 + [SILENCE] * pause_frames) * 2 + [SILENCE] * 100
    assert [command for command, _ in run_detector(vad_results, EndOfTurnClass.COMMAND)].count(
        TurnCommand.COMMIT
    ) == turn_count


def test_detector_commits_turn_despite_weak_noise():
    vad_results = [SPEECH] * 50 + [SILENCE] * 20 + [WEAK_NOISE] * 500
    assert TurnCommand.COMMIT in dict(run_detector(vad_results, EndOfTurnClass.AMBIGUOUS))


def test_detector_commits_turn_at_max_utterance_length():
    commands = dict(reversed(run_detector([SPEECH] * 3000, EndOfTurnClass.COMPLETE)))
    assert commands[TurnCommand.COMMIT] <= SETTINGS.longest_utterance_ms + 200


def test_detector_times_out_on_silence():
    assert run_detector([SILENCE] * 900, EndOfTurnClass.COMPLETE) == [
        (TurnCommand.TIME_OUT, SETTINGS.no_input_ms)
    ]


ALLOWED_SUCCESSORS = {
    None: {"START_UTTERANCE", "TIME_OUT"},
    "START_UTTERANCE": {"SPECULATE"},
    "SPECULATE": {"DISCARD", "RESUME_PLAYBACK", "ANSWER"},
    "DISCARD": {"SPECULATE"},
    "ANSWER": {"CANCEL_RESPONSE", "COMMIT"},
    "CANCEL_RESPONSE": {"SPECULATE"},
}
SEGMENTS = st.tuples(st.sampled_from([SPEECH, WEAK_NOISE, SILENCE]), st.integers(1, 90))


@given(st.lists(SEGMENTS, max_size=30), st.randoms())
def test_detector_issues_valid_command_sequence_and_returns_to_idle(segments, rng):
    detector, last_command, result_frame_index, is_commit_pending = (
        TurnDetector(SETTINGS),
        None,
        -1,
        False,
    )
    vad_results = [
        vad_result
        for vad_result, frame_count in [*segments, (SILENCE, 300)]
        for _ in range(frame_count)
    ]
    for frame_index, vad_result in enumerate(vad_results):
        if frame_index == result_frame_index and last_command == "SPECULATE":
            detector.set_turn_class(rng.choice(list(EndOfTurnClass)))
        if command := detector.process_frame(vad_result, expects_answer=True):
            assert command.name in ALLOWED_SUCCESSORS.get(last_command, ALLOWED_SUCCESSORS[None])
            assert not (is_commit_pending and command is TurnCommand.RESUME_PLAYBACK)
            is_commit_pending = command is TurnCommand.ANSWER or (
                is_commit_pending and command != TurnCommand.COMMIT
            )
            last_command, result_frame_index = command.name, frame_index + rng.randint(1, 30)
    assert detector.state is TurnState.IDLE
