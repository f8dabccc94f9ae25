"""Normalization of stop names to display names and comparison keys."""

import re
from collections.abc import Iterable
from functools import lru_cache

from voicebot.text.normalization import normalize_line
from voicebot.text.tokenizer import format_ordinal, tokenize_text
from voicebot.transit.places.abbreviations import (
    ABBREVIATIONS,
    BOUND_ABBREVIATIONS,
    COMPASS_ABBREVIATIONS,
    TITLE_OR_STREET,
)
from voicebot.transit.places.initialisms import is_initialism

FUNCTION_WORDS = {"at", "and", "of", "the", "opp", "opposite", "to", "on", "in", "near", "btw"}
_ACRONYMS = {"ii", "iii", "hov", "ne", "se", "tc"}
_KERB_SIDE_PATTERN = re.compile(r" \(?(?:[NF]S|MB|(?i:(?:near|far) ?side))\)?(?=\s*(?:\(|$))")
WORD_PATTERN = re.compile(r"\w+(?:['\u2019]\w+)*")
NUMBER_PATTERN = re.compile(r"\d{1,6}(?:st|nd|rd|th)|\d+")

# Keys map homophones and words that share an abbreviation to one canonical word.
_CANONICAL_WORDS = {
    **{
        short: full.lower().replace(" ", "")
        for short, full in (ABBREVIATIONS | COMPASS_ABBREVIATIONS).items()
    },
    **dict.fromkeys(["at", "opp", "opposite"], "and"),
    "st": "street", "saint": "street", "dr": "drive", "doctor": "drive",
    "centre": "center", "towne": "town", "theatre": "theater", "the": "", "number": "",
    "mountain": "mount", "mtn": "mount", "avenida": "avenue", "rua": "r",
    "sts": "street", "streets": "street", "avs": "avenue", "aves": "avenue", "avenues": "avenue",
}  # fmt: skip
STREET_TYPES = frozenset({
    "alley", "avenue", "boulevard", "circle", "close", "court", "crescent", "drive", "expressway",
    "extension", "freeway", "highway", "lane", "parade", "parkway", "pike", "place", "road",
    "street", "terrace", "trail", "turnpike", "way",
})  # fmt: skip
STATION_TYPES = frozenset({
    "station", "stop", "terminal", "terminus", "busway", "loop", "bus", "transitcenter",
})  # fmt: skip
DIRECTIONS = frozenset(direction.lower() for direction in COMPASS_ABBREVIATIONS.values())
BOUND_WORDS = frozenset({*BOUND_ABBREVIATIONS, *BOUND_ABBREVIATIONS.values()})
_MERGED_WORDS = {
    **{(one, other): one + other for one in ("north", "south") for other in ("east", "west")},
    **{(word, suffix): f"{word}bound" for word in DIRECTIONS for suffix in ("b", "bound")},
    **{(word, "center"): "transitcenter" for word in ("transit", "transfer", "transportation")},
    ("t", "c"): "transitcenter",
}  # fmt: skip
_HUNDREDS_PATTERN = re.compile(
    r"\b(?:(?:a )?hundred|([12])(?:00| (?:oh|o|0)(?= \d\D)|(?= \d\d\D)))"
    r" (?:and )?(\d\d?)(?=st|nd|rd|th)"
)

NameKey = tuple[str, ...]


def format_display_name(feed_name: str) -> str:
    """Return `feed_name` in title case, without a side-of-street suffix.

    "FORBES AVE AT MURRAY AVE FS" becomes "Forbes Ave at Murray Ave".
    """
    name = _KERB_SIDE_PATTERN.sub("", normalize_line(feed_name)).replace("So. ", "South ")
    if not name.isupper():
        return name
    name = " ".join(map(_to_title_case, name.split()))
    return name[0].upper() + name[1:]


@lru_cache(maxsize=1 << 14)
def _to_title_case(text: str) -> str:
    return WORD_PATTERN.sub(lambda word: _capitalize_word(word[0]), text)


def _capitalize_word(word: str) -> str:
    lower = word.lower()
    if lower in FUNCTION_WORDS or (word[0].isdigit() and NUMBER_PATTERN.fullmatch(lower)):
        return lower
    is_word = lower in ABBREVIATIONS or lower in TITLE_OR_STREET or not is_initialism(lower)
    if lower in _ACRONYMS or not is_word or re.search(r"\d", word):
        return word
    if len(word) > 3 and lower.startswith(("mc", "o'", "d'")):
        return word[:2].capitalize() + word[2:].capitalize()
    return word.capitalize()


def canonicalize_word(word: str) -> str:
    return _CANONICAL_WORDS.get(word, word)


def canonicalize_words(words: Iterable[str]) -> NameKey:
    return tuple(filter(None, map(canonicalize_word, words)))


@lru_cache(maxsize=1 << 14)
def build_name_key(name: str) -> NameKey:
    """Return the canonical words of `name`. "5th Ave" and "Fifth Avenue" have the same key."""
    return canonicalize_words(token.word for token in tokenize_text(name))


def strip_type_suffix(key: NameKey) -> NameKey:
    """Return `key` without trailing street or station types, such as "avenue" or "bus station"."""
    while len(key) > 1 and key[-1] in STATION_TYPES:
        key = key[:-1]
    while len(key) > 1 and key[-1] in STREET_TYPES and key[-2] not in ("of", "and"):
        key = key[:-1]
    return key


@lru_cache(maxsize=1 << 14)
def normalize_key(key: NameKey) -> NameKey:
    """Return `key` with the rules applied that need adjacent words: "47 St" is "47th street"."""
    text = _HUNDREDS_PATTERN.sub(lambda match: f"{match[1] or 1}{match[2]:0>2}", " ".join(key))
    words: list[str] = []
    for word in text.split():
        if words and (words[-1], word) in _MERGED_WORDS:
            word = _MERGED_WORDS[words.pop(), word]
        elif words and word in STREET_TYPES:
            words[-1] = to_ordinal(words[-1])
        words.append(word)
    return tuple(words)


def build_normalized_key(name: str) -> NameKey:
    return normalize_key(build_name_key(name))


def build_joined_key(name: str) -> str:
    """Return the key of `name` without spaces, so that "South Side" equals "Southside"."""
    return "".join(build_normalized_key(name))


@lru_cache(maxsize=1 << 12)
def to_ordinal(word: str) -> str:
    """Return `word` as an ordinal if it can be a street's number, and else unchanged."""
    return format_ordinal(int(word)) if re.fullmatch("[1-9][0-9]{0,2}", word) else word


def build_initials(words: Iterable[str]) -> str:
    """Return the initialism of `words`, in which an abbreviation such as "ml" counts in full."""
    return "".join(
        word if len(word) == 2 and not re.search("[aeiouy]", word) else word[0]
        for word in words
        if word not in FUNCTION_WORDS
    )
