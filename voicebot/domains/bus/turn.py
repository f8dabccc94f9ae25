"""The bus domain's specializations of the turn and the observation."""

from dataclasses import dataclass
from typing import Any

from voicebot.dialog.decision import Decision, Situation
from voicebot.dialog.turn import Turn
from voicebot.domains.bus.actions import Action
from voicebot.domains.bus.answer import Answer
from voicebot.domains.bus.state import BusPrompt, BusState, Slots
from voicebot.transit.routing.journey import Itinerary

BusSituation = Situation[BusState, Action]


@dataclass(frozen=True)
class BusTurn(Turn):
    slots: Slots
    decision: Decision[Action]
    prompt: BusPrompt
    situation: BusSituation | None = None

    @property
    def action(self) -> Action:
        return self.decision.action

    @property
    def itinerary(self) -> Itinerary | None:
        """Return the itinerary that this reply states, or None."""
        return self.prompt.itinerary if self.action in (Action.GIVE_TRIP, Action.REPEAT) else None

    @property
    def answers(self) -> tuple[Answer, ...]:
        """Return what this reply answers, other than a trip."""
        has_answers = self.action in (Action.ANSWER, Action.GIVE_TRIP, Action.REPEAT)
        return self.prompt.answers if has_answers else ()

    def to_json(self) -> dict[str, Any]:
        itinerary = self.itinerary.to_json() if self.itinerary else None
        return super().to_json() | {
            "itinerary": itinerary,
            "answers": [answer.to_json() for answer in self.answers],
        }
