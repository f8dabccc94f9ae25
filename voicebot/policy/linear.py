"""The greedy policy of GP-SARSA with a linear kernel: a weight per action and context feature."""

from typing import Any, Self

from voicebot.common.model_file import ModelFile
from voicebot.dialog.decision import Decision, Situation
from voicebot.policy.feature_space import Features, FeatureSpace, SchemaMapping

ALGORITHM = "gp-sarsa"


class LinearPolicy:
    """Selects the allowed action with the highest Q-value.

    An action without weights in `model` is selected only if no other action is allowed.
    """

    def __init__(self, model: ModelFile, feature_space: FeatureSpace) -> None:
        self._schema = model.feature_schema
        self._mapping = SchemaMapping(model.feature_schema, feature_space)
        shape = self._mapping.action_count, self._mapping.context_count
        self._weights = model.arrays["weights"].reshape(shape)

    @classmethod
    def from_weights(cls, weights: Features, feature_space: FeatureSpace) -> Self:
        """Return the policy for `weights` of shape [action, context feature]."""
        model = ModelFile("policy", feature_space.schema, {}, {"weights": weights})
        return cls(model, feature_space)

    def to_model(self) -> ModelFile:
        return ModelFile("policy", self._schema, {"learner": ALGORITHM}, {"weights": self._weights})

    def decide(self, situation: Situation, memory: Any) -> Decision:
        q_values = self._weights @ self._mapping.encode_context(situation)
        selected = max(
            self._mapping.list_known_actions(situation),
            key=lambda action: q_values[self._mapping.action_indices[action]],
            default=situation.allowed[0],
        )
        probabilities = {action: float(action is selected) for action in situation.allowed}
        return Decision(selected, probabilities)
