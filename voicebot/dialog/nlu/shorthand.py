"""Normalization of typed shorthand and typos: "2027-03-09", "17h30", "fri", "tomorow", "->"."""

import re
from collections.abc import Callable
from functools import lru_cache

from rapidfuzz.distance import OSA

from voicebot.dialog.nlu.name_lookup import NameLookup
from voicebot.dialog.nlu.sentence import Sentence, compile_phrase
from voicebot.dialog.nlu.vocabulary import (
    CARRIER_WORDS,
    MONTHS,
    OUT_OF_DOMAIN_WORDS,
    WEEKDAYS,
    parse_word_set,
)

_UNCLEAR_DAY_MARKER = " someday "  # `extract_day` marks this word as unclear
COLON_MARKER = "clockcolon"  # follows the digits of "5:30", whose colon tokenization drops
_TYPED_CLOCK = r"\d\d?(?::\d\d)?(?: ?[ap]\.?m\.?)?"


def _format_date(month: int, day: int, year: str | None) -> str:
    if not (1 <= month <= 12 and 1 <= day <= 31):
        return _UNCLEAR_DAY_MARKER
    return f" {MONTHS[month - 1]} {day}th {('20' + year)[-4:] if year else ''} "


def _expand_local_date(match: re.Match[str]) -> str:
    """Return a numeric date in words if it is unambiguous (3/19), or else the unclear marker.

    Depending on the locale, 3/9 is in March or in September.
    """
    low, high = sorted([int(match["first"]), int(match["second"])])
    return (
        _format_date(low, high, match["year"]) if high > 12 or low == high else _UNCLEAR_DAY_MARKER
    )


def _expand_clock_time(match: re.Match[str]) -> str:
    is_valid = int(match[1]) <= 24 and int(match[2]) < 60
    return f"{match[1]}:{match[2]} {COLON_MARKER} " if is_valid else _UNCLEAR_DAY_MARKER


def _expand_fractional_hours(match: re.Match[str]) -> str:
    return f"{60 * int(match[1] or 0) + 60 * int(match[2]) // int(match[3])} minutes"


def _expand_time_window(match: re.Match[str]) -> str:
    """Replace the dash of "2-4 pm" with "until". "5-30 pm" is one time, and is unchanged."""
    end = re.match(r"\d+:?", match.string[match.end() :])
    is_minutes = match[1].isdecimal() and end and end[0].isdecimal() and not 0 < int(end[0]) <= 12
    return match[0] if is_minutes else f"{match[1]} until "


_FIRST_DATE_FIELD = r"(?<![\d/.:-])(?<!route )(?<!rt )(?P<first>[0-3]?\d)"
_SHORTHAND_RULES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"[-=]>|\N{RIGHTWARDS ARROW}", " to "),
    (r"[$\N{POUND SIGN}\N{EURO SIGN}] ?(\d+)(?:[.,]\d+)?", r"\1 dollars"),
    (r"(?<=\d) ?%", " percent "),
    (r"(?<= )[a-z]{1,2}-(?=\W*$)", ""),  # a transcript's mark for a word that was cut off
    (r"\b(one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|noon)ish\b", r"\1 ish"),
    (r"\b(?:this|(?:the )?same) time tomorrow\b", "in 24 hours"),
    (r"\boh[,.!] (?=\w)", "well "),  # an interjection, not a leading zero
    (r"\b(\d) (?:and )?([13])/([24]) ?(?:hours?|hrs?)\b", _expand_fractional_hours),
    (r"\b()([13])/([24])(?: of)?(?: an)? ?(?:hours?|hrs?)\b", _expand_fractional_hours),
    (
        rf"(?<![\d/.:-])({_TYPED_CLOCK}) ?[-\N{{EN DASH}}] ?(?=\d\d?(?::\d\d| ?[ap]\.?m))",
        _expand_time_window,
    ),
    (
        r"(?<![\d.])(\d?\d\.(?:\d|25|75)) ?(?:hours?|hrs?)\b",
        lambda match: f"{float(match[1]) * 60:.0f} minutes",
    ),
    (
        r"\b(20\d\d)[-/](\d\d?)[-/](\d\d?)(?:t|\b)",
        lambda match: _format_date(int(match[2]), int(match[3]), match[1]),
    ),
    (rf"{_FIRST_DATE_FIELD}[-./](?P<second>[0-3]?\d)[-./](?P<year>20\d\d)\b", _expand_local_date),
    (rf"{_FIRST_DATE_FIELD}/(?P<second>[0-3]?\d)(?:/(?P<year>\d\d))?\b", _expand_local_date),
    (
        r"(?<=\bin )(\d\d?)h(\d\d)?\b",
        lambda match: f"{int(match[1]) * 60 + int(match[2] or 0)} minutes",
    ),
    (r"(?:(?<=\bat )|(?<=\bby ))(1[0-2]|[1-9])([ap])\b", r"\1 \2m"),
    (r"(?<![\d:])(\d\d?)[:h](\d\d)(?::\d\d)?(?!\d)", _expand_clock_time),
    (r"(?:(?<=\bat )|(?<=\bby ))(\d\d?)h\b", rf"\1:00 {COLON_MARKER}"),
]
_PATTERNS = [
    (re.compile(pattern, re.IGNORECASE), replacement) for pattern, replacement in _SHORTHAND_RULES
]

