"""A goal-driven simulated user of the bus domain, which responds to the agent's prompts."""

from dataclasses import replace
from datetime import timedelta
from random import Random

from voicebot.dialog.acts import Move, Style
from voicebot.domains.bus.actions import PLACE_SLOTS, REQUIRED_SLOTS, Slot
from voicebot.domains.bus.turn import BusTurn
from voicebot.simulation.follow_up_questions import FollowUpQuestions
from voicebot.simulation.frustration import ANNOYANCE_THRESHOLD, compute_annoyance_delta
from voicebot.simulation.goals import Goal
from voicebot.simulation.profiles import UserProfile
from voicebot.simulation.utterances import UserUtterance, sample_template
from voicebot.transit.routing.journey import Itinerary

MAX_TURNS = 25
_MAX_GOODBYE_COUNT = 2  # the user then hangs up, keeping the accepted trip
_MAX_PLAUSIBLE_WAIT = timedelta(hours=1)
_PROMPTED_DTMF_PROBABILITY = 0.2  # when the prompt mentions the keys

# The probability that a user with expertise 0 is confused: by default, and directly after a
# confused turn. Annoyance increases it, and a detailed prompt removes most of it.
_CONFUSION_PROBABILITY = 0.12
_REPEAT_CONFUSION_PROBABILITY = 0.6
_ANNOYED_CONFUSION_PROBABILITY = 0.3
_DETAILED_CONFUSION_FACTOR = 0.2


