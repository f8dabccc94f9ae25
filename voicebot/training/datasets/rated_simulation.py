"""Simulated calls with the real agent, as training data for IQ and the dialog channel.

Both models should generalize to other systems, so the calls use policies of varying quality, and
are then augmented with behavior that this agent and recognizer never produce.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from voicebot.common.settings import Settings, load_settings
from voicebot.dialog.acts import Move
from voicebot.dialog.decision import Decision, Situation
from voicebot.domains.bus.actions import Action
from voicebot.domains.bus.rule_policy import RulesPolicy
from voicebot.runtime.bot import load_bot
from voicebot.simulation.calls import Simulator, generate_scenarios, make_batch_policy
from voicebot.simulation.profiles import TRAINING_PROFILES, UserProfile
from voicebot.simulation.rating import AnnotatedExchange, annotate_exchanges, compute_iq_ratings
from voicebot.training.datasets.call_augmentation import augment_call
from voicebot.training.datasets.exchange_table import RatedCall
from voicebot.training.datasets.replayed_calls import read_replayed_calls

_ERROR_RATES = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)
TRIP_COUNT = 4000
_NO_HANGUP_THRESHOLD = 30  # high enough that the user never hangs up
_TRIPS_PER_CALL = (1, 1, 1, 1, 2, 2, 3, 5)


@dataclass(frozen=True)
class _PerturbedRulesPolicy:
    """The rule policy, optionally with forced confirmations and random actions."""

    confirms_all: bool
    random_action_probability: float
    rng: Random

    def decide(self, situation: Situation, memory: Any) -> Decision:
        allowed = [
            action for action in situation.allowed if action is not Action.GOODBYE
        ] or situation.allowed
        confirmations = [action for action in allowed if action.move is Move.CONFIRM]
        if self.rng.random() < self.random_action_probability:
            return Decision(self.rng.choice(allowed), {})
        if self.confirms_all and confirmations:
            return Decision(confirmations[0], {})
        return RulesPolicy().decide(situation, memory)


def build_training_calls(settings: Settings) -> list[list[AnnotatedExchange]]:
    return [*simulate_calls(settings, TRIP_COUNT), *read_replayed_calls()]


def simulate_calls(
    settings: Settings, trip_count: int, profiles: Sequence[UserProfile] = TRAINING_PROFILES
) -> list[list[AnnotatedExchange]]:
    """Return augmented calls on the demo timetable, with at least `trip_count` trips in total.

    Some calls contain several trips, so that call length does not imply low quality.
    """
    rng = Random(settings.seed)
    bot = load_bot(load_settings(None, {"data_dir": settings.data_dir}), RulesPolicy())
    simulator = Simulator(bot.agent, bot.planner)
    profiles = [
        *profiles,
        *(replace(profile, hangup_threshold=_NO_HANGUP_THRESHOLD) for profile in profiles),
    ]
    calls: list[list[AnnotatedExchange]] = []
    while trip_count > 0:
        policy = _PerturbedRulesPolicy(rng.random() < 0.4, rng.choice((0, 0, 0.15, 0.5)), rng)
        trips_in_call = rng.choice(_TRIPS_PER_CALL)
        scenarios = generate_scenarios(
            trips_in_call, [rng.choice(profiles)], [rng.choice(_ERROR_RATES)], rng.getrandbits(64)
        )
        trips = simulator.run(scenarios, make_batch_policy(policy))
        calls.append(
            augment_call([turn for trip in trips for turn in annotate_exchanges(trip)], rng)
        )
        trip_count -= trips_in_call
    return calls


def build_rated_call(call: Sequence[AnnotatedExchange]) -> RatedCall:
    return [
        (turn.exchange, rating) for turn, rating in zip(call, compute_iq_ratings(call), strict=True)
    ]
