"""Matching of a requested route name to the timetable's routes.

A route is requested by its sign ("61C") or as a line ("Worcester line"). A *line key* is the
distinctive part of a line's name, which several routes may share: ("green",) for the Green Line's
branches, and ("green", "b") for one of them.
"""

import colorsys
import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

from voicebot.transit.places.names import STREET_TYPES, NameKey, build_name_key
from voicebot.transit.route import Route, Vehicle

COLOR_WORDS = frozenset({
    "red", "orange", "yellow", "gold", "green", "blue", "purple", "pink", "brown", "silver", "grey",
    "gray",
})  # fmt: skip
# Words that are no part of a line key. A qualifier selects among the routes that share a key.
_QUALIFIERS = frozenset({"shuttle", "express", "local"})
LINE_NOUNS = _QUALIFIERS | {
    "line", "branch", "route", "bus", "train", "ferry", "boat", "trolley", "streetcar", "tram",
    "commuter", "rail",
}  # fmt: skip
_HUE_LIMITS_DEGREES = (15, 40, 70, 170, 260, 320, 345)
_COLORS_BY_HUE_RANGE = ("red", "orange", "yellow gold", "green", "blue", "purple", "pink", "red")
# A colour that more of the routes have is the livery of the buses, not the name of a line.
_MAX_BUS_COLOR_SHARE = 0.1


def match_routes(requested_name: str, routes: Sequence[Route]) -> frozenset[int]:
    """Return the indices of the routes named `requested_name`, or else of its variants or line.

    71A is a variant of 71, and "Green Line B" is a branch of "Green Line".
    """
    return get_route_name_index(tuple(routes)).find_routes(requested_name)


@lru_cache(maxsize=8)
def get_route_name_index(routes: tuple[Route, ...]) -> "RouteNameIndex":
    return RouteNameIndex(routes)


class RouteNameIndex:
    def __init__(self, routes: Sequence[Route]) -> None:
        self.routes = routes
        self._indices_by_sign: defaultdict[str, set[int]] = defaultdict(set)
        for index, route in enumerate(routes):
            is_combined = re.fullmatch(r"\d+\w?(?:/\d+\w?)+", route.name)  # "116/117"
            for sign in (route.name, *(route.name.split("/") if is_combined else ())):
                self._indices_by_sign[_normalize_sign(sign)].add(index)

    @cached_property
    def brands(self) -> dict[str, Vehicle]:
        """The usual vehicle of each acronym that starts a route name: "max" in "MAX Red Line"."""
        vehicles: defaultdict[str, Counter[Vehicle]] = defaultdict(Counter)
        for route in self.routes:
            match = re.match(r"([A-Z]{3,}) .*[a-z]", route.name)
            if match and match[1].lower() not in COLOR_WORDS:
                vehicles[match[1].lower()][route.vehicle] += 1
        return {brand: counts.most_common(1)[0][0] for brand, counts in vehicles.items()}

    def find_routes(self, name: str) -> frozenset[int]:
        sign = _normalize_sign(name)
        if sign in self._indices_by_sign:
            return frozenset(self._indices_by_sign[sign])
        if not sign.isdecimal():
            return self.find_line(build_name_key(name))
        return frozenset(
            index
            for variant, indices in self._indices_by_sign.items()
            if variant[:-1] == sign and variant[-1].isalpha()
            for index in indices
        )

    def find_line(self, words: NameKey) -> frozenset[int]:
        """Return the routes of the line that `words` name. A shuttle must be asked for as one."""
        indices = self._indices_by_line_key.get(self.build_line_key(words), set())
        requested = _QUALIFIERS.intersection(words)
        indices = {index for index in indices if requested <= self._get_qualifiers(index)}
        regular = {index for index in indices if "shuttle" not in self._get_qualifiers(index)}
        return frozenset(regular or indices)

    def format_line_name(self, words: NameKey, indices: frozenset[int]) -> str:
        """Return a name for the line of `words` that `find_routes` resolves to its `indices`."""
        if len({self.routes[index].name for index in indices}) == 1:
            route = self.routes[min(indices)]
            is_branch = route.long_name.endswith(f" Line {route.name}")
            return route.long_name if is_branch else route.name
        nouns = [word for word in words if word in _QUALIFIERS] or ["line"]
        return " ".join(map(str.capitalize, (*self.build_line_key(words), *nouns)))

    def build_line_key(self, words: NameKey) -> NameKey:
        return tuple(word for word in words if word not in LINE_NOUNS and word not in self.brands)

    @cached_property
    def _indices_by_line_key(self) -> dict[NameKey, set[int]]:
        named: defaultdict[NameKey, set[int]] = defaultdict(set)
        for index, route in enumerate(self.routes):
            for key in self._iter_line_keys(route):
                named[key].add(index)
        with_color_name = {index for color in COLOR_WORDS for index in named.get((color,), ())}
        bus_colors = Counter(route.color for route in self.routes if route.vehicle is Vehicle.BUS)
        max_bus_count = max(1.0, _MAX_BUS_COLOR_SHARE * len(self.routes))
        colored: defaultdict[NameKey, set[int]] = defaultdict(set)
        for index, route in enumerate(self.routes):
            is_livery = route.vehicle is Vehicle.BUS and bus_colors[route.color] > max_bus_count
            if not (is_livery or index in with_color_name):
                for color in _classify_color(route.color):
                    colored[(color,)].add(index)
                    colored[(color, *build_name_key(route.name)[-1:])].add(index)  # "silver line 4"
        return {**colored, **named}

    def _iter_line_keys(self, route: Route) -> Iterator[NameKey]:
        for name in dict.fromkeys((route.name, route.long_name)):
            segments = re.sub(r"\(.*\)", "", name).split(" - ")
            if len(segments) > 1:  # usually the two ends, which are not names of the line
                endings = LINE_NOUNS | {"loop"}
                segments = [text for text in segments if endings & set(build_name_key(text)[-1:])]
            for text in (part for segment in segments for part in (segment, *segment.split("/"))):
                words = build_name_key(text)
                key = self.build_line_key(words)
                if not key or (key[0].isdecimal() and len(key) == 1):
                    continue
                yield key
                if len(key) > 1 and key[-1] in STREET_TYPES:
                    yield key[:-1]
                elif key[0] in COLOR_WORDS and "line" in words:
                    yield key[:1]

    def _get_qualifiers(self, index: int) -> frozenset[str]:
        route = self.routes[index]
        return _QUALIFIERS.intersection(build_name_key(f"{route.name} {route.long_name}"))


def _normalize_sign(name: str) -> str:
    return "".join(name.casefold().split())


def _classify_color(hexadecimal: str) -> list[str]:
    """Return the words for a route_color. Black and white are defaults, and have none."""
    if not re.fullmatch("[0-9A-Fa-f]{6}", hexadecimal):
        return []
    hue, saturation, value = colorsys.rgb_to_hsv(*(x / 255 for x in bytes.fromhex(hexadecimal)))
    if saturation < 0.2:
        return ["silver", "grey", "gray"] if 0.3 < value < 0.9 else []
    colors = _COLORS_BY_HUE_RANGE[bisect(_HUE_LIMITS_DEGREES, hue * 360)]
    return ["brown"] if colors == "orange" and value < 0.7 else colors.split()
