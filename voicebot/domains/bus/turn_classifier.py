"""A calibrated linear classifier of what a turn or a clause does, without dialog context."""

from enum import StrEnum
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voicebot.common.model_file import ModelFile, load_model
from voicebot.common.paths import MODELS_DIRECTORY
from voicebot.domains.bus.answer import AnswerKind
from voicebot.domains.bus.turn_features import TurnFeatureExtractor, split_words

MODEL_KIND = "turns"
MODEL_PATH = MODELS_DIRECTORY / "turns.safetensors"


class TurnKind(StrEnum):
    """The classes. A question has the value of its `AnswerKind`."""

    REQUEST = "request"  # asks for a trip, or gives a place, route, time or preference for one
    COMMAND = "command"  # help, repeat, go back, start over, hold on, next bus, next step, slower
    YES_NO = "yes_no"
    CORRECTION = "correction"  # rejects or replaces a value
    CLOSING = "closing"
    ACKNOWLEDGEMENT = "acknowledgement"  # "okay", "got it", "hello"
    COMPLAINT = "complaint"  # anger with no request
    NONE = "none"  # side talk, fragments and other topics
    DEPARTURES = "departures"
    DURATION = "duration"
    DEPARTURE_TIME = "departure_time"
    ARRIVAL_TIME = "arrival_time"
    TRANSFERS = "transfers"
    DISTANCE = "distance"
    DIRECTION = "direction"
    PLATFORM = "platform"
    FREQUENCY = "frequency"
    FARE = "fare"
    ACCESSIBILITY = "accessibility"
    BICYCLE = "bicycle"
    DELAY = "delay"
    ROUTE = "route"
    SERVICE_DAY = "service_day"
    AGENCY = "agency"
    ALERTS = "alerts"

    @property
    def answer_kind(self) -> AnswerKind | None:
        """The kind of answer that the turn asks for, or None if it is not a question."""
        return AnswerKind.__members__.get(self.name)


KINDS = tuple(TurnKind)
FEATURE_SCHEMA = {"kinds": [kind.value for kind in KINDS], "text": ["ngrams", "subwords"]}


class TurnClassifier:
    """Stateless, and so thread-safe."""

    def __init__(self, model: ModelFile) -> None:
        self._extractor = TurnFeatureExtractor.from_arrays(model.arrays)
        self._weights = model.arrays["weights"]  # a row per feature, a column per kind
        self._biases = model.arrays["biases"]
        if self._weights.shape != (self._extractor.feature_count, len(self._biases)):
            raise ValueError(f"weights has the unexpected shape {self._weights.shape}")

    @classmethod
    @cache
    def load(cls, path: Path = MODEL_PATH) -> "TurnClassifier":
        """Return the classifier at `path`, which is read once per process."""
        return load_model(path, MODEL_KIND, FEATURE_SCHEMA, cls)

    def classify_text(self, text: str) -> dict[TurnKind, float]:
        """Return the probability of every kind for the raw `text`, most probable first."""
        logits = self.compute_logits(text)
        exponentials = np.exp(logits - logits.max())
        probabilities = zip(KINDS, (exponentials / exponentials.sum()).tolist(), strict=True)
        return dict(sorted(probabilities, key=lambda item: -item[1]))

    def compute_logits(self, text: str) -> NDArray[np.float32]:
        """Return a logit for each of `KINDS`."""
        indices, values = self._extractor.extract_features(split_words(text))
        return np.asarray(values @ self._weights[indices] + self._biases)
