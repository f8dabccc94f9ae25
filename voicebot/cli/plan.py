"""`voicebot plan`: query the timetable without a dialog."""

import atexit
import gc
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from voicebot.cli.feed import resolve_feed_time, warn_about_feed_errors
from voicebot.cli.itinerary_output import print_itinerary
from voicebot.cli.options import CommonOptions, add_common_options
from voicebot.cli.printing import print_json, print_warning
from voicebot.common.errors import InputError
from voicebot.transit.preferences import Preferences
from voicebot.transit.route import Route, Vehicle
from voicebot.transit.routing.journey import Itinerary, NoTrip, Query, Reason

if TYPE_CHECKING:
    from voicebot.common.settings import Settings
    from voicebot.transit.network import TransitNetwork
    from voicebot.transit.places.gazetteer import Gazetteer
    from voicebot.transit.places.place import Place
    from voicebot.transit.timetable import Timetable

_MIN_MATCH_SCORE = 0.99
_MAX_SUGGESTIONS = 4
_VEHICLES_BY_NAME = {vehicle.value: {vehicle} for vehicle in Vehicle} | {
    "bus": {Vehicle.BUS, Vehicle.TROLLEYBUS},
    "train": {Vehicle.SUBWAY, Vehicle.TRAM, Vehicle.RAIL, Vehicle.MONORAIL},
}
_MESSAGE_BY_REASON = {
    Reason.SAME_PLACE: "Those are the same place.",
    Reason.LAST_BUS_GONE: "The last bus of the day for that trip has gone.",
    Reason.TOO_EARLY: "No bus gets there that early.",
    Reason.NO_SERVICE_THAT_DAY: "No bus makes that trip on that day.",
    Reason.NO_CONNECTION: "No buses connect those places that day, or in the week after.",
    Reason.NOT_ON_ROUTE: "That route cannot take you there then.",
    Reason.NOT_WITH_PREFERENCES: "No trip meets those preferences then.",
    Reason.FEED_EXPIRED: "The timetable expired on {}. Get a newer one with `voicebot feed add`.",
    Reason.FEED_NOT_STARTED: "The timetable starts on {}.",
}


@add_common_options("feed", "now", "realtime")
def plan_trip(
    options: CommonOptions,
    origin: Annotated[str, Argument(metavar="FROM", help="A place, a corner, or stop:ID.")],
    destination: Annotated[str, Argument(metavar="TO")],
    at: Annotated[str | None, Option(metavar="ISO", help="When to leave. Default: now.")] = None,
    arrive_by: Annotated[bool, Option("--arrive-by", help="Arrive by that time instead.")] = False,
    route: Annotated[str | None, Option(metavar="NAME", help="A route to ride.")] = None,
    via: Annotated[str | None, Option(metavar="PLACE", help="A place to pass through.")] = None,
    only: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Ride only this route or vehicle, such as bus. Repeatable."),
    ] = None,
    avoid: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Never ride this route or vehicle. Repeatable."),
    ] = None,
    wheelchair: Annotated[
        bool, Option("--wheelchair", help="Avoid inaccessible stops and vehicles.")
    ] = False,
    bicycle: Annotated[bool, Option("--bicycle", help="Avoid vehicles that ban bicycles.")] = False,
    less_walking: Annotated[bool, Option("--less-walking", help="Prefer short walks.")] = False,
    fewer_changes: Annotated[bool, Option("--fewer-changes", help="Prefer few changes.")] = False,
) -> None:
    """Plan a trip with the timetable."""
    # Almost every object lives until exit, so garbage collection, also at exit, only costs time.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    from voicebot.transit.feeds import open_gazetteer, open_timetable

    settings = options.load_settings()
    timetable = open_timetable(settings.timetable, settings.data_dir)
    time = resolve_feed_time(timetable, at or options.now)
    gazetteer = open_gazetteer(timetable, settings.data_dir, for_dialog=False)
    origin_place, destination_place = (
        resolve_place(gazetteer, origin),
        resolve_place(gazetteer, destination),
    )
    preferences = Preferences(wheelchair, bicycle, less_walking, fewer_changes)
    query = Query(
        origin_place.stop_ids,
        destination_place.stop_ids,
        time,
        arrive_by,
        route,
        _add_route_filters(preferences, only or [], avoid or [], timetable.routes),
        via_stop_ids=resolve_place(gazetteer, via).stop_ids if via else (),
        from_location=origin_place.location,
        to_location=destination_place.location,
    )
    result = load_network(timetable, settings, options.now).planner.plan_trip(query)
    if settings.timetable.feed:
        warn_about_feed_errors(timetable)
    if options.json:
        print_json(_serialize_result(result))
        return
    print(f"From {origin_place.name} to {destination_place.name}")
    if isinstance(result, Itinerary):
        print_itinerary(result, preferences)
    else:
        print(_format_no_trip_reason(result))
        if result.alternative:
            print("The nearest trip that does run:")
            print_itinerary(result.alternative, preferences)
    if timetable.is_synthetic:
        print("These are the demo's times, and they are made up.")


