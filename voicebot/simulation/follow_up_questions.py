"""The questions that a simulated user asks after accepting a result."""

from collections.abc import Iterable

from voicebot.domains.bus.answer import AnswerKind
from voicebot.domains.bus.turn import BusTurn

_MAX_ATTEMPTS = 3


class FollowUpQuestions:
    def __init__(self, kinds: Iterable[AnswerKind]) -> None:
        self._pending_kinds = list(kinds)
        self._attempt_count = 0
        self._has_failed = False
        self._result_slots: object = None

    @property
    def are_answered(self) -> bool:
        return not (self._pending_kinds or self._has_failed)

    def select_next_kind(self, turn: BusTurn) -> AnswerKind | None:
        """Record whether `turn` answers the open question, and return the one to ask now.

        An answer counts only while the places are still those of the accepted result.
        """
        slots = turn.slots.origin.value, turn.slots.destination.value
        self._result_slots = self._result_slots or slots
        if self._attempt_count and self._pending_kinds:
            is_answered = any(answer.kind is self._pending_kinds[0] for answer in turn.answers)
            if is_answered or self._attempt_count == _MAX_ATTEMPTS:
                self._has_failed |= not is_answered or slots != self._result_slots
                self._pending_kinds, self._attempt_count = self._pending_kinds[1:], 0
        self._attempt_count += 1
        return next(iter(self._pending_kinds), None)
