"""The planner queries for the slots of a trip."""

from dataclasses import replace
from datetime import datetime, timedelta

from voicebot.common.service_day import SERVICE_DAY_START
from voicebot.domains.bus.state import Slots
from voicebot.transit.preferences import Preferences
from voicebot.transit.routing.journey import Itinerary, NoTrip, Query, Reason
from voicebot.transit.routing.planner import Planner

_MAX_NIGHT_HEADWAY = timedelta(hours=1)


def build_query(slots: Slots, time: datetime, arrive_by: bool = False) -> Query:
    origin, destination = slots.origin.value, slots.destination.value
    assert origin and destination
    return Query(
        origin.stop_ids,
        destination.stop_ids,
        time,
        arrive_by,
        slots.route.value,
        slots.preferences,
        slots.via.stop_ids if slots.via else (),
        origin.location,
        destination.location,
    )


def relax_query(query: Query, reason: Reason) -> Query:
    """Return `query` without the constraint that the alternative for `reason` ignores."""
    if reason is Reason.NOT_ON_ROUTE:
        return replace(query, route=None)
    if reason is Reason.NOT_WITH_PREFERENCES:
        return replace(query, preferences=Preferences(), via_stop_ids=())
    return query


def has_departed(itinerary: Itinerary, now: datetime) -> bool:
    return itinerary.depart < now.replace(second=0)


def is_followed_by_night_service(
    planner: Planner, slots: Slots, query: Query, itinerary: Itinerary
) -> bool:
    """Return whether `itinerary` was requested as the last trip, and another soon follows it."""
    if not (slots.time.value and slots.time.value.kind == "last"):
        return False
    following = planner.plan_next_trip(query, itinerary)
    return (
        isinstance(following, Itinerary)
        and following.depart - itinerary.depart <= _MAX_NIGHT_HEADWAY
    )


def plan_trip_for_slots(
    planner: Planner, slots: Slots, now: datetime
) -> tuple[Query, Itinerary | NoTrip]:
    travel_time = slots.time.value
    assert travel_time
    time = now if travel_time.kind == "now" else travel_time.time
    query = build_query(slots, time, arrive_by=travel_time.kind == "by")
    if travel_time.kind == "first":
        return query, _find_first_departure(planner, query)
    if travel_time.kind == "last":
        return query, planner.plan_first_or_last_trip(query, last=True)
    answer = planner.plan_trip(query)
    if travel_time.kind == "before":
        answer = _find_last_departure(planner, query, answer)
    return query, answer


def _find_first_departure(planner: Planner, query: Query) -> Itinerary | NoTrip:
    """Return the day's first trip. A night service's trip before SERVICE_DAY_START is not one."""
    first = planner.plan_first_or_last_trip(query, last=False)
    day_start = datetime.combine(query.time.date(), datetime.min.time()) + SERVICE_DAY_START
    if isinstance(first, Itinerary) and first.depart < day_start:
        morning = planner.plan_trip(replace(query, time=day_start))
        return morning if isinstance(morning, Itinerary) else first
    return first


def _find_last_departure(
    planner: Planner, query: Query, following: Itinerary | NoTrip
) -> Itinerary | NoTrip:
    """Return the last trip that leaves by `query.time`, given the first that leaves from then."""
    if isinstance(following, Itinerary):
        is_in_time = following.depart <= query.time
        return following if is_in_time else planner.plan_previous_trip(query, following)
    if following.reason is Reason.LAST_BUS_GONE:
        return planner.plan_first_or_last_trip(query, last=True)
    return following
