"""Model files: named ONNX graphs and arrays in a safetensors file, which cannot run code."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy
from numpy.typing import ArrayLike, NDArray

from voicebot.common.atomic import write_atomically
from voicebot.common.errors import InputError
from voicebot.common.onnx_session import create_onnx_session

FORMAT_VERSION = 1

T = TypeVar("T")
Vector = NDArray[np.float32]
FeatureSchema = Mapping[str, Sequence[str]]


class OnnxModel:
    """A scikit-learn model as ONNX, which is independent of its version and loads faster."""

    def __init__(self, serialized_graph: NDArray[np.uint8]) -> None:
        self._session = create_onnx_session(serialized_graph.tobytes())

    def predict_value(self, features: ArrayLike) -> float:
        return float(self._run_inference(features)[0].item())

    def predict_probabilities(self, features: ArrayLike) -> Vector:
        return np.asarray(self._run_inference(features)[1][0])

    def _run_inference(self, features: ArrayLike) -> Any:
        return self._session.run(None, {"X": np.asarray(features, np.float32)[None]})


@dataclass(frozen=True)
class ModelFile:
    """The contents of a model file: a JSON header and named arrays."""

    kind: str  # "sentiment" or "iq", as named by `voicebot train`
    feature_schema: FeatureSchema  # the names of the features, by group
    metadata: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]]

    def save(self, path: Path) -> None:
        header = {
            "format": FORMAT_VERSION,
            "kind": self.kind,
            "layout": self.feature_schema,
            "details": self.metadata,
        }
        data = safetensors.numpy.save(dict(self.arrays), {"voicebot": json.dumps(header)})
        write_atomically(path, data)

    @classmethod
    def load(cls, path: Path, kind: str, feature_schema: FeatureSchema) -> "ModelFile":
        return load_model(path, kind, feature_schema, lambda model: model)


def load_model(
    path: Path, kind: str, feature_schema: FeatureSchema, build: Callable[[ModelFile], T]
) -> T:
    """Return `build(model_file)`, after checking the file's `kind` and `feature_schema`."""
    remedy = f"Create one with `voicebot train {kind}`."
    if not path.is_file():
        raise InputError(f"There is no {kind} model at {path}. {remedy}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["voicebot"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if mismatch := _describe_header_mismatch(header, kind, feature_schema):
            raise InputError(f"{path} {mismatch}. {remedy}")
        return build(ModelFile(kind, header["layout"], header["details"], arrays))
    except InputError:
        raise
    except Exception as error:  # ONNX Runtime's errors have no more specific base class.
        raise InputError(f"{path} is damaged, or is not a valid {kind} model. {remedy}") from error


def _describe_header_mismatch(
    header: Mapping[str, Any], kind: str, feature_schema: FeatureSchema
) -> str | None:
    if header["format"] != FORMAT_VERSION:
        return f"has format {header['format']}, and this version of voicebot reads {FORMAT_VERSION}"
    if header["kind"] != kind:
        return f"is a model of {header['kind']}, not of {kind}"
    for group, names in feature_schema.items():
        # A model may use a subset of the feature groups.
        if list(header["layout"].get(group, names)) != list(names):
            return f"was trained on other {group} features than this version of voicebot computes"
    return None
