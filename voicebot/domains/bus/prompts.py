"""The prompt templates of the bus domain."""

from pathlib import Path

from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.dialog.prompts import PromptTemplates

BUNDLED_PROMPTS_PATH = ASSETS_DIRECTORY / "prompts.toml"
# The fields that are filled in although the bundled template does not use them.
_EXTRA_PLACEHOLDERS = {
    **dict.fromkeys(["trip.ride", "trip.change", "trip.ride_after_walk"], ("route", "time")),
    **dict.fromkeys(["trip.start_walk", "trip.arrive"], ("time",)),
}


def load_prompts(replacements: Path | None = None) -> PromptTemplates:
    """Return the bundled templates, overridden by the user's `replacements` file."""
    return PromptTemplates(BUNDLED_PROMPTS_PATH, replacements, "trip.heading", _EXTRA_PLACEHOLDERS)
