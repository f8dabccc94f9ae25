"""Expansion of names for speech.

A name is split into *parts* at pauses and at words such as "at" and "via". An ambiguous
abbreviation is resolved from the other words of its part.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Set
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from voicebot.text.normalization import TTS_LETTER_A
from voicebot.text.tokenizer import verbalize_number
from voicebot.transit.places.abbreviations import (
    ABBREVIATIONS,
    AFTER_NAME_ABBREVIATIONS,
    BEFORE_NAME_ABBREVIATIONS,
    BEFORE_NUMBER_ABBREVIATIONS,
    BOUND_ABBREVIATIONS,
    COMPASS_ABBREVIATIONS,
    TITLE_OR_STREET,
)
from voicebot.transit.places.initialisms import is_initialism, is_initialism_in_mixed_case
from voicebot.transit.places.names import DIRECTIONS, STREET_TYPES, format_display_name
from voicebot.transit.places.place import Stop

_ORDINAL_WORDS = "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth"
_REWRITE_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?i)\b([nsewio])[/.]b\b", r"\1B"),
        (r"(?i)\bP ?(?:[&+/]|-n-) ?R\b|\bPark[ -](?:n|'n'?)[ -]Ride\b", "Park and Ride"),
        (r"(?i)\b(int|nat|gov)['\u2019]([lt])\b", r"\1\2"),
        (r"(?i)(?<!\S)w/ ?(?=\w)", "with "),
        (r"\b([TH])\.([CS])\b", r"\1\2"),
        (r"\bNo\. (?=[A-Z])", "North "),
        (r"(?<=\d) 1/2\b", " and a half"),
        (r"\bU(?=[A-Z][a-z]{2})", "U "),  # UMass
        (r"(?i)\b(\d+)-(?=\d+ (?:sts|streets)\b)", r"\1 to "),
        (r"\b(\d{3,}) ?- ?(?=\d{3,} (?!St\b|Av))", r"\1 to "),
        # Without the pause, 40 2nd Ave sounds like 42nd Ave.
        (rf"(?i)\b(\d*0) (?=\d+(?:st|nd|rd|th)\b|(?:{_ORDINAL_WORDS})\b)", r"\1, "),
        (r"(?i)(\b(?:st|ave?|rd|blvd|sq|pkwy)|\d(?:st|nd|rd|th))-|(?<=[a-z]{3})-(?=\d)", r"\1, "),
        # An underscore marks a letter that is not a direction: Highway 99E, bay N12.
        (r"(?<=\d)[NSEW]\b|\b[NSEW](?=\d+\b(?! St| Av))", r"_\g<0>"),
    )
]
_TOKEN_PATTERN = re.compile(
    r"(?i:\d{1,6}(?:st|nd|rd|th))\b|\d+|_[NSEW](?![^\W\d])|[^\W\d_]+(?:['\u2019][^\W\d_]+)*"
    r"|[&+@#/(),;:|\u2013\u2014]|\s-+|-+\s"
)
_SYMBOL_WORDS = {"&": "and", "+": "and", "@": "at", "#": "number"}
_PART_SEPARATORS = {
    ",", "and", "at", "between", "from", "in", "near", "on", "opposite", "to", "toward", "towards",
    "via", "with",
}  # fmt: skip
_SAINT_NAMES = frozenset({
    "agnes", "alban", "alphonsus", "andrew", "ann", "anne", "anthony", "augustine", "barnabas",
    "bernard", "catharine", "catherine", "charles", "christopher", "clair", "claire", "claude",
    "cloud", "croix", "david", "denis", "edward", "elizabeth", "francis", "george", "germain",
    "gregory", "helen", "helena", "jacques", "james", "joe", "john", "joseph", "jude", "kilda",
    "laurent", "lawrence", "leo", "leonard", "louis", "lucie", "luke", "margaret", "marie", "mark",
    "martin", "mary", "matthew", "michael", "nicholas", "patrick", "paul", "pete", "peter",
    "petersburg", "rose", "stephen", "theresa", "thomas", "vincent",
})  # fmt: skip
# A title follows these words, or any compass direction or house number: "Port St Agnes".
_TITLE_PREFIXES = {"block", "fort", "lake", "mount", "of", "old", "port", "reverend", "upper"}
# These words follow a street's name, and never a title: "Port St Station".
_STREET_QUALIFIERS = STREET_TYPES | DIRECTIONS | {
    "bridge", "entrance", "express", "garage", "local", "loop", "ramp", "shuttle", "station",
    "stop", "terminal", "transit center", *BOUND_ABBREVIATIONS.values(),
}  # fmt: skip
_NUMBERED_STREET_TYPES = {
    "avenue", "avenues", "court", "drive", "lane", "place", "road", "street", "streets", "terrace",
}  # fmt: skip
_NUMBER_DESIGNATORS = {"highway", "number", "route", "sr", "us"}
_LETTER_DESIGNATORS = {
    "bay", "building", "gate", "lot", "platform", "stand", "station", "stop", "terminal",
}  # fmt: skip
_LETTER_A_PATTERN = re.compile(r"(?<!Rent )(?<!Save )\bA\b(?!['\u2019])")
_EXPANSIONS = ABBREVIATIONS | BOUND_ABBREVIATIONS
_CONTEXT_WORDS = {
    abbreviation: expansion.lower()
    for abbreviation, expansion in (_EXPANSIONS | COMPASS_ABBREVIATIONS).items()
} | {abbreviation: street.lower() for abbreviation, (_, street) in TITLE_OR_STREET.items()}


class _Context(NamedTuple):
    """The other words of a word's part, expanded and in lower case."""

    before: list[str]
    after: list[str]

    @property
    def previous_word(self) -> str:
        return self.before[-1] if self.before else ""

    @property
    def next_word(self) -> str:
        return self.after[0] if self.after else ""


