"""Goals of simulated users: sampling, and the task success criterion."""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate, combinations, product
from random import Random

from voicebot.common.errors import InputError
from voicebot.domains.venue.ontology import DONTCARE, NAME_SLOT, Domain, SlotValue

MAX_GOAL_CONSTRAINTS = 3
MATCHING_VENUE_COUNTS = (2, 3)
MAX_EXTRA_REQUESTS = 2


@dataclass
class Goal:
    constraints: dict[str, str]
    requests: list[str]  # starts with NAME_SLOT
    answers: dict[str, str] = field(default_factory=dict)
    rejected_venues: set[str] = field(default_factory=set)

    @property
    def pending_requests(self) -> list[str]:
        return [slot for slot in self.requests if slot not in self.answers]

    def is_satisfied(self, domain: Domain) -> bool:
        if self.pending_requests or self.answers[NAME_SLOT] in self.rejected_venues:
            return False
        return bool(
            domain.find_matches([*self.constraints.items(), (NAME_SLOT, self.answers[NAME_SLOT])])
        )


class GoalGenerator:
    """A goal sampler, equivalent to uniform rejection sampling until two or three venues match.

    Rejection sampling takes hundreds of draws in a large domain, so valid goals are enumerated
    once.
    """

    def __init__(self, domain: Domain) -> None:
        weights: dict[tuple[SlotValue, ...], float] = {}
        constraint_count = min(MAX_GOAL_CONSTRAINTS, len(domain.constraints))
        for slots in combinations(domain.constraints, constraint_count):
            choices = [{*domain.values[slot], DONTCARE} for slot in slots]
            match_counts = Counter(
                values
                for venue in domain.venues
                for values in product(*((venue[slot], DONTCARE) for slot in slots))
            )
            for values, count in match_counts.items():
                if count in MATCHING_VENUE_COUNTS and all(map(set.__contains__, choices, values)):
                    goal = tuple(zip(slots, values, strict=True))
                    weights[goal] = 1 / math.prod(map(len, choices))
        if not weights:
            raise InputError(
                f"No goal in domain {domain.name} matches two or three venues. Add venues."
            )
        self._constraints = list(weights)
        self._cumulative_weights = list(accumulate(weights.values()))
        self._extra_request_slots = [
            slot for slot in domain.requestable_slots if slot not in domain.constraints
        ]

    def sample_goal(self, rng: Random) -> Goal:
        [constraints] = rng.choices(self._constraints, cum_weights=self._cumulative_weights)
        count = min(rng.randint(0, MAX_EXTRA_REQUESTS), len(self._extra_request_slots))
        requests = dict.fromkeys([NAME_SLOT, *rng.sample(self._extra_request_slots, count)])
        return Goal(dict(rng.sample(constraints, len(constraints))), list(requests))
