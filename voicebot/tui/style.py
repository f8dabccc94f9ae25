"""The colour palette, the Textual theme, and text renderers for bars and sparklines."""

from collections.abc import Iterable

from rich.text import Text
from textual.theme import Theme

FOREGROUND = "#d8dee9"
MUTED_FOREGROUND = "#8b94a7"
DIM_FOREGROUND = "#3b4354"
BACKGROUND = "#14171f"
BLUE = "#7ab0f5"
GREEN = "#8fd19e"
AMBER = "#f0c674"
RED = "#f2858c"
VIOLET = "#c5a3f5"

THEME = Theme(
    name="voicebot",
    primary=BLUE,
    accent=AMBER,
    foreground=FOREGROUND,
    background=BACKGROUND,
    surface=BACKGROUND,
    panel="#202532",
    variables={
        "muted-foreground": MUTED_FOREGROUND,
        "dim-foreground": DIM_FOREGROUND,
        "scrollbar": DIM_FOREGROUND,
        "scrollbar-background": BACKGROUND,
    },
)

_SPARKLINE_GLYPHS = "▂▃▄▅▆▇"


def render_bar(fraction: float, width: int, colour: str) -> Text:
    filled_width = round(min(max(fraction, 0), 1) * width)
    return Text.assemble(
        ("━" * filled_width, colour), ("━" * (width - filled_width), DIM_FOREGROUND)
    )


def render_sparkline(columns: Iterable[tuple[float, str]], width: int) -> Text:
    """Render the last `width` of `columns`, which are (height in [0, 1], colour) pairs."""
    glyphs = [(_SPARKLINE_GLYPHS[round(height * 5)], colour) for height, colour in columns]
    glyphs = glyphs[-width:]
    column_width = 2 if 2 * len(glyphs) <= width else 1
    segments = [(glyph * column_width, colour) for glyph, colour in glyphs]
    padding = "▁" * (width - column_width * len(glyphs))
    return Text.assemble(*segments, (padding, DIM_FOREGROUND))


def render_row(left: Text, right: Text, width: int) -> Text:
    """Render one line of `width` cells with `right` right-aligned, truncating `left` to fit."""
    left.truncate(max(1, width - right.cell_len - 1), overflow="ellipsis", pad=True)
    return Text.assemble(left, " ", right)
