"""The text form of an itinerary, with times on the stops' local clocks."""

from collections.abc import Iterator
from datetime import date, timedelta

from voicebot.transit.preferences import Preferences
from voicebot.transit.routing.journey import Itinerary, Leg


def print_itinerary(itinerary: Itinerary, preferences: Preferences) -> None:
    day: date | None = None
    for leg in itinerary.legs:
        depart = leg.depart + timedelta(seconds=leg.from_zone_offset_s)
        arrive = leg.arrive + timedelta(seconds=leg.to_zone_offset_s)
        if depart.date() != day:
            day = depart.date()
            print(f"{day:%A} {day}")
        times = f"{depart:%H:%M}-{arrive:%H:%M}"
        notes = "; ".join(
            _iter_ride_notes(leg, preferences) if leg.route else _iter_walk_notes(leg)
        )
        line = f"  {times}  {leg.route or 'walk':<5} {leg.from_stop} to {leg.to_stop}"
        print(f"{line} ({notes})" if notes else line)


def _iter_walk_notes(leg: Leg) -> Iterator[str]:
    if leg.is_within_station:
        yield "within the station"
    else:
        yield f"{'about ' if leg.is_distance_estimated else ''}{leg.distance_m} m"


def _iter_ride_notes(leg: Leg, preferences: Preferences) -> Iterator[str]:
    if leg.stay_on_board:
        yield "stay on board"
    yield f"toward {leg.headsign or leg.last_stop}"
    if leg.platform and not leg.stay_on_board:
        yield leg.platform if " " in leg.platform else f"platform {leg.platform}"
    if leg.headway_s:
        yield f"about every {max(1, round(leg.headway_s / 60))} min"
    if leg.realtime:
        yield "expected"
    if leg.from_zone_offset_s != leg.to_zone_offset_s:
        yield "arrives in another time zone"
    if leg.must_book:
        yield "book it by phone"
    if leg.pickup_on_request or leg.drop_off_on_request:
        yield "ask the driver to stop"
    if preferences.wheelchair and not leg.wheelchair_accessible:
        is_unknown = leg.wheelchair_accessible is None
        yield "wheelchair access unknown" if is_unknown else "not wheelchair accessible"
    if preferences.bicycle and not leg.bicycle_allowed:
        yield "bicycle rule unknown" if leg.bicycle_allowed is None else "no bicycles"
