"""The agenda-based user simulator, with a goal and a stack of pending dialog acts."""

from random import Random

from voicebot.domains.venue.ontology import DONTCARE, NAME_SLOT, Domain, SlotValue
from voicebot.simulation.slot_filling.acts import BYE, TYPE_SLOT, Act, make_slot_act
from voicebot.simulation.slot_filling.behavior import BehaviorProbabilities
from voicebot.simulation.slot_filling.goal import Goal

_VENUE_TYPE = (TYPE_SLOT, "venue")


class AgendaBasedUser:
    def __init__(
        self, domain: Domain, goal: Goal, behavior: BehaviorProbabilities, rng: Random
    ) -> None:
        self._domain, self._goal, self._behavior, self._rng = domain, goal, behavior, rng
        constraints = [*goal.constraints.items(), _VENUE_TYPE]
        self._agenda = [BYE, *(Act("inform", (constraint,)) for constraint in constraints)]
        self._used_constraints = set(constraints)
        self._remaining_repeat_count = behavior.max_repeat_count
        self._last_system_act: Act | None = None
        self._has_received_offer = False

    def generate_response(self, system_act: Act) -> Act:
        self._remaining_repeat_count -= system_act == self._last_system_act
        self._last_system_act = system_act
        if self._remaining_repeat_count < 1:
            return BYE
        act = self._handle_system_act(system_act) or self._agenda.pop()
        return self._extend_act_from_agenda(act, system_act)

    def _handle_system_act(self, system_act: Act) -> Act | None:
        """Return the response to `system_act`, or None to use the next act on the agenda."""
        match system_act.kind:
            case "request":
                return self._handle_request(system_act.items[0][0])
            case "select":
                return self._inform_slot(system_act.items[0][0])
            case "confirm":
                return self._correct_slot_error(system_act) or self._handle_confirm(
                    *system_act.items[0]
                )
            case "offer":
                return self._correct_slot_error(system_act) or self._handle_offer(system_act)
            case "no_match":
                return self._correct_slot_error(system_act) or self._change_goal(system_act)
            case "no_others":
                return self._correct_slot_error(system_act) or self._handle_no_others(system_act)
            case "reqmore":
                return self._handle_reqmore()
        return BYE

    def _extend_act_from_agenda(self, act: Act, system_act: Act) -> Act:
        """Remove the slots of `act` from the agenda, and randomly append pending constraints."""
        if act.kind in ("deny", "request") or act == BYE:
            return act
        informed_slots = {slot for slot, _ in act.items}
        self._remove_from_agenda(informed_slots)
        if act.kind not in ("inform", "negate", "affirm") or system_act.kind == "reqmore":
            return act
        items = list(act.items)
        is_dontcare = system_act.kind in ("request", "select") and items[0][1] == DONTCARE
        if is_dontcare and self._sample_bernoulli(self._behavior.bare_dontcare):
            items[0] = ("", DONTCARE)
        add_probability = self._behavior.add_to_answer
        while self._has_pending_constraints() and self._sample_bernoulli(add_probability):
            items += self._agenda.pop().items
        return Act(act.kind, tuple(items))

    def _handle_request(self, slot: str) -> Act:
        goal = self._goal
        if NAME_SLOT in goal.answers and goal.pending_requests:
            return Act(
                "request", ((goal.pending_requests[0], ""), (NAME_SLOT, goal.answers[NAME_SLOT]))
            )
        is_unconstrained = slot not in goal.constraints
        if is_unconstrained and self._sample_bernoulli(self._behavior.inform_other_slot):
            slot = self._rng.choice(list(goal.constraints))
        return self._inform_slot(slot)

    def _inform_slot(self, slot: str) -> Act:
        return make_slot_act("inform", slot, self._goal.constraints.setdefault(slot, DONTCARE))

    def _handle_confirm(self, slot: str, value: str) -> Act:
        if slot not in self._goal.constraints and value != DONTCARE:
            return make_slot_act("negate", slot, DONTCARE)
        if self._has_pending_constraints() and self._sample_bernoulli(self._behavior.add_to_affirm):
            return Act("affirm", self._agenda.pop().items)
        return Act("affirm")

    def _correct_slot_error(self, system_act: Act) -> Act | None:
        """Return the response to the first wrong value in `system_act`, or None."""
        wrong_item = next(
            (item for item in system_act.items if self._is_incorrect_value(item, system_act.kind)),
            None,
        )
        if wrong_item is None:
            return None
        self._goal.answers.clear()
        repeat_fraction = 1 - self._remaining_repeat_count / self._behavior.max_repeat_count
        if self._sample_bernoulli(repeat_fraction**2):
            return BYE
        if wrong_item[0] == NAME_SLOT:
            return Act("reqalts")
        correct_item, draw = (
            (wrong_item[0], self._goal.constraints[wrong_item[0]]),
            self._rng.random(),
        )
        if draw < self._behavior.correct_by_negate:
            return Act("negate", (correct_item,))
        if draw < self._behavior.correct_by_negate + self._behavior.correct_by_deny:
            return Act("deny", (wrong_item, correct_item))
        return Act("inform", (correct_item,))

    def _is_incorrect_value(self, item: SlotValue, kind: str) -> bool:
        slot, value = item
        if slot == NAME_SLOT:
            return kind == "offer" and value in self._goal.rejected_venues
        expected = self._goal.constraints.get(slot, value)
        # DONTCARE matches any value, unless that value caused a no_match.
        return expected != value and (expected != DONTCARE or kind == "no_match")

    def _handle_offer(self, offer: Act) -> Act | None:
        goal, behavior, offered = self._goal, self._behavior, dict(offer.items)
        if goal.answers.get(NAME_SLOT) != offered[NAME_SLOT]:
            goal.answers.clear()
        omitted = [
            (slot, value)
            for slot, value in goal.constraints.items()
            if slot not in offered and value != DONTCARE
        ]
        if omitted and self._sample_bernoulli(behavior.check_constraint):
            goal.answers |= offered
            return Act("confirm", (self._rng.choice(omitted),))
        if not self._has_received_offer:
            self._has_received_offer, draw = True, self._rng.random()
            if draw < behavior.request_alternative:
                goal.answers.clear()
                goal.rejected_venues.add(offered[NAME_SLOT])
                return Act("reqalts")
            if draw < behavior.request_alternative + behavior.change_goal:
                return self._change_goal(offer)
        goal.answers |= offered
        return self._select_follow_up_act(include_name=self._sample_bernoulli(behavior.name_venue))

    def _change_goal(self, system_act: Act) -> Act:
        goal, rng = self._goal, self._rng
        mentioned = [slot for slot, _ in system_act.items if slot in self._domain.constraints]
        slot = rng.choice(mentioned or list(goal.constraints))
        unused = [
            value
            for value in self._domain.values[slot]
            if (slot, value) not in self._used_constraints
        ]
        should_relax = (
            self._sample_bernoulli(self._behavior.relax_to_dontcare) or slot not in goal.constraints
        )
        value = goal.constraints[slot] = (
            DONTCARE if should_relax or not unused else rng.choice(unused)
        )
        self._used_constraints.add((slot, value))
        self._remove_from_agenda({slot})
        goal.rejected_venues.clear()
        if system_act.kind == "no_match" or self._sample_bernoulli(
            self._behavior.inform_goal_change
        ):
            return make_slot_act("reqalts", slot, value)
        # The goal change is not informed, so success still requires a different venue.
        if value == DONTCARE:
            goal.rejected_venues.add(dict(system_act.items)[NAME_SLOT])
        else:
            goal.requests.append(slot)
        return Act("reqalts")

    def _handle_no_others(self, no_others: Act) -> Act | None:
        """Accept one of the listed venues, and relax the constraints that are not mentioned."""
        goal, mentioned = self._goal, dict(no_others.items)
        names = [value for slot, value in no_others.items if slot == NAME_SLOT]
        if goal.rejected_venues.issuperset(names):
            goal.rejected_venues.clear()
        name = self._rng.choice([name for name in names if name not in goal.rejected_venues])
        if goal.answers.get(NAME_SLOT) != name:
            goal.answers = {}
        goal.answers |= mentioned | {NAME_SLOT: name}
        goal.constraints = {
            slot: value if slot in mentioned else DONTCARE
            for slot, value in goal.constraints.items()
        }
        self._agenda = [
            act for act in self._agenda if not act.items or act.items[0][0] in mentioned
        ]
        return self._select_follow_up_act(include_name=True)

    def _select_follow_up_act(self, include_name: bool) -> Act | None:
        behavior, draw = self._behavior, self._rng.random()
        if draw < behavior.thank + behavior.acknowledge:
            return Act("thankyou" if draw < behavior.thank else "ack")
        if self._has_pending_constraints() and self._sample_bernoulli(behavior.pending_first):
            return None
        return self._build_request_act(include_name) if self._goal.pending_requests else None

    def _build_request_act(self, include_name: bool) -> Act:
        slots, count = self._goal.pending_requests, 1
        while count < len(slots) and self._sample_bernoulli(self._behavior.add_to_request):
            count += 1
        venue = [(NAME_SLOT, self._goal.answers[NAME_SLOT])] if include_name else []
        return Act("request", (*((slot, "") for slot in slots[:count]), *venue))

    def _handle_reqmore(self) -> Act | None:
        goal, behavior = self._goal, self._behavior
        if self._has_pending_constraints():
            return None
        if not goal.pending_requests:
            return Act("negate") if self._sample_bernoulli(behavior.negate_reqmore) else BYE
        if NAME_SLOT in goal.answers:
            return self._build_request_act(include_name=False)
        if self._sample_bernoulli(behavior.affirm_reqmore):
            return Act("affirm")
        constraints = [item for item in goal.constraints.items() if item[1] != DONTCARE]
        return Act("inform", (_VENUE_TYPE, *constraints))

    def _remove_from_agenda(self, slots: set[str]) -> None:
        self._agenda = [act for act in self._agenda if not (act.items and act.items[0][0] in slots)]

    def _has_pending_constraints(self) -> bool:
        return len(self._agenda) > 1

    def _sample_bernoulli(self, probability: float) -> bool:
        return self._rng.random() < probability
