"""Adapters for user-supplied policies, rewards and recognizers, which validate their results."""

import math
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from voicebot.asr.recognition import Expectation, Recognition, RecognitionModel, Recognizer, Status
from voicebot.audio.samples import Samples, make_silence
from voicebot.common.errors import InputError
from voicebot.dialog.decision import Decision, Policy, Situation
from voicebot.domains.bus.actions import Action
from voicebot.policy.rewards import Episode, Reward, get_reward_function

PolicyFunction = Callable[[Situation], Action]
TranscribeFunction = Callable[[Samples], str | Recognition]


def make_argument_error(name: str, expected: str, value: object) -> InputError:
    return InputError(f"{name} must be {expected}, not {reprlib.repr(value)}.")


def adapt_policy(argument: Policy | PolicyFunction) -> Policy:
    if _has_methods(argument, "decide") or _is_function(argument):
        return _ValidatingPolicy(argument)
    raise make_argument_error(
        "policy", "a name, a file, a function or an object with `decide`", argument
    )


def adapt_recognizer(argument: Any) -> RecognitionModel:
    if _has_methods(argument, "begin", "hear", "result", "abandon"):
        return _SingleStreamModel(argument)
    if _is_function(argument):
        return _SingleStreamModel(_FunctionRecognizer(argument))
    expected = "a name, a function or an object with `begin`, `hear`, `result` and `abandon`"
    raise make_argument_error("recognizer", expected, argument)


def adapt_reward(argument: Reward | str) -> Reward:
    if isinstance(argument, str):
        return get_reward_function(argument)
    if not _is_function(argument):
        raise make_argument_error("reward", "a name or a function", argument)

    def compute_validated_rewards(episode: Episode) -> list[float]:
        rewards = argument(episode)
        is_list = isinstance(rewards, list | tuple | np.ndarray) and np.ndim(rewards) > 0
        has_step_count = is_list and len(rewards) == len(episode.steps)
        if not (has_step_count and all(map(is_finite_number, rewards))):
            expected = f"a finite number for each of the call's {len(episode.steps)} steps"
            raise make_argument_error("The reward's return value", expected, rewards)
        return [float(reward) for reward in rewards]

    return compute_validated_rewards


@dataclass(frozen=True)
class _ValidatingPolicy:
    user_policy: Any

    def decide(self, situation: Situation, memory: Any) -> Decision:
        if hasattr(self.user_policy, "decide"):
            result = self.user_policy.decide(situation, memory)
        else:
            result = self.user_policy(situation)
        action = result.action if isinstance(result, Decision) else result
        if action not in situation.allowed:
            allowed = ", ".join(map(str, situation.allowed))
            raise InputError(f"The policy chose {action}. Choose from `allowed`: {allowed}.")
        if isinstance(result, Decision):
            return result
        return Decision(action, {other: float(other is action) for other in situation.allowed})


@dataclass(frozen=True)
class _SingleStreamModel:
    """A `RecognitionModel` for a `Voicebot`, which has one session at a time."""

    recognizer: Recognizer

    def create_stream(self) -> Recognizer:
        return self.recognizer


class _FunctionRecognizer:
    """A streaming `Recognizer` that buffers the utterance for a batch `transcribe` function."""

    def __init__(self, transcribe: TranscribeFunction) -> None:
        self._transcribe = transcribe
        self._blocks = [make_silence(0)]

    def begin(self, expectation: Expectation) -> None:
        self._blocks = [make_silence(0)]

    def hear(self, samples: Samples) -> None:
        self._blocks.append(samples)

    def result(self) -> Recognition:
        transcript = self._transcribe(np.concatenate(self._blocks))
        if isinstance(transcript, Recognition):
            return transcript
        if not isinstance(transcript, str):
            raise make_argument_error(
                "The recognizer's return value", "a string or a Recognition", transcript
            )
        text = transcript.strip()
        return Recognition(text, 1, Status.SUCCESS) if text else Recognition("", 0, Status.NO_MATCH)

    def abandon(self) -> None:
        """Do nothing: the function cannot be interrupted, so its result is discarded."""


def _has_methods(argument: object, *names: str) -> bool:
    return not isinstance(argument, type) and all(
        callable(getattr(argument, name, None)) for name in names
    )


def _is_function(argument: object) -> bool:
    return callable(argument) and not isinstance(argument, type)


def is_finite_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)
