"""Export of `HcnNetwork` as the weight-free ONNX graph that `HcnPolicy` runs."""

import io
import warnings
from typing import Any

import onnx
import torch

from voicebot.training.policy.network import HcnNetwork

_OPSET_VERSION = 17
_INPUT_NAMES = ["inputs", "allowed", "hidden", "cell"]
_OUTPUT_NAMES = ["log_probabilities", "values", "next_hidden", "next_cell"]
# The axes whose sizes depend on the batch or on the feature space.
_DYNAMIC_AXES = {
    "inputs": {0: "calls", 2: "inputs"},
    "allowed": {0: "calls", 2: "actions"},
    "hidden": {0: "calls"},
    "cell": {0: "calls"},
    "visible": {0: "inputs"},
    "style_indices": {0: "actions"},
    "embedding.weight": {1: "words"},
    "lstm.weight_ih": {1: "inputs_and_embedding"},
    "dense.weight": {1: "inputs_and_hidden"},
    "value.0.weight": {1: "inputs_and_hidden"},
    "action.weight": {0: "actions"},
    "action.bias": {0: "actions"},
    "style.weight": {0: "styles"},
    "style.bias": {0: "styles"},
    "log_probabilities": {0: "calls", 2: "actions"},
    "values": {0: "calls"},
    "next_hidden": {0: "calls"},
    "next_cell": {0: "calls"},
}


def export_graph() -> bytes:
    """Return the ONNX graph of one turn of a batch of calls, with every weight as an input."""
    network = HcnNetwork(input_count=7, word_count=5, style_indices=[0, 1, 1])
    hidden, cell = torch.zeros(2, 2, network.lstm.hidden_size)
    example = torch.zeros(2, 1, 7), torch.ones(2, 1, 3, dtype=torch.bool), (hidden, cell)
    buffer: Any = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but its successor requires onnxscript.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            example,
            buffer,
            dynamo=False,
            export_params=False,
            do_constant_folding=False,
            opset_version=_OPSET_VERSION,
            input_names=[*_INPUT_NAMES, *network.state_dict()],
            output_names=_OUTPUT_NAMES,
            dynamic_axes=_DYNAMIC_AXES,
        )
    model = onnx.load_from_string(buffer.getvalue())
    onnx.checker.check_model(model)
    return bytes(model.SerializeToString())
