"""The form apps shown between calls: a prompt with multiple-choice or free-text input."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container, VerticalScroll
from textual.events import Key
from textual.widgets import Footer, Input, OptionList, Static

from voicebot.common.printable import replace_unprintable
from voicebot.tui.study.base import StudyApp, build_heading
from voicebot.tui.style import AMBER, MUTED_FOREGROUND

_MAX_ANSWER_LENGTH = 2000


class ChoiceApp(StudyApp[int]):
    """A multiple-choice form whose result is the selected index.

    With several choices none is preselected, to avoid biasing the answer.
    """

    AUTO_FOCUS = "OptionList"

    def __init__(self, title: str, prompt: Text, choices: Sequence[str]) -> None:
        super().__init__()
        self._title, self._choices = title, choices
        self.prompt_widget = Static(prompt)

    def compose(self) -> ComposeResult:
        has_single_choice = len(self._choices) == 1
        options = [
            Text.assemble(
                (f" {'⏎' if has_single_choice else number}  ", f"bold {AMBER}"),
                replace_unprintable(choice),
            )
            for number, choice in enumerate(self._choices, 1)
        ]
        hint = Text(
            "" if has_single_choice else "Choose with a number or the arrows, then press Enter.",
            MUTED_FOREGROUND,
        )
        yield build_heading(self._title)
        with Container(classes="form-container"), VerticalScroll(id="form"):
            yield self.prompt_widget
            yield OptionList(*options)
            yield Static(hint)
        yield Footer()

    def on_mount(self) -> None:
        self.query_one(OptionList).highlighted = 0 if len(self._choices) == 1 else None
        self.call_after_refresh(self.query_one(VerticalScroll).scroll_home, animate=False)

    def on_key(self, event: Key) -> None:
        if event.key.isdecimal() and 1 <= int(event.key) <= len(self._choices):
            self.query_one(OptionList).highlighted = int(event.key) - 1
            self.query_one(OptionList).scroll_visible(animate=False)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.exit(event.option_index)


class TextApp(StudyApp[str]):
    AUTO_FOCUS = "Input"

    def __init__(self, title: str, prompt: Text) -> None:
        super().__init__()
        self._title, self._prompt_text = title, prompt

    def compose(self) -> ComposeResult:
        yield build_heading(self._title)
        with Container(classes="form-container"), VerticalScroll(id="form"):
            yield Static(self._prompt_text)
            yield Input(
                placeholder="Type your answer, then press Enter", max_length=_MAX_ANSWER_LENGTH
            )
        yield Footer()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.exit(event.value.strip())
