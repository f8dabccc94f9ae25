"""The training recipe of the N-best rescorer.

Labels are rule-based: a candidate is correct if the NLU gives it the same meaning as the reference
text.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import pad_sequence

from voicebot.asr.moonshine.recognizer import MoonshineRecognitionModel
from voicebot.asr.recognition import Expectation
from voicebot.asr.rescoring import RescoringFeatures
from voicebot.common.atomic import write_atomically
from voicebot.common.errors import InputError
from voicebot.common.progress import track_progress
from voicebot.domains.bus.biasing import build_biasing_context
from voicebot.training.rescorer.cases import build_nlu_parsers
from voicebot.training.rescorer.examples import generate_training_examples

_HIDDEN_SIZE = 16
_WEIGHT_DECAY = 3.0  # on the summed loss
_MAX_SEARCHED_CANDIDATES = 4


@dataclass(frozen=True)
class LabeledSpan:
    features: NDArray[np.float32]
    labels: list[bool]


def label_spans(
    features: RescoringFeatures, biasing_context: Expectation, reference_text: str
) -> list[LabeledSpan]:
    """Label each candidate by whether it gives the reference meaning, with other spans correct."""
    reference_meaning = biasing_context.meaning(reference_text)
    groups = [list(group) for group in features.candidate_groups]

    def is_correct(indices: Sequence[int]) -> bool:
        candidates = [group[index] for group, index in zip(groups, indices, strict=True)]
        text = features.build_text(candidates)
        return bool(reference_text) and biasing_context.meaning(text) == reference_meaning

    search_limit = _MAX_SEARCHED_CANDIDATES if len(groups) > 2 else None
    combinations = product(*(range(len(group))[:search_limit] for group in groups))
    correct_indices = next(filter(is_correct, combinations), None)
    matrices = list(features.iter_feature_matrices())
    if correct_indices is None:  # Attribute the error to the span with the lowest decoder score.
        scores = [next(iter(group.values())) for group in features.candidate_groups]
        matrix = matrices[int(np.argmin([score.words_log_probability for score in scores]))]
        return [LabeledSpan(matrix, [False] * len(matrix))]
    spans = []
    for span_index, matrix in enumerate(matrices):
        before, after = correct_indices[:span_index], correct_indices[span_index + 1 :]
        labels = [is_correct((*before, index, *after)) for index in range(len(matrix))]
        spans.append(LabeledSpan(matrix, labels))
    return spans


def train_rescorer(spans: Sequence[LabeledSpan]) -> dict[str, NDArray[np.float32]]:
    """Return weights that maximize the likelihood of the correct candidates.

    A span without a correct candidate targets the null candidate, whose score is fixed at 0.
    """
    torch.manual_seed(0)
    features = torch.cat([torch.from_numpy(span.features) for span in spans])
    candidate_counts = torch.tensor([len(span.labels) for span in spans])
    is_present = torch.arange(int(candidate_counts.max())) < candidate_counts[:, None]
    is_correct = pad_sequence(
        [torch.tensor([not any(span.labels), *span.labels]) for span in spans], True
    )
    feature_count = features.shape[1]
    shapes = {
        "hidden": (feature_count, _HIDDEN_SIZE),
        "bias": (_HIDDEN_SIZE,),
        "output": (_HIDDEN_SIZE,),
        "direct": (feature_count,),
    }
    weights = {name: (0.2 * torch.randn(shape)).requires_grad_() for name, shape in shapes.items()}
    optimizer = torch.optim.LBFGS(weights.values(), max_iter=400, line_search_fn="strong_wolfe")

    def compute_loss() -> torch.Tensor:
        optimizer.zero_grad()
        flat_scores = (
            torch.tanh(features @ weights["hidden"] + weights["bias"]) @ weights["output"]
            + features @ weights["direct"]
        )
        scores = torch.full(is_present.shape, -1e4).masked_scatter(is_present, flat_scores)
        log_probabilities = torch.nn.functional.pad(scores, (1, 0)).log_softmax(1)
        loss = -log_probabilities.masked_fill(~is_correct, -1e4).logsumexp(1).sum()
        loss += _WEIGHT_DECAY * (
            weights["hidden"].square().sum() + 0.1 * weights["output"].square().sum()
        )
        loss += 0.1 * _WEIGHT_DECAY * weights["direct"].square().sum()
        loss.backward()
        return loss

    optimizer.step(compute_loss)
    return {name: tensor.detach().numpy() for name, tensor in weights.items()}


def save_weights(weights: dict[str, NDArray[np.float32]], path: Path) -> None:
    write_atomically(path, safetensors.numpy.save(weights, {"format": "1"}))


def collect_labeled_spans(
    city_directory: Path, calls_directory: Path, cache_directory: Path, limit: int | None = None
) -> list[LabeledSpan]:
    """Recognize the output of `generate_training_examples`, and label the candidate spans."""
    parsers = build_nlu_parsers(city_directory)
    examples = list(
        generate_training_examples(city_directory, calls_directory, cache_directory, limit)
    )
    recognizer = MoonshineRecognitionModel().create_stream()
    spans = []
    for case, samples in track_progress(examples, "Recognizing"):
        biasing_context = build_biasing_context(parsers[case.feed], case.expected_slot)
        recognizer.begin(biasing_context)
        if features := recognizer.extract_rescoring_features(samples):
            spans += label_spans(features, biasing_context, case.text)
    if not spans:
        raise InputError(
            f"None of {len(examples)} examples was transcribed. Pass a higher --limit."
        )
    return spans
