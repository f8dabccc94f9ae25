"""Accuracy and calibration error of the turn classifier."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from voicebot.domains.bus.turn_classifier import TurnClassifier
from voicebot.training.turn_classifier.examples import Example

_BIN_COUNT = 10


def compute_calibration_error(confidences: Sequence[float], outcomes: Sequence[bool]) -> float:
    """Return the expected calibration error, over confidence bins of equal width."""
    residuals = np.subtract(confidences, outcomes)
    bin_sums, _ = np.histogram(confidences, _BIN_COUNT, (0, 1), weights=residuals)
    return float(np.abs(bin_sums).sum() / len(confidences))


def score_classifier(
    classifier: TurnClassifier, examples: Sequence[Example]
) -> list[dict[str, str | float]]:
    """Return a row of scores per source. Generated questions count as a source of their own."""
    confidences: dict[str, list[float]] = defaultdict(list)
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for example in examples:
        kind, confidence = next(iter(classifier.classify_text(example.text).items()))
        is_generated_question = example.source == "templates" and example.kind.answer_kind
        source = "question templates" if is_generated_question else example.source
        confidences[source].append(confidence)
        outcomes[source].append(kind is example.kind)
    return [
        {
            "source": source,
            "examples": len(outcomes[source]),
            "accuracy": round(float(np.mean(outcomes[source])), 3),
            "calibration_error": round(compute_calibration_error(values, outcomes[source]), 3),
        }
        for source, values in sorted(confidences.items())
    ]
