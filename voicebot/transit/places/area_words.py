"""Matching of a name with a neighbourhood or town beside it: "Williamsburg Marcy Ave"."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from voicebot.transit.places.categories import (
    CATEGORY_WORDS,
    INSTITUTION_WORDS,
    is_category_suffix,
    is_generic_name,
)
from voicebot.transit.places.crossings import CrossingFinder
from voicebot.transit.places.name_index import NameIndex
from voicebot.transit.places.names import (
    DIRECTIONS,
    NUMBER_PATTERN,
    STREET_TYPES,
    NameKey,
    build_joined_key,
    build_normalized_key,
)
from voicebot.transit.places.qualifiers import CONNECTIVE_WORDS, select_nearest_cluster
from voicebot.transit.places.stop_clusters import StopCluster
from voicebot.transit.places.street_index import GUESS_SCORE, Match

_MAX_AREA_WORD_COUNT = 4
_MAX_SITE_COUNT = 3
_QUALIFIER_WORDS = CONNECTIVE_WORDS - {"and", "of"}


class AreaWordMatcher:
    """Its matches are guesses, since the area is unknown or is not the feed's for that place."""

    def __init__(
        self,
        index: NameIndex,
        crossings: CrossingFinder,
        match_corner: Callable[[NameKey], Match | None],
    ) -> None:
        """`match_corner` matches a corner that has no exact match."""
        self._index = index
        self._crossings = crossings
        self._match_corner = match_corner
        self._clusters_by_town: dict[str, list[StopCluster]] = defaultdict(list)
        for cluster in index.clusters if index.towns else ():
            self._clusters_by_town[build_joined_key(cluster.locality)].append(cluster)

    def match_in_town(self, key: NameKey) -> Match | None:
        """Match "NAME in TOWN" to stops in or beside TOWN. Return None if `key` has no town."""
        middle = key.index("in", 1) if "in" in key[1:-1] else 0
        name, town = key[:middle], "".join(key[middle + 1 :])
        if not middle or not (clusters := self._clusters_by_town.get(town)):
            return None
        match = self._index.match_exactly(name) or self._match_known_corner(name)
        namesakes = match.clusters if match else ()
        centers = [
            cluster
            for town_match in self._index.iter_name_matches((town,))
            for cluster in town_match.clusters
            if cluster.locality == clusters[0].locality
        ]
        selected = (
            [cluster for cluster in namesakes if cluster.locality == clusters[0].locality]
            or self._find_in_town(name, clusters)
            or [item for item in namesakes[:_MAX_SITE_COUNT] if any(map(item.is_near, clusters))]
            or ([] if match or "and" in name else centers)
        )
        return Match(GUESS_SCORE, selected)

    def match_inner_name(self, key: NameKey) -> Match | None:
        """Match the longest start or end of `key` that is a corner or a full name."""
        for name, area in _iter_splits(key):
            match = self._match_specific_name(name)
            if not match and name == key[-1:]:
                match = self._match_station_word(name)
            if match:
                areas = self._index.find_by_name(area[area[0] in CONNECTIVE_WORDS :])
                nearest = select_nearest_cluster(match.clusters, areas)
                return Match(GUESS_SCORE, nearest or match.clusters)
        return None

    def _find_in_town(self, name: NameKey, clusters: list[StopCluster]) -> list[StopCluster]:
        """Return the crossing `name` among `clusters`, or the few with its proper words."""
        if "and" in name[1:-1]:
            middle = name.index("and", 1)
            return self._crossings.find_crossing(name[:middle], name[middle + 1 :], set(clusters))
        words = set(name) - CATEGORY_WORDS
        if not words or not words <= self._index.word_counts.keys():
            return []
        sites = [item for item in clusters if words <= set(build_normalized_key(item.place.name))]
        return sites if len(sites) <= _MAX_SITE_COUNT else []

    def _match_specific_name(self, name: NameKey) -> Match | None:
        if len(name) == 1 and NUMBER_PATTERN.fullmatch(name[0]) and not name[0].isdecimal():
            name = (*name, "street")
        if len(name) == 1 or is_generic_name(name) or not _QUALIFIER_WORDS.isdisjoint(name):
            return None
        match = self._index.match_exactly(name)
        if match and (self._index.find_by_name(name) or self._index.streets.match_corner(name)):
            return match
        if match and all(cluster.is_station for cluster in match.clusters):
            return match
        return self._match_known_corner(name)

    def _match_station_word(self, name: NameKey) -> Match | None:
        """Match a station whose whole name is one proper word: "Maverick"."""
        match = self._index.match_name(name)
        is_station = match and match.score == 1 and match.clusters[0].is_station
        is_other_name = name[0] in self._index.towns or is_generic_name(name)
        return match if is_station and not is_other_name else None

    def _match_known_corner(self, name: NameKey) -> Match | None:
        if name.count("and") != 1 or "and" not in name[1:-1]:
            return None
        middle = name.index("and")
        is_known = all(map(self._crossings.is_known_street, (name[:middle], name[middle + 1 :])))
        return self._match_corner(name) if is_known else None


def _iter_splits(key: NameKey) -> Iterator[tuple[NameKey, NameKey]]:
    """Yield each name and area that `key` may consist of, the longest name first."""
    for size in range(1, min(_MAX_AREA_WORD_COUNT + 1, len(key))):
        area, name = key[:size], key[size:]
        is_modifier = area[-1] in DIRECTIONS or area[-1] in ("of", "street")  # "street" is "Saint"
        is_cross_street = area[-1] == "and" and "and" not in name
        if _may_be_area(area) and not (is_modifier or is_cross_street):
            yield name, area
        name, area = key[:-size], key[-size:]
        is_continuation = (
            is_category_suffix(area)
            or area[0] in STREET_TYPES | {"and", "of"}
            or not INSTITUTION_WORDS.isdisjoint(area)
        )
        # The rules for qualifiers apply to an exact name before a connective.
        is_qualifier = area[0] in CONNECTIVE_WORDS and "and" not in name
        if _may_be_area(area) and not (is_continuation or is_qualifier):
            yield name, area


def _may_be_area(words: NameKey) -> bool:
    return not any(word[0].isdecimal() for word in words) and "and" not in words[:-1]
