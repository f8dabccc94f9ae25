"""Augmentation of simulated calls, to cover other recognizers, policies and user behaviors."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from voicebot.asr.recognition import Status
from voicebot.estimators.exchange import Activity, Exchange
from voicebot.simulation.rating import AnnotatedExchange

_CLOSED_GRAMMAR_PROBABILITY = 0.35
_REPROMPT_LOOP_PROBABILITY = 0.15


def augment_call(call: list[AnnotatedExchange], rng: Random) -> list[AnnotatedExchange]:
    if rng.random() < _CLOSED_GRAMMAR_PROBABILITY:
        call = list(_simulate_closed_grammar(call, rng))
    if rng.random() < _REPROMPT_LOOP_PROBABILITY:
        call = list(_insert_reprompts(call, rng))
    return list(_perturb_exchanges(call, rng))


def _simulate_closed_grammar(
    call: list[AnnotatedExchange], rng: Random
) -> Iterator[AnnotatedExchange]:
    """Yield `call` with each no-match replaced by a false accept, as with a closed grammar.

    A false accept after a question is followed by a confirmation that the user denies.
    """
    is_denied = False
    for turn, next_turn in zip(call, [*call[1:], *call[-1:]], strict=True):
        exchange = replace(turn.exchange, reprompt=turn.exchange.reprompt and not is_denied)
        is_denied = exchange.status is Status.NO_MATCH and exchange.activity is Activity.QUESTION
        is_false_accept = exchange.status is Status.NO_MATCH
        if is_false_accept:
            exchange = replace(exchange, status=Status.SUCCESS, confidence=rng.betavariate(2, 2.5))
        yield AnnotatedExchange(exchange, turn.misunderstood or is_false_accept, turn.annoyed)
        if is_denied:
            denial = Exchange(
                Activity.CONFIRMATION, False, Status.SUCCESS, rng.betavariate(8, 1), "no"
            )
            yield AnnotatedExchange(denial, False, next_turn.annoyed)


def _insert_reprompts(call: list[AnnotatedExchange], rng: Random) -> Iterator[AnnotatedExchange]:
    """Yield `call` with reprompts after successful exchanges. The second one annoys the user."""
    reprompt_probability = rng.uniform(0.3, 0.8)
    for turn in call:
        yield turn
        reprompt_count = 0
        while turn.exchange.status is Status.SUCCESS and rng.random() < reprompt_probability * (
            reprompt_count < 8
        ):
            reprompt_count += 1
            repeated = replace(turn.exchange, reprompt=True, start_over=False)
            yield AnnotatedExchange(
                repeated, turn.misunderstood, turn.annoyed or reprompt_count > 1
            )


def _perturb_exchanges(call: list[AnnotatedExchange], rng: Random) -> Iterator[AnnotatedExchange]:
    """Yield `call` with rescaled confidences, and barge-in and DTMF at random per-call rates."""
    confidence_exponent = rng.lognormvariate(0, 0.35)
    barge_in_probability, dtmf_probability = (rng.choice((0, rng.random())) for _ in range(2))
    for turn in call:
        exchange = turn.exchange
        is_yes_no_answer = exchange.activity is Activity.CONFIRMATION and exchange.confidence > 0.9
        exchange = replace(
            exchange,
            confidence=exchange.confidence**confidence_exponent,
            barge_in=exchange.barge_in or rng.random() < barge_in_probability,
            button=exchange.button or (is_yes_no_answer and rng.random() < dtmf_probability),
        )
        yield replace(turn, exchange=exchange)
