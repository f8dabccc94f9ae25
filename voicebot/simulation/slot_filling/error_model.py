"""A semantic error model, which converts a user act into a scored N-best list."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from rapidfuzz.distance import Levenshtein

from voicebot.domains.venue.ontology import DONTCARE, NAME_SLOT, Domain
from voicebot.simulation.slot_filling.acts import (
    NULL,
    USER_ACT_TYPES,
    Act,
    Hypotheses,
    make_slot_act,
)

_ACT_TYPE_ERROR_PROBABILITY = 0.2
_SLOT_ERROR_PROBABILITY = 0.3  # the remaining errors change one value
_NEIGHBOR_COUNT = 6
_WEIGHT_SMOOTHING = 0.15
_MAX_ATTEMPTS = 25


@dataclass(frozen=True)
class _NBestDistribution:
    """The weights of N-best lengths 1 to 5, and the confidence distribution at ranks 1 to 6."""

    length_weights: tuple[float, ...]
    means: tuple[float, ...]
    variances: tuple[float, ...]


@dataclass(frozen=True)
class _ErrorParameters:
    top_correct: _NBestDistribution
    top_incorrect: _NBestDistribution
    true_rank_weights: tuple[float, ...]  # the weights of ranks 2 to 5, when the top is wrong


# PyDial's tables for its benchmark environments 3 and 6, by error rate.
_PARAMETERS_BY_ERROR_RATE = {
    0.15: _ErrorParameters(
        _NBestDistribution(
            (0.264, 0.215, 0.138, 0.099, 0.080),
            (0.871, 0.103, 0.045, 0.032, 0.027, 0.049),
            (0.029, 0.010, 0.002, 0.001, 0, 0.001),
        ),
        _NBestDistribution(
            (0.300, 0.068, 0.085, 0.072, 0.079),
            (0.757, 0.179, 0.077, 0.048, 0.037, 0.065),
            (0.052, 0.014, 0.003, 0.001, 0, 0.002),
        ),
        (0.179, 0.063, 0.027, 0.017),
    ),
    0.30: _ErrorParameters(
        _NBestDistribution(
            (0.147, 0.430, 0.212, 0.147, 0.048),
            (0.905, 0.101, 0.017, 0.008, 0.005, 0.010),
            (0.016, 0.013, 0.002, 0.001, 0, 0.001),
        ),
        _NBestDistribution(
            (0.351, 0.388, 0.158, 0.071, 0.020),
            (0.871, 0.164, 0.065, 0.043, 0.030, 0.054),
            (0.029, 0.020, 0.005, 0.002, 0.001, 0.003),
        ),
        (0.116, 0.027, 0.007, 0.002),
    ),
}


class _ConfusionSampler:
    """A sampler of a word's nearest neighbors by edit distance."""

    def __init__(self, words: Sequence[str], rng: Random) -> None:
        self._words, self._rng = rng.sample(words, len(words)), rng  # shuffled, to break ties
        self._neighbor_cache: dict[str, tuple[list[str], list[float]]] = {}

    def sample_neighbor(self, word: str) -> str:
        if word not in self._neighbor_cache:
            distances = {
                other: Levenshtein.distance(word, other) for other in self._words if other != word
            }
            words = sorted(distances, key=distances.__getitem__)[:_NEIGHBOR_COUNT]
            total = sum(1 / distances[other] for other in words)
            weights = [1 / distances[other] / total + _WEIGHT_SMOOTHING for other in words]
            self._neighbor_cache[word] = words, weights
        words, weights = self._neighbor_cache[word]
        return self._rng.choices(words, weights)[0] if words else word


class ErrorModel:
    def __init__(self, domain: Domain, error_rate: float, rng: Random) -> None:
        self._domain, self._error_rate, self._rng = domain, error_rate, rng
        nearest_rate = min(_PARAMETERS_BY_ERROR_RATE, key=lambda fitted: abs(fitted - error_rate))
        self._parameters = _PARAMETERS_BY_ERROR_RATE[nearest_rate]
        self._values_by_slot = {slot: [*values, DONTCARE] for slot, values in domain.values.items()}
        self._act_type_sampler = _ConfusionSampler(USER_ACT_TYPES, rng)
        self._slot_sampler = _ConfusionSampler(
            [slot for slot in domain.requestable_slots if slot != NAME_SLOT], rng
        )
        self._value_samplers = {
            slot: _ConfusionSampler(values, rng) for slot, values in self._values_by_slot.items()
        }

    def generate_hypotheses(self, user_act: Act) -> Hypotheses:
        if not self._error_rate:
            return [(user_act, 1.0)]
        rng, parameters = self._rng, self._parameters
        is_error = rng.random() < self._error_rate
        length_weights = (
            parameters.top_incorrect if is_error else parameters.top_correct
        ).length_weights
        [length] = rng.choices(range(1, 6), length_weights)
        [true_rank] = rng.choices(range(1, 5), parameters.true_rank_weights) if is_error else [0]
        acts: list[Act] = []
        for rank in range(length):
            acts.append(
                user_act if rank == true_rank else self._sample_incorrect_act(user_act, acts)
            )
        # As in PyDial, a list without the true act has the confidences of a correct one.
        distribution = (
            parameters.top_incorrect if 0 < true_rank < length else parameters.top_correct
        )
        scores = [
            min(max(rng.gauss(mean, math.sqrt(variance)), 0.01), 0.99)
            for mean, variance in zip(distribution.means, distribution.variances, strict=True)
        ]
        total = sum(scores)
        hypotheses = [(act, score / total) for act, score in zip(acts, scores, strict=False)]
        return [*hypotheses, (NULL, sum(scores[length:]) / total)]

    def _sample_incorrect_act(self, user_act: Act, existing_acts: Sequence[Act]) -> Act:
        for _ in range(_MAX_ATTEMPTS):
            act = self._corrupt_act(user_act)
            if act != user_act and act.kind != "bye" and act not in existing_acts:
                return act
        return NULL

    def _corrupt_act(self, user_act: Act) -> Act:
        draw, items = self._rng.random(), list(user_act.items)
        if draw < _ACT_TYPE_ERROR_PROBABILITY or not items:
            return self._sample_act_of_type(self._act_type_sampler.sample_neighbor(user_act.kind))
        has_values = any(value for _, value in items)
        if draw < _ACT_TYPE_ERROR_PROBABILITY + _SLOT_ERROR_PROBABILITY or not has_values:
            for index, (slot, value) in enumerate(items):
                if slot in self._domain.requestable_slots:
                    other = self._slot_sampler.sample_neighbor(slot)
                    items[index] = other, value and self._sample_value(other)
        else:
            slot, value = items[index := self._rng.randrange(len(items))]
            if value and slot in self._value_samplers:
                items[index] = slot, self._value_samplers[slot].sample_neighbor(value)
        return Act(user_act.kind, tuple(items))

    def _sample_act_of_type(self, kind: str) -> Act:
        if kind == "request":
            return make_slot_act(kind, self._rng.choice(self._domain.requestable_slots))
        if kind in ("inform", "confirm"):
            slot = self._rng.choice(self._domain.requestable_slots)
            return make_slot_act(kind, slot, self._sample_value(slot))
        return Act(kind)

    def _sample_value(self, slot: str) -> str:
        return self._rng.choice(self._values_by_slot.get(slot, [DONTCARE]))
