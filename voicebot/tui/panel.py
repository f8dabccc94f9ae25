"""The base class of the dashboard's titled panels, which render the current call's turns."""

from collections.abc import Iterable, Sequence

from rich.text import Text
from textual.widget import Widget

from voicebot.session.events import TurnCommitted


class Panel(Widget):
    turn_events: Sequence[TurnCommitted] = ()

    def show_turns(self, turn_events: Sequence[TurnCommitted]) -> None:
        self.turn_events = turn_events
        self.refresh()

    def render(self) -> Text:
        return Text("\n").join(self.render_rows(self.size.width) if self.turn_events else ())

    def render_rows(self, width: int) -> Iterable[Text]:
        raise NotImplementedError
