"""Extraction of dates and day periods: "tomorrow morning", "on the ninth of March"."""

import re
from dataclasses import replace
from typing import Literal, cast

from voicebot.dialog.frame import ExpectedSlot
from voicebot.dialog.nlu.holiday_calendar import Holiday
from voicebot.dialog.nlu.sentence import Sentence, compile_phrase
from voicebot.dialog.nlu.time_mention import DayPeriod, TimeMention
from voicebot.dialog.nlu.vocabulary import (
    CARRIER_WORDS,
    COUNTS_BY_WORD,
    MONTHS,
    SELF_CORRECTION,
    WEEKDAYS,
)

_MONTH = rf"(?P<month>{'|'.join(MONTHS)})"
_DAY_NUMBER = r"0?(?P<number>[12]\d|3[01]|[1-9])"
_ORDINAL_SUFFIX = "(?:st|nd|rd|th)"
_YEAR = r"(?: (?P<year>20\d\d))?"
_DATES = [
    compile_phrase(
        rf"(?:on )?(?:the )?{_DAY_NUMBER}{_ORDINAL_SUFFIX} (?:of )?(?:{_MONTH}|this month){_YEAR}"
    ),
    compile_phrase(  # "9 March", unless the number is the hour: "at five, March ninth"
        rf"(?:on )?(?:the )?(?<!\bat )(?<!\bby )(?<!\d ){_DAY_NUMBER} (?:of )?(?!may (?:i|be)\b)"
        rf"{_MONTH}(?! (?:the )?\d+{_ORDINAL_SUFFIX}){_YEAR}"
    ),
    compile_phrase(rf"(?:on )?{_MONTH} (?:the )?{_DAY_NUMBER}{_ORDINAL_SUFFIX}?{_YEAR}"),
    compile_phrase(
        rf"(?:on )?the (?!1st){_DAY_NUMBER}{_ORDINAL_SUFFIX}(?= (?:at|by|around) \d\d?\b)"
    ),
    compile_phrase(
        rf"(?:on |(?<=<day> ))the {_DAY_NUMBER}{_ORDINAL_SUFFIX}"
        rf"(?=$| (?!bus\b|stop\b)(?:{'|'.join(sorted(CARRIER_WORDS))})\b)"
    ),
]
_BARE_DATE = compile_phrase(rf"^the (?!1st){_DAY_NUMBER}{_ORDINAL_SUFFIX}(?=$| please)")
_DAY = compile_phrase(
    r"(?:on )?(?:(?P<next>next |coming )|this (?:coming )?)?"
    rf"(?:(?P<day>today|(?:(?<!\ba )(?<!\d )day after )?tomorrow|{'|'.join(WEEKDAYS)})s?"
    r"|(?:the )?weekends?)"
)
_PERIOD = compile_phrase(
    r"(?:(?P<this>this) |(?:in )?the |at )?(?P<period>morning|afternoon|evening|night)s?|tonight"
)
_DAY_INTERVAL = rf"(?P<count>\d\d?|{'|'.join(COUNTS_BY_WORD)}) (?P<unit>day|week|fortnight)s?"
_UNIT_DAYS = {"day": 1, "week": 7, "fortnight": 14}
_OFFSETS_FROM_TODAY = [
    compile_phrase(
        rf"in {_DAY_INTERVAL}(?: time)?(?: from (?:now|today))?(?! (?:from|after|before) <day>)"
    ),
    compile_phrase(rf"{_DAY_INTERVAL} from now"),
]
_OFFSETS_FROM_DAY = [
    compile_phrase(
        rf"(?:in )?{_DAY_INTERVAL}"
        r" (?:from|after|past|on|(?P<backward>before|prior to|ahead of)) <day>"
    ),
    compile_phrase(
        r"(?:on )?(?:the )?(?P<unit>day|week) (?:after|following|(?P<backward>before)) <day>"
    ),
    compile_phrase(r"(?P<count>a|\d) (?P<unit>week)s? <day>"),  # "a week on Friday"
    compile_phrase(r"<day> (?P<unit>week|fortnight)"),  # "Friday week"
]
_NEXT_WEEK = compile_phrase(r"(?:of )?next week")
_THIS_WEEK = compile_phrase(r"(?<=<day> )(?:of )?this week")
_HOLIDAYS = (
    r"(?:christmas|xmas|thanksgiving|easter|new years?|halloween|hanukkah|passover|eid|diwali"
    r"|juneteenth|good friday|black friday|(?:the |a )?(?:bank |public )?holidays?)"
)
_WEEKDAY = f"(?:{'|'.join(WEEKDAYS)})"
# Days that are not one determinable date.
_UNRESOLVABLE_DAY = compile_phrase(
    rf"(?:on )?(?:someday|yesterday|last (?:night|{_WEEKDAY})|(?:a )?week ?days?"
    rf"|(?:next|last) (?:month|year)|last week|(?:the )?(?:week|weekend|{_WEEKDAY}) after next"
    rf"|(?:the )?(?:1st|2nd|3rd|4th|last) {_WEEKDAY} (?:of|in) \S+(?: month)?"
    rf"|(?:on|for|over|at|this|before|after) {_HOLIDAYS}(?: (?:day|eve|weekend|{_WEEKDAY}))?"
    rf"|^{_HOLIDAYS}(?: (?:day|eve|{_WEEKDAY}))?|(?:easter|good|black) {_WEEKDAY})"
)
# What remains of a day's name after all known forms have been tagged.
_UNPARSED_DAY = compile_phrase(
    rf"(?:in )?(?:{_DAY_INTERVAL}|(?:\S+ ){{1,2}}months?)"
    r"(?= (?:after|before|from|later|earlier|ago)\b)(?: (?:later|earlier|ago|from now))?"
    r"|in (?:a few|several) (?:days|weeks)|in \S+ months?"
    r"|the (?:next|following|previous|same) (?:day|week)|the (?:day|week) (?:before|after)"
    rf"|in (?:{'|'.join(MONTHS)})|(?:the )?(?:end|start|beginning) of (?:the|this) (?:week|month)"
    r"|on (?:(?!<)\S+ ){1,3}(?:day|eve)|(?:on )?my birthday|<day> (?:before|after) <day>"
)
_UNKNOWN_DAY_ANSWER = compile_phrase(r"^on (?!(?:time|it|that)$)[a-z]+(?: [a-z]+)?$")


