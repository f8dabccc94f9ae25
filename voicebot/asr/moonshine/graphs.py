"""Conversion of Moonshine's published weights to quantized ONNX graphs.

The large matrix multiplications use 8-bit integers. The decoder takes positions and an attention
mask, so that one pass can score a prefix tree of transcripts.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from voicebot.asr.moonshine.dimensions import (
    EARLY_LAYERS,
    HEAD_COUNT,
    HEAD_SIZE,
    HIDDEN_SIZE,
    LAYER_COUNT,
)

Weight = NDArray[np.float32]

_ROTARY_SIZE = 32
_MAX_POSITIONS = 2048
_MAX_QUANTIZED_WEIGHT = 63  # 7 bits: AVX2 adds pairs of products in 16 bits, which 8 would overflow
_FUSED_OP_TYPES = {
    "Gelu",
    "QuickGelu",
    "MatMulIntegerToFloat",
    "MultiHeadAttention",
    "RotaryEmbedding",
}


def read_weights(path: Path) -> dict[str, Weight]:
    """Return the weights by module name. The export's matrices take the name of their node."""
    graph = onnx.load(path).graph
    branches = (node for node in graph.node if node.op_type == "If")
    subgraphs = [graph, *(attribute.g for node in branches for attribute in node.attribute)]
    tensors = (tensor for subgraph in subgraphs for tensor in subgraph.initializer)
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in tensors}
    weights = {}
    for node in (node for subgraph in subgraphs for node in subgraph.node):
        for name in node.input:
            if name in arrays and arrays[name].size >= HIDDEN_SIZE:
                is_bias = ".bias" in name or name.startswith("onnx::Add")
                module = node.name.removeprefix("/model/decoder").rpartition("/")[0]
                weights[module.lstrip("/") + (".bias" if is_bias else "")] = arrays[name]
    return weights


