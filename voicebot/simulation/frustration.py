"""The annoyance model of simulated users."""

from voicebot.dialog.acts import Move, Style
from voicebot.domains.bus.state import PromptPrefix
from voicebot.domains.bus.turn import BusTurn
from voicebot.simulation.profiles import UserProfile

ANNOYANCE_THRESHOLD = 1.0

_NON_UNDERSTANDING_DELTA = 0.6
_MISRECOGNITION_DELTA = 0.8
_WRONG_TRIP_DELTA = 1.5
_REDUNDANT_CONFIRMATION_DELTA = 0.15
_REDUNDANT_DETAIL_DELTA = 0.6  # scaled by the user's expertise
_HELPFUL_DETAIL_DELTA = -0.3
_PROGRESS_DELTA = -0.3


def compute_annoyance_delta(
    turn: BusTurn, profile: UserProfile, has_detected_error: bool, is_struggling: bool
) -> float:
    """Return the change in the user's annoyance that the reply in `turn` causes."""
    action = turn.action
    prefix = turn.situation.dialog.prompt_prefix if turn.situation else None
    if has_detected_error:
        delta = _WRONG_TRIP_DELTA if action.move is Move.GIVE_TRIP else _MISRECOGNITION_DELTA
    elif prefix in (PromptPrefix.NO_MATCH, PromptPrefix.UNKNOWN_PLACE, PromptPrefix.OPERATOR):
        delta = _NON_UNDERSTANDING_DELTA
    elif prefix is PromptPrefix.NO_INPUT or action.move in (Move.HELP, Move.REPEAT):
        delta = 0.0
    elif turn.prompt.is_reprompt:
        delta = _NON_UNDERSTANDING_DELTA
    else:
        delta = _REDUNDANT_CONFIRMATION_DELTA if action.move is Move.CONFIRM else _PROGRESS_DELTA
    if action.style is Style.DETAILED:
        delta += (
            _HELPFUL_DETAIL_DELTA if is_struggling else _REDUNDANT_DETAIL_DELTA * profile.expertise
        )
    return delta
