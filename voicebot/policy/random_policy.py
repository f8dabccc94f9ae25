"""The random baseline, which measures what the action mask achieves alone."""

from random import Random
from typing import Any

from voicebot.dialog.decision import Decision, Situation
from voicebot.policy.feature_space import FeatureSpace


class RandomPolicy:
    """Samples an allowed action uniformly, with a seed derived from the call so far."""

    def __init__(self, feature_space: FeatureSpace) -> None:
        self._feature_space = feature_space

    def decide(self, situation: Situation, memory: Any) -> Decision:
        context = self._feature_space.encode_context(situation)
        rng = Random(f"{memory} {situation.exchange.text}".encode() + context.tobytes())
        allowed = situation.allowed
        return Decision(rng.choice(allowed), dict.fromkeys(allowed, 1 / len(allowed)), rng.random())
