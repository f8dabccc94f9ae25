"""Stop codes and choices that are entered as DTMF keys."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.scenes import NOW
from voicebot.audio.samples import FRAME_MS, make_silence
from voicebot.domains.bus.actions import Action
from voicebot.session.events import DtmfInput, TextInput
from voicebot.session.keypad import INTER_DIGIT_TIMEOUT_MS, MAX_DIGITS, DigitCollector
from voicebot.transports.offline_runner import OfflineSessionRunner


def press_keys(runner, keys):
    for key in keys:
        runner.call_session.handle_control(DtmfInput(key))
        runner.feed_audio([make_silence(300)])


@pytest.fixture
def runner(fake_bot):
    bot, models = fake_bot
    runner = OfflineSessionRunner(bot.settings, models, lambda: NOW)
    runner.call_session.start_call()
    return runner


@pytest.mark.parametrize(("keys", "wait_ms"), [("1003#", 0), ("1003", INTER_DIGIT_TIMEOUT_MS)])
def test_session_collects_stop_code_into_one_turn(runner, keys, wait_ms):
    press_keys(runner, keys[:-1])
    assert len(runner.turns) == 1 and not runner.call_session.is_idle
    press_keys(runner, keys[-1])
    runner.feed_audio([make_silence(wait_ms)])
    [turn] = runner.turns[1:]
    assert (turn.utterance.is_dtmf, turn.slots.origin.value.name) == (True, "Allentown")


def test_session_keeps_command_keys_immediate_when_no_place_is_expected(runner):
    runner.call_session.handle_control(TextInput("from Oakland to the airport now"))
    press_keys(runner, "0")
    assert runner.turns[-1].action is Action.HELP
    press_keys(runner, "3")
    assert runner.turns[-1].utterance.recognition.text == "no"


def test_session_reads_lone_command_key_as_command_after_timeout(runner):
    press_keys(runner, "3")
    runner.feed_audio([make_silence(INTER_DIGIT_TIMEOUT_MS)])
    assert runner.turns[-1].utterance.recognition.text == "no"


@given(st.text("0123456789#*A", max_size=40))
def test_digit_collector_returns_each_accepted_digit_once(keys):
    collector, accepted, numbers = DigitCollector(), "", []
    for key in keys:
        if collector.is_number_key(key, expects_keyed_number=True):
            accepted += key
            collector.add_key(key)
        numbers.append(collector.pop_number() or "")
    for _ in range(INTER_DIGIT_TIMEOUT_MS // FRAME_MS):
        collector.advance_frame()
    numbers.append(collector.pop_number() or "")
    assert "".join(numbers) == accepted.replace("#", "")
    assert max(map(len, numbers)) <= MAX_DIGITS and not collector.is_collecting
