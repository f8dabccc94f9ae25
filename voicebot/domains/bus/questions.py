"""State tracking for questions.

A question suspends the dialog state, and fills slots of its own. The suspended state resumes with
the answer, so a question cannot change the trip in hand.
"""

import re
from dataclasses import replace

from voicebot.dialog.acts import Move
from voicebot.dialog.belief import Belief
from voicebot.dialog.frame import Intent
from voicebot.domains.bus.actions import PLACE_SLOTS, Action, Slot
from voicebot.domains.bus.answer import AnswerKind
from voicebot.domains.bus.evidence import NluEvidence
from voicebot.domains.bus.frame import BusIntent, PlaceMention
from voicebot.domains.bus.state import BusPrompt, BusState, Slots
from voicebot.domains.bus.task import TRIP_ONLY_KINDS, Subject, Task
from voicebot.transit.places.place import Place

SHIFT_INTENTS = frozenset({Intent.NEXT, Intent.PREVIOUS, BusIntent.NEXT_STEP})
_SERVICE_KINDS = {AnswerKind.ROUTE, AnswerKind.SERVICE_DAY, AnswerKind.AGENCY, AnswerKind.ALERTS}
# These have an answer, if only a general one, when no trip or departure has been given.
_STANDALONE_KINDS = {*_SERVICE_KINDS, AnswerKind.FARE, AnswerKind.DELAY}
_OTHER_TRIP_KINDS = {*TRIP_ONLY_KINDS, AnswerKind.FARE}
_STOP_KINDS = {AnswerKind.ROUTE, AnswerKind.ACCESSIBILITY, AnswerKind.ALERTS}
# With a route or a stop of their own, these are about its next departure.
_DEPARTURE_KINDS = {AnswerKind.DEPARTURE_TIME, AnswerKind.DELAY, AnswerKind.PLATFORM}
# A turn with only a new route, stop or time asks these again: "and the 20?", "what about Sunday".
_REPEATABLE_KINDS = {AnswerKind.DEPARTURES, AnswerKind.SERVICE_DAY, AnswerKind.FREQUENCY}
_MIN_PLACE_MATCH_SCORE = 0.7
# A request to repeat with one of these words is about the trip, and not about the last answer.
_TRIP_WORD = re.compile(
    r"\b(?:trip|directions|itinerary|route|journey|bus|train|line|stop|where)\b", re.IGNORECASE
)


def select_task(dialog: BusState, evidence: NluEvidence, has_live_data: bool) -> BusState:
    """Return the state that the turn applies to: `dialog`, a new question, or the resumed trip."""
    is_goodbye = evidence.is_closing and Intent.GOODBYE in evidence.intents
    if is_goodbye or evidence.intents & {Intent.EMERGENCY, Intent.START_OVER}:
        return dialog
    if evidence.frame.requests == (AnswerKind.DELAY,) and not (
        has_live_data or evidence.frame.destination
    ):
        return _open_question(
            dialog.resume(), Task(Subject.LAST_RESULT, evidence.frame.requests), Slots()
        )
    if evidence.frame.requests:
        return _select_task_for_requests(dialog, evidence)
    if dialog.task.is_question:
        return _continue_question(dialog, evidence)
    if follow_up := _open_follow_up(dialog, evidence):
        return follow_up
    is_trip_repeat = Intent.REPEAT in evidence.intents and _TRIP_WORD.search(evidence.text)
    if is_trip_repeat and dialog.prompt.action is Action.ANSWER and dialog.last_answer:
        return replace(dialog, prompt=dialog.last_answer)
    return dialog


