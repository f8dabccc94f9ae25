"""The training data of one finished call, whether live, recorded or simulated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from voicebot.dialog.turn import Turn
from voicebot.domains.bus.features import FEATURE_SPACE
from voicebot.domains.bus.soft_constraints import get_preferred_actions
from voicebot.policy.episodes import extract_situations
from voicebot.policy.feature_space import Features, FeatureSpace, Mask


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Arrays with one row per decision of the policy."""

    inputs: Features
    allowed: Mask
    preferred_mask: Mask  # the allowed actions that violate no soft constraint
    actions: NDArray[np.int64]
    action_probabilities: Features  # of `actions`, under the behavior policy
    rewards: Features

    @classmethod
    def from_turns(
        cls,
        turns: Sequence[Turn],
        rewards: Sequence[float],
        feature_space: FeatureSpace = FEATURE_SPACE,
    ) -> Self:
        decisions = [turn.decision for turn in turns if turn.situation]
        situations = extract_situations(turns)
        probabilities = [decision.probabilities[decision.action] for decision in decisions]
        build_mask = feature_space.build_action_mask
        return cls(
            np.stack([feature_space.encode_situation(situation) for situation in situations]),
            np.stack([build_mask(situation.allowed) for situation in situations]),
            np.stack([build_mask(get_preferred_actions(situation)) for situation in situations]),
            np.array([feature_space.action_indices[decision.action] for decision in decisions]),
            np.array(probabilities, np.float32),
            np.array(rewards, np.float32),
        )