class _GraphBuilder:
    """An ONNX graph builder. String inputs name values, and other inputs become constants."""

    def __init__(self, weights: dict[str, Weight]) -> None:
        self.weights = weights
        self.graph = helper.make_graph([], "moonshine", [], [])
        frequencies = 10_000.0 ** -(np.arange(0, _ROTARY_SIZE, 2) / _ROTARY_SIZE)
        angles = np.outer(np.arange(_MAX_POSITIONS), frequencies)
        self.rotary_tables = [
            self.add_constant(function(angles).astype(np.float32)) for function in (np.cos, np.sin)
        ]

    def add_input(self, name: str, element_type: int = TensorProto.FLOAT) -> str:
        self.graph.input.append(helper.make_tensor_value_info(name, element_type, None))
        return name

    def add_outputs(self, *names: str) -> None:
        for name in names:
            self.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))

    def add_constant(self, value: Any) -> str:
        name = f"constant{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def add_multi_output_node(
        self, output_count: int, op_type: str, *inputs: Any, **attributes: Any
    ) -> list[str]:
        names = [value if isinstance(value, str) else self.add_constant(value) for value in inputs]
        outputs = [f"{op_type}{len(self.graph.node)}.{index}" for index in range(output_count)]
        domain = "com.microsoft" if op_type in _FUSED_OP_TYPES else ""
        self.graph.node.append(
            helper.make_node(op_type, names, outputs, domain=domain, **attributes)
        )
        return outputs

    def add_node(self, op_type: str, *inputs: Any, **attributes: Any) -> str:
        return self.add_multi_output_node(1, op_type, *inputs, **attributes)[0]

    def add_layer_norm(self, x: str, module: str) -> str:
        return self.add_node("LayerNormalization", x, self.weights[module], epsilon=1e-5)

    def add_quantized_matmuls(self, x: str, *modules: str) -> list[str]:
        """Add an 8-bit linear layer on `x` for each of `modules`, and return the output names.

        Each row has its own scale, so that a token's result is independent of the other tokens.
        """
        peak = self.add_node("ReduceMax", self.add_node("Abs", x), axes=[-1])
        peak = self.add_node("Max", peak, np.float32(1e-9))
        scale, zero_point = np.float32(1 / 127), np.uint8(128)
        rows = self.add_node("QuantizeLinear", self.add_node("Div", x, peak), scale, zero_point)
        results = []
        for module in modules:
            matrix, scales = _quantize_matrix(self.weights[module], _MAX_QUANTIZED_WEIGHT)
            y = self.add_node("MatMulIntegerToFloat", rows, matrix, scale, scales, zero_point)
            y = self.add_node("Mul", y, peak)
            bias = self.weights.get(f"{module}.bias")
            results.append(y if bias is None else self.add_node("Add", y, bias))
        return results

    def add_linear_layer(self, x: str, module: str) -> str:
        return self.add_quantized_matmuls(x, module)[0]

    def add_sliding_windows(self, x: str, module: str, stride: int) -> str:
        """Add the im2col step of a convolution. A MatMul is much faster than an integer Conv."""
        kernel = self.weights[module]
        size = kernel.shape[-1]
        self.weights[module] = kernel.transpose(2, 1, 0).reshape(-1, len(kernel))
        frames = self.add_node("Gather", self.add_node("Shape", x), 1)
        starts = self.add_node("Range", 0, self.add_node("Sub", frames, size - 1), stride)
        index = self.add_node("Add", self.add_node("Unsqueeze", starts, [1]), np.arange(size))
        return self.add_node("Reshape", self.add_node("Gather", x, index, axis=1), [0, 0, -1])

    def add_self_attention(
        self, x: str, layer: str, positions: Any, *mask_and_past: str
    ) -> list[str]:
        """Add a self-attention block. Return its output, and the extended KV cache if given."""
        projections = (f"{layer}/self_attn/{part}_proj" for part in "qkv")
        query, key, value = self.add_quantized_matmuls(
            self.add_layer_norm(x, f"{layer}/input_layernorm"), *projections
        )
        rotary = {"interleaved": 1, "num_heads": HEAD_COUNT, "rotary_embedding_dim": _ROTARY_SIZE}
        query, key = (
            self.add_node("RotaryEmbedding", part, positions, *self.rotary_tables, **rotary)
            for part in (query, key)
        )
        inputs = (query, key, value, "", "", *mask_and_past)
        output_count = 3 if mask_and_past else 1
        attended, *present = self.add_multi_output_node(
            output_count, "MultiHeadAttention", *inputs, num_heads=HEAD_COUNT
        )
        return [
            self.add_node("Add", x, self.add_linear_layer(attended, f"{layer}/self_attn/dense")),
            *present,
        ]

    def serialize_model(self) -> bytes:
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(self.graph, opset_imports=opsets, ir_version=8)
        return bytes(model.SerializeToString())


def _quantize_matrix(matrix: Weight, max_value: int) -> tuple[NDArray[np.int8], Weight]:
    scales = np.abs(matrix).max(axis=0).clip(min=1e-9) / np.float32(max_value)
    return np.rint(matrix / scales).astype(np.int8), scales


def _add_encoder_layers(graph: _GraphBuilder) -> Iterator[str]:
    """Yield the output name of each encoder layer, adding the layers lazily."""
    encoder = graph.weights
    x = graph.add_node("Conv", graph.add_input("samples"), encoder["conv1"], strides=[64])
    x = graph.add_node("Transpose", graph.add_node("Tanh", x), perm=[0, 2, 1])
    flat = graph.add_node("Reshape", x, [1, 1, -1])
    flat = graph.add_node(
        "InstanceNormalization", flat, np.ones(1, np.float32), np.zeros(1, np.float32)
    )
    x = graph.add_node("Reshape", flat, [1, -1, HIDDEN_SIZE])
    x = graph.add_node("Mul", x, encoder["groupnorm"].ravel())
    x = graph.add_node("Add", x, encoder["groupnorm.bias"].ravel())
    x = graph.add_sliding_windows(x, "conv2", stride=3)
    x = graph.add_node("Gelu", graph.add_linear_layer(x, "conv2"))
    # conv3 stays in float32: quantizing it costs ten times the accuracy of all other layers.
    x = graph.add_sliding_windows(x, "conv3", stride=2)
    x = graph.add_node("MatMul", x, encoder["conv3"])
    x = graph.add_node("Gelu", graph.add_node("Add", x, encoder["conv3.bias"]))
    for layer in (f"layers.{index}" for index in range(LAYER_COUNT)):
        [x] = graph.add_self_attention(x, layer, [0])
        hidden = graph.add_layer_norm(x, f"{layer}/post_attention_layernorm")
        hidden = graph.add_node("Gelu", graph.add_linear_layer(hidden, f"{layer}/mlp/fc1"))
        x = graph.add_node("Add", x, graph.add_linear_layer(hidden, f"{layer}/mlp/fc2"))
        yield x


