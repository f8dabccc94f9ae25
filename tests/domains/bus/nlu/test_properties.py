"""Property tests of the parser on times, dates, routes and places in many formats."""

import re
from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicebot.dialog import formatting
from voicebot.dialog.agent import MAX_LINE_CHARACTERS
from voicebot.dialog.nlu.time_resolution import is_resolvable, resolve_time
from voicebot.text.tokenizer import format_ordinal
from voicebot.transit.places.spoken_names import format_spoken_name

CALL_TIMES = st.datetimes(datetime(2026, 1, 1), datetime(2032, 1, 1))
DATE_FORMATS = [
    "on {0:%B} {1}", "on the {1} of {0:%B}", "on {0:%b} {0.day}", "{0:%A} {0.day} {0:%B}",
    "on {0:%Y-%m-%d}", "{0:%A}, {0:%B} {0.day}, {0:%Y}",
]  # fmt: skip
CLOCK_FORMATS = ["at {0:%H:%M}", "at {0:%I:%M %p}", "{0:%Hh%M}", "at {0:%I.%M%p}"]


@given(
    CALL_TIMES,
    st.integers(1, 360),
    st.times(),
    st.sampled_from(DATE_FORMATS),
    st.sampled_from(CLOCK_FORMATS),
)
def test_parse_resolves_date_and_time_in_any_format(
    nlu_parser, now, days_ahead, time, date_format, clock_format
):
    expected = datetime.combine(now.date() + timedelta(days_ahead), time).replace(
        second=0, microsecond=0
    )
    clock = clock_format.format(expected)
    if "M" not in clock and 10 <= expected.hour <= 12:
        clock += f" {expected:%p}"  # "10:30" could be either
    text = (
        f"Oakland to downtown {date_format.format(expected, format_ordinal(expected.day))} {clock}"
    )
    frame = nlu_parser.parse_utterance(text, None)
    assert (resolve_time(frame.time, now), frame.route) == (expected, None)
    assert (frame.origin.text, frame.destination.text) == ("oakland", "downtown")


@given(st.dates(date(2027, 3, 3), date(2028, 2, 28)), st.sampled_from(["%m/%d", "%d/%m/%Y"]))
def test_parse_resolves_only_unambiguous_numeric_dates(nlu_parser, fixed_now, day, date_format):
    time = nlu_parser.parse_utterance(f"on {day:{date_format}} at noon", None).time
    assert is_resolvable(time, fixed_now) == (day.day > 12 or day.day == day.month)
    assert time.unclear or resolve_time(time, fixed_now).date() == day


@given(CALL_TIMES, st.integers(1, 999))
def test_parse_resolves_relative_minutes(nlu_parser, now, minutes):
    time = nlu_parser.parse_utterance(f"in {minutes} minutes", None).time
    assert resolve_time(time, now) == now + timedelta(minutes=minutes)


@given(st.data(), st.sampled_from(["origin", "destination", "time", "confirm", None]))
def test_parse_extracts_places_and_route_in_any_order(nlu_parser, data, expected_slot):
    places = st.sampled_from(nlu_parser.gazetteer.places)
    origin, destination = data.draw(places), data.draw(places)
    route = data.draw(st.sampled_from([name for name in nlu_parser.routes if name != "RED"]))
    format_name = data.draw(st.sampled_from([str, str.upper, format_spoken_name]))
    route_text = data.draw(
        st.sampled_from([route, re.sub(r"eigh$", "A", formatting.format_route(route).tts_text)])
    )
    parts = [
        f"from {format_name(origin.name)}",
        f"to {format_name(destination.name)}",
        f"on the {route_text} bus",
    ]
    frame = nlu_parser.parse_utterance(" ".join(data.draw(st.permutations(parts))), expected_slot)
    assert (frame.origin.matches[0].place, frame.destination.matches[0].place) == (
        origin,
        destination,
    )
    assert (frame.route, frame.time) == (route, None)


@pytest.mark.parametrize(
    "fragment", ["mhmmm", "uhhu", "1 ", "1/", "not the ", "from x ", "a'", "ﷺ"]
)
def test_parse_terminates_on_maximum_length_input(nlu_parser, fragment):
    text = (fragment * MAX_LINE_CHARACTERS)[: MAX_LINE_CHARACTERS - 20] + "z, to the airport"
    assert nlu_parser.parse_utterance(text, None).destination.text == "airport"
