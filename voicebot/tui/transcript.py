"""The transcript widget. It shows no estimator output, so study participants may see it."""

from collections import deque

from rich.text import Text
from textual.events import Resize
from textual.widgets import RichLog

from voicebot.asr.recognition import Status
from voicebot.common.printable import replace_unprintable
from voicebot.dialog.turn import Turn
from voicebot.estimators.exchange import Exchange
from voicebot.tui.style import AMBER, BLUE, FOREGROUND, GREEN, MUTED_FOREGROUND

MAX_LINE_COUNT = 400
_MARGIN = 5
_BLANK_ENTRY = (Text(), Text())


class Transcript(RichLog):
    def __init__(self) -> None:
        super().__init__(max_lines=MAX_LINE_COUNT, min_width=0, auto_scroll=False)
        self._entries: deque[tuple[Text, Text]] = deque(maxlen=MAX_LINE_COUNT // 2)
        self._call_id = ""
        self._width = 0

    def add_turn(self, turn: Turn) -> None:
        if self._call_id and turn.call != self._call_id:
            self._add_entry(*_BLANK_ENTRY)
            self._add_entry(Text(), Text("· new call ·", MUTED_FOREGROUND))
        if turn.situation:
            self._add_entry(*_BLANK_ENTRY)
            utterance = _format_utterance(turn.situation.exchange)
            self._add_entry(Text("you", f"bold {GREEN}"), utterance)
        self._call_id = turn.call
        reply = Text(replace_unprintable(turn.reply), FOREGROUND)
        self._add_entry(Text("bot", f"bold {BLUE}"), reply)

    def add_warning(self, message: str) -> None:
        self._add_entry(Text("  !", f"bold {AMBER}"), Text(replace_unprintable(message), AMBER))

    def on_resize(self, event: Resize) -> None:
        if (width := self.scrollable_content_region.width) != self._width:
            self._width = width
            self.call_later(self._rewrap_entries)
        self.scroll_end(animate=False)

    def _rewrap_entries(self) -> None:
        self.clear()
        for entry in self._entries:
            self._write_entry(*entry)
        self.scroll_end(animate=False)

    def _add_entry(self, speaker: Text, text: Text) -> None:
        self._entries.append((speaker, text))
        if self._width:
            self._write_entry(speaker, text)
            self.scroll_end(animate=False)

    def _write_entry(self, speaker: Text, text: Text) -> None:
        lines = text.wrap(self.app.console, max(1, self._width - _MARGIN))
        indented_text = Text("\n" + " " * _MARGIN).join(lines)
        self.write(
            Text.assemble(speaker, " " * (_MARGIN - len(speaker)), indented_text), self._width
        )


def _format_utterance(exchange: Exchange) -> Text:
    annotations = {
        "(silence)": exchange.status is Status.NO_INPUT,
        "(not understood)": exchange.status is Status.NO_MATCH,
        "(key)": exchange.button,
        "(barge-in)": exchange.barge_in,
    }
    parts = [Text(replace_unprintable(exchange.text), GREEN)] if exchange.text else []
    parts += [Text(label, MUTED_FOREGROUND) for label, is_set in annotations.items() if is_set]
    return Text(" ").join(parts)
