"""Conversion of the rides that a search found to the legs of an itinerary."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial
from zoneinfo import ZoneInfo

from voicebot.transit.pattern_index import PatternIndex
from voicebot.transit.places.names import build_name_key
from voicebot.transit.places.place import Location, Stop
from voicebot.transit.routing.endpoints import DirectWalk, Endpoint, Waypoint
from voicebot.transit.routing.footpaths import BOARDING_MARGIN_S, Footpaths, Walk
from voicebot.transit.routing.journey import Itinerary, Leg
from voicebot.transit.timetable import ALLOWED, NOT_ALLOWED, Timetable

_BOOL_BY_ACCESS_CODE = {ALLOWED: True, NOT_ALLOWED: False}


@dataclass(frozen=True)
class Ride:
    """A ride on one run. The indices refer to `Timetable.patterns`."""

    service_day: date
    run: int
    from_pattern_stop: int
    to_pattern_stop: int
    time_origin_s: int  # the timestamp that the run's stop times are relative to
    stay_on_board: bool = False


class ItineraryBuilder:
    def __init__(self, timetable: Timetable, index: PatternIndex, footpaths: Footpaths) -> None:
        self._timetable, self._index, self._footpaths = timetable, index, footpaths
        self._station_names = {stop.id: stop.name for stop in timetable.stops}
        self._stops = timetable.transfers.node_stop[timetable.patterns.pattern_stop_node]

    def build_itinerary(
        self, rides: Sequence[Ride], origin: Endpoint, destination: Endpoint
    ) -> Itinerary:
        legs: list[Leg] = []
        # The walk after each ride but the last. One batch is faster than a call per transfer.
        walks = self._footpaths.measure_stop_walks(
            self._stops.take([ride.to_pattern_stop for ride in rides])[:-1],
            self._stops.take([ride.from_pattern_stop for ride in rides])[1:],
            require_path=False,
        )
        for index, ride in enumerate(rides):
            if index and not ride.stay_on_board:
                legs += self._build_transfer_legs(rides[index - 1], ride, walks.get_walk(index - 1))
            is_continued = index + 1 < len(rides) and rides[index + 1].stay_on_board
            legs.append(self._build_ride_leg(ride, is_continued))

        first_stop = int(self._stops[rides[0].from_pattern_stop])
        start, walk = origin.get_walk(first_stop)
        if start != first_stop:
            depart = self.get_times(rides[0])[0] - BOARDING_MARGIN_S - walk.duration_s
            legs.insert(0, self._build_walk_leg(start, first_stop, walk, depart))
        last_stop = int(self._stops[rides[-1].to_pattern_stop])
        end, walk = destination.get_walk(last_stop)
        if end != last_stop:
            legs.append(self._build_walk_leg(last_stop, end, walk, self.get_times(rides[-1])[1]))
        return Itinerary(tuple(legs))

    def build_walk_itinerary(self, direct: DirectWalk, depart: int) -> Itinerary:
        return Itinerary((self._build_walk_leg(direct.start, direct.end, direct.walk, depart),))

    def get_times(self, ride: Ride) -> tuple[int, int]:
        """Return the departure and arrival timestamps of `ride`."""
        patterns, offsets = self._timetable.patterns, self._index.time_offsets
        depart_s = patterns.departures[offsets[ride.from_pattern_stop] + ride.run]
        arrive_s = patterns.arrivals[offsets[ride.to_pattern_stop] + ride.run]
        return ride.time_origin_s + int(depart_s), ride.time_origin_s + int(arrive_s)

    def _build_transfer_legs(self, previous: Ride, following: Ride, walk: Walk) -> list[Leg]:
        """Return the leg for `walk` between two rides, unless they meet at one stop."""
        pattern_stops = [previous.to_pattern_stop, following.from_pattern_stop]
        start, end = self._stops.take(pattern_stops).tolist()
        if start == end:
            return []
        rules = self._timetable.transfers
        from_node, to_node = self._timetable.patterns.pattern_stop_node[pattern_stops]
        is_rule = (rules.from_node == from_node) & (rules.to_node == to_node)
        if stated_s := int(rules.seconds[is_rule].max(initial=0)):
            # A feed may model one station complex as several stations with timed passages.
            is_passage = all(self._timetable.stops[stop].parent_id for stop in (start, end))
            if walk.is_within_station or is_passage:
                walk = replace(walk, duration_s=stated_s, is_within_station=True)
        depart = self.get_times(previous)[1]
        # A transfer rule may allow less time than the estimated walk.
        duration_s = min(walk.duration_s, self.get_times(following)[0] - depart)
        return [self._build_walk_leg(start, end, replace(walk, duration_s=duration_s), depart)]

    def _build_walk_leg(self, start: Waypoint, end: Waypoint, walk: Walk, depart: int) -> Leg:
        return self._bind_leg_ends(start, end, depart, depart + walk.duration_s)(
            mode="walk",
            route=None,
            trip_id=None,
            distance_m=round(walk.distance_m),
            is_distance_estimated=walk.is_estimated,
            is_within_station=walk.is_within_station,
        )

    def _build_ride_leg(self, ride: Ride, is_continued: bool) -> Leg:
        """Return the leg of `ride`. With `is_continued`, the rider stays on board at its end."""
        timetable, patterns = self._timetable, self._timetable.patterns
        first, last = ride.from_pattern_stop, ride.to_pattern_stop
        stop_indices = self._stops[first : last + 1].tolist()
        stops = [timetable.stops[index] for index in stop_indices]
        _, pattern_end = self._index.get_run_bounds(ride.run)
        trip = patterns.trip_instance_trip[ride.run]
        route_index = int(patterns.pattern_stop_route[first])
        time_index = self._index.time_offsets[first] + ride.run
        scheduled = patterns.scheduled_departures
        scheduled_s = int((patterns.departures if scheduled is None else scheduled)[time_index])
        boards, alights = not ride.stay_on_board, not is_continued
        wheelchair_flags = {
            _BOOL_BY_ACCESS_CODE.get(timetable.trips.wheelchair[trip]),
            stops[0].wheelchair_boarding if boards else True,
            stops[-1].wheelchair_boarding if alights else True,
        }
        return self._bind_leg_ends(stop_indices[0], stop_indices[-1], *self.get_times(ride))(
            mode="ride",
            route=timetable.routes[route_index].name,
            trip_id=timetable.trip_ids[trip],
            must_book=bool(
                (boards and patterns.pickup_requires_booking[first])
                or (alights and patterns.drop_off_requires_booking[last])
            ),
            route_index=route_index,
            vehicle=timetable.routes[route_index].vehicle,
            headsign=timetable.headsigns[patterns.pattern_stop_headsign[first]] or None,
            last_stop=timetable.stops[self._stops[pattern_end]].name,
            platform=stops[0].platform or None,
            stay_on_board=ride.stay_on_board,
            headway_s=int(patterns.trip_instance_headway_s[ride.run]) or None,
            pickup_on_request=bool(boards and patterns.pickup_on_request[first]),
            drop_off_on_request=bool(alights and patterns.drop_off_on_request[last]),
            wheelchair_accessible=(
                False if False in wheelchair_flags else None if None in wheelchair_flags else True
            ),
            bicycle_allowed=_BOOL_BY_ACCESS_CODE.get(timetable.trips.bicycle[trip]),
            realtime=patterns.is_predicted is not None and bool(patterns.is_predicted[time_index]),
            scheduled_depart=self._to_local_time(ride.time_origin_s + scheduled_s),
            service_day=ride.service_day,
            passed_stop_ids=tuple(stop.id for stop in stops),
        )

    def _bind_leg_ends(
        self, start: Waypoint, end: Waypoint, depart: int, arrive: int
    ) -> partial[Leg]:
        """Return the `Leg` constructor with the stops and times of both ends bound."""
        from_stop, to_stop = (
            Stop("", point.name) if isinstance(point, Location) else self._timetable.stops[point]
            for point in (start, end)
        )
        # A location is in the time zone of the stop at the other end of its walk.
        from_zone = from_stop.time_zone if from_stop.id else to_stop.time_zone
        to_zone = to_stop.time_zone if to_stop.id else from_stop.time_zone
        return partial(
            Leg,
            from_stop=self._format_stop_name(from_stop),
            to_stop=self._format_stop_name(to_stop),
            from_stop_id=from_stop.id,
            to_stop_id=to_stop.id,
            depart=self._to_local_time(depart),
            arrive=self._to_local_time(arrive),
            from_zone_offset_s=self._compute_zone_offset_s(from_zone, depart),
            to_zone_offset_s=self._compute_zone_offset_s(to_zone, arrive),
        )

    def _format_stop_name(self, stop: Stop) -> str:
        """Return the name of `stop`, with its station's if the two have no word in common."""
        station_name = self._station_names.get(stop.parent_id or "", stop.name)
        if station_name == stop.name:
            return stop.name
        is_unrelated = set(build_name_key(station_name)).isdisjoint(build_name_key(stop.name))
        return f"{stop.name} ({station_name})" if is_unrelated else stop.name

    def _to_local_time(self, timestamp: int) -> datetime:
        return datetime.fromtimestamp(timestamp, self._timetable.zone).replace(tzinfo=None)

    def _compute_zone_offset_s(self, zone_name: str, timestamp: int) -> int:
        if not zone_name:
            return 0
        stop_time = datetime.fromtimestamp(timestamp, ZoneInfo(zone_name)).replace(tzinfo=None)
        return int((stop_time - self._to_local_time(timestamp)).total_seconds())