def build_early_layers_graph(encoder: dict[str, Weight]) -> bytes:
    """Return the serialized graph from samples to the hidden states of `EARLY_LAYERS`."""
    graph = _GraphBuilder(dict(encoder))
    states = list(islice(_add_encoder_layers(graph), max(EARLY_LAYERS)))
    graph.add_outputs(*(states[layer - 1] for layer in EARLY_LAYERS))
    return graph.serialize_model()


def build_encoder_graph(encoder: dict[str, Weight], decoder: dict[str, Weight]) -> bytes:
    """Return the serialized graph from samples to the cross-attention keys and values."""
    memory = [
        f"layers.{index}/encoder_attn/{part}_proj" for index in range(LAYER_COUNT) for part in "kv"
    ]
    graph = _GraphBuilder(encoder | {module: decoder[module] for module in memory})
    *_, x = _add_encoder_layers(graph)
    for y in graph.add_quantized_matmuls(graph.add_layer_norm(x, "layer_norm"), *memory):
        heads = graph.add_node("Reshape", y, [1, -1, HEAD_COUNT, HEAD_SIZE])
        graph.add_outputs(graph.add_node("Transpose", heads, perm=[0, 2, 1, 3]))
    return graph.serialize_model()


def build_decoder_graph(decoder: dict[str, Weight]) -> bytes:
    """Return the serialized graph from tokens to next-token log probabilities."""
    graph = _GraphBuilder(decoder | {"logits": decoder["embed_tokens"].T})
    tokens, positions = (
        graph.add_input(name, TensorProto.INT64) for name in ("tokens", "positions")
    )
    mask = graph.add_input("mask")
    table, scales = _quantize_matrix(graph.weights["logits"], 127)
    x = graph.add_node("Cast", graph.add_node("Gather", table.T, tokens), to=TensorProto.FLOAT)
    x = graph.add_node("Mul", x, graph.add_node("Gather", scales[:, None], tokens))
    for index in range(LAYER_COUNT):
        layer = f"layers.{index}"
        past = [graph.add_input(f"past{2 * index + part}") for part in range(2)]
        memory = [graph.add_input(f"memory{2 * index + part}") for part in range(2)]
        x, *present = graph.add_self_attention(x, layer, positions, mask, *past)
        graph.add_outputs(*present)
        query = graph.add_layer_norm(x, f"{layer}/post_attention_layernorm")
        query = graph.add_linear_layer(query, f"{layer}/encoder_attn/q_proj")
        attended = graph.add_node("MultiHeadAttention", query, *memory, num_heads=HEAD_COUNT)
        x = graph.add_node(
            "Add", x, graph.add_linear_layer(attended, f"{layer}/encoder_attn/dense")
        )
        hidden = graph.add_layer_norm(x, f"{layer}/final_layernorm")
        hidden = graph.add_linear_layer(hidden, f"{layer}/mlp/up_proj")
        hidden, gate = graph.add_multi_output_node(2, "Split", hidden, axis=-1)
        hidden = graph.add_node("Mul", hidden, graph.add_node("QuickGelu", gate, alpha=1.0))
        x = graph.add_node("Add", x, graph.add_linear_layer(hidden, f"{layer}/mlp/down_proj"))
    logits = graph.add_linear_layer(graph.add_layer_norm(x, "norm"), "logits")
    graph.add_outputs(graph.add_node("LogSoftmax", logits))
    return graph.serialize_model()


_ENCODER_FILE, _DECODER_FILE = "onnx/encoder_model.onnx", "onnx/decoder_model_merged.onnx"
# Each graph's build function and the published files whose weights it takes.
GRAPH_RECIPES: dict[str, tuple[Callable[..., bytes], list[str]]] = {
    "early": (build_early_layers_graph, [_ENCODER_FILE]),
    "encoder": (build_encoder_graph, [_ENCODER_FILE, _DECODER_FILE]),
    "decoder": (build_decoder_graph, [_DECODER_FILE]),
}