def load_network(timetable: "Timetable", settings: "Settings", now: str | None) -> "TransitNetwork":
    """Return the network with any real-time data, whose age is judged by the ISO time `now`."""
    from voicebot.runtime.realtime import read_network
    from voicebot.transit.network import TransitNetwork
    from voicebot.transit.routing.planner import Planner

    schedule = TransitNetwork(timetable, Planner(timetable, settings.timetable))
    time = resolve_feed_time(timetable, now)
    return read_network(settings, schedule, lambda: time, print_warning)


def resolve_place(gazetteer: "Gazetteer", text: str) -> "Place":
    matches = gazetteer.find_places(text)
    if matches and matches[0].match_score >= _MIN_MATCH_SCORE:
        return matches[0].place
    if text.strip().lower().startswith("stop:"):
        raise InputError(f"No trip serves {text!r}. Pass the stop_id of a stop with service.")
    places = [match.place for match in matches[:_MAX_SUGGESTIONS]]
    names = [place.name for place in places]
    suggestions = [
        f"{place.name} ({'stop:' + place.stop_ids[0]!r})"
        if names.count(place.name) > 1
        else place.name
        for place in places
    ] or gazetteer.find_phonetic_matches(text, _MAX_SUGGESTIONS)
    cause = "matches several places" if matches[1:] else "is not a place in the timetable"
    remedy = f"Did you mean {' or '.join(suggestions)}?" if suggestions else "Pass a stop name."
    raise InputError(f"{text!r} {cause}.\n{remedy}")


def _add_route_filters(
    preferences: Preferences, only: Sequence[str], avoid: Sequence[str], routes: Sequence[Route]
) -> Preferences:
    only_routes, only_vehicles = _parse_route_filter("--only", only, routes)
    excluded_routes, excluded_vehicles = _parse_route_filter("--avoid", avoid, routes)
    if only_routes:  # `Preferences` intersects the two, but repeated options mean their union.
        only_routes |= {route.name for route in routes if route.vehicle in only_vehicles}
        only_vehicles = frozenset()
    return replace(
        preferences,
        only_routes=only_routes,
        only_vehicles=only_vehicles,
        excluded_routes=excluded_routes,
        excluded_vehicles=excluded_vehicles,
    )


def _parse_route_filter(
    option: str, names: Sequence[str], routes: Sequence[Route]
) -> tuple[frozenset[str], frozenset[Vehicle]]:
    """Split `names` into route names and vehicles."""
    from voicebot.transit.route_names import match_routes

    route_names, vehicles = set[str](), set[Vehicle]()
    for name in names:
        if kinds := _VEHICLES_BY_NAME.get(name.strip().lower()):
            vehicles |= kinds
            continue
        if not match_routes(name, routes):
            known_vehicles = ", ".join(sorted({route.vehicle.value for route in routes}))
            raise InputError(
                f"{option} {name!r} is neither a route nor a vehicle of the timetable.\n"
                f"Pass a route's name, or one of: {known_vehicles}."
            )
        route_names.add(name)
    return frozenset(route_names), frozenset(vehicles)


def _format_no_trip_reason(result: NoTrip) -> str:
    return _MESSAGE_BY_REASON[result.reason].format(result.feed_limit)


def _serialize_result(result: Itinerary | NoTrip) -> dict[str, object]:
    if isinstance(result, Itinerary):
        return {"itinerary": result.to_json()}
    return {
        "itinerary": None,
        "reason": result.reason.value,
        "message": _format_no_trip_reason(result),
        "alternative": result.alternative and result.alternative.to_json(),
    }
