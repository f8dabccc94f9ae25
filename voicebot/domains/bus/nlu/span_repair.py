"""Gazetteer-based corrections to name spans that contain, or lie within, a narrative clause."""

import re
from dataclasses import replace
from functools import partial

from voicebot.dialog.nlu.sentence import compile_phrase
from voicebot.dialog.nlu.vocabulary import APPOINTMENT_PATTERN
from voicebot.domains.bus.nlu.name_spans import POSSESSIVES, SLOTS_BY_TAG, NameSpan, build_span_key
from voicebot.domains.bus.nlu.vocabulary import EVENT_END_PATTERN
from voicebot.text.tokenizer import Token
from voicebot.transit.places.gazetteer import Gazetteer

_MIN_NAME_SCORE = 0.7
_VEHICLE_MARKERS = {"leaves", "out of"}
_PREDICATE_END = compile_phrase(
    rf"(?:\w+'s|starts|begins|opens?|closes|{APPOINTMENT_PATTERN}|{EVENT_END_PATTERN})$"
)
_CALLER_LOCATION = re.compile(r"(?:i'?m|i am|we'?re|we are|i live)\b.* (?:at|in|on|near|by)$")


def split_off_narrative(span: NameSpan, gazetteer: Gazetteer) -> list[NameSpan]:
    """Split "my sister's place near Kenmore" and "Kenmore the movie starts" at the name's edge."""
    index, tokens = gazetteer.index, span.tokens
    if len(tokens) < 2 or index.find_exact_matches(build_span_key(tokens)):
        return [span]
    for middle, token in enumerate(tokens[1:-1], 1):
        if token.word not in ("at", "near", "in"):
            continue
        description, name = tokens[:middle], tokens[middle + 1 :]
        key = build_span_key(name)
        is_name = token.word != "in" and (
            index.find_by_name(key) or ("and" in key and index.find_exact_matches(key))
        )
        is_narrative = _is_narrative(span, description, token.word, gazetteer)
        is_whole_name = gazetteer.is_known_name if is_narrative else partial(_is_name, gazetteer)
        if (is_narrative or is_name) and not is_whole_name(span.text):
            name = name[1:] if name[0].word == "the" else name
            slot = span.slot or SLOTS_BY_TAG.get(span.marker.word)
            located = replace(
                span, tokens=name, slot=slot, previous_word=token.word, is_located=True
            )
            return [_build_remark(description), located]
    has_predicate = span.next_word == "is" or _PREDICATE_END.search(span.text)
    for middle in range(len(tokens) - 1, 0, -1):
        is_boundary = tokens[middle].word == "the" or (has_predicate and len(tokens) - middle <= 2)
        name = tokens[:middle]
        if is_boundary and name[-1].word not in ("the", "at", "and", "on", "in", "by", "near"):
            is_marked = span.slot or span.is_located
            is_whole = middle > 1 or index.find_by_name(build_span_key(name))  # not a lone street
            if is_marked and is_whole and gazetteer.is_known_name(_join_tokens(name)):
                return [replace(span, tokens=name), _build_remark(tokens[middle:])]
    return [span]


def assign_missing_end(spans: list[NameSpan], gazetteer: Gazetteer) -> list[NameSpan]:
    """Return `spans` with a located one as the trip's other end, if exactly one end is marked.

    In "my son is at Elm Hospital and I'm at Oak Park", the hospital is the destination.
    """
    if not any(span.is_located or span.marker.surface_form in _VEHICLE_MARKERS for span in spans):
        return spans
    marked = [span for span in spans if _is_trip_end(span, gazetteer)]
    if len({span.slot for span in marked}) != 1:
        return spans
    slot = "destination" if marked[0].slot == "origin" else "origin"
    located = [span for span in spans if span.is_located and not (span.slot or span.is_denied)]
    located = [span for span in located if not span.is_self_repair]
    known = [span for span in located if _is_name(gazetteer, span.text)]
    # "My bus leaves Elm at three and I'm at Oak Park"
    departures = [span for span in marked if not _CALLER_LOCATION.match(span.marker.surface_form)]
    if slot == "destination" and len(marked) == 2 and len(departures) == 1:
        known = known or [
            span for span in departures if span.marker.surface_form in _VEHICLE_MARKERS
        ]
    unknown = [
        span for span in located if slot == "destination" and span.marker.surface_form != "in"
    ]
    selected = next(reversed(known or unknown), None)
    return [
        replace(span, slot=slot, has_weak_marker=False) if span is selected else span
        for span in spans
    ]


def _is_narrative(
    span: NameSpan, description: list[Token], preposition: str, gazetteer: Gazetteer
) -> bool:
    """Return whether `description`, which starts `span`, is a person or an event, not a name."""
    if span.previous_word in POSSESSIVES:
        return True
    if preposition == "in" or span.slot or span.is_located or not span.previous_word:
        return False
    return not gazetteer.is_known_name(_join_tokens(description))


def _is_trip_end(span: NameSpan, gazetteer: Gazetteer) -> bool:
    if span.slot not in ("origin", "destination") or span.is_denied:
        return False
    return not span.has_weak_marker or _is_name(gazetteer, span.text)


def _is_name(gazetteer: Gazetteer, text: str) -> bool:
    return sum(match.match_score for match in gazetteer.find_places(text)) >= _MIN_NAME_SCORE


def _join_tokens(tokens: list[Token]) -> str:
    return " ".join(token.surface_form for token in tokens)


def _build_remark(tokens: list[Token]) -> NameSpan:
    return NameSpan(tokens, None, False, False, previous_word="a")
