"""Utterances of simulated users. Slot values are separate, so the error model can corrupt them."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from random import Random

from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.domains.bus.actions import Slot

TEMPLATES_PATH = ASSETS_DIRECTORY / "callers" / "sentences.toml"


@dataclass(frozen=True)
class UserUtterance:
    """A text template with slot values, a DTMF key, or silence if both are empty."""

    template: str = ""
    values: Mapping[Slot, str] = field(default_factory=dict)
    dtmf_key: str | None = None
    played_phrase_count: int | None = None  # phrases of the reply played before a barge-in

    @property
    def text(self) -> str:
        return self.template.format(**{str(slot): text for slot, text in self.values.items()})


@cache
def load_templates() -> dict[str, list[str]]:
    return tomllib.loads(TEMPLATES_PATH.read_text(encoding="utf-8"))


def sample_template(name: str, rng: Random) -> str:
    return rng.choice(load_templates()[name])
