"""Sentiment classifiers over voice, text and dialog features: late and early fusion."""

import math
from collections.abc import Mapping

import numpy as np

from voicebot.common.model_file import ModelFile, OnnxModel
from voicebot.estimators.acoustic_features import AcousticFeatures
from voicebot.estimators.emotion_embedding import SpeakerBaseline, VoiceChannel
from voicebot.estimators.history import History
from voicebot.estimators.tfidf import TfIdf

# The negative, neutral and positive probabilities; each channel's contribution to the negative
# probability; and the updated baseline.
FusionResult = tuple[list[float], Mapping[str, float], SpeakerBaseline]

_NEUTRAL_PROBABILITIES = [0.0, 1.0, 0.0]
_MAX_PROBABILITY = 0.999
# Prior correction: half of the acted training turns are emotional. Fewer real turns are, and a
# false positive costs more.
_VOICE_PRIOR = np.array([0.6, 1.0, 0.7])


class LateFusionClassifier:
    """A noisy-OR combination of one separately trained model per channel.

    Speakers may express sentiment in only one channel. Each channel can therefore raise the
    negative probability, and none can lower it.
    """

    def __init__(self, model: ModelFile) -> None:
        self._voice_channel = VoiceChannel(model.arrays)
        self._tf_idf = TfIdf(model.metadata["vocabulary"], model.arrays["idf"])
        self._text_model = OnnxModel(model.arrays["words"])
        self._dialog_model = OnnxModel(model.arrays["dialog"])

    def classify_sentiment(
        self,
        history: History,
        acoustic_features: AcousticFeatures | None,
        baseline: SpeakerBaseline,
    ) -> FusionResult:
        voice_scores = text_scores = _NEUTRAL_PROBABILITIES
        if acoustic_features:
            scores, baseline = self._voice_channel.predict_probabilities(
                acoustic_features, baseline
            )
            voice_scores = (scores * _VOICE_PRIOR / (scores @ _VOICE_PRIOR)).tolist()
        if history.last_exchange.text:
            text_scores = self._text_model.predict_probabilities(
                self._tf_idf.compute_vector(history.last_exchange.text)
            ).tolist()
        _, dialog_score = self._dialog_model.predict_probabilities(
            history.dialogic_features + history.error_features
        )
        negative_scores = {
            "voice": voice_scores[0],
            "words": text_scores[0],
            "dialog": float(dialog_score),
        }
        weights = {
            name: -math.log1p(-min(p, _MAX_PROBABILITY)) for name, p in negative_scores.items()
        }
        total_weight = max(sum(weights.values()), 1e-12)
        negative = -math.expm1(-total_weight)
        neutral = math.prod(p[1] / max(p[1] + p[2], 1e-12) for p in (voice_scores, text_scores))
        probabilities = [negative, (1 - negative) * neutral, (1 - negative) * (1 - neutral)]
        contributions = {name: negative * weight / total_weight for name, weight in weights.items()}
        return probabilities, contributions, baseline


class EarlyFusionClassifier:
    """The random forest of Shi and Yu, over selected IS10, dialogic and tf-idf features."""

    def __init__(self, model: ModelFile) -> None:
        self._forest = OnnxModel(model.arrays["forest"])
        self._classes = model.arrays["classes"]
        self._selected_indices = model.arrays["selected"]
        self._median_acoustic_features = model.arrays["usual_voice"]
        self._tf_idf = TfIdf(model.metadata["vocabulary"], model.arrays["idf"])

    def classify_sentiment(
        self,
        history: History,
        acoustic_features: AcousticFeatures | None,
        baseline: SpeakerBaseline,
    ) -> FusionResult:
        """Return a `FusionResult` whose channel contributions are measured by ablation."""
        channel_features = {
            "voice": acoustic_features.is10_features[self._selected_indices]
            if acoustic_features
            else self._median_acoustic_features,
            "dialog": np.array(history.dialogic_features),
            "words": self._tf_idf.compute_unit_vector(history.last_exchange.text),
        }
        neutral_features = {
            name: np.zeros_like(features) for name, features in channel_features.items()
        }
        neutral_features["voice"] = self._median_acoustic_features
        probabilities = self._predict_probabilities(channel_features)
        contributions = {}
        for name in channel_features:
            ablated_features = channel_features | {name: neutral_features[name]}
            ablated_negative = self._predict_probabilities(ablated_features)[0]
            contributions[name] = probabilities[0] - ablated_negative
        return probabilities, contributions, baseline

    def _predict_probabilities(self, channel_features: Mapping[str, np.ndarray]) -> list[float]:
        probabilities = np.zeros(len(_NEUTRAL_PROBABILITIES))
        probabilities[self._classes] = self._forest.predict_probabilities(
            np.concatenate(list(channel_features.values()))
        )
        return [float(probability) for probability in probabilities.clip(0, 1)]
