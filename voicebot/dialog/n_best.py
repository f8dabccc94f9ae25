"""Intent decisions over the semantic frames of an ASR N-best list."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from voicebot.dialog.frame import BaseFrame, Completeness, Intent

# An intent is acted on when it is more probable than this threshold.
LIKELY_THRESHOLD = 0.5
# Below this probability, almost any audio has a hypothesis with a slot value or an intent.
MIN_EVIDENCE_PROBABILITY = 0.15
# The prior odds for a goodbye or thanks after "Anything else?", which the recognizer lacks.
_CLOSING_PRIOR_ODDS = 2.0


@dataclass(frozen=True)
class NBestFrames:
    frames: Sequence[BaseFrame]  # best first
    probabilities: list[float]

    def select_intents(self, is_closing: bool) -> frozenset[str]:
        """Return the likely intents. Emergencies have a lower threshold, as a miss costs most."""
        candidates = {intent for frame in self.frames for intent in frame.intents}
        selected = {
            intent
            for intent in candidates
            if self._is_likely([intent in frame.intents for frame in self.frames])
        }
        if is_closing:
            selected.update(next(frame.intents for frame in self.frames if frame.is_closing))
        emergencies = [Intent.EMERGENCY in frame.intents for frame in self.frames]
        if emergencies[0] or self._sum_probabilities(emergencies) >= MIN_EVIDENCE_PROBABILITY:
            selected.add(Intent.EMERGENCY)
        return frozenset(selected)

    def is_closing(self, expects_closing: bool) -> bool:
        leading = self.frames[self._find_leading_index()]
        is_explicit = leading.is_closing and leading.intents != (Intent.NO,)
        prior_odds = _CLOSING_PRIOR_ODDS if expects_closing and is_explicit else 1.0
        return self._is_likely([frame.is_closing for frame in self.frames], prior_odds)

    def is_partial(self) -> bool:
        """Return whether most of the meaningful hypotheses have unexplained words."""
        partial = self._sum_probabilities(
            [frame.has_meaning and bool(frame.unexplained_words) for frame in self.frames]
        )
        return partial > self._sum_probabilities([frame.has_meaning for frame in self.frames]) / 2

    def _is_likely(self, mask: list[bool], prior_odds: float = 1.0) -> bool:
        """Return whether the hypotheses in `mask` are more probable than the alternatives.

        Meaningless hypotheses do not count against the leading one: "but thy" is no alternative
        to "goodbye". The probability that no hypothesis is right does count.
        """
        probability = self._sum_probabilities(mask)
        alternatives = 1 - probability
        if mask[self._find_leading_index()]:
            alternatives -= self._sum_probabilities(
                [not frame.has_meaning for frame in self.frames]
            )
        return probability >= MIN_EVIDENCE_PROBABILITY and prior_odds * probability >= alternatives

    def _find_leading_index(self) -> int:
        """Return 0, or 1 if the best hypothesis is a fragment with a close runner-up.

        The endpointer waits after an uncertain fragment, so one that ends a turn is implausible.
        """
        best = self.frames[0]
        is_fragment = not best.has_meaning and best.completeness is Completeness.INCOMPLETE
        is_close = sum(self.probabilities[1:2]) > self.probabilities[0] / 2
        return int(is_fragment and is_close)

    def _sum_probabilities(self, mask: list[bool]) -> float:
        return sum(compress(self.probabilities, mask))
