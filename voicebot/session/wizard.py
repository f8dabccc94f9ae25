"""Wizard-of-Oz control, in which an operator selects the action of each turn."""

from dataclasses import dataclass, replace

from voicebot.audio.samples import FRAME_MS
from voicebot.dialog.acts import DialogAction
from voicebot.dialog.turn import Turn
from voicebot.session.dialog_session import DialogSession, PreparedTurn


@dataclass(frozen=True)
class Proposal:
    """The policy's turn, held from `frame_index` until the operator selects an action."""

    prepared: PreparedTurn
    frame_index: int


class WizardOfOzController:
    def __init__(self, is_enabled: bool) -> None:
        self._is_enabled = is_enabled
        self.proposal: Proposal | None = None

    def should_intercept_turn(self, turn: Turn) -> bool:
        has_choice = turn.situation is not None and len(turn.situation.allowed) > 1
        return self._is_enabled and has_choice and self.proposal is None

    def propose_turn(self, prepared: PreparedTurn, frame_index: int) -> None:
        self.proposal = Proposal(prepared, frame_index)

    def clear_proposal(self) -> None:
        self.proposal = None

    def apply_action(
        self, action: DialogAction, dialog: DialogSession, frame_index: int
    ) -> PreparedTurn:
        """Return the proposed turn with `action`, or with the policy's if `action` is masked."""
        assert self.proposal
        proposed_turn, delays_ms = self.proposal.prepared.turn, self.proposal.prepared.delays_ms
        assert proposed_turn.utterance and proposed_turn.time
        snapshot = self.proposal.prepared.snapshot
        agent, decision = dialog.agent.with_snapshot(snapshot), proposed_turn.decision
        tracked = agent.update_state(dialog.call, proposed_turn.utterance, proposed_turn.time)
        if action in tracked.situation.allowed:
            decision = replace(decision, action=action)
        next_call, turn = agent.apply_decision(tracked, decision)
        wait_ms = (frame_index - self.proposal.frame_index) * FRAME_MS
        latency_ms = proposed_turn.latency_ms + wait_ms
        return PreparedTurn(next_call, turn, delays_ms, snapshot).with_latency(latency_ms)
