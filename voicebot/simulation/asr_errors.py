"""An ASR error model that resamples measurements of the real recognizer.

Each utterance gets the outcome and probabilities of one measurement. To reach a target error rate,
measurements are weighted by confidence alone, which preserves calibration.
"""

import csv
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import accumulate, compress
from pathlib import Path
from random import Random

from voicebot.asr.recognition import Hypothesis, Recognition, Status
from voicebot.common.atomic import write_atomically
from voicebot.common.errors import InputError
from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.common.table_output import format_csv
from voicebot.dialog.agent import make_dtmf_utterance
from voicebot.dialog.turn import NO_INPUT_UTTERANCE, Utterance
from voicebot.simulation.goals import GoalGenerator
from voicebot.simulation.utterances import UserUtterance, load_templates, sample_template

ASR_MEASUREMENTS_PATH = ASSETS_DIRECTORY / "callers" / "hearings.csv"
MAX_ERROR_RATE = 0.6
_COLUMNS = ("has_values", "outcome", "confidence", "truth", "rival")
_MAX_EXPONENTIAL_TILT = 4.0  # a larger tilt would put the weight on a few measurements


class AsrOutcome(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"  # parsed with different semantics
    LOST = "lost"  # parsed with no semantics


@dataclass(frozen=True)
class AsrMeasurement:
    has_values: bool
    outcome: AsrOutcome
    confidence: float
    reference_probability: float  # of the reference semantics, if they are not the best hypothesis
    competitor_probability: float  # of the most probable other semantics


def read_asr_measurements(path: Path = ASR_MEASUREMENTS_PATH) -> list[AsrMeasurement]:
    with path.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    return [AsrMeasurement(row[0] == "1", AsrOutcome(row[1]), *map(float, row[2:])) for row in rows]


def write_asr_measurements(measurements: Iterable[AsrMeasurement], path: Path) -> None:
    rows = [
        (
            int(measurement.has_values),
            measurement.outcome,
            f"{measurement.confidence:.3f}",
            f"{measurement.reference_probability:.3f}",
            f"{measurement.competitor_probability:.3f}",
        )
        for measurement in measurements
    ]
    write_atomically(path, format_csv(_COLUMNS, rows))


class AsrErrorModel:
    """An error model whose best hypothesis is wrong or empty with probability `error_rate`."""

    def __init__(self, goal_generator: GoalGenerator, error_rate: float) -> None:
        if not 0 <= error_rate <= MAX_ERROR_RATE:
            raise InputError(
                f"The error rate must be from 0 to {MAX_ERROR_RATE}, but is {error_rate}."
            )
        self._goal_generator = goal_generator
        measurements = read_asr_measurements()
        self._pools = {}
        for has_values in (False, True):
            pool = [
                measurement for measurement in measurements if measurement.has_values == has_values
            ]
            weights = _compute_sampling_weights(pool, error_rate)
            self._pools[has_values] = pool, list(accumulate(weights))

    def apply_errors(
        self, utterance: UserUtterance, is_typed: bool, rng: Random
    ) -> tuple[Utterance, AsrOutcome]:
        if utterance.dtmf_key:
            return make_dtmf_utterance(utterance.dtmf_key), AsrOutcome.RIGHT
        if not utterance.template:
            return NO_INPUT_UTTERANCE, AsrOutcome.RIGHT
        if is_typed:
            return Utterance(Recognition(utterance.text, 1.0, Status.SUCCESS)), AsrOutcome.RIGHT
        pool, cumulative_weights = self._pools[bool(utterance.values)]
        measurement = rng.choices(pool, cum_weights=cumulative_weights)[0]
        recognition = self._simulate_recognition(utterance, measurement, rng)
        agent_input = Utterance(recognition, played_phrase_count=utterance.played_phrase_count)
        return agent_input, measurement.outcome

    def _simulate_recognition(
        self, utterance: UserUtterance, measurement: AsrMeasurement, rng: Random
    ) -> Recognition:
        if measurement.outcome is AsrOutcome.RIGHT:
            text = utterance.text
        elif measurement.outcome is AsrOutcome.LOST:
            text = sample_template("garble", rng)
        else:
            text = self._corrupt_utterance(utterance, rng)
        alternatives = []
        if probability := measurement.reference_probability:
            alternatives.append(Hypothesis(utterance.text, probability))
        if probability := measurement.competitor_probability:
            alternatives.append(Hypothesis(self._corrupt_utterance(utterance, rng), probability))
        alternatives.sort(key=lambda hypothesis: -hypothesis.probability)
        return Recognition(text, measurement.confidence, Status.SUCCESS, tuple(alternatives))

    def _corrupt_utterance(self, utterance: UserUtterance, rng: Random) -> str:
        """Return a text whose semantics differ from those of `utterance`."""
        if utterance.values:
            slot = rng.choice(list(utterance.values))
            slot_text = self._goal_generator.sample_confusable_value(
                slot, utterance.values[slot], rng
            )
            return replace(utterance, values={**utterance.values, slot: slot_text}).text
        template_names = ["yes", "no", "help", "repeat", "later"]
        return sample_template(
            rng.choice(
                [name for name in template_names if utterance.text not in load_templates()[name]]
            ),
            rng,
        )


def _compute_sampling_weights(pool: list[AsrMeasurement], error_rate: float) -> list[float]:
    """Return weights for `pool` whose expected error rate is `error_rate`.

    Weights are exponential in the confidence, with the tilt found by bisection. The weights of
    errors are then scaled to give the exact rate.
    """
    is_error = [measurement.outcome is not AsrOutcome.RIGHT for measurement in pool]
    low, high = -_MAX_EXPONENTIAL_TILT, _MAX_EXPONENTIAL_TILT
    for _ in range(20):
        tilt = (low + high) / 2
        weights = [math.exp(-tilt * measurement.confidence) for measurement in pool]
        error_fraction = sum(compress(weights, is_error)) / sum(weights)
        low, high = (tilt, high) if error_fraction < error_rate else (low, tilt)
    scale = error_rate * (1 - error_fraction) / (error_fraction * (1 - error_rate))
    return [
        weight * scale if is_wrong else weight
        for weight, is_wrong in zip(weights, is_error, strict=True)
    ]
