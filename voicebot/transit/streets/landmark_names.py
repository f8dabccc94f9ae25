"""The names by which callers may ask for a mapped landmark."""

import re
from collections.abc import Callable, Iterator, Sequence, Set

from voicebot.transit.places.names import NameKey, build_normalized_key

_QUALIFIER_PATTERN = re.compile(r" \(.*\)$| [-\u2013] .*")
_ACRONYM_PATTERN = re.compile(r"(?<=\()[A-Z]{3,6}(?=\))")
_OPTIONAL_SUFFIX_PATTERN = re.compile(
    r"(?i) (?:apartments|building|cafe|hotel|restaurant)$"
    r"|(?:(?<=elementary)|(?<=secondary)) school$"
)
_UNIQUE_FACILITY_PATTERN = re.compile(r"(?i)\b(?:aquarium|zoo|(?<=international )airport)$")
# A shop may have any name, but a caller who says one of these words does not mean the shop.
_DIALOG_WORDS = frozenset({
    "again", "airport", "apartment", "bank", "beach", "bike", "building", "bus", "center", "church",
    "city", "college", "corner", "downtown", "earlier", "east", "emergency", "express", "ferry",
    "first", "gym", "hello", "help", "here", "home", "hospital", "hotel", "house", "last", "later",
    "library", "line", "local", "mall", "me", "metro", "midnight", "morning", "next", "no", "noon",
    "north", "now", "office", "ok", "okay", "park", "parking", "please", "rail", "school", "sorry",
    "south", "station", "stop", "store", "subway", "t", "taxi", "thanks", "there", "time", "today",
    "tomorrow", "tonight", "town", "train", "tram", "transit", "university", "uptown", "west",
    "work", "yes",
})  # fmt: skip


def list_landmark_names(
    names: Sequence[str], is_major: bool, area_names: Set[str], is_street: Callable[[NameKey], bool]
) -> list[str]:
    """Return `names` and their short forms, without those that callers mean differently."""
    variants = list(names)
    for name in names:
        variants += _iter_short_names(name, area_names if is_major else frozenset())
    return [
        name
        for name in dict.fromkeys(variants)
        if is_major or not _is_misleading(build_normalized_key(name), is_street)
    ]


def _iter_short_names(name: str, area_names: Set[str]) -> Iterator[str]:
    """Yield "VGH" and "General Hospital" for "Vancouver General Hospital (VGH)"."""
    yield from _ACRONYM_PATTERN.findall(name)
    yield (name := _QUALIFIER_PATTERN.sub("", name))
    if " " in (short_name := _OPTIONAL_SUFFIX_PATTERN.sub("", name)).removeprefix("The "):
        yield short_name
    words = name.split()
    for length in (1, 2):
        if " ".join(words[:length]) in area_names:
            if len(words) > length + 1:
                yield " ".join(words[length:])
            yield from _UNIQUE_FACILITY_PATTERN.findall(name)


def _is_misleading(key: NameKey, is_street: Callable[[NameKey], bool]) -> bool:
    is_dialog_word = len(key) == 1 and (key[0] in _DIALOG_WORDS or key[0].isdecimal())
    return not key or is_dialog_word or is_street(key)
