"""The recipe of the turn classifier: a linear SVM with temperature scaling."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.sparse import hstack
from scipy.special import log_softmax
from sklearn.svm import LinearSVC

from voicebot.common.errors import InputError
from voicebot.common.model_file import ModelFile
from voicebot.domains.bus.turn_classifier import FEATURE_SCHEMA, KINDS, MODEL_KIND, TurnClassifier
from voicebot.training.turn_classifier import corpora, features
from voicebot.training.turn_classifier.embeddings import SubwordEmbeddings
from voicebot.training.turn_classifier.examples import Example
from voicebot.training.turn_classifier.scoring import score_classifier
from voicebot.training.turn_classifier.templates import generate_examples

_SVM_C = 0.3
_SVM_TOLERANCE = 0.3
_TEMPERATURE_BOUNDS = (0.05, 10.0)


def collect_examples(letsgo_path: Path, sgd_directory: Path, seed: int) -> list[Example]:
    letsgo_examples = corpora.list_letsgo_examples(corpora.read_letsgo_transcripts(letsgo_path))
    if not letsgo_examples:
        raise InputError(
            f"{letsgo_path} has none of the ids in {corpora.LETSGO_LABELS_PATH}. "
            "Pass the Let's Go transcripts of 2008 and 2009."
        )
    sgd_examples = corpora.read_sgd_examples(sgd_directory)
    return [*letsgo_examples, *sgd_examples, *generate_examples(Random(seed))]


def train_classifier(
    examples: Sequence[Example], embeddings: SubwordEmbeddings, seed: int
) -> ModelFile:
    """Fit the temperature on the validation examples, then the weights on all examples.

    `metadata["validation"]` has the scores of the first fit, which excludes those examples.
    """
    training = [example for example in examples if not example.is_validation]
    validation = [example for example in examples if example.is_validation]
    first_model = fit_model(training, embeddings, seed)
    temperature = fit_temperature(TurnClassifier(first_model), validation)
    classifier = TurnClassifier(apply_temperature(first_model, temperature))
    metadata = {
        "seed": seed,
        "examples": len(examples),
        "temperature": temperature,
        "validation": score_classifier(classifier, validation),
    }
    model = apply_temperature(fit_model(examples, embeddings, seed), temperature)
    return replace(model, metadata=metadata)


def fit_model(examples: Sequence[Example], embeddings: SubwordEmbeddings, seed: int) -> ModelFile:
    """Return an uncalibrated model, with the embeddings folded into a weight row per subword."""
    vocabulary = features.select_vocabulary(examples)
    extractor = features.build_extractor(examples, vocabulary, embeddings)
    projection = features.build_projection(vocabulary, embeddings)
    matrix = features.build_feature_matrix(examples, extractor, Random(seed))
    ngram_count = extractor.ngram_count
    svm = LinearSVC(C=_SVM_C, tol=_SVM_TOLERANCE, dual=True, random_state=seed).fit(
        hstack([matrix[:, :ngram_count], matrix[:, ngram_count:] @ projection]),
        [KINDS.index(example.kind) for example in examples],
        [example.weight for example in examples],
    )
    ngram_weights, projection_weights = np.split(svm.coef_.T, [ngram_count])
    weights = np.vstack([ngram_weights, projection @ projection_weights])
    arrays = {
        **extractor.to_arrays(),
        "weights": np.ascontiguousarray(weights, np.float16),
        "biases": svm.intercept_.astype(np.float32),
    }
    return ModelFile(MODEL_KIND, FEATURE_SCHEMA, {}, arrays)


def fit_temperature(classifier: TurnClassifier, examples: Sequence[Example]) -> float:
    """Return the divisor of the logits that minimizes the log loss on `examples`."""
    logits = np.array([classifier.compute_logits(example.text) for example in examples])
    targets = np.arange(len(examples)), [KINDS.index(example.kind) for example in examples]
    result = minimize_scalar(
        lambda temperature: -log_softmax(logits / temperature, axis=1)[targets].mean(),
        bounds=_TEMPERATURE_BOUNDS,
    )
    return round(float(result.x), 3)


def apply_temperature(model: ModelFile, temperature: float) -> ModelFile:
    scaled_arrays = {name: model.arrays[name] / temperature for name in ("weights", "biases")}
    return replace(model, arrays={**model.arrays, **scaled_arrays})
