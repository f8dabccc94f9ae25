"""The belief state of one slot, and its update rules."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, Self, TypeVar

Value = TypeVar("Value", bound=Hashable)

# A slot whose values have a lower total probability counts as empty.
MIN_SLOT_PROBABILITY = 0.2
# A value with at least this fraction of the top probability is tied with the top value.
MIN_TIE_RATIO = 0.7
# A confirmed value loses its confirmation if its probability falls below this.
MIN_CONFIRMED_PROBABILITY = 0.85
# Scales the odds of a denied value, so that only typed or repeated confident input restores it.
DENIED_ODDS_FACTOR = 0.01
# Scales the odds of a value after an implicit confirmation to which the caller did not object.
IMPLICIT_CONFIRM_ODDS_FACTOR = 3.0
# Low enough that a disputed slot is confirmed before a query uses it.
MAX_DISPUTED_CONFIDENCE = 0.45


@dataclass(frozen=True)
class Belief(Generic[Value]):
    """An immutable probability distribution over the values of one slot."""

    ranked_values: tuple[tuple[Value, float], ...] = ()
    denied_values: frozenset[Value] = frozenset()
    is_confirmed: bool = False
    needs_confirmation: bool = False  # no query may use the value until the caller confirms it

    @cached_property
    def value(self) -> Value | None:
        total = sum(p for _, p in self.ranked_values)
        return self.ranked_values[0][0] if total >= MIN_SLOT_PROBABILITY else None

    @property
    def confidence(self) -> float:
        return 0.0 if self.value is None else self.ranked_values[0][1]

    @cached_property
    def tied_values(self) -> tuple[Value, ...]:
        """Return the values that tie for the top probability, or () if there is no tie."""
        threshold = MIN_TIE_RATIO * self.confidence
        tied = tuple(value for value, p in self.ranked_values if p >= threshold)
        return tied if len(tied) > 1 and self.value is not None else ()

    def apply_evidence(self, evidence: Mapping[Value, float]) -> Self:
        """Return the belief updated with `evidence` by the focus rule.

        New evidence counts in full, and the prior is scaled to the remaining probability mass.
        """
        scaled_evidence = _scale_odds(evidence, self.denied_values, DENIED_ODDS_FACTOR)
        residual = max(0.0, 1 - sum(scaled_evidence.values()))
        weights = {value: p * residual for value, p in self.ranked_values}
        for value, p in scaled_evidence.items():
            weights[value] = weights.get(value, 0.0) + p
        updated = self._replace_weights(weights)
        is_stable = updated.value == self.value and updated.confidence >= MIN_CONFIRMED_PROBABILITY
        return replace(
            updated,
            is_confirmed=self.is_confirmed and is_stable,
            needs_confirmation=self.needs_confirmation and updated.value not in evidence,
        )

    def confirm_value(self) -> Self:
        if self.value is None:
            return self
        return replace(
            self, ranked_values=((self.value, 1.0),), is_confirmed=True, needs_confirmation=False
        )

    def require_confirmation(self) -> Self:
        return replace(self, is_confirmed=False, needs_confirmation=self.value is not None)

    def confirm_implicitly(self) -> Self:
        if self.value is None:
            return self
        return self._replace_weights(
            _scale_odds(dict(self.ranked_values), {self.value}, IMPLICIT_CONFIRM_ODDS_FACTOR)
        )

    def cap_confidence(self, max_confidence: float) -> Self:
        """Return the belief unconfirmed and scaled to `max_confidence`, if it exceeds that."""
        if self.confidence <= max_confidence:
            return replace(self, needs_confirmation=False)
        capped = self._replace_weights(
            {value: p * max_confidence / self.confidence for value, p in self.ranked_values}
        )
        return replace(capped, is_confirmed=False, needs_confirmation=False)

    def deny_values(self, values: Iterable[Value]) -> Self:
        denied = self.denied_values | set(values)
        updated = self._replace_weights(_scale_odds(dict(self.ranked_values), denied, 0.0))
        still_confirmed = self.is_confirmed and updated.value == self.value
        return replace(updated, denied_values=denied, is_confirmed=still_confirmed)

    def clear_value(self) -> Self:
        return replace(self, ranked_values=(), is_confirmed=False, needs_confirmation=False)

    def _replace_weights(self, weights: Mapping[Value, float]) -> Self:
        entries = [(value, min(p, 1.0)) for value, p in weights.items() if p > 1e-4]
        ranked = sorted(entries, key=lambda entry: -entry[1])
        return replace(self, ranked_values=tuple(ranked))


def _scale_odds(
    weights: Mapping[Value, float], selected_values: frozenset[Value] | set[Value], factor: float
) -> dict[Value, float]:
    """Return `weights` with the odds of `selected_values` multiplied by `factor`.

    This is Bayes' rule, where the unassigned probability mass stands for all other values.
    """
    total = 1 + (factor - 1) * sum(p for value, p in weights.items() if value in selected_values)
    if total < 1e-6:
        return {}
    return {
        value: p * (factor if value in selected_values else 1) / total
        for value, p in weights.items()
    }
