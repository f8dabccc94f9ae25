"""N-best rescoring: a small network converts each candidate's features to a probability."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from voicebot.asr.recognition import CandidateSource, Expectation, Hypothesis, Rival, Word
from voicebot.common.paths import MODELS_DIRECTORY

WEIGHTS_PATH = MODELS_DIRECTORY / "hearing.safetensors"
_MERIDIEM_PATTERN = re.compile(r"\b([ap])\.? ?m\b(?<!am)")
_MAX_HYPOTHESES = 8
_MIN_PROBABILITY = 0.002


@dataclass(frozen=True)
class DecoderScore:
    """The decoder's log probabilities of a candidate's words, and of the span ending after them."""

    words_log_probability: float
    ending_log_probability: float
    token_count: int


@dataclass(frozen=True)
class RescoringFeatures:
    """A transcript, with the scored candidates for each of its uncertain spans."""

    words: Sequence[Word]
    no_speech_log_probability: float
    # Each group starts with the transcript's own text.
    candidate_groups: Sequence[Mapping[Rival, DecoderScore]]

    def iter_feature_matrices(self) -> Iterator[NDArray[np.float32]]:
        """Yield one feature matrix per span, with one row per candidate."""
        mean_log_probability = sum(word.log_probability for word in self.words) / len(self.words)
        speech_probability = max(-math.expm1(self.no_speech_log_probability), 1e-5)
        for group in self.candidate_groups:
            original, original_score = next(iter(group.items()))
            span_features = [
                _compute_log_surprisal(mean_log_probability),
                _compute_log_surprisal(original_score.words_log_probability),
                _compute_log_surprisal(self.no_speech_log_probability),
                _compute_log_surprisal(math.log(speech_probability)),
                original.source is CandidateSource.KNOWN_TRANSCRIPT,
                original.end - original.start == len(self.words),
            ]
            rows = [
                [*span_features, *_compute_candidate_features(candidate, score, original_score)]
                for candidate, score in group.items()
            ]
            yield np.array(rows, np.float32)

    def build_text(self, candidates: Sequence[Rival]) -> str:
        """Return the transcript with `candidates` substituted, keeping trailing punctuation."""
        texts = [word.text for word in self.words]
        for candidate in reversed(candidates):
            suffix = texts[candidate.end - 1][-1:]
            needs_suffix = suffix in ".,?!" and not candidate.text.endswith(suffix)
            texts[candidate.start : candidate.end] = [candidate.text + suffix * needs_suffix]
        return re.sub(r"\.+", ".", _MERIDIEM_PATTERN.sub(r"\1.m.", " ".join(texts)))


def _compute_log_surprisal(log_probability: float) -> float:
    return math.log1p(max(-log_probability, 0))


def _compute_candidate_features(
    candidate: Rival, score: DecoderScore, original_score: DecoderScore
) -> list[float]:
    log_likelihood_ratio = (
        original_score.words_log_probability
        + original_score.ending_log_probability
        - score.words_log_probability
        - score.ending_log_probability
    )
    return [
        *(candidate.source is source for source in CandidateSource),
        candidate.is_asked_for,
        math.log(candidate.crowd) / 5 * (candidate.source is CandidateSource.NAME),
        math.log1p(candidate.size),
        math.log1p(candidate.distance),
        candidate.distance / 5,
        candidate.distance / (candidate.size + 2),
        log_likelihood_ratio / 10,
        log_likelihood_ratio / (candidate.size + 2),
        _compute_log_surprisal(score.words_log_probability),
        _compute_log_surprisal(score.ending_log_probability),
        (score.token_count - original_score.token_count) / 3,
    ]


class Rescorer:
    """A network with one hidden layer and a skip connection that scores a span's candidates."""

    def __init__(self, path: Path = WEIGHTS_PATH) -> None:
        self._weights = load_file(path)

    def predict_probabilities(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return one probability per row. The remaining mass means that no candidate is right."""
        weights = self._weights
        hidden = np.tanh(features @ weights["hidden"] + weights["bias"])
        logits = hidden @ weights["output"] + features @ weights["direct"]
        return np.asarray(np.exp(logits - np.logaddexp.reduce([0, *logits])))

    def rank_hypotheses(
        self, features: RescoringFeatures, biasing_context: Expectation
    ) -> list[Hypothesis]:
        """Return the N-best list from a beam search that selects one candidate per span."""
        beam: list[tuple[float, tuple[Rival, ...]]] = [(1, ())]
        matrices = features.iter_feature_matrices()
        for group, matrix in zip(features.candidate_groups, matrices, strict=True):
            options = list(zip(self.predict_probabilities(matrix), group, strict=True))
            beam = [
                (prefix_probability * probability, (*prefix, candidate))
                for prefix_probability, prefix in beam
                for probability, candidate in options
            ]
            beam = sorted(beam, key=lambda entry: -entry[0])[:_MAX_HYPOTHESES]
        hypotheses = (
            Hypothesis(features.build_text(candidates), float(probability))
            for rank, (probability, candidates) in enumerate(beam)
            if rank == 0 or probability >= _MIN_PROBABILITY
        )
        return merge_hypotheses(hypotheses, biasing_context)


def merge_hypotheses(
    hypotheses: Iterable[Hypothesis], biasing_context: Expectation
) -> list[Hypothesis]:
    """Return one hypothesis per meaning, with its most likely text and summed probability."""
    merged: dict[Hashable, Hypothesis] = {}
    for hypothesis in sort_by_probability(hypotheses):
        meaning = biasing_context.meaning(hypothesis.text)
        previous = merged.get(meaning, Hypothesis(hypothesis.text, 0))
        merged[meaning] = Hypothesis(previous.text, previous.probability + hypothesis.probability)
    return sort_by_probability(merged.values())


def sort_by_probability(hypotheses: Iterable[Hypothesis]) -> list[Hypothesis]:
    return sorted(hypotheses, key=lambda hypothesis: -hypothesis.probability)
