"""A NumPy LSTM policy with separate weights for each seed, computed as one batch.

Policies are updated after every dialog, which takes about a million small steps. PyTorch has no
LSTM with per-row weights, and its per-call overhead would exceed the computation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voicebot.experiments.sentiment_reward.simulator import ACTION_COUNT, FEATURE_COUNT

HIDDEN_SIZE = 32

Array = NDArray[np.float32]  # always [seed, dialog, ...], unless it holds weights


@dataclass(frozen=True)
class StepActivations:
    """The activations of one time step, stored for backpropagation."""

    inputs: Array  # the features, the previous output and a constant 1 for the bias
    gates: Array  # input, forget, output, then the candidate
    previous_cell: Array
    cell: Array
    output: Array
    logits: Array


class BatchedLstm:
    def __init__(self, rngs: Sequence[np.random.Generator]) -> None:
        def sample_weights(*shape: int) -> Array:
            return np.array(
                [rng.uniform(-1, 1, shape) / HIDDEN_SIZE**0.5 for rng in rngs], np.float32
            )

        self.weights = [
            sample_weights(FEATURE_COUNT + HIDDEN_SIZE + 1, 4 * HIDDEN_SIZE),
            sample_weights(HIDDEN_SIZE, ACTION_COUNT),
            sample_weights(1, ACTION_COUNT),
        ]

    def forward_step(self, features: Array, previous: StepActivations | None) -> StepActivations:
        lstm, head, bias = self.weights
        zeros = np.zeros((*features.shape[:2], HIDDEN_SIZE), np.float32)
        output, previous_cell = (previous.output, previous.cell) if previous else (zeros, zeros)
        inputs = np.concatenate([features, output, zeros[..., :1] + 1], axis=-1)
        gates = np.tanh(inputs @ lstm * _GATE_SCALE) * _GATE_SCALE + (1 - _GATE_SCALE)
        input_gate, forget_gate, output_gate, candidate = _split_gates(gates)
        cell = forget_gate * previous_cell + input_gate * candidate
        output = output_gate * np.tanh(cell)
        return StepActivations(inputs, gates, previous_cell, cell, output, output @ head + bias)

    def compute_gradients(
        self, step_activations: Sequence[StepActivations], d_logits: Array
    ) -> list[Array]:
        """Return the weight gradients of one dialog per seed, given `d_logits`.

        `d_logits` is indexed as [seed, step, action].
        """
        lstm, head, _ = self.weights
        d_head, recurrent = d_logits @ head.mT, lstm[:, FEATURE_COUNT:-1].mT
        d_gates = np.empty((*d_logits.shape[:2], 4 * HIDDEN_SIZE), np.float32)
        d_output = d_cell = np.zeros_like(step_activations[0].cell)
        for step, activations in reversed(list(enumerate(step_activations))):
            input_gate, forget_gate, output_gate, candidate = _split_gates(activations.gates)
            tanh_cell = np.tanh(activations.cell)
            d_output = d_output + d_head[:, step, None]
            d_cell = d_cell + d_output * output_gate * (1 - tanh_cell**2)
            d_activations = (
                d_cell * candidate,
                d_cell * activations.previous_cell,
                d_output * tanh_cell,
                d_cell * input_gate,
            )
            derivatives = _GATE_SCALE**2 - (activations.gates - (1 - _GATE_SCALE)) ** 2
            d_gates[:, step, None] = np.concatenate(d_activations, axis=-1) * derivatives
            d_output, d_cell = d_gates[:, step, None] @ recurrent, d_cell * forget_gate
        inputs = np.concatenate([activations.inputs for activations in step_activations], axis=1)
        outputs = np.concatenate([activations.output for activations in step_activations], axis=1)
        return [inputs.mT @ d_gates, outputs.mT @ d_logits, d_logits.sum(axis=1, keepdims=True)]


# sigmoid(x) = tanh(x / 2) / 2 + 1 / 2, so one tanh serves the three gates and the candidate.
_GATE_SCALE = np.repeat(np.array([0.5, 0.5, 0.5, 1], np.float32), HIDDEN_SIZE)


def _split_gates(gates: Array) -> list[Array]:
    return [
        gates[..., start : start + HIDDEN_SIZE] for start in range(0, 4 * HIDDEN_SIZE, HIDDEN_SIZE)
    ]
