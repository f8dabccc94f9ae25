"""Behavior parameters of a simulated user: the probability of each act where it is possible."""

from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class BehaviorProbabilities:
    max_repeat_count: int  # the number of repeated system acts that ends the dialog
    add_to_answer: float
    add_to_affirm: float
    add_to_request: float
    bare_dontcare: float
    correct_by_negate: float
    correct_by_deny: float
    check_constraint: float
    thank: float
    acknowledge: float
    name_venue: float
    request_alternative: float
    change_goal: float
    relax_to_dontcare: float
    inform_goal_change: float
    inform_other_slot: float = 0.2
    pending_first: float = 0.5
    negate_reqmore: float = 0.7
    affirm_reqmore: float = 0.25

    @classmethod
    def sample_parameters(cls, rng: Random) -> "BehaviorProbabilities":

        return cls(
            max_repeat_count=rng.choice((4, 5)),
            add_to_answer=rng.uniform(0.2, 0.7),
            add_to_affirm=rng.uniform(0.2, 0.7),
            add_to_request=rng.uniform(0.2, 0.4),
            bare_dontcare=rng.uniform(0.7, 0.9),
            correct_by_negate=rng.uniform(0.3, 0.5),
            correct_by_deny=rng.uniform(0.3, 0.5),
            check_constraint=rng.uniform(0.01, 0.3),
            thank=rng.uniform(0.01, 0.2),
            acknowledge=rng.uniform(0.01, 0.2),
            name_venue=rng.uniform(0.01, 0.2),
            request_alternative=rng.uniform(0.01, 0.3),
            change_goal=rng.uniform(0.01, 0.3),
            relax_to_dontcare=rng.uniform(0.5, 0.8),
            inform_goal_change=rng.uniform(0.4, 0.6),
        )
