"""The feature space of the bus domain. It excludes place names, so it fits every city."""

import re

import numpy as np

from voicebot.asr.recognition import Status
from voicebot.domains.bus.actions import PLACE_SLOTS, SLOTS, Action
from voicebot.domains.bus.turn import BusSituation
from voicebot.estimators.iq import MAX_IQ, MIN_IQ
from voicebot.estimators.sentiment import Label
from voicebot.policy.feature_space import Features, FeatureSpace, format_last_action_feature

_VOCABULARY = tuple(
    re.findall(
        r"\S+",
        """
        again already any anybody around arriving bus by can come correct from get go going
        goodbye hello help hi how i i'd i'm is leaving let like listening me my need next no nope
        not now oh one over person please repeat ridiculous right said say seriously soon start
        sure thank thanks that that's there this to told tomorrow ugh uh um useless want what
        when why wrong yeah yes you you're
        """,
    )
)
_WORD_INDICES = {word: index for index, word in enumerate(_VOCABULARY)}
_WORD_PATTERN = re.compile(r"[\w']+")

# A confidence is also thermometer-encoded, which makes a threshold easy to learn.
_CONFIDENCE_THRESHOLDS = (0.35, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.95)
_SLOT_FEATURES = ("present", "confidence", "confirmed", "tied", "just heard", "denied before")
_INTENTS = ("yes", "no", "help", "repeat", "start_over", "operator", "dont_know", "hello")
_PROMPT_PREFIXES = ("no_input", "no_match", "unknown_place", "misheard")

AFFECT_FEATURES = (
    *("negative", "neutral", "positive", "labelled negative"),
    *(f"iq {iq}" for iq in range(MIN_IQ, MAX_IQ + 1)),
)
_CONTEXT_FEATURES = (
    *(f"{slot} {name}" for slot in SLOTS for name in (*_SLOT_FEATURES, *_CONFIDENCE_THRESHOLDS)),
    *(f"intent {name}" for name in _INTENTS),
    *(f"notice {name}" for name in _PROMPT_PREFIXES),
    *("understood", "confidence", "barge-in", "button", "reprompt", "answered", "bias"),
    "question task",
    *(format_last_action_feature(action.label) for action in Action),
    *AFFECT_FEATURES,
)


def _encode_context(situation: BusSituation) -> Features:
    dialog, exchange, sentiment = situation.dialog, situation.exchange, situation.sentiment
    values: list[float] = []
    for slot in SLOTS:
        belief = dialog.slots[slot]
        values += [belief.value is not None, belief.confidence]
        values += [belief.is_confirmed, bool(belief.tied_values)]
        values += [slot in dialog.updated_slots, bool(belief.denied_values)]
        values += [belief.confidence >= threshold for threshold in _CONFIDENCE_THRESHOLDS]
    values += [name in situation.intents for name in _INTENTS]
    values += [name == dialog.prompt_prefix for name in _PROMPT_PREFIXES]
    values += [exchange.status is Status.SUCCESS, exchange.confidence, exchange.barge_in]
    values += [exchange.button, exchange.reprompt, dialog.is_answered, 1]
    values += [dialog.task.is_question]
    values += [action is situation.last_action for action in Action]
    values += [sentiment.negative, sentiment.neutral, sentiment.positive]
    values += [sentiment.label is Label.NEGATIVE]
    values += [iq == situation.iq for iq in range(MIN_IQ, MAX_IQ + 1)]
    return np.array(values, np.float32)


def _encode_bag_of_words(situation: BusSituation) -> Features:
    """Return the words of the utterance, except those in the names of the tracked places."""
    places = [
        place for slot in PLACE_SLOTS for place, _ in situation.dialog.slots[slot].ranked_values[:3]
    ]
    place_names = " ".join(place.name for place in places)
    words = _extract_words(situation.exchange.text) - _extract_words(place_names)
    bag = np.zeros(len(_VOCABULARY), np.float32)
    bag[[_WORD_INDICES[word] for word in words if word in _WORD_INDICES]] = 1
    return bag


def _extract_words(text: str) -> set[str]:
    return set(_WORD_PATTERN.findall(text.lower()))


FEATURE_SPACE = FeatureSpace(
    actions=tuple(Action),
    vocabulary=_VOCABULARY,
    context_features=_CONTEXT_FEATURES,
    encode_words=_encode_bag_of_words,
    encode_context=_encode_context,
)
