"""Lexical end-of-turn classification. ASR always appends a period, so punctuation is ignored."""

import re

from voicebot.dialog.frame import Completeness, Intent
from voicebot.dialog.nlu.sentence import Sentence, compile_phrase
from voicebot.dialog.nlu.vocabulary import FILLER, OUT_OF_DOMAIN_WORDS
from voicebot.domains.bus.answer import AnswerKind
from voicebot.domains.bus.frame import BusIntent, PlaceMention, SemanticFrame
from voicebot.domains.bus.nlu.routes import RouteExtractor
from voicebot.text.tokenizer import Token
from voicebot.transit.places.name_index import NameIndex
from voicebot.transit.places.names import STATION_TYPES, build_name_key

# These two match the end of the tagged sentence, so only words that no rule has consumed.
_INCOMPLETE_ENDING = compile_phrase(
    r"(?:<from>|<to>|<via>|<toward>|<cut>|<wait>|a|an|the|my|and|or|but|because|if"
    r"|at|by|in|of|for|with|near|around|about|before|after|until|till|past|quarter|half"
    r"|i|im|id|ill|ive|we|wanna|gonna|gotta"
    r"|(?<!bus )(?<!> )route|corner|mount|saint|fort|<time> oh?|(?:can|could) you)$"
)
_LIKELY_INCOMPLETE_ENDING = compile_phrase(
    r"(?:<not>|so|then|on|were|am|is|are|was|its|whats|whens|when|where|which|how"
    r"|does|do|can|could|would|will|like|want|need|trying|looking|take|catch|be"
    r"|said|say|mean|meant|well|actually|maybe|wait|number"
    r"|(?<!for )me|(?:make|change) (?:it|that)|what time|<to> know|travel\w*)$"
)
_TRUNCATED_PHRASE = compile_phrase(r"(?:the (?:next|previous)|(?:is|whens) the (?:1st|last))$")
# "Which platform does it leave from", "when does it get in", "is it on time or not".
_STRANDED_PREPOSITION = re.compile(
    r"\b(?:where|wheres|which|what|whats|when)\b.* (?:from|to|at|in|of|for|by|towards?|through)$"
    r"|\b(?:get|go|goes|going|leave|leaves|leaving|arrive|arriving|depart|departing|start|head\w*"
    r"|reach|wait|transfer)$|\b(?:get|gets|getting) in$"
)
_TRUNCATED_QUESTION = re.compile(
    r"(?:\b(?:does|do|will|would|can|are|how many|how do i|is there(?: an?y?)?)"
    r"(?: (?:it|that|this|i|we|they))?|^is(?: it| that)?|(?:take|cost|is it) to(?: get| go)?"
    r"(?: to)?)$"
)
_OPEN_QUESTION = re.compile(r"\b(?:how \w+|what time|which \w+|is)$")
_BARE_FROM = re.compile(
    r"(?<!leaving )(?<!leave )(?<!departing )(?<!depart )(?<!starting )\bfrom\b"
)
_OPENING_INTENTS = {Intent.NO, Intent.HELLO, BusIntent.ASK_BUS}
_NON_FINAL_INTENTS = {*_OPENING_INTENTS, Intent.INFORM, Intent.YES, Intent.NEXT, Intent.DONT_KNOW}


