"""The sentiment detector of Shi and Yu (2018), section 5, trained on user-labeled calls."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from voicebot.common.errors import InputError
from voicebot.common.model_file import ModelFile, Vector
from voicebot.estimators.sentiment import FEATURE_SCHEMA, LABELS, Label
from voicebot.estimators.tfidf import TfIdf, tokenize_text
from voicebot.evaluation.estimator_metrics import Scores, compute_sentiment_scores
from voicebot.training.datasets.manifest import Recording
from voicebot.training.onnx_export import export_to_onnx
from voicebot.training.sentiment.words_channel import fit_tf_idf

FEATURE_SETS = ("acoustic", "dialogic", "textual")  # in the classifier's concatenation order
SELECTED_FEATURE_COUNT = 20
_MAX_VOCABULARY_SIZE = 1000
_LEAF_SIZES = (1, 3, 8)
_SPLIT_FRACTIONS = (0.6, 0.2, 0.2)


@dataclass(frozen=True, eq=False)
class TurnDataset:
    recordings: Sequence[Recording]
    acoustic_features: Vector  # IS10 features, one row per recording

    @property
    def labels(self) -> list[Label]:
        return [recording.label for recording in self.recordings]

    def select_speakers(self, speakers: Iterable[str]) -> "TurnDataset":
        selected_speakers = set(speakers)
        rows = [
            index
            for index, recording in enumerate(self.recordings)
            if recording.speaker in selected_speakers
        ]
        return TurnDataset([self.recordings[index] for index in rows], self.acoustic_features[rows])

    def split_by_speaker(self, seed: int) -> list["TurnDataset"]:
        """Return speaker-disjoint training, validation and test splits."""
        speakers = sorted({recording.speaker for recording in self.recordings})
        shuffled = np.random.default_rng(seed).permutation(speakers)
        held_out_count = max(1, round(_SPLIT_FRACTIONS[-1] * len(speakers)))
        return [
            self.select_speakers(part)
            for part in np.split(shuffled, [-2 * held_out_count, -held_out_count])
        ]


def validate_recordings(recordings: Sequence[Recording]) -> None:
    if len({recording.speaker for recording in recordings}) < len(_SPLIT_FRACTIONS):
        raise InputError(
            "The manifest has fewer than three speakers or calls. Label at least three: "
            "one each for training, validation and testing."
        )
    if len({recording.label for recording in recordings}) < 2:
        raise InputError(f"Every recording is {recordings[0].label}. Add some with another label.")


@dataclass(frozen=True, eq=False)
class FeatureTransformer:
    """The acoustic feature selection and the vocabulary, fitted on training turns only."""

    selected_indices: NDArray[np.int64]
    tf_idf: TfIdf

    @classmethod
    def from_turns(cls, turns: TurnDataset, seed: int) -> "FeatureTransformer":
        trees = ExtraTreesClassifier(random_state=seed).fit(
            turns.acoustic_features, _encode_labels(turns)
        )
        texts = [recording.history.last_exchange.text for recording in turns.recordings]
        selected_indices = np.argsort(-trees.feature_importances_, kind="stable")[
            :SELECTED_FEATURE_COUNT
        ]
        return cls(selected_indices, fit_tf_idf(texts, tokenize_text, _MAX_VOCABULARY_SIZE))

    def build_matrix(
        self, turns: TurnDataset, feature_sets: Sequence[str] = FEATURE_SETS
    ) -> Vector:
        histories = [recording.history for recording in turns.recordings]
        parts = {
            "acoustic": turns.acoustic_features[:, self.selected_indices],
            "dialogic": [history.dialogic_features for history in histories],
            "textual": [
                self.tf_idf.compute_unit_vector(history.last_exchange.text) for history in histories
            ],
        }
        matrix = np.hstack([np.asarray(parts[name], np.float32) for name in feature_sets])
        return matrix if matrix.size else np.zeros((len(histories), 1), np.float32)


def select_best_forest(
    transformer: FeatureTransformer,
    feature_sets: Sequence[str],
    train: TurnDataset,
    validation: TurnDataset,
    seed: int,
) -> RandomForestClassifier:
    """Fit a forest for each leaf size, and return the most accurate one on `validation`."""
    train_matrix, validation_matrix = (
        transformer.build_matrix(train, feature_sets),
        transformer.build_matrix(validation, feature_sets),
    )
    forests = [
        RandomForestClassifier(min_samples_leaf=leaf_size, random_state=seed).fit(
            train_matrix, _encode_labels(train)
        )
        for leaf_size in _LEAF_SIZES
    ]
    return max(
        forests, key=lambda forest: forest.score(validation_matrix, _encode_labels(validation))
    )


def predict_labels(forest: RandomForestClassifier, matrix: Vector) -> list[Label]:
    return [LABELS[index] for index in forest.predict(matrix)]


def fit_paper_detector(turns: TurnDataset, seed: int) -> tuple[ModelFile, Scores]:
    """Return a model fitted on all `turns`, and held-out scores.

    The scores come from a model trained on 60% of the speakers and tested on another 20%.
    """
    train, validation, test = turns.split_by_speaker(seed)
    transformer = FeatureTransformer.from_turns(train, seed)
    forest = select_best_forest(transformer, FEATURE_SETS, train, validation, seed)
    scores = compute_sentiment_scores(
        test.labels, predict_labels(forest, transformer.build_matrix(test))
    )
    transformer = FeatureTransformer.from_turns(turns, seed)
    forest.fit(transformer.build_matrix(turns), _encode_labels(turns))
    arrays = {
        "forest": export_to_onnx(forest),
        "classes": forest.classes_,
        "selected": transformer.selected_indices,
        "usual_voice": np.median(turns.acoustic_features[:, transformer.selected_indices], axis=0),
        "idf": transformer.tf_idf.idf,
    }
    metadata = {"method": "paper", "seed": seed, "vocabulary": transformer.tf_idf.vocabulary}
    return ModelFile("sentiment", FEATURE_SCHEMA, metadata, arrays), scores


def _encode_labels(turns: TurnDataset) -> list[int]:
    return [LABELS.index(label) for label in turns.labels]