def _select_task_for_requests(dialog: BusState, evidence: NluEvidence) -> BusState:
    frame, base = evidence.frame, dialog.resume()
    requests, subject = frame.requests, _select_subject(base, evidence)
    answers_confirmation = dialog.prompt.action.move is Move.CONFIRM and bool(
        evidence.intents & {Intent.YES, Intent.NO}
    )
    if subject is Subject.TRIP or answers_confirmation:
        dialog = dialog if answers_confirmation else base
        deferred = (kind for kind in requests if kind is not AnswerKind.DEPARTURES)
        requests = tuple(dict.fromkeys((*dialog.task.requests, *deferred)))
        return replace(dialog, task=replace(dialog.task, requests=requests, text=evidence.text))
    if subject is Subject.DEPARTURES:
        kinds = (
            AnswerKind.DEPARTURES if kind is AnswerKind.DEPARTURE_TIME else kind
            for kind in requests
        )
        requests = tuple(dict.fromkeys(kinds))
    task = Task(subject, requests, text=evidence.text)
    slots = _inherit_slots(base, subject, evidence)
    return _open_question(base, _update_filters(task, evidence), slots)


def _select_subject(dialog: BusState, evidence: NluEvidence) -> Subject:
    frame, kinds = evidence.frame, set(evidence.frame.requests)
    new_ends = {slot for slot in PLACE_SLOTS if _is_new_place(dialog, slot, getattr(frame, slot))}
    has_place = bool(frame.origin or frame.destination or frame.place)
    has_result = dialog.offer is not None or dialog.last_departures is not None
    if frame.origin and frame.destination and new_ends and not kinds <= _SERVICE_KINDS:
        return Subject.TRIP
    if AnswerKind.DEPARTURES in kinds:
        is_about_trip = dialog.slots.destination.value and not (
            dialog.offer and (has_place or frame.route or frame.direction or frame.toward)
        )
        return Subject.TRIP if is_about_trip and not dialog.last_departures else Subject.DEPARTURES
    if kinds & _OTHER_TRIP_KINDS and new_ends:
        if not dialog.offer:
            return Subject.TRIP
        is_change_point = kinds == {AnswerKind.TRANSFERS} and "destination" not in new_ends
        return Subject.LAST_RESULT if is_change_point else Subject.OTHER_TRIP
    if has_place and kinds & _STOP_KINDS and (not has_result or _has_known_place(evidence)):
        return Subject.STOP
    if kinds & TRIP_ONLY_KINDS:
        return Subject.LAST_RESULT if dialog.offer else Subject.TRIP
    if "destination" in new_ends and not has_result and not kinds <= _SERVICE_KINDS:
        return Subject.TRIP
    is_other_route = frame.route and not _find_boarding_place(dialog, frame.route)
    is_other_stop = has_place and (not has_result or (frame.route and "origin" in new_ends))
    if (kinds & _DEPARTURE_KINDS and (is_other_route or is_other_stop)) or (
        kinds & {AnswerKind.FREQUENCY, AnswerKind.DIRECTION} and is_other_stop
    ):
        return Subject.DEPARTURES
    if has_result or frame.route or kinds <= _STANDALONE_KINDS:
        return Subject.LAST_RESULT
    return Subject.TRIP


def _is_known(mention: PlaceMention | None) -> bool:
    scores = (match.match_score for match in (mention.matches if mention else ()))
    return sum(scores) >= _MIN_PLACE_MATCH_SCORE


def _has_known_place(evidence: NluEvidence) -> bool:
    frame = evidence.frame
    return any(map(_is_known, (frame.origin, frame.destination, frame.place)))


def _is_new_place(dialog: BusState, slot: Slot, mention: PlaceMention | None) -> bool:
    """Return whether `mention` is a known place other than the value of `slot`."""
    places = [match.place for match in mention.matches] if mention else []
    return _is_known(mention) and dialog.slots[slot].value not in places


def _find_boarding_place(dialog: BusState, route: str) -> Place | None:
    """Return the stop at which the trip in hand boards `route`, if it does."""
    for leg in dialog.offer.itinerary.legs if dialog.offer else ():
        if leg.route and leg.from_stop_id and leg.route.casefold() == route.casefold():
            return Place(leg.from_stop, (leg.from_stop_id,))
    return None


