"""A tokenizer that gives the same words for typed text, transcripts and GTFS names."""

import re
import unicodedata
from itertools import filterfalse
from typing import NamedTuple

from num2words import num2words

_TOKEN_PATTERN = re.compile(r"\d+(?:st|nd|rd|th)\b|\d+|[^\W\d_]+(?:'[^\W\d_]+)*|[&+@]")
_SYMBOL_WORDS = {"&": "and", "+": "and", "@": "at"}
# ASCII forms of the letters that have no Unicode decomposition.
_TRANSLITERATION_TABLE = str.maketrans(
    {"ø": "o", "æ": "ae", "œ": "oe", "ß": "ss", "ł": "l", "đ": "d", "ð": "d"}
)
_SCALES = {"hundred": 100, "thousand": 1000}
_SIMPLE_NUMBERS = (*range(20), *range(20, 100, 10))
_CARDINALS = {num2words(n): n for n in _SIMPLE_NUMBERS}
_ORDINALS = {num2words(n, to="ordinal"): n for n in _SIMPLE_NUMBERS}


class Token(NamedTuple):
    word: str  # no accents or apostrophes, and numbers in digits: "im", "61", "28th"
    surface_form: str  # "i'm", "sixty one", "twenty eighth"


def tokenize_text(text: str) -> list[Token]:
    """Return the normalized words of `text`, with each spoken number merged into one token."""
    tokens: list[Token] = []
    text = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
    for surface_form in _TOKEN_PATTERN.findall(text):
        previous = tokens[-1] if tokens else Token("", "")
        is_after_number_word = previous.word.isdecimal() and previous.surface_form[0].isalpha()
        previous_number = int(previous.word) if is_after_number_word else 0
        number = _CARDINALS.get(surface_form, _ORDINALS.get(surface_form))
        is_digit = _CARDINALS.get(surface_form, 10) < 10
        if surface_form in _SCALES and 0 < previous_number < 100:
            number = previous_number * _SCALES[surface_form]
            surface_form = f"{tokens.pop().surface_form} {surface_form}"
        elif previous.word == "oh" and is_digit and _has_preceding_number(tokens):
            tokens[-1] = Token(f"0{number}", f"oh {surface_form}")  # "five oh nine"
            continue
        elif number is None:
            tokens.append(Token(_normalize_word(surface_form), surface_form))
            continue
        elif (
            previous_number >= 20 and number and previous_number % (10 if number < 10 else 100) == 0
        ):
            number += previous_number
            surface_form = f"{tokens.pop().surface_form} {surface_form}"
        is_ordinal = surface_form.rpartition(" ")[2] in _ORDINALS
        tokens.append(Token(format_ordinal(number) if is_ordinal else str(number), surface_form))
    return tokens


def format_ordinal(number: int) -> str:
    """Return `number` with its ordinal suffix: "28th"."""
    return str(num2words(number, to="ordinal_num"))


def verbalize_number(digits: str) -> str:
    """Return `digits`, such as "28th" or "2652", in the words used for a street address."""
    if not digits.isdecimal():
        return str(num2words(int(digits[:-2]), to="ordinal")).replace("-", " ")
    if len(digits) > 4:
        return " ".join(map(verbalize_number, digits))
    if len(digits) > 1 and digits[0] == "0":
        return " ".join("oh" if digit == "0" else verbalize_number(digit) for digit in digits)
    if len(digits) <= 2 or int(digits) % 1000 == 0:
        return str(num2words(int(digits))).replace("-", " ")
    tail = "hundred" if digits.endswith("00") else verbalize_number(digits[-2:])
    return f"{verbalize_number(digits[:-2])} {tail}"


def _has_preceding_number(tokens: list[Token]) -> bool:
    return len(tokens) > 1 and tokens[-2].word.isdecimal()


def _normalize_word(word: str) -> str:
    if not word.isascii():
        letters = filterfalse(unicodedata.combining, unicodedata.normalize("NFD", word))
        word = "".join(letters).translate(_TRANSLITERATION_TABLE)
    return _SYMBOL_WORDS.get(word) or word.replace("'", "")
