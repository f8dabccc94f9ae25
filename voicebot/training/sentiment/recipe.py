"""The training recipe of the bundled sentiment detector."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier

from voicebot.common.model_file import ModelFile, load_model
from voicebot.common.settings import Settings
from voicebot.estimators.emotion_embedding import SpeakerBaseline
from voicebot.estimators.history import iter_histories
from voicebot.estimators.sentiment import (
    BUNDLED_MODEL_PATH,
    FEATURE_SCHEMA,
    Label,
    SentimentDetector,
)
from voicebot.evaluation.estimator_metrics import Scores, compute_sentiment_scores
from voicebot.simulation.rating import AnnotatedExchange
from voicebot.training.datasets.rated_simulation import (
    TRIP_COUNT,
    build_training_calls,
    simulate_calls,
)
from voicebot.training.datasets.sentiment_sentences import read_sentences
from voicebot.training.onnx_export import export_to_onnx
from voicebot.training.sentiment import words_channel

# Below 1, because the words channel also detects annoyance and would double-count it.
_ANNOYED_CLASS_WEIGHT = 0.7

Arrays = Mapping[str, NDArray[Any]]


def train_and_evaluate_detector(
    voice_arrays: Arrays, settings: Settings
) -> tuple[ModelFile, Scores]:
    """Return the trained model, and its scores on held-out simulated calls without audio."""
    model = fit_sentiment_model(voice_arrays, build_training_calls(settings), settings.seed)
    detector = SentimentDetector(model)
    test_calls = simulate_calls(
        settings.model_copy(update={"seed": settings.seed + 1}), TRIP_COUNT // 10
    )
    labels = [
        Label.NEGATIVE if turn.annoyed else Label.NEUTRAL for call in test_calls for turn in call
    ]
    predictions = [
        detector.estimate_sentiment(history, None, SpeakerBaseline())[0].label
        for call in test_calls
        for history in iter_histories(turn.exchange for turn in call)
    ]
    return model, compute_sentiment_scores(labels, predictions)


def fit_sentiment_model(
    voice_arrays: Arrays, calls: Sequence[Sequence[AnnotatedExchange]], seed: int
) -> ModelFile:
    tf_idf, words_model = words_channel.fit_words_channel(read_sentences(), seed)
    metadata = {"method": "channels", "seed": seed, "vocabulary": tf_idf.vocabulary}
    graphs = {
        "words": export_to_onnx(words_model),
        "dialog": export_to_onnx(_fit_dialog_model(calls, seed)),
    }
    return ModelFile(
        "sentiment", FEATURE_SCHEMA, metadata, {**voice_arrays, "idf": tf_idf.idf, **graphs}
    )


def load_bundled_voice_arrays() -> Arrays:
    arrays = load_model(BUNDLED_MODEL_PATH, "sentiment", FEATURE_SCHEMA, lambda model: model.arrays)
    return {name: array for name, array in arrays.items() if name.startswith("voice.")}


def _fit_dialog_model(calls: Sequence[Sequence[AnnotatedExchange]], seed: int) -> Any:
    """Fit an annoyance classifier that is monotonic: rising with errors, falling with silence."""
    features = [
        history.dialogic_features + history.error_features
        for call in calls
        for history in iter_histories(turn.exchange for turn in call)
    ]
    model = HistGradientBoostingClassifier(
        learning_rate=0.2,
        max_iter=100,
        max_leaf_nodes=8,
        class_weight={0: 1, 1: _ANNOYED_CLASS_WEIGHT},
        monotonic_cst=[-1 if "silence" in name else 1 for name in FEATURE_SCHEMA["dialog"]],
        early_stopping=False,
        random_state=seed,
    )
    labels = [int(turn.annoyed) for call in calls for turn in call]
    return model.fit(np.array(features, np.float32), labels)
