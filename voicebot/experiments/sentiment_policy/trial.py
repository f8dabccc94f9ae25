"""One trial: training a next-prompt predictor, and evaluating it on held-out calls."""

import copy
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from statistics import fmean

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from voicebot.estimators.sentiment import SentimentDetector
from voicebot.evaluation.estimator_metrics import compute_weighted_f1
from voicebot.experiments.dstc1 import Call
from voicebot.experiments.runs import Result
from voicebot.experiments.sentiment_policy.features import Encoder, Example, compute_extra_features

HIDDEN_SIZE = 128
TEST_FRACTION = 397 / 914  # as in the paper
VALIDATION_FRACTION = 0.1  # of the training calls, to choose the epoch
_BATCH_SIZE = 4
_EARLY_STOPPING_EPOCHS = 2
_PADDING_INDEX = -1


@dataclass(frozen=True)
class Trial:
    model: str  # plain, dialogic, sentiment or last_action
    seed: int
    max_epochs: int
    calls: Sequence[Call] = field(repr=False)
    sentiment_model: Path | None = field(default=None, repr=False)


class PlainHcn(nn.Module):
    """The paper's network: an LSTM with a softmax over the templates, and no action mask."""

    def __init__(self, input_size: int, action_count: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(input_size, HIDDEN_SIZE, batch_first=True)
        self.head = nn.Linear(HIDDEN_SIZE, action_count)

    def forward(self, inputs: Tensor) -> Tensor:
        logits: Tensor = self.head(self.lstm(inputs)[0])
        return logits


def split_calls(calls: Sequence[Call], seed: int) -> tuple[list[Call], list[Call]]:
    """Return a random split of `calls` into training and test calls."""
    shuffled, test_count = Random(seed).sample(calls, len(calls)), round(TEST_FRACTION * len(calls))
    return shuffled[test_count:], shuffled[:test_count]


def run_trial(trial: Trial) -> Result:
    splits = split_calls(trial.calls, trial.seed)
    encoder, detector = Encoder(splits[0]), SentimentDetector.load(trial.sentiment_model)
    training_examples, test_examples = (
        [
            encoder.encode_call(call, compute_extra_features(call, trial.model, detector))
            for call in split
        ]
        for split in splits
    )
    labels, best_epoch = [example.actions.tolist() for example in test_examples], 0
    if trial.model == "last_action":
        predictions = predict_bigram_baseline(
            [call.actions.tolist() for call in training_examples], labels
        )
    else:
        network, best_epoch = _train_network(training_examples, len(encoder.templates), trial)
        with torch.no_grad():
            predictions = [network(example.inputs).argmax(-1).tolist() for example in test_examples]
    flat_actions = [
        [action for call in calls for action in call] for calls in (labels, predictions)
    ]
    return {
        "weighted_f1": compute_weighted_f1(*flat_actions),
        "dialog_accuracy": fmean(
            expected == actual for expected, actual in zip(labels, predictions, strict=True)
        ),
        "templates": len(encoder.templates),
        "test_turns": len(flat_actions[0]),
        "best_epoch": best_epoch,
    }


def predict_bigram_baseline(
    training_calls: list[list[int]], test_calls: list[list[int]]
) -> list[list[int]]:
    """Return, for each test turn, the most frequent successor of the previous action."""
    successor_counts: dict[int | None, Counter[int]] = defaultdict(Counter)
    for call in training_calls:
        for previous, action in zip([None, *call], call, strict=False):
            successor_counts[previous][action] += 1
    best_successors = {
        previous: counts.most_common(1)[0][0] for previous, counts in successor_counts.items()
    }
    return [
        [best_successors.get(previous, 0) for previous in [None, *call[:-1]]] for call in test_calls
    ]


def _train_network(
    examples: list[Example], action_count: int, trial: Trial
) -> tuple[PlainHcn, int]:
    torch.manual_seed(trial.seed)
    rng, validation_count = Random(trial.seed), math.ceil(VALIDATION_FRACTION * len(examples))
    validation_batches, batches = (
        _make_batches(examples[:validation_count]),
        _make_batches(examples[validation_count:]),
    )
    network = PlainHcn(examples[0].inputs.shape[1], action_count)
    optimizer = torch.optim.Adadelta(network.parameters(), rho=0.95)
    best_network, best_epoch, best_loss = network, 0, math.inf
    for epoch in range(1, trial.max_epochs + 1):
        for batch in rng.sample(batches, len(batches)):
            optimizer.zero_grad()
            _compute_loss(network, batch).backward()
            optimizer.step()
        with torch.no_grad():
            loss = sum(_compute_loss(network, batch).item() for batch in validation_batches)
        if loss < best_loss:
            best_network, best_epoch, best_loss = copy.deepcopy(network), epoch, loss
        elif epoch - best_epoch >= _EARLY_STOPPING_EPOCHS:
            break
    return best_network, best_epoch


def _make_batches(examples: list[Example]) -> list[Example]:
    """Return padded batches of calls, grouped by length to minimize padding."""
    ordered = sorted(examples, key=lambda example: len(example.actions))
    groups = [ordered[start : start + _BATCH_SIZE] for start in range(0, len(ordered), _BATCH_SIZE)]
    return [
        Example(
            pad_sequence([example.inputs for example in group], True),
            pad_sequence([example.actions for example in group], True, _PADDING_INDEX),
        )
        for group in groups
    ]


def _compute_loss(network: PlainHcn, batch: Example) -> Tensor:
    logits, actions = network(batch.inputs).flatten(0, 1), batch.actions.flatten()
    return nn.functional.cross_entropy(
        logits, actions, ignore_index=_PADDING_INDEX, reduction="sum"
    )
