"""A vectorized simulator of dialogs that collect three entities and then give a result."""

import numpy as np
from numpy.typing import NDArray

ENTITY_COUNT = 3  # actions 0 to 2 ask for them
GIVE_SCHEDULE, GIVE_NO_RESULT = 3, 4
ACTION_COUNT = 5
FEATURE_COUNT = ENTITY_COUNT + ACTION_COUNT
MAX_TURNS = 15
NOISE_PROBABILITY = 0.1
# Assumed. The paper has uncovered places, but does not say how many.
UNCOVERED_PROBABILITY = 0.2
# Assumed to be independent per turn. The paper reports this fraction in its sampled turns.
INTERRUPTION_PROBABILITY = 0.075

RANDOM_DRAW_COUNT = 4 + MAX_TURNS  # uniform samples that determine one user's behavior

BoolArray = NDArray[np.bool_]
IntArray = NDArray[np.int64]


class DialogBatch:
    """A batch of dialogs, one per row of `draws`, which may have any leading axes."""

    def __init__(self, draws: NDArray[np.float32]) -> None:
        is_initial_entity = (draws[..., 0, None] * ENTITY_COUNT).astype(int) == np.arange(
            ENTITY_COUNT
        )
        self._is_uncovered = draws[..., 1:3] < UNCOVERED_PROBABILITY
        self._is_recognized = draws[..., 3:] >= NOISE_PROBABILITY
        self._last_action_one_hot = np.zeros((*draws.shape[:-1], ACTION_COUNT), bool)
        self._turn_index = 0
        self.is_entity_known: BoolArray = is_initial_entity & self._is_recognized[..., :1]
        self.is_running: BoolArray = np.ones(draws.shape[:-1], bool)
        self.success: BoolArray = np.zeros_like(self.is_running)
        self.turn_counts: IntArray = np.zeros(self.is_running.shape, int)

    def build_features(self) -> NDArray[np.float32]:
        """Return the known-entity flags and the one-hot previous action."""
        return np.concatenate(
            [self.is_entity_known, self._last_action_one_hot], axis=-1, dtype=np.float32
        )

    def build_action_mask(self) -> BoolArray:
        """Return the mask: GIVE_NO_RESULT for a known uncovered place, else GIVE_SCHEDULE."""
        is_uncovered = self.is_entity_known[..., :2] & self._is_uncovered
        mask = np.ones_like(self._last_action_one_hot)
        mask[..., GIVE_NO_RESULT] = is_uncovered[..., 0] | is_uncovered[..., 1]
        mask[..., GIVE_SCHEDULE] = ~mask[..., GIVE_NO_RESULT]
        return mask

    def apply_actions(self, actions: IntArray) -> None:
        """Advance one turn. A result ends a dialog, with success if all entities are known."""
        self._turn_index += 1
        self.turn_counts += self.is_running
        is_result = actions >= ENTITY_COUNT
        self.success |= self.is_running & is_result & self.is_entity_known.all(axis=-1)
        self.is_running &= ~is_result & (self._turn_index < MAX_TURNS)
        self._last_action_one_hot = actions[..., None] == np.arange(ACTION_COUNT)
        is_answered = (
            self._last_action_one_hot[..., :ENTITY_COUNT]
            & self._is_recognized[..., self._turn_index, None]
        )
        self.is_entity_known = self.is_entity_known | is_answered
