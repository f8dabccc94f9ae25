"""Interaction Quality (IQ) estimation, from 1 to 5 (satisfied), after Ultes et al. (2017)."""

from pathlib import Path

from voicebot.common.model_file import ModelFile, OnnxModel, load_model
from voicebot.common.paths import MODELS_DIRECTORY
from voicebot.estimators.history import IQ_PARAMETERS, History

BUNDLED_MODEL_PATH = MODELS_DIRECTORY / "iq.safetensors"
FEATURE_SCHEMA = {"interaction": IQ_PARAMETERS}
MIN_IQ, MAX_IQ = 1, 5


class IqEstimator:
    def __init__(self, model: ModelFile) -> None:
        self._onnx_model = OnnxModel(model.arrays["iq"])

    @classmethod
    def load(cls, path: Path | None = None) -> "IqEstimator":
        return load_model(path or BUNDLED_MODEL_PATH, "iq", FEATURE_SCHEMA, cls)

    def estimate_iq(self, history: History) -> int:
        if not history.exchange_count:
            return MAX_IQ
        prediction = self._onnx_model.predict_value(history.iq_parameters)
        return min(max(round(prediction), MIN_IQ), MAX_IQ)
