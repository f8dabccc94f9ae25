"""The Hybrid Code Network (Williams et al. 2017), for any domain.

Inference runs an exported copy. After changing `forward`, run `voicebot train policy-graph`.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

LstmState = tuple[Tensor, Tensor]

MASKED_LOGIT = -1e4
_EMBEDDING_SIZE = 16
_VALUE_SCALE = 10.0

# More threads only slow down a network of this size, and compete with audio processing.
torch.set_num_threads(1)


class HcnNetwork(nn.Module):
    """An LSTM actor-critic. Its attribute names are the array names in policy files.

    The first `word_count` inputs are a bag of words, from which an utterance embedding is learned.
    Actions with equal `style_indices` share a logit term, so that the choice of a prompt style
    generalizes across questions.
    """

    visible: Tensor  # the input mask: 0 for a feature that an ablation excludes
    style_indices: Tensor

    def __init__(
        self, input_count: int, word_count: int, style_indices: Sequence[int], hidden_size: int = 64
    ) -> None:
        super().__init__()
        self.register_buffer("visible", torch.ones(input_count))
        self.register_buffer("style_indices", torch.tensor(style_indices))
        self.embedding = nn.Linear(word_count, _EMBEDDING_SIZE, bias=False)
        self.lstm = nn.LSTMCell(input_count + _EMBEDDING_SIZE, hidden_size)
        self.dense = nn.Linear(input_count + hidden_size, hidden_size)
        self.action = nn.Linear(hidden_size, len(style_indices))
        self.style = nn.Linear(hidden_size, max(style_indices) + 1)
        self.value = nn.Sequential(
            nn.Linear(input_count + hidden_size, hidden_size), nn.ReLU(), nn.Linear(hidden_size, 1)
        )

    @property
    def word_count(self) -> int:
        return self.embedding.weight.size(1)  # Read from the tensor, it stays dynamic in an export.

    def forward(
        self, inputs: Tensor, allowed: Tensor, lstm_state: LstmState | None = None
    ) -> tuple[Tensor, Tensor, LstmState]:
        """Return the action log probabilities, the state values and the final LSTM state.

        `inputs` has the shape [call, turn, feature], and `allowed` [call, turn, action].
        """
        inputs = inputs * self.visible
        words = inputs[..., : self.word_count]
        embedding = self.embedding(words) / words.sum(-1, keepdim=True).clamp(min=1)
        hidden_states = []
        for turn_inputs in torch.cat([inputs, embedding], -1).unbind(1):
            lstm_state = self.lstm(turn_inputs, lstm_state)
            hidden_states.append(lstm_state[0])
        assert lstm_state is not None
        features = torch.cat([inputs, torch.stack(hidden_states, 1)], -1)
        activations = self.dense(features).relu()
        logits = self.action(activations) + self.style(activations)[..., self.style_indices]
        log_probabilities = logits.masked_fill(~allowed, MASKED_LOGIT).log_softmax(-1)
        return log_probabilities, _VALUE_SCALE * self.value(features)[..., 0], lstm_state
