"""Parse an utterance in the context of the dialog state."""

from dataclasses import replace

from rapidfuzz import fuzz

from voicebot.dialog.acts import Move
from voicebot.dialog.frame import Intent
from voicebot.dialog.n_best import LIKELY_THRESHOLD
from voicebot.dialog.nlu.time_mention import TimeMention
from voicebot.domains.bus.actions import PLACE_SLOTS, Action, Slot
from voicebot.domains.bus.answer import AnswerKind
from voicebot.domains.bus.frame import BusIntent, PlaceMention, SemanticFrame
from voicebot.domains.bus.nlu.numbered_places import STOP_CODE_TEXT
from voicebot.domains.bus.nlu.parser import NluParser
from voicebot.domains.bus.state import BusState
from voicebot.domains.bus.task import Subject
from voicebot.domains.bus.turn_classifier import TurnKind
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.names import build_name_key
from voicebot.transit.places.place import Place, PlaceMatch

_NUMBER_CARRIER_WORDS = {"please", "uh", "um"}


def is_stop_code(mention: PlaceMention) -> bool:
    return bool(STOP_CODE_TEXT.fullmatch(mention.text))


def _is_bare_stop_code(frame: SemanticFrame, text: str) -> bool:
    has_trip_words = frame.destination or frame.requests or "from" in text.lower().split()
    return frame.origin is not None and is_stop_code(frame.origin) and not has_trip_words


def parse_in_context(text: str, dialog: BusState, nlu_parser: NluParser) -> SemanticFrame:
    prompt = dialog.prompt
    frame = nlu_parser.parse_utterance(text, prompt.expected_slot)
    # "No, I said Homewood" is about the last answer, not about the question that followed it.
    is_objection = (
        frame.is_correction and prompt.action.move is Move.ASK and bool(dialog.last_informed_slots)
    )
    if is_objection and (
        prompt.implicit_confirmation_slots
        or (Intent.NO in frame.intents and not prompt.is_reprompt)
    ):
        is_time = dialog.last_informed_slots == ("time",)
        frame = nlu_parser.parse_utterance(text, "time" if is_time else "confirm")
    elif prompt.topic == (Move.CONFIRM, "time") and frame.intents[:1] != (Intent.YES,):
        frame = nlu_parser.parse_utterance(text, "time")
    elif prompt.action.move is Move.CHOOSE and (slot := prompt.action.slot) in PLACE_SLOTS:
        tied_places = dialog.slots[slot].tied_values
        selected = _select_choice_by_words(text, frame, slot, tied_places, nlu_parser.gazetteer)
        frame = _select_choice_by_number(text, frame) if selected is frame else selected
    choice_count = len(prompt.choices)
    if frame.choice_index is not None and not -choice_count <= frame.choice_index < choice_count:
        frame = _discard_choice(frame, dialog)
    is_route_schedule = frame.kind is TurnKind.DEPARTURES and frame.route and not frame.destination
    if is_route_schedule and dialog.resume().offer and not frame.requests:
        # With a trip in hand, the safe reading of "61C schedule" is the one that changes nothing.
        frame = replace(frame, requests=(AnswerKind.DEPARTURES,))
    has_next_step = dialog.offer is not None and dialog.offer.has_next_step
    if has_next_step and Intent.REPEAT in frame.intents and "get off" in text.lower():
        return replace(frame, intents=(BusIntent.NEXT_STEP,))  # The next step says where.
    if dialog.task.is_question:
        return _assign_question_slots(frame, dialog)
    if prompt.action is Action.GREET and _is_bare_stop_code(frame, text):
        return replace(frame, requests=(AnswerKind.DEPARTURES,))
    if frame.place and dialog.last_departures and not (frame.requests or frame.origin):
        return replace(frame, origin=frame.place, place=None)  # another stop
    if frame.requests and dialog.offer:
        return frame
    has_both_places = all(dialog.slots[place_slot].value for place_slot in PLACE_SLOTS)
    is_in_remark = frame.unexplained_words and has_both_places and not frame.is_correction
    if frame.place and frame.place.matches and not is_in_remark:
        place_slot = (
            "destination" if frame.is_onward_trip else _infer_place_slot(frame.place, frame, dialog)
        )
        frame = _set_place_mention(
            replace(frame, place=None), place_slot, getattr(frame, place_slot) or frame.place
        )
    return _resolve_onward_trip(frame, dialog)


def _assign_question_slots(frame: SemanticFrame, dialog: BusState) -> SemanticFrame:
    """Return `frame` with only the places that the question's subject has a slot for."""
    subject, origin, destination = dialog.task.subject, frame.origin, frame.destination
    if subject is Subject.OTHER_TRIP:
        destination = destination or frame.place
    elif subject is Subject.LAST_RESULT:
        origin = destination = None
    elif subject is Subject.STOP:
        origin, destination = destination or origin or frame.place, None
    else:
        origin = origin or frame.place
    has_time = bool(frame.time and frame.time != TimeMention(now=True))
    return replace(
        frame,
        origin=origin,
        destination=destination,
        place=None,
        is_onward_trip=False,
        time=frame.time if has_time or not frame.requests else None,
    )


def _set_place_mention(frame: SemanticFrame, slot: str, mention: PlaceMention) -> SemanticFrame:
    if slot == "origin":
        return replace(frame, origin=mention)
    return replace(frame, destination=mention)


