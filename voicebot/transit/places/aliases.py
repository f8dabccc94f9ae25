"""Generation of the names by which callers know a stop cluster, each with a rank."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from enum import IntEnum
from typing import NamedTuple

from voicebot.transit.places.initialisms import is_initialism
from voicebot.transit.places.names import (
    DIRECTIONS,
    STREET_TYPES,
    build_initials,
    build_normalized_key,
    format_display_name,
)
from voicebot.transit.places.stop_clusters import ClusterKind, StopCluster
from voicebot.transit.places.stop_names import (
    StopName,
    is_street_label,
    iter_shortened_names,
    parse_stop_name,
    strip_trailing_words,
)
from voicebot.transit.places.street_names import parse_street

# Words that callers omit from the end of a station's name: "Hynes Convention Center".
_DESCRIPTORS = STREET_TYPES | DIRECTIONS | {
    "area", "central", "center", "college", "convention", "corner", "crossing", "depot", "district",
    "ferry", "hospital", "junction", "mall", "medical", "park", "passenger", "plaza", "square",
    "town", "university", "village",
}  # fmt: skip
# Without one of these, a name may be that of a district or an institution: "Queens" Plaza.
_REQUIRED_DESCRIPTORS = {"mall", "park", "plaza"}
_SCHOOL_WORDS = {"university", "college"}
_ACRONYM_PATTERN = re.compile(r"\b[A-Z]{3,5}\b(?![ -]*\d)")
_MIN_INITIALISM_LENGTH = 3
_MAX_SPOKEN_WORDS = 5
_MAX_CLUSTERS_PER_ACRONYM = 12
_MIN_COMPETING_STOP_COUNT = 3


class Rank(IntEnum):
    """The precedence of an alias. A name selects the clusters that have it at the highest rank."""

    GUESS = 0  # the words also suit other places, so the caller must confirm
    SHORT_STOP_NAME = 1
    INITIALS = 2
    LOCATION_NAME = 3
    SHORT_STATION_NAME = 4
    STATION_LABEL = 5
    STOP_NAME = 6
    STATION_NAME = 7
    AIRPORT_TERMINALS = 8  # a station named after the airport may be a shuttle ride from them
    LISTED_ALIAS = 9
    LISTED_NAME = 10


class Alias(NamedTuple):
    text: str
    rank: Rank
    cluster_index: int
    is_spoken: bool = True  # false if too few callers say it to bias ASR toward it


def list_stop_names(cluster: StopCluster) -> list[StopName]:
    """Return the names of the cluster's stops, without those of platforms that are not corners."""
    names = (
        name
        for stop in cluster.stops
        for name in map(parse_stop_name, (stop.name, *stop.other_names))
        if name.is_corner or stop.parent_id not in cluster.place.stop_ids
    )
    return list(dict.fromkeys(names))


