"""The names that riders use for a line, its vehicle and its direction, from the feed's fields."""

import re

from voicebot.transit.places.names import STREET_TYPES, canonicalize_word, format_display_name
from voicebot.transit.route import Route, Vehicle

_NOUN_KEYS = {
    Vehicle.BUS: "bus",
    Vehicle.TROLLEYBUS: "bus",
    Vehicle.SUBWAY: "train",
    Vehicle.RAIL: "train",
    Vehicle.FERRY: "ferry",
    Vehicle.CABLE_TRAM: "cable_car",
    Vehicle.AERIAL_LIFT: "aerial_lift",
    Vehicle.FUNICULAR: "funicular",
    Vehicle.MONORAIL: "monorail",
    Vehicle.OTHER: "other",
}
# By noun key, the words with which a line's name already states its vehicle.
_VEHICLE_WORDS = {
    "bus": r"\w*bus|coach|trolley",
    "train": "train|rail|railway|railroad|subway",
    "streetcar": "streetcar",
    "trolley": "trolley",
    "tram": "tram|tramway",
    "ferry": "ferry|boat|taxi|seabus",
    "cable_car": "cable ?car",
    "aerial_lift": "tram|tramway|gondola|lift|cable ?car",
    "funicular": "funicular|incline",
    "monorail": "monorail",
    "other": "service",
}
_STREETCAR_COUNTRIES = ("US", "CA")
_MAX_LINE_NAME_WORDS = 4
_NAME_SEPARATOR = re.compile(r" [-\u2013\u2014] | to ")
_COLOR_LINE = re.compile(
    r"\b(?:blue|brown|gold|green|orange|pink|purple|red|silver|yellow) line\b", re.IGNORECASE
)
_BEARING = r"(?:in|out|north|south|east|west) ?bound|(?:counter|anti)?-?clockwise"
_BEARING_ONLY = re.compile(rf"{_BEARING}|north|south|east|west|uptown", re.IGNORECASE)
_BEARING_PREFIX = re.compile(rf"^(?:{_BEARING})\s*[-:]\s*(?=\w)", re.IGNORECASE)
_THROUGH_TO = re.compile(r"^(?:.*[ -])?(?:to|towards?):? (?=\w)", re.IGNORECASE)
_QUALIFIER = re.compile(r"[ ,-]+via .*|\s*\([^)]*\)|[ -]+(?:express|limited|only)$", re.IGNORECASE)
_NO_DESTINATION = re.compile(r"(?:not in|out of) service|drop.?off only", re.IGNORECASE)


def select_vehicle_noun(route: Route, country_code: str) -> str:
    """Return the key in the prompts' [vehicle] section for the vehicles of `route`."""
    if route.vehicle is not Vehicle.TRAM:
        return _NOUN_KEYS[route.vehicle]
    names = f"{route.name} {route.long_name}"
    for key in ("streetcar", "trolley", "tram", "train"):
        if has_vehicle_word(names, key):
            return key
    if country_code not in _STREETCAR_COUNTRIES:
        return "tram"
    # In North America, a light rail line has a colour or a letter, and a streetcar a number.
    return "streetcar" if route.name.isdecimal() and not _has_word(names, "line") else "train"


def has_vehicle_word(name: str, noun_key: str) -> bool:
    return _has_word(name, _VEHICLE_WORDS[noun_key])


def select_line_name(route: Route, noun_key: str) -> str:
    """Return the name that riders use: "Green Line B" for the tram B, but "15" for a bus."""
    long_name = _NAME_SEPARATOR.split(route.long_name)[0]
    is_named_line = (
        noun_key != "bus"
        and len(long_name.split()) <= _MAX_LINE_NAME_WORDS
        and (_has_word(long_name, "line") or has_vehicle_word(long_name, noun_key))
    )
    name = long_name if is_named_line and route.name != route.long_name else route.name
    if _NAME_SEPARATOR.search(name) and (color_line := _COLOR_LINE.match(name)):
        name = color_line[0] if noun_key == "bus" else name  # "Silver Line Way - South Station"
    return re.sub(r"(?i)^the ", "", format_display_name(name) if " " in name else name)


def is_named_after_terminals(line_name: str, noun_key: str, headsign: str) -> bool:
    """Return whether `line_name` only lists places, so that `headsign` identifies the service."""
    if noun_key == "ferry":
        return not re.search(r"\d", line_name)
    terminals = _NAME_SEPARATOR.split(line_name)
    return len(terminals) > 1 and headsign in terminals


def clean_headsign(headsign: str, route: Route) -> str:
    """Return the destination or bearing on `headsign`, or "" if it has neither.

    "15 Belmont to Gateway TC via 28th (Express)" on route 15 gives "Gateway TC".
    """
    if _NO_DESTINATION.search(headsign):
        return ""
    text = _QUALIFIER.sub("", " ".join(headsign.split()))
    text = _BEARING_PREFIX.sub("", _strip_route_name(_THROUGH_TO.sub("", text), route.name))
    if not any(map(str.isalnum, text)):
        return ""
    return format_display_name(text.title() if is_bearing(text) else text)


def is_bearing(headsign: str) -> bool:
    """Return whether `headsign` is a direction of travel, such as "Inbound", and not a place."""
    return bool(_BEARING_ONLY.fullmatch(headsign))


def _strip_route_name(text: str, route_name: str) -> str:
    if route_name.lower() not in text.lower():  # saves compiling a pattern
        return text
    pattern = rf"(?:(?:route|line) )?{re.escape(route_name)}(?:$|\s*[-:]\s*|\s+)"
    if not (match := re.match(pattern, text, re.IGNORECASE)):
        return text
    remainder = text[match.end() :]
    # The name may belong to a place: "8 Av" on route 8, "Airport Terminal" on the route Airport.
    is_street = canonicalize_word(remainder.partition(" ")[0].lower()) in STREET_TYPES
    is_code = bool(re.search(r"\d", route_name)) or len(route_name) == 1
    is_line = is_code or _has_word(route_name, "line")
    return remainder if is_line and not is_street else text


def _has_word(text: str, pattern: str) -> bool:
    return bool(re.search(rf"\b(?:{pattern})\b", text, re.IGNORECASE))
