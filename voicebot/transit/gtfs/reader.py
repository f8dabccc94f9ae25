"""The GTFS reader, which builds a timetable from a feed's files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from voicebot.common.errors import InputError
from voicebot.transit.gtfs.agencies import read_agencies
from voicebot.transit.gtfs.calendars import apply_feed_dates, read_calendar
from voicebot.transit.gtfs.fares import read_fares
from voicebot.transit.gtfs.fields import FeedWarnings
from voicebot.transit.gtfs.headsigns import HeadsignIndex
from voicebot.transit.gtfs.patterns import build_patterns, read_frequencies
from voicebot.transit.gtfs.routes import read_routes
from voicebot.transit.gtfs.source import FeedSource
from voicebot.transit.gtfs.stop_times import StopTimes, read_stop_times
from voicebot.transit.gtfs.stops import read_stops
from voicebot.transit.gtfs.transfers import read_transfers
from voicebot.transit.gtfs.translations import Translations
from voicebot.transit.gtfs.trips import TripTable, read_trips
from voicebot.transit.places.place import Stop
from voicebot.transit.route import Agency, Route
from voicebot.transit.timetable import Patterns, Timetable, Trips


def read_feed(
    source: FeedSource, report_progress: Callable[[str], object] = lambda step: None
) -> Timetable:
    warnings = FeedWarnings()
    report_progress("Reading stops and trips")
    translations = Translations(source, warnings)
    agencies, zone = read_agencies(source, warnings)
    stops = read_stops(source, zone, translations, warnings)
    routes, route_networks = read_routes(source, agencies, translations, warnings)
    route_ids = [route.id for route in routes]
    trips, service_ids = read_trips(source, route_ids, warnings)
    calendar = read_calendar(source, service_ids, warnings)
    frequencies = read_frequencies(source, trips.ids, warnings)

    report_progress("Reading stop times")
    headsign_index, stop_ids = HeadsignIndex(translations), [stop.id for stop in stops]
    times = read_stop_times(
        source, trips.ids, stop_ids, frequencies, headsign_index.add_stop_headsign, warnings
    )
    if not len(times.trip):
        raise InputError(
            "No trip in stop_times.txt has two stops with times. Pass a complete feed."
        )
    times, headsigns = headsign_index.complete_headsigns(times, trips)
    all_stops, (stops, times) = stops, _filter_served_stops(stops, times)
    for stop in stops:
        if stop.latitude is None:
            warnings.add_warning("stops with no position, and so no walks", stop.id)

    report_progress("Building the index")
    transfers, nodes, links = read_transfers(
        source, stops, times, route_ids, trips.ids, trips.route, warnings
    )
    patterns = build_patterns(times, nodes, trips, frequencies)
    calendar = apply_feed_dates(source, calendar, patterns.trip_instance_service, warnings)
    agencies, routes = _rank_agencies(agencies, routes, trips, patterns)
    fares = read_fares(source, agencies, stops, route_networks, warnings)
    served_routes, route_indices = np.unique(patterns.pattern_stop_route, return_inverse=True)
    for filename in source.empty_files:
        warnings.add_warning("empty files, with not even a header", filename)
    return Timetable(
        name=agencies[0].name,
        content_hash=source.content_hash,
        zone=zone,
        stops=tuple(stops),
        unserved_stops=_list_unserved_stops(all_stops, stops),
        routes=tuple(routes[index] for index in served_routes),
        trips=Trips(trips.direction, trips.wheelchair, trips.bicycle, trips.block, links),
        trip_ids=tuple(trips.ids),
        skipped_summary=warnings.build_summary(),
        patterns=replace(patterns, pattern_stop_route=route_indices),
        transfers=transfers,
        calendar=calendar,
        headsigns=headsigns,
        agencies=tuple(agencies),
        fares=fares,
    )


def _list_unserved_stops(stops: Sequence[Stop], served: Sequence[Stop]) -> tuple[Stop, ...]:
    """Return the unserved stations and stops, and the entrances with names of their own."""
    names = {stop.id: stop.name for stop in served}
    return tuple(
        stop
        for stop in stops
        if stop.id not in names
        and (not stop.parent_id or names.get(stop.parent_id, stop.name) != stop.name)
    )


def _rank_agencies(
    agencies: Sequence[Agency], routes: Sequence[Route], trips: TripTable, patterns: Patterns
) -> tuple[list[Agency], list[Route]]:
    """Return `agencies` by descending run count, and `routes` with indices into that order."""
    route_agency = np.array([route.agency_index for route in routes])
    run_agency = route_agency[trips.route[patterns.trip_instance_trip]]
    order = np.argsort(-np.bincount(run_agency, minlength=len(agencies)), kind="stable")
    ranks = np.argsort(order).tolist()
    return (
        [agencies[index] for index in order],
        [replace(route, agency_index=ranks[route.agency_index]) for route in routes],
    )


def _filter_served_stops(stops: Sequence[Stop], times: StopTimes) -> tuple[list[Stop], StopTimes]:
    is_served = np.bincount(times.stop, minlength=len(stops)) > 0
    stations = {stop.parent_id for stop in compress(stops, is_served)}
    is_retained = is_served | np.array([stop.id in stations for stop in stops])
    reindexed_times = replace(times, stop=(np.cumsum(is_retained) - 1)[times.stop])
    return list(compress(stops, is_retained)), reindexed_times
