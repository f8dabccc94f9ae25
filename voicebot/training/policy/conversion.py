"""Conversion between the trainable `HcnNetwork` and the inference-only `HcnPolicy`."""

import numpy as np
import torch
from numpy.typing import NDArray

from voicebot.common.model_file import ModelFile
from voicebot.policy.feature_space import MISSING_INDEX, Features, FeatureSpace, find_indices
from voicebot.policy.hcn import STYLE_INDICES, HcnPolicy
from voicebot.training.policy.network import HcnNetwork

# The arrays whose first columns are the inputs. Their other columns are internal activations.
_INPUT_LAYER_WEIGHTS = ("lstm.weight_ih", "dense.weight", "value.0.weight")


def create_network(feature_space: FeatureSpace, seed: int = 0) -> HcnNetwork:
    """Return a randomly initialized network, without changing torch's global random state."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return HcnNetwork(
            input_count=len(feature_space.input_features),
            word_count=len(feature_space.vocabulary),
            style_indices=[STYLE_INDICES[action.style] for action in feature_space.actions],
        )


def convert_to_policy(network: HcnNetwork, feature_space: FeatureSpace) -> HcnPolicy:
    """Return a greedy policy with a copy of the current weights of `network`."""
    arrays = {name: tensor.numpy().copy() for name, tensor in network.state_dict().items()}
    del arrays["style_indices"]  # derived from the actions
    return HcnPolicy(ModelFile("policy", feature_space.schema, {}, arrays), feature_space)


def convert_to_network(policy: HcnPolicy) -> HcnNetwork:
    """Return a network for the whole feature space of `policy`, with its weights copied by name.

    Features and actions that were added after the policy was saved become trainable. A new
    feature starts with zero weights.
    """
    model, feature_space = policy.to_model(), policy.feature_space
    network, arrays = create_network(feature_space), dict(model.arrays)
    input_indices, action_indices = (
        find_indices(feature_space.schema[group], model.feature_schema[group])
        for group in ("input", "action")
    )
    stored_input_count = len(model.feature_schema["input"])
    for name in _INPUT_LAYER_WEIGHTS:
        input_columns, other_columns = np.hsplit(arrays[name], [stored_input_count])
        arrays[name] = np.hstack([_gather_rows(input_columns.T, input_indices).T, other_columns])
    word_indices = input_indices[: network.word_count]
    arrays["embedding.weight"] = _gather_rows(arrays["embedding.weight"].T, word_indices).T
    arrays["visible"] = _gather_rows(arrays["visible"], input_indices, default=1)
    style_indices = np.arange(network.style.out_features)
    style_indices[style_indices >= len(arrays["style.bias"])] = MISSING_INDEX
    for parameter in ("weight", "bias"):
        style_rows = _gather_rows(arrays[f"style.{parameter}"], style_indices)
        arrays[f"style.{parameter}"] = style_rows
        arrays[f"action.{parameter}"] = _gather_action_rows(
            arrays[f"action.{parameter}"], action_indices, style_rows[network.style_indices.numpy()]
        )
    tensors = {name: torch.tensor(array) for name, array in arrays.items()}
    network.load_state_dict({**tensors, "style_indices": network.style_indices})
    return network


def _gather_action_rows(
    array: Features, indices: NDArray[np.intp], style_rows: Features
) -> Features:
    """Return `array[indices]`, with rows that give each new action the others' mean logit.

    That is below the greedy action's logit, yet high enough to be explored. `style_rows` has the
    style term of each action's logit.
    """
    rows, is_new = array[indices], indices == MISSING_INDEX
    rows[is_new] = (rows + style_rows)[~is_new].mean(0) - style_rows[is_new]
    return rows


def _gather_rows(array: Features, indices: NDArray[np.intp], default: float = 0) -> Features:
    """Return `array[indices]`, with `default` in each row whose index is MISSING_INDEX."""
    rows = array[indices]
    rows[indices == MISSING_INDEX] = default
    return rows
