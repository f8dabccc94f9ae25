"""Soft constraints on action selection. Training penalizes violations; the mask allows them."""

from voicebot.dialog.acts import Move, Style
from voicebot.domains.bus.actions import REQUIRED_SLOTS, SLOTS, Action
from voicebot.domains.bus.mask import list_implicit_confirm_slots
from voicebot.domains.bus.state import BusState
from voicebot.domains.bus.turn import BusSituation

MAX_CONFIRM_CONFIDENCE = 0.85
MIN_TRIP_CONFIDENCE = 0.7


def get_preferred_actions(situation: BusSituation) -> tuple[Action, ...]:
    """Return the allowed actions that violate no soft constraint, or all if each violates one."""
    allowed, dialog = situation.allowed, situation.dialog
    return tuple(action for action in allowed if _is_preferred_action(action, dialog)) or allowed


def _is_preferred_action(action: Action, dialog: BusState) -> bool:
    slots, slot = dialog.slots, action.slot
    if action.move in (Move.GIVE_TRIP, Move.ANSWER):
        return all(
            slots[name].confidence >= MIN_TRIP_CONFIDENCE for name in SLOTS if slots[name].value
        )
    if action.move is Move.CONFIRM and slot:
        return slots[slot].confidence < MAX_CONFIRM_CONFIDENCE
    if action.move is Move.ASK and slot:
        preceding_slots = REQUIRED_SLOTS[: REQUIRED_SLOTS.index(slot)]
        is_in_order = all(slots[name].value is not None for name in preceding_slots)
        return is_in_order and not (
            action.style is Style.SHORT and list_implicit_confirm_slots(dialog, slot)
        )
    return True
