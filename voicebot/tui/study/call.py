"""The participant's call app. It shows neither the condition nor any estimator output."""

from collections.abc import Callable, Mapping
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Footer, Static

from voicebot.domains.bus.actions import Action
from voicebot.session.events import (
    AgentState,
    AgentStateChanged,
    ControlInput,
    Event,
    TurnCommitted,
)
from voicebot.tui.call_app import CallApp, EventQueue
from voicebot.tui.study.base import STYLESHEET_PATHS, build_heading, format_card

# Lets the output device drain the end of the goodbye prompt after the session has played it.
_EXIT_DELAY_S = 0.6


class TaskCallApp(CallApp):
    CSS_PATH = STYLESHEET_PATHS  # type: ignore[assignment]
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+e", "hang_up", "End the call", priority=True)
    ]

    def __init__(
        self,
        event_queue: EventQueue,
        send_control: Callable[[ControlInput], None],
        title: str,
        card: Mapping[str, str],
    ) -> None:
        super().__init__(event_queue, send_control)
        self._title, self._card = title, card
        self.has_ended = False  # set by a goodbye or a hang-up, but not by quitting

    def compose(self) -> ComposeResult:
        yield build_heading(self._title, self.level_meter, self.state_badge)
        card = Static(format_card(self._card), id="card")
        card.border_title = "Your task"
        yield card
        yield self.transcript
        yield self.utterance_input
        yield Footer()

    def show_event(self, event: Event) -> None:
        super().show_event(event)
        if isinstance(event, TurnCommitted) and self.has_ended:
            self.exit()  # A turn after the goodbye would start another call.
        elif isinstance(event, TurnCommitted) and event.turn.action is Action.GOODBYE:
            self.has_ended = True
            self.set_timer(_EXIT_DELAY_S, self._exit_if_not_speaking)
        elif isinstance(event, AgentStateChanged) and self.has_ended:
            self.set_timer(_EXIT_DELAY_S, self._exit_if_not_speaking)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("start_call", "push_to_talk") and super().check_action(
            action, parameters
        )

    def action_hang_up(self) -> None:
        self.has_ended = True
        self.exit()

    def _exit_if_not_speaking(self) -> None:
        if self.state_badge.agent_state is not AgentState.SPEAKING:
            self.exit()
