"""Conversion of a call's turns to the `Episode` that a reward function reads."""

from collections.abc import Sequence

from voicebot.dialog.decision import Situation
from voicebot.dialog.turn import Turn
from voicebot.policy.rewards import Episode, Step


def extract_situations(turns: Sequence[Turn]) -> list[Situation]:
    """Return the situation of each turn, except the greeting, which has none."""
    return [turn.situation for turn in turns if turn.situation]


def build_episode(
    turns: Sequence[Turn], success: bool | None, satisfaction: int | None = None, ended: bool = True
) -> Episode:
    """Return the episode of `turns`, which must include at least one turn of the caller."""
    situations = extract_situations(turns)
    steps, has_dialogic_event = [], False
    for situation in situations:
        sentiment, exchange = situation.sentiment, situation.exchange
        is_repetition = exchange.reprompt or exchange.asked_to_repeat
        if is_repetition or exchange.barge_in or exchange.button or exchange.start_over:
            has_dialogic_event = True
        steps.append(
            Step(
                negative=sentiment.negative,
                positive=sentiment.positive,
                eventful=has_dialogic_event,
                repeated=exchange.reprompt,
                interrupted=exchange.barge_in,
            )
        )
    return Episode(steps, success, situations[-1].iq, satisfaction, ended)
