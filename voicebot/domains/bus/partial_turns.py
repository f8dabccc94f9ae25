"""Restrictions on the state update for a turn that contains unexplained words.

Such a turn never ends the call and never changes a filled slot. Its values for empty slots need
confirmation before a trip. A change that it asks for becomes a proposal, which a yes applies.
"""

from dataclasses import replace

from voicebot.dialog.acts import Move
from voicebot.dialog.belief import MAX_DISPUTED_CONFIDENCE
from voicebot.dialog.frame import Intent
from voicebot.dialog.state import ForcedAction
from voicebot.domains.bus.actions import SLOTS, Slot
from voicebot.domains.bus.evidence import MIN_RELIABLE_ASR_CONFIDENCE, NluEvidence
from voicebot.domains.bus.frame import SemanticFrame
from voicebot.domains.bus.state import BusState, PromptPrefix, Proposal
from voicebot.text.tokenizer import tokenize_text

_PERMITTED_FORCED_ACTIONS = (ForcedAction.HELP, ForcedAction.REPEAT, ForcedAction.WAIT)
_PERMITTED_PROMPT_PREFIXES = (PromptPrefix.OPERATOR, PromptPrefix.UNKNOWN_PLACE)


def restrict_update(previous: BusState, updated: BusState, evidence: NluEvidence) -> BusState:
    """Return the permitted part of the change from `previous` to `updated`."""
    open_slots = _list_open_slots(previous)
    changed_slots = [
        slot for slot in SLOTS if updated.slots[slot].value != previous.slots[slot].value
    ]
    filled = tuple(
        slot
        for slot in SLOTS
        if updated.slots[slot].value is not None
        and (slot in changed_slots or (slot in open_slots and slot in updated.updated_slots))
    )
    overwrites = any(
        previous.slots[slot].value is not None and slot not in open_slots for slot in changed_slots
    )
    if overwrites or updated.shift or (filled and previous.is_answered):
        has_ties = any(updated.slots[slot].tied_values for slot in filled)
        if has_ties or not (filled or updated.shift):
            return _reject_update(previous, updated, evidence)
        proposal = Proposal(updated.slots, filled, updated.shift)
        return replace(previous, proposal=proposal, prompt_prefix=PromptPrefix.PARTLY_UNDERSTOOD)
    if filled or updated.slots.partial_time not in (None, previous.slots.partial_time):
        return _require_confirmation(updated, filled)
    if Intent.NO in evidence.intents and open_slots and previous.prompt.expected_slot == "confirm":
        return updated
    return _reject_update(previous, updated, evidence)


def report_unused_words(dialog: BusState, evidence: NluEvidence) -> BusState:
    """Return `dialog` with a notice of an unmet need, or of an unknown name in a correction."""
    frame, prefix = evidence.frame, dialog.prompt_prefix
    if frame.requests or dialog.forced_action or evidence.confidence < MIN_RELIABLE_ASR_CONFIDENCE:
        return dialog
    if frame.unmet_need and prefix not in (PromptPrefix.NO_MATCH, PromptPrefix.OFF_TOPIC):
        return replace(dialog, unmet_need=frame.unmet_need)
    is_rejected = prefix is PromptPrefix.NO_MATCH and frame.is_correction
    if is_rejected and frame.place and not (frame.place.matches or frame.unmet_need):
        prefix = PromptPrefix.UNKNOWN_PLACE
        return replace(dialog, prompt_prefix=prefix, unknown_place=frame.place.text)
    return dialog


def update_day_uncertainty(dialog: BusState, frame: SemanticFrame) -> BusState:
    """Mark the day as uncertain if an unexplained answer to the time question may name one."""
    words = tokenize_text(" ".join(frame.unexplained_words))
    is_other_topic = frame.is_off_topic or any(token.word.isdecimal() for token in words)
    if dialog.prompt.expected_slot != "time" or dialog.forced_action or not words or is_other_topic:
        return dialog
    is_uncertain = dialog.slots.time.value is None
    return replace(dialog, slots=replace(dialog.slots, is_day_uncertain=is_uncertain))


def _list_open_slots(dialog: BusState) -> tuple[Slot, ...]:
    """Return the slots that the open question is about, whose values are unconfirmed."""
    action = dialog.prompt.action
    if dialog.prompt.is_proposal or action.slot is None:
        return ()
    return dialog.prompt.stated_slots if action.move is Move.CONFIRM else (action.slot,)


def _require_confirmation(dialog: BusState, filled: tuple[Slot, ...]) -> BusState:
    """Require confirmation of `filled`, and of the time: unexplained words may name a day."""
    slots = replace(dialog.slots, is_day_uncertain=dialog.slots.time.value is None)
    for slot in SLOTS:
        if slot in filled or (slot == "time" and not slots.time.is_confirmed):
            slots = slots.with_belief(slot, slots[slot].require_confirmation())
    return replace(dialog, slots=slots, forced_action=None)


def _reject_update(previous: BusState, updated: BusState, evidence: NluEvidence) -> BusState:
    """Return `previous` with the turn's permitted request, or else with a no-match prefix."""
    if evidence.frame.is_off_topic:
        return replace(previous, prompt_prefix=PromptPrefix.OFF_TOPIC)
    if updated.forced_action in _PERMITTED_FORCED_ACTIONS:
        return replace(previous, forced_action=updated.forced_action)
    slots = previous.slots
    if updated.prompt_prefix is PromptPrefix.UNCLEAR_TIME and slots.time.value is None:
        return updated
    if updated.prompt_prefix in _PERMITTED_PROMPT_PREFIXES:
        return replace(
            previous, prompt_prefix=updated.prompt_prefix, unknown_place=updated.unknown_place
        )
    if Intent.NO in evidence.intents and not previous.is_answered:
        for slot in previous.prompt.implicit_confirmation_slots:
            slots = slots.with_belief(slot, slots[slot].cap_confidence(MAX_DISPUTED_CONFIDENCE))
    return replace(previous, slots=slots, prompt_prefix=PromptPrefix.NO_MATCH)
