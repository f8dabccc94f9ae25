"""The next, first or last departures from a stop."""

from dataclasses import replace
from datetime import datetime, timedelta

from voicebot.common.service_day import get_service_date
from voicebot.dialog.formatting import format_full_date, format_minutes, format_relative_day
from voicebot.dialog.state import Phrase
from voicebot.domains.bus.answers.context import QuestionContext, Reply
from voicebot.domains.bus.state import Shift
from voicebot.transit.departures import Departure, DepartureFilter
from voicebot.transit.network import RealtimeStatus
from voicebot.transit.places.place import Place
from voicebot.transit.route import Vehicle

DEPARTURE_COUNT = 3
_EARLIER_WINDOW = timedelta(hours=3)
_MAX_WINDOW_DEPARTURES = 500

Departures = tuple[Departure, ...]


def find_departures(
    context: QuestionContext, shift: Shift | None = None, previous: Departures = ()
) -> Departures:
    """Return the departures for the slots, or those before or after `previous` for a `shift`.

    A line that passes near the place, such as a bus outside a station, is found at its own stops.
    """
    place, filter_ = _get_place(context), _build_filter(context)
    if context.slots.route.value and not context.named_routes:
        return ()
    departures = _list_departures(context, place.stop_ids, filter_, shift, previous)
    is_filtered = filter_.route_indices or filter_.vehicles or filter_.direction
    if not departures and filter_.vehicles == {Vehicle.BUS} and not filter_.route_indices:
        any_vehicle = replace(filter_, vehicles=frozenset())  # "the next bus" may mean a train
        departures = _list_departures(context, place.stop_ids, any_vehicle, shift, previous)
    if not departures and (is_filtered or filter_.toward_text):
        stop_ids = _find_nearest_stop_ids(context, place, filter_)
        departures = _list_departures(context, stop_ids, filter_, shift, previous)
    return departures


def _find_nearest_stop_ids(
    context: QuestionContext, place: Place, filter_: DepartureFilter
) -> tuple[str, ...]:
    """Return the stop nearest to `place` for each direction in which `filter_` has departures."""
    network = context.network
    stop_id_by_direction: dict[str, str] = {}
    for stop_id in network.stop_info.list_nearby_stop_ids(place.stop_ids):
        routes = filter_.route_indices
        if stop_id in place.stop_ids or (
            routes and not network.service_info.serves_stops(routes, [stop_id])
        ):
            continue
        for departure in network.departures.list_departures([stop_id], context.time, filter_, 1):
            direction = departure.direction_name or departure.headsign or departure.last_stop
            stop_id_by_direction.setdefault(direction, stop_id)
        if len(stop_id_by_direction) == 2:
            break
    return tuple(stop_id_by_direction.values())


def render_departures(
    context: QuestionContext, departures: Departures, shift: Shift | None
) -> Reply:
    if not departures:
        return _render_no_departures(context, shift)
    place, travel_time = _get_place(context), context.slots.time.value
    kind = travel_time.kind if travel_time and not shift else None
    key = f"departures.heading_{kind}" if kind in ("first", "last") else "departures.heading"
    groups: dict[str, dict[Phrase, list[Departure]]] = {}
    for departure in departures:
        is_at_place = departure.stop_id in place.stop_ids and not place.location
        by_service = groups.setdefault(place.name if is_at_place else departure.stop, {})
        by_service.setdefault(context.render_service(departure), []).append(departure)
    phrases = []
    for stop, by_service in groups.items():
        phrases += context.nlg.render_prompt(key, stop=context.nlg.values.render_name(stop))
        for service, group in by_service.items():
            phrases += _render_group(context, service, group)
    if departures[-1].depart < context.now.replace(second=0):
        phrases += context.nlg.render_prompt("trip.has_left")
    cancelled = context.network.list_cancelled_departures(
        place.stop_ids, context.time, departures[0].depart, _build_filter(context)
    )
    for departure in cancelled[:1] if not shift else ():
        time = context.nlg.values.render_clock_time(
            departure.depart, context.now, departure.zone_offset_s
        )
        service = context.render_service(departure)
        phrases += context.nlg.render_prompt("departures.cancelled", service=service, time=time)
    return Reply([departure.to_json() for departure in departures], phrases)


def _get_place(context: QuestionContext) -> Place:
    place = context.slots.origin.value
    assert place is not None
    return place