class SimulatedUser:
    def __init__(self, goal: Goal, profile: UserProfile, rng: Random) -> None:
        self.goal = goal
        self.profile = profile
        self.accepted_trip: Itinerary | None = None  # the trip that the user believes is correct
        self.trip_turn_index = 0  # the turn in which the user first accepted a trip
        self.annoyance = 0.0
        self._rng = rng
        self._is_confused = False
        self._informed_slots: set[Slot] = set()
        self._first_trip: Itinerary | None = None
        self._goodbye_count = 0
        self._questions = FollowUpQuestions(goal.questions)

    @property
    def is_annoyed(self) -> bool:
        return self.annoyance >= ANNOYANCE_THRESHOLD

    @property
    def has_accepted_result(self) -> bool:
        return self.accepted_trip is not None

    @property
    def has_correct_result(self) -> bool:
        return self.accepted_trip == self.goal.final_trip

    @property
    def has_met_goal(self) -> bool:
        return self.has_correct_result and self._questions.are_answered

    def is_wrong_result(self, turn: BusTurn) -> bool:
        """Return whether `turn` gives a result that does not match the goal."""
        is_correct = turn.itinerary in (self.goal.trip, self.goal.final_trip)
        return turn.action.move is Move.GIVE_TRIP and not is_correct

    def generate_response(self, turn: BusTurn) -> UserUtterance | None:
        """Return the user's response to `turn`, or None to hang up."""
        if turn.action.move is Move.GOODBYE:
            return None
        if turn.action.move is Move.ASK_FEEDBACK:
            return self._generate_yes_no_response(self.has_accepted_result, turn)
        error_slots = self._detect_slot_errors(turn)
        if not self.has_accepted_result:
            self._evaluate_result(turn, error_slots)
        if self.has_accepted_result:
            return self._ask_follow_up_question(turn) or self._generate_goodbye(turn)
        is_struggling = self._is_confused or self.is_annoyed
        annoyance_delta = compute_annoyance_delta(
            turn, self.profile, bool(error_slots), is_struggling
        )
        self.annoyance = max(0.0, self.annoyance + annoyance_delta)
        if self.annoyance > self.profile.hangup_threshold or turn.number >= MAX_TURNS:
            return None
        self._is_confused = self._sample_bernoulli(self._get_confusion_probability(turn))
        if self._is_confused:
            utterance = self._generate_confused_response(turn)
        else:
            utterance = self._answer_prompt(turn, error_slots)
        return self._add_complaint_and_barge_in(utterance, turn, error_slots)

    def _detect_slot_errors(self, turn: BusTurn) -> list[Slot]:
        """Return the slots with a wrong value in the prompt that the user detects."""
        prompt = turn.prompt
        if prompt.action.move is Move.CONFIRM and prompt.action.slot:
            return [slot for slot in prompt.stated_slots if not self._is_slot_correct(slot, turn)]
        wrong_slots = [
            slot
            for slot in prompt.implicit_confirmation_slots
            if not self._is_slot_correct(slot, turn)
        ]
        if prompt.action.move is not Move.GIVE_TRIP:
            return (
                wrong_slots
                if self._sample_bernoulli(self.profile.error_detection_probability)
                else []
            )
        if self._is_plausible(prompt.itinerary):
            wrong_slots = [slot for slot in wrong_slots if slot in PLACE_SLOTS]
        detection_probability = self.profile.error_detection_probability
        is_detected = prompt.itinerary is None or self._sample_bernoulli(detection_probability)
        return wrong_slots if is_detected else []

    def _is_slot_correct(self, slot: Slot, turn: BusTurn) -> bool:
        proposal = turn.situation.dialog.proposal if turn.situation else None
        value = (proposal.slots if proposal else turn.slots)[slot].value
        if slot == "time":
            expected = self.goal.time, self.goal.time_kind
            return value is not None and (value.time, value.kind) == expected
        return bool(value == getattr(self.goal, slot))

    def _is_plausible(self, trip: Itinerary | None) -> bool:
        """Return whether `trip` is consistent with the goal's route and time.

        A trip prompt states the trip's own times, but not always the requested time.
        """
        goal = self.goal
        if trip is None or (goal.route and all(leg.route != goal.route for leg in trip.legs)):
            return False
        slack = goal.time - trip.arrive if goal.time_kind == "by" else trip.depart - goal.time
        return trip in (goal.trip, goal.final_trip) or timedelta(0) <= slack <= _MAX_PLAUSIBLE_WAIT

    def _evaluate_result(self, turn: BusTurn, error_slots: list[Slot]) -> None:
        if turn.action.move is not Move.GIVE_TRIP:
            return
        trip, first_trip = turn.itinerary, self._first_trip
        if error_slots or trip is None:
            self._first_trip = None
            return
        self.trip_turn_index = self.trip_turn_index if first_trip else turn.number
        self._first_trip = first_trip = first_trip or trip
        is_shifted = {
            "later": trip.depart > first_trip.depart,
            "earlier": trip.depart < first_trip.depart,
        }
        if self.goal.shift is None or is_shifted[self.goal.shift]:
            self.accepted_trip = trip

    def _get_confusion_probability(self, turn: BusTurn) -> float:
        inexperience = 1 - self.profile.expertise
        probability = inexperience * (
            _REPEAT_CONFUSION_PROBABILITY if self._is_confused else _CONFUSION_PROBABILITY
        )
        probability += _ANNOYED_CONFUSION_PROBABILITY * self.is_annoyed
        is_guided = turn.action.style is Style.DETAILED or turn.action.move is Move.HELP
        return probability * (_DETAILED_CONFUSION_FACTOR if is_guided else 1)

    def _generate_confused_response(self, turn: BusTurn) -> UserUtterance:
        if self.is_annoyed and self._sample_bernoulli(self.profile.complaint_probability):
            return self._generate_utterance("complaint")
        slot = turn.prompt.expected_slot
        response_type = self._rng.choices(
            ["silence", "help", "repeat", "aside", "unknown", "start_over"], [6, 2, 2, 4, 5, 1]
        )[0]
        if response_type == "unknown" and slot in ("origin", "destination"):
            template = sample_template(f"bare_{slot}", self._rng)
            return UserUtterance(template.replace(f"{{{slot}}}", self._sample_unknown_place()))
        return (
            UserUtterance()
            if response_type in ("silence", "unknown")
            else self._generate_utterance(response_type)
        )

    def _sample_unknown_place(self) -> str:
        return sample_template("unknown_places", self._rng)

    def _answer_prompt(self, turn: BusTurn, error_slots: list[Slot]) -> UserUtterance:
        action = turn.prompt.action
        if error_slots:
            return self._correct_slot(error_slots[0], turn)
        if action.move is Move.CONFIRM:
            return self._generate_yes_no_response(True, turn)
        if action.slot is None:
            if self._first_trip and self.goal.shift:
                return self._generate_utterance(self.goal.shift)
            return self._inform_slots(list(REQUIRED_SLOTS))
        if action.move is Move.CHOOSE:
            return self._select_choice(action.slot, turn)
        if action.slot not in self.goal.slot_texts:
            return self._generate_utterance("any_route")
        uninformed_slots = [
            slot
            for slot in REQUIRED_SLOTS
            if slot not in self._informed_slots and slot != action.slot
        ]
        if uninformed_slots and self._sample_bernoulli(self.profile.verbosity):
            extra_slots = (
                uninformed_slots
                if self._sample_bernoulli(self.profile.verbosity)
                else uninformed_slots[:1]
            )
            return self._inform_slots([action.slot, *extra_slots])
        if turn.number == 0 and action.slot in PLACE_SLOTS and self._sample_bernoulli(0.3):
            return self._inform_street_name(action.slot)
        is_terse = action.style is Style.DETAILED or not self._sample_bernoulli(
            self.profile.verbosity
        )
        return self._generate_utterance(f"bare_{action.slot}" if is_terse else action.slot)

    def _inform_slots(self, slots: list[Slot]) -> UserUtterance:
        template_name = "_".join(slot for slot in REQUIRED_SLOTS if slot in slots) or "route"
        if (
            len(slots) == len(REQUIRED_SLOTS)
            and self.goal.time_kind == "now"
            and self._sample_bernoulli(0.6)
        ):
            self._informed_slots.add("time")
            template_name = "next_bus"
        utterance = self._generate_utterance(template_name)
        if self.goal.route and "route" not in self._informed_slots:
            return self._fill_template(
                f"{utterance.template} {sample_template('on_route', self._rng)}"
            )
        return utterance

    def _inform_street_name(self, slot: Slot) -> UserUtterance:
        """Return an utterance that names only the first street of an intersection."""
        return UserUtterance(f"{{{slot}}}", {slot: self.goal.slot_texts[slot].partition(" at ")[0]})

    def _select_choice(self, slot: Slot, turn: BusTurn) -> UserUtterance:
        choices, expected = turn.prompt.choices, getattr(self.goal, slot)
        if expected in (choices[0], choices[-1]) and self._sample_bernoulli(0.4):
            return self._generate_utterance(
                "first_choice" if expected == choices[0] else "last_choice"
            )
        return self._generate_utterance(f"bare_{slot}")

    def _correct_slot(self, slot: Slot, turn: BusTurn) -> UserUtterance:
        prompt = turn.prompt
        is_explicit = prompt.action.move is Move.CONFIRM
        if is_explicit and not self._sample_bernoulli(self.profile.verbosity):
            return self._generate_yes_no_response(False, turn)
        if slot not in self.goal.slot_texts:
            if is_explicit:
                return self._generate_yes_no_response(False, turn)
            return self._generate_utterance("any_route")
        is_unambiguous = slot in PLACE_SLOTS and prompt.stated_slots == (slot,)
        is_bare = is_unambiguous and self._sample_bernoulli(0.5)
        utterance = self._generate_utterance(
            f"correct_bare_{slot}" if is_bare else f"correct_{slot}"
        )
        travel_time, goal = turn.slots.time.value, self.goal
        if (
            slot == "time"
            and travel_time
            and travel_time.time.date() > goal.time.date()
            and goal.time > goal.now
        ):
            return replace(utterance, template=f"{utterance.template} today")
        return utterance

    def _generate_yes_no_response(self, is_affirmative: bool, turn: BusTurn) -> UserUtterance:
        is_dtmf_offered = turn.prompt.action.style is Style.DETAILED
        if self._sample_bernoulli(
            max(self.profile.dtmf_probability, _PROMPTED_DTMF_PROBABILITY * is_dtmf_offered)
        ):
            return UserUtterance(dtmf_key="1" if is_affirmative else "3")
        return self._generate_utterance("yes" if is_affirmative else "no")

    def _ask_follow_up_question(self, turn: BusTurn) -> UserUtterance | None:
        if (kind := self._questions.select_next_kind(turn)) is None or turn.number >= MAX_TURNS:
            return None
        if turn.prompt.is_proposal:  # of a change that the user has not asked for
            return self._generate_yes_no_response(False, turn)
        if turn.action.move is Move.CONFIRM:
            return self._generate_yes_no_response(not self._detect_slot_errors(turn), turn)
        return self._generate_utterance(f"question_{kind}")

    def _generate_goodbye(self, turn: BusTurn) -> UserUtterance | None:
        self._goodbye_count += 1
        if self._goodbye_count > _MAX_GOODBYE_COUNT:
            return None
        return self._generate_utterance("done_annoyed" if self.is_annoyed else "done")

    def _add_complaint_and_barge_in(
        self, utterance: UserUtterance, turn: BusTurn, error_slots: list[Slot]
    ) -> UserUtterance:
        """Return `utterance` with a complaint if annoyed, and a barge-in, each at random."""
        if not utterance.template:
            return utterance
        profile, action = self.profile, turn.action
        may_complain = self.is_annoyed and not self._is_confused
        if may_complain and self._sample_bernoulli(profile.complaint_probability):
            complaint = sample_template("grumble", self._rng)
            utterance = replace(utterance, template=f"{complaint}, {utterance.template}")
        if profile.uses_text_input:
            return utterance
        is_wrong_trip = bool(error_slots) and action.move is Move.GIVE_TRIP
        if is_wrong_trip and self._sample_bernoulli(profile.expertise):
            return replace(utterance, played_phrase_count=1)
        if action.style is Style.DETAILED and self._sample_bernoulli(0.7 * profile.expertise):
            return replace(utterance, played_phrase_count=len(turn.phrases) - 1)
        return utterance

    def _generate_utterance(self, template_name: str) -> UserUtterance:
        return self._fill_template(sample_template(template_name, self._rng))

    def _fill_template(self, template: str) -> UserUtterance:
        values = {
            slot: text for slot, text in self.goal.slot_texts.items() if f"{{{slot}}}" in template
        }
        self._informed_slots |= values.keys()
        return UserUtterance(template, values)

    def _sample_bernoulli(self, probability: float) -> bool:
        return self._rng.random() < probability
