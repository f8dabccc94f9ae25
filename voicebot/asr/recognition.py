"""The ASR protocols, their result types, and the biasing context that the dialog supplies."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Protocol

from voicebot.audio.samples import Samples


class Status(StrEnum):
    SUCCESS = "success"
    NO_MATCH = "no_match"
    NO_INPUT = "no_input"


@dataclass(frozen=True)
class Hypothesis:
    text: str
    probability: float


@dataclass(frozen=True)
class Recognition:
    """An ASR result: the top hypothesis, its calibrated confidence and the N-best alternatives."""

    text: str
    confidence: float
    status: Status
    alternatives: tuple[Hypothesis, ...] = ()  # in descending order of probability

    @property
    def hypotheses(self) -> tuple[Hypothesis, ...]:
        return (Hypothesis(self.text, self.confidence), *self.alternatives)


@dataclass(frozen=True)
class Word:
    text: str  # includes punctuation
    log_probability: float


class CandidateSource(Enum):
    """The origin of a rescoring candidate's text."""

    UNKNOWN_TRANSCRIPT = auto()  # the transcript, if it is out of domain
    KNOWN_TRANSCRIPT = auto()  # the transcript, if it is a name or consists of common words
    NAME = auto()
    PHRASE = auto()


@dataclass(frozen=True)
class Rival:
    """A rescoring candidate: a replacement for the transcript's `words[start:end]`."""

    start: int
    end: int
    text: str  # the domain's canonical spelling
    spelling: str  # the same pronunciation, in the transcript's spelling where possible
    source: CandidateSource
    size: float  # the distinctive phonetic length, approximately in phonemes
    distance: float = 0  # the phonetic distance from the transcript, in the same unit
    crowd: int = 1  # the size of the lexicon that the candidate belongs to
    is_asked_for: bool = False  # whether it is of the type that the prompt requested


class Expectation(Protocol):
    """The biasing context: what the domain and the current prompt make likely to be said."""

    def grammar(self) -> Sequence[str]:
        """Return the phrases for a grammar-based recognizer."""

    def examples(self) -> Sequence[str]:
        """Return common sentences and names for speculative decoding. They affect only speed."""

    def rivals(self, words: Sequence[Word]) -> Sequence[Sequence[Rival]]:
        """Return a group of rescoring candidates for each uncertain span of `words`, in order.

        A group starts with the transcript's own text, followed by the most likely replacements.
        """

    def meaning(self, text: str) -> Hashable:
        """Return a key that is equal for texts with the same semantic interpretation."""


class Abandoned(Exception):
    """Raised by `Recognizer.result` when `Recognizer.abandon` cancels it."""


class Recognizer(Protocol):
    """The ASR stream of one session, which decodes one utterance at a time.

    Only `abandon` may be called concurrently with the other methods.
    """

    def begin(self, expectation: Expectation) -> None:
        """Discard the previous utterance and start one that is biased by `expectation`."""

    def hear(self, samples: Samples) -> None:
        """Append `samples` to the current utterance."""

    def result(self) -> Recognition:
        """Return the result for all audio since `begin`. The utterance may continue afterwards."""

    def abandon(self) -> None:
        """Cancel a running `result`, which raises `Abandoned`. Later calls are unaffected."""


class RecognitionModel(Protocol):
    """A loaded ASR model: process-wide, thread-safe, and free of per-call state."""

    def create_stream(self) -> Recognizer:
        """Return a new recognizer for one session, independent of the model's other streams."""
