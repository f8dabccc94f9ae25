"""Delexicalization of system prompts into a fixed set of action templates."""

import re
from collections import Counter
from collections.abc import Iterable

from voicebot.experiments.dstc1 import Turn, parse_acts

MAX_TEMPLATES = 212  # as in the paper; the last template covers all other prompts
MIN_OCCURRENCES = 10

_VALUE_PATTERN = re.compile(r"(?<!act)=([^;)]+)")
_NUMBER_PATTERN = (
    r"\d[\d:]*[a-z]?|[ap]\.m\.|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
)
_ENTITY_PATTERN = re.compile(
    rf"\b(?:[A-Z][A-Z\d']+|(?i:{_NUMBER_PATTERN})(?: [a-z]\b(?!\.m))?)(?!\w)"
)
_ENTITY_SEQUENCE_PATTERN = re.compile(r"<x>(?:(?: | and | at )<x>)+")


def delexicalize_prompt(turn: Turn) -> str:
    """Return the prompt with slot values, numbers and uppercase names replaced by <x>."""
    text = _ENTITY_PATTERN.sub("<x>", turn.prompt).casefold()
    for value in sorted(_VALUE_PATTERN.findall(turn.prompt_acts), key=len, reverse=True):
        if value != "None" and len(value) > 1 and value.casefold() in text:
            text = re.sub(rf"\b{re.escape(value.casefold())}\b", "<x>", text)
    return _ENTITY_SEQUENCE_PATTERN.sub("<x>", text)


def format_prompt_acts(turn: Turn) -> str:
    return "&".join(f"{name}({slot})" for name, slot in dict.fromkeys(parse_acts(turn.prompt_acts)))


class Templates:
    """An index of the most frequent prompt templates. Rare prompts are keyed by dialog acts."""

    def __init__(self, turns: Iterable[Turn]) -> None:
        forms = [(delexicalize_prompt(turn), format_prompt_acts(turn)) for turn in turns]
        text_counts = Counter(text for text, _ in forms)
        key_counts = Counter(
            text if text_counts[text] >= MIN_OCCURRENCES else acts for text, acts in forms
        )
        self._indices = {
            key: index for index, (key, _) in enumerate(key_counts.most_common(MAX_TEMPLATES - 1))
        }

    def __len__(self) -> int:
        return len(self._indices) + 1

    def get_index(self, turn: Turn) -> int:
        fallback_index = len(self._indices)
        return self._indices.get(
            delexicalize_prompt(turn), self._indices.get(format_prompt_acts(turn), fallback_index)
        )
