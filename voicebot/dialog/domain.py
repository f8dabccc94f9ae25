"""The `Domain` protocol: everything that the agent needs to know about a task."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Protocol, Self, TypeAlias

from voicebot.asr.recognition import Expectation, Recognition, Status
from voicebot.dialog.decision import ActionT, StateT
from voicebot.dialog.frame import Completeness
from voicebot.dialog.state import Phrase

# An immutable value of the domain's changing data, such as real-time predictions, or None.
Snapshot: TypeAlias = Any


@dataclass(frozen=True)
class TrackingResult(Generic[StateT]):
    dialog: StateT
    intents: frozenset[str]
    status: Status  # NO_MATCH if words were recognized but not understood
    completeness: Completeness


class Domain(Protocol[StateT, ActionT]):
    """NLU, state tracking, the action mask and NLG of one task.

    All calls of a process share one instance, so every method must be a pure function.
    """

    def with_snapshot(self, snapshot: Snapshot) -> Self:
        """Return the domain that answers from `snapshot`. Only a domain with live data needs it."""

    def start_dialog(self) -> StateT:
        """Return the initial state, whose prompt is the greeting."""

    def track_utterance(
        self, dialog: StateT, recognition: Recognition, was_reply_played: bool, now: datetime
    ) -> TrackingResult[StateT]:
        """Return the state after a caller's turn.

        `was_reply_played` is false if the caller interrupted before the reply's final question.
        """

    def list_allowed_actions(self, dialog: StateT) -> tuple[ActionT, ...]:
        """Return the action mask. It is never empty."""

    def execute_action(
        self, action: ActionT, dialog: StateT, now: datetime
    ) -> tuple[StateT, tuple[Phrase, ...]]:
        """Return the state after `action`, and the reply."""

    def build_biasing_context(self, dialog: StateT) -> Expectation:
        """Return the recognizer's contextual biasing for the answer to `dialog.prompt`."""

    def predict_next_phrases(self, dialog: StateT, now: datetime) -> tuple[Phrase, ...]:
        """Return phrases that are likely in the next reply, most likely first.

        They are synthesized in advance, so a wrong or empty prediction affects only latency.
        """
