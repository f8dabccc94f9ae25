"""A feed's fare data, in Fares v1 or Fares v2. Rows are stored in the index as JSON arrays.

A `price` is decimal text, or None where the feed does not determine it. An empty id in a rule
leaves that attribute unrestricted.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

# The values of duration_limit_type: the events on the first and the next leg that a limit spans.
DEPARTURE_TO_ARRIVAL, DEPARTURE_TO_DEPARTURE, ARRIVAL_TO_DEPARTURE, ARRIVAL_TO_ARRIVAL = range(4)
# The values of fare_transfer_type: what the rider pays for two legs.
FIRST_LEG_AND_TRANSFER, BOTH_LEGS_AND_TRANSFER, TRANSFER_ONLY = range(3)


class FareClass(NamedTuple):
    """A row of fare_attributes.txt. A limit of None is unlimited."""

    price: str | None
    currency: str = ""
    agency_id: str = ""
    max_transfers: int | None = None
    transfer_duration_s: int | None = None


class ClassRule(NamedTuple):
    """A row of fare_rules.txt."""

    class_index: int
    route_id: str
    origin_zone: str
    destination_zone: str
    contained_zone: str


class LegRule(NamedTuple):
    """A row of fare_leg_rules.txt, with the price of its product."""

    price: str | None
    currency: str
    group: str
    network: str
    from_area: str
    to_area: str
    priority: int | None


class TransferRule(NamedTuple):
    """A row of fare_transfer_rules.txt, with the price of its product."""

    price: str | None
    currency: str
    from_group: str
    to_group: str
    max_transfers: int | None
    duration_limit_s: int | None
    duration_limit_type: int
    transfer_type: int


class JoinRule(NamedTuple):
    """A row of fare_leg_join_rules.txt. A station is replaced by its platforms."""

    from_network: str
    to_network: str
    from_stop_ids: Sequence[str]
    to_stop_ids: Sequence[str]


@dataclass(frozen=True)
class FareTables:
    """Either `classes` (Fares v1) or `leg_rules` (Fares v2) is set, or neither."""

    classes: tuple[FareClass, ...] = ()
    class_rules: tuple[ClassRule, ...] = ()
    leg_rules: tuple[LegRule, ...] = ()
    transfer_rules: tuple[TransferRule, ...] = ()
    join_rules: tuple[JoinRule, ...] = ()
    route_networks: Mapping[str, str] = field(default_factory=dict)  # by route id
    # By stop id: its zone (v1) or areas (v2). It is empty if no rule depends on them.
    stop_zones: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def has_prices(self) -> bool:
        return any(row.price is not None for row in self.classes) or any(
            row.price is not None for row in self.leg_rules
        )

    @cached_property
    def class_rules_by_zones(self) -> Mapping[tuple[str, str], list[ClassRule]]:
        """Return `class_rules` by origin and destination zone."""
        rules = defaultdict(list)
        for rule in self.class_rules:
            rules[rule.origin_zone, rule.destination_zone].append(rule)
        return dict(rules)

    @cached_property
    def unrestricted_classes(self) -> list[FareClass]:
        """Return the classes that have no rule."""
        restricted = {rule.class_index for rule in self.class_rules}
        return [row for index, row in enumerate(self.classes) if index not in restricted]
