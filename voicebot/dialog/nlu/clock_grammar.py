"""The grammar of one clock time: "five thirty p.m.", "noon", "oh six hundred hours"."""

import re
from dataclasses import dataclass, replace
from typing import Self

from voicebot.dialog.nlu.time_mention import TimeMention

_DAY_MINUTES = 24 * 60
_HALF_DAY_MINUTES = 12 * 60
_HOUR = r"(?:[01]?\d|2[0-4])"
_NAMED_TIME = r"(?P<name>(?:12 (?:oclock )?)?(?:noon ?time|noon|midday|midnight))"
_LEADING_ZERO = r"(?:(?P<zero>oh|o|0) (?=\d(?:\d\d)?\b))?"
_MINUTE = r"(?:(?:oh|o|0) (?P<unit>\d)|(?P<minute>[0-5]\d)|(?P<digit>[1-9])|(?P<hundred>hundred))"
_NUMERIC_TIME = rf"{_LEADING_ZERO}(?:(?P<packed>{_HOUR}[0-5]\d)|(?P<hour>{_HOUR})(?: {_MINUTE})?)"
_CLOCK = re.compile(
    rf"(?:{_NAMED_TIME}|{_NUMERIC_TIME})"
    r"(?P<colon> <colon>)?(?P<military> hours| hrs)?(?P<oclock> oclock)?"
    r"(?: (?P<meridiem>am|pm|[ap]$))?(?: ish| sharp| or so)?"
)
# Without its group names, so that a pattern can hold it twice.
CLOCK_PATTERN = re.sub(r"\?P<\w+>", "?:", _CLOCK.pattern)


@dataclass(frozen=True)
class ParsedClockTime:
    minute_of_day: int  # outside 0 to 1439 if an offset crossed midnight
    has_meridiem: bool  # otherwise `minute_of_day` is significant modulo 12 hours
    has_minutes: bool = True
    is_explicit: bool = True  # the words cannot be a count, a route or a house number
    is_packed: bool = False  # "530"
    is_digit_pair: bool = False  # "four five"
    is_ambiguous: bool = False  # "four five p.m." is 4:05 or a self-correction

    def add_minutes(self, minutes: int) -> Self:
        return replace(self, minute_of_day=self.minute_of_day + minutes)

    def infer_meridiem(self, window_end: "ParsedClockTime") -> Self:
        """Return this start of a window as the last such time before `window_end`."""
        if self.has_meridiem or not window_end.has_meridiem:
            return self
        length = (window_end.minute_of_day - self.minute_of_day) % _HALF_DAY_MINUTES
        start = (window_end.minute_of_day - length) % _DAY_MINUTES
        return replace(self, minute_of_day=start, has_meridiem=True)

    def to_mention(self) -> TimeMention:
        hour, minute = divmod(self.minute_of_day % _DAY_MINUTES, 60)
        is_after_midnight = self.has_meridiem and self.minute_of_day >= _DAY_MINUTES
        return TimeMention(
            hour=hour % 12 or 12,
            minute=minute,
            meridiem=("am" if hour < 12 else "pm") if self.has_meridiem else None,
            period="night" if is_after_midnight else None,
            ambiguous=self.is_ambiguous or (self.has_meridiem and self.minute_of_day < 0),
        )


def parse_clock(text: str, spoken_text: str, starts_sentence: bool) -> ParsedClockTime | None:
    """Parse a match of CLOCK_PATTERN. Return None for a number that is not a valid time.

    `spoken_text` holds the caller's words, which distinguish "five hundred" from "5:00".
    """
    match = _CLOCK.fullmatch(text)
    assert match
    if match["name"]:
        is_midnight = match["name"].endswith("midnight")
        return ParsedClockTime(
            _DAY_MINUTES if is_midnight else _HALF_DAY_MINUTES, has_meridiem=True
        )
    hour_text = match["hour"] or match["packed"][:-2]
    minute_text = match["minute"] or match["unit"] or match["digit"] or (match["packed"] or "")[-2:]
    hour, minute = int(hour_text), int(minute_text or 0)
    has_minutes = bool(minute_text or match["hundred"])
    has_zero = bool(match["zero"]) or hour_text[0] == "0" or spoken_text.startswith("oh ")
    is_marked = bool(match["oclock"] or match["colon"]) or match["meridiem"] in ("am", "pm")
    is_military = has_minutes and bool(match["military"] or (has_zero and "hundred" in spoken_text))
    is_quantity = "thousand" in spoken_text or ("hundred" in spoken_text and hour <= 12)
    if (match["military"] or is_quantity) and not (is_military or is_marked):
        return None
    if hour > 12 and match["meridiem"] in ("a", "am"):
        return None
    if match["digit"] and (hour > 12 or is_military):
        return None
    # "Eight, eight a.m." and "ten, ten o'clock" are repetitions.
    if minute == hour and (match["digit"] or match["oclock"]):
        minute = 0
    is_correction = minute in (10, 11, 12) and bool(match["oclock"])
    # "Five A" may be a route, and "twenty p.m." the end of a longer time.
    is_unusual = not has_minutes and (
        match["meridiem"] == "a" or (hour > 12 and bool(match["meridiem"]))
    )
    # A leading "oh" is also an interjection: "oh, six thirty".
    is_interjection = match["zero"] == "oh" and starts_sentence and not is_military
    is_24_hour = (
        hour > 12 or is_military or (has_zero and not (is_interjection and not minute_text))
    )
    is_ambiguous = bool(match["digit"] and minute)
    is_ambiguous |= is_interjection and bool(minute_text) and not match["meridiem"]
    if match["meridiem"] and hour <= 12:
        hour = hour % 12 + 12 * (match["meridiem"][0] == "p")
    return ParsedClockTime(
        hour * 60 + minute,
        has_meridiem=bool(match["meridiem"]) or is_24_hour,
        has_minutes=has_minutes and not match["digit"],
        is_explicit=is_marked or is_military,
        is_packed=bool(match["packed"]),
        is_digit_pair=bool(match["digit"]),
        is_ambiguous=is_ambiguous or is_correction or is_unusual,
    )
