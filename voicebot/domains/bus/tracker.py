"""The dialog state tracker of the bus domain."""

from dataclasses import replace
from datetime import datetime

from voicebot.asr.recognition import Status
from voicebot.dialog.acts import Move
from voicebot.dialog.frame import Intent
from voicebot.dialog.nlu.time_mention import TimeMention
from voicebot.dialog.state import ForcedAction
from voicebot.domains.bus.actions import PLACE_SLOTS, SLOTS, Action
from voicebot.domains.bus.confirmation import apply_confirmation
from voicebot.domains.bus.evidence import NluEvidence
from voicebot.domains.bus.frame import BusIntent
from voicebot.domains.bus.mask import MIN_QUERY_CONFIDENCE
from voicebot.domains.bus.partial_turns import (
    report_unused_words,
    restrict_update,
    update_day_uncertainty,
)
from voicebot.domains.bus.preference_tracking import (
    apply_preferences,
    get_mobility_needs,
)
from voicebot.domains.bus.questions import SHIFT_INTENTS
from voicebot.domains.bus.slot_filling import fill_slots
from voicebot.domains.bus.state import BusState, PromptPrefix, Proposal, Shift, Slots, TravelTime
from voicebot.domains.bus.steps import RATE_INTENTS, apply_step_request, update_speech_rate
from voicebot.domains.bus.task import Subject

MAX_UNDO_DEPTH = 20

_CONTINUATION_INTENTS = {
    Intent.REPEAT, Intent.NEXT, Intent.PREVIOUS, Intent.START_OVER, Intent.GO_BACK, Intent.WAIT,
    BusIntent.NEXT_STEP, *RATE_INTENTS,
}  # fmt: skip


def update_dialog_state(
    dialog: BusState, evidence: NluEvidence, status: Status, was_reply_played: bool, now: datetime
) -> BusState:
    """Return the state after a turn with `evidence`.

    `was_reply_played` is false if the caller interrupted before the final question of the prompt.
    """
    intents = evidence.intents
    gave_trip = dialog.prompt.action.move is Move.GIVE_TRIP
    dialog = replace(
        update_speech_rate(dialog, intents),
        is_answered=dialog.is_answered and (was_reply_played or not gave_trip),
        no_input_count=dialog.no_input_count + 1 if status is Status.NO_INPUT else 0,
        updated_slots=(),
        shift=None,
        forced_action=None,
        prompt_prefix=None,
        unknown_place="",
        unmet_need="",
        previous_slots=None,
        has_stop_code=evidence.has_stop_code,
    )
    if Intent.EMERGENCY in intents:
        return replace(dialog, forced_action=ForcedAction.EMERGENCY)
    continues_call = evidence.values or evidence.frame.requests or intents & _CONTINUATION_INTENTS
    if dialog.prompt.action is Action.ASK_FEEDBACK and not continues_call:
        return replace(dialog, forced_action=ForcedAction.GOODBYE, no_input_count=0)
    if status is Status.NO_INPUT:
        return replace(dialog, prompt_prefix=PromptPrefix.NO_INPUT)
    if (proposal := dialog.proposal) and (answers := intents & {Intent.YES, Intent.NO}):
        if Intent.NO in answers:
            dialog = replace(dialog, proposal=None)
        elif not evidence.is_partial:
            dialog = _accept_proposal(dialog, proposal)
        # The yes or no is about the proposal, so it must not affirm, deny or close anything else.
        is_closing = evidence.is_closing and Intent.GOODBYE in intents
        evidence = replace(evidence, intents=intents - answers, is_closing=is_closing)
    updated = _apply_evidence(dialog, evidence, status, was_reply_played, now)
    if evidence.is_partial:
        updated = restrict_update(dialog, updated, evidence)
    if evidence.is_partial and evidence.has_preferences and not updated.previous_slots:
        # A missed need costs more than a wrong one, which the read-back exposes.
        updated = _record_preferences(updated, apply_preferences(updated, evidence))
    updated = report_unused_words(_apply_task_defaults(updated, evidence, now), evidence)
    return update_day_uncertainty(updated, evidence.frame)


def _apply_task_defaults(dialog: BusState, evidence: NluEvidence, now: datetime) -> BusState:
    """Complete the state of a task with a question, whose time is now unless it is given."""
    slots, task = dialog.slots, dialog.task
    if not task.requests or task.subject in (Subject.LAST_RESULT, Subject.STOP):
        return dialog
    if not (slots.time.value or slots.partial_time):
        leaving_now = TravelTime(now, "now", TimeMention(now=True))
        slots = replace(slots, time=slots.time.apply_evidence({leaving_now: 1.0}))
    dialog = replace(dialog, slots=slots, is_answered=False)
    has_places = all(slots[slot].confidence >= MIN_QUERY_CONFIDENCE for slot in PLACE_SLOTS)
    if task.is_question or not evidence.frame.requests:
        return dialog
    if has_places or dialog.updated_slots or dialog.prompt_prefix:
        return dialog
    # A candidate value counts as new, so that its confirmation or choice is asked for again.
    action = dialog.prompt.action
    is_candidate = action.move in (Move.CONFIRM, Move.CHOOSE)
    updated_slots = (action.slot,) if action.slot and is_candidate else ()
    return replace(dialog, prompt_prefix=PromptPrefix.NEEDS_TRIP, updated_slots=updated_slots)


