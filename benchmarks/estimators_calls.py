"""Evaluate both estimators on real text: 100 model-labelled DSTC1 calls and human USS ratings.

python -m benchmarks.estimators_calls DATA
"""

import gzip
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np
import typer
from numpy.typing import ArrayLike
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from voicebot.asr.recognition import Status
from voicebot.common.table_output import Cell, Table
from voicebot.common.tables import read_table
from voicebot.estimators.emotion_embedding import SpeakerBaseline
from voicebot.estimators.exchange import Activity, Exchange
from voicebot.estimators.history import iter_histories
from voicebot.estimators.iq import IqEstimator
from voicebot.estimators.sentiment import Label, Sentiment, SentimentDetector
from voicebot.evaluation.estimator_metrics import (
    compute_iq_scores,
    compute_rank_correlation,
    compute_sentiment_scores,
)
from voicebot.experiments import dstc1

LABELS_PATH = Path(__file__).with_name("dstc1_labels.csv")


def estimate_sentiment_and_iq(
    calls: Sequence[Sequence[Exchange]],
) -> tuple[list[Sentiment], list[int]]:
    detector, estimator = SentimentDetector.load(), IqEstimator.load()
    turns = [history for call in calls for history in iter_histories(call)]
    sentiments = [
        detector.estimate_sentiment(history, None, SpeakerBaseline())[0] for history in turns
    ]
    return sentiments, [estimator.estimate_iq(history) for history in turns]


def iter_transcript_exchanges(call: dstc1.Call) -> Iterator[Exchange]:
    """Yield exchanges with the transcript as text and its ASR agreement as the confidence."""
    for turn, exchange in zip(call, dstc1.iter_exchanges(call), strict=True):
        agreement = SequenceMatcher(None, turn.asr_text.split(), turn.transcript.split()).ratio()
        transcribed = replace(
            exchange, text=turn.transcript, confidence=exchange.confidence * agreement
        )
        yield exchange if exchange.button else transcribed


def predict_from_turn_count(turns: Sequence[int], labels: ArrayLike, balanced: bool) -> np.ndarray:
    """Return the predictions of a five-leaf tree on the turn number, fitted to `labels` itself."""
    column = np.array(turns)[:, None]
    if balanced or not np.issubdtype(np.asarray(labels).dtype, np.number):
        weights = "balanced" if balanced else None
        tree = DecisionTreeClassifier(max_leaf_nodes=5, class_weight=weights)
        return np.asarray(tree.fit(column, labels).predict(column))
    means = DecisionTreeRegressor(max_leaf_nodes=5).fit(column, labels).predict(column)
    return np.asarray(means.round(), int)


def score_dstc1(directory: Path) -> list[Table]:
    call_ids = sorted(
        {
            row["session_id"]
            for row in read_table(dstc1.resolve_table_path(directory), ("session_id",))
        }
    )
    calls_by_id = dict(zip(call_ids, dstc1.read_calls(directory), strict=True))
    rows = read_table(LABELS_PATH, ("call", "exchange", "sentiment", "iq"))
    calls = [calls_by_id[name] for name in dict.fromkeys(row["call"] for row in rows)]
    sentiment_labels = [Label(row["sentiment"]) for row in rows]
    ratings = [row.parse_integer("iq") for row in rows]
    turns = [row.parse_integer("exchange") for row in rows]
    sentiments, iqs = estimate_sentiment_and_iq(
        [list(iter_transcript_exchanges(call)) for call in calls]
    )
    raw_sentiments, raw_iqs = estimate_sentiment_and_iq(
        [list(dstc1.iter_exchanges(call)) for call in calls]
    )
    predictions: dict[str, tuple[Any, ...]] = {
        "transcripts, agreement": ([sentiment.label for sentiment in sentiments], iqs),
        "recognized, confidence 1": ([sentiment.label for sentiment in raw_sentiments], raw_iqs),
        "majority class": tuple(
            [Counter(labels).most_common(1)[0][0]] * len(rows)
            for labels in (sentiment_labels, ratings)
        ),
        "turn count": tuple(
            predict_from_turn_count(turns, labels, False) for labels in (sentiment_labels, ratings)
        ),
        "turn count, balanced": tuple(
            predict_from_turn_count(turns, labels, True) for labels in (sentiment_labels, ratings)
        ),
    }
    sentiment_rows = [
        {"from": name, **compute_sentiment_scores(sentiment_labels, labels)}
        for name, (labels, _) in predictions.items()
    ]
    iq_rows = [
        {"from": name, **compute_iq_scores(ratings, levels)}
        for name, (_, levels) in predictions.items()
    ]
    return [
        Table("sentiment", "DSTC1: sentiment", sentiment_rows),
        Table("iq", "DSTC1: Interaction Quality", iq_rows),
        build_calibration_table(sentiments, sentiment_labels),
    ]


