"""A mutable token sequence in which each NLU rule replaces its matches with a tag."""

import re
from collections.abc import Iterator

from voicebot.text.tokenizer import Token

# A "not", and the words allowed between it and the value that it negates.
_NEGATED = re.compile(r"<not>(?: (?:the|a|at|by|to|from|go|going|leave|leaving|take|on|bus))* $")


def compile_phrase(*alternatives: str) -> re.Pattern[str]:
    """Compile a pattern that matches any of `alternatives`, as whole words only."""
    return re.compile(rf"(?<!\S)(?:{'|'.join(alternatives)})(?!\S)")


class Sentence:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = list(tokens)
        self.text = " ".join(token.word for token in tokens)

    @property
    def words(self) -> list[str]:
        return [token.word for token in self.tokens]

    def get_spoken_text(self, match: re.Match[str], group: str) -> str:
        """Return the surface form of one `group` of `match`."""
        start = match.string.count(" ", 0, match.start(group))
        tokens = self.tokens[start : start + match[group].count(" ") + 1]
        return " ".join(token.surface_form for token in tokens if token.surface_form)

    def find_matches(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        """Iterate over the matches in reverse order, so that a replacement shifts no later one."""
        return reversed(list(pattern.finditer(self.text)))

    def replace_match(self, match: re.Match[str], word: str, surface_form: str = "") -> None:
        start = match.string.count(" ", 0, match.start())
        self.merge_tokens(start, start + match[0].count(" ") + 1, word, surface_form)

    def merge_tokens(self, start: int, end: int, word: str, surface_form: str = "") -> None:
        """Replace `tokens[start:end]` with the token `word`, or delete them if `word` is empty.

        `surface_form` defaults to that of the replaced tokens.
        """
        surface_form = surface_form or " ".join(
            token.surface_form for token in self.tokens[start:end] if token.surface_form
        )
        self.tokens[start:end] = [Token(word, surface_form)] if word else []
        self.text = " ".join(token.word for token in self.tokens)

    def tag_matches(self, pattern: re.Pattern[str], word: str) -> list[re.Match[str]]:
        """Replace each match with `word`. Return the non-negated matches in reverse order."""
        if not pattern.search(self.text):  # the usual case, and several times as fast
            return []
        matches = list(self.find_matches(pattern))
        for match in matches:
            self.replace_match(match, word)
        return [match for match in matches if not is_denied(match)]


def get_text_before(match: re.Match[str]) -> str:
    return match.string[: match.start()]


def get_text_after(match: re.Match[str]) -> str:
    return match.string[match.end() :]


def is_denied(match: re.Match[str]) -> bool:
    return bool(_NEGATED.search(get_text_before(match)))
