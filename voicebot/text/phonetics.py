"""Phonetic encodings of English text, and an index that searches texts by their encodings."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

import jellyfish
import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Indel

from voicebot.text.tokenizer import tokenize_text, verbalize_number

Encoder = Callable[[str], str]

SYMBOLS_PER_PHONEME = 2.5

_LETTER_NAMES = {
    **{letter: f"{letter}ee" for letter in "bcdgptvz"},
    **{letter: f"e{letter}" for letter in "flmnsx"},
    "a": "ay", "j": "jay", "k": "kay", "q": "kyu", "r": "ar", "u": "yu", "y": "wy", "i": "I",
}  # fmt: skip
# Interchangeable or optional words of an intersection name, and exceptions to the rules below.
_SPELLING_OVERRIDES = {
    "at": "an", "and": "an", "opposite": "an", "number": "",
    "one": "wun", "two": "too", "now": "nao",
}  # fmt: skip
# Applied in order. Capitals are final phonemes: C as in chin, S as in shin, T as in thin.
_LETTER_TO_SOUND_RULES = [
    (re.compile(pattern), phonemes)
    for pattern, phonemes in (
        ("^mc", "mak"), ("^[kg]n", "n"), ("^wr", "r"), ("wh", "w"), ("mb$", "m"), ("ph", "f"),
        ("sch(?=[aeiou])", "sk"), ("s[c]?h|[ts]s?i(?=on)|ci(?=a)", "S"), ("ch(?=[rl])", "k"),
        ("t?ch", "C"), ("th", "T"), ("eigh", "ay"), ("igh", "I"), ("(?<=[aeiou])gh", ""),
        ("gh", "g"), ("que$", "k"), ("qu", "kw"), ("x", "ks"), ("c(?=[eiy])", "s"),
        ("ck|c|q", "k"), ("dg|g(?=e$|es$|y$|en)", "j"), ("ng$", "n"), ("(?<=[^aeiou])le$", "el"),
        ("(?<=[aeiou])h(?![aeiouy])", ""), ("ee|ea(?!r)|ie|(?<=..)e?y$(?<![ao]y)", "i"),
        ("a[iy]|e[iy]|a(?=[^aeiou]es?$)", "e"), ("[iy](?=[^aeiou]es?$)|y$(?<!oy)", "I"),
        ("oo|ew|ue$|ui", "u"), ("o[awu]|a[uw]|oe$", "o"), ("(?<=..[^aeiou])e(?=[sd]?$)", ""),
        ("y(?![aeiou])", "i"), ("[eiu]r(?![aeiou])", "er"), (r"(.)\1+", r"\1"),
    )
]  # fmt: skip
# Each phoneme has symbols for its manner of articulation, its class and itself, so that edit
# distance reflects similarity: "p" shares two symbols with "b", and one with "t".
_PHONEME_SYMBOLS = str.maketrans({
    "p": "!Pp", "b": "!Pb", "t": "!Dt", "d": "!Dd", "k": "!Kk", "g": "!Kg",
    "f": "~Ff", "v": "~Fv", "T": "~FD", "s": "~Zs", "z": "~Z", "S": "~Zc", "C": "!Zc", "j": "!Zj",
    "m": "^Nm", "n": "^N", "l": "Ll", "r": "Rr", "w": "Lw", "y": "i", "h": "h",
    "a": "*a", "e": "*e", "i": "*i", "o": "*o", "u": "*u", "I": "*ai",
})  # fmt: skip


def encode_phonetically(text: str) -> str:
    """Return the approximate phonemes of `text`, in about `SYMBOLS_PER_PHONEME` symbols each."""
    return "".join(map(_encode_word, text.split()))


def encode_spelling(text: str) -> str:
    """Return `text` without spaces, and with its numbers in words."""
    return "".join(map(_verbalize_digits, text.split()))


def encode_metaphone(text: str) -> str:
    """Return the Metaphone code of `text`, treated as one word."""
    return jellyfish.metaphone(encode_spelling(text))


def compute_phonetic_distance(first: str, second: str) -> float:
    """Return the edit distance, in phonemes, between two results of `encode_phonetically`."""
    return Indel.distance(first, second) / SYMBOLS_PER_PHONEME


class PhoneticIndex:
    """A list of texts, searched by the edit similarity of their encodings.

    The encodings are a parameter because similarity thresholds are tuned to them.
    """

    def __init__(self, texts: Sequence[str], encoders: Sequence[Encoder]) -> None:
        self._encodings = {encode: list(map(encode, texts)) for encode in encoders}

    def compute_similarity(self, queries: Sequence[str]) -> NDArray[np.float32]:
        """Return a queries-by-texts matrix of similarities from 0 to 1, averaged over encoders."""
        matrices = [
            process.cdist(list(map(encode, queries)), encodings, scorer=Indel.normalized_similarity)
            for encode, encodings in self._encodings.items()
        ]
        mean: NDArray[np.float32] = np.mean(matrices, axis=0)
        return mean

    def find_nearest(self, query: str, limit: int) -> list[tuple[int, float]]:
        """Return the index and similarity of up to `limit` texts, most similar to `query` first."""
        similarities = self.compute_similarity([query])[0]
        count = min(limit, len(similarities))
        if not query or count < 1:
            return []
        indices = np.argpartition(-similarities, count - 1)[:count]
        matches = [(int(index), float(similarities[index])) for index in indices]
        return sorted(matches, key=lambda match: (-match[1], match[0]))


@lru_cache(maxsize=1 << 15)
def _encode_word(written_word: str) -> str:
    words = (token.word for token in tokenize_text(written_word))
    spoken_text = " ".join(
        verbalize_number(word) if word[0].isdecimal() else word for word in words
    )
    return "".join(map(_apply_phonetic_rules, spoken_text.split()))


def _apply_phonetic_rules(word: str) -> str:
    word = _SPELLING_OVERRIDES.get(word, _LETTER_NAMES.get(word, word))
    for pattern, phonemes in _LETTER_TO_SOUND_RULES:
        word = pattern.sub(phonemes, word)
    return word.translate(_PHONEME_SYMBOLS)


@lru_cache(maxsize=1 << 14)
def _verbalize_digits(word: str) -> str:
    is_number = word[0].isdecimal() and len(word) < 9
    return verbalize_number(word).replace(" ", "") if is_number else word
