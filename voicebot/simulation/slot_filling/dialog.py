"""Simulation of a complete slot-filling dialog under a given policy."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

from voicebot.asr.recognition import Status
from voicebot.domains.venue.ontology import Domain
from voicebot.estimators.exchange import Activity, Exchange
from voicebot.simulation.slot_filling.acts import BYE, NULL, Act, Hypotheses
from voicebot.simulation.slot_filling.behavior import BehaviorProbabilities
from voicebot.simulation.slot_filling.error_model import ErrorModel
from voicebot.simulation.slot_filling.goal import GoalGenerator
from voicebot.simulation.slot_filling.system import DialogManager, list_summary_actions
from voicebot.simulation.slot_filling.user import AgendaBasedUser

MAX_TURNS = 25

State = NDArray[np.float64]
ActionSelector = Callable[[State, list[int]], int]

_ACTIVITIES = {
    "request": Activity.QUESTION,
    "select": Activity.QUESTION,
    "reqmore": Activity.QUESTION,
    "confirm": Activity.CONFIRMATION,
}


@dataclass(frozen=True)
class Dialog:
    """A finished dialog. A turn is a user act and its reply, so the opening act is excluded."""

    exchanges: list[Exchange]
    states: list[State]
    actions: list[int]
    success: bool


class Simulator:
    def __init__(self, domain: Domain, error_rate: float, rng: Random) -> None:
        self._domain, self._rng = domain, rng
        self._goal_generator = GoalGenerator(domain)
        self._error_model = ErrorModel(domain, error_rate, rng)
        self.feature_count = len(DialogManager(domain).encode_state())
        self.action_count = len(list_summary_actions(domain))

    def run_dialog(self, select_action: ActionSelector) -> Dialog:
        goal = self._goal_generator.sample_goal(self._rng)
        behavior = BehaviorProbabilities.sample_parameters(self._rng)
        user = AgendaBasedUser(self._domain, goal, behavior, self._rng)
        system = DialogManager(self._domain)
        first_action = select_action(system.encode_state(), system.get_allowed_actions())
        previous_prompt, prompt = None, system.execute_action(first_action)
        exchanges, states, actions = [], [], []
        for _ in range(MAX_TURNS):
            user_act = user.generate_response(prompt)
            hypotheses = self._error_model.generate_hypotheses(user_act)
            system.update_state(hypotheses)
            exchanges.append(_build_exchange(prompt, prompt == previous_prompt, hypotheses))
            states.append(system.encode_state())
            actions.append(select_action(states[-1], system.get_allowed_actions()))
            previous_prompt, prompt = prompt, system.execute_action(actions[-1])
            if BYE in (user_act, prompt):
                break
        return Dialog(exchanges, states, actions, goal.is_satisfied(self._domain))


def _build_exchange(prompt: Act, is_reprompt: bool, hypotheses: Hypotheses) -> Exchange:
    top_act, confidence = max(hypotheses, key=lambda hypothesis: hypothesis[1])
    activity = _ACTIVITIES.get(prompt.kind, Activity.STATEMENT)
    if top_act == NULL:
        return Exchange(activity, is_reprompt, Status.NO_MATCH, 0.0)
    return Exchange(activity, is_reprompt, Status.SUCCESS, confidence)
