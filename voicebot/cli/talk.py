"""The `voicebot talk` command: a spoken session on the local audio devices."""

import contextlib
import os
import queue
import signal
import sys
import threading
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, NoReturn

from typer import Exit, Option

from voicebot.cli.chat import read_stdin_lines
from voicebot.cli.feed import warn_about_feed_errors
from voicebot.cli.learning import Learn, open_learner
from voicebot.cli.options import (
    CommonOptions,
    InputDevice,
    OutputDevice,
    add_common_options,
    create_clock,
)
from voicebot.cli.printing import print_event, print_warning
from voicebot.cli.process import has_terminal, suspend_garbage_collection

if TYPE_CHECKING:
    from voicebot.recording.recorder import Recorder
    from voicebot.runtime.bot import Bot
    from voicebot.session.events import Event, Listener
    from voicebot.session.runner import SessionRunner

_REALTIME_TIMEOUT_S = 0.5  # The greeting gives a slower source time to answer.


@add_common_options("feed", "now", "realtime", "asr", "tts", "policy", "seed")
def talk(
    options: CommonOptions,
    tui: Annotated[
        bool, Option(help="Show the full-screen interface, or only print the turns.")
    ] = True,
    input_device: InputDevice = None,
    output_device: OutputDevice = None,
    half_duplex: Annotated[
        bool, Option("--half-duplex", help="Listen only between prompts.")
    ] = False,
    record: Annotated[
        bool, Option("--record", help="Record each call, with your voice, in the data directory.")
    ] = False,
    learn: Learn = False,
) -> None:
    """Talk at the microphone. This is the default command."""
    signal.signal(signal.SIGINT, _exit_immediately)
    from voicebot.runtime.loading import open_speech_bot

    settings = options.load_settings(
        input_device=input_device,
        output_device=output_device,
        echo="half-duplex" if half_duplex else None,
    )
    with contextlib.ExitStack() as stack:
        with suspend_garbage_collection():
            learner = stack.enter_context(open_learner(settings, learn, options.json, is_live=True))
            bot, models = stack.enter_context(open_speech_bot(settings, learner, learn))
            from voicebot.audio.devices import suppress_driver_stderr
            from voicebot.runtime.realtime import attach_realtime
            from voicebot.session.call_session import SessionOptions
            from voicebot.session.runner import SessionRunner
            from voicebot.transports.local import LocalAudioTransport

            clock = create_clock(bot, options.now)
            bot = stack.enter_context(
                attach_realtime(bot, clock, print_warning, _REALTIME_TIMEOUT_S)
            )
            models = replace(models, agent=bot.agent)

        stack.enter_context(suppress_driver_stderr())
        if settings.timetable.feed:
            warn_about_feed_errors(bot.timetable)
        session: SessionRunner
        recorder = (
            _create_recorder(bot, lambda event: session.emit_event(event)) if record else None
        )
        session_options = SessionOptions(recorder.enqueue_trace) if recorder else None
        transport = LocalAudioTransport(settings.audio)
        session = SessionRunner(settings, models, clock, transport, session_options)
        if learner:
            session.add_listener(learner)
            learner.listener = session.emit_event
        try:
            if tui and not options.json and has_terminal():
                from voicebot.tui.app import run_tui

                run_tui(session, bot)
            else:
                _print_turns(session, recorder, options.json)
        finally:
            session.stop()
            if recorder:
                recorder.close()
        if session.failure:
            raise session.failure
        if recorder and recorder.error_message:
            raise Exit(1)  # The error has already been shown as a warning.
    _exit_immediately()


def _create_recorder(bot: "Bot", listener: "Listener") -> "Recorder":
    from voicebot.recording.recorder import Recorder

    directory = bot.settings.data_dir / "recordings"
    recorder = Recorder(bot, directory, listener)
    print(f"Recording to {directory}", file=sys.stderr)
    return recorder


def _print_turns(session: "SessionRunner", recorder: "Recorder | None", as_json: bool) -> None:
    """Run `session` and print its events until SIGINT. Each line of standard input is a turn."""
    from voicebot.session.events import TextInput, TurnCommitted

    event_queue: queue.SimpleQueue[Event | None] = queue.SimpleQueue()

    def forward_stdin_lines() -> None:
        for line in read_stdin_lines():
            session.send_control(TextInput(line))
        if not session.has_audio:
            stop_session()

    def stop_session(*_: object) -> None:
        session.stop()
        event_queue.put(None)

    signal.signal(signal.SIGINT, stop_session)
    signal.signal(signal.SIGTERM, stop_session)
    session.add_listener(event_queue.put)
    session.start(on_end=lambda: event_queue.put(None))
    threading.Thread(target=forward_stdin_lines, daemon=True).start()
    while (event := event_queue.get()) is not None:
        if recorder and isinstance(event, TurnCommitted):
            recorder.flush_queue()  # A printed turn must survive a crash.
        print_event(event, as_json)


def _exit_immediately(*_: object) -> NoReturn:
    """Exit without cleanup. An import cannot be interrupted safely, and unloading is slow."""
    with contextlib.suppress(OSError, RuntimeError):
        sys.stdout.flush()
    os._exit(0)
