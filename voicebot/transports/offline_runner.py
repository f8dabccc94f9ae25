"""A session over a `FileAudioTransport`, run in virtual time on the calling thread."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, Generic

from voicebot.audio.files import stream_audio
from voicebot.audio.samples import FRAME_MS, Samples, make_silence
from voicebot.common.settings import Settings
from voicebot.dialog.agent import TurnT
from voicebot.session.call_session import CallSession, SessionOptions
from voicebot.session.clock import Clock
from voicebot.session.dialog_session import DialogSession
from voicebot.session.events import Event, Listener, TurnCommitted
from voicebot.session.models import SharedModels
from voicebot.session.response_generator import ResponseGenerator
from voicebot.session.task_executor import TaskExecutor, VirtualTimeExecutor
from voicebot.session.transport import AudioFrame
from voicebot.session.wizard import WizardOfOzController
from voicebot.transports.file import FileAudioTransport

# The silence before and after each utterance.
_TURN_GAP_MS = 300
# Continuous noise can prevent both the end of a prompt and the no-input timeout.
_IDLE_TIMEOUT_MS = 120_000


class OfflineSessionRunner(Generic[TurnT]):
    """Call `call_session.start_call()`, then `send_utterance` for each turn."""

    def __init__(
        self,
        settings: Settings,
        models: SharedModels,
        clock: Clock,
        listener: Listener | None = None,
        options: SessionOptions | None = None,
        *,
        keeps_turns: bool = True,
        dialog: DialogSession | None = None,
        transport: FileAudioTransport | None = None,
        executor: TaskExecutor | None = None,
    ) -> None:
        """Create the session.

        With `keeps_turns=False`, `turns` stays empty, so memory use is constant. With `dialog`,
        the session continues that dialog, whose own clock and listener are used instead.
        """
        options = options or SessionOptions()
        self.turns: list[TurnT] = []
        self.transport = transport or FileAudioTransport()
        # A bound method would form a reference cycle, and delay freeing the front end.
        dispatch_event = partial(_dispatch_event, self.turns if keeps_turns else None, listener)
        self.call_session = CallSession(
            settings,
            dialog=dialog
            or DialogSession(models.agent, clock, dispatch_event, options.initial_call),
            transport=self.transport,
            front_end=models.create_front_end(settings),
            response_generator=ResponseGenerator(models),
            executor=executor or VirtualTimeExecutor(),
            wizard_controller=WizardOfOzController(options.is_wizard_controlled),
            tracer=options.tracer,
        )

    def simulate_input_frame(self, caller_frame: Samples, reference_frame: Samples) -> Samples:
        """Return the microphone signal for `caller_frame`. Override it to add noise or echo."""
        return caller_frame

    def process_next_input(self) -> None:
        """Process one queued frame, key or hang-up, or one frame of silence if there is none."""
        transport_input = self.transport.receive_input()
        if isinstance(transport_input, AudioFrame):
            reference_frame = transport_input.reference_frame
            input_frame = self.simulate_input_frame(transport_input.input_frame, reference_frame)
            transport_input = AudioFrame(input_frame, reference_frame)
        self.call_session.handle_input(transport_input)

    def feed_audio(self, blocks: Iterable[Samples]) -> None:
        """Process `blocks` immediately, even during a prompt."""
        self.transport.enqueue_audio(blocks)
        self._process_queued_input()

    def send_key(self, key: str) -> None:
        self.transport.enqueue_key(key)
        self._process_queued_input()

    def hang_up(self) -> None:
        self.transport.enqueue_hang_up()
        self._process_queued_input()

    def wait_until_idle(self, timeout_ms: int = _IDLE_TIMEOUT_MS) -> None:
        """Feed silence until the pending turn is committed and its playback has finished."""
        self._feed_silence_until(lambda: self.call_session.is_idle, timeout_ms)

    def send_utterance(self, blocks: Iterable[Samples]) -> list[TurnT]:
        """Feed `blocks` after the prompt has finished, and return the resulting turns."""
        self.wait_until_idle()
        turn_count = len(self.turns)
        self.feed_audio([make_silence(_TURN_GAP_MS)])
        self.feed_audio(blocks)
        self.feed_audio([make_silence(_TURN_GAP_MS)])
        self.wait_until_idle()
        return self.turns[turn_count:]

    def play_utterance(self, blocks: Iterable[Samples]) -> None:
        """Send `blocks` as an utterance, and wait for the no-input turn if it has no speech."""
        previous_call = self.call_session.call
        self.send_utterance(blocks)
        if self.call_session.call is previous_call:
            self.wait_for_reprompt()

    def play_files(self, paths: Iterable[Path]) -> None:
        """Play each file as one utterance, and then hang up."""
        for path in paths:
            self.play_utterance(stream_audio(path))
        self.hang_up()

    def wait_for_reprompt(self) -> list[TurnT]:
        """Feed silence until the no-input timeout, and return the resulting turns."""
        turn_count, call = len(self.turns), self.call_session.call
        if not call.has_ended:
            self._feed_silence_until(lambda: self.call_session.call is not call, _IDLE_TIMEOUT_MS)
        self.wait_until_idle()
        return self.turns[turn_count:]

    def _process_queued_input(self) -> None:
        while self.transport.has_queued_input():
            self.process_next_input()

    def _feed_silence_until(self, condition: Callable[[], bool], timeout_ms: int) -> None:
        for _ in range(timeout_ms // FRAME_MS):
            if condition():
                return
            self.process_next_input()


def _dispatch_event(turns: list[Any] | None, listener: Listener | None, event: Event) -> None:
    if turns is not None and isinstance(event, TurnCommitted):
        turns.append(event.turn)
    if listener:
        listener(event)
