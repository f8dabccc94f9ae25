"""The rule-based baseline policy, which also provides the HCN's demonstrations."""

from typing import Any

from voicebot.dialog.acts import Move, Style
from voicebot.dialog.decision import Decision
from voicebot.domains.bus.actions import SLOTS, Slot
from voicebot.domains.bus.state import BusState, PromptPrefix
from voicebot.domains.bus.turn import BusSituation

# A value below this confidence is confirmed explicitly before a trip is planned.
MIN_ACCEPT_CONFIDENCE = 0.8
# From this confidence, a value is confirmed implicitly with the next question.
MIN_IMPLICIT_CONFIDENCE = 0.65

_ERROR_PREFIXES = (
    PromptPrefix.NO_INPUT,
    PromptPrefix.NO_MATCH,
    PromptPrefix.UNKNOWN_PLACE,
    PromptPrefix.MISHEARD,
)


class RulesPolicy:
    """Requests origin, destination and time in order, and confirms low-confidence values.

    It uses the detailed style after an error, and when it repeats a question.
    """

    def decide(self, situation: BusSituation, memory: Any) -> Decision:
        dialog = situation.dialog
        move, slot = _select_next_move(dialog)
        is_retry = dialog.prompt_prefix in _ERROR_PREFIXES or dialog.prompt.topic == (move, slot)
        style = Style.DETAILED if is_retry else Style.IMPLICIT
        action = max(
            situation.allowed,
            key=lambda candidate: (
                candidate.move is move,
                candidate.slot == slot,
                candidate.style is style,
                candidate.style is Style.SHORT,
            ),
        )
        return Decision(action, {other: float(other is action) for other in situation.allowed})


def _select_next_move(dialog: BusState) -> tuple[Move, Slot | None]:
    if dialog.is_answered:
        return Move.OFFER_MORE, None
    slots = dialog.slots
    for slot in SLOTS:
        belief = slots[slot]
        if belief.tied_values and slot in ("origin", "destination"):
            return Move.CHOOSE, slot
        if belief.value is None and slot in dialog.task.required_slots:
            return Move.ASK, slot
        is_uncertain = belief.confidence < MIN_IMPLICIT_CONFIDENCE or belief.tied_values
        if belief.value is not None and is_uncertain:
            return Move.CONFIRM, slot
    for slot in SLOTS:
        if slots[slot].value is not None and slots[slot].confidence < MIN_ACCEPT_CONFIDENCE:
            return Move.CONFIRM, slot
    return Move.ANSWER if dialog.task.is_question else Move.GIVE_TRIP, None
