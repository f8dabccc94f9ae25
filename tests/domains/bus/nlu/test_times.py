from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicebot.dialog.nlu.time_mention import TimeMention
from voicebot.dialog.nlu.time_resolution import resolve_time
from voicebot.text.tokenizer import verbalize_number

TUESDAY = datetime(2027, 3, 2, 14, 10)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *(
            (text, "03-02 17:30")
            for text in ["5:30 p.m.", "5.30", "530", "17:30", "half past five"]
        ),
        *((text, "03-02 14:10") for text in ["now", "the next bus", "as soon as possible"]),
        ("two", "03-02 14:00"),
        ("arrive by two", "03-03 14:00"),
        ("one", "03-03 13:00"),
        ("nine a m", "03-03 09:00"),
        ("six oh five", "03-02 18:05"),
        ("ten ten twenty p m", "03-02 22:20"),
        ("quarter to five", "03-02 16:45"),
        ("ten to noon", "03-03 11:50"),
        ("at five, not six", "03-02 17:00"),
        ("between six and seven a m", "03-03 06:00"),
        ("midnight", "03-03 00:00"),
        ("tonight at one", "03-03 01:00"),
        ("friday night at twelve thirty", "03-06 00:30"),
        ("in twenty minutes", "03-02 14:30"),
        ("in an hour and a half", "03-02 15:40"),
        ("tomorrow", "03-03 14:10"),
        ("in the morning", "03-03 08:00"),
        ("this afternoon", "03-02 14:10"),
        ("tomorrow at eight", "03-03 08:00"),
        ("tomorrow at three", "03-03 15:00"),
        ("the day after tomorrow at noon", "03-04 12:00"),
        ("tuesday at nine a m", "03-09 09:00"),
        ("today at nine a m", "03-02 09:00"),
        ("March 9th at 4 pm", "03-09 16:00"),
        ("on the first at ten", "04-01 10:00"),
        ("next tuesday at 5 pm", "03-09 17:00"),
        ("friday next week at noon", "03-12 12:00"),
        ("a week from tomorrow at noon", "03-10 12:00"),
        ("in two days at noon", "03-04 12:00"),
        ("friday the 12th at noon", "03-12 12:00"),
        ("May 9 at 4 pm", "05-09 16:00"),
        ("March 19 19:24", "03-19 19:24"),
        ("fri 5pm", "03-05 17:00"),
        ("wendesday at 5pm", "03-03 17:00"),
        ("tmrw 17h30", "03-03 17:30"),
        ("in 1.5 hours", "03-02 15:40"),
        ("half five", "03-02 17:30"),
        ("at six, not quarter past five", "03-02 18:00"),
    ],
)
def test_resolve_time_returns_most_likely_datetime(nlu_parser, text, expected):
    mention = nlu_parser.parse_utterance(text, "time").time
    assert f"{resolve_time(mention, TUESDAY):%m-%d %H:%M}" == expected


@pytest.mark.parametrize(
    ("now", "text", "expected"),
    [
        ("03-02 23:30", "twelve fifteen", "03-03 00:15"),
        ("03-02 23:30", "six", "03-03 06:00"),
        ("03-03 00:20", "tonight at one", "03-03 01:00"),
        ("03-03 00:05", "eleven fifty five", "03-02 23:55"),
    ],
)
def test_resolve_time_selects_date_around_midnight(nlu_parser, now, text, expected):
    resolved = resolve_time(
        nlu_parser.parse_utterance(text, "time").time, datetime.fromisoformat(f"2027-{now}")
    )
    assert f"{resolved:%m-%d %H:%M}" == expected


@pytest.mark.parametrize(
    ("text", "arrive_by"),
    [
        ("arrive at eight thirty", True),
        ("I need to be at the airport at eight", True),
        ("leaving oakland to downtown by eight", True),
        ("depart by eight", False),
        ("no later than eight", True),
        ("eight at the latest", True),
        ("not before eight", False),
        ("no earlier than eight", False),
        ("to downtown at eight", False),
    ],
)
def test_parse_distinguishes_arrival_from_departure(nlu_parser, text, arrive_by):
    time = nlu_parser.parse_utterance(text, None).time
    assert (time.hour, time.arrive_by) == (8, arrive_by)


def test_parse_extracts_first_or_last_bus(nlu_parser):
    assert nlu_parser.parse_utterance("the last bus tonight", None).time.first_or_last == "last"
    assert nlu_parser.parse_utterance("first bus tomorrow", None).time == TimeMention(
        day="tomorrow", first_or_last="first"
    )
    assert nlu_parser.parse_utterance("the first bus after five", None).time.first_or_last is None


@given(st.integers(1, 12), st.integers(1, 59), st.sampled_from(["am", "pm"]), st.integers(0, 1439))
def test_parse_returns_same_time_for_words_and_digits(
    nlu_parser, hour, minute, meridiem, now_minutes
):
    spoken = f"at {verbalize_number(f'{hour}{minute:02}')} {meridiem[0]} m"
    mention = nlu_parser.parse_utterance(spoken, None).time
    assert mention == nlu_parser.parse_utterance(f"{hour}:{minute:02}{meridiem}", "time").time
    assert mention == TimeMention(hour=hour, minute=minute, meridiem=meridiem)
    now = datetime(2027, 3, 2) + timedelta(minutes=now_minutes)
    assert timedelta(minutes=-15) <= resolve_time(mention, now) - now < timedelta(days=1)
