"""Comparison and shortening of stop names, for directions that are spoken."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from voicebot.transit.places.names import (
    DIRECTIONS,
    STATION_TYPES,
    STREET_TYPES,
    NameKey,
    build_name_key,
    canonicalize_word,
    format_display_name,
)
from voicebot.transit.places.stop_names import parse_stop_name

_OPTIONAL_WORDS = STREET_TYPES | STATION_TYPES | DIRECTIONS | {"and", "transitcenter"}
_CORNER_PATTERN = re.compile(r"(.+?) (@|&|at|and|opp) (.+?)(?: near .+| \(.*\)|(?P<town> in .+))?")
_STREET_PATTERN = re.compile(
    r"(?:(?P<direction>[NS][EW]?|[EW]) )?(?P<name>.+?)"
    r"(?: (?P<type>(?i:st|street|ave?|avenue|rd|road|blvd|boulevard|dr|drive))\.?)?"
)


class _Street(NamedTuple):
    """A street's name, and the optional words around it. Those that it lacks are empty."""

    direction: str
    name: str
    type: str


def is_identified_by(place_name: str, stop_name: str) -> bool:
    """Return whether a caller who hears `stop_name` recognizes the place `place_name`."""
    place_words, stop_words = _extract_key_words(place_name), _extract_key_words(stop_name)
    if place_name.startswith((f"{stop_name} on ", f"{stop_name} near ")):  # a qualified name
        return True
    if _extract_labels(place_name) & _extract_labels(stop_name):
        return True
    is_contained = place_words <= stop_words | set(build_name_key(stop_name))
    return is_contained or (len(stop_words) > 1 and stop_words <= place_words)


def is_same_place(first_name: str, second_name: str) -> bool:
    """Return whether two stop names differ only in word order, street types and directions."""
    return _extract_key_words(first_name) == _extract_key_words(second_name)


def is_reordered_name(first_name: str, second_name: str) -> bool:
    """Return whether two names have the same words: "Union Sq - 14 St" and "14 St - Union Sq"."""
    return sorted(build_name_key(first_name)) == sorted(build_name_key(second_name))


def index_names_by_word(stop_names: Iterable[str]) -> dict[str, set[str]]:
    index = defaultdict(set)
    for name in stop_names:
        for word in name.casefold().split():
            index[word].add(name)
    return dict(index)


def shorten_corner_name(name: str, names_by_word: Mapping[str, set[str]]) -> str:
    """Return a corner as riders say it: "Adams & Libby" for "N Adams St @ Libby Rd".

    Return `name` if it is no corner, or if the result would also fit another in `names_by_word`.
    """
    if not (match := _CORNER_PATTERN.fullmatch(name)):
        return name
    first, second = _parse_street(match[1]), _parse_street(match[3])
    words = f"{first.name} {second.name}".casefold().split()
    candidates = set.intersection(*(names_by_word.get(word, set()) for word in words))
    rival_names = {format_display_name(other) for other in candidates} - {name}
    if first.name == second.name or any(_is_rival(first, second, other) for other in rival_names):
        return name
    is_intersection = match[2] != "opp" and first.type and second.type
    return f"{first.name} {'&' if is_intersection else match[2]} {second.name}{match['town'] or ''}"


def find_cross_street(name: str, nearby_name: str) -> str | None:
    """Return the street of corner `name` that corner `nearby_name` lacks, if they share one."""
    match, nearby_match = map(_CORNER_PATTERN.fullmatch, (name, nearby_name))
    if not (match and nearby_match):
        return None
    nearby_streets = {_parse_street(street).name for street in nearby_match.group(1, 3)}
    others = [text for text in match.group(1, 3) if _parse_street(text).name not in nearby_streets]
    return others[0] if len(others) == 1 else None


def _parse_street(text: str) -> _Street:
    """Split `text`. The type is part of a name that is a number, a letter or a direction."""
    match = _STREET_PATTERN.fullmatch(text)
    words = set(build_name_key(match["name"])) if match else set()
    if not match or words <= STREET_TYPES | STATION_TYPES:  # "E St"
        return _Street("", text, "")
    direction = match["direction"] or ""
    if any(len(word) > 1 and word.isalpha() for word in words - DIRECTIONS):
        return _Street(direction, match["name"], canonicalize_word((match["type"] or "").lower()))
    return _Street(direction, text[match.start("name") :], "")


def _is_rival(first: _Street, second: _Street, other_name: str) -> bool:
    """Return whether `other_name` is a different corner with the same two street names."""
    match = _CORNER_PATTERN.fullmatch(other_name)
    others = (
        {street.name: street for street in map(_parse_street, match.group(1, 3))} if match else {}
    )
    if others.keys() != {first.name, second.name}:
        return False
    directions = {first.direction, second.direction} - {""}
    other_directions = {street.direction for street in others.values()} - {""}
    has_other_direction = not (directions <= other_directions or other_directions <= directions)
    return has_other_direction or any(
        len({street.type, others[street.name].type} - {""}) > 1 for street in (first, second)
    )


def _extract_labels(name: str) -> set[NameKey]:
    """Return the keys of the parts that name a stop: "City Zoo" in "Elm @ Oak - City Zoo"."""
    keys = map(build_name_key, parse_stop_name(name).labels)
    return {key for key in keys if not _OPTIONAL_WORDS.issuperset(key)}


def _extract_key_words(name: str) -> set[str]:
    words = set(" ".join(build_name_key(name)).replace("transit center", "transitcenter").split())
    return words - _OPTIONAL_WORDS or words
