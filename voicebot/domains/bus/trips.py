"""The trip task: the reply that gives the result of the query, whole or in steps."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from voicebot.dialog.formatting import capitalize_phrase, join_phrases
from voicebot.dialog.state import ForcedAction, Phrase
from voicebot.domains.bus import trip_notes
from voicebot.domains.bus.actions import SLOTS, Action, Slot
from voicebot.domains.bus.live_notices import find_relevant_alerts, render_live_notices
from voicebot.domains.bus.nlg import TemplateNlg
from voicebot.domains.bus.state import BusPrompt, BusState, Offer, Slots
from voicebot.domains.bus.trip_nlg import TripContext, TripNarrator
from voicebot.domains.bus.trip_queries import (
    build_query,
    has_departed,
    is_followed_by_night_service,
    plan_trip_for_slots,
    relax_query,
)
from voicebot.domains.bus.trip_steps import split_into_steps
from voicebot.transit.network import RealtimeStatus, TransitNetwork
from voicebot.transit.routing.journey import Itinerary, NoTrip, Query, Reason
from voicebot.transit.routing.planner import Planner

# By its count of vehicles, the most words of directions with which a trip is given whole.
_MAX_WHOLE_TRIP_WORDS = {1: 43, 2: 33}


class TripResponder:
    def __init__(self, nlg: TemplateNlg) -> None:
        self._nlg = nlg

    def answer_query(self, dialog: BusState, network: TransitNetwork, now: datetime) -> BusState:
        """Return the state whose prompt gives the trip. An unusable destination is cleared."""
        offer = dialog.offer
        if offer and dialog.forced_action is ForcedAction.CONTINUE:
            return self._give_step(dialog, _advance_step(offer), network, now)
        if offer and _was_interrupted(dialog):
            dialog = _forget_last_notices(dialog)
            if offer.step_index:
                return self._give_step(dialog, offer, network, now)
        return self._give_new_trip(dialog, network, now)

    def predict_phrases(
        self, dialog: BusState, network: TransitNetwork, now: datetime
    ) -> list[Phrase]:
        """Return the first phrase of the next step, or of the trip that leaves now."""
        slots, offer = dialog.slots, dialog.offer
        if offer and offer.has_next_step:
            return self._narrate_step(slots, _advance_step(offer), network, now).phrases[:1]
        if offer or not (slots.origin.value and slots.destination.value):
            return []
        trip = network.planner.plan_trip(query := build_query(slots, now))
        if isinstance(trip, NoTrip):
            return []
        offer = Offer(query, trip, False, 0, self._count_steps(slots, trip, network, now))
        return self._narrate_step(slots, offer, network, now).phrases[:1]

    def render_repetition(self, prompt: BusPrompt, now: datetime) -> tuple[Phrase, ...]:
        """Return the phrases of `prompt`, with its countdown relative to `now`."""
        if not (countdown := prompt.countdown):
            return prompt.phrases
        time = self._nlg.values.render_time(countdown.time, now, countdown.zone_offset_s)
        phrases = list(prompt.phrases)
        for index, phrase in enumerate(phrases):
            if countdown.phrase.tts_text in phrase.tts_text:
                phrases[index] = _replace_fragment(phrase, countdown.phrase, time)
                break
        notice = self._nlg.render_prompt("trip.has_left")
        is_ride = prompt.itinerary and any(leg.mode == "ride" for leg in prompt.itinerary.legs)
        if is_ride and countdown.time < now.replace(second=0) and notice[0] not in phrases:
            index = len(phrases) - len(prompt.question)
            phrases[index:index] = notice
        return tuple(phrases)

    def _give_new_trip(self, dialog: BusState, network: TransitNetwork, now: datetime) -> BusState:
        nlg, slots, today = self._nlg, dialog.slots, now.date()
        query, answer, is_shifted = _find_trip(dialog, network.planner, now)
        itinerary = answer.alternative if isinstance(answer, NoTrip) else answer
        opening, closing = trip_notes.render_inaccessible_places(nlg, slots, network), []
        if itinerary and has_departed(itinerary, now) and query.arrive_by and not is_shifted:
            opening += nlg.render_missed_deadline(query.time, today)
            query = replace(query, time=now, arrive_by=False)
            answer = network.planner.plan_trip(query)
            itinerary = answer.alternative if isinstance(answer, NoTrip) else answer
        elif isinstance(answer, Itinerary) and not is_shifted:
            if is_followed_by_night_service(network.planner, slots, query, answer):
                closing += nlg.render_prompt("trip.runs_overnight")
            else:
                closing += trip_notes.render_constraint_notes(nlg, slots, now)
        if isinstance(answer, NoTrip):
            opening += nlg.render_no_trip(answer, dialog, today)
            query = relax_query(query, answer.reason)
        if itinerary is None:
            assert isinstance(answer, NoTrip)
            heading = nlg.render_heading(slots, today, is_shifted)
            return self._give_no_trip(dialog, (*heading, *opening), answer.reason, now)
        if has_departed(itinerary, now):
            closing += nlg.render_prompt("trip.has_left")
        warnings, notes = trip_notes.render_access_notes(nlg, itinerary, slots.preferences)
        offer = Offer(
            query, itinerary, is_shifted, 0, self._count_steps(slots, itinerary, network, now)
        )
        return self._give_step(dialog, offer, network, now, opening + warnings, closing + notes)

    def _give_no_trip(
        self, dialog: BusState, phrases: tuple[Phrase, ...], reason: Reason, now: datetime
    ) -> BusState:
        slots = dialog.slots
        if reason is Reason.SAME_PLACE:
            cleared = replace(slots, destination=slots.destination.clear_value())
            prompt = BusPrompt(Action.GIVE_TRIP, phrases, ())
            return replace(dialog, slots=cleared, prompt=prompt, last_informed_slots=())
        question = tuple(self._nlg.render_question(Action.OFFER_MORE, slots, now))
        prompt = BusPrompt(
            Action.GIVE_TRIP, phrases + question, question, _list_filled_slots(slots)
        )
        return replace(dialog, prompt=prompt, last_answer=prompt, is_answered=True)

    def _give_step(
        self,
        dialog: BusState,
        offer: Offer,
        network: TransitNetwork,
        now: datetime,
        opening: Sequence[Phrase] = (),
        closing: Sequence[Phrase] = (),
    ) -> BusState:
        """Return the state whose prompt gives step `offer.step_index`, or the whole trip."""
        nlg, slots, itinerary = self._nlg, dialog.slots, offer.itinerary
        narrator = self._narrate_step(slots, offer, network, now)
        alerts = find_relevant_alerts(itinerary.legs, network, slots.preferences)
        notices, given_notices = render_live_notices(nlg, network, alerts, dialog.given_notices)
        question = tuple(
            nlg.render_prompt("more.step")
            if offer.has_next_step
            else nlg.render_question(Action.OFFER_MORE, slots, now)
        )
        prompt = BusPrompt(
            Action.GIVE_TRIP,
            (*opening, *narrator.phrases, *closing, *notices, *question),
            question,
            _list_filled_slots(slots),
            itinerary=itinerary,
            offers_step=offer.has_next_step,
            step_index=offer.step_index,
            countdown=narrator.countdown,
            alerts=tuple(alert.text for alert in alerts),
        )
        answered = replace(dialog, offer=offer, given_notices=given_notices, is_answered=True)
        return replace(answered, prompt=prompt, last_answer=prompt)

    def _count_steps(
        self, slots: Slots, itinerary: Itinerary, network: TransitNetwork, now: datetime
    ) -> int:
        steps, final_walk = split_into_steps(itinerary)
        narrator = self._create_narrator(slots, itinerary, network, now)
        max_words = _MAX_WHOLE_TRIP_WORDS.get(len(steps))
        if not steps or (max_words and narrator.add_whole_trip().word_count <= max_words):
            return 1
        # The arrival has its own step if it has a walk, and the last ride's step is long already.
        return len(steps) + bool(final_walk and (len(steps) == 1 or steps[-1].walk))

    def _narrate_step(
        self, slots: Slots, offer: Offer, network: TransitNetwork, now: datetime
    ) -> TripNarrator:
        narrator = self._create_narrator(slots, offer.itinerary, network, now)
        if offer.step_count == 1:
            return narrator.add_whole_trip()
        return narrator.add_step(offer.step_index, offer.step_count)

    def _create_narrator(
        self, slots: Slots, itinerary: Itinerary, network: TransitNetwork, now: datetime
    ) -> TripNarrator:
        assert slots.origin.value and slots.destination.value
        context = TripContext(
            itinerary,
            slots.origin.value.name,
            slots.destination.value.name,
            now,
            is_time_requested=slots.time.value is not None and slots.time.value.kind != "now",
            has_realtime_source=network.realtime_status is not RealtimeStatus.OFF,
        )
        return TripNarrator(self._nlg, context)


def _find_trip(
    dialog: BusState, planner: Planner, now: datetime
) -> tuple[Query, Itinerary | NoTrip, bool]:
    """Return the query, its result, and whether "next" or "previous" selected the result."""
    if (offer := dialog.offer) and dialog.shift:
        is_later = dialog.shift == "later"
        plan_shifted_trip = planner.plan_next_trip if is_later else planner.plan_previous_trip
        return offer.query, plan_shifted_trip(offer.query, offer.itinerary), True
    if offer and offer.is_shifted and _was_interrupted(dialog):
        return offer.query, offer.itinerary, True
    return *plan_trip_for_slots(planner, dialog.slots, now), False


def _advance_step(offer: Offer) -> Offer:
    return replace(offer, step_index=offer.step_index + 1)


def _was_interrupted(dialog: BusState) -> bool:
    """Return whether the last reply gave the offer, and the caller asked for nothing else."""
    is_unchanged = not dialog.updated_slots and not dialog.shift
    offer = dialog.offer
    return offer is not None and is_unchanged and dialog.prompt.itinerary == offer.itinerary


def _forget_last_notices(dialog: BusState) -> BusState:
    reply = join_phrases(list(dialog.prompt.phrases)).display_text
    return replace(
        dialog, given_notices=frozenset(key for key in dialog.given_notices if key not in reply)
    )


def _list_filled_slots(slots: Slots) -> tuple[Slot, ...]:
    return tuple(slot for slot in SLOTS if slots[slot].value)


def _replace_fragment(phrase: Phrase, old: Phrase, new: Phrase) -> Phrase:
    display_text = phrase.display_text.replace(old.display_text, new.display_text).replace(
        capitalize_phrase(old).display_text, capitalize_phrase(new).display_text
    )
    return Phrase(display_text, phrase.tts_text.replace(old.tts_text, new.tts_text))
