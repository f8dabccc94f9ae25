"""The events that a session emits, and the control inputs that it accepts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic

from voicebot.dialog.acts import DialogAction
from voicebot.dialog.agent import TurnT


class AgentState(StrEnum):
    LISTENING = "listening"
    HEARING = "hearing"
    THINKING = "thinking"
    SPEAKING = "speaking"
    MUTED = "muted"  # by the user, or waiting for the push-to-talk key
    TYPED_ONLY = "typed_only"  # no audio device is connected


@dataclass(frozen=True)
class AgentStateChanged:
    state: AgentState


@dataclass(frozen=True)
class InputLevel:
    """The peak input level over the last 100 ms."""

    peak_db: float


@dataclass(frozen=True)
class TurnCommitted(Generic[TurnT]):
    """A final turn. `delays_ms` maps each processing stage to its duration; some overlap."""

    turn: TurnT
    delays_ms: Mapping[str, float]


@dataclass(frozen=True)
class CallEnded:
    """Emitted once per call: after its goodbye, a hang-up, or the start of the next call."""

    call_id: str


@dataclass(frozen=True)
class TurnProposed(Generic[TurnT]):
    """The policy's turn under wizard control. Audio is suspended until a `WizardAction`."""

    turn: TurnT


@dataclass(frozen=True)
class PromptPaused:
    """Playback paused at a speech start, which may turn out not to be a turn."""


@dataclass(frozen=True)
class WarningEvent:
    """A recoverable error, with its remedy."""

    message: str


@dataclass(frozen=True)
class PolicyUpdated:
    """The result of training on one call. The metrics are moving averages over recent calls."""

    calls: int
    adopted: bool  # whether the update passed validation
    reward: float
    success: float | None
    iq: float
    satisfaction: float | None

    def to_json(self) -> dict[str, object]:
        return {
            "calls": self.calls,
            "adopted": self.adopted,
            "reward": self.reward,
            "success": self.success,
            "iq": self.iq,
            "satisfaction": self.satisfaction,
        }


Event = (
    AgentStateChanged
    | InputLevel
    | TurnCommitted
    | CallEnded
    | TurnProposed
    | PromptPaused
    | WarningEvent
    | PolicyUpdated
)
# Called on the session's thread, so it must not block.
Listener = Callable[[Event], None]


@dataclass(frozen=True)
class TextInput:
    line: str


@dataclass(frozen=True)
class TypingActivity:
    """The user is typing, which resets the no-input timeout."""


@dataclass(frozen=True)
class DtmfInput:
    key: str  # a command of `DTMF_COMMANDS`, or part of a number; other keys are ignored


class MicrophoneMode(StrEnum):
    OPEN = "open"
    MUTED = "muted"
    ONE_TURN = "one_turn"  # push to talk: stops playback, and mutes after the turn


@dataclass(frozen=True)
class SetMicrophone:
    mode: MicrophoneMode


@dataclass(frozen=True)
class NewCall:
    pass


@dataclass(frozen=True)
class WizardAction:
    """The response to `TurnProposed`: the operator's action, or the policy's after a timeout."""

    action: DialogAction
    by_operator: bool


ControlInput = TextInput | TypingActivity | DtmfInput | SetMicrophone | NewCall | WizardAction
