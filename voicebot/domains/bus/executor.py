"""Action execution: the state change and the reply for each action."""

from dataclasses import replace
from datetime import datetime

from voicebot.dialog.acts import Move, Style
from voicebot.dialog.belief import Belief
from voicebot.dialog.formatting import format_full_date
from voicebot.dialog.state import ForcedAction, Phrase
from voicebot.domains.bus.actions import SLOTS, Action
from voicebot.domains.bus.answers.responder import QuestionResponder
from voicebot.domains.bus.mask import list_implicit_confirm_slots
from voicebot.domains.bus.nlg import MAX_CHOICE_COUNT, TemplateNlg
from voicebot.domains.bus.preference_nlg import render_preference_changes
from voicebot.domains.bus.state import BusPrompt, BusState, PromptPrefix
from voicebot.domains.bus.steps import is_step_offer_open
from voicebot.domains.bus.task import Subject
from voicebot.domains.bus.trips import TripResponder
from voicebot.transit.network import TransitNetwork
from voicebot.transit.places.place import Place
from voicebot.transit.routing.planner import Planner


class ActionExecutor:
    def __init__(
        self,
        nlg: TemplateNlg,
        planner: Planner,
        is_synthetic_feed: bool,
        emergency_number: str,
    ) -> None:
        self._emergency_number = emergency_number
        self._nlg = nlg
        self._planner = planner
        self._trip_responder = TripResponder(nlg)
        self._question_responder = QuestionResponder(nlg)
        self._is_synthetic_feed = is_synthetic_feed
        self._example_places = planner.sort_by_departure_count(nlg.list_example_places())

    def build_greeting(self) -> BusPrompt:
        render = self._nlg.render_prompt
        disclaimer = render("call.invented_times") if self._is_synthetic_feed else []
        question = render("ask.origin")
        return BusPrompt(
            Action.GREET, (*render("call.greeting"), *disclaimer, *question), tuple(question)
        )

    def predict_next_phrases(
        self, dialog: BusState, network: TransitNetwork, now: datetime
    ) -> tuple[Phrase, ...]:
        """Return the phrases of the next reply that do not depend on the caller's answer."""
        slots, phrases = dialog.slots, self._trip_responder.predict_phrases(dialog, network, now)
        questions = (Action.ASK_ORIGIN, Action.ASK_DESTINATION, Action.ASK_TIME, Action.OFFER_MORE)
        for action in questions:
            if action.slot is None or not slots[action.slot].value:
                phrases += self._nlg.render_question(action, slots, now, self._example_places)
        for key in ("call.goodbye", "notice.no_match", "notice.no_input"):
            phrases += self._nlg.render_prompt(key)
        return tuple(phrases)

    def execute_action(
        self, action: Action, dialog: BusState, network: TransitNetwork, now: datetime
    ) -> tuple[BusState, tuple[Phrase, ...]]:
        render, prompt = self._nlg.render_prompt, dialog.prompt
        prefix = self._nlg.render_prompt_prefix(dialog)
        prefix += render_preference_changes(self._nlg, dialog)
        match action.move:
            case Move.GOODBYE:
                key = "call.close_after_silence" if dialog.no_input_count else "call.goodbye"
                return dialog, tuple(render(key))
            case Move.ASK_FEEDBACK:
                question = tuple(render("call.feedback"))
                return replace(dialog, prompt=BusPrompt(action, question, question)), question
            case Move.HELP if dialog.forced_action is ForcedAction.WAIT:
                return dialog, tuple(render("call.wait"))
            case Move.HELP if dialog.forced_action is ForcedAction.EMERGENCY:
                phrases = tuple(self._nlg.render_emergency(self._emergency_number))
                return replace(dialog, prompt=prompt.replace_phrases(phrases)), phrases
            case Move.HELP:
                phrases = (*render("call.help"), *prompt.question)
                return replace(dialog, prompt=prompt.replace_phrases(phrases)), phrases
            case Move.REPEAT:
                # After a bare "Anything else?", the request refers to the last itinerary.
                if prompt.action.move is Move.OFFER_MORE and prompt.phrases == prompt.question:
                    prompt = dialog.last_answer or prompt
                is_answered = dialog.is_answered or prompt == dialog.last_answer
                phrases = self._trip_responder.render_repetition(prompt, now)
                return replace(dialog, prompt=prompt, is_answered=is_answered), phrases
            case Move.GIVE_TRIP:
                next_state = self._give_trip(dialog, network, now)
            case Move.ANSWER:
                next_state = self._question_responder.answer_question(dialog, network, now)
            case _:
                is_open_route = action.slot == "route" or dialog.task.is_question or dialog.proposal
                route = None if is_open_route else dialog.slots.route.value
                if notice := self._nlg.render_unknown_route(route):
                    prefix, dialog = [*prefix, *notice], _clear_route(dialog)
                ask = self._ask_confirmation if action.move is Move.CONFIRM else self._ask_question
                next_state = ask(action, dialog, now)
                is_first_reply = prompt.action is Action.GREET
                if is_first_reply and (expiry_date := self._planner.get_expiry_date(now)):
                    warning = render("notice.feed_expired", date=format_full_date(expiry_date))
                    prefix = [*warning, *prefix]
        return next_state, (*prefix, *next_state.prompt.phrases)

    def _give_trip(self, dialog: BusState, network: TransitNetwork, now: datetime) -> BusState:
        answered = self._trip_responder.answer_query(dialog, network, now)
        if answered.slots.destination.value:
            return self._question_responder.add_answers(answered, network, now)
        asked = self._ask_question(
            Action.ASK_DESTINATION, replace(answered, prompt=dialog.prompt), now
        )
        phrases = (*answered.prompt.phrases, *asked.prompt.phrases)
        return replace(asked, prompt=replace(asked.prompt, phrases=phrases))

    def _ask_question(self, action: Action, dialog: BusState, now: datetime) -> BusState:
        if action.move is Move.OFFER_MORE and is_step_offer_open(dialog):
            question = tuple(self._nlg.render_prompt("more.step_detailed"))
            return _set_prompt(dialog, BusPrompt(action, question, question, offers_step=True))
        slots = dialog.slots
        confirms_implicitly = action.move is Move.ASK and (
            action.style is not Style.SHORT or dialog.has_stop_code
        )
        implicit_slots = (
            list_implicit_confirm_slots(dialog, action.slot) if confirms_implicitly else ()
        )
        is_choice = action.move is Move.CHOOSE
        choices = self._select_choices(slots[action.slot]) if is_choice and action.slot else ()
        question = tuple(
            self._nlg.render_question(action, slots, now, choices or self._example_places)
        )
        if dialog.prompt_prefix is PromptPrefix.GO_AHEAD:
            question = tuple(self._nlg.render_prompt("more.what"))
        phrases = (
            *self._nlg.render_implicit_confirmation(implicit_slots, slots, now.date()),
            *question,
        )
        return _set_prompt(dialog, BusPrompt(action, phrases, question, implicit_slots, choices))

    def _ask_confirmation(self, action: Action, dialog: BusState, now: datetime) -> BusState:
        """Confirm `action.slot`, and in the same question the slots that are pending with it."""
        proposal = dialog.proposal
        if proposal and not proposal.changed_slots:
            question = tuple(self._nlg.render_prompt(f"confirm.{proposal.shift}"))
            return _set_prompt(dialog, BusPrompt(action, question, question, is_proposal=True))
        slots = proposal.slots if proposal else dialog.slots
        pending = proposal.changed_slots if proposal else slots.pending_confirmation
        stated_slots = (slot for slot in SLOTS if slot in pending or slot in dialog.updated_slots)
        others = tuple(
            slot for slot in stated_slots if slot != action.slot and not slots[slot].tied_values
        )
        implicit_slots = others if action.slot in pending else ()
        confirmation = self._nlg.render_question(action, slots, now)
        if dialog.task.subject is Subject.STOP and action.slot == "origin" and slots.origin.value:
            name = self._nlg.values.render_name(slots.origin.value.name)
            confirmation = self._nlg.render_prompt("confirm.stop", value=name)
        question = (
            *self._nlg.render_implicit_confirmation(implicit_slots, slots, now.date()),
            *confirmation,
        )
        prompt = BusPrompt(
            action, question, question, implicit_slots, is_proposal=proposal is not None
        )
        return _set_prompt(dialog, prompt)

    def _select_choices(self, belief: Belief[Place]) -> tuple[Place, ...]:
        """Return up to `MAX_CHOICE_COUNT` tied places, by probability and then departure count."""
        if len(belief.tied_values) <= MAX_CHOICE_COUNT:
            return belief.tied_values
        probabilities = dict(belief.ranked_values)
        busiest = self._planner.sort_by_departure_count(belief.tied_values)
        return tuple(sorted(busiest, key=lambda place: -probabilities[place])[:MAX_CHOICE_COUNT])


def _clear_route(dialog: BusState) -> BusState:
    return replace(
        dialog,
        slots=replace(dialog.slots, route=dialog.slots.route.clear_value()),
        updated_slots=tuple(slot for slot in dialog.updated_slots if slot != "route"),
    )


def _set_prompt(dialog: BusState, prompt: BusPrompt) -> BusState:
    is_reprompt = prompt.topic == dialog.prompt.topic and not dialog.updated_slots
    return replace(dialog, prompt=replace(prompt, is_reprompt=is_reprompt))
