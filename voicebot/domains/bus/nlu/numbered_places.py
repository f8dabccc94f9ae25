"""Tagging of the numbers that belong to places, so that they become no time and no route."""

import re
from itertools import pairwise

from voicebot.dialog.frame import ExpectedSlot
from voicebot.dialog.nlu.sentence import (
    Sentence,
    compile_phrase,
    get_text_after,
    get_text_before,
)
from voicebot.domains.bus.nlu.vocabulary import COMMON_WORDS
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.name_index import NameIndex
from voicebot.transit.places.names import (
    DIRECTIONS,
    STREET_TYPES,
    canonicalize_words,
)
from voicebot.transit.route_names import RouteNameIndex

STOP_CODE_TEXT = re.compile(r"stop \d+")  # the surface form of a tagged stop code
_DIGITS = r"(?P<digits>(?:(?:oh|o) )?\d+(?: (?:(?:oh|o|double|hundred|and) )*\d+)*(?: oh)?)"
_NOT_A_CLOCK = r"(?! (?:<colon>|[ap] ?m|o ?clock|minutes?)(?!\S))"
_STOP_CODE = compile_phrase(
    r"(?:(?:the|my) )?(?:bus )?(?:stop|station(?= number| id| code))"
    rf"(?: (?:number|no|id|i d|code))*(?: is)? {_DIGITS}{_NOT_A_CLOCK}"
)
_BARE_CODE = compile_phrase(rf"^(?:(?:its|it is|number|from|to|at|im) )*{_DIGITS}(?= please$|$)")
_CLOCK_DIGITS = re.compile(r"(?:1[0-2]|[1-9]) (?:[0-5]\d|oh? \d)")
_MIN_UNPROMPTED_CODE_DIGITS = 3
# The number in "Bay 4" or "platform 2" is not a time or a route.
_PART_LABEL = re.compile(
    r"\b(?:bay|gate|platform|stand|track|terminal|dock|berth|pier|zone|lot|exit|door|level|floor"
    r"|building|room|unit|suite|apartment|ramp|stop)$"
)
_PART_NUMBER = compile_phrase(
    r"(?<= )(?:number )?(?:[b-z] )?\d+(?: [b-z]\b)?+(?! (?:[ap] ?m|m|o ?clock|minutes?|\d+)\b)"
)
_NUMBER = compile_phrase(r"\d+")
_HOUSE_NUMBER = compile_phrase(
    r"(?:^|(?<=\bfrom )|(?<=\bto )|(?<=\bat )|(?<=\bis ))\d+(?: (?:oh )?\d+){0,4}"
)
_MAX_STREET_WORDS = 4


def tag_stop_codes(
    sentence: Sentence, expected_slot: ExpectedSlot, gazetteer: Gazetteer, routes: RouteNameIndex
) -> None:
    """Replace each stop code with a "<name>" token whose surface form is like "stop 1130".

    Digits alone are a code only if a stop has it and no route does.
    """
    for labelled in sentence.find_matches(_STOP_CODE):
        sentence.replace_match(labelled, "<name>", f"stop {_join_digits(labelled['digits'])}")
    match = _BARE_CODE.match(sentence.text)
    if not match or expected_slot not in ("origin", "destination", None):
        return
    code, prefix = _join_digits(match["digits"]), match.string[: match.start("digits")]
    is_clock = _CLOCK_DIGITS.fullmatch(match["digits"])
    is_unlikely = expected_slot is None and (is_clock or len(code) < _MIN_UNPROMPTED_CODE_DIGITS)
    if len(code) < 2 or prefix == "at " or is_unlikely or routes.find_routes(code):
        return
    if gazetteer.find_places(f"stop {code}"):
        start = prefix.removesuffix("number ").count(" ")
        sentence.merge_tokens(start, match[0].count(" ") + 1, "<name>", f"stop {code}")


def tag_place_numbers(sentence: Sentence, index: NameIndex) -> None:
    """Tag the numbers of platforms, houses and streets as "<name>"."""
    for match in sentence.find_matches(_PART_NUMBER):
        if _PART_LABEL.search(sentence.tokens[get_text_before(match).count(" ") - 1].surface_form):
            sentence.replace_match(match, "<name>")
    for match in sentence.find_matches(_HOUSE_NUMBER):
        if _is_house_number(match, _list_adjacent_words(sentence, match)[1], index):
            sentence.replace_match(match, "<name>")
    for match in sentence.find_matches(_NUMBER):
        if _is_street_number(match[0], *_list_adjacent_words(sentence, match), index):
            sentence.replace_match(match, "<name>")


def _join_digits(text: str) -> str:
    """Return spoken digit groups as one number: "26 25", "2 6 oh 5", "2600 and 25"."""
    text = re.sub(r"double (\d)\b", r"\1 \1", re.sub(r"\b(?:oh|o)\b", "0", text))
    # The tokenizer reads "two thousand six hundred" as "2006 hundred".
    groups = re.findall(r"\d+", re.sub(r"00(\d) hundred", r"\g<1>00", text))
    code: str = groups[0]
    for previous, group in pairwise(groups):
        is_remainder = len(previous) > 2 and previous.endswith("00") and len(group) <= 2
        code = str(int(code) + int(group)) if is_remainder else code + group
    return code


def _list_adjacent_words(sentence: Sentence, match: re.Match[str]) -> tuple[list[str], list[str]]:
    """Return the words before and after `match`, with each "<name>" expanded."""
    start = get_text_before(match).count(" ")
    words = [
        token.surface_form if token.word == "<name>" else token.word for token in sentence.tokens
    ]
    end = start + match[0].count(" ") + 1
    return " ".join(words[:start]).split(), " ".join(words[end:]).split()


def _is_house_number(match: re.Match[str], following: list[str], index: NameIndex) -> bool:
    """Return whether a street's name follows: "1234 N Williams", "77 Massachusetts Avenue"."""
    words = following[:_MAX_STREET_WORDS]
    count = next((i for i, word in enumerate(words) if word in COMMON_WORDS), len(words))
    key = canonicalize_words(words[:count])
    if not key or "<" in key[0] or (len(words[0]) == 1 and key[0] not in DIRECTIONS):
        return False
    is_marked = get_text_before(match).endswith(("from ", "to "))
    has_compass_point = key[0] in DIRECTIONS and len(key) > 1
    if not STREET_TYPES.isdisjoint(key) or re.fullmatch(r"\d+(?:st|nd|rd|th)", key[0]):
        return is_marked or has_compass_point or (len(match[0]) > 2 and " " not in match[0])
    is_corner = get_text_after(match).split()[count : count + 1] == ["and"]
    is_street = bool(index.find_by_street(key) or index.find_by_street(key[1:]))
    return is_street and not is_corner and (is_marked or has_compass_point)


def _is_street_number(
    number: str, preceding: list[str], following: list[str], index: NameIndex
) -> bool:
    """Return whether `number` is a street of a corner: "Alberta and 15", "82 and Powell"."""
    is_marked = preceding[-1:] in (["from"], ["to"]) and following[:1] == ["and"]
    if is_marked and any(word.isalpha() and word not in COMMON_WORDS for word in following[1:2]):
        return True
    counts = range(2, _MAX_STREET_WORDS + 1)
    candidates = [[*preceding[-count:], number] for count in counts if preceding[-1:] == ["and"]]
    candidates += [[number, *following[:count]] for count in counts if following[:1] == ["and"]]
    return any(index.find_exact_matches(canonicalize_words(words)) for words in candidates)
