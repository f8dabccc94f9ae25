"""The voice channel: a turn's emotion embedding, contrasted with the speaker's baseline.

Variation between microphones and speakers is about as large as that between calm and angry speech,
so an embedding is uninformative without a baseline.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voicebot.common.model_file import OnnxModel, Vector
from voicebot.estimators.acoustic_features import AcousticFeatures

MAX_BASELINE_TURNS = 24
# An embedding is one score per emotion (calm first), then the level and the log duration.
CALM_INDEX, LEVEL_INDEX, LOG_DURATION_INDEX = 0, -2, -1
_DB_PER_UNIT = 6

EmotionEmbeddings = NDArray[np.float64]  # one row per turn


@dataclass(frozen=True)
class SpeakerBaseline:
    """The emotion embeddings of the speaker's last MAX_BASELINE_TURNS turns."""

    emotion_embeddings: tuple[tuple[float, ...], ...] = ()


@dataclass(frozen=True, eq=False)
class Projection:
    """A linear map from acoustic features, clipped to their training range, to an embedding."""

    low: Vector
    high: Vector
    weights: Vector
    origin: Vector

    def compute_emotion_embedding(self, acoustic_features: AcousticFeatures) -> tuple[float, ...]:
        # Version 1 models use only the IS10 features, which come first.
        features = acoustic_features.feature_vector[: len(self.origin)]
        scores = self.weights @ (np.clip(features, self.low, self.high) - self.origin)
        level = acoustic_features.level_db / _DB_PER_UNIT
        return (*scores.tolist(), level, float(np.log(acoustic_features.duration_s)))


def compute_contrast_features(embeddings: EmotionEmbeddings) -> EmotionEmbeddings:
    """Return features that contrast the last row of `embeddings` with the previous rows.

    They include its offsets from their mean and calm-weighted mean, and their standard deviation.
    """
    current, previous = embeddings[-1], embeddings[:-1]
    durations_s = np.exp(previous[:, LOG_DURATION_INDEX])
    baseline_weight = durations_s.sum() / (durations_s.sum() + 1)
    turn_features = (
        *current[:LEVEL_INDEX],
        current[LOG_DURATION_INDEX],
        baseline_weight,
        1 / len(embeddings),
    )
    if not len(previous):
        return np.concatenate([turn_features, np.zeros(3 * len(current))])
    calm_weights = durations_s * np.exp(previous[:, CALM_INDEX])
    mean = durations_s @ previous / durations_s.sum()
    calm_mean = calm_weights @ previous / calm_weights.sum()
    deviation = np.sqrt(durations_s @ np.square(previous - mean) / durations_s.sum())
    offsets = baseline_weight * (current - mean), baseline_weight * (current - calm_mean)
    return np.concatenate([turn_features, *offsets, deviation])


class VoiceChannel:
    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._projection = Projection(
            low=arrays["voice.low"],
            high=arrays["voice.high"],
            weights=arrays["voice.weights"],
            origin=arrays["voice.origin"],
        )
        self._classifier = OnnxModel(arrays["voice.judge"])

    def predict_probabilities(
        self, acoustic_features: AcousticFeatures, baseline: SpeakerBaseline
    ) -> tuple[Vector, SpeakerBaseline]:
        """Return the negative, neutral and positive probabilities, and the updated baseline."""
        embedding = self._projection.compute_emotion_embedding(acoustic_features)
        embeddings = (*baseline.emotion_embeddings, embedding)
        features = compute_contrast_features(np.array(embeddings))
        probabilities = self._classifier.predict_probabilities(features)
        return probabilities, SpeakerBaseline(embeddings[-MAX_BASELINE_TURNS:])
