"""Segmentation of a tagged sentence into the spans that may be place names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from voicebot.dialog.frame import ExpectedSlot
from voicebot.dialog.nlu.sentence import Sentence, compile_phrase
from voicebot.dialog.nlu.vocabulary import APPOINTMENT_PATTERN, parse_word_set
from voicebot.domains.bus.nlu.vocabulary import COMMON_WORDS, EVENT_END_PATTERN
from voicebot.text.tokenizer import Token
from voicebot.transit.places.name_index import NameIndex
from voicebot.transit.places.names import (
    STATION_TYPES,
    STREET_TYPES,
    NameKey,
    build_name_key,
    canonicalize_word,
)

_ORIGIN = compile_phrase(
    r"(?:change (?:the |my )?)?(?:origin|departure|starting point|start) (?:is|to|should be)"
    rf"|(?:from|out of|leaving|after(?: my| the)?) {APPOINTMENT_PATTERN} (?:at|in|near)"
    r"|(?:leav(?:e|es|ing)|depart(?:s|ing)?|start(?:ing)?)(?: (?:from|at|in|out of))?(?! for\b)"
    r"|(?:im|i am|were|we are)(?= (?:down|up)town\b)|begin(?:ning)? (?:at|in|from)"
    r"|from|out of"
    r"|(?:im|i am|were|we are|i live|standing|waiting|currently|(?:ill|well) be)(?: here)?"
    r" (?:at|in|on|near)|(?:pick me up|get on|catch it|land|landing) (?:at|in)"
    r"|between|(?:(?<=<route> )|(?<=<route> bus )|(?<=<soonest> )"
    r"|(?<=<direction> ))at(?! <(?:time|day)>)"
)
_DESTINATION = compile_phrase(
    r"(?:change (?:the |my )?)?destination(?: (?:is|to|should be))?"
    r"|(?:arriv(?:e|es|ing)|be(?: over)?|get off|getting off|drop me off|end(?: up)?"
    r"|finish(?:ing)?) (?:at|in)"
    r"|(?:leav(?:e|es|ing)|depart(?:s|ing)?|head(?:ed|ing)?|bound) for"
    rf"|(?:(?:doctors?|dentists?|job|work) )?{APPOINTMENT_PATTERN}(?: is| starts)?"
    r"(?: (?:at )?<(?:time|day)>)* (?:at|in|near)(?! <(?:time|day)>)"
    rf"(?!(?: \S+){{1,3}} {EVENT_END_PATTERN}\b)"
    r"|(?:(?<=<day> )|(?<=<time> ))for"
    r"|(?:\w?ake|takes|bring) me(?! (?:from|to)\b)"  # a barge-in may lose its first phoneme
    r"|(?:go|goes|going|get|head(?:ed|ing)?|arrive|reach|visit(?:ing)?(?! hours))(?: (?:to|into))?"
    r"|to|into"
)
_VIA = compile_phrase(
    r"(?:(?:go|goes|going|pass|passes|passing) )?(?:via|through|thru|by way of)"
    r"|(?:chang(?:e|ing)|transfer(?:ring)?)(?: buses| bus)? (?:at|in)"
    r"|(?:stopping|with a (?:stop|change|transfer)) (?:at|in)"
    r"|stop (?:at|in|by)(?= .* on the way$)"
)
_TOWARD = compile_phrase(
    r"(?:(?:go|goes|going|head(?:ed|ing|s)?) )?(?:towards?|in the direction of)"
)
_GOING_TOWARD = compile_phrase(r"(?:go|get|head)(?:ing|ed)? towards?")
_CALLER_TOWARD = compile_phrase(rf"(?:(?<=im )|(?<=am )|(?<=to )){_GOING_TOWARD.pattern}")
SLOTS_BY_TAG = {"<from>": "origin", "<to>": "destination", "<via>": "via", "<toward>": "toward"}
_REASON = compile_phrase(
    rf"(?:(?:doctors?|dentists?|job|work) )?(?:{APPOINTMENT_PATTERN}|flight|plane)"
    r"(?: (?:starts|begins|ends|finishes))?",
    r"at the (?:earl|lat)i?est",
    r"a (?:little bit|little|bit|tad)(?= (?:<time>|after\b|before\b|past\b))",
)
_CONNECTOR_WORDS = {"and", "at", "of", "the", "in", "on", "near", "a", "by", "number"}
_BUS_FACILITIES = STATION_TYPES - {"bus", "stop"} | {"depot", "garage"}
_NAME_SUFFIX_WORDS = {"way", "run", "ride", "a"}  # common words, except after a name
_NAME_PREFIX_WORDS = {
    "the", "a", "corner", "intersection", "of", *SLOTS_BY_TAG, "<not>", "over", "route",
}  # fmt: skip
_REQUEST_VERBS = {"want", "wanted", "like", "need", "have", "wish", "trying", "planning", "looking"}
SELF_REPAIR_WORDS = {"mean", "meant", "<no>", "sorry", "actually", "rather", "make", "<not>"}
# "I'm on", "get", or a "to" after a verb or an adjective.
_WEAK_MARKER = re.compile(
    r"(?:i'?m|i am|we'?re|we are|standing|waiting|currently)(?: here)? (?:in|on)|between|for"
    r"|(?:i live|i'll be) (?:at|in|on|near)"
    r"|go|goes|going|get|reach|leave|start|into|\w*akes? me|be in|through"
)
POSSESSIVES = {"my", "our", "his", "her", "their"}
DETERMINERS = {"the", *POSSESSIVES}
_NO_TOKEN = Token("", "")
_LOCATIVE_WORDS = {"at", "in", "near", "see"}
_ADVERBIAL_PLACES = {"downtown", "uptown"}
_TRIP_NOUNS = {"bus", "buses", "ride", "trip", "<soonest>"}
_BEFORE_STRONG_TO = parse_word_set("bus buses ride trip way back and then it out over up down")


@dataclass(frozen=True)
class NameSpan:
    """A sequence of adjacent tokens that may be a place name."""

    tokens: list[Token]
    slot: str | None  # as marked by the preceding words
    is_denied: bool
    is_self_repair: bool  # it follows "I mean" or the like
    previous_word: str  # the word before it, if any
    has_weak_marker: bool = False  # `slot` comes from words that also precede non-places
    next_word: str = ""
    is_located: bool = False  # it follows a preposition of location, and no place marker
    marker: Token = _NO_TOKEN  # the token before it and before its determiner

    @property
    def text(self) -> str:
        return " ".join(token.surface_form for token in self.tokens)


def tag_place_markers(sentence: Sentence, expected_slot: ExpectedSlot, is_question: bool) -> None:
    """Tag the words that assign the following place to a slot."""
    sentence.tag_matches(_VIA, "<via>")
    sentence.tag_matches(_ORIGIN, "<from>")
    # "From Oakland, going toward downtown" requests a trip, unless it asks for the next departure.
    is_trip = "<from>" in sentence.words or expected_slot in ("time", "confirm")
    is_trip &= "<soonest>" not in sentence.words and not is_question
    sentence.tag_matches(_GOING_TOWARD if is_trip else _CALLER_TOWARD, "to")
    sentence.tag_matches(_TOWARD, "<toward>")
    sentence.tag_matches(_DESTINATION, "<to>")
    sentence.tag_matches(_REASON, "<reason>")


def list_name_spans(sentence: Sentence, name_words: set[str], index: NameIndex) -> list[NameSpan]:
    """Return the spans in order. `name_words` are common words that are used as names here."""
    return [
        span
        for full_span in _iter_name_spans(sentence.tokens, name_words)
        for span in _split_name_span(full_span, index)
    ]


def _iter_name_spans(tokens: list[Token], name_words: set[str]) -> Iterator[NameSpan]:
    def is_name_word(index: int) -> bool:
        word = tokens[index].word
        is_other = word[0] == "<" or word in COMMON_WORDS
        if word == "bus":  # "Roxbury bus station"
            return any(token.word in _BUS_FACILITIES for token in tokens[index + 1 : index + 2])
        return word == "<name>" or word in name_words or not is_other

    def is_weak_marker(index: int) -> bool:
        if tokens[index].surface_form != "to" or index == 0:
            return bool(_WEAK_MARKER.fullmatch(tokens[index].surface_form))
        previous = tokens[index - 1].word
        is_tag = previous[0] == "<" and previous != "<wait>"
        return not (is_tag or previous in _BEFORE_STRONG_TO or is_name_word(index - 1))

    slot, is_denied, is_self_repair, is_weak, index = None, False, False, False, 0
    while index < len(tokens):
        word, end = tokens[index].word, index + 1
        if is_name_word(index) or (word == "route" and tokens[end:] and is_name_word(end)):
            for lookahead in range(end, len(tokens)):
                is_suffix = lookahead == end and tokens[lookahead].word in _NAME_SUFFIX_WORDS
                if is_name_word(lookahead) or is_suffix:
                    end = lookahead + 1
                elif tokens[lookahead].word not in _CONNECTOR_WORDS:
                    break
            previous_word = tokens[index - 1].word if index else ""
            is_after_verb = index > 1 and tokens[index - 2].word in _REQUEST_VERBS
            if is_after_verb and tokens[index - 1] == Token("<to>", "to"):
                previous_word = "<verb>"
            # A place without a preposition may be the destination: "a bus downtown".
            is_adverb = word in _ADVERBIAL_PLACES and previous_word in _TRIP_NOUNS
            if is_adverb and [token.word for token in tokens[end : end + 1]] != ["<to>"]:
                slot = slot or "destination"
            next_word = tokens[end].word if tokens[end:] else ""
            marker = [_NO_TOKEN, *tokens][index - (previous_word in DETERMINERS)]
            yield NameSpan(
                tokens[index:end],
                slot,
                is_denied,
                is_self_repair,
                previous_word,
                is_weak,
                next_word,
                is_located=marker.word in _LOCATIVE_WORDS
                and previous_word not in POSSESSIVES
                and not slot,
                marker=marker,
            )
            slot, is_denied, is_self_repair = None, False, False
        else:
            slot = SLOTS_BY_TAG.get(word) or (slot if word in _NAME_PREFIX_WORDS else None)
            is_weak = is_weak_marker(index) if word in SLOTS_BY_TAG else is_weak or word == "a"
            is_denied = word == "<not>" or (
                is_denied and word in _NAME_PREFIX_WORDS | {"at", "in", "trying"}
            )
            is_self_repair |= word in SELF_REPAIR_WORDS
            if tokens[index].surface_form == "between":
                slot = "between"
        index = end


def _split_name_span(span: NameSpan, index: NameIndex) -> list[NameSpan]:
    """Split `span` if it holds two places: "not Homestead, Homewood", "between A and B"."""
    span = replace(span, tokens=_remove_repetitions(span.tokens))
    tokens, words = span.tokens, [token.word for token in span.tokens]
    if span.slot == "between":
        span = replace(span, slot="origin")
        if words.count("and") == 1:
            middle = words.index("and")
            return [
                replace(span, tokens=tokens[:middle]),
                replace(span, tokens=tokens[middle + 1 :], slot="destination"),
            ]
    if index.find_exact_matches(build_span_key(tokens)):
        return [span]
    if "on" in words[1:]:  # "the airport on Purim"
        middle = words.index("on", 1)
        name, remainder = tokens[:middle], tokens[middle + 1 :]
        is_known_name = index.find_by_name(build_span_key(name))
        if is_known_name and not index.find_exact_matches(build_span_key(remainder)):
            return [replace(span, tokens=name), NameSpan(remainder, None, False, False, "on")]
    if not span.is_denied:
        return [span]
    for middle in range(1, len(tokens)):
        left, right = tokens[:middle], tokens[middle:]
        is_continuation = (
            words[middle - 1] in _CONNECTOR_WORDS
            or canonicalize_word(words[middle]) in _CONNECTOR_WORDS | STREET_TYPES
        )
        if not is_continuation and (
            index.find_by_name(build_span_key(left))
            or index.find_exact_matches(build_span_key(right))
        ):
            return [replace(span, tokens=left), replace(span, tokens=right, is_denied=False)]
    return [span]


def _remove_repetitions(tokens: list[Token]) -> list[Token]:
    """Return `tokens` without immediate repetitions: "Craig, Craig and Fifth"."""
    result: list[Token] = []
    for token in tokens:
        result.append(token)
        for size in range(1, len(result) // 2 + 1):
            if result[-size:] == result[-2 * size : -size]:
                del result[-size:]
                break
    return result


def build_span_key(tokens: list[Token]) -> NameKey:
    return build_name_key(" ".join(token.surface_form for token in tokens))
