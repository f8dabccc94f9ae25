"""Formatting of routes, times, dates and quantities for display and for TTS."""

import re
from datetime import date, datetime
from functools import lru_cache

from num2words import num2words

from voicebot.dialog.state import Phrase
from voicebot.text.normalization import TTS_LETTER_A

_PRONOUNCEABLE_CODE = re.compile("[^AEIOU][AEIOU][^AEIOU]")  # "MAX", "RED"
_METRES_PER_FOOT, _METRES_PER_MILE = 0.3048, 1609.344
_MAX_SMALL_UNITS = 1000  # feet or metres
# By ISO 4217 code: the symbol, and the singular and plural of the unit and of its hundredth.
_CURRENCIES = {
    **dict.fromkeys(["USD", "CAD", "AUD", "NZD"], ("$", "dollar", "dollars", "cent", "cents")),
    "EUR": ("€", "euro", "euros", "cent", "cents"),
    "GBP": ("£", "pound", "pounds", "penny", "pence"),
}


@lru_cache(4096)
def _format_number(value: float, form: str = "cardinal") -> str:
    return str(num2words(value, to=form))


def _format_digit_pair(value: int) -> str:
    """Return the words for the last two digits of 5:06 or route 506: "oh six"."""
    return f"oh {_format_number(value)}" if value < 10 else _format_number(value)


def _spell_letters(letters: str) -> str:
    return " ".join(TTS_LETTER_A if letter == "A" else letter for letter in letters)


def format_route(name: str) -> Phrase:
    """Return the phrase for route `name`: 61C is "sixty-one C", and 501 is "five oh one"."""
    words = []
    for part in re.findall(r"[0-9]{1,4}|[^\W0-9]+", name):
        if part.isascii() and part.isdigit():
            head, tail = divmod(int(part), 100)
            if head and tail:
                words += [_format_number(head), _format_digit_pair(tail)]
            else:
                words.append(_format_number(int(part)))
        elif part.isupper() and _PRONOUNCEABLE_CODE.fullmatch(part):
            words.append(part.title())
        elif part.isupper() and len(part) <= 3:
            words.append(_spell_letters(part))
        else:
            words.append(part)
    return Phrase(name, " ".join(words))


def format_telephone_number(number: str) -> Phrase:
    """Return `number`, spoken digit by digit: "nine one one"."""
    digit_words = (_format_number(int(digit)) for digit in re.findall("[0-9]", number))
    return Phrase(number, " ".join(digit_words))


def format_clock_time(time: datetime, states_meridiem: bool = True) -> Phrase:
    hour, meridiem = time.hour % 12 or 12, "AM" if time.hour < 12 else "PM"
    words = [_format_number(hour), *([_format_digit_pair(time.minute)] if time.minute else [])]
    text = f"{hour}:{time.minute:02}"
    if states_meridiem:
        return Phrase(f"{text} {meridiem}", " ".join([*words, _spell_letters(meridiem)]))
    return Phrase(text, " ".join(words if time.minute else [*words, "o'clock"]))


def format_full_date(day: date) -> Phrase:
    spoken = f"{day:%B} {_format_number(day.day, 'ordinal')}, {_format_number(day.year, 'year')}"
    return Phrase(f"{day:%B} {day.day}, {day.year}", spoken)


def format_relative_day(day: date, today: date) -> Phrase:
    days_ahead = (day - today).days
    if -1 <= days_ahead < 7:
        words = {-1: "yesterday", 0: "today", 1: "tomorrow"}.get(days_ahead, f"on {day:%A}")
        return Phrase(words, words)
    prefix = f"on {day:%A}, {day:%B}"
    return Phrase(f"{prefix} {day.day}", f"{prefix} {_format_number(day.day, 'ordinal')}")


def format_date_time(time: datetime, today: date) -> Phrase:
    """Return the clock time with its day. "Today" is included, so a lost date is noticeable."""
    return join_phrases([format_clock_time(time), format_relative_day(time.date(), today)])


def format_count(count: float, singular: str = "", plural: str = "") -> Phrase:
    """Return `count` with its unit, if any: "1 mile", "2.5 miles". `plural` defaults to +s."""
    unit = singular if count == 1 else plural or (singular and f"{singular}s")
    return Phrase(f"{count:g} {unit}".strip(), f"{_format_number(count)} {unit}".strip())


def format_minutes(minutes: int) -> Phrase:
    """Return a duration: "4 minutes", "1 hour and 5 minutes"."""
    hours, remainder = divmod(minutes, 60)
    parts = [format_count(hours, "hour")] if hours else []
    parts += [format_count(remainder, "minute")] if remainder or not hours else []
    return join_phrases(parts, " and ")


def format_distance(distance_m: float, is_imperial: bool) -> Phrase:
    """Return `distance_m`, rounded for speech, in feet or miles, or in metres or kilometres."""
    if is_imperial:
        length, large_length = distance_m / _METRES_PER_FOOT, distance_m / _METRES_PER_MILE
        units, large_unit = ("foot", "feet"), "mile"
    else:
        length, large_length = distance_m, distance_m / 1000
        units, large_unit = ("metre", "metres"), "kilometre"
    step = 10 if length < 100 else 50
    if (rounded := max(step, round(length / step) * step)) < _MAX_SMALL_UNITS:
        return format_count(rounded, *units)
    return format_count(round(large_length, 1 if large_length < 10 else 0), large_unit)


def format_money(price: float, currency: str) -> Phrase:
    """Return `price` in the ISO 4217 `currency`: "$2.50", "two dollars and fifty cents"."""
    units, hundredths = divmod(round(price * 100), 100)
    amount = f"{units}.{hundredths:02}" if hundredths else str(units)
    if currency.upper() not in _CURRENCIES:
        spoken = f"{_format_number(float(amount))} {_spell_letters(currency.upper())}"
        return Phrase(f"{amount} {currency}".strip(), spoken.strip())
    symbol, *names = _CURRENCIES[currency.upper()]
    parts = [format_count(units, *names[:2])] if units or not hundredths else []
    parts += [format_count(hundredths, *names[2:])] if hundredths else []
    return Phrase(f"{symbol}{amount}", join_phrases(parts, " and ").tts_text)


def capitalize_phrase(phrase: Phrase) -> Phrase:
    """Return `phrase` with an initial capital, for a sentence that starts with a field."""
    text = phrase.display_text
    return Phrase(text[:1].upper() + text[1:], phrase.tts_text)


def join_phrases(parts: list[Phrase], separator: str = " ") -> Phrase:
    return Phrase(
        separator.join(part.display_text for part in parts),
        separator.join(part.tts_text for part in parts),
    )
