"""The domain-independent part of the dialog state. Each domain subclasses these types."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from typing import Protocol

from voicebot.dialog.acts import DialogAction, Move
from voicebot.dialog.frame import ExpectedSlot

_EQUIVALENT_MOVES = {
    Move.GREET: Move.ASK,
    Move.GIVE_TRIP: Move.OFFER_MORE,
    Move.ANSWER: Move.OFFER_MORE,
}


@dataclass(frozen=True)
class Phrase:
    """One sentence of a reply, for the screen and for the synthesizer."""

    display_text: str
    tts_text: str


@dataclass(frozen=True)
class Prompt:
    """The open question. A help or repeat action leaves it in effect."""

    action: DialogAction
    phrases: tuple[Phrase, ...]
    question: tuple[Phrase, ...]  # the final phrases, which ask for the answer
    _: KW_ONLY
    is_reprompt: bool = False

    @property
    def expected_slot(self) -> ExpectedSlot:
        is_yes_or_no = self.action.move in (Move.CONFIRM, Move.ASK_FEEDBACK)
        return "confirm" if is_yes_or_no else self.action.slot

    @property
    def expects_number(self) -> bool:
        """Return whether a typed digit is an answer, and not a DTMF key."""
        return False

    @property
    def expects_keyed_number(self) -> bool:
        """Return whether DTMF keys are likely to be the digits of a number."""
        return False

    @property
    def topic(self) -> tuple[Move, str | None]:
        """Return a key that is equal for prompts that request the same answer in any style."""
        return _EQUIVALENT_MOVES.get(self.action.move, self.action.move), self.action.slot


class ForcedAction(StrEnum):
    """A request that leaves the policy no choice."""

    HELP = "help"
    REPEAT = "repeat"
    FEEDBACK = "feedback"
    GOODBYE = "goodbye"
    WAIT = "wait"
    EMERGENCY = "emergency"
    CONTINUE = "continue"  # give the next part of a result that is given in steps


class SlotValues(Protocol):
    def to_json(self) -> Mapping[str, str | None]:
        """Return the best value of each slot."""


@dataclass(frozen=True)
class DialogState(ABC):
    prompt: Prompt
    slots: SlotValues
    _: KW_ONLY
    is_answered: bool = False  # the result for these slots has been played to its end
    no_input_count: int = 0
    forced_action: ForcedAction | None = None  # requested by the last turn
    speech_rate: float = 1.0  # a multiple of the configured rate, for the rest of the call

    @property
    @abstractmethod
    def has_task_started(self) -> bool:
        """Return whether the caller has given any slot value in this call."""
