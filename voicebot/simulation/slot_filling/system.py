"""The dialog manager: state encoding, summary actions, and their mapping to dialog acts."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from voicebot.domains.venue.ontology import DONTCARE, NAME_SLOT, Domain, Venue
from voicebot.simulation.slot_filling.acts import BYE, Act, Hypotheses, make_slot_act
from voicebot.simulation.slot_filling.tracker import (
    DISCOURSE_ACTS,
    METHODS,
    FocusTracker,
    get_top_value,
)

_SLOT_MOVES = ("request", "confirm", "select")  # these need 0, 1 and 2 candidate values
_OTHER_MOVES = ("inform", "inform_by_name", "inform_alternatives", "reqmore", "bye")
_MASKED_MOVES = ("repeat", "restart")
_MIN_ACCEPTED_SLOTS = 4
_MAX_OFFER_SLOTS = 5
_MAX_MATCH_DEPTH = 5


def list_summary_actions(domain: Domain) -> list[tuple[str, str]]:
    """Return the (move, slot) pair of each summary action, in index order."""
    by_slot = [(move, slot) for slot in domain.constraints for move in _SLOT_MOVES]
    return by_slot + [(move, "") for move in _OTHER_MOVES + _MASKED_MOVES]


class DialogManager:
    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._actions = list_summary_actions(domain)
        self._tracker = FocusTracker(domain)
        self._accepted_values: dict[str, str] = {}  # in descending order of probability
        self._method = "constraints"
        self._last_system_act = Act("")
        self._last_offer = ""
        self._offered_venues: set[str] = set()  # since the last "no match"
        self._is_alternative_requested = False

    def update_state(self, hypotheses: Hypotheses) -> None:
        tracker, domain = self._tracker, self._domain
        tracker.update_beliefs(self._last_system_act, hypotheses)
        top_values = [(slot, *get_top_value(tracker.slots[slot])) for slot in domain.constraints]
        self._accepted_values = {
            slot: value
            for slot, value, probability in sorted(top_values, key=lambda top: -top[2])
            if value and probability > 1 / (len(domain.values[slot]) - 0.1)
        }
        method, probability = get_top_value(tracker.method)
        self._method = (
            method if method and (method != "finished" or probability > 0.5) else "constraints"
        )
        is_acknowledgment = max(tracker.discourse.get(act, 0) for act in ("thankyou", "ack")) > 0.5
        self._is_alternative_requested |= self._method == "alternatives" and not is_acknowledgment

    def encode_state(self) -> NDArray[np.float64]:
        """Return the belief state vector, with beliefs sorted to generalize over values."""
        tracker = self._tracker
        flags = [
            *tracker.requested_slots.values(),
            self._last_system_act.kind == "offer",
            bool(self._offered_venues),
        ]
        flags += self._iter_match_flags()
        summary = [
            *(tracker.method.get(method, 0) for method in METHODS),
            1 - sum(tracker.method.values()),
            *(tracker.discourse.get(act, 0) for act in DISCOURSE_ACTS),
            *flags,
            *[1 - flag for flag in flags],
        ]
        widths = [len(values) + 2 for values in self._domain.values.values()]
        state, start = np.zeros(sum(widths) + len(summary)), 0
        for belief, width in zip(tracker.slots.values(), widths, strict=True):
            ranked = sorted(belief.values(), reverse=True)[: width - 1]
            state[start : start + 1 + len(ranked)] = [1 - sum(ranked), *ranked]
            start += width
        state[start:] = summary
        return state

    def get_allowed_actions(self) -> list[int]:
        if self._tracker.discourse.get("bye", 0) > 0.8:
            return [self._actions.index(("bye", ""))]
        accepted, domain, slots = self._accepted_values, self._domain, self._tracker.slots
        is_fully_constrained = not domain.is_discriminable(
            domain.find_matches(accepted.items()), accepted
        )
        is_allowed = {
            "inform": self._method == "constraints"
            and (is_fully_constrained or len(accepted) >= _MIN_ACCEPTED_SLOTS),
            "inform_by_name": self._method == "name" and self._get_focused_venue(),
            "inform_alternatives": self._is_alternative_requested and self._last_offer,
            "reqmore": self._last_offer,
            "bye": self._method == "finished",
        }
        return [
            index
            for index, (move, slot) in enumerate(self._actions)
            if (len(slots[slot]) >= _SLOT_MOVES.index(move) if slot else is_allowed.get(move))
        ]

    def execute_action(self, action: int) -> Act:
        self._last_system_act = act = self._build_act(*self._actions[action])
        if act.kind == "offer":
            self._last_offer = act.items[0][1]
            self._offered_venues.add(self._last_offer)
        elif act.kind in ("no_match", "no_others"):
            self._offered_venues.clear()
        return act

    def _build_act(self, move: str, slot: str) -> Act:
        match move:
            case "request":
                return make_slot_act(move, slot)
            case "confirm" | "select":
                belief = self._tracker.slots[slot]
                ranked = sorted(belief, key=belief.__getitem__, reverse=True)
                return Act(
                    move, tuple((slot, value) for value in ranked[: _SLOT_MOVES.index(move)])
                )
            case "inform":
                return self._build_inform_act()
            case "inform_by_name":
                return self._build_inform_by_name_act()
            case "inform_alternatives":
                self._is_alternative_requested = False
                return self._build_alternative_act()
        return BYE if move == "bye" else Act(move)

    def _build_inform_act(self) -> Act:
        constraints = {
            slot: value for slot, value in self._accepted_values.items() if value != DONTCARE
        }
        matches = self._domain.find_matches(constraints.items())
        if not matches:
            return Act("no_match", tuple(sorted(constraints.items())))
        last_offer_match = matches & self._domain.find_matches([(NAME_SLOT, self._last_offer)])
        return _build_offer_act(
            next(self._domain.iter_venues(last_offer_match or matches)), list(constraints)
        )

    def _build_alternative_act(self) -> Act:
        matches = self._domain.find_matches(self._accepted_values.items())
        venues = list(self._domain.iter_venues(matches))
        if not venues:
            return self._build_inform_act()
        for venue in venues:
            if venue[NAME_SLOT] not in self._offered_venues:
                return _build_offer_act(venue, list(self._accepted_values))
        constraints = sorted(item for item in self._accepted_values.items() if item[1] != DONTCARE)
        return Act(
            "no_others", (*((NAME_SLOT, venue[NAME_SLOT]) for venue in venues), *constraints)
        )

    def _build_inform_by_name_act(self) -> Act:
        name = self._get_focused_venue()
        venue = next(self._domain.iter_venues(self._domain.find_matches([(NAME_SLOT, name)])), None)
        if venue is None:
            return make_slot_act("no_match", NAME_SLOT, name)
        requested = self._tracker.requested_slots
        slots = [slot for slot in requested if requested[slot] > 0.5 and slot != NAME_SLOT]
        return _build_offer_act(venue, slots)

    def _get_focused_venue(self) -> str:
        return get_top_value(self._tracker.slots[NAME_SLOT])[0] or self._last_offer

    def _iter_match_flags(self) -> Iterator[bool]:
        """Yield match count and discriminability flags for the top 1 to 5 accepted slots."""
        accepted, flags = list(self._accepted_values.items()), (False,) * 5
        for depth in range(1, _MAX_MATCH_DEPTH + 1):
            if depth <= max(len(accepted), 1):
                matches = self._domain.find_matches(accepted[:depth])
                match_count = matches.bit_count()
                is_discriminable = self._domain.is_discriminable(matches, dict(accepted[:depth]))
                flags = (
                    match_count == 0,
                    match_count == 1,
                    2 <= match_count <= 4,
                    match_count > 4,
                    is_discriminable,
                )
            yield from flags


def _build_offer_act(venue: Venue, slots: list[str]) -> Act:
    return Act(
        "offer",
        tuple((slot, venue[slot]) for slot in (NAME_SLOT, *sorted(slots[:_MAX_OFFER_SLOTS]))),
    )
