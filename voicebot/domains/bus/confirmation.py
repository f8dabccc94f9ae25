"""Apply a yes, a no or a dispute to the slot values that the prompt stated."""

from dataclasses import replace

from voicebot.dialog.acts import Move
from voicebot.dialog.belief import MAX_DISPUTED_CONFIDENCE
from voicebot.dialog.frame import Intent
from voicebot.domains.bus.actions import PLACE_SLOTS, Slot
from voicebot.domains.bus.evidence import NluEvidence
from voicebot.domains.bus.frame import BusIntent
from voicebot.domains.bus.mask import MIN_QUERY_CONFIDENCE
from voicebot.domains.bus.state import BusState, PromptPrefix


def apply_confirmation(dialog: BusState, evidence: NluEvidence, was_reply_played: bool) -> BusState:
    """Apply a yes, a no or an implicit confirmation to the values that the prompt stated."""
    prompt, slots, intents = dialog.prompt, dialog.slots, evidence.intents
    move, slot = prompt.action.move, prompt.action.slot
    if denied := evidence.frame.denied:
        for place_slot in PLACE_SLOTS:
            if slots[place_slot].value in [match.place for match in denied.matches]:
                slots = slots.with_belief(
                    place_slot, slots[place_slot].deny_values([slots[place_slot].value])
                )
        return replace(dialog, slots=slots)
    if BusIntent.RETURN_TRIP in intents:
        return dialog  # "No, the other way round" disputes neither place.
    disputed = evidence.frame.disputed_slot
    informed_slots = {*evidence.values, *(["time"] if evidence.partial_time else [])}
    if disputed and disputed != "trip" and disputed not in informed_slots:
        return _clear_disputed_slot(dialog, disputed, has_other_values=bool(informed_slots))
    if disputed and not informed_slots and dialog.is_answered and dialog.last_answer:
        return _apply_denial(
            replace(dialog, is_answered=False),
            dialog.last_answer.implicit_confirmation_slots,
            evidence,
        )
    stated_slots = prompt.stated_slots
    if evidence.has_preferences and not evidence.values and move is not Move.CONFIRM:
        return dialog  # "No, not the ferry" disputes no slot.
    if Intent.NO in intents:
        if move is Move.CHOOSE and slot and not evidence.values:
            return replace(
                dialog, slots=slots.with_belief(slot, slots[slot].deny_values(prompt.choices))
            )
        # After a whole trip, a bare no answers "Anything else?".
        return dialog if dialog.is_answered else _apply_denial(dialog, stated_slots, evidence)
    for stated_slot in stated_slots:
        if Intent.YES in intents:
            slots = slots.with_belief(stated_slot, slots[stated_slot].confirm_value())
        elif (
            move is Move.ASK
            and was_reply_played
            and evidence.values
            and stated_slot not in evidence.values
        ):
            belief = slots[stated_slot].confirm_implicitly()
            # A caller may not notice that a guessed place is wrong, so it needs an explicit yes.
            if stated_slot in PLACE_SLOTS and slots[stated_slot].confidence < MIN_QUERY_CONFIDENCE:
                belief = belief.require_confirmation()
            slots = slots.with_belief(stated_slot, belief)
    return replace(dialog, slots=slots)


def _clear_disputed_slot(dialog: BusState, slot: Slot, has_other_values: bool) -> BusState:
    """Clear `slot`, whose value the caller rejected without giving a new one."""
    slots = dialog.slots.with_belief(slot, dialog.slots[slot].clear_value())
    slots = replace(slots, partial_time=None) if slot == "time" else slots
    if slot == "route" and not dialog.slots.route.value:
        return replace(dialog, slots=slots, prompt_prefix=PromptPrefix.CANNOT_AVOID)
    has_no_effect = slots == dialog.slots and not has_other_values
    return replace(
        dialog,
        slots=slots,
        prompt_prefix=PromptPrefix.NO_MATCH if has_no_effect else dialog.prompt_prefix,
    )


def _apply_denial(
    dialog: BusState, stated_slots: tuple[Slot, ...], evidence: NluEvidence
) -> BusState:
    slots = dialog.slots
    corrected = [
        slot for slot in stated_slots if slot in evidence.values or slot in evidence.unknown_places
    ]
    is_explicit = dialog.prompt.action.move is Move.CONFIRM
    is_bare = not evidence.values and not evidence.partial_time
    may_be_now = dialog.prompt.expected_slot == "time"  # "Now" is often recognized as "no".
    is_unambiguous = is_explicit or (is_bare and not may_be_now)
    denied_slots = list(stated_slots) if len(stated_slots) == 1 and is_unambiguous else corrected
    for slot in denied_slots:
        slots = slots.with_belief(slot, slots[slot].deny_values([slots[slot].value]))
    if not is_bare or not stated_slots:
        return replace(dialog, slots=slots)
    if not denied_slots:
        for slot in [slot for slot in stated_slots if not slots[slot].is_confirmed] or stated_slots:
            slots = slots.with_belief(slot, slots[slot].cap_confidence(MAX_DISPUTED_CONFIDENCE))
    return replace(dialog, slots=slots, prompt_prefix=PromptPrefix.MISHEARD)
