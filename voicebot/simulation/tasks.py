"""The mix of tasks in simulated calls: a trip or departures, and questions that follow."""

from dataclasses import replace
from random import Random

from voicebot.domains.bus.actions import Slot
from voicebot.domains.bus.answer import AnswerKind
from voicebot.simulation.goals import Goal, verbalize_route
from voicebot.transit.departures import DepartureFilter
from voicebot.transit.network import TransitNetwork
from voicebot.transit.route_names import match_routes

_DEPARTURES_PROBABILITY = 0.25
_ROUTE_PROBABILITY = 0.7  # that a request for departures names a route
_QUESTION_COUNTS = (0, 0, 0, 0, 0, 0, 1, 1, 2, 3)
_TRIP_QUESTIONS = tuple(kind for kind in AnswerKind if kind is not AnswerKind.DEPARTURES)
_DEPARTURE_QUESTIONS = (
    *(AnswerKind.DELAY, AnswerKind.FREQUENCY, AnswerKind.FARE, AnswerKind.PLATFORM),
    *(AnswerKind.ACCESSIBILITY, AnswerKind.BICYCLE, AnswerKind.ROUTE, AnswerKind.SERVICE_DAY),
)


def sample_tasks(goal: Goal, network: TransitNetwork, rng: Random) -> Goal:
    """Return the trip `goal`, or a goal of departures from its origin, with some questions."""
    if rng.random() < _DEPARTURES_PROBABILITY:
        goal = _build_departures_goal(goal, network, rng.random() < _ROUTE_PROBABILITY)
    kinds = _DEPARTURE_QUESTIONS if goal.departure else _TRIP_QUESTIONS
    return replace(goal, questions=tuple(rng.sample(kinds, rng.choice(_QUESTION_COUNTS))))


def _build_departures_goal(goal: Goal, network: TransitNetwork, names_route: bool) -> Goal:
    """Return a goal of the next departures from the origin, or `goal` if there are none."""
    board, stop_ids = network.departures, goal.origin.stop_ids
    if not (departures := board.list_departures(stop_ids, goal.now, count=1)):
        return goal
    slot_texts: dict[Slot, str] = {"origin": goal.slot_texts["origin"], "time": "now"}
    route = departures[0].route if names_route else None
    if route:
        slot_texts["route"] = verbalize_route(route)
        filter_ = DepartureFilter(match_routes(route, network.timetable.routes))
        departures = board.list_departures(stop_ids, goal.now, filter_, 1)
    return replace(
        goal,
        time=goal.now,
        time_kind="now",
        route=route,
        slot_texts=slot_texts,
        shift=None,
        departure=departures[0],
    )
