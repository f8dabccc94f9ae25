"""The base class that applies the theme to every Textual app."""

from typing import TypeVar

from textual.app import App

from voicebot.tui.style import THEME

ResultT = TypeVar("ResultT")


class ThemedApp(App[ResultT]):
    ENABLE_COMMAND_PALETTE = False

    def __init__(self) -> None:
        super().__init__()
        self.animation_level = "none"
        self.register_theme(THEME)
        self.theme = THEME.name
