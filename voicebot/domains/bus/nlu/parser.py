"""The NLU parser: rules for values and commands, and a classifier for what a turn does."""

from collections.abc import Sequence
from dataclasses import replace

from voicebot.dialog.frame import ExpectedSlot, Intent
from voicebot.dialog.nlu.closings import is_closing_utterance
from voicebot.dialog.nlu.emergencies import detect_emergency
from voicebot.dialog.nlu.holiday_calendar import extract_holiday
from voicebot.dialog.nlu.remarks import classify_acknowledgement, remove_remarks
from voicebot.dialog.nlu.sentence import (
    Sentence,
)
from voicebot.dialog.nlu.shorthand import expand_shorthand
from voicebot.domains.bus.frame import SemanticFrame
from voicebot.domains.bus.nlu.completeness import classify_completeness
from voicebot.domains.bus.nlu.context import tag_context
from voicebot.domains.bus.nlu.coverage import has_only_harmless_words
from voicebot.domains.bus.nlu.frame_extractor import FrameExtractor, NormalizedUtterance
from voicebot.domains.bus.nlu.lines import tag_lines
from voicebot.domains.bus.nlu.normalization import (
    normalize_tokens,
    normalize_town_directions,
    remove_fillers,
    tag_multiword_names,
)
from voicebot.domains.bus.nlu.numbered_places import tag_place_numbers, tag_stop_codes
from voicebot.domains.bus.nlu.preferences import (
    extract_direction,
    extract_preferences,
)
from voicebot.domains.bus.nlu.questions import (
    add_departures_request,
    apply_questions,
    find_questions,
    mask_places,
)
from voicebot.domains.bus.nlu.routes import RouteExtractor
from voicebot.domains.bus.nlu.turn_kinds import apply_turn_kind
from voicebot.domains.bus.nlu.vehicles import VehicleExtractor, mark_separate_no
from voicebot.domains.bus.turn_classifier import TurnClassifier, TurnKind
from voicebot.text.tokenizer import Token, tokenize_text
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.route import Route, Vehicle
from voicebot.transit.route_names import get_route_name_index

MAX_WORDS = 100  # over half a minute of speech; longer input is truncated at its start
_MAX_CHARACTERS = 20 * MAX_WORDS
_MIN_REQUEST_PROBABILITY = 0.5


