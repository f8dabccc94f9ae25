"""The labelled example that every source of training data yields."""

import zlib
from typing import NamedTuple

from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.domains.bus.turn_classifier import TurnKind

DATA_DIRECTORY = ASSETS_DIRECTORY / "turns"
_VALIDATION_MODULUS = 7


class Example(NamedTuple):
    text: str
    kind: TurnKind
    source: str  # "letsgo", "sgd" or "templates"
    group: str  # the call, dialog or template; a group is never split
    weight: float = 1.0  # in the training loss

    @property
    def is_validation(self) -> bool:
        return zlib.crc32(self.group.encode()) % _VALIDATION_MODULUS == 0
