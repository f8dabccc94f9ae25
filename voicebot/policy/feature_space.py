"""The features and actions of a domain, and their mapping to stored weights by name."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from voicebot.common.model_file import FeatureSchema
from voicebot.dialog.acts import DialogAction
from voicebot.dialog.decision import Situation

Features = NDArray[np.float32]
Mask = NDArray[np.bool_]

_WORD_PREFIX = "word "
MISSING_INDEX = -1


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """The inputs and outputs of a domain's learned policies.

    Policy files store the names, so a word, a context feature or an action can be added at any
    index. A name must keep its meaning.
    """

    actions: tuple[DialogAction, ...]
    vocabulary: tuple[str, ...]
    context_features: tuple[str, ...]
    encode_words: Callable[[Situation], Features]  # 0 or 1 for each word of `vocabulary`
    encode_context: Callable[[Situation], Features]  # in the order of `context_features`

    @cached_property
    def input_features(self) -> tuple[str, ...]:
        return (*(_WORD_PREFIX + word for word in self.vocabulary), *self.context_features)

    @cached_property
    def action_indices(self) -> dict[DialogAction, int]:
        return {action: index for index, action in enumerate(self.actions)}

    @property
    def schema(self) -> FeatureSchema:
        """The names in the header of a policy file."""
        return {"input": self.input_features, "action": [action.label for action in self.actions]}

    def encode_situation(self, situation: Situation) -> Features:
        """Return the value of each of `input_features`."""
        return np.concatenate([self.encode_words(situation), self.encode_context(situation)])

    def build_action_mask(self, actions: Iterable[DialogAction]) -> Mask:
        mask = np.zeros(len(self.actions), bool)
        mask[[self.action_indices[action] for action in actions]] = True
        return mask


class SchemaMapping:
    """Maps `feature_space` to the `schema` with which a policy was saved.

    A policy reads only its stored features, so a feature added since has no effect, not even on
    the normalization of the bag of words. A stored feature that has been removed reads as 0.
    """

    def __init__(self, schema: FeatureSchema, feature_space: FeatureSpace) -> None:
        self._feature_space = feature_space
        input_names, labels = schema["input"], schema["action"]
        context_names = [name for name in input_names if not name.startswith(_WORD_PREFIX)]
        self._input_indices = find_indices(input_names, feature_space.input_features)
        self._context_indices = find_indices(context_names, feature_space.context_features)
        # The stored index of each current action. Actions added since are absent.
        self.action_indices = {
            action: labels.index(action.label)
            for action in feature_space.actions
            if action.label in labels
        }
        self.input_count = len(input_names)
        self.context_count = len(context_names)
        self.action_count = len(labels)

    def encode_situation(self, situation: Situation) -> Features:
        """Return the value of each stored feature."""
        return _gather_values(self._feature_space.encode_situation(situation), self._input_indices)

    def encode_context(self, situation: Situation) -> Features:
        """Return the value of each stored context feature."""
        return _gather_values(self._feature_space.encode_context(situation), self._context_indices)

    def list_known_actions(self, situation: Situation) -> list[DialogAction]:
        """Return the allowed actions that have stored weights."""
        return [action for action in situation.allowed if action in self.action_indices]


def format_last_action_feature(label: str) -> str:
    """Return the name of the context feature that is 1 if the last action was `label`."""
    return f"after {label}"


def list_missing_features(schema: FeatureSchema, feature_space: FeatureSpace) -> list[str]:
    """Return the features of `schema` that `feature_space` lacks and that 0 cannot replace.

    0 is correct for a removed word, which is now out of vocabulary, and for the indicator of a
    removed action, which never occurs. For any other feature, it would silently change decisions.
    """
    removed_labels = set(schema["action"]) - set(feature_space.schema["action"])
    available = {*feature_space.input_features, *map(format_last_action_feature, removed_labels)}
    return [
        name
        for name in schema["input"]
        if name not in available and not name.startswith(_WORD_PREFIX)
    ]


def find_indices(names: Sequence[str], reference_names: Sequence[str]) -> NDArray[np.intp]:
    """Return the index of each of `names` in `reference_names`, or MISSING_INDEX."""
    indices = {name: index for index, name in enumerate(reference_names)}
    return np.array([indices.get(name, MISSING_INDEX) for name in names], np.intp)


def _gather_values(values: Features, indices: NDArray[np.intp]) -> Features:
    return np.where(indices == MISSING_INDEX, np.float32(0), values[indices])
