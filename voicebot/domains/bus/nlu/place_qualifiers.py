"""Checks of a place mention against the words that qualify it: "Fulton Street on the G"."""

import re
from dataclasses import replace

from rapidfuzz import fuzz

from voicebot.dialog.nlu.sentence import Sentence
from voicebot.domains.bus.frame import PlaceMention
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.names import (
    FUNCTION_WORDS,
    STATION_TYPES,
    STREET_TYPES,
    build_joined_key,
    build_name_key,
)
from voicebot.transit.places.place import PlaceMatch

_GENERIC_WORDS = FUNCTION_WORDS | STATION_TYPES | STREET_TYPES | {"area", "neighborhood", "transit"}
_MIN_EXACT_MATCH_SCORE = 0.95
_MIN_GUESS_SCORE = 0.4
_MIN_WORD_SIMILARITY = 65  # of a word to the most similar part of the place's name, in percent


def apply_qualifiers(mention: PlaceMention, tagged: Sentence, gazetteer: Gazetteer) -> PlaceMention:
    """Return `mention` restricted by a following line, and flagged if its match ignores a word."""
    name, *landmark = re.split(" (?:by|near) ", mention.text)
    if landmark and mention.total_match_score < _MIN_GUESS_SCORE and gazetteer.is_known_name(name):
        return PlaceMention(mention.text, gazetteer.find_places(name), is_partial_match=True)
    if mention.total_match_score < _MIN_EXACT_MATCH_SCORE:
        mention = _apply_station_word(mention, tagged, gazetteer)
    if len(mention.matches) > 1 and "<route>" in tagged.words:
        mention = _restrict_to_line(mention, tagged, gazetteer)
    if not mention.matches or mention.matches[0].match_score >= _MIN_EXACT_MATCH_SCORE:
        return mention
    key, name = build_name_key(mention.text), build_joined_key(mention.matches[0].place.name)
    has_extra_word = key[1:] and any(
        fuzz.partial_ratio(word, name) < _MIN_WORD_SIMILARITY
        for word in key
        if len(word) > 2 and word not in _GENERIC_WORDS
    )
    if has_extra_word and key[0] != "downtown" and not gazetteer.is_known_name(mention.text):
        return replace(mention, is_partial_match=True)
    return mention


def _apply_station_word(
    mention: PlaceMention, tagged: Sentence, gazetteer: Gazetteer
) -> PlaceMention:
    """Return `mention` as a station, if the next word was tagged as a vehicle: "82nd Ave MAX"."""
    text = " ".join(f"<{x}>" if word == "bus" else x for word, x in tagged.tokens)
    suffix = re.search(rf"{re.escape(mention.text)} <(\w+)>", text)
    match = suffix and gazetteer.index.match_exactly(build_name_key(f"{mention.text} {suffix[1]}"))
    if not (suffix and match and match.score == 1 and match.clusters[0].is_station):
        return mention
    return replace(mention, matches=gazetteer.find_places(f"{mention.text} {suffix[1]}"))


def _restrict_to_line(
    mention: PlaceMention, tagged: Sentence, gazetteer: Gazetteer
) -> PlaceMention:
    text = " ".join(f"<{x}>" if word == "<route>" else x for word, x in tagged.tokens)
    if not (line := re.search(rf"{re.escape(mention.text)} on the <(.+?)>", text)):
        return mention
    scores = {match.place: match.match_score for match in mention.matches}
    places = gazetteer.select_places(list(scores), f"on the {line[1]}")
    if not places:
        return mention
    scale = sum(scores.values()) / sum(scores[place] for place in places)
    matches = tuple(PlaceMatch(place, min(1.0, scale * scores[place])) for place in places)
    return replace(mention, matches=matches)
