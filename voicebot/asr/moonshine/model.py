"""The Moonshine base network: its ONNX graphs, its tokenizer, and a prefix-tree decoder."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from voicebot.asr.moonshine.dimensions import (
    HEAD_COUNT,
    HEAD_SIZE,
    LAYER_COUNT,
)
from voicebot.asr.recognition import Abandoned
from voicebot.audio.samples import Samples
from voicebot.common.atomic import write_atomically
from voicebot.common.model_cache import (
    fetch_hub_file,
    get_hub_directory,
    get_model_directory,
    translate_cache_load_errors,
    translate_cache_write_errors,
)
from voicebot.common.onnx_session import create_onnx_session

REPO = "onnx-community/moonshine-base-ONNX"
REVISION = "b1e9b6aae3c3c7298f10c3798393fdf38e8fbbad"
GRAPH_VERSION = 1

START_TOKEN, END_TOKEN = 1, 2
_WORD_START_MARKER = "\u2581"

Tokens = tuple[int, ...]
FloatArray = NDArray[np.float32]


def get_graph_path(name: str) -> Path:
    return get_model_directory() / f"moonshine-{REVISION[:8]}-v{GRAPH_VERSION}" / f"{name}.onnx"


def _ensure_graph_file(name: str) -> Path:
    """Return the path of graph `name`, building it from the published weights on first use."""
    path = get_graph_path(name)
    if not path.is_file():
        from voicebot.asr.moonshine.graphs import GRAPH_RECIPES, read_weights

        build_graph, filenames = GRAPH_RECIPES[name]
        with translate_cache_load_errors(get_hub_directory(REPO)):
            source_paths = (fetch_hub_file(REPO, REVISION, filename) for filename in filenames)
            graph = build_graph(*map(read_weights, source_paths))
        with translate_cache_write_errors():
            write_atomically(path, graph)
    return path


def _open_inference_session(name: str) -> onnxruntime.InferenceSession:
    path = _ensure_graph_file(name)
    with translate_cache_load_errors(path.parent):
        return create_onnx_session(path, optimize_graph=False, use_memory_pattern=False)


def _run_graph(
    session: onnxruntime.InferenceSession,
    inputs: dict[str, object],
    run_options: onnxruntime.RunOptions | None,
) -> list[FloatArray]:
    """Return the session's outputs, or raise `Abandoned` once `run_options.terminate` is set."""
    try:
        return list(session.run(None, inputs, run_options))
    except Exception:  # ONNX Runtime has no specific exception for a terminated run.
        if run_options and run_options.terminate:
            raise Abandoned from None
        raise


class EarlyLayerEncoder:
    """The encoder, truncated after the last of `EARLY_LAYERS`."""

    def __init__(self) -> None:
        self._session = _open_inference_session("early")

    def compute_hidden_states(self, samples: Samples) -> FloatArray:
        """Return the states of `EARLY_LAYERS`, with shape (layer, frame, hidden unit)."""
        return np.concatenate(self._session.run(None, {"samples": samples[None, None]}))


class MoonshineModel:
    """The tokenizer and the encoder and decoder sessions. It is stateless and thread-safe."""

    def __init__(self) -> None:
        with translate_cache_load_errors(get_hub_directory(REPO)):
            tokenizer_path = fetch_hub_file(REPO, REVISION, "tokenizer.json")
            self._tokenizer = Tokenizer.from_file(str(tokenizer_path))
        self.encoder = _open_inference_session("encoder")
        self.decoder = _open_inference_session("decoder")
        self.punctuation_tokens = tuple(self._tokenizer.token_to_id(mark) for mark in ".,?!-")

    def encode_text(self, text: str) -> Tokens:
        return tuple(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def decode_tokens(self, tokens: Tokens) -> str:
        return str(self._tokenizer.decode(list(tokens))).strip()

    def is_word_start(self, token: int) -> bool:
        return bool(self._tokenizer.id_to_token(token).startswith(_WORD_START_MARKER))

    def get_case_variants(self, token: int) -> list[int]:
        piece = self._tokenizer.id_to_token(token)
        variants = map(self._tokenizer.token_to_id, {piece, piece.lower(), piece.title()})
        return sorted(variant for variant in variants if variant is not None)


class PrefixTreeDecoder:
    """A decoder that scores any token sequences for one input, evaluating a prefix once."""

    def __init__(
        self,
        model: MoonshineModel,
        samples: Samples,
        run_options: onnxruntime.RunOptions | None = None,
    ) -> None:
        self._model, self._run_options = model, run_options
        memory = _run_graph(model.encoder, {"samples": samples[None, None]}, run_options)
        self._encoder_memory = {f"memory{index}": array for index, array in enumerate(memory)}
        self._kv_cache = [np.zeros((1, HEAD_COUNT, 0, HEAD_SIZE), np.float32)] * (2 * LAYER_COUNT)
        # The positions of each prefix's tokens in the key-value cache.
        self._cache_indices: dict[Tokens, list[int]] = {}
        self._next_log_probabilities: dict[Tokens, FloatArray] = {}

    def __contains__(self, prefix: Tokens) -> bool:
        return prefix in self._next_log_probabilities

    def get_next_log_probabilities(self, prefix: Tokens) -> FloatArray:
        """Return the next-token log probabilities of `prefix`, which must have been evaluated."""
        return self._next_log_probabilities[prefix]

    def evaluate_prefixes(self, prefixes: Iterable[Tokens]) -> None:
        """Evaluate `prefixes` and all of their own prefixes in one decoder pass."""
        requested = dict.fromkeys(path[:end] for path in prefixes for end in range(len(path) + 1))
        new_prefixes = [prefix for prefix in requested if prefix not in self]
        if not new_prefixes:
            return
        cache_length = len(self._next_log_probabilities)
        mask = np.full((len(new_prefixes), cache_length + len(new_prefixes)), -1e4, np.float32)
        for row, prefix in enumerate(new_prefixes):
            ancestor_indices = self._cache_indices[prefix[:-1]] if prefix else []
            self._cache_indices[prefix] = [*ancestor_indices, cache_length + row]
            mask[row, self._cache_indices[prefix]] = 0
        last_tokens = [prefix[-1] if prefix else START_TOKEN for prefix in new_prefixes]
        inputs: dict[str, object] = {
            "tokens": np.array([last_tokens], np.int64),
            "positions": np.array([[len(prefix) for prefix in new_prefixes]], np.int64),
            "mask": mask[None, None],
            **{f"past{index}": array for index, array in enumerate(self._kv_cache)},
            **self._encoder_memory,
        }
        *self._kv_cache, scores = _run_graph(self._model.decoder, inputs, self._run_options)
        self._next_log_probabilities.update(zip(new_prefixes, scores[0], strict=True))
