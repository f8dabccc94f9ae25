"""Hybrid Code Network inference, with ONNX Runtime.

The network is defined in `training.policy.network`. Its exported graph takes the weights as
inputs, so one graph runs every policy of every domain.
"""

import copy
from collections.abc import Sequence
from functools import cache
from random import Random
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
import onnxruntime

from voicebot.common.errors import InputError
from voicebot.common.model_file import ModelFile
from voicebot.common.onnx_session import create_onnx_session
from voicebot.common.paths import MODELS_DIRECTORY
from voicebot.dialog.acts import DialogAction, Style
from voicebot.dialog.decision import Decision, Situation
from voicebot.policy.feature_space import Features, FeatureSpace, Mask, SchemaMapping

ALGORITHM = "hcn"
GRAPH_PATH = MODELS_DIRECTORY / "hcn.onnx"
# The rows of the stored array `style.weight`.
STYLE_INDICES = {Style.SHORT: 0, Style.IMPLICIT: 1, Style.DETAILED: 2}


class HcnState(NamedTuple):
    """The policy state of one call."""

    policy: "HcnPolicy"
    hidden: Features
    cell: Features
    # A hash of the call's utterances. It seeds exploration, so a repeated step is deterministic.
    history_hash: int


class HcnPolicy:
    """Selects the most probable action, or samples one if it has an exploration seed.

    It is immutable, so all calls can share one. An action without weights in `model` is selected
    only if no other action is allowed.
    """

    def __init__(self, model: ModelFile, feature_space: FeatureSpace) -> None:
        self.feature_space = feature_space
        self._model = model
        self._exploration_seed: str | None = model.metadata.get("exploration")
        self._mapping = SchemaMapping(model.feature_schema, feature_space)
        style_indices = np.zeros(self._mapping.action_count, np.int64)
        for action, index in self._mapping.action_indices.items():
            style_indices[index] = STYLE_INDICES[action.style]
        self._weights = {**model.arrays, "style_indices": style_indices}
        self._zero_state = np.zeros(model.arrays["lstm.weight_hh"].shape[1], np.float32)
        self._check_weight_shapes()

    def with_exploration(self, seed: str | None) -> Self:
        """Return a policy that samples actions with `seed`, or a greedy one for None."""
        policy = copy.copy(self)
        policy._exploration_seed = seed
        return policy

    def to_model(self) -> ModelFile:
        """Return the weights in their stored schema, so that their hash never changes."""
        metadata = {"learner": ALGORITHM, "exploration": self._exploration_seed}
        return ModelFile("policy", self._model.feature_schema, metadata, self._model.arrays)

    def decide(self, situation: Situation, memory: Any) -> Decision:
        return self.decide_batch([(situation, memory)])[0]

    def decide_batch(self, requests: Sequence[tuple[Situation, Any]]) -> list[Decision]:
        """Return a decision for each pair of a situation and a policy state, in one graph run."""
        situations = [situation for situation, _ in requests]
        states = [state or self._create_initial_state() for _, state in requests]
        probabilities, hidden, cell = self._run_graph(
            np.stack([self._mapping.encode_situation(situation) for situation in situations]),
            np.stack([self._build_action_mask(situation) for situation in situations]),
            states,
        )
        return [
            self._select_action(
                situation,
                probabilities[index].tolist(),
                HcnState(self, hidden[index], cell[index], states[index].history_hash),
            )
            for index, situation in enumerate(situations)
        ]

    def _create_initial_state(self) -> HcnState:
        return HcnState(self, self._zero_state, self._zero_state, 0)

    def _check_weight_shapes(self) -> None:
        """Run the graph once, so that inconsistent weights raise at load time, not in a call."""
        inputs = np.zeros((1, self._mapping.input_count), np.float32)
        allowed = np.ones((1, self._mapping.action_count), bool)
        self._run_graph(inputs, allowed, [self._create_initial_state()])

    def _build_action_mask(self, situation: Situation) -> Mask:
        mask = np.zeros(self._mapping.action_count, bool)
        for action in self._mapping.list_known_actions(situation):
            mask[self._mapping.action_indices[action]] = True
        return mask

    def _run_graph(
        self, inputs: Features, allowed: Mask, states: Sequence[HcnState]
    ) -> tuple[Features, Features, Features]:
        """Return the action probabilities and the next LSTM state, with one row per call."""
        log_probabilities, hidden, cell = _load_graph().run(
            ["log_probabilities", "next_hidden", "next_cell"],
            {
                "inputs": inputs[:, None],
                "allowed": allowed[:, None],
                "hidden": np.stack([state.hidden for state in states]),
                "cell": np.stack([state.cell for state in states]),
                **self._weights,
            },
        )
        return np.exp(log_probabilities[:, 0]), hidden, cell

    def _select_action(
        self, situation: Situation, stored_probabilities: list[float], state: HcnState
    ) -> Decision:
        known_actions = self._mapping.list_known_actions(situation)
        default = 0.0 if known_actions else 1 / len(situation.allowed)
        probabilities: dict[DialogAction, float] = dict.fromkeys(situation.allowed, default)
        for action in known_actions:
            probabilities[action] = stored_probabilities[self._mapping.action_indices[action]]
        if self._exploration_seed is None:
            return Decision(max(probabilities, key=probabilities.__getitem__), probabilities, state)
        history_hash = crc32(ascii(situation.exchange.text).encode(), state.history_hash)
        rng = Random(f"{self._exploration_seed}/{history_hash}")
        (action,) = rng.choices(list(probabilities), list(probabilities.values()))
        return Decision(action, probabilities, state._replace(history_hash=history_hash))


@cache
def _load_graph() -> onnxruntime.InferenceSession:
    try:
        return create_onnx_session(GRAPH_PATH, use_memory_pattern=False)
    except Exception as error:  # ONNX Runtime's errors have no narrower base class.
        raise InputError(
            f"The HCN graph {GRAPH_PATH} is missing or damaged. Reinstall voicebot."
        ) from error
