"""Matching of a name that has more or fewer words than the feed's."""

from collections.abc import Iterator

from voicebot.transit.places.categories import CATEGORY_WORDS, INSTITUTION_WORDS, is_generic_name
from voicebot.transit.places.name_index import NameIndex
from voicebot.transit.places.names import (
    DIRECTIONS,
    STATION_TYPES,
    STREET_TYPES,
    NameKey,
    build_normalized_key,
    strip_type_suffix,
)
from voicebot.transit.places.stop_clusters import ClusterKind, StopCluster
from voicebot.transit.places.street_index import GUESS_SCORE, Match
from voicebot.transit.places.street_names import parse_street

AREA_SUFFIXES = STATION_TYPES | {"area", "neighborhood", "neighbourhood", "borough", "township"}
_OPTIONAL_SUFFIX_SCORE = 0.8
_TRUNCATED_NAME_SCORE = 0.75
_EXTRA_SUFFIX_SCORE = 0.35
_EXTRA_PREFIX_SCORE = 0.3
_MAX_STATE_CODE_LENGTH = 2
_MIN_INNER_NAME_LENGTH = 6


def iter_partial_matches(index: NameIndex, key: NameKey) -> Iterator[Match]:
    """Yield matches for a truncated name or one with extra words: "Ross Park", "Verona PA"."""
    for end in range(len(key) - 1, 0, -1):
        if index.find_by_name(key[:end]) and (match := index.match_exactly(key[:end])):
            yield _match_extra_suffix(index, match, key[:end], key[end:])
            break
    if len(key) > 1:  # "St Vincent's" is the start of "St Vincent Hospital"
        singular_key = (*key[:-1], key[-1].removesuffix("s"))
        clusters = index.find_by_prefix(key) or index.find_by_prefix(singular_key)
        yield Match(GUESS_SCORE if is_generic_name(key) else _TRUNCATED_NAME_SCORE, clusters)
    for start in range(1, len(key)):
        name = key[start:]
        if len("".join(name)) >= _MIN_INNER_NAME_LENGTH and (clusters := index.find_by_name(name)):
            allowed = [item for item in clusters if _allows_prefix(item, key[:start], name)]
            yield Match(_EXTRA_PREFIX_SCORE, allowed)
            break
    street = parse_street(key)
    if street.type and not index.find_by_name((street.base,)):
        yield Match(GUESS_SCORE, index.find_by_street((street.base,)))


def _match_extra_suffix(index: NameIndex, match: Match, name: NameKey, suffix: NameKey) -> Match:
    """Return the part of `match`, the match for `name`, that `suffix` does not contradict."""
    if any(word[0].isdecimal() and not word.isdecimal() for word in suffix):
        return Match(0, [])  # "Harlem 125th" is not Harlem - 148 St
    if len("".join(suffix)) <= _MAX_STATE_CODE_LENGTH or AREA_SUFFIXES.issuperset(suffix):
        return Match(min(match.score, _OPTIONAL_SUFFIX_SCORE), match.clusters)
    is_listed = match.clusters[0].kind is ClusterKind.LISTED
    is_city = len(suffix) == 1 and strip_type_suffix(name + suffix) == name + suffix
    # If the feed has towns, the index has the name of its own downtown.
    if name == ("downtown",) and is_city and not index.find_by_name(suffix):
        if is_listed:
            return Match(min(match.score, _OPTIONAL_SUFFIX_SCORE), match.clusters)
        return Match(GUESS_SCORE, [] if index.towns else match.clusters)
    if all(" ".join(name).upper() in cluster.place.name for cluster in match.clusters):
        # An initialism's other words name one of its sites, which the feed may lack.
        is_choice = len(match.clusters) > 1 and CATEGORY_WORDS.issuperset(suffix)
        return Match(GUESS_SCORE, match.clusters if is_choice or is_listed else [])
    if "".join(suffix) in index.towns:  # the place is not in that town
        return Match(0, [])
    is_full_name = match.score == 1 and "".join(name) not in index.towns
    if not INSTITUTION_WORDS.isdisjoint(suffix) or not (is_full_name or is_listed):
        return Match(0, [])
    clusters = [cluster for cluster in match.clusters if _allows_suffix(cluster, name, suffix)]
    return Match(min(match.score, _EXTRA_SUFFIX_SCORE), clusters)


def _allows_suffix(cluster: StopCluster, name: NameKey, suffix: NameKey) -> bool:
    """Return False for "Quincy" "Market" if `cluster` is Quincy Center, a different category."""
    if cluster.kind is ClusterKind.LISTED:
        return True
    omitted_words = set(build_normalized_key(cluster.place.name)) - {*name, *suffix}
    is_contradicted = CATEGORY_WORDS.intersection(suffix) and omitted_words & CATEGORY_WORDS
    return not (is_contradicted or "and" in suffix or is_generic_name(name))


def _allows_prefix(cluster: StopCluster, prefix: NameKey, name: NameKey) -> bool:
    """Return whether `prefix` may be noise, and not part of another name: "Newark" "Airport"."""
    if is_generic_name(name):
        return False
    if cluster.kind is ClusterKind.LISTED:
        return True
    is_modifier = prefix[-1] in DIRECTIONS | CATEGORY_WORDS | {"and", "of"}
    is_full_name = name == build_normalized_key(cluster.place.name)[: len(name)]
    return is_full_name and not is_modifier and name[-1] not in STREET_TYPES
