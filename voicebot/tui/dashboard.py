"""The app of `voicebot talk`: the transcript on the left, diagnostic panels on the right."""

from collections import deque
from collections.abc import Callable

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Footer, Static

from voicebot.common.printable import replace_unprintable
from voicebot.policy.rewards import get_reward_function
from voicebot.runtime.bot import Bot
from voicebot.session.events import ControlInput, Event, PolicyUpdated, TurnCommitted
from voicebot.transit.timetable import Timetable
from voicebot.tui.call_app import CallApp, EventQueue
from voicebot.tui.caller_panel import CallerPanel
from voicebot.tui.latency_panel import LatencyPanel
from voicebot.tui.learning_panel import LearningPanel
from voicebot.tui.panel import Panel
from voicebot.tui.policy_panel import PolicyPanel
from voicebot.tui.slots_panel import SlotsPanel
from voicebot.tui.style import AMBER, BLUE, MUTED_FOREGROUND
from voicebot.tui.trip_panel import TripPanel

_MAX_TURN_COUNT = 500


class Dashboard(CallApp):
    TITLE = "voicebot"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (72, "-medium"), (100, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (30, "-tall")]  # noqa: RUF012

    def __init__(
        self, event_queue: EventQueue, send_control: Callable[[ControlInput], None], bot: Bot
    ) -> None:
        super().__init__(event_queue, send_control)
        self._timetable = bot.timetable
        self._reward = get_reward_function(bot.settings.learning.reward)
        self._turn_events: deque[TurnCommitted] = deque(maxlen=_MAX_TURN_COUNT)

    def compose(self) -> ComposeResult:
        with Horizontal(id="heading"):
            yield Static(_format_heading(self._timetable))
            yield self.level_meter
            yield self.state_badge
        with Horizontal():
            with Vertical(id="call"):
                yield self.transcript
                yield TripPanel()
                yield self.utterance_input
            with Vertical(id="diagnostics"):
                yield SlotsPanel()
                yield CallerPanel(self._reward)
                yield PolicyPanel()
                yield LatencyPanel()
                yield LearningPanel()
        yield Footer()

    def show_event(self, event: Event) -> None:
        super().show_event(event)
        if isinstance(event, PolicyUpdated):
            self.query_one(LearningPanel).show_policy_update(event)
        elif isinstance(event, TurnCommitted):
            if self._turn_events and self._turn_events[-1].turn.call != event.turn.call:
                self._turn_events.clear()
            self._turn_events.append(event)
            for panel in self.query(Panel):
                panel.show_turns(tuple(self._turn_events))


def _format_heading(timetable: Timetable) -> Text:
    if timetable.is_synthetic:
        subtitle = ("Demo timetable: its times are made up", AMBER)
    else:
        subtitle = (replace_unprintable(timetable.name), MUTED_FOREGROUND)
    return Text.assemble(("voicebot  ", f"bold {BLUE}"), subtitle)
