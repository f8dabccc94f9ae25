"""Tests of time windows, offsets, fractions, 24-hour times and non-time numbers."""

from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicebot.dialog.nlu.time_resolution import is_resolvable, resolve_time
from voicebot.text.tokenizer import verbalize_number

NOW = datetime(2027, 3, 2, 9, 0)  # a Tuesday

EXPECTED_TIMES = {
    "03-02 14:00": [
        "between 2 pm and 4 pm", "between two and four", "from 2 to 4 pm", "2-4pm",
        "after 2 but before 4", "no earlier than 2 and no later than 4", "two or three",
        "two hours after noon", "2 hours from noon", "an hour earlier than 3 pm",
        "fourteen hundred", "fourteen hundred hours",
    ],
    "03-02 11:00": ["between 11 and 1 pm", "eleven hundred hours", "in 2 hours"],
    "03-02 10:00": ["from ten to two", "in an hour or two"],
    "03-02 13:50": ["ten to two"],
    "03-02 16:30": ["half an hour before 5 pm", "4:30-6:15 pm", "sixteen thirty"],
    "03-02 23:00": ["an hour before midnight"],
    "03-02 09:00": ["between now and noon", "within an hour", "it's 8:55 now, so right away"],
    "03-02 09:10": ["in 10 to 15 minutes"],
    "03-02 09:15": ["in a quarter hour", "in a quarter of an hour"],
    "03-02 09:20": ["about twenty minutes", "in a third of an hour"],
    "03-02 09:45": ["in three quarters of an hour", "in 3/4 hour", "in 0.75 hours"],
    "03-02 10:15": ["in an hour and a quarter", "in one and a quarter hours", "in an hour fifteen"],
    "03-02 10:30": ["in 1 1/2 hours", "90 minutes before noon"],
    "03-02 18:30": ["oh, six thirty"],
    "03-02 19:05": ["seven o five pm", "nineteen oh five"],
    "03-03 00:30": ["zero zero thirty", "twelve thirty midnight"],
    "03-03 02:00": ["three hours after 11 pm"],
    "03-03 06:00": [
        "tomorrow at oh six hundred hours", "zero six hundred", "tomorrow at six hundred hours",
        "0600",
    ],
    "03-03 06:30": ["tomorrow at oh six thirty"],
    "03-03 08:00": ["eight, eight a m"],
    "03-04 12:00": ["the day before Friday at noon", "the day after tomorrow at noon"],
    "03-05 12:00": ["two days after tomorrow at noon"],
    "03-07 12:00": ["two days after Friday at noon", "two days before March 9 at noon"],
    "03-12 12:00": ["a week on Friday at noon", "Friday week at noon", "in ten days at noon"],
}  # fmt: skip


@pytest.mark.parametrize(
    ("text", "expected"), [(text, time) for time, texts in EXPECTED_TIMES.items() for text in texts]
)
def test_parse_resolves_time_expression(nlu_parser, text, expected):
    frame = nlu_parser.parse_utterance(text, "time")
    assert f"{resolve_time(frame.time, NOW):%m-%d %H:%M}" == expected
    assert is_resolvable(frame.time, NOW)
    assert (frame.time.ambiguous, frame.unexplained_words, frame.route) == (False, (), None)


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        ("arrive between 2 and 4", "by", "16:00"),
        ("ten minutes before my 3 pm appointment", "by", "14:50"),
        ("arrive within an hour", "by", "10:00"),
        ("leave before 5 pm", "before", "17:00"),
        ("leaving no later than five", "before", "17:00"),
    ],
)
def test_parse_distinguishes_deadlines(nlu_parser, text, kind, expected):
    time = nlu_parser.parse_utterance(text, "time").time
    assert (time.kind, f"{resolve_time(time, NOW):%H:%M}") == (kind, expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("at four five pm", "16:05"),
        ("five to six", "17:55"),
        ("oh six thirty", "06:30"),
        ("leave at five and arrive by six", "18:00"),
        ("eight pm in the morning", "20:00"),
        ("Friday or Saturday at noon", "12:00"),
    ],
)
def test_parse_flags_ambiguous_time(nlu_parser, text, expected):
    time = nlu_parser.parse_utterance(text, "time").time
    assert (time.ambiguous, f"{resolve_time(time, NOW):%H:%M}") == (True, expected)


@pytest.mark.parametrize(
    "text",
    [
        "on Christmas at 10 am", "Easter Sunday at nine", "on Labor Day at noon", "on Purim",
        "the day after Christmas at noon", "the Friday after next at noon", "in March at noon",
        "Monday March 9 at noon", "three days before Thursday at noon", "20 minutes ago",
        "an hour after my class", "Friday in two weeks at noon", "the night before Friday at 8",
    ],
)  # fmt: skip
def test_is_resolvable_rejects_undeterminable_day(nlu_parser, text):
    assert not is_resolvable(nlu_parser.parse_utterance(text, "time").time, NOW)


@pytest.mark.parametrize(
    "text",
    [
        "hold on one second", "give me two minutes", "two adults", "for two", "party of 4",
        "it costs $132", "my address is 412", "I'm 12", "I need one", "one way", "at 5%",
        "about two miles", "platform 2", "my phone is 412 555 1234", "five hundred",
        "at 500 Forbes", "Midnight Road", "the noon bus never came", "I was there at 5",
        "they must be closed now", "I don't know what you mean", "my next appointment",
    ],
)  # fmt: skip
@pytest.mark.parametrize("expected_slot", ["time", "origin", None])
def test_parse_ignores_unrelated_numbers(nlu_parser, text, expected_slot):
    frame = nlu_parser.parse_utterance(text, expected_slot)
    assert (frame.time, frame.route) == (None, None)


@pytest.mark.parametrize("part", ["Bay 4", "gate twelve", "Platform 2", "Stand C 1"])
def test_parse_ignores_number_in_stop_name(nlu_parser, part):
    frame = nlu_parser.parse_utterance(f"from Monroeville Mall {part} to Oakland now", None)
    assert (frame.time.now, frame.route) == (True, None)


@given(st.integers(1, 23), st.integers(0, 59), st.sampled_from(["oh", "zero"]))
def test_parse_round_trips_spoken_24_hour_time(nlu_parser, hour, minute, zero):
    hour_words = f"{zero} " * (hour < 10) + verbalize_number(str(hour))
    minute_words = verbalize_number(f"{minute:02}") if minute else "hundred"
    time = nlu_parser.parse_utterance(f"tomorrow at {hour_words} {minute_words} hours", "time").time
    assert resolve_time(time, NOW) == datetime(2027, 3, 3, hour, minute)


@given(st.integers(1, 170), st.integers(1, 8), st.sampled_from(["before", "after"]))
def test_parse_adds_offset_to_clock_time(nlu_parser, minutes, hour, direction):
    time = nlu_parser.parse_utterance(f"{minutes} minutes {direction} {hour} pm", "time").time
    offset = timedelta(minutes=minutes if direction == "after" else -minutes)
    assert resolve_time(time, NOW) == NOW.replace(hour=12 + hour) + offset
