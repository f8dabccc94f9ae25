"""Rule-based Interaction Quality labels for simulated calls, following the rating guidelines.

A call starts at 5. The rating changes by one point per exchange, or two after a severe error, and
recovers more slowly than it falls.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from voicebot.asr.recognition import Status
from voicebot.estimators.exchange import Activity, Exchange
from voicebot.estimators.iq import MAX_IQ, MIN_IQ
from voicebot.simulation.calls import SimulatedCall

_STATUS_COST = {Status.SUCCESS: 0.0, Status.NO_MATCH: 0.6, Status.NO_INPUT: 0.4}
_MISUNDERSTANDING_COST = 0.6
_REPROMPT_COST = 0.25
_START_OVER_COST = 0.5
_ANNOYANCE_COST = 0.3
_SEVERE_COST_THRESHOLD = 1.4
_RECOVERY_PER_TURN = 0.25
_PERMANENT_COST_FRACTION = 0.3  # the fraction of each cost that is never recovered


@dataclass(frozen=True)
class AnnotatedExchange:
    """An exchange with ground-truth labels that are not available to the estimators."""

    exchange: Exchange
    misunderstood: bool  # the agent accepted a hypothesis with the wrong semantics
    annoyed: bool


def annotate_exchanges(call: SimulatedCall) -> list[AnnotatedExchange]:
    return [
        AnnotatedExchange(
            simulated_turn.turn.situation.exchange,
            simulated_turn.is_misunderstood,
            simulated_turn.is_annoyed,
        )
        for simulated_turn in call.simulated_turns
        if simulated_turn.turn.situation
    ]


def compute_iq_ratings(call: Iterable[AnnotatedExchange]) -> Iterator[int]:
    rating, score, ceiling = MAX_IQ, float(MAX_IQ), float(MAX_IQ)
    misunderstood = False
    for turn in call:
        cost = _compute_exchange_cost(turn, misunderstood)
        ceiling = max(ceiling - _PERMANENT_COST_FRACTION * cost, MIN_IQ + 1)
        score = max(score - cost, MIN_IQ) if cost else min(score + _RECOVERY_PER_TURN, ceiling)
        max_decrease = 2 if cost >= _SEVERE_COST_THRESHOLD else 1
        rating = min(max(round(score), rating - max_decrease), rating + 1)
        misunderstood = turn.misunderstood
        yield rating


def _compute_exchange_cost(turn: AnnotatedExchange, after_misunderstanding: bool) -> float:
    """Return the decrease in the IQ score that `turn` causes.

    A misunderstanding is charged to the next exchange, where it becomes apparent, and costs double
    if the agent acts on it without confirmation.
    """
    exchange = turn.exchange
    is_unconfirmed = exchange.activity is Activity.STATEMENT
    error_cost = (
        _STATUS_COST[exchange.status]
        + _MISUNDERSTANDING_COST * after_misunderstanding * (1 + is_unconfirmed)
        + _REPROMPT_COST * exchange.reprompt
        + _START_OVER_COST * exchange.start_over
    )
    return error_cost + _ANNOYANCE_COST * (turn.annoyed and error_cost > 0)