def _build_filter(context: QuestionContext) -> DepartureFilter:
    task, toward = context.task, context.task.toward
    best_score = toward.matches[0].match_score if toward and toward.matches else 0
    matches = [m for m in toward.matches if m.match_score == best_score] if toward else []
    # A route that the caller names is listed even if an earlier preference excludes it.
    preferences = context.slots.preferences
    if context.named_routes or task.vehicles:
        none: frozenset[Vehicle] = frozenset()
        preferences = replace(preferences, only_vehicles=none, excluded_vehicles=none)
        preferences = replace(preferences, only_routes=frozenset(), excluded_routes=frozenset())
    return DepartureFilter(
        route_indices=context.named_routes,
        vehicles=frozenset() if context.named_routes else task.vehicles,
        direction=task.direction,
        toward_stop_ids=tuple(stop_id for match in matches for stop_id in match.place.stop_ids),
        toward_text=toward.text if toward else None,
        preferences=replace(preferences, required_vehicles=frozenset()),
    )


def _list_departures(
    context: QuestionContext,
    stop_ids: tuple[str, ...],
    filter_: DepartureFilter,
    shift: Shift | None,
    previous: Departures,
) -> Departures:
    board, travel_time = context.network.departures, context.slots.time.value

    def list_before(end: datetime) -> Departures:
        start = max(context.now, end - _EARLIER_WINDOW)
        window = board.list_departures(stop_ids, start, filter_, _MAX_WINDOW_DEPARTURES)
        return tuple(item for item in window if item.depart < end)[-DEPARTURE_COUNT:]

    if shift == "earlier" and previous:
        return list_before(previous[0].depart)
    if shift == "later" and previous:
        count = 2 * DEPARTURE_COUNT
        following = board.list_departures(stop_ids, previous[-1].depart, filter_, count)
        return tuple(item for item in following if item not in previous)[:DEPARTURE_COUNT]
    if travel_time and travel_time.kind in ("first", "last"):
        is_last = travel_time.kind == "last"
        day = get_service_date(travel_time.time) if is_last else travel_time.time.date()
        departure = board.find_first_or_last(stop_ids, day, filter_, is_last)
        return (departure,) if departure else ()
    if travel_time and travel_time.kind in ("by", "before"):
        return list_before(travel_time.time + timedelta(minutes=1))
    return board.list_departures(stop_ids, context.time, filter_, DEPARTURE_COUNT)


def _render_group(
    context: QuestionContext, service: Phrase, group: list[Departure]
) -> list[Phrase]:
    """Return the sentences for departures that share a line and a direction."""
    render, values, first = context.nlg.render_prompt, context.nlg.values, group[0]
    times = [values.render_time(item.depart, context.now, item.zone_offset_s) for item in group]
    if first.headway_s:
        headway = format_minutes(max(1, round(first.headway_s / 60)))
        is_running = first.depart - context.now <= timedelta(seconds=first.headway_s)
        key = "departures.headway" if is_running else "departures.headway_later"
        start = values.render_clock_time(first.depart, context.now, first.zone_offset_s)
        phrases = render(key, service=service, headway=headway, time=start)
    elif context.network.realtime_status is RealtimeStatus.OFF:
        phrases = render("departures.leaves", service=service, times=_join_times(context, times))
    else:
        phrases = []
        for key, is_predicted in sorted(
            (("expected", True), ("scheduled", False)), key=lambda pair: pair[1] != first.realtime
        ):
            pairs = zip(times, group, strict=True)
            if selected := [time for time, item in pairs if item.realtime == is_predicted]:
                template = f"departures.then_{key}" if phrases else f"departures.{key}"
                phrases += render(template, service=service, times=_join_times(context, selected))
    if first.platform and all(item.platform == first.platform for item in group):
        phrases += render("departures.platform", platform=values.render_platform(first.platform))
    if first.must_book:
        phrases += render("trip.must_book")
    if first.pickup_on_request:
        phrases += render("departures.on_request")
    return phrases


def _join_times(context: QuestionContext, times: list[Phrase]) -> Phrase:
    return context.render_list(list(dict.fromkeys(times)))


def _render_no_departures(context: QuestionContext, shift: Shift | None) -> Reply:
    network, render, place = context.network, context.nlg.render_prompt, _get_place(context)
    first_day, last_day = network.timetable.calendar.date_range
    if context.service_date > last_day:
        return Reply(None, render("no_trip.feed_expired", date=format_full_date(last_day)))
    if context.service_date < first_day:
        return Reply(None, render("no_trip.feed_not_started", date=format_full_date(first_day)))
    if shift:
        return Reply([], render(f"no_trip.no_{shift}"))
    stop, routes = context.nlg.values.render_name(place.name), context.named_routes
    if routes and not network.service_info.serves_stops(routes, place.stop_ids):
        return Reply([], render("departures.not_here", line=context.render_line(routes), stop=stop))
    travel_time = context.slots.time.value
    if travel_time and travel_time.kind not in ("now", "at"):
        day = format_relative_day(context.service_date, context.now.date())
        return Reply([], render("departures.none_then", stop=stop, day=day))
    is_filtered = _build_filter(context) != DepartureFilter()
    return Reply([], render(f"departures.{'none_like_that' if is_filtered else 'none'}", stop=stop))
