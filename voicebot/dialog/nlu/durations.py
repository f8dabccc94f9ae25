"""Extraction of durations: "in an hour and a quarter", "twenty minutes later"."""

import re

from voicebot.dialog.frame import ExpectedSlot
from voicebot.dialog.nlu.deadlines import is_arrival_time
from voicebot.dialog.nlu.sentence import (
    Sentence,
    compile_phrase,
    get_text_after,
    get_text_before,
    is_denied,
)
from voicebot.dialog.nlu.time_mention import TimeMention
from voicebot.dialog.nlu.vocabulary import COUNTS_BY_WORD

_FRACTION = r"(?:(?:a|1) )?(?:half|quarter)|3 quarters?|(?:a|1) 3rd|2 thirds"
_FRACTION_MINUTES = {"half": 30, "quarter": 15, "3rd": 20, "2 thirds": 40, "3 quarter": 45}
_COUNT = r"\d{1,3}|an?|a couple(?: of)?"
_MINUTES = "(?:minutes?|mins?)"
DURATION_PATTERN = (
    rf"(?:(?P<fraction>{_FRACTION})(?: of)?(?: an?)? (?:hour|hr)"
    rf"|(?P<hours>{_COUNT})(?: and (?P<infix>{_FRACTION}))? (?:hours?|hrs?)"
    rf"(?: and (?P<suffix>{_FRACTION})"
    rf"| (?:and )?(?P<extra>[1-5]?\d)(?: {_MINUTES}|(?=$| (?:from|after|before|later|please)\b)))?"
    rf"|(?P<minutes>{_COUNT}|a few) {_MINUTES})"
)
_DELAY = compile_phrase(
    r"(?:(?P<cue>in|within|after) )?(?:(?:about|like|around|maybe|roughly|approximately|another) )?"
    rf"(?:(?P<lower_bound>\d\d?|an hour) (?:to|or) )?{DURATION_PATTERN}"
    r"(?: or (?:so|2))?(?P<tail> from now| time)?"
)
_SHIFT = compile_phrase(
    rf"{DURATION_PATTERN} (?:(?P<forward>later|after that)|earlier|sooner|before that)(?! than \d)"
)
_TRUNCATED_DELAY = compile_phrase(r"in (?:about )?(?P<minutes>\d\d?)$")
_ANSWER_WORDS = {"maybe", "say", "please", "ok", "okay", "oh", "<yes>", "<thanks>"}


def get_duration_minutes(match: re.Match[str]) -> int:
    """Return the minutes in a match of DURATION_PATTERN."""
    fraction = match["fraction"] or match["infix"] or match["suffix"] or ""
    named = [minutes for name, minutes in _FRACTION_MINUTES.items() if name in fraction]
    minutes = _parse_count(match["minutes"] or match["extra"]) + max(named, default=0)
    return 60 * _parse_count(match["hours"]) + minutes


def extract_shift_minutes(sentence: Sentence) -> int | None:
    """Return the offset in minutes: 60 for "an hour later", -10 for "ten minutes earlier"."""
    for match in sentence.find_matches(_SHIFT):
        if minutes := get_duration_minutes(match):
            sentence.replace_match(match, "<time>")
            return minutes if match["forward"] else -minutes
    return None


def extract_delay(
    sentence: Sentence, expected_slot: ExpectedSlot, allow_bare_numbers: bool
) -> TimeMention | None:
    """Return the last time that is given relative to now."""
    for match in sentence.find_matches(_DELAY):
        context = (get_text_before(match) + get_text_after(match)).split()
        is_answer = expected_slot == "time" and _ANSWER_WORDS.issuperset(context)
        minutes = _get_lower_bound_minutes(match) or get_duration_minutes(match)
        if minutes and (match["cue"] or match["tail"] or is_answer):
            sentence.replace_match(match, "<time>")
            if is_denied(match):
                continue
            arrive_by = is_arrival_time(match)
            if match["cue"] == "within" and not arrive_by:
                return TimeMention(now=True)
            return TimeMention(in_minutes=minutes, arrive_by=arrive_by)
    truncated = sentence.tag_matches(_TRUNCATED_DELAY, "<cut>") if allow_bare_numbers else []
    return TimeMention(in_minutes=int(truncated[0]["minutes"])) if truncated else None


def _get_lower_bound_minutes(match: re.Match[str]) -> int | None:
    """Return the lower bound in minutes of a range such as "ten to fifteen minutes"."""
    if match["lower_bound"] == "an hour":
        return 60
    return _parse_count(match["lower_bound"]) * (60 if match["hours"] else 1) or None


def _parse_count(text: str | None) -> int:
    return {**COUNTS_BY_WORD, "a few": 5}.get(text or "") or int(text or 0)
