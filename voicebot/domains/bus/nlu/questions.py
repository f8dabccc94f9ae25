"""Detection of the questions in a turn, by classifying the turn and each of its clauses."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from voicebot.dialog.frame import ExpectedSlot, Intent
from voicebot.dialog.nlu.sentence import Sentence, compile_phrase
from voicebot.domains.bus.answer import AnswerKind
from voicebot.domains.bus.frame import BusIntent, PlaceMention, SemanticFrame
from voicebot.domains.bus.nlu.clauses import is_interrogative, split_clauses
from voicebot.domains.bus.nlu.numbered_places import STOP_CODE_TEXT
from voicebot.domains.bus.turn_classifier import TurnClassifier, TurnKind
from voicebot.text.tokenizer import Token
from voicebot.transit.preferences import Preferences

# The summed probability of all kinds of question, since two kinds may share one wording.
_MIN_QUESTION_PROBABILITY = 0.7
# The threshold for words that have a second reading: a fragment, a command or a slot value.
_MIN_OVERRIDING_PROBABILITY = 0.9
_MIN_KIND_PROBABILITY = 0.45
_MIN_ARRIVAL_PROBABILITY = 0.2  # of `DEPARTURES`, where `_VEHICLE_ARRIVAL` also matches
_QUESTION_KINDS = frozenset(kind for kind in TurnKind if kind.answer_kind)
_MIN_MASKED_MATCH_SCORE = 0.9
_PLACE_MASK = "springfield"  # a neutral name; "Transfer Station" would suggest a question
# "What about Sunday" varies the last request or question, which only the dialog state knows.
_SUGGESTION = compile_phrase(r"(?:\S+ )?(?:(?:what|how) about|and)(?: (?:<\w+>|the|on|at|bus))+")
_TRIP_REQUEST = re.compile(r"\bhow (?:do|can|would) (?:i|we) get (?:there|back|to|from)\b")
# The classifier takes this for a question about access, whose "yes" would mislead.
PET_PATTERN = re.compile(r"(?<!service )(?<!guide )\b(?:dog|cat|pet|puppy)s?\b")
_ONLY_TAGS = compile_phrase(r"(?:(?:<\w+>|the|a|and|please) ?)+")
# In "when does the 9 get to Powell" the place is the stop, since the vehicle is the subject.
_VEHICLE_ARRIVAL = re.compile(
    r"\b(?:does|is|will|next|when|time)\b(?!.* (?:i|me|we|that) ).*"
    r" (?:(?:come|comes|coming|came|get|gets) to|(?:arrive|arrives|arriving|be|due) (?:at|in)) "
)
_OPENING_INTENTS = {Intent.YES, Intent.NO, Intent.THANKS, Intent.HELLO}
_NON_COMMAND_INTENTS = {*_OPENING_INTENTS, Intent.INFORM, BusIntent.ASK_BUS, Intent.OPERATOR}
_PREFERENCE_FIELDS = {
    AnswerKind.ACCESSIBILITY: "wheelchair",
    AnswerKind.BICYCLE: "bicycle",
    AnswerKind.TRANSFERS: "fewer_transfers",
    AnswerKind.DISTANCE: "less_walking",
}


@dataclass(frozen=True)
class Questions:
    kinds: tuple[AnswerKind, ...] = ()
    text: str = ""  # of their clauses, with places masked

    def get_words(self, frame: SemanticFrame) -> frozenset[str]:
        """Return the caller's words in the questions. `frame` has the places that were masked."""
        masked = _list_confident_mentions(frame) if _PLACE_MASK in self.text else []
        return frozenset(" ".join([self.text, *(mention.text for mention in masked)]).split())


def mask_places(tokens: list[Token], frame: SemanticFrame) -> str:
    """Return the classifier's input: the caller's words, with each sure place name replaced."""
    text = f" {' '.join(token.surface_form for token in tokens)} "
    for mention in _list_confident_mentions(frame):
        text = text.replace(f" {mention.text} ", f" {_PLACE_MASK} ")
    return text.strip()


