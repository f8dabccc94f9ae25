"""Feature selection for the turn classifier, and the feature matrix of its training examples."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, vstack
from scipy.stats import entropy
from sklearn.preprocessing import normalize

from voicebot.domains.bus.turn_classifier import KINDS, TurnKind
from voicebot.domains.bus.turn_features import (
    TurnFeatureExtractor,
    list_ngrams,
    mask_unknown_words,
    split_words,
)
from voicebot.training.turn_classifier.embeddings import SubwordEmbeddings
from voicebot.training.turn_classifier.examples import Example
from voicebot.training.turn_classifier.templates import list_template_texts

_KINDS_WITH_NAMES = (TurnKind.REQUEST, TurnKind.CORRECTION, TurnKind.DEPARTURES, TurnKind.ROUTE)
_MIN_WORD_GROUP_COUNT = 5  # keeps callers' names and addresses out of the vocabulary
_MIN_NGRAM_GROUP_COUNT = 2
_MIN_NGRAM_COUNT = 3
_COUNT_SMOOTHING = 0.1
_MIN_SPECIFICITY = 0.15
_WORD_DROPOUT_RATE = 0.06
_MIN_SIMILARITY = 0.3
_PROJECTION_SCALE = 1.5  # relative to the n-gram block
_CHUNK_SIZE = 2000


def select_vocabulary(examples: Sequence[Example]) -> set[str]:
    """Return the words of the templates, and the frequent corpus words that are not names."""
    name_groups: dict[str, set[str]] = defaultdict(set)
    other_groups: dict[str, set[str]] = defaultdict(set)
    for example in examples:
        if example.source != "templates":
            groups = name_groups if example.kind in _KINDS_WITH_NAMES else other_groups
            for word in split_words(example.text):
                groups[word].add(example.group)
    return {word for text in list_template_texts() for word in split_words(text)} | {
        word
        for word, groups in other_groups.items()
        if len(groups) >= max(_MIN_WORD_GROUP_COUNT, len(name_groups[word]))
    }


def build_extractor(
    examples: Sequence[Example], vocabulary: set[str], embeddings: SubwordEmbeddings
) -> TurnFeatureExtractor:
    """Select the n-grams, and weight each by its order and its specificity to few kinds."""
    groups: dict[str, set[str]] = defaultdict(set)
    counts: dict[str, Counter[TurnKind]] = defaultdict(Counter)
    for example in examples:
        for ngram in list_ngrams(mask_unknown_words(split_words(example.text), vocabulary)):
            groups[ngram].add(example.group)
            counts[ngram][example.kind] += 1
    ngrams = [
        ngram
        for ngram in sorted(groups)
        if len(groups[ngram]) >= _MIN_NGRAM_GROUP_COUNT
        and counts[ngram].total() >= _MIN_NGRAM_COUNT
    ]
    kind_counts = Counter(example.kind for example in examples)
    kind_sizes = np.array([kind_counts[kind] for kind in KINDS])
    count_table = np.array([[counts[ngram].get(kind, 0) for kind in KINDS] for ngram in ngrams])
    balanced_counts = count_table * np.median(kind_sizes) / kind_sizes + _COUNT_SMOOTHING
    specificities = 1 - entropy(balanced_counts, base=len(KINDS), axis=1) + _MIN_SPECIFICITY
    ngram_magnitudes = specificities * [_get_order_weight(ngram) for ngram in ngrams]
    # The norm of an embedding grows with the rarity of its subword.
    subword_magnitudes = np.sqrt(np.linalg.norm(embeddings.vectors, axis=1))
    magnitudes = np.concatenate([ngram_magnitudes, subword_magnitudes]).astype(np.float16)
    return TurnFeatureExtractor(sorted(vocabulary), ngrams, embeddings.subwords, magnitudes)


def build_projection(vocabulary: set[str], embeddings: SubwordEmbeddings) -> csr_array:
    """Return a row per subword: its unit embedding, and its similarities to `vocabulary`.

    The similarities give an unseen word, such as "pricey", the weights of its known synonyms.
    """
    unit_vectors: NDArray[np.float32] = normalize(embeddings.vectors)
    anchors = unit_vectors[[subword in vocabulary for subword in embeddings.subwords]]
    similarities = vstack(
        [
            csr_array(np.maximum(chunk @ anchors.T - _MIN_SIMILARITY, 0))
            for chunk in np.split(unit_vectors, range(_CHUNK_SIZE, len(unit_vectors), _CHUNK_SIZE))
        ]
    )
    blocks = [csr_array(unit_vectors), normalize(similarities)]
    return _PROJECTION_SCALE * hstack(blocks, format="csr")


def build_feature_matrix(
    examples: Sequence[Example], extractor: TurnFeatureExtractor, rng: Random
) -> csr_array:
    """Return a row per example. Word dropout makes the model rely on the embeddings too."""
    rows = []
    for example in examples:
        words = split_words(example.text)
        dropout_rate = _WORD_DROPOUT_RATE if len(words) > 2 else 0
        dropped_words = [word for word in words if rng.random() < dropout_rate]
        rows.append(extractor.extract_features(words, dropped_words))
    indices, values = (np.concatenate(parts) for parts in zip(*rows, strict=True))
    offsets = np.cumsum([0, *(len(row_indices) for row_indices, _ in rows)], dtype=np.int32)
    shape = (len(rows), extractor.feature_count)
    return csr_array((values, indices.astype(np.int32), offsets), shape)


def _get_order_weight(ngram: str) -> float:
    return 0.6 if "~" in ngram else 2 / (1 + ngram.count(" "))
