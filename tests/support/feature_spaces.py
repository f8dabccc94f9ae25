"""The bus feature space with an extra word, context feature and action, as in a later release."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from voicebot.dialog.acts import Move, Style
from voicebot.dialog.decision import Situation
from voicebot.domains.bus.features import FEATURE_SPACE
from voicebot.policy.feature_space import Features, FeatureSpace

T = TypeVar("T")


@dataclass(frozen=True)
class NewAction:
    label: str = "new_action"
    move: Move = Move.OFFER_MORE
    slot: str | None = None
    style: Style = Style.SHORT


NEW_ACTION = NewAction()


def extend_feature_space(index: int) -> FeatureSpace:
    """Return the space with each addition at `index`. The new features are 1 in every turn."""

    def encode_words(situation: Situation) -> Features:
        return np.array(_insert_item(tuple(FEATURE_SPACE.encode_words(situation)), index, 1), "f")

    def encode_context(situation: Situation) -> Features:
        return np.array(_insert_item(tuple(FEATURE_SPACE.encode_context(situation)), index, 1), "f")

    return FeatureSpace(
        actions=_insert_item(FEATURE_SPACE.actions, index, NEW_ACTION),
        vocabulary=_insert_item(FEATURE_SPACE.vocabulary, index, "new_word"),
        context_features=_insert_item(FEATURE_SPACE.context_features, index, "new_feature"),
        encode_words=encode_words,
        encode_context=encode_context,
    )


def allow_new_action(situation: Situation, index: int = 0) -> Situation:
    return replace(situation, allowed=_insert_item(situation.allowed, index, NEW_ACTION))


def _insert_item(items: tuple[T, ...], index: int, item: T) -> tuple[T, ...]:
    return (*items[:index], item, *items[index:])
