"""Extraction of the kinds of vehicle that a caller asks for or rules out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from voicebot.dialog.nlu.sentence import (
    Sentence,
    compile_phrase,
    get_text_after,
    get_text_before,
)
from voicebot.domains.bus.nlu.constraints import Constraint, tag_constraint
from voicebot.transit.route import Vehicle
from voicebot.transit.route_names import RouteNameIndex

# The kinds that each word may denote, most likely first. The timetable decides between them.
_KINDS_BY_PATTERN: dict[str, tuple[Vehicle, ...]] = {
    r"commuter (?:rail|trains?)|regional (?:rail|trains?)": (Vehicle.RAIL,),
    r"(?<!catch )(?<!catch the )amtrak": (Vehicle.RAIL,),  # one to catch follows the trip
    r"light rail(?: trains?)?|trams?|street ?cars?": (Vehicle.TRAM, Vehicle.CABLE_TRAM),
    r"trolley ?bus(?:es)?": (Vehicle.TROLLEYBUS, Vehicle.BUS),
    r"trolle?ys?": (Vehicle.TRAM, Vehicle.TROLLEYBUS, Vehicle.CABLE_TRAM),
    r"(?:subway|metro|underground)(?: trains?|s)?|(?:(?<=the )|(?<=by )|(?<=next ))(?:t|tube)": (
        Vehicle.SUBWAY,
        Vehicle.TRAM,
    ),
    r"trains?|rail": (Vehicle.SUBWAY, Vehicle.TRAM, Vehicle.RAIL, Vehicle.MONORAIL),
    r"ferry(?: ?boats?)?|ferries|boats?|water taxis?": (Vehicle.FERRY,),
    r"cable cars?": (Vehicle.CABLE_TRAM, Vehicle.AERIAL_LIFT),
    r"gondolas?|aerial trams?": (Vehicle.AERIAL_LIFT,),
    r"funiculars?": (Vehicle.FUNICULAR,),
    r"monorails?": (Vehicle.MONORAIL,),
    r"bus(?:s?es)?": (Vehicle.BUS, Vehicle.TROLLEYBUS),
}
# In "to the ferry" and "train station" the word is part of a place name.
_PLACE_PREFIX = re.compile(r"(?<!change )(?<!switch )\b(?:from|to|at) (?:the )?$")
_FERRY_PLACE_PREFIX = re.compile(
    r"\b(?:to|at) the (?:(?!(?:on|by|an?|the|no|via|take)\b)\S+ ){1,2}$"
)
_PLACE_SUFFIX = re.compile(
    r" (?:station|terminal|depot|dock|landing|building|center|road|rd|street|st|avenue|ave|way)\b"
    r"| stop\b(?! (?:at|in|near|there|here)\b)"
)
_VEHICLE_WORD = compile_phrase("bus|buses")
# "Bus" is also the generic word for a trip, so it is a requirement only with one of these cues.
_BUS_CUE_BEFORE = re.compile(
    r"\b(?:by|via|use|using|(?:take|taking|ride|use|using|on) the|(?:prefer|rather)(?: \S+){0,3}"
    r"|(?:what|how) about (?:a|the)) $"
)
_BUS_CUE_AFTER = re.compile(r" (?:options?|connections?|alternatives?|instead)\b")
# "My train gets in at three" and "I just got off the ferry" ask for no vehicle.
_NARRATIVE_PREFIX = re.compile(
    r"\b(?:my|our|his|her|their|wrong|(?:off|missed|took) (?:the|a)) $"
    r"|\bto \S.*(?<!want)(?<!need)(?<!like)(?<!have) to (?:catch|make) (?:an?|the)(?: \d+)* $"
)
_COMMA_AFTER_NO = re.compile(
    rf"\bno[,.!] +(?=(?:{'|'.join(_KINDS_BY_PATTERN)})\b)", flags=re.IGNORECASE
)


@dataclass(frozen=True)
class VehicleMention:
    vehicle: Vehicle  # the most likely kind
    kinds: frozenset[Vehicle]  # the timetable's kinds that the word denotes, or else `vehicle`
    constraint: Constraint
    is_generic: bool  # "the next bus" asks for any vehicle


def mark_separate_no(text: str) -> str:
    """Return `text` with "no, ferry" made distinct from "no ferry", as tokens have no commas."""
    return _COMMA_AFTER_NO.sub("no by ", text)


class VehicleExtractor:
    def __init__(self, routes: RouteNameIndex) -> None:
        self._routes = routes
        self._available_kinds = {route.vehicle for route in routes.routes}
        brands = {f"{brand}(?: trains?)?": (kind,) for brand, kind in routes.brands.items()}
        self._kinds_by_pattern = brands | _KINDS_BY_PATTERN
        self._pattern = compile_phrase(*(f"({pattern})" for pattern in self._kinds_by_pattern))

    def normalize_vehicle_words(self, sentence: Sentence) -> None:
        """Replace each vehicle word with "bus" or "buses", which all other rules are written for.

        The token's surface form keeps the caller's word.
        """
        for match in sentence.find_matches(self._pattern):
            before, after = get_text_before(match), get_text_after(match)
            is_terminal = match[0] == "ferry" and _FERRY_PLACE_PREFIX.search(before)
            if not (is_terminal or _PLACE_PREFIX.search(before) or _PLACE_SUFFIX.match(after)):
                is_plural = len(match[0]) > 3 and re.search("[^u]s$", match[0])
                sentence.replace_match(match, "buses" if is_plural else "bus")

    def extract_vehicles(self, sentence: Sentence) -> list[VehicleMention]:
        """Return the mentions in sentence order, and tag those that state a constraint."""
        return list(self._iter_mentions(sentence))[::-1]

    def select_vehicle(self, mentions: list[VehicleMention], route: str | None) -> Vehicle | None:
        """Return the last vehicle asked for. In "the B train" it is that of `route`."""
        requested = [mention for mention in mentions if mention.constraint.is_positive]
        if requested and (indices := self._routes.find_routes(route or "")):
            return self._routes.routes[min(indices)].vehicle
        specific = [mention for mention in requested if not mention.is_generic]
        return (specific or requested)[-1].vehicle if requested else None

    def _iter_mentions(self, sentence: Sentence) -> Iterator[VehicleMention]:
        for match in sentence.find_matches(_VEHICLE_WORD):
            before, after = get_text_before(match), get_text_after(match)
            word = sentence.tokens[before.count(" ")].surface_form
            found = self._pattern.search(f"the {word}")
            if not (found and found.lastindex) or _PLACE_SUFFIX.match(after):
                continue
            candidates = list(self._kinds_by_pattern.values())[found.lastindex - 1]
            kinds = [kind for kind in candidates if kind in self._available_kinds]
            is_train = Vehicle.MONORAIL in candidates[1:]
            vehicle = next(iter(kinds), Vehicle.RAIL) if is_train else candidates[0]
            has_cue = _BUS_CUE_BEFORE.search(before) or _BUS_CUE_AFTER.match(after)
            # Where there is no railway, "Metro" is the name of the bus company.
            is_generic = (vehicle is Vehicle.BUS and not has_cue) or (word == "metro" and not kinds)
            is_generic |= bool(_NARRATIVE_PREFIX.search(before))
            # With no other kind to take, "no bus" is a complaint.
            has_alternative = bool(self._available_kinds - set(candidates))
            constraint = tag_constraint(sentence, match, accepts_bare_no=has_alternative)
            yield VehicleMention(vehicle, frozenset(kinds or [vehicle]), constraint, is_generic)
