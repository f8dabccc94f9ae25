"""Answers about the service: routes, stops, days, alerts and the agency."""

import re
from datetime import date, timedelta
from itertools import pairwise

from voicebot.dialog.formatting import (
    format_count,
    format_full_date,
    format_relative_day,
    format_route,
    format_telephone_number,
)
from voicebot.dialog.state import Phrase
from voicebot.domains.bus.answers.context import QuestionContext, Reply
from voicebot.transit.departures import DepartureFilter
from voicebot.transit.network import RealtimeStatus
from voicebot.transit.places.place import Place
from voicebot.transit.places.stop_names import extract_place_name
from voicebot.transit.routing.journey import Leg

_MAX_STATED_ROUTES = 6
_MAX_STATED_ALERTS = 2
_SATURDAY = 5
_KEYPAD_DIGITS = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "22233344455566677778889999")
_VANITY_NUMBER = re.compile(r"[\d() .+-]+[A-Z][A-Z\d-]{2,7}")  # 503-238-RIDE


def answer_route(context: QuestionContext) -> Reply:
    place, is_named = context.slots.origin.value, bool(context.named_routes)
    ride = context.ride if is_named or not place or context.task.refers_to_last_result else None
    routes = context.named_routes
    if not routes and ride and ride.route_index is not None:
        routes = frozenset([ride.route_index])
    if not routes:
        return (
            _list_routes_at(context, place) if place else context.render_reply(None, "needs_route")
        )
    info, values = context.network.service_info, context.nlg.values
    stops, branch_ends = info.describe_route(routes), info.list_branch_ends(routes)
    value, line = [stop.name for stop in (*stops, *branch_ends)], context.render_line(routes)
    if place:
        return _check_route_serves(context, routes, None if is_named else ride, place)._replace(
            value=value
        )
    start, *others, end = [values.render_name(extract_place_name(stop.name)) for stop in stops]
    phrases = context.nlg.render_prompt(
        "answer.route_loop" if start == end else "answer.route", line=line, start=start, end=end
    )
    for key, names in (
        ("answer.route_stops", others),
        ("answer.route_branches", [values.render_name(stop.name) for stop in branch_ends]),
    ):
        phrases += context.nlg.render_prompt(key, stops=context.render_list(names)) if names else []
    return Reply(value, phrases)


def answer_stop_accessibility(context: QuestionContext, place: Place) -> Reply:
    flag = context.network.stop_info.get_wheelchair_boarding(place.stop_ids)
    key = {True: "wheelchair_stop", False: "wheelchair_no", None: "wheelchair_unknown"}[flag]
    return context.render_reply(flag, key, subject=context.nlg.values.render_name(place.name))


def answer_service_day(context: QuestionContext) -> Reply:
    if context.slots.time.value is None:
        return context.render_reply(None, "needs_day")
    day = context.service_date
    if not context.task.is_about_weekend:
        return _check_service_day(context, day)
    saturday = day + timedelta(days=(_SATURDAY - day.weekday()) % 7)
    first, second = (_check_service_day(context, saturday + timedelta(days=n)) for n in (0, 1))
    if None in (first.value, second.value):
        return first if first.value is None else second
    return Reply(first.value or second.value, first.phrases + second.phrases)


def _check_service_day(context: QuestionContext, day: date) -> Reply:
    network = context.network
    day_phrase = format_relative_day(day, context.now.date())
    checks: list[tuple[frozenset[int], list[str]]] = (
        [(context.named_routes, [])]
        if context.named_routes
        else [
            (frozenset([ride.route_index]), [ride.from_stop_id])
            for ride in context.rides
            if ride.route_index is not None
        ]
    )
    if network.service_info.runs_on(day) is None:
        first_day, last_day = map(format_full_date, network.timetable.calendar.date_range)
        return context.render_reply(None, "day_unknown", first_day=first_day, last_day=last_day)
    if not checks:
        runs = network.service_info.runs_on(day)
        return context.render_reply(runs, "service" if runs else "no_service", day=day_phrase)
    for routes, stop_ids in checks:
        if not network.service_info.runs_on(day, routes, stop_ids):
            key = "not_from_stop" if network.service_info.runs_on(day, routes) else "does_not_run"
            return context.render_reply(
                False, key, line=context.render_line(routes), day=day_phrase
            )
    lines = list(dict.fromkeys(context.render_line(routes) for routes, _ in checks))
    return context.render_reply(True, "runs", line=context.render_list(lines), day=day_phrase)


