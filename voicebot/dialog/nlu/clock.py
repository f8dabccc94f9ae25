"""Extraction of the travel time: a clock time, a window, an offset, a delay or "now"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast

from voicebot.dialog.frame import ExpectedSlot
from voicebot.dialog.nlu.clock_grammar import CLOCK_PATTERN, ParsedClockTime, parse_clock
from voicebot.dialog.nlu.deadlines import (
    AT_THE_LATEST,
    is_arrival_time,
    is_departure_deadline,
)
from voicebot.dialog.nlu.durations import (
    DURATION_PATTERN,
    extract_delay,
    get_duration_minutes,
)
from voicebot.dialog.nlu.name_lookup import NameLookup
from voicebot.dialog.nlu.sentence import (
    Sentence,
    compile_phrase,
    get_text_after,
    get_text_before,
    is_denied,
)
from voicebot.dialog.nlu.time_mention import Meridiem, TimeMention
from voicebot.dialog.nlu.time_resolution import get_period_meridiem
from voicebot.dialog.nlu.vocabulary import (
    APPOINTMENT_PATTERN,
    CARRIER_WORDS,
    OUT_OF_DOMAIN_WORDS,
    SELF_CORRECTION,
)

_CLOCK = compile_phrase(rf"(?P<clock>{CLOCK_PATTERN})")
_DURATION_OFFSET = compile_phrase(
    rf"{DURATION_PATTERN}"
    r" (?:(?P<forward>past|after|from)|to|till|til|until|before|of|ahead of|prior to)"
    rf" (?:my |the )?(?P<clock>{CLOCK_PATTERN})"
    rf"(?: (?P<event>{APPOINTMENT_PATTERN}|flight))?"
)
_UNANCHORED_OFFSET = compile_phrase(rf"{DURATION_PATTERN} (?:after|before|ago|ahead of|prior to)")
_MINUTE_OFFSET = compile_phrase(
    r"(?:(?:a )?(?P<fraction>quarter|half)|(?<!\d )(?P<minutes>[12]?\d)) "
    r"(?:(?P<forward>past|after) |(?:to|till|til|before|of) (?=\S)|(?<=half ))"
    r"(?P<clock>(?:1[0-2]|[1-9])(?: oclock)?(?: [ap]m)?|noon|midnight)(?! \d)"
)
_WINDOW = compile_phrase(
    rf"(?:(?P<opener>between|from|after) (?:about |around )?)?(?P<clock>{CLOCK_PATTERN})"
    r"(?P<day> <day>)? (?P<link>(?:and |but )?(?:before|by)|and|or|to|till|til|until|through)"
    rf" (?:about |around )?(?P<end>{CLOCK_PATTERN})"
)
_WINDOW_FROM_NOW = compile_phrase(rf"(?:between|from) now (?:and|to|till|until) {CLOCK_PATTERN}")
_PRESENT_TIME = compile_phrase(
    rf"(?:its|it is)(?: (?:only|already|almost|nearly|about))? {CLOCK_PATTERN} (?:right )?now"
    rf"|(?:its|it is) (?:only|already|almost|nearly|now) {CLOCK_PATTERN}"
)
_TAGGED_WINDOW = compile_phrase(r"between <time> and <time>|from <time> (?:to|till|until) <time>")
_CUE = re.compile(
    r"(?:\b(?:at|by|around|about|approximately|before|after|between|until|till|depart|leave|arrive)"
    r"|<day>) (?:like |maybe |say )?$"
)
_NUMBER_CONTEXT = re.compile(
    r"(?:\d|\b(?:route|number|bus|line|next|last|1st|that|this|which|im at)) $"
)
_COUNTED_NOUNS = {"buses", "busses", "way", "stop", "time", "times", "trip", "route", "of"}
# An hour with no minutes, unit or preposition is a time only among these words.
_BARE_HOUR_CONTEXT = compile_phrase(
    r"<(?:day|yes|no|thanks|hello|wait|ack|time)>",
    r"i|id|im|ill|like|want|wanna|need|go|going|leave|leaving|travel",
    r"say|said|mean|meant|lets|maybe|probably|please|make|change|it|try",
    r"actually|oh|ok|okay|well|so|is|its|that(?= [a-z])|would|be|think|guess|sorry|just",
    r"works|fine|good|to(?= [a-z])|(?<=it )to|<not>",
)
_BEFORE_COUNT = re.compile(r"\b(?:i|im|am|need|want|have|for) $")
_FLIGHT_TIME = re.compile(r"\b(?:flight|plane)s?(?: (?:is|leaves|departs|takes off|<day>))* at $")
_OTHER_TIME = compile_phrase(r"<time>|\d+|now|noon|soon|asap")
_MERIDIEM = compile_phrase(r"(?<!\bi )am(?! i\b| \w+ing\b)|pm")
_NOW = compile_phrase(
    r"(?:right )?now|right away|straight away|immediately|asap|a s a p|soonest|1st available"
    r"|(?:as )?(?:soon|quickly) as (?:i can|you can|\S+)|soon|in the next (?:hour|\S+ minutes)"
    r"|in a (?:2nd|sec|moment|bit)"
)
_ANY_TIME = compile_phrase(
    r"(?:any ?time|whenever)"
    r"(?=$| (?:<\w+>|please|is|the <soonest>|works|really|i can|from|to)(?!\S))",
    r"^(?:(?:i|oh|well|really|sorry) )*<dont_know>(?: yet| when)?$",
)


def extract_time(
    sentence: Sentence,
    expected_slot: ExpectedSlot,
    day: TimeMention,
    names: NameLookup,
    allow_bare_numbers: bool,
    first_or_last_pattern: re.Pattern[str] | None = None,
) -> TimeMention | None:
    """Return the travel time on `day`, and tag its words.

    A number that no word marks as a time counts only if `allow_bare_numbers` is set.
    `first_or_last_pattern` matches the domain's phrases for the day's first or last service, and
    has a group named "last" that takes part only for the last.
    """
    extractor = _ClockExtractor(sentence, expected_slot, names, allow_bare_numbers)
    sentence.tag_matches(_PRESENT_TIME, "<reason>")
    starts_now = bool(sentence.tag_matches(_WINDOW_FROM_NOW, "<time>"))
    clocks = list(extractor.extract_duration_offsets())
    is_unanchored = bool(sentence.tag_matches(_UNANCHORED_OFFSET, "<time>"))
    delay = extract_delay(sentence, expected_slot, allow_bare_numbers) or TimeMention()
    clocks += extractor.extract_clock_times()
    clock = _select_clock(clocks, sentence)
    meridiems = sentence.tag_matches(_MERIDIEM, "<time>")
    period = clock.period or day.period
    meridiem = cast(Meridiem, meridiems[0][0]) if meridiems else None
    has_conflict = delay.in_minutes is not None and bool(clocks or day.is_another_day)
    has_conflict |= _has_meridiem_conflict(day, clock)
    mention = replace(
        day,
        hour=clock.hour,
        minute=clock.minute,
        meridiem=clock.meridiem or meridiem or get_period_meridiem(period, clock.hour),
        arrive_by=clock.arrive_by or delay.arrive_by,
        depart_by=clock.depart_by,
        in_minutes=delay.in_minutes,
        period=period,
        unclear=day.unclear or is_unanchored,
        ambiguous=day.ambiguous or clock.ambiguous or has_conflict,
    )
    # "The first bus after five" is not the first of the day.
    ordinals = (
        sentence.tag_matches(first_or_last_pattern, "<time>") if first_or_last_pattern else []
    )
    if ordinals and mention.hour is None:
        mention = replace(mention, first_or_last="last" if ordinals[0]["last"] else "first")
    is_now = bool(sentence.tag_matches(_NOW, "<time>")) or delay.now or starts_now
    if expected_slot == "time":
        is_now |= bool(sentence.tag_matches(_ANY_TIME, "<time>"))
    if is_now and mention in (TimeMention(), TimeMention(day="today")):
        return TimeMention(now=True)
    return None if mention == TimeMention() else mention


def _select_clock(clocks: list[tuple[int, TimeMention]], sentence: Sentence) -> TimeMention:
    """Return the last clock time. It is ambiguous if it differs from one that was not corrected."""
    if not clocks:
        return TimeMention()
    times = [time for _, time in sorted(clocks, key=lambda clock: clock[0])]
    last = times[-1]
    if _TAGGED_WINDOW.search(sentence.text) and not last.arrive_by:
        return times[0]  # "between half past ten and noon"
    has_conflict = any(
        (other.hour, other.minute) != (last.hour, last.minute)
        or {other.meridiem, last.meridiem} == {"am", "pm"}
        for other in times
    )
    if has_conflict and not SELF_CORRECTION.search(sentence.text.partition("<time>")[2]):
        return replace(last, ambiguous=True)
    return last


def _has_meridiem_conflict(day: TimeMention, clock: TimeMention) -> bool:
    """Return whether `clock` contradicts the period of `day`: "eight p.m. in the morning"."""
    expected_meridiem = get_period_meridiem(day.period, clock.hour)
    return bool(clock.meridiem and expected_meridiem and clock.meridiem != expected_meridiem)


# The count of spoken words that precede a clock time, and that time.
_PositionedTime = tuple[int, TimeMention]


@dataclass(frozen=True)
class _ClockExtractor:
    sentence: Sentence
    expected_slot: ExpectedSlot
    names: NameLookup
    allow_bare_numbers: bool

    def extract_duration_offsets(self) -> Iterator[_PositionedTime]:
        """Yield each time given as a duration from a clock time: "two hours after noon"."""
        for match in self.sentence.find_matches(_DURATION_OFFSET):
            clock = self._parse_clock_group(match, "clock")
            if clock and (clock.is_explicit or not self._is_followed_by_noun(match, clock)):
                minutes = get_duration_minutes(match) * (1 if match["forward"] else -1)
                is_deadline = (
                    bool(match["event"]) and minutes < 0 and "leav" not in get_text_before(match)
                )
                for position, time in self._consume_time_match(match, clock.add_minutes(minutes)):
                    yield position, replace(time, arrive_by=time.arrive_by or is_deadline)

    def extract_clock_times(self) -> Iterator[_PositionedTime]:
        """Yield all other times. "From ten to two" is a window, and "ten to two" an offset."""
        yield from self._extract_windows(requires_opener=True)
        if self.expected_slot != "route":
            yield from self._extract_minute_offsets()
        yield from self._extract_windows(requires_opener=False)
        for match in self.sentence.find_matches(_CLOCK):
            clock = self._parse_clock_group(match, "clock")
            if clock and self._is_time(match, clock):
                yield from self._consume_time_match(match, clock)

    def _extract_minute_offsets(self) -> Iterator[_PositionedTime]:
        for match in self.sentence.find_matches(_MINUTE_OFFSET):
            clock = self._parse_clock_group(match, "clock")
            minutes = {"quarter": 15, "half": 30}.get(match["fraction"]) or int(match["minutes"])
            is_forward = bool(match["forward"]) or match["fraction"] == "half"  # "half five"
            if not clock or not (is_forward or minutes % 5 == 0 < minutes):
                continue
            if clock.is_explicit or not self._is_followed_by_noun(match, clock):
                # "Five to six" is also a window.
                is_window = not is_forward and 0 < clock.minute_of_day // 60 % 12 - minutes <= 2
                clock = replace(
                    clock, is_ambiguous=is_window and not _CUE.search(get_text_before(match))
                )
                yield from self._consume_time_match(
                    match, clock.add_minutes(minutes if is_forward else -minutes)
                )

    def _extract_windows(self, requires_opener: bool) -> Iterator[_PositionedTime]:
        """Yield the start of each departure window, and the end of each arrival window."""
        for match in self.sentence.find_matches(_WINDOW):
            start = self._parse_clock_group(match, "clock")
            end = self._parse_clock_group(match, "end")
            if not (start and end) or (requires_opener and not match["opener"]):
                continue
            if match["link"] == "and" and match["opener"] != "between":
                continue
            is_explicit = start.is_explicit or end.is_explicit
            before = get_text_before(match)
            is_cued = match["opener"] or _CUE.search(before) or self.expected_slot == "time"
            is_plausible = is_cued and self.allow_bare_numbers and self.expected_slot != "route"
            if not (is_explicit or is_plausible) or _NUMBER_CONTEXT.search(before):
                continue
            if end.is_explicit or not self._is_followed_by_noun(match, end):
                uses_end = is_arrival_time(match) and match["link"] != "or"
                yield from self._consume_time_match(
                    match, end if uses_end else start.infer_meridiem(end)
                )

    def _parse_clock_group(self, match: re.Match[str], group: str) -> ParsedClockTime | None:
        spoken_text = self.sentence.get_spoken_text(match, group)
        return parse_clock(match[group], spoken_text, starts_sentence=match.start(group) == 0)

    def _consume_time_match(
        self, match: re.Match[str], clock: ParsedClockTime
    ) -> Iterator[_PositionedTime]:
        """Tag `match`, and yield its time unless it is denied, or is a flight's beside another."""
        preceding = self.sentence.tokens[: get_text_before(match).count(" ")]
        position = sum(len(token.surface_form.split()) for token in preceding)
        self.sentence.replace_match(match, "<time>")
        is_retracted = get_text_after(match) == " <no>"
        is_superseded = _FLIGHT_TIME.search(get_text_before(match)) and _OTHER_TIME.search(
            f"{get_text_before(match)} {get_text_after(match)}"
        )
        if not (is_denied(match) or is_retracted or is_superseded):
            arrive_by, depart_by = is_arrival_time(match), is_departure_deadline(match)
            yield position, replace(clock.to_mention(), arrive_by=arrive_by, depart_by=depart_by)

    def _is_time(self, match: re.Match[str], clock: ParsedClockTime) -> bool:
        """Return whether `match` is a time, and not a count, a route or part of another number."""
        before, after = get_text_before(match), get_text_after(match)
        following = after.split()[:1]
        if following and self.names.is_street_type(following[0]):
            return False
        if clock.is_explicit:
            return True
        if self._is_followed_by_noun(match, clock) or _NUMBER_CONTEXT.search(before):
            return False
        if _CUE.search(before) or AT_THE_LATEST.match(after):
            is_self_contained = all(word in CARRIER_WORDS or "<" in word for word in following)
            has_letter = match[0].endswith((" a", " p"))
            return self.allow_bare_numbers or (is_self_contained and not has_letter)
        return self.allow_bare_numbers and self._is_bare_time(match, clock)

    def _is_bare_time(self, match: re.Match[str], clock: ParsedClockTime) -> bool:
        before, after = get_text_before(match), get_text_after(match)
        preceding, following = before.split()[-1:], after.split()[:1]
        is_answer = self.expected_slot in ("time", "confirm", None)
        context = _BARE_HOUR_CONTEXT.sub("", f"{before}<time>{after}").split()
        if _BEFORE_COUNT.search(before):
            return False
        if self.expected_slot == "route" or clock.is_digit_pair:
            return False
        if clock.has_minutes and not clock.is_packed:
            is_name_part = preceding == ["and"] or (
                preceding == ["the"] and self.expected_slot != "time"
            )
            return not is_name_part and all(word not in OUT_OF_DOMAIN_WORDS for word in following)
        if following == ["<day>"] and preceding not in (["the"], ["for"]):
            return True
        # "Zero" is a DTMF key, "five A" a route, and "twenty" a quantity.
        is_plausible_hour = re.fullmatch(
            r"(?:0 |oh )?(?:0?[1-9]|1[0-2])(?: p| ish| or so| sharp)?", match[0]
        )
        if not (clock.has_minutes or is_plausible_hour):
            return False
        if match[0].endswith((" a", " p")) and self.expected_slot != "time":
            return False
        is_alone = match[0] == match.string
        return not context and (
            self.expected_slot == "time"
            or (is_answer and not is_alone)
            or (clock.is_packed and clock.has_meridiem)
        )

    def _is_followed_by_noun(self, match: re.Match[str], clock: ParsedClockTime) -> bool:
        """Return whether the number counts the next word, or is a house number on a street."""
        following = self.sentence.tokens[match.string.count(" ", 0, match.end()) + 1 :][:3]
        if not following:
            return False
        word, text = following[0].word, following[0].surface_form
        if word.isdecimal() or (word == "bus" and not clock.has_minutes):
            return True
        if word == "and":  # "ten and Liberty"
            return any(
                token.word not in CARRIER_WORDS and "<" not in token.word
                for token in following[1:2]
            )
        if word in _COUNTED_NOUNS and not clock.has_minutes:
            return True
        if word in CARRIER_WORDS or (word[0] == "<" and word != "<name>"):
            return False
        is_intersection = [token.word for token in following[1:2]] == ["and"]
        has_street_type = any(self.names.is_street_type(token.word) for token in following[:2])
        is_street = self.names.is_street_name(text) and not is_intersection
        is_known = word in OUT_OF_DOMAIN_WORDS or self.names.is_name_prefix(text)
        return clock.is_packed or has_street_type or is_street or not is_known
