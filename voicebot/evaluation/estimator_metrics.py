"""Metrics for the IQ and sentiment estimators. A metric that is undefined for the data is None."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score, f1_score, recall_score

from voicebot.estimators.iq import MAX_IQ, MIN_IQ
from voicebot.estimators.sentiment import Label

Scores = dict[str, float | None]


def compute_mean_recall(labels: ArrayLike, predictions: ArrayLike) -> float:
    """Return the unweighted average recall (UAR) over the classes that occur in `labels`."""
    return float(recall_score(labels, predictions, labels=np.unique(labels), average="macro"))


def compute_weighted_f1(labels: ArrayLike, predictions: ArrayLike) -> float:
    return float(f1_score(labels, predictions, average="weighted", zero_division=0))


def compute_rank_correlation(first: ArrayLike, second: ArrayLike) -> float | None:
    has_variance = len(np.unique(first)) > 1 and len(np.unique(second)) > 1
    return float(spearmanr(first, second).statistic) if has_variance else None


def compute_iq_scores(labels: ArrayLike, predictions: ArrayLike) -> Scores:
    labels, predictions = np.asarray(labels), np.asarray(predictions)
    scale = list(range(MIN_IQ, MAX_IQ + 1))
    has_variance = len(np.union1d(labels, predictions)) > 1
    kappa = None
    if has_variance:
        kappa = float(cohen_kappa_score(labels, predictions, labels=scale, weights="linear"))
    return {
        "uar": compute_mean_recall(labels, predictions),
        "within_one": float(np.mean(np.abs(labels - predictions) <= 1)),
        "kappa": kappa,
        "spearman": compute_rank_correlation(labels, predictions),
        "exchanges": len(labels),
    }


def compute_sentiment_scores(labels: Sequence[Label], predictions: Sequence[Label]) -> Scores:
    label_array, is_flagged = np.asarray(labels), np.asarray(predictions) == Label.NEGATIVE
    is_neutral = label_array == Label.NEUTRAL
    return {
        "uar_negative": compute_mean_recall(label_array == Label.NEGATIVE, is_flagged),
        "weighted_f1": compute_weighted_f1(label_array, np.asarray(predictions)),
        "flagged_neutral": float(is_flagged[is_neutral].mean()) if is_neutral.any() else None,
        "turns": len(label_array),
    }
