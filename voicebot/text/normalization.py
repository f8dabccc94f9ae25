"""Unicode and whitespace normalization."""

import re
import unicodedata

TTS_LETTER_A = "eigh"  # synthesizers read a lone "A" as the article

_CONTROL_CHARACTER_PATTERN = re.compile(
    r"\x1b\[[\d;]*m|[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
)


def normalize_line(text: str) -> str:
    """Return `text` in NFC form, with single spaces and no control characters."""
    return " ".join(_CONTROL_CHARACTER_PATTERN.sub(" ", unicodedata.normalize("NFC", text)).split())