def answer_agency(context: QuestionContext) -> Reply:
    agency = context.network.service_info.get_agency(min(context.route_indices, default=None))
    if not (agency and any(map(str.isdecimal, agency.phone))):
        return context.render_reply(None, "agency_unknown")
    is_vanity = _VANITY_NUMBER.fullmatch(agency.phone)
    digits = agency.phone.translate(_KEYPAD_DIGITS) if is_vanity else agency.phone
    # Pauses between the groups of digits let the caller write them down.
    groups = (format_telephone_number(group).tts_text for group in re.findall(r"\d+", digits))
    number = Phrase(agency.phone, ", ".join(groups))
    name = context.nlg.values.render_name(agency.name)
    return context.render_reply(agency.phone, "agency", agency=name, number=number)


def answer_alerts(context: QuestionContext) -> Reply:
    network, place = context.network, context.slots.origin.value
    if network.realtime_status is not RealtimeStatus.LIVE:
        return context.render_reply(None, "alerts_unknown")
    stop_ids = [
        stop_id for ride in context.rides for stop_id in (ride.from_stop_id, ride.to_stop_id)
    ]
    if place and context.task.is_question:
        alerts = network.find_alerts(context.now, context.named_routes, place.stop_ids)
    else:
        trip_ids = [ride.trip_id for ride in context.rides if ride.trip_id]
        alerts = network.find_alerts(context.now, context.route_indices, stop_ids, trip_ids)
    if not alerts:
        return context.render_reply([], "no_alerts")
    phrases = context.nlg.render_prompt("answer.alerts", count=format_count(len(alerts), "alert"))
    phrases += (Phrase(alert.text, alert.text) for alert in alerts[:_MAX_STATED_ALERTS])
    return Reply([alert.text for alert in alerts], phrases)


def _list_routes_at(context: QuestionContext, place: Place) -> Reply:
    network, stop = context.network, context.nlg.values.render_name(place.name)
    routes, vehicles = network.timetable.routes, context.task.vehicles
    list_routes = network.service_info.list_routes_at
    indices = list_routes(place.stop_ids, context.service_date) or list_routes(place.stop_ids)
    indices = tuple(index for index in indices if routes[index].vehicle in vehicles) or indices
    index_by_name = {routes[index].name: index for index in indices[::-1]}
    names = list(dict.fromkeys(routes[index].name for index in indices))
    lines = [
        format_route(name)
        if name[0].isdecimal() and previous[:1].isdecimal()  # "the 57 bus, 8 and 60"
        else context.render_line(frozenset([index_by_name[name]]))
        for previous, name in pairwise(["", *names[:_MAX_STATED_ROUTES]])
    ]
    if len(names) > _MAX_STATED_ROUTES:
        lines.append(format_count(len(names) - _MAX_STATED_ROUTES, "other"))
    if not lines:
        return context.render_reply([], "no_routes_at", stop=stop)
    return context.render_reply(names, "routes_at", stop=stop, lines=context.render_list(lines))


def _check_route_serves(
    context: QuestionContext, routes: frozenset[int], ride: Leg | None, place: Place
) -> Reply:
    """Return whether `ride` goes on to `place`, or without a ride, whether `routes` stop there."""
    network, stop = context.network, context.nlg.values.render_name(place.name)
    nearby_stop_ids = context.network.stop_info.list_nearby_stop_ids(place.stop_ids)

    def is_served(stop_ids: tuple[str, ...]) -> bool:
        if ride is None or ride.from_stop_id in stop_ids:
            return network.service_info.serves_stops(routes, stop_ids)
        filter_ = DepartureFilter(routes, toward_stop_ids=stop_ids)
        departures = network.departures.list_departures(
            [ride.from_stop_id], ride.depart, filter_, 2
        )
        return any(departure.trip_id == ride.trip_id for departure in departures)

    line = context.render_service(ride) if ride else context.render_line(routes)
    key = "serves" if is_served(place.stop_ids) else "serves_nearby"
    key = key if key == "serves" or is_served(nearby_stop_ids) else "does_not_serve"
    return context.render_reply(None, key, line=line, stop=stop)
