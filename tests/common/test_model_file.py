import pickle
from dataclasses import replace

import numpy as np
import pytest

from voicebot.common import model_file
from voicebot.common.errors import InputError
from voicebot.common.model_file import ModelFile
from voicebot.estimators import iq, sentiment

BUNDLED_MODEL = ModelFile.load(iq.BUNDLED_MODEL_PATH, "iq", iq.FEATURE_SCHEMA)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            replace(BUNDLED_MODEL, feature_schema={"interaction": iq.IQ_PARAMETERS[::-1]}),
            "other interaction",
        ),
        (replace(BUNDLED_MODEL, kind="sentiment"), "is a model of sentiment, not of iq"),
        (replace(BUNDLED_MODEL, arrays={"iq": np.arange(99, dtype=np.uint8)}), "is damaged"),
        (replace(BUNDLED_MODEL, arrays={}), "is damaged"),
    ],
)
def test_load_model_rejects_incompatible_model(tmp_path, model, message):
    model.save(tmp_path / "model")
    with pytest.raises(InputError, match=f"{message}.*`voicebot train iq`"):
        iq.IqEstimator.load(tmp_path / "model")


@pytest.mark.parametrize(
    "data", [b"", pickle.dumps({}), sentiment.BUNDLED_MODEL_PATH.read_bytes()[:-99]], ids=len
)
def test_load_model_rejects_invalid_file(tmp_path, data):
    (tmp_path / "model").write_bytes(data)
    with pytest.raises(InputError, match="is damaged, or is not a valid sentiment model"):
        sentiment.SentimentDetector.load(tmp_path / "model")


def test_load_model_rejects_missing_file_and_newer_format(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="There is no iq model"):
        iq.IqEstimator.load(tmp_path / "model")
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", 2)
        BUNDLED_MODEL.save(tmp_path / "model")
    with pytest.raises(InputError, match="has format 2"):
        iq.IqEstimator.load(tmp_path / "model")
