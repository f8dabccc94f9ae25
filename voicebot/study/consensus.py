"""Consensus labels, inter-rater agreement and word error counts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from statistics import median, median_low

from rapidfuzz.distance import Levenshtein

from voicebot.common.errors import InputError
from voicebot.common.private_files import Json
from voicebot.recording.reader import RecordedCall
from voicebot.study.directory import Study
from voicebot.study.labels import (
    SENTIMENT_CODES,
    Rating,
    Ratings,
    TurnKey,
    list_rater_files,
    read_ratings,
)
from voicebot.text.tokenizer import tokenize_text

_LABELS_BY_CODE = {code: label for label, code in SENTIMENT_CODES.items()}


def read_all_ratings(study: Study, calls: Sequence[RecordedCall]) -> dict[str, Ratings]:
    """Return the ratings by rater name. Raise InputError for a label of an unknown turn."""
    turns = {(call.study["call"], turn["turn"]) for call in calls for turn in call.turns}
    ratings = {}
    for rater, path in list_rater_files(study).items():
        ratings[rater] = read_ratings(path)
        for call, turn in sorted(ratings[rater].keys() - turns):
            raise InputError(f'{path} labels unknown turn {turn} of "{call}". Correct the row.')
    return ratings


def compute_consensus(ratings_by_rater: Mapping[str, Ratings]) -> Ratings:
    """Return each turn's median rating. Ties round sentiment toward neutral, and IQ down."""
    ratings_by_turn: dict[TurnKey, list[Rating]] = defaultdict(list)
    for ratings in ratings_by_rater.values():
        for key, rating in ratings.items():
            ratings_by_turn[key].append(rating)
    return {key: _compute_median_rating(ratings) for key, ratings in ratings_by_turn.items()}


def compute_agreement(ratings_by_rater: Mapping[str, Ratings]) -> Iterator[Json]:
    """Yield Cohen's kappa for each pair of raters, over the turns that both have rated."""
    for first, second in combinations(ratings_by_rater, 2):
        first_ratings, second_ratings = ratings_by_rater[first], ratings_by_rater[second]
        rating_pairs = [
            (first_ratings[key], second_ratings[key])
            for key in first_ratings.keys() & second_ratings.keys()
        ]
        sentiment_pairs = [
            (SENTIMENT_CODES[left.sentiment], SENTIMENT_CODES[right.sentiment])
            for left, right in rating_pairs
            if left.sentiment and right.sentiment
        ]
        iq_pairs = [(left.iq, right.iq) for left, right in rating_pairs if left.iq and right.iq]
        yield {
            "first_rater": first,
            "second_rater": second,
            "sentiment_turns": len(sentiment_pairs),
            "sentiment_kappa": compute_kappa(sentiment_pairs, is_weighted=False),
            "iq_turns": len(iq_pairs),
            "iq_weighted_kappa": compute_kappa(iq_pairs, is_weighted=True),
        }


def compute_kappa(pairs: Sequence[tuple[int, int]], is_weighted: bool) -> float | None:
    """Return Cohen's kappa of `pairs`, with linear weights if `is_weighted`.

    Return None if kappa is undefined, which is when fewer than two distinct labels occur.
    """
    values = {value for pair in pairs for value in pair}
    if len(values) < 2:
        return None
    from sklearn.metrics import cohen_kappa_score  # A slow import that one rater does not need.

    first, second = zip(*pairs, strict=True)
    labels = range(min(values), max(values) + 1)  # Weights depend on the unused labels too.
    weights = "linear" if is_weighted else None
    return float(cohen_kappa_score(first, second, labels=labels, weights=weights))


def count_word_errors(reference: str, hypothesis: str) -> tuple[int, int]:
    """Return the word-level edit distance and the word count of `reference`.

    Case, punctuation and number spelling ("five" or "5") are normalized first.
    """
    reference_words = _tokenize_words(reference)
    if hypothesis == reference:
        return 0, len(reference_words)
    return Levenshtein.distance(reference_words, _tokenize_words(hypothesis)), len(reference_words)


def _tokenize_words(text: str) -> list[str]:
    return [token.word for token in tokenize_text(text.replace(".", ""))]


def _compute_median_rating(ratings: Sequence[Rating]) -> Rating:
    if len(ratings) == 1:
        return ratings[0]
    codes = [SENTIMENT_CODES[rating.sentiment] for rating in ratings if rating.sentiment]
    scores = [rating.iq for rating in ratings if rating.iq]
    texts = [rating.transcript for rating in ratings if rating.transcript is not None]
    return Rating(
        _LABELS_BY_CODE[int(median(codes))] if codes else None,
        median_low(scores) if scores else None,
        _select_medoid(texts),
    )


def _select_medoid(texts: Sequence[str]) -> str | None:
    """Return the text with the smallest total edit distance to the others, or None if empty."""
    return min(
        texts,
        key=lambda text: sum(Levenshtein.distance(text, other) for other in texts),
        default=None,
    )
