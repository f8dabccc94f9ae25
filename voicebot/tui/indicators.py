"""The agent state and input level widgets. Fixed sizes let them repaint without a layout."""

from rich.text import Text
from textual.reactive import reactive
from textual.widget import Widget

from voicebot.session.events import AgentState
from voicebot.tui.style import (
    AMBER,
    BACKGROUND,
    BLUE,
    DIM_FOREGROUND,
    GREEN,
    MUTED_FOREGROUND,
    RED,
    VIOLET,
)

_BADGE_STYLES = {
    AgentState.LISTENING: ("listening", GREEN),
    AgentState.HEARING: ("hearing you", AMBER),
    AgentState.THINKING: ("thinking", VIOLET),
    AgentState.SPEAKING: ("speaking", BLUE),
    AgentState.MUTED: ("muted", RED),
    AgentState.TYPED_ONLY: ("typed only", MUTED_FOREGROUND),
}
_LEVEL_GLYPHS = "▁▁▂▂▃▃▄▅▆▇"
_FLOOR_DB, _STEP_DB = -55, 5


class AgentStateBadge(Widget):
    DEFAULT_CSS = "AgentStateBadge { width: 13; height: 1; }"
    agent_state = reactive(AgentState.SPEAKING)

    def render(self) -> Text:
        label, colour = _BADGE_STYLES[self.agent_state]
        return Text.assemble((label.center(self.size.width), f"bold {BACKGROUND} on {colour}"))


class LevelMeter(Widget):
    DEFAULT_CSS = "LevelMeter { width: 16; height: 1; padding: 0 1; }"
    active_segment_count = reactive(0)
    is_off = reactive(False)

    def show_level(self, level_db: float) -> None:
        segment_count = int((level_db - _FLOOR_DB) / _STEP_DB)
        self.active_segment_count = min(max(segment_count, 0), len(_LEVEL_GLYPHS))

    def render(self) -> Text:
        if self.is_off and not self.active_segment_count:
            return Text.assemble(("mic ", MUTED_FOREGROUND), ("off", RED))
        colour = RED if self.active_segment_count == len(_LEVEL_GLYPHS) else GREEN
        return Text.assemble(
            ("mic ", MUTED_FOREGROUND),
            (_LEVEL_GLYPHS[: self.active_segment_count], colour),
            (_LEVEL_GLYPHS[self.active_segment_count :], DIM_FOREGROUND),
        )
