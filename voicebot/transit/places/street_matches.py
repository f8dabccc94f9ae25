"""Scoring of a street's name without a cross street, which may be the name of another place."""

from voicebot.transit.places.categories import CATEGORY_WORDS, is_generic_name
from voicebot.transit.places.names import NameKey
from voicebot.transit.places.stop_clusters import STATION_RADIUS_M
from voicebot.transit.places.street_index import GUESS_SCORE, Match, StreetIndex
from voicebot.transit.places.street_names import parse_street


def match_street_alone(streets: StreetIndex, key: NameKey, main_town: str) -> Match | None:
    """Return the stops on the street `key`, as a guess if a single one would be chosen unasked.

    Neighbourhoods share their names with minor streets elsewhere: "Beacon Hill", "the Pearl".
    """
    if not (match := streets.match_street(key)):
        return None
    spoken, clusters = parse_street(key), match.clusters
    stored = [item for cluster in clusters for item in cluster.streets if item.base == spoken.base]
    is_outlying = bool(main_town) and all(item.locality not in (main_town, "") for item in clusters)
    is_one_place = all(
        clusters[0].compute_distance(item) <= STATION_RADIUS_M for item in clusters[1:]
    )
    directions = {street.direction for street in stored}
    has_other_direction = bool(stored and spoken.direction) and spoken.direction not in directions
    is_shortened = False
    if stored and not (spoken.type or spoken.base[0].isdecimal()):
        if has_other_direction:
            return None  # "East Boston" is not Boston Ave
        is_shortened = all(
            street.type or (street.direction and not spoken.direction) for street in stored
        )
        is_side_street = all(cluster.streets[0].base != spoken.base for cluster in clusters)
        if len(key) == 1 and is_side_street and is_outlying and not is_one_place:
            return None
    is_landmark = not (spoken.type or CATEGORY_WORDS.isdisjoint(key) or is_generic_name(key))
    is_doubtful = is_shortened or has_other_direction or (is_outlying and not is_landmark)
    return Match(GUESS_SCORE, clusters) if is_one_place and is_doubtful else match
