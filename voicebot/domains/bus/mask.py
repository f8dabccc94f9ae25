"""The action mask: the actions that are valid in a state, among which the policy selects."""

from voicebot.dialog.acts import Move, Style
from voicebot.dialog.state import ForcedAction
from voicebot.domains.bus.actions import PLACE_SLOTS, SLOTS, Action, Slot
from voicebot.domains.bus.state import BusState

MAX_NO_INPUT_COUNT = 3
# A query needs at least this confidence in each of its slot values.
MIN_QUERY_CONFIDENCE = 0.5
MIN_CANDIDATE_CONFIDENCE = 0.4

_FORCED_ACTIONS = {
    ForcedAction.HELP: Action.HELP,
    ForcedAction.REPEAT: Action.REPEAT,
    ForcedAction.FEEDBACK: Action.ASK_FEEDBACK,
    ForcedAction.GOODBYE: Action.GOODBYE,
    ForcedAction.WAIT: Action.HELP,
    ForcedAction.EMERGENCY: Action.HELP,
    ForcedAction.CONTINUE: Action.GIVE_TRIP,
}


def list_allowed_actions(dialog: BusState) -> tuple[Action, ...]:
    """Return the actions that are valid in `dialog`. The result is never empty."""
    if dialog.no_input_count >= MAX_NO_INPUT_COUNT:
        return (Action.GOODBYE,)
    if dialog.forced_action:
        return (_FORCED_ACTIONS[dialog.forced_action],)
    if dialog.proposal:
        return _list_confirm_actions(dialog.proposal.question_slot)
    if dialog.is_answered:
        return (Action.OFFER_MORE, Action.OFFER_MORE_DETAILED)
    actions = tuple(action for action in Action if _is_action_applicable(action, dialog))
    has_result = Action.GIVE_TRIP in actions or Action.ANSWER in actions
    if has_result and (pending := dialog.slots.pending_confirmation):
        return _list_confirm_actions(pending[-1])
    return actions


def _list_confirm_actions(slot: Slot) -> tuple[Action, ...]:
    return tuple(action for action in Action if action.move is Move.CONFIRM and action.slot == slot)


def list_implicit_confirm_slots(dialog: BusState, question_slot: Slot | None) -> tuple[Slot, ...]:
    """Return the updated slots that a question about `question_slot` can confirm implicitly."""
    return tuple(
        slot
        for slot in dialog.updated_slots
        if slot != question_slot and not dialog.slots[slot].tied_values
    )


def _is_query_slot(slot: Slot, dialog: BusState) -> bool:
    return dialog.slots[slot].value is not None or slot in dialog.task.required_slots


def _is_action_applicable(action: Action, dialog: BusState) -> bool:
    slots = dialog.slots
    if action.move in (Move.GIVE_TRIP, Move.ANSWER):
        return (action.move is Move.ANSWER) == dialog.task.is_question and all(
            slots[slot].confidence >= MIN_QUERY_CONFIDENCE and not slots[slot].tied_values
            for slot in SLOTS
            if _is_query_slot(slot, dialog)
        )
    if not action.slot or action.move is Move.GREET or not _is_query_slot(action.slot, dialog):
        return False
    belief = slots[action.slot]
    if action.move is Move.ASK:
        is_style_applicable = action.style is not Style.IMPLICIT or bool(
            list_implicit_confirm_slots(dialog, action.slot)
        )
        # With a candidate value, asking again would only elicit the same words.
        # A question about another slot may have postponed a choice, and a choice or an unknown
        # place a confirmation.
        previous = dialog.prompt.action
        is_postponed = previous.slot != action.slot and (
            previous.move is Move.CHOOSE or bool(belief.tied_values or dialog.unknown_place)
        )
        has_candidate = (action.slot in dialog.updated_slots or is_postponed) and (
            belief.tied_values or belief.confidence >= MIN_CANDIDATE_CONFIDENCE
        )
        # A tied place is not read back, so its choice precedes any question about another slot.
        has_candidate = has_candidate or any(
            slots[slot].tied_values and slot != action.slot and not dialog.unknown_place
            for slot in PLACE_SLOTS
        )
        return (
            belief.confidence < MIN_QUERY_CONFIDENCE and is_style_applicable and not has_candidate
        )
    if action.move is Move.CHOOSE:
        return bool(belief.tied_values)
    is_certain = belief.is_confirmed or belief.confidence >= 1
    is_tied_place = action.slot in ("origin", "destination") and bool(belief.tied_values)
    return belief.value is not None and not is_certain and not is_tied_place
