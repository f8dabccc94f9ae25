"""The features of the turn classifier, which training and inference share."""

from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voicebot.text.tokenizer import tokenize_text

MAX_WORDS = 60  # longer input is truncated at its start
UNKNOWN_WORD = "_"
_NUMBER_WORD = "0"
_ORDINAL_WORD = "0th"
_MAX_WORD_LENGTH = 24
_MAX_SKIP_DISTANCE = 4
_MAX_LENGTH_FEATURE = 8
# An n-gram's value has a constant term, so that a long turn does not dilute a keyword such as "no".
_NGRAM_OFFSET = 0.15
_NGRAM_SCALE = 0.7


class TurnFeatureExtractor:
    """Maps words to a sparse vector: n-grams first, then subwords, each block normalized."""

    def __init__(
        self,
        vocabulary: Sequence[str],
        ngrams: Sequence[str],
        subwords: Sequence[str],
        magnitudes: NDArray[np.float16],  # one per n-gram and subword, before normalization
    ) -> None:
        self._names = {"vocabulary": vocabulary, "ngrams": ngrams, "subwords": subwords}
        self._vocabulary = frozenset(vocabulary)
        self._ngram_indices = {ngram: index for index, ngram in enumerate(ngrams)}
        self._subword_indices = {name: index for index, name in enumerate(subwords, len(ngrams))}
        self._magnitudes = magnitudes.astype(np.float32)
        self.ngram_count = len(ngrams)
        self.feature_count = len(ngrams) + len(subwords)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "TurnFeatureExtractor":
        vocabulary, ngrams, subwords = (
            arrays[name].tobytes().decode().split("\n")
            for name in ("vocabulary", "ngrams", "subwords")
        )
        return cls(vocabulary, ngrams, subwords, arrays["magnitudes"])

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {
            name: np.frombuffer("\n".join(strings).encode(), np.uint8)
            for name, strings in self._names.items()
        }
        return {**arrays, "magnitudes": self._magnitudes.astype(np.float16)}

    def extract_features(
        self, words: Sequence[str], dropped_words: Container[str] = ()
    ) -> tuple[list[int], NDArray[np.float32]]:
        """Return the indices and values of the features. `dropped_words` count as unknown."""
        kept_words = [UNKNOWN_WORD if word in dropped_words else word for word in words]
        ngrams = list_ngrams(mask_unknown_words(kept_words, self._vocabulary))
        indices = [index for index in map(self._ngram_indices.get, ngrams) if index is not None]
        ngram_count = len(indices)
        indices += list_subword_indices(words, self._subword_indices)
        values = self._magnitudes[indices]
        for block in (values[:ngram_count], values[ngram_count:]):
            block /= np.sqrt(block @ block)
        values[:ngram_count] = _NGRAM_OFFSET + _NGRAM_SCALE * values[:ngram_count]
        return indices, values


def split_words(text: str) -> list[str]:
    """Return the normalized words of `text`, with a placeholder for each number."""
    tokens = tokenize_text(text[-MAX_WORDS * _MAX_WORD_LENGTH :])[-MAX_WORDS:]
    return [_replace_number(token.word[:_MAX_WORD_LENGTH]) for token in tokens]


def mask_unknown_words(words: Sequence[str], vocabulary: Container[str]) -> list[str]:
    """Replace each run of words outside `vocabulary`, such as a place name, by `UNKNOWN_WORD`."""
    masked_words = []
    for is_known, run in groupby(words, vocabulary.__contains__):
        masked_words += list(run) if is_known else [UNKNOWN_WORD]
    return masked_words


def list_ngrams(words: Sequence[str]) -> list[str]:
    """Return the distinct unigrams, bigrams, trigrams and skip-bigrams, and a length feature."""
    padded = ["^", *words, "$"]
    ngrams = [*words, f"#{min(len(words), _MAX_LENGTH_FEATURE)}"]
    ngrams += map(" ".join, pairwise(padded))
    ngrams += map(" ".join, zip(padded, padded[1:], padded[2:], strict=False))
    for distance in range(2, _MAX_SKIP_DISTANCE + 1):
        ngrams += map("~".join, zip(words, words[distance:], strict=False))
    return list(dict.fromkeys(ngrams))


def list_subword_indices(words: Sequence[str], subword_indices: Mapping[str, int]) -> list[int]:
    """Return the WordPiece indices of `words`. Numbers have none."""
    return [index for word in words for index in _split_word(word, subword_indices)]


def _split_word(word: str, subword_indices: Mapping[str, int]) -> Iterator[int]:
    """Yield the longest matches from left to right, until a character has no subword."""
    start, end = 0, len(word)
    while start < end:
        index = subword_indices.get(f"##{word[start:end]}" if start else word[:end])
        if index is None:
            end -= 1
        else:
            yield index
            start, end = end, len(word)


def _replace_number(word: str) -> str:
    if not word[:1].isdecimal():
        return word
    return _NUMBER_WORD if word.isdecimal() else _ORDINAL_WORD
