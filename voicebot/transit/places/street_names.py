"""Parsing and comparison of street names, whose compass direction and type are optional."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from voicebot.transit.places.initialisms import is_initialism
from voicebot.transit.places.names import (
    DIRECTIONS,
    FUNCTION_WORDS,
    STATION_TYPES,
    STREET_TYPES,
    NameKey,
    build_initials,
)

_HIGHWAY_PATTERN = re.compile(r"(?:(?:highway|route|state|county|road|sr|us|u south) )+(?=\d)")
_QUADRANTS = {"northeast", "northwest", "southeast", "southwest"}
_TITLES = {"drive", "reverend"}  # keys spell "Dr" as "drive"
_NAME_LIKE_TYPES = {"boulevard", "circle", "crescent", "parade", "parkway", "terrace"}
_PERSONAL_INITIALS_LENGTH = 3
_MIN_SHORT_NAME_LENGTH = 4


class Street(NamedTuple):
    name: str  # canonical words: "martin luther king"
    direction: str = ""
    type: str = ""

    @property
    def base(self) -> str:
        return self.name.replace(" ", "")

    def conflicts_with(self, other: "Street") -> bool:
        """Return whether both streets state a direction, or both a type, and these differ."""
        return bool(
            (self.direction and other.direction and self.direction != other.direction)
            or (self.type and other.type and self.type != other.type)
        )


class CornerRating(NamedTuple):
    """The agreement of a spoken corner with a stop's streets. A greater rating is better."""

    is_consistent: bool
    is_verbatim: bool  # the directions and types are all equal, and there is at least one
    direction_count: int  # the spoken directions that the stop has


@lru_cache(maxsize=1 << 14)
def parse_street(key: NameKey) -> Street:
    """Split a normalized `key`. The name keeps at least one word, as in "North St" or "Ave E"."""
    words, direction, street_type = list(key), "", ""
    while len(words) > 1 and words[-1] in STATION_TYPES | {"extension"}:
        words.pop()
    if len(words) > 1 and words[-1] in DIRECTIONS and words[:-1] != ["avenue"]:
        direction = words.pop()
    if len(words) > 1 and words[-1] in STREET_TYPES and words[-2] not in ("of", "and"):
        street_type = words.pop()
    if len(words) > 1 and words[0] in DIRECTIONS:
        direction = words.pop(0)
    while len(words) > 1 and words[0] in _TITLES:
        words.pop(0)
    if len(words) > 1 and words[-1] == "junior":
        words.pop()
    return Street(_HIGHWAY_PATTERN.sub("highway ", " ".join(words)), direction, street_type)


def list_abbreviated_bases(street: Street) -> list[str]:
    """Return "mlk" and "mlking" for Martin Luther King, or "tv" for Tualatin Valley Highway."""
    words = street.name.split()
    initials = build_initials(words)
    is_name = len(words) > 1 and (FUNCTION_WORDS | STREET_TYPES).isdisjoint(words)
    if not (is_name and is_initialism(initials)):
        return []
    if len(initials) == _PERSONAL_INITIALS_LENGTH:
        return [initials, initials[:-1] + words[-1]]
    return [initials] if street.type == "highway" else []


def iter_equivalent_bases(street: Street) -> Iterator[str]:
    """Yield the other spellings of the whole name: "mlk", "northshore", "cesarchavez"."""
    words = street.name.split()
    yield from list_abbreviated_bases(street)
    if street.direction:
        yield street.direction + street.base
    if len(words) == 3 and (len(words[1]) == 1 or words[1] in DIRECTIONS):
        yield words[0] + words[2]


def iter_partial_bases(street: Street) -> Iterator[str]:
    """Yield the first and the last word of a longer name: "chavez", "scholls"."""
    words = street.name.split()
    if street.name in DIRECTIONS and street.type in _NAME_LIKE_TYPES:  # "N Boulevard"
        yield street.type
    for word in (words[0], words[-1]) if len(words) > 1 else ():
        if len(word) >= _MIN_SHORT_NAME_LENGTH and word not in STREET_TYPES | DIRECTIONS:
            yield word


def build_corner_key(bases: Iterable[str]) -> str:
    return "&".join(sorted(bases))


def rate_corner(first: Street, second: Street, streets: Sequence[Street]) -> CornerRating:
    """Rate the spoken corner of `first` and `second` against `streets`, which has both bases."""
    return max(
        _rate_street_pair((first, second), (one, other))
        for one in streets
        if one.base == first.base
        for other in streets
        if other.base == second.base
    )


def _rate_street_pair(spoken: tuple[Street, Street], stored: tuple[Street, Street]) -> CornerRating:
    pairs = list(zip(spoken, stored, strict=True))
    spoken_directions = {street.direction for street in spoken if street.direction}
    stored_directions = {street.direction for street in stored}
    # A feed often states the quadrant for only one street: "SW 20th & Oak" is not in the southeast.
    quadrants = spoken_directions & _QUADRANTS, stored_directions & _QUADRANTS
    is_other_quadrant = all(quadrants) and quadrants[0].isdisjoint(quadrants[1])
    has_details = any(street.direction or street.type for street in spoken)
    return CornerRating(
        is_consistent=not (
            is_other_quadrant or any(one.conflicts_with(other) for one, other in pairs)
        ),
        is_verbatim=has_details and all(one[1:] == other[1:] for one, other in pairs),
        direction_count=len(spoken_directions & stored_directions),
    )
