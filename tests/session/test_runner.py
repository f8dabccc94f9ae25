"""`SessionRunner` on real threads: hang-up, and the reporting of failed components."""

import subprocess
import sys
import threading
import time

import pytest

from tests.support.fakes import (
    FakeFeatureExtractor,
    FakeRecognizer,
    FakeSynthesizer,
    make_fake_models,
    make_fake_speech,
)
from voicebot.asr.recognition import Abandoned
from voicebot.audio.samples import make_silence
from voicebot.common.worker_thread import WorkerThread
from voicebot.session import task_executor
from voicebot.session.events import CallEnded, TextInput, TurnCommitted, WarningEvent
from voicebot.session.runner import SessionRunner
from voicebot.transports.file import FileAudioTransport


class PacedTransport(FileAudioTransport):
    """Delivers frames at about ten times real time."""

    def receive_input(self):
        time.sleep(0.001)
        return super().receive_input()


@pytest.fixture
def transport():
    transport = PacedTransport()
    transport.enqueue_audio([make_silence(1000), make_fake_speech("from Oakland")])
    return transport


@pytest.fixture
def runner(fake_bot, transport, fixed_now):
    bot, _ = fake_bot
    return SessionRunner(bot.settings, make_fake_models(bot.agent), lambda: fixed_now, transport)


def run_until_end(runner):
    """Run `runner` until a hang-up or an error ends it, and return its events."""
    events, has_ended = [], threading.Event()
    runner.add_listener(events.append)
    runner.start(has_ended.set)
    try:
        assert has_ended.wait(30)
    finally:
        runner.stop()
    return events


def raise_value_error(*_):
    raise ValueError("out of\norder")


def test_runner_handles_key_and_ends_on_hang_up(runner, transport):
    transport.enqueue_audio([make_silence(5000)])
    transport.enqueue_key("0")
    transport.enqueue_hang_up()
    events = run_until_end(runner)
    _, spoken, keyed = [event.turn for event in events if isinstance(event, TurnCommitted)]
    assert (spoken.slots.origin.value.name, keyed.action.label) == ("Oakland", "help")
    assert (events[-1], runner.failure) == (CallEnded(keyed.call_id), None)


def test_runner_prefetches_first_phrase_of_each_next_reply(fake_bot, fixed_now):
    bot, models, transport = fake_bot[0], make_fake_models(fake_bot[0].agent), PacedTransport()
    for text in ("from Oakland to the airport", "now", "goodbye"):
        transport.enqueue_audio([make_fake_speech(text), make_silence(3000)])
    transport.enqueue_hang_up()
    runner = SessionRunner(bot.settings, models, lambda: fixed_now, transport)
    was_prefetched = {}

    def check_prefetch(event):
        if isinstance(event, TurnCommitted):
            text = event.turn.phrases[0].tts_text
            was_prefetched[event.turn.action.label] = text in models.synthesizer.prefetched_texts

    runner.add_listener(check_prefetch)
    run_until_end(runner)
    assert was_prefetched["give_trip"]
    assert was_prefetched["goodbye"]
    assert "Where are you going?" in models.synthesizer.prefetched_texts


@pytest.mark.parametrize(
    ("component", "method_name"),
    [
        (FakeRecognizer, "begin"),
        (FakeRecognizer, "result"),
        (FakeSynthesizer, "synthesize"),
        (FakeFeatureExtractor, "extract_features"),
    ],
)
def test_runner_reports_task_exception(runner, monkeypatch, component, method_name):
    monkeypatch.setattr(component, method_name, raise_value_error)
    run_until_end(runner)
    cause, remedy = str(runner.failure).splitlines()
    assert cause.startswith("The call failed at test_runner.py:")
    assert cause.endswith("(ValueError: out of order).")
    assert "voicebot doctor" in remedy


@pytest.mark.parametrize(
    ("component", "method_name", "queue_name"),
    [
        (FakeRecognizer, "begin", "ASR"),
        (FakeRecognizer, "result", "ASR"),
        (FakeSynthesizer, "synthesize", "TTS"),
    ],
)
def test_runner_reports_task_timeout(runner, monkeypatch, component, method_name, queue_name):
    monkeypatch.setattr(task_executor, "TASK_TIMEOUT_S", 2)
    release_event = threading.Event()
    monkeypatch.setattr(component, method_name, lambda *_: release_event.wait())
    run_until_end(runner)
    release_event.set()
    assert str(runner.failure).startswith(f"The {queue_name} task timed out after 2 s.")


def test_blocked_worker_thread_allows_process_exit():
    program = (
        "import threading; from voicebot.common.worker_thread import WorkerThread\n"
        "worker = WorkerThread('blocked'); worker.submit_job(threading.Event().wait)"
    )
    assert subprocess.run([sys.executable, "-c", program], timeout=30).returncode == 0


def test_worker_thread_stops_when_unreferenced():
    worker = WorkerThread("short-lived")
    thread = worker.submit_job(threading.current_thread).result(10)
    del worker
    thread.join(10)
    assert not thread.is_alive()


def test_listener_exception_does_not_skip_other_listeners(runner):
    runner.add_listener(lambda event: isinstance(event, TurnCommitted) and raise_value_error())
    runner.send_control(TextInput("from Oakland"))
    events = run_until_end(runner)
    assert "ValueError: out of order" in str(runner.failure)
    assert next(event.turn.number for event in events if isinstance(event, TurnCommitted)) == 0


def test_listener_exception_on_other_thread_ends_session(runner):
    warning = WarningEvent("from another thread")
    runner.add_listener(lambda event: event == warning and raise_value_error())
    threading.Timer(0.3, runner.emit_event, [warning]).start()
    run_until_end(runner)
    assert "ValueError: out of order" in str(runner.failure)


def test_idle_runner_waits_for_batch_until_control_arrives(fake_bot, fixed_now, monkeypatch):
    monkeypatch.setattr("voicebot.session.runner._IDLE_BATCH_S", 3600)
    has_gone_idle = threading.Event()

    class LiveTransport(PacedTransport):
        @property
        def has_backlog(self):
            has_gone_idle.set()
            return False

    bot, transport = fake_bot[0], LiveTransport()
    runner = SessionRunner(bot.settings, make_fake_models(bot.agent), lambda: fixed_now, transport)
    events, has_ended = [], threading.Event()
    runner.add_listener(events.append)
    runner.start(has_ended.set)
    assert has_gone_idle.wait(30)
    transport.enqueue_hang_up()
    assert not has_ended.wait(0.2)
    runner.send_control(TextInput("help"))
    assert has_ended.wait(30)
    runner.stop()
    actions = [event.turn.action.label for event in events if isinstance(event, TurnCommitted)]
    assert actions[-1] == "help"


def test_runner_ignores_cancelled_recognizer_warm_up(fake_bot, fixed_now, monkeypatch):
    bot, transport = fake_bot[0], PacedTransport()

    def hang_up_and_abandon(_recognizer):
        transport.enqueue_audio([make_silence(1000)])
        transport.enqueue_hang_up()
        raise Abandoned

    monkeypatch.setattr(FakeRecognizer, "result", hang_up_and_abandon)
    runner = SessionRunner(bot.settings, make_fake_models(bot.agent), lambda: fixed_now, transport)
    run_until_end(runner)
    assert runner.failure is None
