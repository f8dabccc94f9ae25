"""The focus belief tracker, which discounts prior belief by the confidence of new evidence."""

from collections import defaultdict

from voicebot.domains.venue.ontology import NAME_SLOT, Domain
from voicebot.simulation.slot_filling.acts import Act, Hypotheses

METHODS = ("constraints", "name", "alternatives", "finished", "restart")
DISCOURSE_ACTS = ("none", "ack", "hello", "repeat", "silence", "thankyou", "bye")

Belief = dict[str, float]  # the remaining probability mass means "not mentioned"


def apply_focus_rule(belief: Belief, evidence: Belief) -> Belief:
    retained_mass = 1 - sum(evidence.values())
    updated = (
        {value: probability * retained_mass for value, probability in belief.items()}
        if retained_mass > 1e-9
        else {}
    )
    for value, probability in evidence.items():
        updated[value] = updated.get(value, 0) + probability
    return updated


def get_top_value(belief: Belief) -> tuple[str, float]:
    """Return the most probable value and its probability, with "" for "not mentioned"."""
    unmentioned = 1 - sum(belief.values())
    value = max(belief, key=belief.__getitem__, default="")
    return (value, belief[value]) if value and belief[value] > unmentioned else ("", unmentioned)


class FocusTracker:
    def __init__(self, domain: Domain) -> None:
        self.slots: dict[str, Belief] = {slot: {} for slot in domain.values}
        self.method: Belief = {}
        self.discourse: Belief = {"none": 1.0}
        self.requested_slots = dict.fromkeys(domain.requestable_slots, 0.0)
        self._has_offer = False

    def update_beliefs(self, prompt: Act, hypotheses: Hypotheses) -> None:
        if prompt.kind == "offer":
            self._has_offer = True
            self.requested_slots |= {
                slot: 0.0 for slot, _ in prompt.items if slot in self.requested_slots
            }
        slots: dict[str, Belief] = defaultdict(lambda: defaultdict(float))
        method: Belief = defaultdict(float)
        self.discourse = defaultdict(float)
        for act, confidence in hypotheses:
            informed_values = self._extract_informed_values(act, prompt)
            if search_method := self._infer_search_method(act, informed_values):
                method[search_method] += confidence
            if act.kind == "affirm" and prompt.kind == "confirm":
                informed_values = dict(prompt.items) | informed_values
            for slot, value in informed_values.items():
                slots[slot][value] += confidence
            for slot, value in act.items:
                if slot in self.requested_slots and (act.kind == "confirm" or not value):
                    self.requested_slots[slot] = min(self.requested_slots[slot] + confidence, 1)
            self.discourse[act.kind if act.kind in DISCOURSE_ACTS else "none"] += confidence
        self.method = apply_focus_rule(self.method, method)
        for slot, evidence in slots.items():
            self.slots[slot] = apply_focus_rule(self.slots[slot], evidence)

    def _extract_informed_values(self, act: Act, prompt: Act) -> dict[str, str]:
        if act.kind == "confirm":
            return {}
        prompted_slot = (
            prompt.items[0][0] if prompt.kind in ("request", "select", "confirm") else ""
        )
        items = act.items[1:] if act.kind == "deny" else act.items
        return {
            slot or prompted_slot: value
            for slot, value in items
            if value and (slot or prompted_slot) in self.slots
        }

    def _infer_search_method(self, act: Act, informed_values: dict[str, str]) -> str | None:
        if act.kind == "reqalts":
            return "alternatives"
        if act.kind == "bye":
            return "finished"
        if informed_values:
            return "name" if NAME_SLOT in informed_values else "constraints"
        return "name" if act.kind in ("request", "confirm") and self._has_offer else None
