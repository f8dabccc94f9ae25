"""The base app of a call: transcript, status indicators, text input and key bindings."""

import queue
from collections.abc import Callable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.events import Key

from voicebot.dialog.turn import DTMF_COMMANDS
from voicebot.session import events
from voicebot.session.events import AgentState, ControlInput, Event, MicrophoneMode
from voicebot.session.keypad import NUMBER_KEYS
from voicebot.tui.indicators import AgentStateBadge, LevelMeter
from voicebot.tui.themed_app import ThemedApp
from voicebot.tui.transcript import Transcript
from voicebot.tui.utterance_input import UtteranceInput

EventQueue = queue.SimpleQueue[Event | None]  # None is the exit sentinel.
_POLL_INTERVAL_S = 0.07


class CallApp(ThemedApp[None]):
    """Base class that dispatches session events to widgets. Subclasses implement `compose`."""

    CSS_PATH = "screen.tcss"
    AUTO_FOCUS = "UtteranceInput"
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(key, f"send_dtmf('{key}')", command.title())
            for key, command in DTMF_COMMANDS.items()
        ),
        Binding("tab,escape", "app.focus_next", "Keys/box", key_display="tab", priority=True),
        Binding("ctrl+t", "push_to_talk", "Talk"),
        Binding("ctrl+o", "mute_microphone", "Mute"),
        Binding("ctrl+o", "unmute_microphone", "Unmute"),
        Binding("ctrl+n", "start_call", "New call"),
        Binding("ctrl+q", "quit", "Quit", priority=True),
        Binding("ctrl+c", "quit", show=False, priority=True),
    ]

    def __init__(
        self, event_queue: EventQueue, send_control: Callable[[ControlInput], None]
    ) -> None:
        super().__init__()
        self._event_queue = event_queue
        self._send_control = send_control
        self._is_muted = False
        self.transcript = Transcript()
        self.state_badge = AgentStateBadge()
        self.level_meter = LevelMeter()
        self.utterance_input = UtteranceInput(send_control)

    def on_mount(self) -> None:
        self.set_interval(_POLL_INTERVAL_S, self.poll_events)

    def poll_events(self) -> None:
        while not self._event_queue.empty():
            if (event := self._event_queue.get()) is None:
                self.exit()
                return
            self.show_event(event)

    def show_event(self, event: Event) -> None:
        current_state = self.state_badge.agent_state
        match event:
            case events.InputLevel(level_db) if current_state is not AgentState.THINKING:
                self.level_meter.show_level(level_db)
                self.level_meter.is_off = self._is_muted or current_state is AgentState.TYPED_ONLY
            case events.AgentStateChanged(agent_state):
                self.state_badge.agent_state = agent_state
            case events.WarningEvent(message):
                self.transcript.add_warning(message)
            case events.TurnCommitted():
                self.transcript.add_turn(event.turn)

    def on_key(self, event: Key) -> None:
        """Send a digit or # as a DTMF key. Redirect any other printable key to the text input."""
        if not (event.character and event.is_printable) or event.character in DTMF_COMMANDS:
            return
        if event.character in NUMBER_KEYS:
            self.action_send_dtmf(event.character)
        else:
            self.set_focus(self.utterance_input)
            self.utterance_input.insert_text_at_cursor(event.character)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != ("mute_microphone" if self._is_muted else "unmute_microphone")

    def action_send_dtmf(self, key: str) -> None:
        self._send_control(events.DtmfInput(key))

    def action_start_call(self) -> None:
        self._send_control(events.NewCall())

    def action_push_to_talk(self) -> None:
        """Open the microphone for one turn, since a terminal reports no key release."""
        self._set_microphone(MicrophoneMode.ONE_TURN)

    def action_mute_microphone(self) -> None:
        self._set_microphone(MicrophoneMode.MUTED)

    def action_unmute_microphone(self) -> None:
        self._set_microphone(MicrophoneMode.OPEN)

    def _set_microphone(self, mode: MicrophoneMode) -> None:
        self._send_control(events.SetMicrophone(mode))
        self._is_muted = mode is not MicrophoneMode.OPEN
        self.refresh_bindings()
