"""Approximate matching of place names, with a probability for each match."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, pairwise

from voicebot.text.phonetics import PhoneticIndex, encode_metaphone, encode_spelling
from voicebot.transit.places.area_words import AreaWordMatcher
from voicebot.transit.places.categories import CATEGORY_WORDS, INSTITUTION_WORDS, is_generic_name
from voicebot.transit.places.crossings import CrossingFinder
from voicebot.transit.places.name_index import NameIndex
from voicebot.transit.places.names import (
    DIRECTIONS,
    STREET_TYPES,
    NameKey,
    build_joined_key,
)
from voicebot.transit.places.partial_names import AREA_SUFFIXES, iter_partial_matches
from voicebot.transit.places.qualifiers import (
    CONNECTIVE_WORDS,
    iter_qualified_matches,
    select_nearest_cluster,
)
from voicebot.transit.places.stop_clusters import StopCluster
from voicebot.transit.places.street_index import GUESS_SCORE, Match, StreetReading
from voicebot.transit.places.street_names import parse_street
from voicebot.transit.places.word_expansion import WordExpander, list_synonymous_keys

_MIN_SIMILARITY = 0.76
_MIN_OTHER_CATEGORY_SIMILARITY = 0.9  # "Bronx Zoo" is not a misspelling of "Bronx Park"
_STOPWORDS = CONNECTIVE_WORDS | AREA_SUFFIXES | STREET_TYPES | DIRECTIONS
_MIN_KEYWORD_LENGTH = 3
_MAX_KEYWORD_NAME_COUNT = 40
_REWRITTEN_NAME_SCORE = 0.85
_MIN_CONCLUSIVE_SCORE = 0.7
_MAX_HOUSE_NUMBER_DIFFERENCE = 100
_AIRPORT_CODE_PATTERN = re.compile("([a-z])([a-z])([a-z])(?:international)?(airport)?")


def build_phonetic_index(keys: Iterable[NameKey]) -> PhoneticIndex:
    """Return an index of `keys` that weights spelling and pronunciation equally."""
    return PhoneticIndex([" ".join(key) for key in keys], (encode_spelling, encode_metaphone))


class FuzzyNameMatcher:
    def __init__(self, index: NameIndex) -> None:
        self._index = index
        self._keys = index.list_keys()
        self._phonetic_index = build_phonetic_index(self._keys)
        self._expander = WordExpander(index.word_counts)
        self._crossings = CrossingFinder(index, self._expander)
        self._areas = AreaWordMatcher(index, self._crossings, self._match_inexact_corner)
        self._keys_by_word: dict[str, list[NameKey]] = defaultdict(list)
        for key in self._keys:
            for word in set(key):
                self._keys_by_word[word].append(key)

    def find_matches(self, key: NameKey) -> list[Match]:
        """Return the matches for a normalized `key` that has no exact match."""
        matches = self.find_paraphrase_matches(key)
        if any(match.score >= _REWRITTEN_NAME_SCORE for match in matches):
            return matches
        if town_match := self._areas.match_in_town(key):
            return matches or [town_match]
        matches += (match for match in self._match_fuzzy_corner(key) if match.clusters)
        if any(match.score >= _MIN_CONCLUSIVE_SCORE for match in matches):
            return matches
        misspellings = list(self._match_misspelling(key))
        is_misspelled = any(match.score >= _MIN_CONCLUSIVE_SCORE for match in misspellings)
        if not (matches or is_misspelled or self._index.find_by_prefix(key)):
            match = self._match_final_initial(key) or self._areas.match_inner_name(key)
            if match and match.clusters:
                return [match]
        matches += misspellings
        rules = (
            self._match_airport_code,
            self._match_area,
            self._match_address,
            partial(iter_partial_matches, self._index),
            self._match_keywords,
        )
        return matches + [match for rule in rules for match in rule(key) if match.clusters]

    def find_paraphrase_matches(self, key: NameKey) -> list[Match]:
        """Return the matches that assume no wrong word: "Mass Ave", "Main Street in Quincy"."""
        return [*iter_qualified_matches(self._index, key), *self._match_rewritten_keys(key)]

    def match_rewritten_name(self, key: NameKey) -> Match | None:
        """Return the name, or else a longer street, of which `key` is a clipped form."""
        others = list(self._expander.iter_rewritten_keys(key)) if key[1:] else []
        for other in others:
            if (match := self._index.match_name(other)) and match.score > GUESS_SCORE:
                return Match(_REWRITTEN_NAME_SCORE, match.clusters)
        own_stops = self._index.find_by_street(key)
        stops = max(map(self._index.find_by_street, others), key=len, default=())
        if own_stops and len(stops) > len(own_stops):  # the feed has "Comm Ave" once
            return Match(_REWRITTEN_NAME_SCORE, [*stops, *own_stops])
        return None

    def _match_rewritten_keys(self, key: NameKey) -> Iterator[Match]:
        """Yield matches for clipped words ("Mass Ave") and spelled-out initialisms."""
        for other in self._expander.iter_rewritten_keys(key):
            if not (key[1:] or self._index.find_by_name(other)):
                continue  # "the Fens" is not Fensmere Ave
            exact_match = self._index.match_exactly(other)
            for match in (
                [exact_match] if exact_match else iter_qualified_matches(self._index, other)
            ):
                max_score = _REWRITTEN_NAME_SCORE if len(key) > 1 else GUESS_SCORE
                yield Match(min(match.score, max_score), match.clusters)

    def _match_airport_code(self, key: NameKey) -> Iterator[Match]:
        """Yield the airport whose name has the letters of a code such as "PDX", in order."""
        spelled = "".join(word[0] if word in DIRECTIONS else word for word in key)
        code = _AIRPORT_CODE_PATTERN.fullmatch(spelled)
        if not code or spelled[:3] in self._index.word_counts:
            return
        letters = re.compile(".*".join(code.group(1, 2, 3)).removesuffix(".*x"))
        airports = [
            cluster
            for match in self._index.iter_name_matches(("airport",))
            for cluster in match.clusters
            if letters.match(build_joined_key(cluster.place.name).removesuffix("airport"))
        ]
        is_word = not code[4] and re.search("[aeiou]", spelled)
        yield Match(GUESS_SCORE if is_word else _REWRITTEN_NAME_SCORE, airports)

    def _match_misspelling(self, key: NameKey) -> Iterator[Match]:
        for score, other in self._find_similar_keys(key):
            if match := self._index.match_exactly(other):
                is_street = not self._index.find_by_name(other)
                if not (is_street and is_generic_name(other)):  # "Southie" is not South Street
                    yield Match(min(score, match.score), match.clusters)

    def _match_final_initial(self, key: NameKey) -> Match | None:
        """Match "Lake O" to Lake Oswego, if only one word after "Lake" has that initial."""
        if len(key) != 2 or len(key[1]) > 1 or not key[1].isalpha() or key[0] in _STOPWORDS:
            return None
        names = {
            name[:2]
            for name in self._keys_by_word.get(key[0], ())
            if name[0] == key[0] and name[1:] and name[1][0] == key[1] and name[1] not in _STOPWORDS
        }
        match = self._index.match_name(names.pop()) if len(names) == 1 else None
        return match and Match(GUESS_SCORE, match.clusters)

    def _match_inexact_corner(self, key: NameKey) -> Match | None:
        matches = chain(self._match_rewritten_keys(key), self._match_fuzzy_corner(key))
        return next((match for match in matches if match.clusters), None)

    def _match_fuzzy_corner(self, key: NameKey) -> Iterator[Match]:
        if "and" not in key[1:-1]:
            return
        middle = key.index("and", 1)
        sides = _strip_house_number(key[:middle]), _strip_house_number(key[middle + 1 :])
        if station_match := self._crossings.match_stations(*sides):
            yield station_match
            return
        readings = list(map(self._index.streets.list_readings, sides))
        is_known = [any(reading.score == 1 for reading in side) for side in readings]
        # A street that the feed has is seldom a misspelling of another.
        max_score = GUESS_SCORE if all(is_known) else 1
        firsts, seconds = (
            [*side_readings, *self._iter_similar_streets(side, max_score)]
            if all(is_known) or not is_side_known
            else side_readings
            for side, side_readings, is_side_known in zip(sides, readings, is_known, strict=True)
        )
        if match := self._index.streets.match_readings(firsts, seconds):
            yield Match(min(match.score, 0.9), match.clusters)
        else:
            yield self._crossings.guess_stops(*sides)

    def _match_area(self, key: NameKey) -> Iterator[Match]:
        """Yield matches for an area with other words: "downtown Homestead", "a cafe in Oakland"."""
        for middle in range(1, len(key)):
            connective = key[middle] if key[middle] in CONNECTIVE_WORDS else ""
            left, right = key[:middle], key[middle + bool(connective) :]
            score, areas = self._index.match_name(right) or (0, ())
            if left == ("downtown",) and connective != "and":
                yield Match(min(score, 0.9), areas)
            elif connective in ("in", "near") and (match := self._index.match_exactly(left)):
                # The name is known, but not in this area, which a few stop names may locate.
                areas = areas or self._find_by_keywords(right)
                nearest = select_nearest_cluster(match.clusters, areas)
                max_score = GUESS_SCORE if areas or match.clusters[0].is_station else 0.65
                yield Match(min(match.score, max_score), nearest or match.clusters)
            elif connective == "on" and not self._index.find_by_street(right):
                yield Match(GUESS_SCORE, self._index.find_by_name(left))  # an unknown line
            elif connective in ("in", "near") or (not connective and left[-1] in STREET_TYPES):
                yield Match(min(score, GUESS_SCORE if "and" in left else 0.6), areas)

    def _match_address(self, key: NameKey) -> Iterator[Match]:
        """Yield the stop with the nearest house number, or else every stop on the street."""
        number_count = next((i for i, word in enumerate(key) if not word.isdecimal()), 0)
        number = "".join(key[:number_count])
        if not 0 < len(number) < 7:
            return
        clusters = self._index.find_by_street(key[number_count:])
        differences = {
            cluster: abs(int(street.base) - int(number))
            for cluster in clusters
            for street in cluster.streets
            if street.base.isdecimal() and len(street.base) < 7
        }
        nearest = min(differences, key=differences.__getitem__, default=None)
        if nearest and differences[nearest] < _MAX_HOUSE_NUMBER_DIFFERENCE:
            yield Match(GUESS_SCORE, [nearest])
        else:
            yield Match(0.7 if len(clusters) > 1 else GUESS_SCORE, clusters)

    def _match_keywords(self, key: NameKey) -> Iterator[Match]:
        # "Ross" need not mean Ross Park Mall, so the score is low enough to require confirmation.
        results = map(self._find_by_keywords, list_synonymous_keys(key))
        yield Match(GUESS_SCORE, next(filter(None, results), []))

    def _find_by_keywords(self, key: NameKey) -> list[StopCluster]:
        """Return the clusters whose names contain the words of `key`, such as "pier".

        Stations are preferred, and then the names that start with `key`.
        """
        keywords = [
            word
            for word in key
            if len(word) >= _MIN_KEYWORD_LENGTH and word.isalpha() and word not in _STOPWORDS
        ]
        words = set(key) - AREA_SUFFIXES - CONNECTIVE_WORDS
        candidates = self._keys_by_word.get(keywords[0], []) if keywords else []
        names = [name for name in candidates if words <= set(name)][:_MAX_KEYWORD_NAME_COUNT]
        if key[0] in DIRECTIONS:  # "East Boston" is not Boston University East
            names = [name for name in names if key[:2] in set(pairwise(name))]
        prefixed_names = [name for name in names if name[: len(key)] == key]
        stations = [
            cluster
            for name in names
            for cluster in self._index.find_by_name(name)
            if cluster.is_station and cluster.importance
        ]
        clusters = (
            cluster
            for name in prefixed_names or names
            for cluster in self._index.find_exact_matches(name)
        )
        return list(dict.fromkeys(stations or clusters))

    def _iter_similar_streets(self, key: NameKey, max_score: float) -> Iterator[StreetReading]:
        spoken = parse_street(key)
        for score, other in self._find_similar_keys(tuple(spoken.name.split())):
            # The exponent raises the score, since an existing corner is evidence too.
            street = spoken._replace(name=parse_street(other).name)
            yield StreetReading(min(score**0.6, max_score), street)

    def _find_similar_keys(self, key: NameKey) -> Iterator[tuple[float, NameKey]]:
        """Yield the match score and the key of each name that `key` may be a misspelling of."""
        # Words that occur in the feed are rarely errors: "West Hills" is not "East Hills".
        has_known_words = all(word in self._keys_by_word for word in key)
        for index, similarity in self._phonetic_index.find_nearest(" ".join(key), limit=5):
            other = self._keys[index]
            if similarity >= _MIN_SIMILARITY and key[-1] == other[-1] and key[1:] and other[1:]:
                # A shared "Road" or "Heights" is weak evidence.
                similarity = min(similarity, _compute_key_similarity(key[:-1], other[:-1]))
            if similarity >= _MIN_SIMILARITY and key[0] == other[0] == "street" and key[1:]:
                # So is a shared "Saint", which keys spell as "street".
                similarity = min(similarity, _compute_key_similarity(key[1:], other[1:]))
            has_other_category = not CATEGORY_WORDS.isdisjoint(set(key) - set(other))
            min_similarity = (
                _MIN_OTHER_CATEGORY_SIMILARITY if has_other_category else _MIN_SIMILARITY
            )
            if similarity >= min_similarity and not _has_qualifier_conflict(key, other):
                score = min(0.9, (similarity - 0.72) * 3.6)
                is_plural = "".join(key).rstrip("s") == "".join(other).rstrip("s")
                yield (score / 2 if has_known_words and not is_plural else score), other


def _strip_house_number(street: NameKey) -> NameKey:
    """Return "belmont" for "62 belmont". The number of a numbered street is kept."""
    is_address = street[1:] and street[0].isdecimal() and street[1] not in DIRECTIONS
    return street[1:] if is_address and not street[1].isdecimal() else street


def _compute_key_similarity(key: NameKey, other: NameKey) -> float:
    return float(build_phonetic_index([other]).compute_similarity([" ".join(key)])[0, 0])


def _has_qualifier_conflict(key: NameKey, other: NameKey) -> bool:
    """Return whether both keys have numbers or compass directions, and these differ.

    A line or an institution's category after `other` is also a conflict: "Prospect Park Zoo".
    """
    if key[: len(other) + 1] == (*other, "on"):
        return True
    if len(key) > len(other) and key[-1] in INSTITUTION_WORDS and key[-1] not in "".join(other):
        return True
    first, second = (
        [word for word in name if word[0].isdecimal() or word in DIRECTIONS]
        for name in (key, other)
    )
    return bool(first and second and first != second)
