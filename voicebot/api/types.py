"""The public names of the bus domain's turn and observation types."""

from typing import TYPE_CHECKING

from voicebot.dialog import decision
from voicebot.domains.bus.turn import BusSituation, BusTurn

Turn = BusTurn
if TYPE_CHECKING:
    Situation = BusSituation
else:
    Situation = decision.Situation  # `isinstance` rejects a parameterized generic.
