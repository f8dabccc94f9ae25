"""The cheapest way to pay for a sequence of rides, under Fares v1 or Fares v2."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import product
from typing import NamedTuple, TypeVar

from voicebot.transit import fare_tables
from voicebot.transit.fare_tables import FareClass, FareTables, LegRule, TransferRule

Rule = TypeVar("Rule")


class UndeterminedFareError(Exception):
    """The feed gives no price for the rides, or more than one."""


@dataclass(frozen=True)
class Ride:
    route_id: str
    agency_id: str
    zones: tuple[tuple[str, ...], ...]  # the zones or areas of each stop, in order
    from_stop_id: str = ""
    to_stop_id: str = ""
    depart_s: float = 0
    arrive_s: float = 0
    stay_on_board: bool = False


class _TransferState(NamedTuple):
    """What the price of the next leg depends on, after paying for a leg under Fares v2."""

    group: str
    first_leg: int  # the index of the leg that started the current series of transfers
    repeat_count: int  # consecutive transfers within `group`
    refundable_price: Decimal  # of a series' first leg, which a TRANSFER_ONLY product replaces


class FareSearch:
    """One fare computation. Its methods raise UndeterminedFareError."""

    def __init__(self, tables: FareTables) -> None:
        self._tables = tables
        self.currency = ""  # of all prices read so far

    def find_lowest_price(self, rides: Sequence[Ride]) -> Decimal:
        find_price = self._find_class_total if self._tables.classes else self._find_leg_total
        if (price := find_price(rides)) is None or price < 0:
            raise UndeterminedFareError
        return price

    def _read_price(self, row: FareClass | LegRule | TransferRule) -> Decimal:
        self.currency = self.currency or row.currency
        if row.price is None or row.currency not in ("", self.currency):
            raise UndeterminedFareError
        return Decimal(row.price)

    def _find_class_total(self, rides: Sequence[Ride]) -> Decimal | None:
        """Return the lowest total of Fares v1 tickets, each of which covers consecutive rides."""
        boardings = [i for i, ride in enumerate(rides) if i == 0 or not ride.stay_on_board]
        totals = {0: Decimal(0)}  # by the count of rides paid for
        for end in [*boardings[1:], len(rides)]:
            candidates = [
                total + self._read_price(fare_class)
                for start, total in totals.items()
                for fare_class in self._list_valid_classes(rides[start:end])
            ]
            if candidates:
                totals[end] = min(candidates)
        return totals.get(len(rides))

    def _list_valid_classes(self, rides: Sequence[Ride]) -> list[FareClass]:
        classes = self._match_class_rules(rides)
        # A class without rules is a default. It must not undercut a route's or zone's own fare.
        if not classes and not any(self._match_class_rules([ride]) for ride in rides):
            classes = self._tables.unrestricted_classes
        transfers = [ride for ride in rides[1:] if not ride.stay_on_board]
        elapsed_s = transfers[-1].depart_s - rides[0].depart_s if transfers else 0
        return [
            row
            for row in classes
            if all(row.agency_id in ("", ride.agency_id) for ride in rides)
            and (row.max_transfers is None or len(transfers) <= row.max_transfers)
            and (row.transfer_duration_s is None or elapsed_s <= row.transfer_duration_s)
        ]

    def _match_class_rules(self, rides: Sequence[Ride]) -> list[FareClass]:
        route_ids = {ride.route_id for ride in rides}
        passed_zones = {zone for ride in rides for zones in ride.zones for zone in zones}
        named_routes, contained_zones = defaultdict(set), defaultdict(set)
        for key in product(("", *rides[0].zones[0]), ("", *rides[-1].zones[-1])):
            for rule in self._tables.class_rules_by_zones.get(key, ()):
                named_routes[rule.class_index].add(rule.route_id)
                if rule.contained_zone and (not rule.route_id or rule.route_id in route_ids):
                    contained_zones[rule.class_index].add(rule.contained_zone)
        return [
            self._tables.classes[index]
            for index, routes in named_routes.items()
            if (routes == {""} or route_ids <= routes)
            and contained_zones.get(index, passed_zones) == passed_zones
        ]

    def _find_leg_total(self, rides: Sequence[Ride]) -> Decimal | None:
        """Return the lowest total of Fares v2 leg and transfer products."""
        legs = self._join_rides(rides)
        totals: dict[_TransferState, Decimal] = {}
        for index, leg in enumerate(legs):
            candidates = defaultdict(list)
            for rule in self._match_leg_rules(leg):
                price = self._read_price(rule)
                ticket_total = min(totals.values(), default=0) + price
                candidates[_TransferState(rule.group, index, 0, price)].append(ticket_total)
                for state, total in totals.items():
                    count = state.repeat_count + 1 if state.group == rule.group else 0
                    next_state = _TransferState(rule.group, state.first_leg, count, Decimal(0))
                    candidates[next_state] += [
                        total + self._compute_transfer_cost(transfer, state, price)
                        for transfer in self._match_transfer_rules(state.group, rule.group, count)
                        if _is_within_duration_limit(transfer, legs[state.first_leg], leg)
                    ]
            totals = {state: min(prices) for state, prices in candidates.items() if prices}
            if not totals:
                return None
        return min(totals.values())

    def _compute_transfer_cost(
        self, rule: TransferRule, state: _TransferState, next_leg_price: Decimal
    ) -> Decimal:
        price = self._read_price(rule)
        if rule.transfer_type == fare_tables.BOTH_LEGS_AND_TRANSFER:
            return price + next_leg_price
        is_replacement = rule.transfer_type == fare_tables.TRANSFER_ONLY
        return price - state.refundable_price if is_replacement else price

    def _join_rides(self, rides: Sequence[Ride]) -> list[Ride]:
        """Return the fare legs: `rides`, merged where one stays on board or a join rule applies."""
        legs = [rides[0]]
        for ride in rides[1:]:
            leg = legs[-1]
            networks = self._get_network(leg), self._get_network(ride)
            if not ride.stay_on_board and not any(
                (rule.from_network, rule.to_network) == networks
                and (not rule.from_stop_ids or leg.to_stop_id in rule.from_stop_ids)
                and (not rule.to_stop_ids or ride.from_stop_id in rule.to_stop_ids)
                for rule in self._tables.join_rules
            ):
                legs.append(ride)
            elif networks[0] != networks[1]:
                raise UndeterminedFareError
            else:
                zones = leg.zones + ride.zones
                legs[-1] = replace(
                    leg, zones=zones, to_stop_id=ride.to_stop_id, arrive_s=ride.arrive_s
                )
        return legs

    def _get_network(self, ride: Ride) -> str:
        return self._tables.route_networks.get(ride.route_id, "")

    def _match_leg_rules(self, leg: Ride) -> Sequence[LegRule]:
        rules: Sequence[LegRule] = self._tables.leg_rules
        has_priorities = any(rule.priority is not None for rule in rules)
        network = self._get_network(leg)
        rules = _filter_rules(rules, lambda rule: rule.network, [network], has_priorities)
        rules = _filter_rules(rules, lambda rule: rule.from_area, leg.zones[0], has_priorities)
        rules = _filter_rules(rules, lambda rule: rule.to_area, leg.zones[-1], has_priorities)
        top_priority = max((rule.priority or 0 for rule in rules), default=0)
        return [rule for rule in rules if (rule.priority or 0) == top_priority]

    def _match_transfer_rules(
        self, from_group: str, to_group: str, repeat_count: int
    ) -> list[TransferRule]:
        rules = _filter_rules(self._tables.transfer_rules, lambda r: r.from_group, [from_group])
        rules = _filter_rules(rules, lambda rule: rule.to_group, [to_group])
        # Of rules that differ in transfer_count, the lowest count that is not exceeded applies.
        limits = [rule.max_transfers for rule in rules if rule.max_transfers is not None]
        limit = min((limit for limit in limits if limit >= repeat_count), default=None)
        return [rule for rule in rules if rule.max_transfers == limit]


def _filter_rules(
    rules: Sequence[Rule],
    get_id: Callable[[Rule], str],
    ids: Collection[str],
    empty_matches_all: bool = False,
) -> list[Rule]:
    """Return the rules that name one of `ids`. An empty id is the default for all other ids."""
    named = [rule for rule in rules if get_id(rule) and get_id(rule) in ids]
    if named and not empty_matches_all:
        return named
    return named + [rule for rule in rules if not get_id(rule)]


def _is_within_duration_limit(rule: TransferRule, first_leg: Ride, next_leg: Ride) -> bool:
    start_s, end_s = {
        fare_tables.DEPARTURE_TO_ARRIVAL: (first_leg.depart_s, next_leg.arrive_s),
        fare_tables.DEPARTURE_TO_DEPARTURE: (first_leg.depart_s, next_leg.depart_s),
        fare_tables.ARRIVAL_TO_DEPARTURE: (first_leg.arrive_s, next_leg.depart_s),
        fare_tables.ARRIVAL_TO_ARRIVAL: (first_leg.arrive_s, next_leg.arrive_s),
    }[rule.duration_limit_type]
    return rule.duration_limit_s is None or end_s - start_s <= rule.duration_limit_s
