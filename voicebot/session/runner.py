"""A real-time session, run on its own thread over any `AudioTransport`."""

import queue
import threading
import traceback
from collections.abc import Callable
from pathlib import Path

from voicebot.common.errors import VoicebotError
from voicebot.common.settings import Settings
from voicebot.session.call_session import CallSession, SessionOptions
from voicebot.session.clock import Clock
from voicebot.session.dialog_session import DialogSession
from voicebot.session.events import ControlInput, Event, Listener
from voicebot.session.models import SharedModels
from voicebot.session.response_generator import ResponseGenerator
from voicebot.session.task_executor import ThreadTaskExecutor
from voicebot.session.transport import AudioTransport, HangUp
from voicebot.session.wizard import WizardOfOzController

_STOP_TIMEOUT_S = 0.3
# An idle session processes its input in batches, because each wake-up runs with cold CPU caches.
# The batch is no longer than a short word, so an utterance is opened before it ends.
_IDLE_BATCH_S = 0.15


class SessionRunner:
    """The owner of a session's threads and its transport. Its methods are thread-safe."""

    def __init__(
        self,
        settings: Settings,
        models: SharedModels,
        clock: Clock,
        transport: AudioTransport,
        options: SessionOptions | None = None,
    ) -> None:
        options = options or SessionOptions()
        self.failure: VoicebotError | None = None
        self._transport = transport
        self._listeners: list[Listener] = []
        self._controls: queue.SimpleQueue[ControlInput] = queue.SimpleQueue()
        self._stop_event = threading.Event()
        self._wake_event = threading.Event()
        self._executor = ThreadTaskExecutor()
        self._thread: threading.Thread | None = None
        self._on_end: Callable[[], None] = lambda: None
        try:
            self.call_session = CallSession(
                settings,
                dialog=DialogSession(models.agent, clock, self.emit_event, options.initial_call),
                transport=transport,
                front_end=models.create_front_end(settings),
                response_generator=ResponseGenerator(models),
                executor=self._executor,
                wizard_controller=WizardOfOzController(options.is_wizard_controlled),
                tracer=options.tracer,
                is_real_time=True,
            )
        except BaseException:
            transport.close()
            raise

    @property
    def has_audio(self) -> bool:
        return self._transport.has_audio

    def add_listener(self, listener: Listener) -> None:
        self._listeners.append(listener)

    def send_control(self, control: ControlInput) -> None:
        self._controls.put(control)
        self._wake_event.set()

    def start(self, on_end: Callable[[], None]) -> None:
        """Start the session with a greeting.

        `on_end` is called after a hang-up, or after an error, which is then in `failure`.
        """
        self._on_end = on_end
        self._thread = threading.Thread(target=self._run_loop, name="session", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Process the queued controls, end the call, and close the transport."""
        self._stop_event.set()
        self._wake_event.set()
        if thread := self._thread:
            thread.join(_STOP_TIMEOUT_S)
        self._transport.close()

    def emit_event(self, event: Event) -> None:
        """Pass `event` to every listener.

        A listener's exception ends the session, because the call may depend on that listener.
        """
        for listener in self._listeners:
            try:
                listener(event)
            except Exception as error:
                self._stop_with_error(error)

    def _stop_with_error(self, error: BaseException) -> None:
        if self.failure is None:
            self.failure = _to_voicebot_error(error)
            self._stop_event.set()
            self._on_end()

    def _run_loop(self) -> None:
        session = self.call_session
        try:
            session.start_call()
            while not (self._stop_event.is_set() and self._controls.empty()):
                session.handle_input(transport_input := self._transport.receive_input())
                if isinstance(transport_input, HangUp):
                    self._on_end()
                    return
                if session.is_idle and not self._transport.has_backlog:
                    self._wake_event.wait(_IDLE_BATCH_S)
                    self._wake_event.clear()
                while not self._controls.empty():
                    session.handle_control(self._controls.get())
            session.finish_call()
        except BaseException as error:
            self._stop_with_error(error)
        finally:
            self._executor.close()
            session.close()


def _to_voicebot_error(error: BaseException) -> VoicebotError:
    """Return `error`, wrapped with its type and source line unless it is a `VoicebotError`."""
    if isinstance(error, VoicebotError):
        return error
    source = traceback.extract_tb(error.__traceback__)[-1]
    cause = " ".join(f"{type(error).__name__}: {error}".split())
    wrapped_error = VoicebotError(
        f"The call failed at {Path(source.filename).name}:{source.lineno} ({cause}).\n"
        "Restart voicebot, and run `voicebot doctor` if this recurs."
    )
    wrapped_error.__cause__ = error
    return wrapped_error