def classify_completeness(
    tokens: list[Token],
    tagged: Sentence,
    frame: SemanticFrame,
    index: NameIndex,
    routes: RouteExtractor,
) -> Completeness:
    if not tokens:
        return Completeness.AMBIGUOUS
    text = " ".join(token.word for token in tokens)
    if FILLER.fullmatch(tokens[-1].word) or _TRUNCATED_PHRASE.search(text):
        return Completeness.INCOMPLETE
    if not tagged.tokens:  # only an interjection or a complaint
        return Completeness.AMBIGUOUS
    last_token = tagged.tokens[-1]
    mention = _find_final_mention(last_token, frame)
    if frame.requests and not mention:
        return _classify_question_ending(tagged, frame, routes)
    if _has_incomplete_ending(tagged, frame) and not (mention and mention.matches):
        return Completeness.INCOMPLETE
    if mention:
        is_extensible = _is_extensible_name(mention, index)
    else:
        is_extensible = _is_extensible_value(last_token, frame, routes)
    is_ambiguous = (
        not frame.has_meaning
        or text in ("what", "sorry")
        or frame.intents == (Intent.THANKS,)  # "thanks, which platform?"
        or is_extensible
        or (frame.origin and not frame.destination and _BARE_FROM.search(text))
        or (frame.denied and not (frame.origin or frame.destination or frame.place))
        or (
            BusIntent.ASK_BUS in frame.intents
            and not (frame.destination or frame.requests)
            and last_token.word != "<time>"
        )
        or (
            _OPENING_INTENTS.issuperset(frame.intents)
            and last_token.surface_form in ("no", "hello", "hi", "hey")
        )
    )
    return Completeness.AMBIGUOUS if is_ambiguous else Completeness.COMPLETE


def _classify_question_ending(
    tagged: Sentence, frame: SemanticFrame, routes: RouteExtractor
) -> Completeness:
    """Classify a question that does not end in a place. It may end in a verb or a preposition."""
    text = " ".join(token.surface_form for token in tagged.tokens)
    if _TRUNCATED_QUESTION.search(text) or (
        _INCOMPLETE_ENDING.search(tagged.text) and not _STRANDED_PREPOSITION.search(text)
    ):
        return Completeness.INCOMPLETE
    last_token = tagged.tokens[-1]
    # The stop or the destination often follows: "when is the next 61C", "how long".
    lacks_stop = AnswerKind.DEPARTURES in frame.requests and not frame.origin
    is_open = lacks_stop or _OPEN_QUESTION.search(text)
    if is_open or _is_extensible_value(last_token, frame, routes):
        return Completeness.AMBIGUOUS
    return Completeness.COMPLETE


def _has_incomplete_ending(tagged: Sentence, frame: SemanticFrame) -> bool:
    """Return whether the last word requires a continuation.

    Weak endings count only in a request, since a command or a remark may end in almost any word:
    "thanks, that's what I need".
    """
    is_in_domain = OUT_OF_DOMAIN_WORDS.isdisjoint(tagged.text.split())
    is_request = is_in_domain and _NON_FINAL_INTENTS.issuperset(frame.intents)
    return bool(
        _INCOMPLETE_ENDING.search(tagged.text)
        or (is_request and _LIKELY_INCOMPLETE_ENDING.search(tagged.text))
    )


def _find_final_mention(last_token: Token, frame: SemanticFrame) -> PlaceMention | None:
    suffix = f" {last_token.surface_form}"
    mentions = frame.place_mentions
    return next((mention for mention in mentions if f" {mention.text}".endswith(suffix)), None)


def _is_extensible_name(mention: PlaceMention, index: NameIndex) -> bool:
    """Return whether `mention` is a lone street, a prefix of a longer name, or unknown."""
    key = build_name_key(mention.text)
    is_street = (
        bool(index.find_by_street(key))
        and not index.find_by_name(key)
        and key[-1] not in STATION_TYPES
    )
    return is_street or not mention.matches or index.is_prefix_of_longer_name(key)


def _is_extensible_value(last_token: Token, frame: SemanticFrame, routes: RouteExtractor) -> bool:
    """Return whether the final value may continue with a digit, a meridiem or an hour."""
    if last_token.word == "<route>" and frame.route:
        return routes.is_route_prefix(frame.route.lower())
    if last_token.word in ("<time>", "<day>") and (time := frame.time):
        if time.hour is None:
            return not (
                time.now
                or time.in_minutes
                or time.first_or_last
                or last_token.surface_form.endswith("m")
            )
        is_hour_alone = build_name_key(last_token.surface_form) == (str(time.hour),)
        return (
            time.meridiem is None or is_hour_alone or last_token.surface_form.endswith((" a", " p"))
        )
    return len(last_token.word) == 1 or last_token.word.isdecimal()
