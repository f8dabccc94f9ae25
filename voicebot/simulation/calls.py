"""Simulation of complete calls between simulated users and the real agent."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from random import Random
from typing import Any

from voicebot.asr.recognition import Status
from voicebot.dialog.decision import Decision, Policy, Situation
from voicebot.domains.bus.domain import BusAgent
from voicebot.domains.bus.turn import BusTurn
from voicebot.simulation.asr_errors import AsrErrorModel, AsrOutcome
from voicebot.simulation.departures_user import DeparturesUser
from voicebot.simulation.goals import GoalGenerator
from voicebot.simulation.profiles import UserProfile
from voicebot.simulation.tasks import sample_tasks
from voicebot.simulation.user import SimulatedUser
from voicebot.simulation.utterances import UserUtterance
from voicebot.transit.routing.planner import Planner

DEFAULT_SERVICE_DATE = date(2027, 3, 2)

DecisionRequest = tuple[Situation, Any]
# Returns a decision for each call in a batch, given its observation and policy state.
BatchPolicy = Callable[[Sequence[DecisionRequest]], Sequence[Decision]]


@dataclass(frozen=True)
class Scenario:
    """The parameters that, together with the policy, determine a simulated call."""

    seed: str
    profile: UserProfile
    error_rate: float


@dataclass(frozen=True)
class SimulatedTurn:
    """A user utterance and the agent's turn, with the simulator's ground-truth labels."""

    user_utterance: UserUtterance
    turn: BusTurn
    is_misunderstood: bool  # the agent accepted a hypothesis with the wrong semantics
    is_annoyed: bool
    is_wrong_trip: bool  # the reply gives a trip or departures that do not match the goal

    @classmethod
    def from_turn(
        cls,
        user: SimulatedUser,
        user_utterance: UserUtterance,
        turn: BusTurn,
        is_misunderstood: bool,
    ) -> "SimulatedTurn":
        is_wrong_trip = user.is_wrong_result(turn)
        return cls(user_utterance, turn, is_misunderstood, user.is_annoyed, is_wrong_trip)


@dataclass(frozen=True)
class SimulatedCall:
    simulated_turns: tuple[SimulatedTurn, ...]
    success: bool  # the user accepted the correct result, and had each question answered
    turns_to_trip: int  # the total turn count if no trip was accepted

    @classmethod
    def from_turns(
        cls, user: SimulatedUser, simulated_turns: Sequence[SimulatedTurn]
    ) -> "SimulatedCall":
        turns_to_trip = user.trip_turn_index if user.has_accepted_result else len(simulated_turns)
        return cls(tuple(simulated_turns), user.has_met_goal, turns_to_trip)

    @property
    def turns(self) -> list[BusTurn]:
        return [simulated_turn.turn for simulated_turn in self.simulated_turns]


def generate_scenarios(
    scenario_count: int,
    profiles: Sequence[UserProfile],
    error_rates: Sequence[float],
    seed: int | str,
) -> list[Scenario]:
    rng = Random(seed)
    return [
        Scenario(f"{seed}/{index}", profiles[index % len(profiles)], rng.choice(error_rates))
        for index in range(scenario_count)
    ]


def make_batch_policy(policy: Policy) -> BatchPolicy:
    return lambda requests: [policy.decide(*request) for request in requests]


class Simulator:
    def __init__(
        self, agent: BusAgent, planner: Planner, service_date: date = DEFAULT_SERVICE_DATE
    ) -> None:
        self.agent = agent
        self.goal_generator = GoalGenerator(
            list(agent.domain.nlu_parser.gazetteer.places), planner, service_date
        )
        self._get_error_model = cache(
            lambda error_rate: AsrErrorModel(self.goal_generator, error_rate)
        )

    def create_user(self, scenario: Scenario) -> SimulatedUser:
        rng = Random(scenario.seed)
        goal = sample_tasks(self.goal_generator.sample_goal(rng), self.agent.domain.network, rng)
        return (DeparturesUser if goal.departure else SimulatedUser)(goal, scenario.profile, rng)

    def run(
        self, scenarios: Sequence[Scenario], decide: BatchPolicy | None = None
    ) -> list[SimulatedCall]:
        """Simulate one call per scenario in lockstep, and return the calls in the same order.

        `decide` receives one batch of requests per turn, and defaults to the agent's policy.
        """
        decide = decide or make_batch_policy(self.agent.policy)
        calls = [self._simulate_call(scenario) for scenario in scenarios]
        pending_requests = {index: next(call) for index, call in enumerate(calls)}
        results = {}
        while pending_requests:
            for index, decision in zip(
                list(pending_requests), decide(list(pending_requests.values())), strict=True
            ):
                try:
                    pending_requests[index] = calls[index].send(decision)
                except StopIteration as stop:
                    results[index] = stop.value
                    del pending_requests[index]
        return [results[index] for index in range(len(calls))]

    def _simulate_call(
        self, scenario: Scenario
    ) -> Generator[DecisionRequest, Decision, SimulatedCall]:
        user, error_model = self.create_user(scenario), self._get_error_model(scenario.error_rate)
        error_rng = Random(f"{scenario.seed}/noise")
        call_state, turn = self.agent.start_call()
        simulated_turns = []
        while user_utterance := user.generate_response(turn):
            agent_input, outcome = error_model.apply_errors(
                user_utterance, scenario.profile.uses_text_input, error_rng
            )
            tracked_turn = self.agent.update_state(call_state, agent_input, user.goal.now)
            decision = yield tracked_turn.situation, tracked_turn.policy_state
            call_state, turn = self.agent.apply_decision(tracked_turn, decision)
            is_accepted = tracked_turn.situation.exchange.status is Status.SUCCESS
            is_misunderstood = is_accepted and outcome is not AsrOutcome.RIGHT
            simulated_turns.append(
                SimulatedTurn.from_turn(user, user_utterance, turn, is_misunderstood)
            )
        return SimulatedCall.from_turns(user, simulated_turns)
