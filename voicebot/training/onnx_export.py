"""Export of fitted scikit-learn models as serialized ONNX graphs."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier


def export_to_onnx(model: Any) -> NDArray[np.uint8]:
    from skl2onnx import to_onnx  # Imported lazily: evaluation does not need it.

    example = np.zeros((1, model.n_features_in_), np.float32)
    options = {"zipmap": False} if is_classifier(model) else None
    # skl2onnx reads attributes of SVC that scikit-learn has deprecated.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        onnx = to_onnx(model, example, name="voicebot", options=options, target_opset=17)
    # skl2onnx emits opsets in set order. Sort them, so that the output is reproducible.
    onnx.opset_import.sort(key=lambda opset: opset.domain)
    return np.frombuffer(onnx.SerializeToString(), np.uint8)