_ABBREVIATIONS = {
    **{day[:3]: day for day in WEEKDAYS},
    **dict.fromkeys(("tmr", "tmrw", "tmw", "tomo", "tmoro"), "tomorrow"),
    **dict.fromkeys(("frm", "form", "fom", "fro"), "from"),
    "tues": "tuesday", "weds": "wednesday", "thur": "thursday", "thurs": "thursday",
    "tonite": "tonight", "pls": "please", "thx": "thanks",
}  # fmt: skip
# These abbreviations are also words: "we'd like", "I sat", "the sun is out".
_DAY_HOMOGRAPHS = {"wed", "weds", "sat", "sun", "mon"}
_BEFORE_HOMOGRAPH = parse_word_set("i ive we weve he she they just been have the a my c hey")
_AFTER_HOMOGRAPH = parse_word_set("""
    like love rather prefer be need want have really also just better is was down here there
    exam test prep
""")
_MONTHS_BY_ABBREVIATION = {month[:3]: month for month in MONTHS} | {"sept": "september"}
_MONTH = "|".join(_MONTHS_BY_ABBREVIATION)
_ABBREVIATED_MONTH = compile_phrase(
    rf"(?:{_MONTH})(?= (?:the )?\d)|(?:(?<=\d )|(?<=\d\w\w )|(?<=of ))(?:{_MONTH})"
)
# An uncorrected typo in one of these would silently change the requested time.
_KEYWORDS = (
    *WEEKDAYS, *(month for month in MONTHS if len(month) > 6), "today", "tomorrow", "tonight",
    "morning", "afternoon", "evening", "midnight", "arrive", "arriving", "leaving", "minutes",
)  # fmt: skip
_KNOWN_WORDS = (
    CARRIER_WORDS
    | OUT_OF_DOMAIN_WORDS
    | {*_KEYWORDS, *(f"{word}s" for word in _KEYWORDS), "arrived"}
)


def expand_shorthand(text: str) -> str:
    """Return `text` with shorthand in words. Call it before tokenization drops punctuation."""
    for pattern, replacement in _PATTERNS:
        text = pattern.sub(replacement, text)
    return text


def correct_spelling(sentence: Sentence, names: NameLookup) -> None:
    """Expand abbreviations and correct misspelled keywords in `sentence`.

    A word that starts a proper name is unchanged, unless "on", "next" or "this" marks a day.
    """
    for match in sentence.find_matches(_ABBREVIATED_MONTH):
        sentence.replace_match(match, _MONTHS_BY_ABBREVIATION[match[0]])
    words = ["", *sentence.words, ""]
    for index, (word, surface_form) in enumerate(list(sentence.tokens)):
        previous_word, next_word = words[index], words[index + 2]
        if word in _DAY_HOMOGRAPHS and (
            "'" in surface_form
            or previous_word in _BEFORE_HOMOGRAPH
            or next_word in _AFTER_HOMOGRAPH
        ):
            continue
        correction = _ABBREVIATIONS.get(word) or _find_similar_keyword(word)
        is_day = correction in WEEKDAYS and previous_word in ("on", "next", "this")
        if correction and (is_day or not names.is_name_prefix(word)):
            sentence.merge_tokens(index, index + 1, correction)


@lru_cache(maxsize=4096)
def _find_similar_keyword(word: str) -> str | None:
    if word in _KNOWN_WORDS or len(word) < 5:
        return None
    candidates = (
        keyword
        for keyword in _KEYWORDS
        if keyword[0] == word[0] and OSA.distance(word, keyword) <= (2 if len(keyword) > 7 else 1)
    )
    return min(candidates, key=lambda keyword: OSA.distance(word, keyword), default=None)
