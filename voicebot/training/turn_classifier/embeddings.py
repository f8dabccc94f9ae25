"""The static subword embeddings of potion-base-8M (Minish Lab; MIT), needed only in training."""

import json
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from voicebot.common.model_cache import (
    fetch_hub_file,
    get_hub_directory,
    translate_cache_load_errors,
)

_REPO = "minishlab/potion-base-8M"
_REVISION = "bf8b056651a2c21b8d2565580b8569da283cab23"


class SubwordEmbeddings(NamedTuple):
    subwords: list[str]  # WordPiece tokens; a continuation starts with "##"
    vectors: NDArray[np.float32]


def fetch_embeddings() -> SubwordEmbeddings:
    """Return the subwords of ASCII letters, downloading the model on first use."""
    tokenizer_path = fetch_hub_file(_REPO, _REVISION, "tokenizer.json")
    vectors_path = fetch_hub_file(_REPO, _REVISION, "model.safetensors")
    with translate_cache_load_errors(get_hub_directory(_REPO)):
        indices = json.loads(tokenizer_path.read_bytes())["model"]["vocab"]
        subwords = [
            name for name in indices if name.isascii() and name.removeprefix("##").isalpha()
        ]
        vectors = load_file(vectors_path)["embeddings"][[indices[name] for name in subwords]]
    return SubwordEmbeddings(subwords, vectors)
