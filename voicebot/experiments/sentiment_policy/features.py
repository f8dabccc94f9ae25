"""Input features of the supervised policy, which predicts the system's next prompt."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from voicebot.estimators.emotion_embedding import SpeakerBaseline
from voicebot.estimators.history import DIALOGIC_FEATURES, iter_histories
from voicebot.estimators.sentiment import Label, SentimentDetector
from voicebot.experiments.dstc1 import Call, Turn, iter_exchanges, parse_acts
from voicebot.experiments.sentiment_policy.templates import Templates

VOCABULARY_SIZE = 685  # as in the paper
_ENTITIES = ("from", "to", "time", "route", "neighborhood")
_DIALOGIC_INDICES = [
    index for index, name in enumerate(DIALOGIC_FEATURES) if "interruption" not in name
]


@dataclass(frozen=True)
class Example:
    """The inputs and target actions of one call. The first turn's input is all zeros."""

    inputs: Tensor  # [turn, feature]
    actions: Tensor


def compute_extra_features(
    call: Call, model: str, detector: SentimentDetector
) -> list[list[float]]:
    """Return the per-turn features that `model` adds to those of the plain model."""
    histories = iter_histories(iter_exchanges(call))
    if model == "dialogic":
        return [
            [history.dialogic_features[index] for index in _DIALOGIC_INDICES]
            for history in histories
        ]
    if model == "sentiment":
        labels = [
            detector.estimate_sentiment(history, None, SpeakerBaseline())[0].label
            for history in histories
        ]
        return [[label is candidate for candidate in Label] for label in labels]
    return [[] for _ in call]


class Encoder:
    """A call encoder whose templates and vocabulary are fitted on the training calls only."""

    def __init__(self, training_calls: Sequence[Call]) -> None:
        turns = [turn for call in training_calls for turn in call]
        self.templates = Templates(turns)
        counts = Counter(word for turn in turns for word in _tokenize_turn(turn))
        self._word_indices = {
            word: index for index, (word, _) in enumerate(counts.most_common(VOCABULARY_SIZE))
        }

    def encode_call(self, call: Call, extra_features: list[list[float]]) -> Example:
        actions = torch.tensor([self.templates.get_index(turn) for turn in call])
        bag_of_words, known_entities, context = (
            torch.zeros(len(call), len(self._word_indices)),
            set[str](),
            [],
        )
        for turn_index, turn in enumerate(call):
            words = self._word_indices.keys() & _tokenize_turn(turn)
            bag_of_words[turn_index, [self._word_indices[word] for word in words]] = 1
            for name, slot in parse_acts(turn.slu_acts):
                known_entities = (
                    set() if name == "restart" else known_entities | set(slot.split("."))
                )
            context.append(
                [*(entity in known_entities for entity in _ENTITIES), *extra_features[turn_index]]
            )
        one_hot_actions = torch.nn.functional.one_hot(actions, len(self.templates))
        features = torch.cat(
            [bag_of_words, torch.tensor(context, dtype=torch.float32), one_hot_actions], dim=1
        )
        return Example(torch.cat([torch.zeros_like(features[:1]), features[:-1]]), actions)


def _tokenize_turn(turn: Turn) -> list[str]:
    return turn.asr_text.casefold().split()
