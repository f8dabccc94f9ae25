"""Named holidays as days: "on Thanksgiving", "Labor Day"."""

import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from voicebot.common.countries import find_country_code
from voicebot.dialog.nlu.sentence import Sentence, compile_phrase
from voicebot.text.tokenizer import tokenize_text

_NAME_YEAR = 2024  # any year in which all current holidays fall; the parser has no clock
# These are holidays without the word "day". "Memorial" and "Columbus" alone are places.
_SHORT_NAMES = "christmas|thanksgiving|easter|new years|halloween|juneteenth"
# Importing `holidays` takes 70 ms, so it waits for a sentence with one of these words.
_TRIGGER = compile_phrase(rf"{_SHORT_NAMES}|xmas|new year|\S+ (?:day|eve)|good friday|bank holiday")
_SYNONYMS = {
    "christmas day": "xmas(?: day)?",
    "christmas eve": "xmas eve",
    "new years day": "new year(?: day)?",
    "labor day": "labour day",
    "saint patricks day": "st (?:patricks|paddys|pattys) day",
    "martin luther king jr day": "(?:m l k|mlk|martin luther king(?: junior)?) day",
    "washingtons birthday": "presidents? day",
    "columbus day": "indigenous peoples day",
}


@dataclass(frozen=True)
class Holiday:
    name: str  # as in the `holidays` library
    country: str

    def find_next_date(self, start: date) -> date | None:
        """Return the holiday's first date from `start` on, or None if it has none within a year."""
        years = (start.year, start.year + 1)
        dates = (_load_holidays(self.country, year).get(self.name) for year in years)
        return next((day for day in dates if day and day >= start), None)


def extract_holiday(sentence: Sentence, zone_name: str) -> Holiday | None:
    """Return the holiday named in `sentence`, in the country of the IANA zone, and tag it."""
    if not (zone_name and _TRIGGER.search(sentence.text)):
        return None
    found = [
        holiday
        for holiday, pattern in _compile_holiday_patterns(zone_name)
        if sentence.tag_matches(pattern, "<day>")
    ]
    return found[0] if found else None


@lru_cache(maxsize=8)
def _compile_holiday_patterns(zone_name: str) -> list[tuple[Holiday, re.Pattern[str]]]:
    country = find_country_code(zone_name)
    patterns = []
    for name in _load_holidays(country, _NAME_YEAR):
        text = " ".join(token.word for token in tokenize_text(name))
        short_name = re.match(rf"(?:{_SHORT_NAMES})(?= day| sunday| national|$)", text)
        forms = filter(None, (text, _SYNONYMS.get(text), short_name and short_name[0]))
        pattern = compile_phrase(
            rf"(?:(?:on|for|this|next) )?(?:{'|'.join(forms)})"
            r"(?! (?:day|eve|weekend|week|monday|saturday|street|st|road|rd|avenue|ave|tree)\b)"
        )
        patterns.append((Holiday(name, country), pattern))
    return patterns


@lru_cache(maxsize=32)
def _load_holidays(country: str, year: int) -> dict[str, date]:
    """Return the first date of each national holiday or observance, by English name."""
    import holidays

    try:
        categories = holidays.country_holidays(country).supported_categories
    except NotImplementedError:  # the library lacks the country
        return {}
    calendar = holidays.country_holidays(
        country, years=year, observed=False, language="en_US", categories=categories
    )
    return {name: day for day in sorted(calendar, reverse=True) for name in calendar.get_list(day)}
