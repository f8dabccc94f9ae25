"""User sentiment estimation from acoustic, text and dialog features."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from voicebot.common.model_file import ModelFile, load_model
from voicebot.common.paths import MODELS_DIRECTORY
from voicebot.estimators.acoustic_features import ENCODER_FEATURES, VOICE_FEATURES, AcousticFeatures
from voicebot.estimators.emotion_embedding import SpeakerBaseline
from voicebot.estimators.fusion import EarlyFusionClassifier, LateFusionClassifier
from voicebot.estimators.history import DIALOGIC_FEATURES, ERROR_FEATURES, History

BUNDLED_MODEL_PATH = MODELS_DIRECTORY / "sentiment.safetensors"
FEATURE_SCHEMA = {
    "voice": VOICE_FEATURES,
    "encoder": ENCODER_FEATURES,
    "dialog": DIALOGIC_FEATURES + ERROR_FEATURES,
}


class Label(StrEnum):
    NEGATIVE = "negative"
    NEUTRAL = "neutral"
    POSITIVE = "positive"


LABELS = tuple(Label)  # models identify a label by its index here


@dataclass(frozen=True)
class Sentiment:
    label: Label
    negative: float
    neutral: float
    positive: float
    # Contributions of the "voice", "words" and "dialog" channels to `negative`.
    channels: Mapping[str, float]

    @property
    def label_probability(self) -> float:
        return (self.negative, self.neutral, self.positive)[LABELS.index(self.label)]


class SentimentDetector:
    def __init__(self, model: ModelFile) -> None:
        self._classifier = (
            EarlyFusionClassifier(model)
            if model.metadata["method"] == "paper"
            else LateFusionClassifier(model)
        )

    @classmethod
    def load(cls, path: Path | None = None) -> "SentimentDetector":
        return load_model(path or BUNDLED_MODEL_PATH, "sentiment", FEATURE_SCHEMA, cls)

    def estimate_sentiment(
        self,
        history: History,
        acoustic_features: AcousticFeatures | None,
        baseline: SpeakerBaseline,
    ) -> tuple[Sentiment, SpeakerBaseline]:
        """Return the sentiment of `history.last_exchange`, and the baseline for the next turn."""
        if acoustic_features and not acoustic_features.duration_s:
            acoustic_features = None
        probabilities, channels, baseline = self._classifier.classify_sentiment(
            history, acoustic_features, baseline
        )
        negative, neutral, positive = probabilities
        label = LABELS[probabilities.index(max(probabilities))]
        return Sentiment(label, negative, neutral, positive, channels), baseline
