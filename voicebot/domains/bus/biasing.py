"""Contextual biasing for ASR, derived from the timetable and the expected slot."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from voicebot.asr.recognition import Expectation, Rival, Word
from voicebot.dialog.frame import Completeness, ExpectedSlot, Intent
from voicebot.dialog.nlu.vocabulary import CARRIER_WORDS
from voicebot.domains.bus.bias_phrases import EXAMPLE_SENTENCES, STOP_CODE_WORDS
from voicebot.domains.bus.candidates import PhoneticCandidateGenerator
from voicebot.domains.bus.frame import BusIntent, PlaceMention
from voicebot.domains.bus.nlu.parser import NluParser
from voicebot.transit.places.spoken_names import format_spoken_name

_MAX_EXAMPLE_NAME_COUNT = 300
_MIN_EXACT_MATCH_SCORE = 0.99


def build_biasing_context(
    nlu_parser: NluParser, expected_slot: ExpectedSlot, offered_names: Sequence[str] = ()
) -> Expectation:
    """Return the biasing context for an answer to `expected_slot`.

    `offered_names` holds the place names that the current prompt states.
    """
    spoken_names = frozenset(map(format_spoken_name, offered_names))
    return _BiasingContext(
        nlu_parser, _get_candidate_generator(nlu_parser), expected_slot, spoken_names
    )


@lru_cache(maxsize=2)
def _get_candidate_generator(nlu_parser: NluParser) -> PhoneticCandidateGenerator:
    return PhoneticCandidateGenerator(nlu_parser)


@dataclass(frozen=True)
class _BiasingContext:
    nlu_parser: NluParser
    candidate_generator: PhoneticCandidateGenerator
    expected_slot: ExpectedSlot
    offered_names: frozenset[str]

    def grammar(self) -> Sequence[str]:
        return _build_grammar(self.nlu_parser, self.expected_slot)

    def examples(self) -> Sequence[str]:
        names = self.nlu_parser.gazetteer.get_spoken_forms()[:_MAX_EXAMPLE_NAME_COUNT]
        return (*(f"{name}." for name in names), *EXAMPLE_SENTENCES)

    def rivals(self, words: Sequence[Word]) -> Sequence[Sequence[Rival]]:
        return self.candidate_generator.generate_candidates(
            words, self.expected_slot, self.offered_names
        )

    def meaning(self, text: str) -> Hashable:
        frame = self.nlu_parser.parse_utterance(text, self.expected_slot)
        mentions = (
            frame.origin,
            frame.destination,
            frame.place,
            frame.denied,
            frame.via,
            frame.toward,
        )
        intents = frozenset(frame.intents) - {Intent.INFORM, BusIntent.ASK_BUS}
        is_incomplete = frame.completeness is Completeness.INCOMPLETE
        values = (
            *map(self._get_exact_place_names, mentions),
            frame.route,
            frame.time,
            frame.choice_index,
            frame.requests,
            frame.vehicle,
            frame.direction,
            frame.preferences,
            frame.lifted_preferences,
        )
        return intents, is_incomplete, frame.is_closing, values

    def _get_exact_place_names(self, mention: PlaceMention | None) -> Hashable:
        """Return the places that `mention` matches exactly, or None.

        Fuzzy matches are ignored, because the exact name is among the rescoring candidates.
        """
        if mention is None:
            return None
        is_certain = sum(match.match_score for match in mention.matches) >= _MIN_EXACT_MATCH_SCORE
        if is_certain or self.nlu_parser.gazetteer.is_known_name(mention.text):
            return frozenset(match.place.name for match in mention.matches)
        return None


@lru_cache(maxsize=16)
def _build_grammar(nlu_parser: NluParser, expected_slot: ExpectedSlot) -> tuple[str, ...]:
    """Return the phrase list for a Vosk grammar.

    Vosk estimates a bigram model from it, in which any phrase may follow any other. The answers to
    `expected_slot` are listed twice, which raises their probability.
    """
    phrases = _get_candidate_generator(nlu_parser).phrases
    names = nlu_parser.gazetteer.get_spoken_forms()
    answers = names if expected_slot in ("origin", "destination") else phrases[expected_slot]
    others = (text for texts in phrases.values() for text in texts)
    return (*answers, *names, *others, *EXAMPLE_SENTENCES, *STOP_CODE_WORDS, *sorted(CARRIER_WORDS))
