"""Training and evaluation of an Interaction Quality estimator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from voicebot.common.errors import InputError
from voicebot.common.model_file import ModelFile
from voicebot.estimators.history import IQ_PARAMETERS, History, iter_histories
from voicebot.estimators.iq import FEATURE_SCHEMA, MAX_IQ, MIN_IQ, IqEstimator
from voicebot.evaluation.estimator_metrics import Scores, compute_iq_scores
from voicebot.training.datasets.exchange_table import RatedCall
from voicebot.training.onnx_export import export_to_onnx

FOLD_COUNT = 10
_MAX_SVM_ROWS = 5000  # the size of the paper's corpus; SVM training time is quadratic in it

# The estimate is used as a reward. Monotonic constraints keep errors from increasing it, even out
# of distribution.
_MONOTONIC_INCREASING_FEATURES = (
    "ASRConfidence",
    "MeanASRConfidence",
    "%ASRSuccess",
    "{Mean}ASRConfidence",
    "{#}ASRSuccess",
)
_MONOTONIC_DECREASING_FEATURES = (
    "ASRRecognitionStatus",
    "RePrompt?",
    "#Exchanges",
    "#ASRRejections",
    "%ASRRejections",
    "{#}ASRRejections",
    "{#}RePrompts",
)


@dataclass(frozen=True, eq=False)
class IqDataset:
    parameters: NDArray[np.float32]
    ratings: NDArray[np.int_]
    call_indices: NDArray[np.int_]

    @classmethod
    def from_calls(cls, calls: Sequence[RatedCall]) -> "IqDataset":
        rows = [
            (history.iq_parameters, iq, call_index)
            for call_index, call in enumerate(calls)
            for history, iq in extract_rated_histories(call)
        ]
        parameters, ratings, call_indices = zip(*rows, strict=True)
        return cls(np.array(parameters, np.float32), np.array(ratings), np.array(call_indices))

    def __getitem__(self, rows: Any) -> "IqDataset":
        return IqDataset(self.parameters[rows], self.ratings[rows], self.call_indices[rows])


def extract_rated_histories(call: RatedCall) -> list[tuple[History, int]]:
    pairs = zip(iter_histories(exchange for exchange, _ in call), call, strict=True)
    return [(history, iq) for history, (_, iq) in pairs if iq is not None]


def _fit_gradient_boosting(dataset: IqDataset, seed: int) -> Any:
    model = HistGradientBoostingRegressor(
        learning_rate=0.15,
        max_iter=80,
        max_leaf_nodes=16,
        min_samples_leaf=min(20, 1 + len(dataset.ratings) // 50),
        monotonic_cst=[
            (name in _MONOTONIC_INCREASING_FEATURES) - (name in _MONOTONIC_DECREASING_FEATURES)
            for name in IQ_PARAMETERS
        ],
        early_stopping=False,
        random_state=seed,
    )
    weights = compute_sample_weight("balanced", dataset.ratings)
    return model.fit(dataset.parameters, dataset.ratings, weights)


def _fit_svm(dataset: IqDataset, seed: int) -> Any:
    row_count = len(dataset.ratings)
    sample = dataset[Random(seed).sample(range(row_count), min(row_count, _MAX_SVM_ROWS))]
    if len(set(sample.ratings)) < 2:
        raise InputError("Too few calls differ in their ratings to train an SVM. Rate more calls.")
    model = make_pipeline(StandardScaler(), SVC(C=3, class_weight="balanced"))
    return model.fit(sample.parameters, sample.ratings)


METHODS: dict[str, Callable[[IqDataset, int], Any]] = {
    "boosting": _fit_gradient_boosting,
    "svm": _fit_svm,
}


def fit_iq_model(dataset: IqDataset, method: str, seed: int) -> ModelFile:
    graph = export_to_onnx(METHODS[method](dataset, seed))
    return ModelFile("iq", FEATURE_SCHEMA, {"method": method, "seed": seed}, {"iq": graph})


def cross_validate_model(dataset: IqDataset, method: str, seed: int) -> dict[str, Scores]:
    """Return cross-validation scores with folds by call and by shuffled turn.

    Folds by call avoid leakage between turns. Shuffled folds are comparable with the paper.
    """
    call_count = len(set(dataset.call_indices))
    if call_count < 2 or len(set(dataset.ratings)) < 2:
        raise InputError("Training needs at least two calls, and two different ratings among them.")
    fold_count = min(FOLD_COUNT, call_count)
    splits = {
        "call": GroupKFold(fold_count).split(dataset.ratings, groups=dataset.call_indices),
        "shuffled turn": KFold(fold_count, shuffle=True, random_state=seed).split(dataset.ratings),
    }
    scores = {}
    for name, folds in splits.items():
        predictions = np.zeros(len(dataset.ratings))
        for train_indices, test_indices in folds:
            model = METHODS[method](dataset[train_indices], seed)
            predictions[test_indices] = model.predict(dataset.parameters[test_indices])
        scores[name] = compute_iq_scores(
            dataset.ratings, predictions.round().clip(MIN_IQ, MAX_IQ).astype(int)
        )
    return scores


def evaluate_estimator(estimator: IqEstimator, calls: Sequence[RatedCall]) -> Scores:
    pairs = [pair for call in calls for pair in extract_rated_histories(call)]
    return compute_iq_scores(
        [iq for _, iq in pairs], [estimator.estimate_iq(history) for history, _ in pairs]
    )
