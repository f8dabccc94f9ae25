"""Interpretation of the time of an event: "the movie starts at seven", "class lets out at three".

An event at the destination gives an arrival deadline, and one at the origin a departure time.
"""

import re
from dataclasses import replace

from voicebot.dialog.nlu.sentence import compile_phrase
from voicebot.dialog.nlu.time_mention import TimeMention
from voicebot.dialog.nlu.vocabulary import APPOINTMENT_PATTERN
from voicebot.domains.bus.frame import SemanticFrame
from voicebot.domains.bus.nlu.context import PERSON_PATTERN
from voicebot.domains.bus.nlu.tagged_clauses import TaggedClause
from voicebot.domains.bus.nlu.vocabulary import EVENT_END_PATTERN

# These patterns match surface text in which the clock time and the places are tags.
_EXPLICIT_ROLE = compile_phrase(
    r"leave|leaving|depart(?:ing|ure)?|arriv(?:e|ing|al)|(?:be|get) there|(?:head|set)(?:ing)? out",
    r"(?:by|before|after|than)(?: about| around| my| <day>)* <time>|latest",
)
_AT_PLACE = r"(?:at|in|near|by|on)(?: the)?"
_AT_ORIGIN = compile_phrase(f"{_AT_PLACE} <origin>")
_AT_DESTINATION = compile_phrase(f"{_AT_PLACE} <destination>")
_EVENT_END = compile_phrase(
    EVENT_END_PATTERN, r"after|(?:i'?m|am|get|be|got|gets) (?:off|free|ready|out)|land(?:s|ing)?"
)
_EVENT_START = compile_phrase(
    rf"{APPOINTMENT_PATTERN}(?:'?s)?|starts|begins|opens?|kicks? ?off|due|expect(?:s|ed|ing)",
    r"(?:dinner|lunch|brunch|breakfast|movie|party|dentist|doctor|church|surgery|practice)(?:'s)?",
    r"meet|seeing|(?:pick|dropp?|clock|check|punch)(?:ing)?(?: \S+){0,2} (?:up|in|off)",
    r"for (?:work|school)|(?<!leave )work(?:'s)? (?:at|is at)",
    r"(?:a|the|my) (?:show|match|play)|<time> (?:show|match)",
    r"(?:have|got|make|for) (?:an?|my|our|the) <time>(?! (?:bus|train|ferry|boat|departure))",
)
_SCHEDULED = compile_phrase(r"(?:is|\w+'s)(?: (?:on )?<day>)* (?:at|around) <time>")
# The caller must arrive some unknown time before these.
_CUTOFF = compile_phrase(
    r"(?:flight|plane)(?:'?s)?|fly(?:ing)? out|closes?",
    r"(?:my|our) (?:bus|train|ferry|boat)(?:'s)?",
)
_ONWARD_CONNECTION = compile_phrase(
    r"(?:<destination>(?: from <origin>)? (?:to|so i can) (?:catch|make|get) (?:an?|the|my)"
    r"(?: (?:bus|train|ferry|boat|flight|plane|amtrak)(?: <day>)* at)?"
    r"|(?:leaves|out of) <destination> at) <time>"
)
_DEPARTURE_QUESTION = compile_phrase(
    r"(?:when|what time) (?:should|do|would|will) (?:i|we)(?: \S+ to)? leave"
    r"(?: (?!<time>)\S+)* (?:to|for)(?: the)? <destination>(?: <day>)* (?:at|for) <time>"
)
_CHECKOUT = compile_phrase(r"(?:^out of|be out|check(?:ing)? ?out)(?: \S+){0,2} by <time>")
_OWN_ARRIVAL = compile_phrase(r"(?:my|our) \S+ (?:gets in|comes in|arrives|lands)")
_PERSON = compile_phrase(rf"(?:{PERSON_PATTERN}|he|she|they)(?:'s)?|his|her|their")
_TRAVEL_WORDS = {"bus", "buses", "<route>", "travel", "ride", "trip", "catch"}
_PRESENT = re.compile(r"\b(?:now|soon|away|asap|immediately)\b")
_EVENING_EVENT = compile_phrase(r"(?:dinner|supper|concert|curtain|drinks)(?:'s)?")
_LIKELY_EVENING_EVENT = compile_phrase(
    r"(?:game|movie|party|pitch|recital)(?:'s)?|(?:a|the|o'?clock) (?:show|play)(?:'s)?|kicks? ?off"
)
_MORNING_EVENT = compile_phrase(r"breakfast(?:'s)?")
_POSSIBLE_DAWN_EVENT = compile_phrase(r"(?:shift|work|surgery|flight|plane|clock in)(?:'s)?")


