"""State tracking for the caller's preferences, and for the place that a trip must pass."""

from dataclasses import replace

from voicebot.domains.bus.actions import PLACE_SLOTS
from voicebot.domains.bus.evidence import NluEvidence
from voicebot.domains.bus.state import BusState, PromptPrefix, Slots
from voicebot.transit.preferences import Preferences

_MIN_VIA_MATCH_SCORE = 0.7


def apply_preferences(dialog: BusState, evidence: NluEvidence) -> BusState:
    """Return `dialog` with the turn's preferences and via place in its slots."""
    frame, slots = evidence.frame, dialog.slots
    if dialog.offer and evidence.values.keys() >= set(PLACE_SLOTS) and not frame.is_correction:
        slots = replace(slots, via=None, preferences=get_call_preferences(slots))
        slots = replace(slots, route=slots.route.clear_value())
    preferences = _merge_preferences(slots.preferences, frame.preferences, frame.lifted_preferences)
    if frame.route:
        excluded_routes = preferences.excluded_routes - {frame.route}
        preferences = replace(preferences, excluded_routes=excluded_routes)
    if slots.route.value in preferences.excluded_routes:
        slots = replace(slots, route=slots.route.clear_value())
    slots = replace(slots, preferences=preferences)
    if (via := frame.via) and via.total_match_score >= _MIN_VIA_MATCH_SCORE:
        slots = replace(slots, via=via.matches[0].place)
    elif via:
        dialog = replace(dialog, prompt_prefix=PromptPrefix.UNKNOWN_PLACE, unknown_place=via.text)
    if frame.denied and slots.via in [match.place for match in frame.denied.matches]:
        slots = replace(slots, via=None)
    return replace(dialog, slots=slots)


def get_call_preferences(slots: Slots) -> Preferences:
    """Return the preferences that carry over to another trip. A requested vehicle does not."""
    return replace(slots.preferences, required_vehicles=frozenset())


def get_mobility_needs(slots: Slots) -> Preferences:
    """Return the preferences that outlast "start over", since they describe the rider."""
    current = slots.preferences
    return Preferences(current.wheelchair, current.bicycle, current.less_walking)


def _merge_preferences(
    current: Preferences, added: Preferences, lifted: Preferences
) -> Preferences:
    """Return `current` with `added` and without `lifted`. A new one overrides its opposite."""
    requested = added.required_vehicles | added.only_vehicles
    permitted = requested | lifted.excluded_vehicles
    keeps_only = permitted <= current.only_vehicles and not lifted.only_vehicles
    only_vehicles = added.only_vehicles or (current.only_vehicles if keeps_only else frozenset())
    keeps_required = not (requested or lifted.required_vehicles)
    required_vehicles = current.required_vehicles if keeps_required else added.required_vehicles
    only_routes = added.only_routes or (frozenset() if lifted.only_routes else current.only_routes)
    permitted_routes = lifted.excluded_routes | added.only_routes
    return Preferences(
        wheelchair=(current.wheelchair or added.wheelchair) and not lifted.wheelchair,
        bicycle=(current.bicycle or added.bicycle) and not lifted.bicycle,
        less_walking=(current.less_walking or added.less_walking) and not lifted.less_walking,
        fewer_transfers=(current.fewer_transfers or added.fewer_transfers)
        and not lifted.fewer_transfers,
        required_vehicles=required_vehicles - added.excluded_vehicles,
        only_vehicles=only_vehicles - added.excluded_vehicles,
        excluded_vehicles=(current.excluded_vehicles - permitted) | added.excluded_vehicles,
        only_routes=only_routes - added.excluded_routes,
        excluded_routes=(current.excluded_routes - permitted_routes) | added.excluded_routes,
    )
