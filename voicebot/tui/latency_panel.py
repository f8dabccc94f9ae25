"""The panel that shows the last response's latency by pipeline stage."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from voicebot.session.events import TurnCommitted
from voicebot.tui.panel import Panel
from voicebot.tui.style import BLUE, MUTED_FOREGROUND, render_bar, render_row

_STAGES = ("recognition", "prosody", "agent", "synthesis")
_MIN_SCALE_MS = 200


class LatencyPanel(Panel):
    BORDER_TITLE = "Delay"

    def show_turns(self, turn_events: Sequence[TurnCommitted]) -> None:
        super().show_turns(turn_events)
        turn = turn_events[-1].turn
        self.border_title = f"Delay {turn.latency_ms} ms" if turn.situation else self.BORDER_TITLE

    def render_rows(self, width: int) -> Iterator[Text]:
        event = self.turn_events[-1]
        scale_ms = max(event.turn.latency_ms, _MIN_SCALE_MS)
        for stage in _STAGES:
            latency_ms = event.delays_ms.get(stage)
            value_text = "·" if latency_ms is None else f"{latency_ms:.0f} ms"
            gauge = Text.assemble(
                render_bar((latency_ms or 0) / scale_ms, width - 20, BLUE), f"{value_text:>8}"
            )
            yield render_row(Text.assemble((stage, MUTED_FOREGROUND)), gauge, width)
