"""The entry point that runs the dashboard alongside a call session."""

import gc
import queue
import signal
import sys

from voicebot.common.errors import VoicebotError
from voicebot.runtime.bot import Bot
from voicebot.session.events import Event
from voicebot.session.runner import SessionRunner

# Maximum time that rendering holds the GIL while an audio callback waits. The default is 5 ms.
_SWITCH_INTERVAL_S = 0.0005


def configure_runtime_for_audio() -> None:
    """Shorten the GIL switch interval and exclude existing objects from garbage collection.

    Call this after loading the models and before starting a UI. Rendering triggers collections,
    and one that traversed the models would cause an audio underrun.
    """
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    gc.freeze()


def run_tui(session: SessionRunner, bot: Bot) -> None:
    """Start `session` and run the dashboard until quit, SIGINT, SIGTERM or the session's end."""
    event_queue: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
    has_ended = False

    def request_exit(*_: object) -> None:
        nonlocal has_ended
        has_ended = True
        event_queue.put(None)

    signal.signal(signal.SIGINT, request_exit)
    signal.signal(signal.SIGTERM, request_exit)
    configure_runtime_for_audio()
    session.add_listener(event_queue.put)
    session.start(on_end=request_exit)

    from voicebot.tui.dashboard import Dashboard  # Imported while the greeting plays.

    app = Dashboard(event_queue, session.send_control, bot)
    if not has_ended:
        app.run()
    if app.return_code:
        raise VoicebotError(
            f"The TUI exited with return code {app.return_code}. Pass --no-tui to run without it."
        )