class NamePronouncer:
    """The source of the text that the synthesizer gets for a stop, place or headsign."""

    def __init__(self, stops: Iterable[Stop], apply_pronunciations: Callable[[str], str]) -> None:
        """`apply_pronunciations` substitutes the respellings of the places file in a name."""
        self._apply_pronunciations = apply_pronunciations
        self._feed_spoken_names = {
            format_display_name(stop.name).casefold(): stop.spoken_name
            for stop in stops
            if stop.spoken_name
        }

    def has_custom_pronunciation(self, name: str) -> bool:
        return (
            name.casefold() in self._feed_spoken_names or self._apply_pronunciations(name) != name
        )

    def format_tts_name(self, name: str) -> str:
        """Return `name` for TTS, by the places file, else by tts_stop_name, else by rule."""
        display_name = format_display_name(name)
        respelled_name = self._apply_pronunciations(display_name)
        if respelled_name != display_name:
            respelled_words = set(_split_tokens(respelled_name)) - set(_split_tokens(display_name))
            spoken_name = _verbalize_name(respelled_name, respelled_words)
        else:
            spoken_name = self._feed_spoken_names.get(display_name.casefold(), "")
        return _LETTER_A_PATTERN.sub(TTS_LETTER_A, spoken_name or format_spoken_name(name))


@lru_cache(maxsize=1 << 10)
def format_spoken_name(name: str) -> str:
    """Return `name` as a transcript of a local speaker would have it.

    "St Clair St at E 5 Av (PSU)" becomes "Saint Clair Street at East Fifth Avenue, P S U".
    """
    return _verbalize_name(format_display_name(name))


def _verbalize_name(name: str, respelled_words: Set[str] = frozenset()) -> str:
    """Return `name` in words. No word of `respelled_words` is taken for an initialism."""
    is_mixed_case = 2 * sum(map(str.isupper, name)) < sum(map(str.isalpha, name))
    is_spelled_out = is_initialism_in_mixed_case if is_mixed_case else is_initialism
    words = []
    for word in _expand_tokens(_split_tokens(name)):
        if word.isupper() and word not in respelled_words:  # TTS may spell any word in capitals
            word = " ".join(word) if is_spelled_out(word) else word.capitalize()
        words.append(word)
    return re.sub("(?: ,)+", ",", " ".join(words)).strip(", ")


def _split_tokens(name: str) -> list[str]:
    for pattern, replacement in _REWRITE_RULES:
        name = pattern.sub(replacement, name)
    return [
        token if token[-1].isalnum() else _SYMBOL_WORDS.get(token, ",")
        for token in _TOKEN_PATTERN.findall(name)
    ]


def _expand_tokens(tokens: list[str]) -> Iterator[str]:
    words = [_CONTEXT_WORDS.get(token.lower(), token.lower()) for token in tokens]
    for _, part in groupby(range(len(words)), lambda index: words[index] in _PART_SEPARATORS):
        indices = list(part)
        for index in indices:
            context = _Context(words[indices[0] : index], words[index + 1 : indices[-1] + 1])
            if tokens[index][0].isdecimal():
                yield _expand_number(words[index], context, tokens[index + 1 :])
            else:
                yield _expand_word(tokens[index], context)


