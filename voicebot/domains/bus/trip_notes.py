"""What a trip reply says besides the directions: access, and the caller's time constraint."""

from datetime import datetime

from voicebot.dialog.formatting import format_date_time
from voicebot.dialog.state import Phrase
from voicebot.domains.bus.nlg import TemplateNlg
from voicebot.domains.bus.state import Slots
from voicebot.transit.network import TransitNetwork
from voicebot.transit.places.place import Place
from voicebot.transit.preferences import Preferences
from voicebot.transit.routing.journey import Itinerary


def get_access_flags(itinerary: Itinerary, preferences: Preferences) -> dict[str, bool | None]:
    """Return, for "wheelchair" and "bicycle" if requested, whether every ride permits it."""
    rides = [leg for leg in itinerary.legs if leg.mode == "ride"]
    flags = {
        "wheelchair": [ride.wheelchair_accessible for ride in rides if preferences.wheelchair],
        "bicycle": [ride.bicycle_allowed for ride in rides if preferences.bicycle],
    }
    return {
        name: False if False in values else None if None in values else True
        for name, values in flags.items()
        if values
    }


def render_access_notes(
    nlg: TemplateNlg, itinerary: Itinerary, preferences: Preferences
) -> tuple[list[Phrase], list[Phrase]]:
    """Return the warnings that precede the directions, and the notes that follow them."""
    warnings, notes = [], []
    for name, is_permitted in get_access_flags(itinerary, preferences).items():
        if is_permitted is False:
            warnings += nlg.render_prompt(f"access.{name}_no")
        else:
            notes += nlg.render_prompt(f"access.{name}_{'yes' if is_permitted else 'unknown'}")
    return warnings, notes


def render_inaccessible_places(
    nlg: TemplateNlg, slots: Slots, network: TransitNetwork
) -> list[Phrase]:
    """Return a warning for each of the caller's places that a wheelchair user cannot use."""
    if not slots.preferences.wheelchair:
        return []
    return [
        phrase
        for place in (slots.origin.value, slots.destination.value)
        if place and _is_inaccessible(place, network)
        for phrase in nlg.render_prompt("access.stop_no", stop=nlg.values.render_name(place.name))
    ]


def render_constraint_notes(nlg: TemplateNlg, slots: Slots, now: datetime) -> list[Phrase]:
    """Return the sentences that state a deadline, or a first or last trip, as understood."""
    travel_time = slots.time.value
    if travel_time is None or travel_time.kind in ("now", "at"):
        return []
    time = format_date_time(travel_time.time, now.date())
    return nlg.render_prompt(f"trip.meets_{travel_time.kind}", time=time)


def _is_inaccessible(place: Place, network: TransitNetwork) -> bool:
    if place.location:
        return False
    stop_ids = set(place.stop_ids)
    flags = {stop.wheelchair_boarding for stop in network.timetable.stops if stop.id in stop_ids}
    return False in flags and True not in flags
