"""The input widget for typed utterances."""

from collections.abc import Callable

from textual.widgets import Input

from voicebot.common.printable import replace_unprintable
from voicebot.dialog.agent import MAX_LINE_CHARACTERS
from voicebot.session.events import ControlInput, TextInput, TypingActivity


class UtteranceInput(Input):
    def __init__(self, send_control: Callable[[ControlInput], None]) -> None:
        super().__init__(placeholder="Speak or type · 1 yes, 3 no, 0 help", select_on_focus=False)
        self.cursor_blink = False
        self._send_control = send_control

    def validate_value(self, value: str) -> str:
        return replace_unprintable(value)

    def on_input_changed(self) -> None:
        if self.value:
            self._send_control(TypingActivity())

    async def action_submit(self) -> None:
        """Send the value as a `TextInput` and clear the widget.

        A `Submitted` handler would run later, when the value may include the next line's keys.
        """
        if self.value.strip():
            self._send_control(TextInput(self.value))
        # The session rejects a longer value, which is retained so that the user can edit it.
        if len(self.value) <= MAX_LINE_CHARACTERS:
            self.clear()