def extract_day(
    sentence: Sentence, expected_slot: ExpectedSlot, holiday: Holiday | None = None
) -> TimeMention:
    """Return the day and the part of the day, and tag their words.

    `holiday` is the one that `extract_holiday` has already tagged, if any.
    """
    is_unclear = bool(sentence.tag_matches(_UNRESOLVABLE_DAY, "<day>"))
    mention = _extract_named_day(sentence, expected_slot)
    if holiday and not mention.has_date:
        mention = replace(mention, holiday=holiday)
    for match in _tag_days(sentence, _OFFSETS_FROM_DAY):
        mention = replace(mention, days_later=mention.days_later + _count_days(match))
        is_unclear |= not mention.has_date
    for match in _tag_days(sentence, _OFFSETS_FROM_TODAY):
        if mention.day in WEEKDAYS or mention.day_of_month:  # "Friday in two weeks"
            is_unclear = True
        mention = replace(mention, day="today", days_later=_count_days(match))
    if periods := sentence.tag_matches(_PERIOD, "<day>"):
        is_today = periods[0]["this"] or not periods[0]["period"]
        day = "today" if is_today and not mention.has_date else mention.day
        mention = replace(mention, day=day, period=cast(DayPeriod, periods[0]["period"] or "night"))
    is_unclear |= bool(sentence.tag_matches(_UNPARSED_DAY, "<day>"))
    if expected_slot == "time":
        is_unclear |= bool(sentence.tag_matches(_UNKNOWN_DAY_ANSWER, "<day>"))
    return replace(mention, unclear=mention.unclear or is_unclear)


def _extract_named_day(sentence: Sentence, expected_slot: ExpectedSlot) -> TimeMention:
    """Return the last weekday, date, "today" or "tomorrow"."""
    mention = TimeMention()
    if days := sentence.tag_matches(_DAY, "<day>"):
        names = [match["day"] or "saturday" for match in days]
        has_conflict = len(set(names)) > 1 and not SELF_CORRECTION.search(sentence.text)
        week: Literal["coming"] | None = "coming" if days[0]["next"] else None
        mention = TimeMention(day=names[0], week=week, ambiguous=has_conflict)
    sentence.tag_matches(_THIS_WEEK, "<day>")
    if sentence.tag_matches(_NEXT_WEEK, "<day>"):
        mention = replace(mention, week="next", unclear=mention.day not in WEEKDAYS)
    patterns = [*_DATES, _BARE_DATE] if expected_slot == "time" else _DATES
    if dates := _tag_days(sentence, patterns):
        groups = dates[0].groupdict()
        is_corrected = bool(SELF_CORRECTION.search(sentence.text))
        return TimeMention(
            day=mention.day if mention.day in WEEKDAYS and not is_corrected else None,
            day_of_month=int(groups["number"]),
            month=MONTHS.index(groups["month"]) + 1 if groups.get("month") else None,
            year=int(groups["year"]) if groups.get("year") else None,
            ambiguous=len(dates) > 1 and not is_corrected,
        )
    return mention


def _tag_days(sentence: Sentence, patterns: list[re.Pattern[str]]) -> list[re.Match[str]]:
    return [match for pattern in patterns for match in sentence.tag_matches(pattern, "<day>")]


def _count_days(match: re.Match[str]) -> int:
    groups = match.groupdict()
    count = COUNTS_BY_WORD.get(groups.get("count") or "a") or int(groups["count"])
    return count * _UNIT_DAYS[match["unit"]] * (-1 if groups.get("backward") else 1)
