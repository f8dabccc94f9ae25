"""The reply to a question, and the return to the state that it suspended."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from voicebot.dialog.acts import Move
from voicebot.dialog.formatting import format_route
from voicebot.dialog.state import Phrase
from voicebot.domains.bus.actions import PLACE_SLOTS, Action
from voicebot.domains.bus.answer import Answer, AnswerKind
from voicebot.domains.bus.answers import results, service
from voicebot.domains.bus.answers.context import QuestionContext, Reply
from voicebot.domains.bus.answers.departures import find_departures, render_departures
from voicebot.domains.bus.live_notices import find_relevant_alerts, render_live_notices
from voicebot.domains.bus.nlg import TemplateNlg
from voicebot.domains.bus.state import AnsweredQuestion, BusPrompt, BusState
from voicebot.domains.bus.task import TRIP_ONLY_KINDS, Subject, Task
from voicebot.domains.bus.trip_queries import plan_trip_for_slots
from voicebot.transit.network import TransitNetwork
from voicebot.transit.routing.journey import Itinerary, Leg

_TRIP_ANSWERS: dict[AnswerKind, Callable[[QuestionContext, Itinerary], Reply]] = {
    AnswerKind.DURATION: results.answer_duration,
    AnswerKind.ARRIVAL_TIME: results.answer_arrival_time,
    AnswerKind.TRANSFERS: results.answer_transfers,
    AnswerKind.DISTANCE: results.answer_distance,
}
_RIDE_ANSWERS: dict[AnswerKind, Callable[[QuestionContext, Leg], Reply]] = {
    AnswerKind.DEPARTURE_TIME: results.answer_departure_time,
    AnswerKind.DIRECTION: results.answer_direction,
    AnswerKind.PLATFORM: results.answer_platform,
}
_OTHER_ANSWERS: dict[AnswerKind, Callable[[QuestionContext], Reply]] = {
    AnswerKind.DELAY: results.answer_delay,
    AnswerKind.FREQUENCY: results.answer_frequency,
    AnswerKind.FARE: results.answer_fare,
    AnswerKind.ACCESSIBILITY: results.answer_accessibility,
    AnswerKind.BICYCLE: results.answer_bicycle,
    AnswerKind.ROUTE: service.answer_route,
    AnswerKind.SERVICE_DAY: service.answer_service_day,
    AnswerKind.AGENCY: service.answer_agency,
    AnswerKind.ALERTS: service.answer_alerts,
}
# A trip's own reply already says these.
_KINDS_IN_TRIP_REPLY = {AnswerKind.DEPARTURE_TIME, AnswerKind.ARRIVAL_TIME, AnswerKind.DIRECTION}


class QuestionResponder:
    def __init__(self, nlg: TemplateNlg) -> None:
        self._nlg = nlg

    def answer_question(self, dialog: BusState, network: TransitNetwork, now: datetime) -> BusState:
        """Return the resumed state, with a prompt that answers the question in `dialog.task`."""
        task, resumed = dialog.task, dialog.resume()
        context = QuestionContext(self._nlg, network, now, task, dialog.slots)
        previous = resumed.last_departures.departures if resumed.last_departures else ()
        question = AnsweredQuestion(task, dialog.slots)
        replies: dict[AnswerKind, Reply] = {}
        phrases: list[Phrase] = []
        if (route := dialog.slots.route.value) and not context.named_routes:
            phrases += self._nlg.render_prompt("no_trip.unknown_route", route=format_route(route))
            replies = dict.fromkeys(task.requests, Reply(None, []))
        elif task.subject is Subject.DEPARTURES:
            departures = find_departures(context, dialog.shift, previous)
            question = replace(question, departures=departures or previous * bool(dialog.shift))
            context = replace(context, departure=departures[0] if departures else None)
            if not departures or task.requests != (AnswerKind.FREQUENCY,):
                replies[AnswerKind.DEPARTURES] = render_departures(
                    context, departures, dialog.shift
                )
            if not departures:
                replies = dict.fromkeys(task.requests, Reply(None, [])) | replies
        elif task.subject is Subject.OTHER_TRIP:
            _, result = plan_trip_for_slots(network.planner, dialog.slots, now)
            itinerary = result if isinstance(result, Itinerary) else None
            context = replace(context, itinerary=itinerary)
            key = "answer.other_trip" if itinerary else "answer.no_other_trip"
            origin, destination = (
                self._nlg.values.render_name(dialog.slots.to_json()[slot] or "")
                for slot in PLACE_SLOTS
            )
            phrases += self._nlg.render_prompt(key, origin=origin, destination=destination)
            replies = {} if itinerary else dict.fromkeys(task.requests, Reply(None, []))
        elif previous and TRIP_ONLY_KINDS.isdisjoint(task.requests):
            context = replace(context, departure=previous[0])
        elif offer := resumed.offer:
            context = replace(context, itinerary=offer.itinerary, step_index=offer.step_index)
        for kind in task.requests:
            replies[kind] = replies.get(kind) or _answer_request(kind, context)
        phrases += dict.fromkeys(phrase for reply in replies.values() for phrase in reply.phrases)
        answers = tuple(Answer(kind, reply.value) for kind, reply in replies.items())
        if not question.departures or AnswerKind.ALERTS in task.requests:
            return self._resume_dialog(resumed, question, phrases, answers)
        alerts = find_relevant_alerts(question.departures, network, dialog.slots.preferences)
        notices, given = render_live_notices(self._nlg, network, alerts, resumed.given_notices)
        answered = self._resume_dialog(resumed, question, phrases + notices, answers)
        prompt = replace(answered.prompt, alerts=tuple(alert.text for alert in alerts))
        return replace(answered, prompt=prompt, given_notices=given)

    def add_answers(self, dialog: BusState, network: TransitNetwork, now: datetime) -> BusState:
        """Return `dialog`, whose prompt gives a trip, with the answers that waited for the trip."""
        prompt, task = dialog.prompt, dialog.task
        dialog = replace(dialog, last_question=None, task=Task())
        if not (task.requests and prompt.itinerary):
            return dialog
        context = QuestionContext(self._nlg, network, now, task, dialog.slots, prompt.itinerary)
        replies = {kind: _answer_request(kind, context) for kind in task.requests}
        statement = prompt.phrases[: len(prompt.phrases) - len(prompt.question)]
        phrases = (
            phrase
            for kind, reply in replies.items()
            for phrase in reply.phrases
            if kind not in _KINDS_IN_TRIP_REPLY
        )
        prompt = replace(
            prompt,
            phrases=(*statement, *phrases, *prompt.question),
            answers=tuple(Answer(kind, reply.value) for kind, reply in replies.items()),
        )
        return replace(dialog, prompt=prompt, last_answer=prompt)

    def _resume_dialog(
        self,
        dialog: BusState,
        question: AnsweredQuestion,
        phrases: list[Phrase],
        answers: tuple[Answer, ...],
    ) -> BusState:
        """Return `dialog` with `phrases`, followed by its open question or by "Anything else?"."""
        prompt, is_departures = dialog.prompt, question.task.subject is Subject.DEPARTURES
        has_started_trip = dialog.slots.destination.value or (
            dialog.slots.origin.value and not is_departures
        )
        is_asking = prompt.action.move in (Move.ASK, Move.CONFIRM, Move.CHOOSE)
        if not (has_started_trip and is_asking):
            offers_step = prompt.offers_step and not is_departures
            offer = tuple(self._nlg.render_prompt("more.step" if offers_step else "more.offer"))
            prompt = BusPrompt(Action.ANSWER, (), offer, offers_step=offers_step)
            dialog = replace(dialog, is_answered=True, proposal=None)
        prompt = replace(
            prompt.replace_phrases((*phrases, *prompt.question)), answers=answers, is_reprompt=False
        )
        if is_departures and not has_started_trip:
            slots = replace(dialog.slots, origin=question.slots.origin)
            dialog = replace(dialog, slots=slots, last_answer=prompt)
        # A question about the departures keeps them as the topic. One about the trip ends that.
        keeps_topic = dialog.last_departures and question.task.subject is Subject.LAST_RESULT
        keeps_topic = keeps_topic and TRIP_ONLY_KINDS.isdisjoint(question.task.requests)
        last_question = dialog.last_question if keeps_topic else question
        return replace(dialog, prompt=prompt, last_question=last_question)


def _answer_request(kind: AnswerKind, context: QuestionContext) -> Reply:
    place = context.slots.origin.value if context.task.subject is Subject.STOP else None
    if kind is AnswerKind.ACCESSIBILITY and place:
        return service.answer_stop_accessibility(context, place)
    if kind is AnswerKind.ROUTE and not context.task.is_question:
        context = replace(context, slots=replace(context.slots, origin=context.slots.destination))
    if kind in _TRIP_ANSWERS and context.itinerary:
        return _TRIP_ANSWERS[kind](context, context.itinerary)
    if kind in _RIDE_ANSWERS and context.ride:
        return _RIDE_ANSWERS[kind](context, context.ride)
    if kind in _OTHER_ANSWERS:
        return _OTHER_ANSWERS[kind](context)
    if kind is AnswerKind.DIRECTION and context.named_routes:
        return service.answer_route(context)._replace(value=None)
    is_walk = context.itinerary and not context.named_routes
    return context.render_reply(None, "walk_only" if is_walk else "needs_trip")
