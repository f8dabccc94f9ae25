"""Parsing of a stop name into its streets and labels.

A *label* is a part that names the stop itself: "Times Sq" or "42 St" in "Times Sq - 42 St".
The two sides of a corner are not labels, unless one names a station.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from functools import lru_cache
from typing import NamedTuple

from voicebot.transit.places.names import (
    BOUND_WORDS,
    DIRECTIONS,
    FUNCTION_WORDS,
    STATION_TYPES,
    STREET_TYPES,
    build_normalized_key,
    format_display_name,
)

_PARENTHESES_PATTERN = re.compile(r"\(([^()]*)\)?")
_PLATFORM_PATTERN = re.compile(
    r"(?:[ ,-]+(?:(?:platform|plat|bay|gate|stand|stop|track)\.? #?(?:[a-z]?\d+|[a-z])"
    r"|(?:in|out|north|south|east|west)bound|[nsew]/?b|[io]/b|hail (?:and|&) ride(?: location)?"
    r"|main stop|(?:arrivals?|departures?) level)"
    r"|(?<=station) [a-z]|(?<=[a-z]{2})[ -]+[a-z]\d+| ?- (?:terminus|request stop|[ns][ew]))$",
    re.IGNORECASE,
)
_MAX_PLATFORM_SUFFIX_LENGTH = len(" - Hail and Ride Location")
_SIDE_PREFIX_PATTERN = re.compile(
    r"^(?:opp\.?|opposite|[NSEW]/?B|(?:north|south|east|west)bound) ", re.IGNORECASE
)
# In order of precedence, so that "Main St @ Stop & Shop" has two sides.
_CORNER_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r" (?:at|opp\.?|opposite|across(?: from)?|near|before|after|[nf]s) | ?[@+] ?(?!r\b)",
        r"(?: and | & |(?<=\w\w)&(?=\w\w))(?!ride\b|r\b)",
    )
]
_PART_PATTERN = re.compile(r"(?<!\b\w)/|/(?!\w\b)| [-\u2013]+|[-\u2013]+ |, ")
_HYPHEN_PATTERN = re.compile(r"(?<=\w\w)-(?=\w)")
_PLURAL_TYPE_PATTERN = re.compile(r" (st|ave?|street|avenue)s\.?$", re.IGNORECASE)
_ADDRESS_PATTERN = re.compile(r"(\d+)[A-Z]? (?:(?i:block|blk) (?:of )?)?(.+)")
_COMPASS_PREFIX_PATTERN = re.compile(r"(?:[NSEW]|[NS][EW])\.? ")
_HUB_PATTERN = re.compile(
    r"(?<!fire )(?<!police )(?<!gas )(?<!service )(?<!power )(?<!pump )"
    r"\b(?:station|transitcenter|interchange|terminal)$"
)
_MAX_PART_COUNT = 6
_MIN_BRAND_COUNT = 5
_MIN_UPPER_CASE_BRAND_COUNT = 3


class StopName(NamedTuple):
    text: str  # without annotations and platform suffix
    parts: tuple[str, ...]  # the streets, house numbers and labels
    labels: tuple[str, ...]
    annotations: tuple[str, ...]  # parenthesized parts: "Giant Eagle"
    is_corner: bool
    is_hub: bool  # it says that it is a station, terminal or transit centre


def extract_place_name(display_name: str) -> str:
    """Return `display_name` without its annotations, platform and side of the street."""
    name = display_name
    if "(" in name:
        name = format_display_name(_PARENTHESES_PATTERN.sub("", name))
    while platform := _PLATFORM_PATTERN.search(name, len(name) - _MAX_PLATFORM_SUFFIX_LENGTH):
        name = name[: platform.start()]
    return _SIDE_PREFIX_PATTERN.sub("", name) or display_name


@lru_cache(maxsize=1 << 14)
def parse_stop_name(feed_name: str) -> StopName:
    display_name = format_display_name(feed_name)
    text = extract_place_name(display_name)
    annotations = tuple(_select_parts(_PARENTHESES_PATTERN.findall(display_name)))
    for pattern in _CORNER_PATTERNS:
        sides = [_select_parts(_PART_PATTERN.split(side)) for side in pattern.split(text, 1)]
        if len(sides) == 2 and all(sides):
            (*before, first), (second, *after) = sides
            hub_sides = tuple(filter(_is_hub_label, (first, second)))
            labels = (*(before or hub_sides), *after)  # "City Hall/5th & Oak Station"
            parts = _split_addresses([*before, first, second, *after])
            is_hub = any(map(_is_hub_label, (*hub_sides, *labels)))
            return StopName(text, parts, labels, annotations, is_corner=True, is_hub=is_hub)
    names = _select_parts(
        name for part in _PART_PATTERN.split(text) for name in _split_hyphenated_part(part)
    )
    labels = tuple(_distribute_plural_type(names))
    is_hub = any(map(_is_hub_label, labels))
    return StopName(text, _split_addresses(labels), labels, annotations, False, is_hub)


def _is_hub_label(label: str) -> bool:
    return bool(_HUB_PATTERN.search(" ".join(build_normalized_key(label))))


def is_street_label(label: str) -> bool:
    """Return whether `label`, without station words, is a street: "42 St", "SE Water"."""
    key = build_normalized_key(label)
    return key[-1] in STREET_TYPES or bool(_COMPASS_PREFIX_PATTERN.match(label))


def iter_shortened_names(name: str, optional_words: Set[str]) -> Iterator[str]:
    """Yield `name` without ever more trailing `optional_words`, while a proper word remains."""
    words = name.split()
    for end in range(len(words) - 1, 0, -1):
        shortened_name = " ".join(words[:end])
        key = build_normalized_key(shortened_name)
        if key[-1:] in (("transit",), ("transfer",), ("transportation",)):
            continue
        removed_key = build_normalized_key(" ".join(words[end:]))
        if not set(removed_key) <= optional_words or set(key) <= DIRECTIONS | STATION_TYPES:
            return
        if key[-1] in FUNCTION_WORDS:
            return
        yield shortened_name


def strip_trailing_words(name: str, optional_words: Set[str]) -> str:
    return [name, *iter_shortened_names(name, optional_words)][-1]


def find_brand_words(names: Iterable[StopName]) -> list[str]:
    """Return the words that name the system, as in "Palo Alto Caltrain" or "Orenco MAX Station"."""
    texts = {name.text for name in names if name.labels}
    counts: Counter[str] = Counter()
    upper_case_counts: Counter[str] = Counter()
    for text in texts:
        *others, word = strip_trailing_words(text, {"station"}).split()
        key = build_normalized_key(word)
        if others and len(key) == 1 and key[0] not in STREET_TYPES | DIRECTIONS:
            counts[key[0]] += 1
            upper_case_counts[key[0]] += word.isupper() and not text.endswith(word)
    return sorted(
        word
        for word, count in counts.items()
        if count >= max(_MIN_BRAND_COUNT, len(texts) / 2)
        or upper_case_counts[word] >= _MIN_UPPER_CASE_BRAND_COUNT
    )


def _select_parts(parts: Iterable[str]) -> list[str]:
    """Return the `parts` that can name a place, unlike "Red Line" or "Inbound"."""
    keys = ((part.strip(" -"), build_normalized_key(part)) for part in parts)
    names = [
        part for part, key in keys if key and key[-1] not in BOUND_WORDS and key[1:] != ("line",)
    ]
    return names[:_MAX_PART_COUNT]


def _split_hyphenated_part(part: str) -> list[str]:
    """Split `part` at hyphens if a street is among the pieces, unlike in "Wal-Mart"."""
    pieces = _HYPHEN_PATTERN.split(part)
    has_street = any(STREET_TYPES.intersection(build_normalized_key(name)[1:]) for name in pieces)
    return pieces if has_street else [part]


def _split_addresses(parts: Iterable[str]) -> tuple[str, ...]:
    """Return `parts` with each house number as a part of its own."""
    split_parts: list[str] = []
    for part in parts:
        match = _ADDRESS_PATTERN.fullmatch(part)
        key = build_normalized_key(match[2]) if match else ()
        is_address = match and key and key[0] not in STREET_TYPES
        split_parts += match.groups() if match and is_address else [part]
    return tuple(split_parts)


def _distribute_plural_type(names: list[str]) -> list[str]:
    """Return `names` with "Hoyt", "Schermerhorn Sts" as "Hoyt St", "Schermerhorn St"."""
    for end, name in enumerate(names, 1):
        if plural := _PLURAL_TYPE_PATTERN.search(name):
            streets = (_PLURAL_TYPE_PATTERN.sub("", street) for street in names[:end])
            return [*(f"{street} {plural[1]}" for street in streets), *names[end:]]
    return names
