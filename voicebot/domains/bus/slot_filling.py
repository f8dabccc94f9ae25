"""Apply a turn's slot values to the beliefs."""

from dataclasses import replace
from datetime import datetime
from itertools import permutations

from voicebot.dialog.belief import MAX_DISPUTED_CONFIDENCE
from voicebot.dialog.frame import Intent
from voicebot.dialog.nlu.time_mention import TimeMention
from voicebot.dialog.nlu.time_resolution import resolve_time
from voicebot.domains.bus.actions import PLACE_SLOTS, SLOTS
from voicebot.domains.bus.evidence import MIN_RELIABLE_ASR_CONFIDENCE, NluEvidence
from voicebot.domains.bus.frame import ANY_ROUTE, BusIntent
from voicebot.domains.bus.preference_tracking import (
    get_call_preferences,
)
from voicebot.domains.bus.state import BusState, PromptPrefix, Slots, TravelTime
from voicebot.domains.bus.travel_time import build_earliest_mention


def fill_slots(dialog: BusState, evidence: NluEvidence, now: datetime) -> BusState:
    values = dict(evidence.values)
    has_result = dialog.offer or (dialog.task.is_question and dialog.resume().last_departures)
    if has_result and Intent.NEXT in evidence.intents and values.keys() == {"time"}:
        # After a trip, "when is the next bus" means the one after it.
        values = {} if evidence.frame.time == TimeMention(now=True) else values
    slots = _build_follow_up_slots(dialog, evidence)
    if evidence.partial_time and evidence.partial_time.unclear:
        slots = replace(
            slots, time=slots.time.clear_value(), partial_time=None, is_day_uncertain=True
        )
        dialog = replace(dialog, prompt_prefix=PromptPrefix.UNCLEAR_TIME)
    elif evidence.partial_time:
        slots = replace(slots, time=slots.time.clear_value(), partial_time=evidence.partial_time)
    elif "time" not in values and _is_next_bus_request(dialog, evidence):
        mention = build_earliest_mention(slots.partial_time)
        earliest = TravelTime(
            resolve_time(mention, now), "now" if mention.now else "first", mention
        )
        values["time"] = {earliest: 1.0}
    for slot, weights in values.items():
        belief = slots[slot].apply_evidence(weights)
        is_partial_match = slot in PLACE_SLOTS and evidence.is_partial_match(slot)
        if is_partial_match and not (belief.tied_values or belief.is_confirmed):
            belief = belief.require_confirmation()
        slots = slots.with_belief(slot, belief)
    for place_slot, other_slot in permutations(PLACE_SLOTS):
        # "No, TO Homewood": the place was correct, but its slot was not.
        is_reassigned = (
            evidence.frame.is_correction and place_slot in values and other_slot not in values
        )
        if is_reassigned and slots[place_slot].value == slots[other_slot].value:
            slots = slots.with_belief(other_slot, slots[other_slot].clear_value())
    slots = _track_time_uncertainty(slots, evidence.frame.time, "time" in values)
    if slots.route.value == ANY_ROUTE:
        slots = replace(slots, route=slots.route.clear_value())
    for slot, unknown_name in evidence.unknown_places.items():
        if sum(values.get(slot, {}).values()) >= MAX_DISPUTED_CONFIDENCE:
            continue
        # The old value is discarded, or its itinerary would be given as the answer.
        if evidence.confidence >= MIN_RELIABLE_ASR_CONFIDENCE or slot == dialog.prompt.action.slot:
            slots = slots.with_belief(slot, slots[slot].clear_value())
            unknown = " or ".join(filter(None, dict.fromkeys([dialog.unknown_place, unknown_name])))
            dialog = replace(
                dialog, prompt_prefix=PromptPrefix.UNKNOWN_PLACE, unknown_place=unknown
            )
        else:
            slots = slots.with_belief(slot, slots[slot].cap_confidence(MAX_DISPUTED_CONFIDENCE))
            dialog = replace(dialog, is_answered=dialog.is_answered and not slots[slot].value)
    informed_slots = {*values, *(PLACE_SLOTS if _is_reverse_trip(evidence) else ())}
    updated_slots = tuple(
        slot for slot in SLOTS if slot in informed_slots and slots[slot].value is not None
    )
    if values and not updated_slots and "route" not in values and dialog.prompt_prefix is None:
        dialog = replace(dialog, prompt_prefix=PromptPrefix.NO_MATCH)
    return replace(dialog, slots=slots, updated_slots=updated_slots)


def _track_time_uncertainty(slots: Slots, mention: TimeMention | None, is_new: bool) -> Slots:
    """Require confirmation of a new time that is ambiguous, or whose day may have been lost."""
    mention = mention or TimeMention()
    has_day = mention.has_date or mention.now or mention.in_minutes is not None
    is_uncertain = mention.ambiguous or (
        slots.is_day_uncertain and (mention.unclear or not has_day)
    )
    if slots.time.value is None:
        return replace(slots, is_day_uncertain=is_uncertain)
    time = slots.time.require_confirmation() if is_new and is_uncertain else slots.time
    return replace(slots, time=time, partial_time=None, is_day_uncertain=False)


def _is_reverse_trip(evidence: NluEvidence) -> bool:
    has_place = not evidence.values.keys().isdisjoint(PLACE_SLOTS)
    return BusIntent.RETURN_TRIP in evidence.intents and not has_place


def _build_follow_up_slots(dialog: BusState, evidence: NluEvidence) -> Slots:
    """Return the initial slots for a return or onward trip, or else the current slots."""
    slots, informed_places = dialog.slots, evidence.values.keys() & set(PLACE_SLOTS)
    new_slots = Slots(
        previous_arrival_time=dialog.offer.itinerary.arrive if dialog.offer else None,
        preferences=replace(
            get_call_preferences(slots),
            required_vehicles=evidence.frame.preferences.required_vehicles,
        ),
        via=slots.via if evidence.frame.via else None,
    )
    if _is_reverse_trip(evidence):
        is_correction = Intent.NO in evidence.intents or evidence.frame.disputed_slot
        base_slots = replace(slots, previous_arrival_time=None) if is_correction else new_slots
        return replace(base_slots, origin=slots.destination, destination=slots.origin)
    if evidence.frame.is_onward_trip and evidence.confidence >= MIN_RELIABLE_ASR_CONFIDENCE:
        return new_slots
    return (
        replace(slots, previous_arrival_time=None)
        if informed_places and slots.time.value
        else slots
    )


def _is_next_bus_request(dialog: BusState, evidence: NluEvidence) -> bool:
    is_next_bus = Intent.NEXT in evidence.intents and evidence.frame.mentions_next_bus
    return is_next_bus and dialog.slots.time.value is None and not dialog.task.is_question
