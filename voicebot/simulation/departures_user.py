"""A simulated user who asks for the next departures from a stop, and has no destination."""

from voicebot.dialog.acts import Move
from voicebot.domains.bus.actions import Slot
from voicebot.domains.bus.answer import AnswerKind
from voicebot.domains.bus.turn import BusTurn
from voicebot.simulation.user import SimulatedUser
from voicebot.simulation.utterances import UserUtterance


class DeparturesUser(SimulatedUser):
    _is_correct: bool | None = None  # None until the user accepts a list of departures

    @property
    def has_accepted_result(self) -> bool:
        return self._is_correct is not None

    @property
    def has_correct_result(self) -> bool:
        return bool(self._is_correct)

    def is_wrong_result(self, turn: BusTurn) -> bool:
        return turn.itinerary is not None or self._check_departures(turn) is False

    def _check_departures(self, turn: BusTurn) -> bool | None:
        """Return whether `turn` gives the goal's departure first, or None if it lists none."""
        assert self.goal.departure
        for answer in turn.answers:
            if answer.kind is AnswerKind.DEPARTURES and isinstance(answer.value, list):
                return answer.value[0] == self.goal.departure.to_json() if answer.value else None
        return None

    def _evaluate_result(self, turn: BusTurn, error_slots: list[Slot]) -> None:
        is_correct = self._check_departures(turn)
        if is_correct is False and self._sample_bernoulli(self.profile.error_detection_probability):
            return
        self._is_correct, self.trip_turn_index = is_correct, turn.number

    def _answer_prompt(self, turn: BusTurn, error_slots: list[Slot]) -> UserUtterance:
        action, has_route = turn.prompt.action, self.goal.route is not None
        is_question_open = turn.situation is not None and turn.situation.dialog.task.is_question
        if action.move in (Move.CONFIRM, Move.CHOOSE) and action.slot != "destination":
            return super()._answer_prompt(turn, error_slots)
        if action.slot == "origin" and is_question_open:
            return self._generate_utterance("bare_origin")
        if turn.slots.destination.value:
            return self._generate_utterance("start_over")
        if has_route and turn.number == 0 and not self._sample_bernoulli(self.profile.verbosity):
            return self._generate_utterance("route_departures")
        return self._generate_utterance("route_stop_departures" if has_route else "stop_departures")
