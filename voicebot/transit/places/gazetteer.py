"""Lookup of a timetable's places by written or spoken name."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from voicebot.text.phonetics import PhoneticIndex
from voicebot.transit.places.categories import INSTITUTION_WORDS, is_generic_name
from voicebot.transit.places.fuzzy_matcher import FuzzyNameMatcher, build_phonetic_index
from voicebot.transit.places.locations import LocationSource
from voicebot.transit.places.name_index import MAX_NAME_WORDS, NameIndex
from voicebot.transit.places.name_tables import NameTables, build_name_tables
from voicebot.transit.places.names import (
    NameKey,
    build_name_key,
    build_normalized_key,
    format_display_name,
)
from voicebot.transit.places.place import Place, PlaceMatch, Stop
from voicebot.transit.places.qualifiers import select_clusters
from voicebot.transit.places.ranking import rank_matches
from voicebot.transit.places.signed_names import SignedNameIndex
from voicebot.transit.places.spoken_names import NamePronouncer, format_spoken_name
from voicebot.transit.places.stop_clusters import ClusterKind, StopCluster
from voicebot.transit.places.stop_codes import StopCodeIndex, extract_stop_code
from voicebot.transit.places.stop_names import extract_place_name, parse_stop_name
from voicebot.transit.places.street_index import GUESS_SCORE, Match

_QUALIFIER_MARKERS = {"in", "on", "near", "by"}
_NON_STATION_WORDS = (
    _QUALIFIER_MARKERS | INSTITUTION_WORDS | {"ferry", "station", "stop", "terminal"}
)
_INTERSECTION_PATTERN = re.compile(" (?:and|at) ")


class Gazetteer:
    def __init__(
        self,
        stops: Sequence[Stop],
        places_file: Path | None = None,
        tables: NameTables | None = None,
        locations: LocationSource | None = None,
    ) -> None:
        """Index `stops` and `places_file`, or reuse `tables` built earlier from the same inputs."""
        self._stops = {stop.id: stop for stop in stops}
        self._tables = tables or build_name_tables(stops, places_file, locations=locations)
        self.index = NameIndex(self._tables["index"], locations)
        self._spoken_forms = tuple(self._tables["spoken_forms"])
        self._get_phonetic_index = cache(self._build_phonetic_index)

    @cached_property
    def places(self) -> tuple[Place, ...]:
        return tuple(dict.fromkeys(cluster.place for cluster in self.index.clusters))

    def warm_up_matcher(self) -> None:
        """Build the fuzzy matcher now, so that its first use does not delay a turn."""
        self._fuzzy_matcher.find_matches(("bus",))
        self._signed_names.match_name(("bus",), allows_omissions=False)

    def find_places(self, text: str) -> tuple[PlaceMatch, ...]:
        """Return the places that match `text`, best first. `stop:ID` selects a single stop."""
        if text.strip().lower().startswith("stop:"):
            stop = self._stops.get(text.partition(":")[2].strip())
            if stop is None:
                return ()
            return (PlaceMatch(Place(format_display_name(stop.name), (stop.id,)), 1.0),)
        if (code := extract_stop_code(text)) and (code_matches := self.find_by_code(code)):
            return code_matches
        key = build_normalized_key(text)
        if not 0 < len(key) <= MAX_NAME_WORDS:
            return ()
        # The text may be a full stop name, with a platform or side-of-street suffix.
        match = self.index.match_exactly(build_name_key(text)) or self.index.match_exactly(
            build_name_key(extract_place_name(format_display_name(text)))
        )
        is_name = bool(self.index.find_by_name(key))
        if match and not is_name:  # a station outranks the street "Mass Ave"
            match = self._fuzzy_matcher.match_rewritten_name(key) or match
        matches = [match] if match else self._fuzzy_matcher.find_matches(key)
        # "The Garden" is a landmark rather than Garden St.
        is_generic = not is_name and is_generic_name(key) and len(key) == 1
        if is_generic or all(match.score <= GUESS_SCORE for match in matches):
            signed = self._signed_names.match_name(key, allows_omissions=is_generic or not match)
            matches = [signed] if signed else matches
        return rank_matches([_rename_after_line(match, key) for match in matches])

    def is_known_name(self, text: str) -> bool:
        """Return whether `text` names a place or a street with no misspelled or unknown word."""
        key = build_normalized_key(text)
        if not 0 < len(key) <= MAX_NAME_WORDS:
            return False
        if self.index.match_exactly(build_name_key(text)):
            return True
        matches = self._fuzzy_matcher.find_paraphrase_matches(key)
        return any(match.score > GUESS_SCORE for match in matches)

    def select_places(self, places: Sequence[Place], text: str) -> list[Place]:
        """Return the `places` that suit a `text` such as "the one in Quincy" or "the Q train"."""
        key = build_normalized_key(text)[-MAX_NAME_WORDS:]
        start = next((i + 1 for i, word in enumerate(key) if word in _QUALIFIER_MARKERS), 0)
        connective, key = key[start - 1] if start else "", key[start:]
        is_town = "".join(key) in self.index.towns
        is_station = any(cluster.is_station for cluster in self.index.find_by_name(key))
        if not key or (is_station and not (connective or is_town)):  # a new place, not a qualifier
            return []
        by_name = self._clusters_by_name
        clusters = [by_name[place.name] for place in places if place.name in by_name]
        selected = select_clusters(self.index, clusters, connective or "in", key).clusters
        selected = selected or select_clusters(self.index, clusters, "on", key).clusters
        names = {cluster.place.name for cluster in selected}
        return [place for place in places if place.name in names]

    def is_unmarked_station(self, place: Place) -> bool:
        """Return whether `place` is a station whose name alone, like "Fenway", does not say so."""
        cluster, name = self._clusters_by_name.get(place.name), parse_stop_name(place.name)
        if not (cluster and cluster.is_station) or name.is_hub or name.is_corner:
            return False
        words = build_normalized_key(" ".join((place.name, *cluster.routes[:1])))
        return _NON_STATION_WORDS.isdisjoint(words)

    def get_outlying_town(self, place: Place) -> str:
        """Return the town of a street stop outside the feed's main town, unless its name has it."""
        cluster = self._clusters_by_name.get(place.name)
        town = cluster.locality if cluster and cluster.kind is ClusterKind.STOP else ""
        # Some feeds truncate their towns, so only words that occur in stop names are spoken.
        is_intact = all(word in self.index.word_counts for word in build_normalized_key(town))
        is_outlying = town != self.index.main_town and f" in {town}" not in place.name
        return town if is_intact and is_outlying else ""

    def find_nearby_station(self, place: Place) -> Place | None:
        """Return the nearest station within NEARBY_RADIUS_M of a street stop."""
        cluster = self._clusters_by_name.get(place.name)
        if not cluster or cluster.kind is not ClusterKind.STOP or " near " in place.name:
            return None
        stations = (item for item in self.index.clusters if item.is_station)
        nearest = min(stations, key=cluster.compute_distance, default=None)
        return nearest.place if nearest and nearest.is_near(cluster) else None

    def find_by_code(self, code: str) -> tuple[PlaceMatch, ...]:
        """Return the stop with `code` on its pole, or several if unrelated stops share it."""
        places = self._codes.find_places(code)
        return tuple(PlaceMatch(place, 1 / len(places)) for place in places)

    def get_spoken_forms(self) -> tuple[str, ...]:
        """Return all spoken forms of the names, such as "Forbes and Murray" or "Forbes Avenue"."""
        return self._spoken_forms

    def find_phonetic_matches(self, text: str, limit: int) -> list[str]:
        """Return the `limit` spoken forms that are phonetically nearest to `text`."""
        key = build_name_key(text)[:MAX_NAME_WORDS]
        # Most spoken forms are intersections, so they are searched only if `text` names one.
        forms, phonetic_index = self._get_phonetic_index(with_intersections="and" in key)
        return [forms[index] for index, _ in phonetic_index.find_nearest(" ".join(key), limit)]

    def apply_pronunciations(self, text: str) -> str:
        """Return `text` with each name replaced by its pronunciation from the places file."""
        if not self._pronunciations:
            return text
        return self._pronunciation_pattern.sub(
            lambda match: self._pronunciations.get(match[0].lower(), match[0]), text
        )

    def format_tts_name(self, name: str) -> str:
        """Return the synthesizer's text for the name of a stop or place, or for a headsign."""
        return self._pronouncer.format_tts_name(name)

    def has_custom_pronunciation(self, name: str) -> bool:
        """Return whether the places file or tts_stop_name overrides the rules for `name`."""
        return self._pronouncer.has_custom_pronunciation(name)

    @cached_property
    def _pronouncer(self) -> NamePronouncer:
        return NamePronouncer(self._stops.values(), self.apply_pronunciations)

    @cached_property
    def _codes(self) -> StopCodeIndex:
        return StopCodeIndex(list(self._stops.values()))

    @cached_property
    def _fuzzy_matcher(self) -> FuzzyNameMatcher:
        return FuzzyNameMatcher(self.index)

    @cached_property
    def _signed_names(self) -> SignedNameIndex:
        return SignedNameIndex(self.index)

    @cached_property
    def _clusters_by_name(self) -> dict[str, StopCluster]:
        return {cluster.place.name: cluster for cluster in self.index.clusters}

    def _build_phonetic_index(self, with_intersections: bool) -> tuple[list[str], PhoneticIndex]:
        forms = [
            form
            for form in self._spoken_forms
            if with_intersections or not _INTERSECTION_PATTERN.search(form)
        ]
        return forms, build_phonetic_index(map(build_name_key, forms))

    @cached_property
    def _pronunciations(self) -> dict[str, str]:
        entries = self._tables["pronunciations"].items()
        return {
            form.lower(): pronunciation
            for name, pronunciation in entries
            for form in (format_spoken_name(name), name)
        }

    @cached_property
    def _pronunciation_pattern(self) -> re.Pattern[str]:
        names = sorted(self._pronunciations, key=len, reverse=True)
        return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)", re.IGNORECASE)


def _rename_after_line(match: Match, key: NameKey) -> Match:
    """Return `match` with its station "86 St on the 6" named after the line that ends `key`."""
    if "on" not in key or len(match.clusters) != 1:
        return match
    [cluster], line = match.clusters, key[key.index("on") + 1 :]
    name, separator, _ = cluster.place.name.partition(" on the ")
    for route in cluster.routes if separator else ():
        if build_normalized_key(route) in (line, line[:-1]):
            place = replace(cluster.place, name=name + separator + route)
            return Match(match.score, [replace(cluster, place=place)])
    return match