def _discard_choice(frame: SemanticFrame, dialog: BusState) -> SemanticFrame:
    """Return `frame` without its out-of-range choice.

    Without choices on offer, "the last one" and "the first one tomorrow" refer to buses.
    """
    time = frame.time or TimeMention()
    is_last, is_first = frame.choice_index == -1, frame.choice_index == 0 and time.has_date
    has_result = dialog.offer or dialog.resume().last_departures
    if (is_last or is_first) and not time.kind and (has_result or time.has_date):
        return replace(
            frame,
            choice_index=None,
            time=replace(time, first_or_last="last" if is_last else "first"),
        )
    return replace(frame, choice_index=None)


def _resolve_onward_trip(frame: SemanticFrame, dialog: BusState) -> SemanticFrame:
    """Return `frame` with references to the last trip resolved: "and back", "from there"."""
    origin, destination = dialog.slots.origin.value, dialog.slots.destination.value
    other_intents = tuple(intent for intent in frame.intents if intent is not BusIntent.RETURN_TRIP)
    if frame.is_correction or frame.disputed_slot or Intent.NO in frame.intents:
        return replace(frame, is_onward_trip=False)
    if not (origin and destination):
        return replace(frame, intents=other_intents, is_onward_trip=False)
    if dialog.offer and _is_mention_of_place(frame.destination, origin) and not frame.origin:
        return replace(
            frame,
            intents=(*other_intents, BusIntent.RETURN_TRIP),
            destination=None,
            is_onward_trip=True,
        )
    if frame.is_onward_trip and not frame.origin:
        return replace(
            frame, origin=PlaceMention(destination.name, (PlaceMatch(destination, 1.0),))
        )
    if not (frame.origin or frame.destination):
        return replace(frame, is_onward_trip=BusIntent.RETURN_TRIP in frame.intents)
    # A request that names both places is independent, unless its time has no meridiem.
    depends_on_last_trip = not frame.destination or bool(frame.time and not frame.time.meridiem)
    starts_at_destination = bool(dialog.offer) and _is_mention_of_place(frame.origin, destination)
    return replace(frame, is_onward_trip=starts_at_destination and depends_on_last_trip)


def _is_mention_of_place(mention: PlaceMention | None, place: Place) -> bool:
    return any(
        match.place == place and match.match_score > LIKELY_THRESHOLD
        for match in (mention.matches if mention else ())
    )


def _select_choice_by_words(
    text: str,
    frame: SemanticFrame,
    slot: Slot,
    tied_places: tuple[Place, ...],
    gazetteer: Gazetteer,
) -> SemanticFrame:
    """Return a frame with the `tied_places` that `text` selects, or else `frame`.

    Part of a name ("198"), a town ("the one in Quincy") or a line ("the Q") selects them.
    """
    mention, key = getattr(frame, slot), build_name_key(text)
    has_other_intent = frame.choice_index is not None or set(frame.intents) - {Intent.INFORM}
    if has_other_intent or (mention and any(m.place in tied_places for m in mention.matches)):
        return frame
    words = set(key) - {"1", "on"}
    matching_places = [place for place in tied_places if words <= set(build_name_key(place.name))]
    is_choice_number = "".join(key).isdecimal() and "the" not in text.lower().split()
    if len(matching_places) in (0, len(tied_places)) and not is_choice_number:
        matching_places = gazetteer.select_places(tied_places, text)
    if not 0 < len(matching_places) < len(tied_places):
        return frame
    mention = PlaceMention(
        text, tuple(PlaceMatch(place, 1 / len(matching_places)) for place in matching_places)
    )
    return _set_place_mention(
        SemanticFrame((Intent.INFORM,), completeness=frame.completeness), slot, mention
    )


def _select_choice_by_number(text: str, frame: SemanticFrame) -> SemanticFrame:
    """Return a frame that reads a lone digit as a choice number, or else `frame`."""
    words = [word for word in build_name_key(text) if word not in _NUMBER_CARRIER_WORDS]
    if len(words) != 1 or not words[0].isdecimal() or len(words[0]) > 1 or int(words[0]) == 0:
        return frame
    return SemanticFrame(
        (Intent.INFORM,), choice_index=int(words[0]) - 1, completeness=frame.completeness
    )


def _infer_place_slot(mention: PlaceMention, frame: SemanticFrame, dialog: BusState) -> Slot:
    """Return "origin" or "destination" for a `mention` that the caller did not mark."""
    slots, action = dialog.slots, dialog.prompt.action
    if frame.origin or frame.destination:
        return "destination" if frame.origin else "origin"
    denied = {match.place for match in frame.denied.matches} if frame.denied else set()
    for slot in PLACE_SLOTS:
        if slots[slot].value in denied:
            return slot
    if (
        action.move is Move.CONFIRM
        and action.slot in PLACE_SLOTS
        and not dialog.prompt.implicit_confirmation_slots
        and Intent.YES not in frame.intents
    ):
        return action.slot
    filled = [slot for slot in PLACE_SLOTS if slots[slot].value]
    if len(filled) < 2 and not (frame.is_correction and filled):
        return next(slot for slot in PLACE_SLOTS if slot not in filled)
    salient_slots = dialog.prompt.stated_slots or dialog.last_informed_slots
    candidate_slots = [slot for slot in filled if slot in salient_slots] or filled

    def compute_correction_score(slot: Slot) -> tuple[float, bool]:
        current_place = slots[slot].ranked_values[0][0]
        similarity = fuzz.ratio(current_place.name.lower(), mention.matches[0].place.name.lower())
        return (similarity if similarity >= 50 else 0) - 50 * slots[
            slot
        ].confidence, slot != "origin"

    return max(candidate_slots, key=compute_correction_score)
