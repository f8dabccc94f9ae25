"""Classification of a time as earliest departure, latest departure or latest arrival."""

import re

from voicebot.dialog.nlu.sentence import get_text_after, get_text_before
from voicebot.dialog.nlu.vocabulary import APPOINTMENT_PATTERN

AT_THE_LATEST = re.compile(r"(?: <day>)* at the latest\b")
_UPPER_BOUND = re.compile(r"\b(?:by|before|than)(?: about| around| <day>)* $")
_TRIP_END_CUE = re.compile(
    r"\b(?:(?P<arrive>arriv\w+|(?:be|get|gets me|getting|make it) there|be (?:at|in|downtown)|reach"
    rf"|{APPOINTMENT_PATTERN})"
    r"|(?P<leave>leav\w+|depart\w*|ends|finishes|after (?:my|the) \w+)|(?P<to>to))\b"
)


def is_arrival_time(match: re.Match[str]) -> bool:
    """Return whether `match` is an arrival time: after "arrive at" or "by", not "leave by"."""
    cues = _find_cues(match)
    if [cue for cue in cues if cue != "to"][-1:] == ["arrive"]:
        return True
    return _is_upper_bound(match) and cues[-1:] != ["leave"]


def is_departure_deadline(match: re.Match[str]) -> bool:
    """Return whether `match` is a latest departure: after "leave by" or "leaving before"."""
    return _is_upper_bound(match) and _find_cues(match)[-1:] == ["leave"]


def _find_cues(match: re.Match[str]) -> list[str | None]:
    return [cue.lastgroup for cue in _TRIP_END_CUE.finditer(get_text_before(match))]


def _is_upper_bound(match: re.Match[str]) -> bool:
    return bool(
        _UPPER_BOUND.search(get_text_before(match)) or AT_THE_LATEST.match(get_text_after(match))
    )
