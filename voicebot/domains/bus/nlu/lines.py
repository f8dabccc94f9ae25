"""Tagging of lines named by colour or long name: "green line B", "the Worcester line"."""

from collections.abc import Iterator

from voicebot.dialog.frame import ExpectedSlot
from voicebot.dialog.nlu.sentence import Sentence
from voicebot.domains.bus.nlu.vocabulary import COMMON_WORDS
from voicebot.transit.places.names import (
    STATION_TYPES,
    STREET_TYPES,
    NameKey,
    canonicalize_word,
    canonicalize_words,
)
from voicebot.transit.route import Vehicle
from voicebot.transit.route_names import COLOR_WORDS, LINE_NOUNS, RouteNameIndex

_MAX_WORDS_BEFORE_NOUN = 4
_MAX_WORDS_AFTER_NOUN = 2
_PLACE_PREPOSITIONS = {"from", "to", "at", "and", "near", "of", "in"}
_PLACE_SUFFIXES = (STREET_TYPES | STATION_TYPES | {"dock", "landing"}) - {"bus", "stop", "loop"}
_RAIL_VEHICLES = frozenset(Vehicle) - {Vehicle.BUS, Vehicle.TROLLEYBUS, Vehicle.FERRY}
# "The Lowell bus" is not the Lowell Line, which is a railway.
_VEHICLES_BY_NOUN = {
    "bus": {Vehicle.BUS, Vehicle.TROLLEYBUS},
    **dict.fromkeys(("ferry", "boat"), frozenset({Vehicle.FERRY})),
    **dict.fromkeys(("train", "tram", "trolley", "streetcar"), _RAIL_VEHICLES),
}


def tag_lines(sentence: Sentence, expected_slot: ExpectedSlot, index: RouteNameIndex) -> None:
    """Replace each line's name with a "<route>" token whose surface form is the route name."""
    if expected_slot == "route" and sentence.text in COLOR_WORDS:
        sentence.merge_tokens(
            0, 1, "<route>", _resolve_line([sentence.text, "line"], 0, 2, index) or ""
        )
    position = 0
    while position < len(sentence.tokens):
        word = sentence.tokens[position].word
        if word in LINE_NOUNS or word in COLOR_WORDS or word in index.brands or word == "loop":
            words = sentence.words
            for start, end in _iter_word_ranges(position, len(words)):
                if name := _resolve_line(words, start, end, index):
                    end -= words[end - 1] in _VEHICLES_BY_NOUN  # it also names the vehicle
                    sentence.merge_tokens(start, end, "<route>", name)
                    position = start
                    break
        position += 1


def _iter_word_ranges(position: int, word_count: int) -> Iterator[tuple[int, int]]:
    """Yield the ranges around `position`, earliest start and then latest end first."""
    for start in range(max(0, position - _MAX_WORDS_BEFORE_NOUN), position + 1):
        for end in range(min(word_count, position + _MAX_WORDS_AFTER_NOUN + 1), position, -1):
            yield start, end


def _resolve_line(words: list[str], start: int, end: int, index: RouteNameIndex) -> str | None:
    """Return the route name for `words[start:end]`, or None if those do not name a line."""
    name = canonicalize_words(words[start:end])
    key = index.build_line_key(name)
    if len(name) < end - start or not key or name[0] in LINE_NOUNS:
        return None
    previous_word = words[start - 1] if start else ""
    next_word = canonicalize_word(words[end]) if words[end:] else ""
    if next_word in _PLACE_SUFFIXES or not _is_line_context(name, key, previous_word, next_word):
        return None
    indices = index.find_line(name)
    if "line" not in name and name[-1] in _VEHICLES_BY_NOUN:
        vehicles = _VEHICLES_BY_NOUN[name[-1]]
        indices = frozenset(i for i in indices if index.routes[i].vehicle in vehicles)
    is_unknown_color = key[0] in COLOR_WORDS and name[1:] == ("line",)
    return index.format_line_name(name, indices) if indices or is_unknown_color else None


def _is_line_context(name: NameKey, key: NameKey, previous_word: str, next_word: str) -> bool:
    """Return whether the adjacent words allow `name` to be a line, and not part of a place."""
    if name == key and name[-1] != "loop":  # a colour with no noun: "take the red"
        is_final = not next_word or next_word in COMMON_WORDS - {"and"}
        return key[0] in COLOR_WORDS and previous_word in ("the", "next") and is_final
    if key[0] in COLOR_WORDS:
        return True
    is_designator = len(key) == 1 and len(key[0]) == 1  # `RouteExtractor` reads "the B train"
    is_initial = not previous_word or previous_word in COMMON_WORDS | {"last", "1st", "avoid"}
    return is_initial and previous_word not in _PLACE_PREPOSITIONS and not is_designator
