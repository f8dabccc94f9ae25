"""The panel that shows the belief state: each slot's value and confidence."""

from collections.abc import Iterator

from rich.text import Text

from voicebot.common.printable import replace_unprintable
from voicebot.dialog.formatting import format_clock_time
from voicebot.domains.bus.actions import SLOTS
from voicebot.domains.bus.state import TravelTime
from voicebot.transit.places.place import Place
from voicebot.tui.panel import Panel
from voicebot.tui.style import (
    AMBER,
    DIM_FOREGROUND,
    FOREGROUND,
    GREEN,
    MUTED_FOREGROUND,
    render_bar,
    render_row,
)

_LABELS = {"origin": "from", "destination": "to", "time": "when", "route": "route"}
_HIGH_CONFIDENCE_THRESHOLD = 0.8


class SlotsPanel(Panel):
    BORDER_TITLE = "Slots"

    def render_rows(self, width: int) -> Iterator[Text]:
        for slot in SLOTS:
            belief = self.turn_events[-1].turn.slots[slot]
            label = (f"{_LABELS[slot]:6}", MUTED_FOREGROUND)
            if belief.value is None:
                yield Text.assemble(label, ("·", DIM_FOREGROUND))
                continue
            colour = GREEN if belief.confidence >= _HIGH_CONFIDENCE_THRESHOLD else AMBER
            confidence_text = "✓" if belief.is_confirmed else f"{belief.confidence:.0%}"
            bar = render_bar(belief.confidence, width // 7, colour)
            gauge = Text.assemble(bar, f"{confidence_text:>5}")
            value_text = replace_unprintable(_format_slot_value(belief.value))
            yield render_row(Text.assemble(label, (value_text, FOREGROUND)), gauge, width)


def _format_slot_value(value: Place | TravelTime | str) -> str:
    if isinstance(value, TravelTime):
        time = f"{value.time:%a} {format_clock_time(value.time).display_text}"
        first_or_last = f"{value.kind} bus, {value.time:%a}"
        labels = {"now": "now", "at": time, "by": f"by {time}", "before": f"leave by {time}"}
        return labels.get(value.kind, first_or_last)
    return value if isinstance(value, str) else value.name