def _record_preferences(previous: BusState, dialog: BusState) -> BusState:
    """Return `dialog` as a slot change that is read back, if its preferences are new."""
    if _list_slot_values(dialog.slots) == _list_slot_values(previous.slots):
        return dialog
    prefix = None if dialog.prompt_prefix is PromptPrefix.NO_MATCH else dialog.prompt_prefix
    dialog = replace(dialog, previous_slots=previous.slots, prompt_prefix=prefix)
    return _record_slot_change(dialog, previous)


def _accept_proposal(dialog: BusState, proposal: Proposal) -> BusState:
    slots = proposal.slots
    for slot in proposal.changed_slots:
        slots = slots.with_belief(slot, slots[slot].confirm_value())
    accepted = replace(
        dialog, slots=slots, updated_slots=proposal.changed_slots, shift=proposal.shift
    )
    return _record_slot_change(accepted, dialog)


def _apply_evidence(
    dialog: BusState, evidence: NluEvidence, status: Status, was_reply_played: bool, now: datetime
) -> BusState:
    """Return the state after the turn, as if all of its words had been explained."""
    intents = evidence.intents
    if Intent.GO_BACK in intents and not evidence.values:
        return dialog if dialog.task.is_question else _undo_last_change(dialog)
    if Intent.START_OVER in intents:
        resumed = dialog.resume()
        undo_stack = (*resumed.undo_stack, resumed.slots)[-MAX_UNDO_DEPTH:]
        slots = Slots(preferences=get_mobility_needs(dialog.slots))
        dialog = dialog.reset_task(slots, undo_stack, PromptPrefix.STARTED_OVER)
    updated = apply_confirmation(dialog, evidence, was_reply_played)
    updated = fill_slots(apply_preferences(updated, evidence), evidence, now)
    if evidence.has_preferences:
        updated = replace(updated, previous_slots=dialog.slots)
    if updated.updated_slots or _list_slot_values(updated.slots) != _list_slot_values(dialog.slots):
        updated = _record_slot_change(updated, dialog)
    updated = _apply_request_intents(updated, evidence)
    if status is Status.NO_MATCH and updated.prompt_prefix is None:
        is_off_topic = evidence.frame.is_off_topic
        return replace(
            updated, prompt_prefix=PromptPrefix.OFF_TOPIC if is_off_topic else PromptPrefix.NO_MATCH
        )
    return updated


def _list_slot_values(slots: Slots) -> list[object]:
    return [*(slots[slot].value for slot in SLOTS), slots.preferences, slots.via]


def _undo_last_change(dialog: BusState) -> BusState:
    slots = dialog.undo_stack[-1] if dialog.undo_stack else Slots()
    return dialog.reset_task(slots, dialog.undo_stack[:-1], PromptPrefix.WENT_BACK)


def _record_slot_change(dialog: BusState, previous: BusState) -> BusState:
    has_changed = _list_slot_values(dialog.slots) != _list_slot_values(previous.slots)
    undo_stack = (*previous.undo_stack, previous.slots)[-MAX_UNDO_DEPTH:]
    return replace(
        dialog,
        undo_stack=undo_stack if has_changed else previous.undo_stack,
        last_informed_slots=dialog.updated_slots,
        offer=None if has_changed else dialog.offer,
        is_answered=False,
        proposal=None,
    )


def _apply_request_intents(dialog: BusState, evidence: NluEvidence) -> BusState:
    intents = evidence.intents
    if dialog.task.subject is Subject.DEPARTURES and intents & SHIFT_INTENTS:
        has_previous = dialog.resume().last_departures and not evidence.frame.route
        shift: Shift = "earlier" if Intent.PREVIOUS in intents else "later"
        return replace(dialog, shift=shift if has_previous and not dialog.updated_slots else None)
    if dialog.task.requests and evidence.frame.requests:
        return dialog
    if stepped := apply_step_request(dialog, intents, evidence.text):
        return stepped
    if dialog.offer and Intent.NEXT in intents and not dialog.updated_slots:
        return replace(dialog, shift="later", is_answered=False, proposal=None)
    if dialog.offer and Intent.PREVIOUS in intents:
        return replace(dialog, shift="earlier", is_answered=False, proposal=None)
    if dialog.updated_slots or dialog.prompt_prefix or dialog.previous_slots:
        return dialog
    is_done = (
        Intent.GOODBYE in intents
        or (dialog.is_answered and Intent.NO in intents)
        or (bool(dialog.offer or dialog.last_question) and Intent.THANKS in intents)
    )
    if Intent.HELP in intents:
        return replace(dialog, forced_action=ForcedAction.HELP)
    if Intent.REPEAT in intents or intents & RATE_INTENTS:
        return replace(dialog, forced_action=ForcedAction.REPEAT)
    if Intent.OPERATOR in intents:
        return replace(dialog, prompt_prefix=PromptPrefix.OPERATOR)
    if Intent.WAIT in intents and not intents & {Intent.YES, Intent.NEXT, Intent.PREVIOUS}:
        return replace(dialog, forced_action=ForcedAction.WAIT)
    if evidence.is_closing and is_done:
        return replace(dialog, forced_action=ForcedAction.GOODBYE)
    if Intent.PREVIOUS in intents or (Intent.NEXT in intents and not dialog.slots.time.value):
        return replace(dialog, prompt_prefix=PromptPrefix.NO_TRIP_YET)
    if dialog.is_answered and intents in ({Intent.YES}, {Intent.NO}):  # to "Anything else?"
        return replace(dialog, prompt_prefix=PromptPrefix.GO_AHEAD)
    return dialog
