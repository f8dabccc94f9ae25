"""Lookup of the names that only entrances and headsigns have: "Museum of Science"."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from voicebot.transit.places.categories import CATEGORY_WORDS, INSTITUTION_WORDS, is_generic_name
from voicebot.transit.places.name_index import NameIndex
from voicebot.transit.places.names import (
    BOUND_WORDS,
    DIRECTIONS,
    FUNCTION_WORDS,
    STATION_TYPES,
    NameKey,
    build_normalized_key,
    format_display_name,
)
from voicebot.transit.places.place import FeedSummary, Stop
from voicebot.transit.places.stop_clusters import StopCluster
from voicebot.transit.places.stop_names import is_street_label, parse_stop_name
from voicebot.transit.places.street_index import GUESS_SCORE, Match
from voicebot.transit.places.word_expansion import list_synonymous_keys

_SEPARATOR_PATTERN = re.compile(r" [-\u2013] |[,;]")
_REMARK_PATTERN = re.compile(
    r"\([^)]*\)?| via .*|^.*\bto |(?: (?:express|limited|only|passageway|entrance|exit))+$", re.I
)
# A name with one of these words describes the station or the service, and not a place.
_OPERATIONAL_WORDS = BOUND_WORDS | {
    "buses", "busway", "drop", "elevator", "entrance", "entry", "escalator", "exit", "garage",
    "line", "lobby", "main", "mezzanine", "parking", "platform", "rail", "ramp", "service",
    "shuttle", "stairs", "track",
}  # fmt: skip
# "The Garden" may be one landmark, but a city has many libraries.
_NICKNAME_WORDS = CATEGORY_WORDS - INSTITUTION_WORDS
_MAX_TERMINAL_DISTANCE_M = 600
_MIN_TERMINAL_RUN_RATIO = 0.8
_MAX_MATCH_COUNT = 3


def list_signed_names(clusters: Sequence[StopCluster], feed: FeedSummary) -> list[tuple[str, int]]:
    """Return each name that its cluster's own name lacks, with the cluster's index."""
    indices = {stop.id: index for index, cluster in enumerate(clusters) for stop in cluster.stops}
    names = (
        *_iter_entrance_names(feed.unserved_stops, indices),
        *_iter_headsign_names(clusters, feed.terminal_run_counts, indices),
    )
    return [
        (name, index)
        for name, index in dict.fromkeys(names)
        if not set(build_normalized_key(name))
        <= set(build_normalized_key(clusters[index].place.name))
    ]


def _iter_entrance_names(
    stops: Sequence[Stop], indices: Mapping[str, int]
) -> Iterator[tuple[str, int]]:
    for stop in stops:
        if stop.parent_id and stop.parent_id in indices:
            yield from ((name, indices[stop.parent_id]) for name in _iter_place_names(stop.name))


def _iter_headsign_names(
    clusters: Sequence[StopCluster],
    run_counts: Mapping[tuple[str, str], int],
    indices: Mapping[str, int],
) -> Iterator[tuple[str, int]]:
    """Yield each headsign's names with their terminal, if nearly all their runs end near it."""
    counts_by_name: dict[str, Counter[int]] = defaultdict(Counter)
    for (headsign, stop_id), run_count in run_counts.items():
        for name in _iter_place_names(headsign) if stop_id in indices else ():
            counts_by_name[name][indices[stop_id]] += run_count
    for name, counts in counts_by_name.items():
        [(terminal, _)] = counts.most_common(1)
        nearby_count = sum(
            count
            for index, count in counts.items()
            if clusters[terminal].compute_distance(clusters[index]) <= _MAX_TERMINAL_DISTANCE_M
        )
        if nearby_count >= _MIN_TERMINAL_RUN_RATIO * counts.total():
            yield name, terminal


def _iter_place_names(text: str) -> Iterator[str]:
    """Yield the parts of `text` that are not streets, corners or operational notes."""
    for part in _SEPARATOR_PATTERN.split(format_display_name(text)):
        name = _REMARK_PATTERN.sub("", _REMARK_PATTERN.sub("", part).strip())
        key = build_normalized_key(name)
        if not key or not _OPERATIONAL_WORDS.isdisjoint(key) or re.search(r"\d", name):
            continue
        is_vague = len(key) == 1 and is_generic_name(key)
        if not (is_vague or is_street_label(name) or parse_stop_name(name).is_corner):
            yield name


class SignedNameIndex:
    def __init__(self, index: NameIndex) -> None:
        self._entries: dict[str, list[tuple[str, set[str], StopCluster]]] = defaultdict(list)
        for name, cluster in index.list_signed_names():
            key = build_normalized_key(name)
            if len(key) == 1 and name != cluster.locality and index.find_by_street(key):
                continue  # a street without its type
            words = _get_content_words(key)
            for word in words:
                self._entries[word].append((name, words, cluster))

    def match_name(self, key: NameKey, allows_omissions: bool) -> Match | None:
        """Return the stops whose signed name has the words of `key`, in any order, as a guess.

        With `allows_omissions` the name may have more words: "Navy Yard", "the Garden".
        """
        if len(key) == 1:
            allows_omissions &= key[0] in _NICKNAME_WORDS
        allows_omissions &= DIRECTIONS.isdisjoint(key)
        for words in filter(None, map(_get_content_words, list_synonymous_keys(key))):
            entries = self._entries.get(min(words), [])
            selected = [entry for entry in entries if words == entry[1]] or [
                entry for entry in entries if allows_omissions and words < entry[1]
            ]
            names = {cluster: name for name, _, cluster in selected}
            if 0 < len(names) <= _MAX_MATCH_COUNT:
                return Match(GUESS_SCORE, [_qualify_cluster(*item) for item in names.items()])
        return None


def _get_content_words(key: NameKey) -> set[str]:
    return set(key) - (FUNCTION_WORDS - {"and"}) - STATION_TYPES


def _qualify_cluster(cluster: StopCluster, name: str) -> StopCluster:
    """Return `cluster` with `name` in its place's name, so that a read-back relates the two."""
    own_name = cluster.place.name
    if not name.startswith(own_name):
        name = f"{own_name} {'in' if name == cluster.locality else 'near'} {name}"
    return replace(cluster, place=replace(cluster.place, name=name))
