"""Invariants of a turn. Itineraries are checked against an independent GTFS parser."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from tests.support.timetable_agreement import PlanValidator
from tests.support.timetable_reference_feed import ReferenceFeed
from voicebot.common.settings import TimetableSettings
from voicebot.domains.bus.actions import Action
from voicebot.domains.bus.turn import BusTurn
from voicebot.transit.places.names import DIRECTIONS, STREET_TYPES, build_name_key
from voicebot.transit.routing.journey import Itinerary, Leg, Query

# The sentences that mark an itinerary as an alternative to the requested one.
_FALLBACK_NOTICES = ("Here is the nearest one.", "Here is the soonest way.")


class TurnValidator(PlanValidator):
    def __init__(self, feed: ReferenceFeed, settings: TimetableSettings) -> None:
        super().__init__(feed, settings)
        self._walk_speed_m_per_s = settings.walk_speed_m_per_s

    def find_violations(self, turn: BusTurn, was_shifted: bool) -> Iterator[str]:
        """Yield a message for each invariant that `turn` violates.

        `was_shifted` is true once the caller has requested a later or an earlier bus.
        """
        assert turn.situation
        if not {turn.action, *turn.decision.probabilities} <= set(turn.situation.allowed):
            yield "masked action"
        if not turn.reply or re.search(r"\$\D", turn.reply):  # "$2.75" is a fare
            yield "empty reply or unsubstituted placeholder"
        if trip := turn.itinerary:
            yield from self._check_trip_in_timetable(trip)
            yield from _check_trip_endpoints(turn, trip)
            is_fallback = any(notice in turn.reply for notice in _FALLBACK_NOTICES)
            is_new_trip = turn.action is Action.GIVE_TRIP and turn.prompt.step_index == 0
            if is_new_trip and not (is_fallback or was_shifted):
                yield from self._check_trip_matches_slots(turn, trip)
            yield from _check_reply_states_trip(turn, trip)

    def _check_trip_in_timetable(self, trip: Itinerary) -> Iterator[str]:
        query = Query((trip.legs[0].from_stop_id,), (trip.legs[-1].to_stop_id,), trip.depart)
        if error := self._check_feasibility(query, trip):
            yield f"trip not in the timetable: {error}"
        rides = [index for index, leg in enumerate(trip.legs) if leg.mode == "ride"]
        for index, leg in enumerate(trip.legs):
            is_transfer = rides and rides[0] <= index <= rides[-1]  # may be timed by the feed
            distance_m = self._feed.compute_distance_m(leg.from_stop_id, leg.to_stop_id)
            if (
                not is_transfer
                and self._compute_duration_s(leg) + 1 < distance_m / self._walk_speed_m_per_s
            ):
                yield "trip not in the timetable: walk exceeds the walking speed"

    def _check_trip_matches_slots(self, turn: BusTurn, trip: Itinerary) -> Iterator[str]:
        travel_time, route = turn.slots.time.value, turn.slots.route.value
        assert travel_time and turn.time
        if travel_time.kind == "by":
            is_timely = self._to_timestamp(trip.arrive) <= self._to_timestamp(travel_time.time)
        else:
            is_first_or_last = travel_time.kind in ("first", "last")
            is_timely = is_first_or_last or self._to_timestamp(trip.depart) >= self._to_timestamp(
                travel_time.time
            )
        requested_time = turn.time if travel_time.kind == "now" else travel_time.time
        if not is_timely or abs(trip.depart - requested_time) > timedelta(days=1.5):
            yield "trip does not match the time slot"
        route_names = [(leg.route or "").casefold() for leg in trip.legs]
        if route and not any(route.casefold() in (name, name[:-1]) for name in route_names):
            yield "trip does not match the route slot"
        if (
            self._to_timestamp(trip.depart) < self._to_timestamp(turn.time) - 60
            and "has already" not in turn.reply
        ):
            yield "trip has departed, and the reply omits the notice"


def _check_trip_endpoints(turn: BusTurn, trip: Itinerary) -> Iterator[str]:
    origin, destination = turn.slots.origin.value, turn.slots.destination.value
    if not (
        origin
        and destination
        and trip.legs[0].from_stop_id in origin.stop_ids
        and trip.legs[-1].to_stop_id in destination.stop_ids
        and (turn.prompt.step_index or all(_is_named(p.name, turn) for p in (origin, destination)))
    ):
        yield "trip does not match the place slots"


def _is_named(name: str, turn: BusTurn) -> bool:
    """Return whether the reply has at least half of the distinctive words of `name`."""
    words = set(build_name_key(name)) - STREET_TYPES - DIRECTIONS
    return 2 * len(words & set(build_name_key(turn.reply))) >= len(words)


def _check_reply_states_trip(turn: BusTurn, trip: Itinerary) -> Iterator[str]:
    """Check the rides of the reply's step, or all rides of a trip that is given whole."""
    rides = [leg for leg in trip.legs if leg.mode == "ride"]
    boardings = [ride for ride in rides if not ride.stay_on_board]
    index, offers_step = turn.prompt.step_index, turn.prompt.offers_step
    stated_rides = boardings[index : index + 1] if index or offers_step else boardings
    # A short final walk within the destination may be omitted.
    is_arrival_stated = any(
        leg.headway_s or _is_time_stated(leg.arrive, leg.to_zone_offset_s, turn)
        for leg in (*rides[-1:], trip.legs[-1])
    )
    is_middle_step = index and offers_step
    are_rides_stated = all(_is_ride_stated(ride, turn) for ride in stated_rides)
    if not (are_rides_stated and (is_arrival_stated or is_middle_step)):
        yield "reply does not state the trip"


def _is_ride_stated(ride: Leg, turn: BusTurn) -> bool:
    has_name = ride.vehicle == "ferry" or _is_named(str(ride.route), turn)
    if ride.headway_s:
        return has_name and "about every" in turn.reply
    return has_name and _is_time_stated(ride.depart, ride.from_zone_offset_s, turn)


def _is_time_stated(time: datetime, zone_offset_s: int, turn: BusTurn) -> bool:
    assert turn.time
    clock = f" {time + timedelta(seconds=zone_offset_s):%I:%M %p}".replace(" 0", " ")
    # The modulus discards a DST transition.
    minutes = int((time - turn.time).total_seconds() / 60) % 60
    countdown = f"in {minutes} minute" if minutes else "right now"
    is_in_summary = turn.prompt.offers_step and f"{clock[:-3]}." in turn.reply  # no AM or PM
    return clock in turn.reply or is_in_summary or countdown in turn.reply.lower()
