"""Answers about the trip or the departure that was given last."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

from voicebot.dialog.formatting import format_count, format_minutes, format_money
from voicebot.domains.bus.answers.context import QuestionContext, Reply
from voicebot.transit.departures import Departure, DepartureFilter
from voicebot.transit.fares import compute_fare, find_flat_fare
from voicebot.transit.network import RealtimeStatus
from voicebot.transit.routing.journey import Itinerary, Leg

_MAX_STATED_RIDES = 3


def answer_duration(context: QuestionContext, itinerary: Itinerary) -> Reply:
    zone = context.network.timetable.zone
    start, end = (time.replace(tzinfo=zone) for time in (itinerary.depart, itinerary.arrive))
    duration_s = end.timestamp() - start.timestamp()
    walks = [leg for leg in itinerary.legs if leg.mode == "walk"]
    if context.task.is_about_walking:
        duration_s = sum((walk.arrive - walk.depart).total_seconds() for walk in walks)
        if not walks:
            return context.render_reply(0, "no_walk")
    minutes = max(1, round(duration_s / 60))
    key = "duration_approximate" if _is_approximate(itinerary) else "duration"
    key = "walk_duration" if context.task.is_about_walking else key
    return context.render_reply(minutes, key, duration=format_minutes(minutes))


def answer_arrival_time(context: QuestionContext, itinerary: Itinerary) -> Reply:
    last_leg = itinerary.legs[-1]
    time = context.nlg.values.render_clock_time(
        itinerary.arrive, context.now, last_leg.to_zone_offset_s
    )
    is_predicted = bool(context.rides) and context.rides[-1].realtime
    key = "arrival_approximate" if _is_approximate(itinerary) else "arrival"
    key = "arrival_expected" if is_predicted else key
    return context.render_reply(itinerary.arrive.isoformat(), key, time=time)


def answer_transfers(context: QuestionContext, itinerary: Itinerary) -> Reply:
    rides = [leg for leg in itinerary.legs if leg.mode == "ride"]
    changes = [(before, after) for before, after in pairwise(rides) if not after.stay_on_board]
    if not changes:
        return context.render_reply(0, "no_transfers")
    values = context.nlg.values
    reply = context.render_reply(
        len(changes), "transfers", count=format_count(len(changes), "change")
    )
    for before, after in changes[:_MAX_STATED_RIDES]:
        stop, service = values.render_name(before.to_stop), context.render_service(after)
        reply.phrases.extend(
            context.nlg.render_prompt("answer.transfer", stop=stop, service=service)
        )
    return reply


def answer_distance(context: QuestionContext, itinerary: Itinerary) -> Reply:
    render_distance = context.nlg.values.render_distance
    walk_m = sum(leg.distance_m or 0 for leg in itinerary.legs if leg.mode == "walk")
    if context.task.is_about_walking:
        key = "walk_distance" if walk_m else "no_walk"
        return context.render_reply(walk_m, key, distance=render_distance(walk_m))
    compute_length_m = context.network.stop_info.compute_path_length_m
    rides_m = [
        compute_length_m(leg.passed_stop_ids) for leg in itinerary.legs if leg.mode == "ride"
    ]
    if None in rides_m:
        return context.render_reply(None, "distance_unknown")
    total_m = round(walk_m + sum(filter(None, rides_m)))
    return context.render_reply(total_m, "distance", distance=render_distance(total_m))


def answer_departure_time(context: QuestionContext, ride: Leg) -> Reply:
    service, current = context.render_service(ride), _find_current_departure(context, ride)
    if current is None:
        return context.render_reply(None, "cancelled", service=service)
    values = context.nlg.values
    if ride.headway_s:
        headway = format_minutes(max(1, round(ride.headway_s / 60)))
        return context.render_reply(None, "departure_headway", service=service, headway=headway)
    time = values.render_clock_time(current.depart, context.now, ride.from_zone_offset_s)
    key = "departure_expected" if current.realtime else "departure"
    stop = values.render_name(ride.from_stop)
    return context.render_reply(
        current.depart.isoformat(), key, service=service, stop=stop, time=time
    )


def answer_delay(context: QuestionContext) -> Reply:
    is_live = context.network.realtime_status is RealtimeStatus.LIVE
    if (ride := context.ride) is None:
        return context.render_reply(None, "delay_needs_stop" if is_live else "schedule_only")
    service, current = context.render_service(ride), _find_current_departure(context, ride)
    if current is None:
        return context.render_reply(None, "cancelled", service=service)
    if not current.realtime or current.scheduled_depart is None:
        return context.render_reply(None, "delay_unknown" if is_live else "schedule_only")
    minutes = round((current.depart - current.scheduled_depart).total_seconds() / 60)
    return context.render_reply(
        minutes,
        "late" if minutes > 0 else "early" if minutes else "on_time",
        delay=format_minutes(abs(minutes)),
        time=context.nlg.values.render_time(current.depart, context.now, ride.from_zone_offset_s),
    )


def answer_direction(context: QuestionContext, ride: Leg) -> Reply:
    if not context.nlg.values.render_direction(ride.headsign, ride.route_index, ride.trip_id):
        return context.render_reply(None, "direction_unknown")
    return context.render_reply(ride.headsign, "direction", service=context.render_service(ride))


def answer_platform(context: QuestionContext, ride: Leg) -> Reply:
    values, service = context.nlg.values, context.render_service(ride)
    stop = values.render_name(ride.from_stop)
    platform = (_find_current_departure(context, ride) or ride).platform
    if not platform:
        return context.render_reply(None, "platform_unknown", stop=stop, service=service)
    return context.render_reply(
        platform, "platform", stop=stop, platform=values.render_platform(platform)
    )


def answer_frequency(context: QuestionContext) -> Reply:
    network, ride = context.network, context.ride
    if ride and ride.route_index is not None:
        time = context.time if context.slots.time.value else ride.depart
        service = context.render_service(ride)
        boarding = ride.from_stop_id, ride.route_index, ride.headsign
    elif departure := _find_typical_departure(context):
        time, service = context.time, context.render_service(departure)
        boarding = departure.stop_id, departure.route_index, departure.headsign
    else:
        return context.render_reply(None, "frequency_unknown")
    if (minutes := network.departures.compute_headway_minutes(*boarding, time)) is None:
        return context.render_reply(None, "frequency_irregular", service=service)
    return context.render_reply(
        minutes, "frequency", service=service, headway=format_minutes(minutes)
    )


def answer_fare(context: QuestionContext) -> Reply:
    timetable, itinerary = context.network.timetable, context.itinerary
    if itinerary and not any(leg.mode == "ride" for leg in itinerary.legs):
        return context.render_reply(None, "walk_only")
    if itinerary and (context.rides or not context.named_routes):
        fare = compute_fare(timetable, itinerary)
    else:
        fare = find_flat_fare(timetable, context.route_indices or None)
    if fare is None:
        needs_trip = itinerary is None and timetable.fares.has_prices
        return context.render_reply(None, "fare_needs_trip" if needs_trip else "fare_unknown")
    price = float(fare.price)
    return context.render_reply(
        {"price": price, "currency": fare.currency},
        "fare" if price else "fare_free",
        price=format_money(price, fare.currency),
    )


def answer_accessibility(context: QuestionContext) -> Reply:
    return _answer_permission(context, "wheelchair", lambda ride: ride.wheelchair_accessible)


def answer_bicycle(context: QuestionContext) -> Reply:
    if not context.rides:
        context = replace(context, departure=_find_typical_departure(context))
    return _answer_permission(context, "bicycle", lambda ride: ride.bicycle_allowed)


def _answer_permission(
    context: QuestionContext, name: str, get_flag: Callable[[Leg], bool | None]
) -> Reply:
    """Return yes only if the feed confirms every ride, and otherwise name the first in doubt."""
    if not context.rides:
        key = "walk_only" if context.itinerary and not context.named_routes else "needs_trip"
        return context.render_reply(None, key)
    values = context.nlg.values
    for flag, suffix in (False, "no"), (None, "unknown"):
        for ride in (ride for ride in context.rides if get_flag(ride) is flag):
            stop_ids = {ride.from_stop_id: ride.from_stop, ride.to_stop_id: ride.to_stop}
            get_access = context.network.stop_info.get_wheelchair_boarding
            stops = [
                values.render_name(stop)
                for stop_id, stop in stop_ids.items()
                if name == "wheelchair" and get_access([stop_id]) is flag
            ]
            line = values.render_line(ride.route, ride.vehicle, ride.route_index)
            subject = context.render_list(stops) if stops else line
            return context.render_reply(flag, f"{name}_{suffix}", subject=subject)
    return context.render_reply(True, f"{name}_yes")


def _is_approximate(itinerary: Itinerary) -> bool:
    return any(leg.headway_s for leg in itinerary.legs)


def _find_current_departure(context: QuestionContext, ride: Leg) -> Departure | Leg | None:
    """Return the boarding of `ride` by the latest real-time data, or None if it is cancelled."""
    network = context.network
    key = ride.trip_id or "", ride.from_stop_id, ride.scheduled_depart or ride.depart
    if network.is_cancelled(*key):
        return None
    return network.departures.find_departure(*key) or ride


def _find_typical_departure(context: QuestionContext) -> Departure | None:
    """Return the next departure of the named route from the middle one of its main stops."""
    network, routes = context.network, context.named_routes
    stops = network.service_info.describe_route(routes) if routes else ()
    stop_ids = [stop.id for stop in stops[len(stops) // 2 :][:1]]
    departures = network.departures.list_departures(
        stop_ids, context.time, DepartureFilter(routes), 1
    )
    return departures[0] if departures else None
