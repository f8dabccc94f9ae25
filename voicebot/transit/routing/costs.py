"""The penalties that a journey's cost adds to its arrival time."""

from dataclasses import dataclass

import numpy as np

from voicebot.common.settings import TimetableSettings
from voicebot.transit.arrays import FloatArray, IntArray
from voicebot.transit.preferences import Preferences
from voicebot.transit.routing.footpaths import LONG_WALK_FACTOR

WALK_STEP_PENALTY_S = 300  # per step: half of the comfortable distance, beyond that distance
DETOUR_PENALTY_S = 120  # for using a stop other than those of the requested place
FEWER_TRANSFERS_PENALTY_S = 1800


@dataclass(frozen=True)
class CostModel:
    transfer_penalty_s: int  # at least 1, so that fewer rides win a tie
    comfortable_walk_m: float
    longest_walk_m: float

    @classmethod
    def from_preferences(cls, preferences: Preferences, settings: TimetableSettings) -> "CostModel":
        min_penalty_s = FEWER_TRANSFERS_PENALTY_S if preferences.fewer_transfers else 1
        return cls(
            max(settings.transfer_penalty_s, min_penalty_s),
            settings.max_walk_m / (2 if preferences.less_walking else 1),
            settings.max_walk_m * LONG_WALK_FACTOR,
        )

    def count_walk_steps(self, street_distances_m: FloatArray) -> IntArray:
        """Return how many times each walk incurs WALK_STEP_PENALTY_S."""
        if not self.comfortable_walk_m:
            return np.zeros(len(street_distances_m), np.int64)
        distances_m = street_distances_m.clip(self.comfortable_walk_m, self.longest_walk_m)
        return np.asarray(np.ceil(2 * distances_m / self.comfortable_walk_m - 2), np.int64)