def build_calibration_table(
    sentiments: Sequence[Sentiment], sentiment_labels: Sequence[Label]
) -> Table:
    bins = defaultdict(list)
    for sentiment, label in zip(sentiments, sentiment_labels, strict=True):
        bins[min(int(5 * sentiment.negative), 4)].append((sentiment, label))
    rows: list[dict[str, Cell]] = [
        {
            "turns": len(pairs),
            "estimated": fmean(sentiment.negative for sentiment, _ in pairs),
            "labelled": fmean(label is Label.NEGATIVE for _, label in pairs),
        }
        for _, pairs in sorted(bins.items())
    ]
    return Table("calibration", "DSTC1: probability of negative, in five bins", rows)


def parse_uss_dialog(block: str) -> Iterator[tuple[Exchange, list[int]]]:
    """Yield each user turn of a typed USS dialog, with confidence 1, and its ratings."""
    prompt, previous_prompt = ("", ""), ("", "")
    for line in block.strip("\n").split("\n"):
        role, text, action, ratings, *_ = line.split("\t")
        if role == "SYSTEM":
            previous_prompt, prompt = prompt, (text, action)
        elif text != "OVERALL":
            activity = Activity.QUESTION if "?" in prompt[0] else Activity.STATEMENT
            activity = Activity.CONFIRMATION if prompt[1] == "CONFIRM" else activity
            is_reprompt = bool(prompt[0]) and prompt == previous_prompt
            exchange = Exchange(activity, is_reprompt, Status.SUCCESS, 1.0, text)
            yield exchange, [int(rating) for rating in ratings.split(",")]


def score_uss(file: Path) -> dict[str, Cell]:
    blocks = gzip.decompress(file.read_bytes()).decode().split("\n\n")
    dialogs = [list(parse_uss_dialog(block)) for block in blocks if block.strip()]
    sentiments, iqs = estimate_sentiment_and_iq(
        [[exchange for exchange, _ in dialog] for dialog in dialogs]
    )
    ratings = [ratings for dialog in dialogs for _, ratings in dialog]
    means = list(map(fmean, ratings))
    is_dissatisfied = [median(turn_ratings) < 3 for turn_ratings in ratings]
    return {
        "set": file.name.split(".")[0],
        "turns": len(ratings),
        "sentiment_rho": compute_rank_correlation(
            means, [sentiment.positive - sentiment.negative for sentiment in sentiments]
        ),
        "sentiment_auc": float(
            roc_auc_score(is_dissatisfied, [sentiment.negative for sentiment in sentiments])
        ),
        "called_negative": fmean(sentiment.label is Label.NEGATIVE for sentiment in sentiments),
        "iq_rho": compute_rank_correlation(means, iqs),
        "iq_auc": float(roc_auc_score(is_dissatisfied, [-iq for iq in iqs])),
        "iq_is_5": iqs.count(5) / len(iqs),
    }


def main(data: Path) -> None:
    uss = [score_uss(file) for file in sorted((data / "uss").glob("*.txt.gz"))]
    title = "USS: rho with the mean rating, and AUC for a median under 3"
    for table in (*score_dstc1(data / "dstc1"), Table("uss", title, uss)):
        table.print_rows()


if __name__ == "__main__":
    typer.run(main)