class AliasGenerator:
    def __init__(self, clusters: Sequence[StopCluster], station_words: Set[str]) -> None:
        self._clusters = clusters
        self._station_words = station_words
        self._names = list(map(list_stop_names, clusters))
        self._indices_by_word: dict[str, set[int]] = defaultdict(set)
        for index, names in enumerate(self._names):
            for word in {word for name in names for word in build_normalized_key(name.text)}:
                self._indices_by_word[word].add(index)

    def generate_aliases(self) -> Iterator[Alias]:
        for index, cluster in enumerate(self._clusters):
            if cluster.kind is ClusterKind.LISTED:
                yield Alias(cluster.place.name, Rank.LISTED_NAME, index)
                yield from (Alias(text, Rank.LISTED_ALIAS, index) for text in cluster.aliases)
                continue
            yield from self._iter_full_names(index)
            names = (
                name for name in self._names[index] if cluster.is_station or not name.is_corner
            )
            for name in names:
                if cluster.is_station:
                    yield from self._iter_station_labels(name, index)
                else:
                    yield from self._iter_short_stop_names(name, index)
        yield from self._iter_acronyms()

    def _iter_full_names(self, index: int) -> Iterator[Alias]:
        cluster = self._clusters[index]
        rank = Rank.STATION_NAME if cluster.is_station else Rank.STOP_NAME
        for name in (parse_stop_name(cluster.place.name), *self._names[index]):
            if not name.is_corner:
                is_short = len(build_normalized_key(name.text)) <= _MAX_SPOKEN_WORDS
                yield Alias(name.text, rank, index, is_spoken=is_short or not name.labels[1:])
            elif name.parts[2:] or "and" not in build_normalized_key(name.text):
                # The street index has all other corners.
                yield Alias(name.text, rank, index, is_spoken=False)
        own_name = parse_stop_name(cluster.place.name)
        if cluster.is_station and len(own_name.parts) == 1 and own_name not in self._names[index]:
            text = strip_trailing_words(own_name.text, self._station_words)
            yield Alias(text, Rank.STATION_LABEL, index)
        for stop in cluster.stops:
            name, display_name = parse_stop_name(stop.name), format_display_name(stop.name)
            is_new = name.text != display_name or name not in self._names[index]
            if is_new and self._is_distinctive(display_name):
                yield Alias(display_name, rank, index, is_spoken=False)

    def _is_distinctive(self, text: str) -> bool:
        generic_words = self._station_words | {"platform", "track", "bay", "gate", "stand"}
        return any(
            len(word) > 1 and not word.isdecimal() and word not in generic_words
            for word in build_normalized_key(text)
        )

    def _iter_short_stop_names(self, name: StopName, index: int) -> Iterator[Alias]:
        for text in iter_shortened_names(name.text, self._station_words):
            yield Alias(text, Rank.SHORT_STOP_NAME, index)
        yield from self._iter_initials(name.text, index)

    def _iter_station_labels(self, name: StopName, index: int) -> Iterator[Alias]:
        platform_names = (stop.name for stop in self._clusters[index].stops if stop.parent_id)
        if name.is_corner and not name.is_hub and name in map(parse_stop_name, platform_names):
            return
        annotations = () if name.is_corner else filter(is_street_label, name.annotations)
        for label in filter(self._is_distinctive, (*name.labels, *annotations)):
            texts = [label, *iter_shortened_names(label, self._station_words)]
            core = texts[-1]
            street = parse_street(build_normalized_key(core))
            # "Atlantic Av" means "Atlantic Av - Barclays Ctr" as much as it means "Atlantic Av".
            is_verbatim = f"{label} " in f"{name.text} "  # unlike in "Bedford - Nostrand Avs"
            is_street = bool(street.type) and (is_verbatim or street.name[0].isdecimal())
            if name.is_corner and len(name.parts) == 2 and texts[1:]:  # "5th & Oak Station"
                yield from self._rank_short_name(texts.pop(), index)
            rank = Rank.STATION_NAME if is_street else Rank.STATION_LABEL
            if name.is_corner and label in name.parts[:2] and is_street_label(core):
                # "82nd & 82nd Ave Station" is a stop outside that station.
                texts, rank = [core], Rank.GUESS
            yield from (Alias(text, rank, index, text in (label, core)) for text in texts)
            short_names = [core, *iter_shortened_names(core, _DESCRIPTORS)]
            if is_street_label(core) and street.direction:
                short_names += [text.partition(" ")[2] for text in short_names]
            for text in short_names[1:]:
                omitted_words = set(build_normalized_key(core)) - set(build_normalized_key(text))
                yield from self._rank_short_name(text, index, omitted_words)
            for text in () if is_street_label(core) else short_names:
                yield from self._iter_initials(text, index)

    def _rank_short_name(
        self, text: str, index: int, omitted_words: Set[str] = frozenset()
    ) -> Iterator[Alias]:
        """Yield `text`, as a guess if its words also name a distant station or many stops."""
        key, cluster = build_normalized_key(text), self._clusters[index]
        if not key or "".join(key).isdecimal() or set(key) <= _DESCRIPTORS:
            return
        indices = set.intersection(*(self._indices_by_word[word] for word in key))
        distant = [i for i in sorted(indices) if not cluster.is_near(self._clusters[i])]
        stations = [
            i
            for i in distant
            if self._clusters[i].is_station
            and set(key) <= set(build_normalized_key(self._clusters[i].place.name))
        ]
        distant_importance = sum(self._clusters[i].importance for i in distant)
        is_dominant = omitted_words == {"square"} and cluster.importance > distant_importance
        has_competitors = len(distant) >= _MIN_COMPETING_STOP_COUNT and not is_dominant
        if stations or has_competitors or omitted_words & _REQUIRED_DESCRIPTORS:
            yield from (Alias(text, Rank.GUESS, i) for i in (index, *stations))
        else:
            yield Alias(text, Rank.SHORT_STATION_NAME, index)

    def _iter_initials(self, text: str, index: int) -> Iterator[Alias]:
        """Yield "MFA" for Museum of Fine Arts, and "BU East" for Boston University East."""
        words = build_normalized_key(text)
        if not all(map(str.isalpha, words)) or STREET_TYPES.intersection(words):
            return
        for end in range(2, len(words) + 1):
            initials = build_initials(words[:end])
            is_school = words[end - 1] in _SCHOOL_WORDS and len(initials) > 1
            is_whole = end == len(words) and len(initials) >= _MIN_INITIALISM_LENGTH
            if (is_school or is_whole) and is_initialism(initials):
                yield Alias(
                    " ".join((initials.upper(), *words[end:])), Rank.INITIALS, index, is_school
                )

    def _iter_acronyms(self) -> Iterator[Alias]:
        """Yield "PSU" for each cluster whose name has it, unless it is a street or a brand."""
        indices_by_acronym: dict[str, dict[int, None]] = defaultdict(dict)
        for index, names in enumerate(self._names):
            for part in (part for name in names for part in name.parts):
                if not is_street_label(part):
                    part = strip_trailing_words(part, self._station_words)
                    for acronym in _ACRONYM_PATTERN.findall(part):
                        indices_by_acronym[acronym][index] = None
        for acronym, indices in indices_by_acronym.items():
            word = acronym.lower()
            is_street = len(self._indices_by_word[word]) > _MAX_CLUSTERS_PER_ACRONYM
            if not is_street and word not in self._station_words:
                yield from (Alias(acronym, Rank.INITIALS, index) for index in indices)