def interpret_event_time(frame: SemanticFrame, clauses: list[TaggedClause]) -> TimeMention | None:
    """Return `frame.time` with the role and the meridiem that the event in its clause implies."""
    time = frame.time
    if time is None or time.hour is None:
        return time
    timed_clauses = [clause for clause in clauses if _has_clock_time(clause)]
    if len(timed_clauses) == 1 and not time.depart_by:
        time = _infer_role(time, timed_clauses[0], frame)
        text = " ".join(_mask_values(clause, frame) for clause in clauses)
        if _ONWARD_CONNECTION.search(text):
            time = replace(time, arrive_by=True, ambiguous=True)
        elif _DEPARTURE_QUESTION.search(text):
            time = replace(time, arrive_by=True)
    return _infer_meridiem(time, " ".join(clause.surface_text for clause in clauses))


def _has_clock_time(clause: TaggedClause) -> bool:
    return any(word == "<time>" and not _PRESENT.search(text) for word, text in clause.tokens)


def _infer_role(time: TimeMention, clause: TaggedClause, frame: SemanticFrame) -> TimeMention:
    """Return `time` as an arrival or a departure. It is `ambiguous` if the role is a guess."""
    text = _mask_values(clause, frame)
    if _CHECKOUT.search(text):
        return replace(time, arrive_by=False, ambiguous=True)
    if cue := _EXPLICIT_ROLE.search(text):
        event = _EVENT_START.search(text, cue.end())  # "leave Elm to make a ten o'clock"
        if not event or "<time>" in text[: event.start()]:
            return time
    has_trip_end = bool(frame.origin or frame.destination)
    is_about_other = bool(_PERSON.search(text))
    is_story = any(token.surface_form in frame.unexplained_words for token in clause.tokens)
    is_end = _EVENT_END.search(text) or (_OWN_ARRIVAL.search(text) and not is_about_other)
    is_start = _EVENT_START.search(text) or (
        _SCHEDULED.search(text) and (is_story or has_trip_end) and "bus" not in clause.words
    )
    if _AT_ORIGIN.search(text):
        is_arrival, is_guess = False, bool(is_start and not is_end)
    elif _CUTOFF.search(text) and not is_end and not is_about_other:
        is_arrival, is_guess = True, True
    elif _AT_DESTINATION.search(text):
        is_arrival, is_guess = True, bool(is_end and not is_about_other)
    elif is_end:
        is_arrival, is_guess = is_about_other, is_about_other
    elif is_start:
        is_arrival, is_guess = True, False
    elif clause.has_place_marker:  # "I'm going to the game from Elm at five"
        is_arrival, is_guess = time.arrive_by, time.arrive_by and clause.words[0] == "<from>"
    elif is_story and has_trip_end:
        is_arrival, is_guess = _TRAVEL_WORDS.isdisjoint(clause.words) or is_about_other, True
    else:
        return time
    return replace(time, arrive_by=is_arrival, ambiguous=time.ambiguous or is_guess)


def _mask_values(clause: TaggedClause, frame: SemanticFrame) -> str:
    """Return the surface text of `clause`, with tags for the time, the day and the trip's ends."""
    words = (word if word in ("<time>", "<day>") else text for word, text in clause.tokens)
    text = f" {' '.join(words)} "
    for tag, mention in (("<origin>", frame.origin), ("<destination>", frame.destination)):
        if mention and (mention.matches or not _EVENT_START.search(mention.text)):
            text = text.replace(f" {mention.text} ", f" {tag} ")
    return text.strip()


def _infer_meridiem(time: TimeMention, text: str) -> TimeMention:
    """Return `time` with the usual meridiem of the event in `text`, if it has none."""
    hour = time.hour or 0
    if time.meridiem or not 4 <= hour <= 11:
        return time
    if _MORNING_EVENT.search(text):
        return replace(time, meridiem="am")
    if _EVENING_EVENT.search(text) or (hour <= 8 and _LIKELY_EVENING_EVENT.search(text)):
        return replace(time, meridiem="pm", ambiguous=time.ambiguous or not time.arrive_by)
    is_dawn = hour <= 6 and time.arrive_by and time.is_another_day
    is_uncertain = _LIKELY_EVENING_EVENT.search(text) or (
        is_dawn and _POSSIBLE_DAWN_EVENT.search(text)
    )
    return replace(time, ambiguous=True) if is_uncertain else time
