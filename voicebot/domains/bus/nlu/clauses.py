"""Segmentation of a turn into clauses by its words alone, since ASR punctuation is unreliable."""

import re
from typing import NamedTuple

_WH_WORD = r"(?:how|what(?:'?s)?|when(?:'?s)?|where(?:'?s)?|which)"
_AUXILIARY = (
    r"(?:(?:is|does|will|would) (?:it|that|this|there|the)|are (?:there|they)"
    r"|(?:do|can|will) (?:i|we))"
)
_CONJUNCTION = r"(?:and|but|also|plus|so)"
_REQUEST_START = r"(?:i|find|tell|give|show|need|want)\b"
_CLAUSE_START = re.compile(
    rf"(?<= )(?:(?P<conjunction>{_CONJUNCTION}) (?:(?:also|then) )?"
    rf"(?={_WH_WORD} |{_AUXILIARY} |{_REQUEST_START})"
    rf"|(?P<wh>(?={_WH_WORD} ))|(?P<auxiliary>(?={_AUXILIARY} ))|(?P<list>and ))"
)
# A clause does not start inside "tell me how..." or "how long does it...".
_EMBEDDING_END = re.compile(
    r"\b(?:know|me|out|wondering|ask|see|about|at|from|on|to|in|by|for|or"
    rf"|{_WH_WORD}|{_CONJUNCTION}|also|then) $"
)
_WH_PHRASE_END = re.compile(rf"\b{_WH_WORD}(?: \S+){{0,3}} $")
_INTERROGATIVE = re.compile(
    rf"\b(?:{_WH_WORD}(?! about| if)|{_AUXILIARY}|(?:will|can) s?he|know|tell me)\b(?<!is there)"
    r"|^(?:(?:and|ok|okay|so|but) )*(?:is|are|does|do|can|will|who)\b(?! there)"
)


class Clause(NamedTuple):
    text: str
    is_list_item: bool  # it follows a bare "and", and may be only the rest of a phrase


def is_interrogative(text: str) -> bool:
    """Return whether `text` has the form of a question. "What about five" offers a value."""
    return bool(_INTERROGATIVE.search(text))


def split_clauses(text: str, splits_lists: bool) -> list[Clause]:
    """Split `text` before each question word. `splits_lists` also splits it at any "and"."""
    clauses, start, is_list_item = [], 0, False
    for match in _CLAUSE_START.finditer(text):
        before = text[start : match.start()]
        is_inner = (
            (match.lastgroup == "list" and not splits_lists)
            or (match.lastgroup in ("wh", "auxiliary") and _EMBEDDING_END.search(before))
            or (match.lastgroup == "auxiliary" and _WH_PHRASE_END.search(before))
        )
        if before and not is_inner:
            clauses.append(Clause(before.strip(), is_list_item))
            start, is_list_item = match.start(), match.lastgroup == "list"
    return [*clauses, Clause(text[start:], is_list_item)]