class NluParser:
    """A parser for transit requests and questions. It is stateless, and so thread-safe."""

    def __init__(self, gazetteer: Gazetteer, routes: Sequence[Route], zone_name: str = "") -> None:
        """`zone_name` is the feed's IANA time zone, whose country determines the holidays."""
        self.gazetteer = gazetteer
        self.routes = tuple(dict.fromkeys(route.name for route in routes))
        self._zone_name = zone_name
        self._has_subway = any(route.vehicle is Vehicle.SUBWAY for route in routes)
        self._route_index = get_route_name_index(tuple(routes))
        self._route_extractor = RouteExtractor(self.routes)
        self._vehicle_extractor = VehicleExtractor(self._route_index)
        self._frame_extractor = FrameExtractor(
            gazetteer, self._route_extractor, self._vehicle_extractor
        )
        self._classifier = TurnClassifier.load()

    def parse_utterance(self, text: str, expected_slot: ExpectedSlot) -> SemanticFrame:
        text = mark_separate_no(expand_shorthand(text[-_MAX_CHARACTERS:]))
        tokens = tokenize_text(text)[-MAX_WORDS:]
        sentence = Sentence(tokens)
        if (is_agreement := classify_acknowledgement(sentence.text)) is not None:
            if is_agreement and expected_slot == "confirm":
                return SemanticFrame((Intent.YES, Intent.BACKCHANNEL), kind=TurnKind.YES_NO)
            probabilities = self._classifier.classify_text(text)
            kind = max(TurnKind.ACKNOWLEDGEMENT, TurnKind.YES_NO, key=probabilities.__getitem__)
            return SemanticFrame((Intent.BACKCHANNEL,), kind=kind)
        remove_fillers(sentence)
        holiday = extract_holiday(sentence, self._zone_name)
        self._normalize_sentence(sentence, expected_slot)
        if detect_emergency(sentence, expected_slot):
            return SemanticFrame((Intent.EMERGENCY,))
        has_complaint = remove_remarks(sentence)
        utterance = NormalizedUtterance(
            sentence,
            holiday,
            *extract_preferences(sentence),
            self._vehicle_extractor.extract_vehicles(sentence),
            extract_direction(sentence),
        )
        tag_context(sentence)
        self._route_extractor.tag_route_one(sentence)
        frame, tagged = self._extract_frame(tokens, utterance, expected_slot, has_complaint)
        completeness = classify_completeness(
            tokens, tagged, frame, self.gazetteer.index, self._route_extractor
        )
        return replace(frame, completeness=completeness)

    def _normalize_sentence(self, sentence: Sentence, expected_slot: ExpectedSlot) -> None:
        """Tag the names, so that no later rule consumes part of one, and normalize the rest."""
        index = self.gazetteer.index
        tag_lines(sentence, expected_slot, self._route_index)
        if self._has_subway:
            normalize_town_directions(sentence, self.gazetteer)
        tag_stop_codes(sentence, expected_slot, self.gazetteer, self._route_index)
        tag_multiword_names(sentence, index)
        tag_place_numbers(sentence, index)
        self._route_extractor.tag_named_routes(sentence, expected_slot)  # "Metro L1"
        self._vehicle_extractor.normalize_vehicle_words(sentence)
        normalize_tokens(sentence, expected_slot, index)

    def _extract_frame(
        self,
        tokens: list[Token],
        utterance: NormalizedUtterance,
        expected_slot: ExpectedSlot,
        has_complaint: bool,
    ) -> tuple[SemanticFrame, Sentence]:
        """Apply the rules and classify the turn. If it has a question, apply them again for it."""
        frame, tagged = self._frame_extractor.extract_frame(utterance, expected_slot)
        text = mask_places(tokens, frame)
        probabilities = self._classifier.classify_text(text)
        questions = find_questions(text, probabilities, frame, tagged, self._classifier)
        if questions.kinds:
            words = questions.get_words(frame)
            frame, tagged = self._frame_extractor.extract_frame(utterance, expected_slot, words)
            frame = apply_questions(frame, tagged, questions.kinds, words)
        is_request = probabilities[TurnKind.REQUEST] >= _MIN_REQUEST_PROBABILITY
        if (
            frame.unexplained_words
            and is_request
            and has_only_harmless_words(frame, tagged, self.gazetteer.index)
        ):
            frame = replace(frame, unexplained_words=())
        frame = add_departures_request(frame, expected_slot)
        frame = _mark_closing(frame, tagged, has_complaint)
        return apply_turn_kind(frame, text, probabilities), tagged


def _mark_closing(frame: SemanticFrame, tagged: Sentence, has_complaint: bool) -> SemanticFrame:
    """Set `is_closing`. A goodbye among other content is dropped, and counts as unexplained."""
    mentions = (frame.origin, frame.destination, frame.place)
    has_place = any(mention and mention.matches for mention in mentions)
    has_content = has_place or frame.disputed_slot or frame.requests
    if not has_content and is_closing_utterance(tagged, has_complaint):
        intents = tuple(intent for intent in frame.intents if intent is not Intent.INFORM)
        return SemanticFrame(intents, is_closing=True)
    if Intent.GOODBYE not in frame.intents:
        return frame
    goodbyes = (token.surface_form for token in tagged.tokens if token.word == "<goodbye>")
    return replace(
        frame,
        intents=tuple(intent for intent in frame.intents if intent is not Intent.GOODBYE),
        unexplained_words=(*frame.unexplained_words, *goodbyes),
    )
