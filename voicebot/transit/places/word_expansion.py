"""Conversion between the words that callers say and the feed's longer or shorter forms."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import islice, permutations, product, takewhile, zip_longest

from voicebot.transit.places.categories import CATEGORY_WORDS, INSTITUTION_WORDS
from voicebot.transit.places.names import (
    DIRECTIONS,
    FUNCTION_WORDS,
    STREET_TYPES,
    NameKey,
    build_initials,
)

_MIN_CLIPPED_LENGTH = 3
_MIN_FULL_LENGTH = 8  # callers clip only long words
_MIN_OMITTED_LENGTH = 4
_MIN_FREQUENCY_RATIO = 10  # of a full word to its prefix, if the feed has both
_MAX_EXPANSION_COUNT = 3
_MAX_EXPANDED_KEY_COUNT = 16
_ABBREVIATED_CATEGORIES = INSTITUTION_WORDS | {"center"}
# The word before one of these is not clipped: "Ball Square" is not Ballardvale.
_FULL_NAME_SUFFIXES = CATEGORY_WORDS - INSTITUTION_WORDS - {"center"}
_IMPLIED_WORDS = {"state": "university", "general": "hospital"}
_SYNONYMS = (("v a", "va", "veterans"), ("j f k", "jfk", "kennedy"), ("hospital", "medical center"))


def list_synonymous_keys(key: NameKey) -> list[NameKey]:
    """Return `key`, then its variants with synonyms: "veterans hospital" for "VA hospital"."""
    texts = [f" {' '.join(key)} "]
    for synonyms in _SYNONYMS if key[1:] or key == ("va",) else ():
        texts += [
            text.replace(f" {phrase} ", f" {other} ")
            for text in texts
            for phrase, other in permutations(synonyms, 2)
            if f" {phrase} " in text
        ]
    return [tuple(text.split()) for text in texts]


class WordExpander:
    def __init__(self, word_counts: Mapping[str, int]) -> None:
        self._word_counts = word_counts
        self._long_words = sorted(word for word in word_counts if len(word) >= _MIN_FULL_LENGTH)

    def iter_rewritten_keys(self, key: NameKey) -> Iterator[NameKey]:
        yield from self._iter_abbreviated_keys(key)
        yield from self.iter_expanded_keys(key)

    def iter_expanded_keys(self, key: NameKey) -> Iterator[NameKey]:
        """Yield `key` with clipped words completed: "massachusetts avenue" for "mass avenue"."""
        keys = product(
            *(
                (word,)
                if next_word in _FULL_NAME_SUFFIXES
                else (word, *self._list_completions(word))
                for word, next_word in zip_longest(key, key[1:])
            )
        )
        return islice(keys, 1, _MAX_EXPANDED_KEY_COUNT + 1)

    def _iter_abbreviated_keys(self, key: NameKey) -> Iterator[NameKey]:
        """Yield `key` with an institution's name as the feed's initialism: "Portland State"."""
        for end in range(len(key), 1, -1):
            words = key[:end]
            if words[-1] in _IMPLIED_WORDS:
                words += (_IMPLIED_WORDS[words[-1]],)
            initials = build_initials(words)
            is_institution = not _ABBREVIATED_CATEGORIES.isdisjoint(words)
            if is_institution and len(initials) > 2 and initials in self._word_counts:
                yield (initials, *key[end:])

    def _list_completions(self, word: str) -> list[str]:
        is_generic = word in STREET_TYPES or word in DIRECTIONS or word in FUNCTION_WORDS
        if len(word) < _MIN_CLIPPED_LENGTH or is_generic:
            return []
        following = islice(self._long_words, bisect_left(self._long_words, word), None)
        min_count = _MIN_FREQUENCY_RATIO * self._word_counts.get(word, 0)
        completions = [
            other
            for other in takewhile(lambda other: other.startswith(word), following)
            if len(other) - len(word) >= _MIN_OMITTED_LENGTH
            and self._word_counts[other] >= min_count
        ]
        return sorted(completions, key=lambda other: -self._word_counts[other])[
            :_MAX_EXPANSION_COUNT
        ]
