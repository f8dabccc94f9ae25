"""The panel that shows moving averages over recent calls, after the first policy update."""

from collections.abc import Iterator

from rich.text import Text

from voicebot.session.events import PolicyUpdated
from voicebot.tui.panel import Panel
from voicebot.tui.style import FOREGROUND, MUTED_FOREGROUND, render_row


class LearningPanel(Panel):
    _policy_update: PolicyUpdated | None = None

    def show_policy_update(self, update: PolicyUpdated) -> None:
        self._policy_update, self.display = update, True
        outcome = "adopted" if update.adopted else "refused"
        self.border_title = f"Learning · update {update.calls} {outcome}"
        self.refresh()

    def render_rows(self, width: int) -> Iterator[Text]:
        if update := self._policy_update:
            success = _format_metric("success ", update.success, ".0%")
            yield render_row(success, _format_metric("mean reward ", update.reward, "+.1f"), width)
            satisfaction = _format_metric("satisfaction ", update.satisfaction, ".1f")
            yield render_row(_format_metric("IQ      ", update.iq, ".1f"), satisfaction, width)


def _format_metric(label: str, value: float | None, format_spec: str) -> Text:
    return Text.assemble(
        (label, MUTED_FOREGROUND),
        ("·" if value is None else format(value, format_spec), FOREGROUND),
    )
