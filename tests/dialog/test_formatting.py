from datetime import date, datetime

import pytest

from voicebot.dialog.formatting import (
    format_date_time,
    format_distance,
    format_minutes,
    format_money,
    format_route,
)
from voicebot.dialog.state import Phrase


@pytest.mark.parametrize(
    ("name", "tts_text"),
    [
        ("61C", "sixty-one C"),
        ("71A", "seventy-one eigh"),
        ("P1", "P one"),
        ("501", "five oh one"),
        ("110", "one ten"),
        ("Baby Bullet", "Baby Bullet"),
    ],
)
def test_format_route_returns_spoken_form(name, tts_text):
    assert format_route(name) == Phrase(name, tts_text)


@pytest.mark.parametrize(
    ("time", "display_text", "tts_text"),
    [
        ("2027-03-02T17:06", "5:06 PM today", "five oh six P M today"),
        ("2027-03-02T12:00", "12:00 PM today", "twelve P M today"),
        ("2027-03-03T00:30", "12:30 AM tomorrow", "twelve thirty eigh M tomorrow"),
        ("2027-03-05T13:15", "1:15 PM on Friday", "one fifteen P M on Friday"),
        ("2027-03-09T13:00", "1:00 PM on Tuesday, March 9", "one P M on Tuesday, March ninth"),
    ],
)
def test_format_date_time_includes_relative_day(time, display_text, tts_text):
    phrase = format_date_time(datetime.fromisoformat(time), date(2027, 3, 2))
    assert phrase == Phrase(display_text, tts_text)


@pytest.mark.parametrize(
    ("minutes", "text"),
    [(1, "1 minute"), (4, "4 minutes"), (60, "1 hour"), (125, "2 hours and 5 minutes")],
)
def test_format_minutes_splits_off_hours(minutes, text):
    assert format_minutes(minutes).display_text == text


@pytest.mark.parametrize(
    ("distance_m", "imperial_text", "metric_text"),
    [
        (0, "10 feet", "10 metres"),
        (130, "450 feet", "150 metres"),
        (990, "0.6 miles", "1 kilometre"),
        (1609, "1 mile", "1.6 kilometres"),
        (20_400, "13 miles", "20 kilometres"),
    ],
)
def test_format_distance_rounds_for_speech(distance_m, imperial_text, metric_text):
    assert format_distance(distance_m, is_imperial=True).display_text == imperial_text
    assert format_distance(distance_m, is_imperial=False).display_text == metric_text


@pytest.mark.parametrize(
    ("price", "currency", "display_text", "tts_text"),
    [
        (2.5, "USD", "$2.50", "two dollars and fifty cents"),
        (1.0, "EUR", "€1", "one euro"),
        (0.9, "GBP", "£0.90", "ninety pence"),
        (42.0, "NOK", "42 NOK", "forty-two N O K"),
    ],
)
def test_format_money_names_the_currency(price, currency, display_text, tts_text):
    assert format_money(price, currency) == Phrase(display_text, tts_text)
