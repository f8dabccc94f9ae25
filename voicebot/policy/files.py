"""Loading and saving policy files."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol, runtime_checkable

import numpy as np

from voicebot.common.errors import InputError
from voicebot.common.model_file import ModelFile, load_model
from voicebot.dialog.decision import Decision, Policy
from voicebot.policy import linear
from voicebot.policy.feature_space import FeatureSpace, list_missing_features
from voicebot.policy.hcn import HcnPolicy


@runtime_checkable
class SerializablePolicy(Protocol):
    def to_model(self) -> ModelFile: ...


def load_policy_file(path: Path, feature_space: FeatureSpace) -> Policy:
    """Return the policy in `path`, with its weights matched to `feature_space` by name."""

    def build_policy(model: ModelFile) -> Policy:
        if missing_features := list_missing_features(model.feature_schema, feature_space):
            raise InputError(
                f'The policy {path} reads the feature "{missing_features[0]}", which this version '
                "of voicebot does not compute. Train a new one with `voicebot train policy`."
            )
        for name, array in model.arrays.items():
            if not np.isfinite(array).all():
                raise ValueError(f"the array {name} contains NaN or infinity")
        if model.metadata["learner"] == linear.ALGORITHM:
            return linear.LinearPolicy(model, feature_space)
        return HcnPolicy(model, feature_space)

    return load_model(path, "policy", {}, build_policy)


def save_policy(policy: SerializablePolicy, path: Path, **metadata: Any) -> None:
    """Write `policy` to `path`, with `metadata` added to the header."""
    model = policy.to_model()
    replace(model, metadata={**model.metadata, **metadata}).save(path)


def serialize_policy(policy: Policy, decision: Decision) -> bytes | None:
    """Return the file content of the policy that made `decision`, or None if it has no weights."""
    # An online learner delegates to the policy that each call started with.
    policy = getattr(decision.memory, "policy", policy)
    if not isinstance(policy, SerializablePolicy):
        return None
    with TemporaryDirectory() as directory:
        path = Path(directory, "policy.safetensors")
        save_policy(policy, path)
        return path.read_bytes()
