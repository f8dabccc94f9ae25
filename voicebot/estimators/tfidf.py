"""Tf-idf vectorization of utterances, with a vocabulary fitted by scikit-learn."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from voicebot.common.model_file import Vector

_WORD_PATTERN = re.compile(r"[^\W\d_]+")


def tokenize_text(text: str) -> list[str]:
    """Return the words of `text` without case, punctuation or digits, which vary by input mode."""
    return _WORD_PATTERN.findall(re.sub("['\u2019]", "", text.casefold()))


def extract_ngrams(text: str) -> list[str]:
    unigrams = tokenize_text(text)
    return unigrams + [" ".join(pair) for pair in pairwise(unigrams)]


@dataclass(frozen=True, eq=False)
class TfIdf:
    vocabulary: Sequence[str]
    idf: Vector

    @cached_property
    def _column_by_term(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.vocabulary)}

    def compute_vector(self, text: str) -> Vector:
        """Return the unnormalized tf-idf vector, so a term's weight is independent of length."""
        vector = np.zeros_like(self.idf)
        for term in extract_ngrams(text):
            if (column := self._column_by_term.get(term)) is not None:
                vector[column] += self.idf[column]
        return vector

    def compute_unit_vector(self, text: str) -> Vector:
        vector = self.compute_vector(text)
        return vector / (np.linalg.norm(vector) or np.float32(1))
