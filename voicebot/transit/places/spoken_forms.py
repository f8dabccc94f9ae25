"""The place names that ASR is biased toward, written as callers say them."""

from collections.abc import Sequence
from functools import lru_cache

from voicebot.transit.places.aliases import Alias, list_stop_names
from voicebot.transit.places.names import (
    DIRECTIONS,
    STATION_TYPES,
    STREET_TYPES,
    NameKey,
    build_normalized_key,
)
from voicebot.transit.places.spoken_names import format_spoken_name
from voicebot.transit.places.stop_clusters import ClusterKind, StopCluster

_MAX_LOCATION_COUNT = 2000

_format_spoken_name = lru_cache(maxsize=1 << 14)(format_spoken_name)


def build_spoken_key(name: str) -> NameKey:
    """Return the key of `name` as the bot says it. It differs for "PSU" or "SR 273"."""
    return build_normalized_key(_format_spoken_name(name))


def list_spoken_forms(clusters: Sequence[StopCluster], aliases: Sequence[Alias]) -> list[str]:
    """Return the names, then the streets and corners. The most important places come first."""
    indices = sorted(
        range(len(clusters)),
        key=lambda i: (clusters[i].kind is not ClusterKind.LISTED, -clusters[i].importance),
    )
    locations = [index for index in indices if clusters[index].kind is ClusterKind.LOCATION]
    excluded = set(locations[_MAX_LOCATION_COUNT:])
    order = {index: rank for rank, index in enumerate(indices) if index not in excluded}
    spoken_aliases = (
        alias for alias in aliases if alias.is_spoken and alias.cluster_index in order
    )
    forms = [
        _format_spoken_name(alias.text)
        for alias in sorted(spoken_aliases, key=lambda alias: order[alias.cluster_index])
    ]
    corners = []
    for name in (name for index in indices for name in list_stop_names(clusters[index])):
        full = [_format_spoken_name(part) for part in name.parts if not part.isdecimal()]
        short = list(map(_shorten_street, full))
        if name.is_corner or len(full) > 1:
            forms += (*full, *short)
        if len(name.parts) == 2 and len(full) == 2:
            corners += [" and ".join(short), " and ".join(short[::-1])]
            corners += [" at ".join(full)] if name.is_corner else []
    return list(filter(None, dict.fromkeys((*forms, *corners))))


def _shorten_street(spoken_name: str) -> str:
    """Remove the street type and direction: "North Negley Avenue" becomes "Negley"."""
    words = spoken_name.split()
    if len(words) > 2 and words[-1].lower() in DIRECTIONS:
        words.pop()
    if len(words) > 1 and words[-1].lower() in STREET_TYPES:
        words.pop()
    if len(words) > 1 and words[0].lower() in DIRECTIONS and words[1].lower() not in STATION_TYPES:
        words.pop(0)
    return " ".join(words)
