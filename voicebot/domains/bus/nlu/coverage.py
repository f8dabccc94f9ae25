"""Detection of the words in a parsed sentence that no rule accounts for."""

import re

from voicebot.dialog.frame import Intent
from voicebot.dialog.nlu.sentence import Sentence, compile_phrase
from voicebot.domains.bus.frame import BusIntent, SemanticFrame
from voicebot.domains.bus.nlu.context import PERSON_PATTERN
from voicebot.domains.bus.nlu.name_spans import SLOTS_BY_TAG
from voicebot.domains.bus.nlu.places import is_confident_mention
from voicebot.domains.bus.nlu.tagged_clauses import TaggedClause, split_tagged_clauses
from voicebot.domains.bus.nlu.vocabulary import COMMON_WORDS
from voicebot.text.tokenizer import Token
from voicebot.transit.places.name_index import NameIndex
from voicebot.transit.places.names import build_name_key

# Questions made of carrier words. If the classifier misses one, its places are not slot values.
_UNSUPPORTED = compile_phrase(
    r"(?<!what time )(?<!when )(?<!which )(?<!what )"
    r"(?:is|was|does|will|did) (?:it|that|this)(?! (?:possible|ok|okay|alright|available)\b)(?= \S)"
    r"|(?<=<no> )(?:express|bus|buses)$"
    r"|(?:the )?(?:next|last|previous|1st) (?:stop|station)|far (?:from|to)"
)
# A time in such a sentence belongs to the event, not to the trip.
_PAST_EVENT = compile_phrase(
    r"(?:never|didnt|did <not>|hasnt|hadnt)"
    r" (?:came|come|showed|shown|show|arrived?|turned|stopp?e?d?)"
    r"|(?:should|must) have|supposed to|went (?:by|past)|passed (?:me|us|by)|closed|opened"
    r"|(?:i|we|it|bus|when) (?:was|were)(?! (?:\S+ing|gonna|just|to)\b)"
    r"|(?:ive|weve) been|been waiting"
)
_OTHER_PERSON = compile_phrase(rf"(?:(?:and|so|but) )?{PERSON_PATTERN}(?:'s)?")
_REQUEST_INTENTS = {Intent.INFORM, BusIntent.ASK_BUS, Intent.HELLO, Intent.YES}
# An unexplained word may name a day, a time or a need if it matches this, or follows one of these.
_SIGNIFICANT_WORD = re.compile(
    r"\d|<(?:not|unexplained|name)>|(?:day|eve|week|weekend|month|year|hour|minute)s?$"
    r"|^(?:dont|cant|wont|only|instead|unless|until|till|went|took|early|earl\w+|lat(?:e|er|est)"
    r"|local|cannot|couldnt|doesnt|never|no)$"
)
_SIGNIFICANT_PREFIX = re.compile(
    r"(?:\b(?:with|on|after|before|by|during|this|next|every|around)(?: (?:an?|the|my|our))?"
    r"|<time>|<day>|<via>)$"
)


def tag_unsupported_phrases(sentence: Sentence, is_question: bool) -> None:
    if not is_question:
        sentence.tag_matches(_UNSUPPORTED, "<unexplained>")
    sentence.tag_matches(_PAST_EVENT, "<past>")


def list_unexplained_words(
    sentence: Sentence, unused_tokens: set[Token], has_denial: bool
) -> tuple[str, ...]:
    """Return the caller's words for `unused_tokens`, unsupported phrases and a dangling "not".

    `has_denial` says whether a value was denied, which accounts for a "not".
    """
    tags = {"<unexplained>", "<past>"} | (set() if has_denial else {"<not>"})
    return tuple(
        token.surface_form
        for token in sentence.tokens
        if token in unused_tokens or token.word in tags
    )


def has_only_harmless_words(frame: SemanticFrame, tagged: Sentence, index: NameIndex) -> bool:
    """Return whether no unexplained word can change a request that names both its ends."""
    if not (frame.origin and frame.destination and _REQUEST_INTENTS.issuperset(frame.intents)):
        return False
    if frame.unmet_need or not any(map(is_confident_mention, (frame.origin, frame.destination))):
        return False
    if "<past>" in tagged.words and not {"<time>", "<day>"}.isdisjoint(tagged.words):
        return False
    words = tagged.words
    if any(
        token.surface_form in frame.unexplained_words and _is_corner_start(words[i + 1 : i + 3])
        for i, token in enumerate(tagged.tokens)
    ):
        return False
    clauses = split_tagged_clauses(tagged, frame.place_mentions)
    if any(  # "my son is at Elm and I need to get to Oak" does not locate the caller
        _OTHER_PERSON.match(clause.surface_text) and frame.origin.text in clause.surface_text
        for clause in clauses
    ):
        return False
    return not any(
        _is_significant_word(clause, position, frame, index)
        for clause in clauses
        for position, token in enumerate(clause.tokens)
        if token.surface_form in frame.unexplained_words
    )


def _is_significant_word(
    clause: TaggedClause, position: int, frame: SemanticFrame, index: NameIndex
) -> bool:
    """Return whether the word at `position` may be a day, a number, a need or part of a place.

    A word that follows a place in its clause always may, as a qualifier or a misrecognized time.
    """
    (word, surface_form), words = clause.tokens[position], clause.words
    preceding = f" {TaggedClause(clause.tokens[:position]).surface_text} "
    return bool(
        any(f" {mention.text} " in preceding for mention in frame.place_mentions)
        or _SIGNIFICANT_WORD.search(word)
        or _SIGNIFICANT_PREFIX.search(" ".join(words[:position]))
        or index.find_by_name(build_name_key(surface_form))
        or (position == len(words) - 1 and words[position - 1] in ("and", "at", "in", "near"))
    )


def _is_corner_start(following: list[str]) -> bool:
    """Return whether the two `following` words are "and" and a possible street."""
    return following[:1] == ["and"] and not COMMON_WORDS.union(SLOTS_BY_TAG).issuperset(following)