def _expand_word(word: str, context: _Context) -> str:
    lower = word.lower()
    if lower in TITLE_OR_STREET:
        title, street = TITLE_OR_STREET[lower]
        return title if _is_title(lower, context) else street
    if lower in COMPASS_ABBREVIATIONS:
        return word.upper() if _is_letter(lower, context) else COMPASS_ABBREVIATIONS[lower]
    if context.next_word.isdecimal() and lower in BEFORE_NUMBER_ABBREVIATIONS:
        return BEFORE_NUMBER_ABBREVIATIONS[lower]
    if context.after and lower in BEFORE_NAME_ABBREVIATIONS:
        return BEFORE_NAME_ABBREVIATIONS[lower]
    if context.before and lower in AFTER_NAME_ABBREVIATIONS:
        return AFTER_NAME_ABBREVIATIONS[lower]
    expansion = _EXPANSIONS.get(lower, word.removeprefix("_"))
    return _verbalize_digits(expansion) if expansion.isdecimal() else expansion


def _is_title(abbreviation: str, context: _Context) -> bool:
    """Return whether "st" or "dr" stands for Saint or Doctor."""
    previous_word, next_word = context.previous_word, context.next_word
    if not next_word or next_word in _STREET_QUALIFIERS or next_word[0].isdecimal():
        return False
    if not previous_word or previous_word in _TITLE_PREFIXES:
        return True
    stem = re.sub("['\u2019]?s$", "", next_word)
    is_saint = abbreviation == "st" and not _SAINT_NAMES.isdisjoint((next_word, stem))
    if previous_word in DIRECTIONS or previous_word.isdecimal():
        # "12 St Botolph St" has a street type of its own, and "34 St Penn Station" has none.
        return is_saint or abbreviation == "dr" or not STREET_TYPES.isdisjoint(context.after[1:])
    return is_saint and not previous_word[0].isdecimal()


def _is_letter(abbreviation: str, context: _Context) -> bool:
    """Return whether a compass abbreviation is a letter, as in "E St" or "Cesar E Chavez"."""
    before, after = context
    previous_word, next_word = context.previous_word, context.next_word
    if len(abbreviation) > 1:
        return False
    if next_word in ("line", "train"):
        return True
    if next_word == "street":
        return not _is_title("st", _Context(["north"], after[1:]))
    if not previous_word or previous_word in DIRECTIONS or previous_word[0].isdecimal():
        return False
    if previous_word == "avenue":
        return DIRECTIONS.issuperset(word for word in before[:-1] if not word.isdecimal())
    if previous_word in _LETTER_DESIGNATORS:
        return not after and (abbreviation == "e" or len(before) == 1)
    if previous_word in _STREET_QUALIFIERS or previous_word in _TITLE_PREFIXES:
        return False
    return len(previous_word) == 1 or (bool(after) and next_word not in _STREET_QUALIFIERS)


def _expand_number(digits: str, context: _Context, following_tokens: list[str]) -> str:
    if digits.isdecimal() and 0 < len(digits.lstrip("0")) == len(digits) <= 3:
        starts_range = [token.lower() for token in following_tokens[:3:2]] == ["to", "sts"]
        if starts_range or _is_street_number(digits, context, following_tokens):
            return _verbalize_digits(f"{digits}th")
    return _verbalize_digits(digits)


def _is_street_number(digits: str, context: _Context, following_tokens: list[str]) -> bool:
    """Return whether `digits` names a street ("47 St"), and not a house ("47 Court St")."""
    if context.next_word not in _NUMBERED_STREET_TYPES:
        return False
    street_type, rest = following_tokens[0].lower(), _Context([digits], context.after[1:])
    if street_type in TITLE_OR_STREET and _is_title(street_type, rest):
        return False
    starts_street_name = rest.next_word in STREET_TYPES - {"extension"} | {"of", "square"}
    return not (
        starts_street_name
        or len(rest.next_word) == 1
        or context.previous_word in _NUMBER_DESIGNATORS
    )


@lru_cache(maxsize=1 << 12)
def _verbalize_digits(digits: str) -> str:
    groups = [digits]
    if len(digits) == 5 and digits.isdecimal() and digits[0] != "0":
        if digits.endswith("000"):
            return f"{_verbalize_digits(digits[:2])} Thousand"
        # Numbers such as 20400 stay single digits, since "twenty four hundred" is 2400.
        if digits[1] != "0":
            split_index = 2 if digits.endswith("00") else 3
            groups = [digits[:split_index], digits[split_index:]]
    # "One hundred and fifth" would sound like an intersection.
    return " ".join(map(verbalize_number, groups)).replace(" and ", " ").title()
