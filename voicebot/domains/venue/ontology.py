"""The ontology and database of a venue domain, with constraint search."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

NAME_SLOT = "name"
DONTCARE = "dontcare"

SlotValue = tuple[str, str]  # a slot and its value; either is "" if unspecified

Venue = Mapping[str, str]
VenueBitset = int  # one bit per venue, so that a search is a few bitwise ANDs


@dataclass(frozen=True)
class Domain:
    name: str
    values: Mapping[str, Sequence[str]]  # the values of each informable slot, including the name
    constraints: tuple[str, ...]  # the slots that the system can request
    requestable_slots: tuple[str, ...]  # the slots that a user can request
    venues: Sequence[Venue]

    def find_matches(self, constraints: Iterable[SlotValue]) -> VenueBitset:
        matches = (1 << len(self.venues)) - 1
        for slot, value in constraints:
            if value != DONTCARE:
                matches &= self._inverted_index.get((slot, value), 0)
        return matches

    def iter_venues(self, matches: VenueBitset) -> Iterator[Venue]:
        while matches:
            lowest_bit = matches & -matches
            yield self.venues[lowest_bit.bit_length() - 1]
            matches ^= lowest_bit

    def is_discriminable(self, matches: VenueBitset, known_values: Mapping[str, str]) -> bool:
        """Return whether the `matches` differ in a constraint that is not in `known_values`."""
        if matches.bit_count() < 2:
            return False
        reference_venue = self.venues[matches.bit_length() - 1]
        return any(
            matches & ~self._inverted_index[slot, reference_venue[slot]]
            for slot in self.constraints
            if slot not in known_values
        )

    @cached_property
    def _inverted_index(self) -> dict[SlotValue, VenueBitset]:
        bitsets: dict[SlotValue, VenueBitset] = defaultdict(int)
        for index, venue in enumerate(self.venues):
            for slot in self.values:
                bitsets[slot, venue[slot]] |= 1 << index
        return dict(bitsets)
