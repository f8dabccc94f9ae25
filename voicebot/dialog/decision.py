"""The interface between the agent and a policy."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol

from typing_extensions import TypeVar

from voicebot.dialog.acts import DialogAction
from voicebot.dialog.state import DialogState
from voicebot.estimators.exchange import Exchange
from voicebot.estimators.sentiment import Sentiment

StateT = TypeVar("StateT", bound=DialogState, default=Any)
ActionT = TypeVar("ActionT", bound=DialogAction, default=Any)


@dataclass(frozen=True)
class Situation(Generic[StateT, ActionT]):
    """The policy's observation, after the caller's turn has been tracked."""

    dialog: StateT
    exchange: Exchange
    intents: frozenset[str]
    sentiment: Sentiment
    iq: int
    last_action: ActionT
    allowed: tuple[ActionT, ...]


@dataclass(frozen=True)
class Decision(Generic[ActionT]):
    action: ActionT
    probabilities: Mapping[ActionT, float]  # of the allowed actions
    memory: Any = None  # the policy's state, passed to `decide` at the call's next turn


class Policy(Protocol):
    def decide(self, situation: Situation, memory: Any) -> Decision:
        """Return an allowed action. It must have no side effects: the turn may be speculative."""