def find_questions(
    text: str,
    probabilities: Mapping[TurnKind, float],
    frame: SemanticFrame,
    tagged: Sentence,
    classifier: TurnClassifier,
) -> Questions:
    """Return the questions in `text`, given its `probabilities` and the `frame` of the rules."""
    is_command = not frame.unexplained_words and (
        frame.choice_index is not None or not _NON_COMMAND_INTENTS.issuperset(frame.intents)
    )
    is_value = Intent.INFORM in frame.intents and not frame.unexplained_words
    is_only_command = (is_command or not (frame.intents or frame.unexplained_words)) and bool(
        _ONLY_TAGS.fullmatch(tagged.text)
    )
    if is_only_command or (is_value and _SUGGESTION.fullmatch(tagged.text)):
        return Questions()
    whole_kind = _select_question_kind(
        probabilities, is_command or (is_value and not is_interrogative(text))
    )
    is_arrival = frame.route and not frame.origin and _VEHICLE_ARRIVAL.search(text)
    if is_arrival and probabilities[TurnKind.DEPARTURES] >= _MIN_ARRIVAL_PROBABILITY:
        whole_kind = whole_kind or AnswerKind.DEPARTURES
    clauses = split_clauses(text, splits_lists=whole_kind is not None)
    found: list[tuple[AnswerKind, str]] = []
    kind, is_plain_question = None, whole_kind and Intent.INFORM not in frame.intents
    for clause, is_list_item in clauses if len(clauses) > 1 else ():
        has_other_reading = is_command or not (is_interrogative(clause) or is_plain_question)
        kind = _select_question_kind(classifier.classify_text(clause), has_other_reading) or (
            kind if is_list_item else None  # "lost and found"
        )
        found += [(kind, clause)] if kind else []
    if whole_kind and (not found or _is_outranked(found, whole_kind, probabilities, classifier)):
        found = [(whole_kind, text)]
    found = [(kind, clause) for kind, clause in found if _is_consistent(kind, clause, frame)]
    return Questions(
        tuple(dict.fromkeys(kind for kind, _ in found)), " ".join(clause for _, clause in found)
    )


def apply_questions(
    frame: SemanticFrame, tagged: Sentence, kinds: tuple[AnswerKind, ...], words: frozenset[str]
) -> SemanticFrame:
    """Return `frame` with the requests `kinds`, whose `words` are explained and are no commands."""

    def is_in_question(text: str) -> bool:
        return words.issuperset(text.split())

    kept = {Intent.NEXT, Intent.PREVIOUS} if AnswerKind.DEPARTURES in kinds else set()
    kept |= {Intent.THANKS, Intent.OPERATOR}
    opening = next((i for i, word in enumerate(tagged.words) if word[0] != "<"), len(tagged.words))
    kept |= {intent for intent in _OPENING_INTENTS if f"<{intent}>" in tagged.words[:opening]}
    inner_tags = {token.word for token in tagged.tokens if is_in_question(token.surface_form)}
    inner_tags |= {"<next>"} if "<soonest>" in inner_tags else set()
    intents = tuple(
        intent for intent in frame.intents if intent in kept or f"<{intent}>" not in inner_tags
    )
    is_only_question = all(is_in_question(token.surface_form) for token in tagged.tokens[opening:])
    if is_only_question:
        frame = replace(frame, disputed_slot=None, denied=None, is_correction=False)
    is_stop = _VEHICLE_ARRIVAL.search(" ".join(token.surface_form for token in tagged.tokens))
    if AnswerKind.DEPARTURES in kinds and is_stop and not frame.origin:
        frame = replace(frame, origin=frame.destination, destination=None)
    if kinds == (AnswerKind.DIRECTION,) and frame.place:  # "is it Ashmont or Braintree"
        frame = replace(frame, toward=frame.toward or frame.place, place=None)
    if AnswerKind.ROUTE in kinds and frame.via and not frame.destination:
        frame = replace(frame, destination=frame.via, via=None)
    unexplained = tuple(text for text in frame.unexplained_words if not is_in_question(text))
    return replace(frame, intents=intents, requests=kinds, unexplained_words=unexplained)


