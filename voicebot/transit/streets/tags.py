"""The meaning of OpenStreetMap tags for a pedestrian."""

import re
from typing import Protocol

from voicebot.text.normalization import normalize_line

MAX_NAME_LENGTH = 200
MAJOR_IMPORTANCE = 3.0  # other landmarks have 1
# A line from one bank to the other crosses one centre line or two shorelines.
SHORELINE_WEIGHT, CENTRE_LINE_WEIGHT = 1, 2

_PATH_TYPES = {"bridleway", "corridor", "cycleway", "footway", "path", "platform", "steps", "track"}
_STREET_TYPES = {
    "living_street", "pedestrian", "primary", "primary_link", "residential", "road", "secondary",
    "secondary_link", "service", "tertiary", "tertiary_link", "trunk", "trunk_link", "unclassified",
}  # fmt: skip
_UNBUILT_TYPES = {"abandoned", "construction", "proposed", "razed"}
_ALLOWED_VALUES = {"yes", "designated", "permissive", "official", "destination"}
_FORBIDDEN_VALUES = {"no", "private", "military", "bus", "psv", "emergency"}
_AREA_TYPES = {
    "borough", "city", "hamlet", "neighbourhood", "quarter", "suburb", "town", "village",
}  # fmt: skip
_LANDMARK_KEYS = (
    "amenity", "shop", "tourism", "leisure", "healthcare", "office", "historic", "craft",
    "building", "addr:housenumber",
)  # fmt: skip
_LANDMARK_VALUES = {
    "aeroway": {"aerodrome", "terminal"},
    "landuse": {"cemetery", "commercial", "recreation_ground", "residential", "retail"},
    "man_made": {"lighthouse", "pier", "tower"},
    "natural": {"beach", "wood"},
    "place": {"island", "locality", "square"},
    "railway": {"station"},
}
_STREET_FURNITURE = {
    "atm", "bench", "bicycle_parking", "bicycle_rental", "car_sharing", "charging_station",
    "drinking_water", "emergency_phone", "information", "parking_entrance", "post_box",
    "recycling", "shelter", "telephone", "toilets", "vending_machine", "waste_basket",
}  # fmt: skip
_MAJOR_LANDMARKS = {
    "aerodrome", "aquarium", "attraction", "college", "conference_centre", "hospital", "mall",
    "museum", "stadium", "station", "theme_park", "townhall", "university", "zoo",
}  # fmt: skip
_NAME_KEYS = ("name:en", "name", "short_name", "alt_name", "official_name", "loc_name", "old_name")
_HOUSE_NUMBER_PATTERN = re.compile(r"\s*#?([0-9]{1,6})(?![0-9])(?:\s*-\s*([0-9]{1,6})(?![0-9]))?")
_MAX_HOUSE_NUMBER_RANGE = 100


class Tags(Protocol):
    def get(self, key: str, /) -> str | None: ...


def is_walkable(tags: Tags) -> bool:
    """Return whether the public may walk along a way. The `foot` tag overrides all others."""
    highway = tags.get("highway")
    if highway is None or highway in _UNBUILT_TYPES or is_closed_to_pedestrians(tags):
        return False
    return tags.get("foot") in _ALLOWED_VALUES or (
        (highway in _STREET_TYPES or highway in _PATH_TYPES) and tags.get("motorroad") != "yes"
    )


def is_closed_to_pedestrians(tags: Tags) -> bool:
    return (tags.get("foot") or tags.get("access")) in _FORBIDDEN_VALUES


def is_grade_separated(tags: Tags) -> bool:
    """Return whether a way is a bridge or a tunnel, which is entered only at its ends."""
    return tags.get("bridge") not in (None, "no") or tags.get("tunnel") == "yes"


def get_street_name(tags: Tags) -> str:
    """Return the name of a way that forms named intersections, or an empty string."""
    name = tags.get("name")
    return clean_name(name) if name and tags.get("highway") in _STREET_TYPES else ""


def get_water_weight(tags: Tags) -> int:
    """Return SHORELINE_WEIGHT, CENTRE_LINE_WEIGHT, or 0 for anything but open water."""
    waterway = tags.get("waterway")
    if waterway in ("river", "canal"):
        return CENTRE_LINE_WEIGHT if tags.get("tunnel") in (None, "no") else 0
    is_shoreline = waterway == "riverbank" or tags.get("natural") in ("water", "coastline")
    return SHORELINE_WEIGHT if is_shoreline else 0


def is_named_area(tags: Tags) -> bool:
    """Return whether the tags describe a neighbourhood or a town."""
    return tags.get("place") in _AREA_TYPES or (
        tags.get("boundary") == "administrative" and tags.get("admin_level") in ("9", "10")
    )


def get_importance(tags: Tags) -> float:
    """Return the weight of a landmark among others of its name, or 0 if it is no landmark."""
    values = [value for key in _LANDMARK_KEYS if (value := tags.get(key))]
    values += [
        value for key, kinds in _LANDMARK_VALUES.items() if (value := tags.get(key)) in kinds
    ]
    if is_named_area(tags):
        return MAJOR_IMPORTANCE
    if not values or values[0] in _STREET_FURNITURE:
        return 0.0
    is_major = tags.get("wikidata") or tags.get("wikipedia") or values[0] in _MAJOR_LANDMARKS
    return MAJOR_IMPORTANCE if is_major else 1.0


def list_names(tags: Tags) -> tuple[str, ...]:
    """Return the distinct names of a landmark, with the English one first."""
    names = (clean_name(name) for key in _NAME_KEYS for name in (tags.get(key) or "").split(";"))
    return tuple(dict.fromkeys(name for name in names if any(map(str.isalpha, name))))


def clean_name(name: str) -> str:
    return normalize_line(name)[:MAX_NAME_LENGTH]


def parse_house_numbers(text: str) -> list[int]:
    """Return the numbers of an addr:housenumber value, without letter suffixes.

    "10-14" is a range, "37-10" is 3710 as in Queens, and "2-1055" is unit 2 of 1055.
    """
    numbers = []
    for match in filter(None, map(_HOUSE_NUMBER_PATTERN.match, re.split("[;,]", text))):
        first, second = match[1], match[2] or match[1]
        if 0 <= int(second) - int(first) <= _MAX_HOUSE_NUMBER_RANGE and second[0] != "0":
            numbers += sorted({int(first), int(second)})
        else:
            numbers.append(int(first + second if len(second) == 2 else second))
    return numbers
