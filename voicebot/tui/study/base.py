"""The base class and text formatters of the study apps."""

from collections.abc import Mapping
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Static

from voicebot.common.printable import replace_unprintable
from voicebot.common.private_files import Json
from voicebot.tui.style import BLUE, FOREGROUND, GREEN, MUTED_FOREGROUND
from voicebot.tui.themed_app import ResultT, ThemedApp

STYLESHEET_PATHS = ["../screen.tcss", "study.tcss"]


class StudyApp(ThemedApp[ResultT]):
    """Base class of the study apps. `run` returns None if the user quits."""

    CSS_PATH = STYLESHEET_PATHS  # type: ignore[assignment]
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+q,ctrl+c", "quit", "Quit", key_display="^c", priority=True)
    ]


def build_heading(title: str, *widgets: Widget) -> Widget:
    return Horizontal(
        Static(Text(replace_unprintable(title), f"bold {BLUE}")), *widgets, id="heading"
    )


def format_paragraphs(text: str) -> Text:
    return Text("\n".join(map(replace_unprintable, text.strip().splitlines())))


def format_card(rows: Mapping[str, str], separator: str = "\n") -> Text:
    width = 10 if separator == "\n" else 0
    return Text(separator).join(
        Text.assemble(
            (f"{label:{width}} ", MUTED_FOREGROUND),
            (replace_unprintable(value), f"bold {FOREGROUND}"),
        )
        for label, value in rows.items()
    )


def format_caller_line(user: Json, text: str | None = None) -> Text:
    """Format a user turn, showing `text` instead of the recognized text if it is given."""
    utterance = replace_unprintable(user["text"] if text is None else text)
    barge_in = ("  (barge-in)" * user["barge_in"], MUTED_FOREGROUND)
    styled_utterance = (utterance, GREEN) if utterance else ("(no words)", MUTED_FOREGROUND)
    return Text.assemble(("caller  ", f"bold {GREEN}"), styled_utterance, barge_in)


def format_bot_line(turn: Json) -> Text:
    return Text.assemble(
        ("bot     ", f"bold {BLUE}"), (replace_unprintable(turn["reply"]), FOREGROUND)
    )