def _inherit_slots(dialog: BusState, subject: Subject, evidence: NluEvidence) -> Slots:
    """Return a question's initial slots: those of `dialog` that the turn does not replace."""
    frame, slots = evidence.frame, Slots()
    if subject is Subject.OTHER_TRIP:
        for slot in ("origin", "destination", "time"):
            if not _is_new_place(dialog, slot, getattr(frame, slot) if slot != "time" else None):
                slots = slots.with_belief(slot, dialog.slots[slot].confirm_value())
    elif subject is Subject.DEPARTURES and not (frame.origin or frame.place):
        if last := dialog.last_departures:
            route = slots.route if frame.route else last.slots.route
            return replace(slots, origin=last.slots.origin, route=route)
        if frame.route and (place := _find_boarding_place(dialog, frame.route)):
            return replace(slots, origin=Belief(((place, 1.0),)))
        return replace(slots, origin=dialog.slots.origin)
    return slots


def _update_filters(task: Task, evidence: NluEvidence) -> Task:
    frame = evidence.frame
    vehicles = frame.preferences.required_vehicles or frame.preferences.only_vehicles
    vehicles = vehicles or frozenset(filter(None, [frame.vehicle]))
    if frame.direction or frame.toward:
        task = replace(task, direction=frame.direction, toward=frame.toward)
    return replace(task, vehicles=vehicles or task.vehicles)


def _open_question(dialog: BusState, task: Task, slots: Slots) -> BusState:
    question = dialog.reset_task(replace(slots, preferences=dialog.slots.preferences), (), None)
    # The turn is parsed again in this state, so a number must still be read as a stop code.
    is_origin_expected = dialog.prompt.expected_slot == "origin"
    prompt = BusPrompt(Action.ASK_ORIGIN if is_origin_expected else Action.ANSWER, (), ())
    return replace(question, prompt=prompt, task=task, suspended=dialog)


def _continue_question(dialog: BusState, evidence: NluEvidence) -> BusState:
    """Return the state for a turn that follows a prompt for one of the question's slots."""
    frame, base = evidence.frame, dialog.resume()
    is_refusal = evidence.is_closing and dialog.prompt.action.move is Move.ASK
    if is_refusal or (Intent.GO_BACK in evidence.intents and not evidence.values):
        # The turn is spent on leaving the question, so it must not apply to the trip too.
        return _open_question(base, Task(Subject.LAST_RESULT), Slots())
    if frame.destination and dialog.task.subject is not Subject.OTHER_TRIP:
        return replace(_convert_to_trip(base, dialog.slots), prompt=dialog.prompt)
    return replace(dialog, task=_update_filters(dialog.task, evidence))


def _open_follow_up(dialog: BusState, evidence: NluEvidence) -> BusState | None:
    """Return the state in which the turn varies the last question, or None if it does not."""
    last, frame = dialog.last_question, evidence.frame
    if last is None or not dialog.is_answered or _REPEATABLE_KINDS.isdisjoint(last.task.requests):
        return None
    is_departures = last.task.subject is Subject.DEPARTURES
    if not is_departures and frame.time and frame.time.kind:
        return None  # An hour is meant for the trip.
    if frame.destination or (frame.origin and not is_departures):
        is_continued = is_departures and not (frame.origin or dialog.offer)
        slots = last.slots if last.departures else replace(last.slots, route=Belief())
        return _convert_to_trip(dialog, slots) if is_continued else None
    is_shift = is_departures and not SHIFT_INTENTS.isdisjoint(evidence.intents)
    has_filters = is_departures and not is_shift
    task, slots = _update_filters(last.task, evidence) if has_filters else last.task, last.slots
    task = replace(task, text=evidence.text) if frame.time else task
    if frame.origin or frame.disputed_slot in ("origin", "trip"):
        slots = replace(slots, origin=Belief())
    if frame.route:
        slots = replace(slots, route=Belief())
    if frame.route and not (frame.direction or frame.toward or frame.is_correction):
        task = replace(task, direction=None, toward=None, vehicles=frozenset())
    if not (is_shift or frame.time or task != last.task or slots != last.slots or frame.route):
        return None
    return _open_question(dialog, task, slots)


def _convert_to_trip(dialog: BusState, slots: Slots) -> BusState:
    """Return `dialog` with the stop, route and time of a question as those of a new trip."""
    return replace(dialog, slots=slots, offer=None, last_question=None, is_answered=False)