def add_departures_request(frame: SemanticFrame, expected_slot: ExpectedSlot) -> SemanticFrame:
    """Request departures for a stop code, or a stop with "next" or "last", and no destination."""
    stop = frame.origin or frame.place
    others = tuple(kind for kind in frame.requests if kind is not AnswerKind.DEPARTURES)
    if frame.destination:
        return replace(frame, requests=others)
    is_code = stop and STOP_CODE_TEXT.fullmatch(stop.text) and frame.place and not expected_slot
    has_ordinal = frame.mentions_next_bus or (frame.time and frame.time.first_or_last)
    is_next = has_ordinal and stop and (frame.origin or frame.route)
    is_implied = (is_code or is_next) and not (others or frame.unexplained_words)
    if not (is_implied or AnswerKind.DEPARTURES in frame.requests):
        return frame
    requests = frame.requests or (AnswerKind.DEPARTURES,)
    return replace(frame, requests=requests, origin=stop, place=None)


def _list_confident_mentions(frame: SemanticFrame) -> list[PlaceMention]:
    """Return the sure matches. A lone word with no preposition may be a question's keyword."""
    mentions = [frame.origin, frame.destination, frame.via, frame.toward]
    mentions += [frame.place] if frame.place and " " in frame.place.text else []
    return [
        mention
        for mention in mentions
        if mention
        and not STOP_CODE_TEXT.fullmatch(mention.text)
        and sum(match.match_score for match in mention.matches) >= _MIN_MASKED_MATCH_SCORE
    ]


def _select_question_kind(
    probabilities: Mapping[TurnKind, float], has_other_reading: bool
) -> AnswerKind | None:
    """Return the likeliest kind of question, or None below the thresholds."""
    kinds = [kind for kind in probabilities if kind in _QUESTION_KINDS]
    threshold = _MIN_OVERRIDING_PROBABILITY if has_other_reading else _MIN_QUESTION_PROBABILITY
    is_question = sum(probabilities[kind] for kind in kinds) >= threshold
    is_distinct = probabilities[kinds[0]] >= _MIN_KIND_PROBABILITY
    return kinds[0].answer_kind if is_question and is_distinct else None


def _is_outranked(
    found: list[tuple[AnswerKind, str]],
    whole_kind: AnswerKind,
    probabilities: Mapping[TurnKind, float],
    classifier: TurnClassifier,
) -> bool:
    """Return whether the only question is ambiguous alone: "I use a walker, can I manage it"."""
    (kind, clause), *others = found
    if others or kind is whole_kind:
        return False
    clause_probability = classifier.classify_text(clause)[TurnKind(kind)]
    return clause_probability < _MIN_OVERRIDING_PROBABILITY <= probabilities[TurnKind(whole_kind)]


def _is_consistent(kind: AnswerKind, clause: str, frame: SemanticFrame) -> bool:
    """Return whether `clause` can be a question of `kind`, given the values that it has."""
    if kind is AnswerKind.DEPARTURES:
        has_filter = frame.route or frame.toward or frame.direction
        has_subject = frame.origin or frame.place or frame.preferences != Preferences()
        is_unparsed = (
            frame.unexplained_words and is_interrogative(clause)
        ) or "departures" in clause
        return bool(has_filter or has_subject or is_unparsed)
    if _TRIP_REQUEST.search(clause) or PET_PATTERN.search(clause):
        return False
    field = _PREFERENCE_FIELDS.get(kind, "")
    is_stated = any(getattr(x, field, False) for x in (frame.preferences, frame.lifted_preferences))
    return not is_stated or is_interrogative(clause)
