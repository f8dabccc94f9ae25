"""The selection of departures by route, vehicle, direction, destination and preferences."""

import re
from dataclasses import dataclass, field

import numpy as np

from voicebot.transit.arrays import BoolArray, IntArray
from voicebot.transit.directions import INBOUND, DirectionMatcher, StopGeometry
from voicebot.transit.preferences import Preferences
from voicebot.transit.route import Vehicle
from voicebot.transit.route_names import match_routes
from voicebot.transit.timetable import NOT_ALLOWED, UNKNOWN
from voicebot.transit.timetable_index import TimetableIndex

_CENTER_NAMES = [{"downtown"}, {"town"}, {"city"}, {"city", "center"}, {"city", "centre"}]


@dataclass(frozen=True)
class DepartureFilter:
    """An empty field does not filter. A run matches if either `toward_` field does."""

    route_indices: frozenset[int] = frozenset()
    vehicles: frozenset[Vehicle] = frozenset()
    direction: str | None = None  # "inbound", "outbound", or a compass point such as "north"
    toward_stop_ids: tuple[str, ...] = ()  # a later stop of the run
    toward_text: str | None = None  # words of the headsign, or "downtown"
    preferences: Preferences = field(default_factory=Preferences)


def get_direction_name(index: TimetableIndex, pattern_stop: int) -> str:
    """Return the feed's name for the direction of the pattern, or an empty string."""
    timetable, patterns = index.timetable, index.timetable.patterns
    trip = patterns.trip_instance_trip[patterns.pattern_stop_first_run[pattern_stop]]
    direction = int(timetable.trips.direction[trip])
    route = timetable.routes[patterns.pattern_stop_route[pattern_stop]]
    return "" if direction == UNKNOWN else route.direction_names[direction]


class FilterMatcher:
    def __init__(self, index: TimetableIndex, geometry: StopGeometry) -> None:
        self._index, self._timetable = index, index.timetable
        self._directions = DirectionMatcher(index, geometry)

    def select_pattern_stops(self, pattern_stops: IntArray, filter: DepartureFilter) -> IntArray:
        """Return those of `pattern_stops` that match `filter`. None may be a last stop."""
        pattern_stops = pattern_stops[self._match_routes(pattern_stops, filter)]
        pattern_stops = pattern_stops[self._match_access(pattern_stops, filter.preferences)]
        if filter.direction:
            matches = self._directions.match_direction(pattern_stops, filter.direction)
            pattern_stops = pattern_stops[matches]
        if filter.toward_stop_ids or filter.toward_text:
            matches = self._match_later_stops(pattern_stops, filter.toward_stop_ids)
            matches |= self._match_text(pattern_stops, filter.toward_text or "")
            pattern_stops = pattern_stops[matches]
        return pattern_stops

    def _match_routes(self, pattern_stops: IntArray, filter: DepartureFilter) -> BoolArray:
        routes, preferences = self._timetable.routes, filter.preferences
        only_routes, excluded_routes = (
            {index for name in names for index in match_routes(name, routes)}
            for names in (preferences.only_routes, preferences.excluded_routes)
        )
        vehicle_sets = filter.vehicles, preferences.only_vehicles, preferences.required_vehicles
        route_indices = self._timetable.patterns.pattern_stop_route[pattern_stops]
        allowed_routes = [
            index
            for index in set(route_indices.tolist()) - excluded_routes
            if (not filter.route_indices or index in filter.route_indices)
            and (not preferences.only_routes or index in only_routes)
            and all(routes[index].vehicle in vehicles for vehicles in vehicle_sets if vehicles)
            and routes[index].vehicle not in preferences.excluded_vehicles
        ]
        return self._index.build_route_mask(allowed_routes)[route_indices]

    def _match_access(self, pattern_stops: IntArray, preferences: Preferences) -> BoolArray:
        """Exclude what the feed forbids. What it leaves open matches."""
        timetable, trips = self._timetable, self._index.get_first_trips(pattern_stops)
        matches = np.ones(len(pattern_stops), bool)
        if preferences.wheelchair:
            stops = [timetable.stops[stop] for stop in self._index.stop[pattern_stops].tolist()]
            matches &= np.array([stop.wheelchair_boarding is not False for stop in stops], bool)
            matches &= timetable.trips.wheelchair[trips] != NOT_ALLOWED
        if preferences.bicycle:
            matches &= timetable.trips.bicycle[trips] != NOT_ALLOWED
        return matches

    def _match_later_stops(self, pattern_stops: IntArray, stop_ids: tuple[str, ...]) -> BoolArray:
        rows, later_stops = self._index.expand_later_stops(pattern_stops)
        is_target = self._index.build_stop_mask(stop_ids)[self._index.stop[later_stops]]
        is_target &= self._timetable.patterns.drop_off_allowed[later_stops]
        return np.bincount(rows[is_target], minlength=len(pattern_stops)) > 0

    def _match_text(self, pattern_stops: IntArray, text: str) -> BoolArray:
        if not (words := _split_words(text)):
            return np.zeros(len(pattern_stops), bool)
        timetable, index = self._timetable, self._index
        labels = [
            (
                timetable.headsigns[timetable.patterns.pattern_stop_headsign[pattern_stop]],
                timetable.stops[index.stop[index.last[pattern_stop]]].name,
                get_direction_name(index, pattern_stop),
            )
            for pattern_stop in pattern_stops.tolist()
        ]
        # A direction name such as "To Ashmont or Braintree" may list another branch's end.
        is_central = words in _CENTER_NAMES
        match_by_label = {
            label: any(words <= _split_words(name) for name in label[: 3 if is_central else 2])
            for label in set(labels)
        }
        matches = np.array([match_by_label[label] for label in labels], bool)
        if is_central:
            matches |= self._directions.match_direction(pattern_stops, INBOUND)
        return matches


def _split_words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold().replace("'", ""))) - {"the"}
