"""Detection of near-misses: column names that resemble an expected name."""

import re
from collections.abc import Sequence
from itertools import product

from rapidfuzz.distance import OSA

# Prefixes and suffixes that leave a column's meaning unchanged, as in asr_confidence or is_button.
_AFFIXES = (
    *("asr", "recognition", "recognizer", "user", "caller", "turn", "utterance", "audio"),
    *("gtfs", "stop", "place", "is", "was", "has", "flag", "list", "value", "score", "type"),
    *("deg", "degrees", "m", "meters", "metres", "km", "ft", "feet", "miles"),
)
# speaker_id means speaker, but text_id does not mean text.
_IDENTIFIER_AFFIXES = ("id", "name", "code", "no", "nr", "num", "number", "index", "key")
_SYNONYMS = {
    "text": ("transcript", "transcription", "utterance", "sentence", "words"),
    "speaker": ("spk", "spkr", "talker", "actor", "participant", "subject", "caller", "user"),
    "call": ("session", "dialog", "dialogue", "conversation"),
    "barge_in": ("barge", "barged_in", "interrupted", "interruption"),
    "button": ("dtmf", "button_press"),
    "start_over": ("restart", "started_over"),
    "aliases": ("alias", "aka", "synonym", "nickname", "alt_name", "alternate_name", "other_name"),
    "stops": ("stop", "station"),
    "longitude": ("lng",),
    "radius_m": ("radius", "rad"),
    "pronunciation": ("pronounce", "pronounced", "phonetic"),
    "stop_lat": ("lat", "latitude"),
    "stop_lon": ("lon", "long", "lng", "longitude"),
    "shape_dist_traveled": ("shape_distance_traveled",),
}
_MIN_ABBREVIATION_LENGTH = 3
_MIN_TYPO_LENGTH = 4
_MIN_DOUBLE_TYPO_LENGTH = 9


def strip_separators(column: str) -> str:
    """Return the form in which barge_in, bargeIn and "Barge in?" are equal."""
    return re.sub(r"[\W_]+", "", column.casefold())


def find_near_misses(columns: Sequence[str], expected_columns: Sequence[str]) -> dict[str, str]:
    """Map each unknown column to the absent expected column that it resembles, if any."""
    absent_columns = [name for name in expected_columns if name not in columns]
    return {
        column: expected
        for column, expected in product(columns, absent_columns)
        if column not in expected_columns and _is_near_miss(strip_separators(column), expected)
    }


def _is_near_miss(column: str, expected: str) -> bool:
    target = strip_separators(expected)
    names = {target, *map(strip_separators, _SYNONYMS.get(expected, ()))}
    stems = _strip_affixes(column, _AFFIXES + (() if expected == "text" else _IDENTIFIER_AFFIXES))
    if any(stem in names or stem.removesuffix("s") in names for stem in stems):
        return True
    is_one_word = "_" not in expected
    if is_one_word and any(
        len(stem) >= _MIN_ABBREVIATION_LENGTH and target.startswith(stem) for stem in stems
    ):
        return True
    if len(target) <= _MIN_TYPO_LENGTH:  # cell_id is too far from call
        return len(target) == _MIN_TYPO_LENGTH and OSA.distance(column, target) == 1
    max_distance = 2 if is_one_word and len(target) >= _MIN_DOUBLE_TYPO_LENGTH else 1
    return any(OSA.distance(stem, target) <= max_distance for stem in stems)


def _strip_affixes(column: str, affixes: Sequence[str]) -> set[str]:
    """Return `column` with at most one prefix and one suffix removed, in every combination."""
    stems = {column, *(column.removeprefix(affix) for affix in affixes)}
    suffixes = ("", *affixes, *(f"{affix}s" for affix in affixes))
    return {stem.removesuffix(suffix) for stem, suffix in product(stems, suffixes)}
