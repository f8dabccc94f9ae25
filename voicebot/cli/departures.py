"""`voicebot departures`: list the next departures from a place."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from voicebot.cli.feed import resolve_feed_time, warn_about_feed_errors
from voicebot.cli.options import CommonOptions, add_common_options
from voicebot.cli.plan import load_network, resolve_place
from voicebot.cli.printing import print_json, print_warning
from voicebot.common.errors import InputError

if TYPE_CHECKING:
    from voicebot.transit.departures import Departure

_MAX_COUNT = 10_000
_MAX_ALERT_COUNT = 3


@add_common_options("feed", "now", "realtime")
def list_departures(
    options: CommonOptions,
    stop: Annotated[str, Argument(metavar="STOP", help="A place, a stop code, or stop:ID.")],
    at: Annotated[str | None, Option(metavar="ISO", help="From when. Default: now.")] = None,
    route: Annotated[str | None, Option(metavar="NAME", help="Only this route.")] = None,
    count: Annotated[int, Option(metavar="N", min=1, max=_MAX_COUNT, help="How many.")] = 10,
) -> None:
    """List the next departures from a stop."""
    from voicebot.transit.departures import DepartureFilter
    from voicebot.transit.feeds import open_gazetteer, open_timetable
    from voicebot.transit.route_names import match_routes

    settings = options.load_settings()
    timetable = open_timetable(settings.timetable, settings.data_dir)
    time = resolve_feed_time(timetable, at or options.now)
    place = resolve_place(open_gazetteer(timetable, settings.data_dir, for_dialog=False), stop)
    network = load_network(timetable, settings, options.now)
    route_indices = match_routes(route, timetable.routes) if route else frozenset()
    if route and not route_indices:
        served = network.service_info.list_routes_at(place.stop_ids)
        names = ", ".join(dict.fromkeys(timetable.routes[index].name for index in served[:12]))
        raise InputError(f"No route is named {route!r}.\nRoutes at {place.name}: {names}.")
    departures = network.departures.list_departures(
        place.stop_ids, time, DepartureFilter(route_indices), count
    )
    if settings.timetable.feed:
        warn_about_feed_errors(timetable)
    if not departures:
        first_day, last_day = timetable.calendar.date_range
        is_covered = first_day <= time.date() <= last_day
        note = "" if is_covered else f" The timetable covers {first_day} to {last_day}."
        print_warning(f"Nothing departs from {place.name} in the week from {time:%F %R}.{note}")
    elif options.json:
        for departure in departures:
            print_json(departure.to_json())
    else:
        print(f"From {place.name}")
        _print_departures(departures)
        routes, trip_ids = (
            {item.route_index for item in departures},
            [item.trip_id for item in departures],
        )
        for alert in network.find_alerts(time, routes, place.stop_ids, trip_ids)[:_MAX_ALERT_COUNT]:
            print(f"Alert: {alert.text}")
        if timetable.is_synthetic:
            print("These are the demo's times, and they are made up.")


def _print_departures(departures: Sequence["Departure"]) -> None:
    width = max(len(departure.route) for departure in departures)
    has_several_stops = len({departure.stop for departure in departures}) > 1
    for day, group in groupby(departures, lambda departure: departure.depart.date()):
        print(f"{day:%A} {day}")
        for departure in group:
            target = departure.headsign or departure.last_stop
            notes = ", ".join([departure.stop] * has_several_stops + _list_notes(departure))
            line = f"  {departure.depart:%H:%M}  {departure.route:<{width}}  to {target}"
            print(f"{line} ({notes})" if notes else line)


def _list_notes(departure: "Departure") -> list[str]:
    local_time = departure.depart + timedelta(seconds=departure.zone_offset_s)
    notes = {
        f"platform {departure.platform}": departure.platform,
        f"live, scheduled {departure.scheduled_depart:%H:%M}": departure.realtime,
        f"about every {round((departure.headway_s or 0) / 60)} min": departure.headway_s,
        f"{local_time:%H:%M} local time": departure.zone_offset_s,
        "ask the driver": departure.pickup_on_request,
        "book it by phone": departure.must_book,
    }
    return [note for note, applies in notes.items() if applies]
