"""Parsing of transfers.txt into at most one rule per pair of nodes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from voicebot.common.errors import InputError
from voicebot.common.tables import Row
from voicebot.transit.arrays import INFINITE_TIME_S, IntArray
from voicebot.transit.gtfs import fields
from voicebot.transit.gtfs.fields import FeedWarnings, parse_cell
from voicebot.transit.gtfs.source import FeedSource
from voicebot.transit.gtfs.stop_times import StopTimes
from voicebot.transit.places.place import Stop
from voicebot.transit.timetable import DEFAULT_TRANSFER_TIME, Transfers

MAX_RULE_NODE_PAIRS = 5_000_000
_RECOMMENDED, _TIMED, _MIN_TIME_REQUIRED, _IMPOSSIBLE, _IN_SEAT, _IN_SEAT_NOT_ALLOWED = range(6)
_parse_transfer_type = fields.make_enum_parser(0, 1, 2, 3, 4, 5, default=0)
_ANY_VEHICLE = 0  # vehicle selector indices: any vehicle, then each route, then each trip


@dataclass(frozen=True)
class _RuleEndpoint:
    """The stops and vehicle selector on the "from" or "to" side of a transfer rule."""

    stops: Sequence[int]
    vehicle: int
    specificity: int


class _EndpointParser:
    def __init__(
        self,
        stops: Sequence[Stop],
        times: StopTimes,
        route_ids: Sequence[str],
        trip_ids: Sequence[str],
    ) -> None:
        self._times = times
        self._routes = {route: 1 + i for i, route in enumerate(route_ids)}
        self.trip_index_offset = 1 + len(route_ids)
        self._trips = {trip: self.trip_index_offset + i for i, trip in enumerate(trip_ids)}
        self._stops: dict[str | None, list[int]] = defaultdict(list)
        for i, stop in enumerate(stops):
            self._stops[stop.id].append(i)
            self._stops[stop.parent_id].append(i)

    def parse_endpoint(self, row: Row, side: str) -> _RuleEndpoint | None:
        """Return the `side` endpoint of `row`, or None if its stop, route or trip is not served."""
        stop, route, trip = (row[f"{side}_{name}_id"] for name in ("stop", "route", "trip"))
        vehicle = (
            self._trips.get(trip) if trip else self._routes.get(route) if route else _ANY_VEHICLE
        )
        if vehicle is None:
            return None
        stops = self._stops[stop]
        if trip and not stop:  # linked trips meet where one ends and the other starts
            trip_index = vehicle - self.trip_index_offset
            start, end = np.searchsorted(self._times.trip, [trip_index, trip_index + 1])
            trip_stops = self._times.stop[start:end]
            stops = (trip_stops[-1:] if side == "from" else trip_stops[:1]).tolist()
        # The GTFS reference ranks one trip above two routes, and a platform above its station.
        specificity = (9 if trip else 3 if route else 0) + (len(stops) == 1)
        return _RuleEndpoint(stops, vehicle, specificity) if stops else None


def read_transfers(
    source: FeedSource,
    stops: Sequence[Stop],
    times: StopTimes,
    route_ids: Sequence[str],
    trip_ids: Sequence[str],
    trip_route: IntArray,
    warnings: FeedWarnings,
) -> tuple[Transfers, IntArray, IntArray]:
    """Return the transfer rules, the node index of each stop time, and `Trips.links`."""
    parser = _EndpointParser(stops, times, route_ids, trip_ids)
    rules, links = _read_rules(source, parser, warnings)
    rules.sort(key=lambda rule: rule[0].specificity + rule[1].specificity)
    selector_count = parser.trip_index_offset + len(trip_ids)
    rule_keys = [
        stop * selector_count + side.vehicle
        for rule in rules
        for side in rule[:2]
        if side.vehicle != _ANY_VEHICLE
        for stop in side.stops
    ]
    nodes, keys = times.stop.copy(), np.arange(len(stops)) * selector_count
    if rule_keys:
        trip_keys = times.stop * selector_count + parser.trip_index_offset + times.trip
        route_keys = times.stop * selector_count + 1 + trip_route[times.trip]
        row_keys = np.where(np.isin(trip_keys, rule_keys), trip_keys, route_keys)
        has_rule = np.isin(row_keys, rule_keys)
        extra_keys, position = np.unique(row_keys[has_rule], return_inverse=True)
        nodes[has_rule], keys = len(stops) + position, np.append(keys, extra_keys)

    nodes_by_selector: dict[tuple[int, int], list[int]] = defaultdict(list)
    for node, key in enumerate(keys.tolist()):
        stop, vehicle = divmod(key, selector_count)
        trip = vehicle - parser.trip_index_offset
        route = 1 + int(trip_route[trip]) if trip >= 0 else _ANY_VEHICLE
        for selector in {_ANY_VEHICLE, vehicle, route}:
            nodes_by_selector[stop, selector].append(node)
    transfers = Transfers(keys // selector_count, *_resolve_rules(rules, nodes_by_selector).T)
    return transfers, nodes, links


def _read_rules(
    source: FeedSource, parser: _EndpointParser, warnings: FeedWarnings
) -> tuple[list[tuple[_RuleEndpoint, _RuleEndpoint, int]], IntArray]:
    """Return the rules as (from, to, seconds), and the rows of `Trips.links`."""
    rules = []
    links: dict[tuple[int, int], bool] = {}
    id_columns = [
        f"{side}_{name}_id" for side in ("from", "to") for name in ("stop", "route", "trip")
    ]
    for row in source.read_rows(
        "transfers.txt", ["transfer_type"], [*id_columns, "min_transfer_time"]
    ):
        transfer_type = parse_cell(row, "transfer_type", _parse_transfer_type)
        seconds = _parse_transfer_time_s(row, transfer_type, warnings)
        start, end = parser.parse_endpoint(row, "from"), parser.parse_endpoint(row, "to")
        if start is None or end is None:
            warnings.add_warning(
                "transfers at a stop, route or trip with no service", f"line {row.line_number}"
            )
        elif transfer_type < _IN_SEAT:
            rules.append((start, end, seconds))
        elif row["from_trip_id"] and row["to_trip_id"]:
            pair = start.vehicle - parser.trip_index_offset, end.vehicle - parser.trip_index_offset
            links[pair] = links.get(pair, True) and transfer_type == _IN_SEAT
            if transfer_type == _IN_SEAT:
                rules.append((start, end, seconds))
        elif transfer_type == _IN_SEAT:
            warnings.add_warning(
                "in-seat transfers that do not name both trips", f"line {row.line_number}"
            )
    link_rows = [(*pair, may_stay) for pair, may_stay in links.items()]
    return rules, np.array(link_rows, np.int64).reshape(-1, 3)


def _parse_transfer_time_s(row: Row, transfer_type: int, warnings: FeedWarnings) -> int:
    if transfer_type not in (_RECOMMENDED, _MIN_TIME_REQUIRED):
        return INFINITE_TIME_S if transfer_type == _IMPOSSIBLE else 0
    if not row["min_transfer_time"]:
        if transfer_type == _MIN_TIME_REQUIRED:
            warnings.add_warning(
                "transfers of type 2 with no min_transfer_time", f"line {row.line_number}"
            )
        return DEFAULT_TRANSFER_TIME
    min_time_s = parse_cell(row, "min_transfer_time", fields.parse_unsigned_integer)
    # With transfer_type 0, a min_transfer_time of 0 is a placeholder.
    return (
        min_time_s if min_time_s or transfer_type == _MIN_TIME_REQUIRED else DEFAULT_TRANSFER_TIME
    )


def _resolve_rules(
    rules: Sequence[tuple[_RuleEndpoint, _RuleEndpoint, int]],
    nodes_by_selector: Mapping[tuple[int, int], list[int]],
) -> IntArray:
    """Return rows of (from node, to node, seconds). Later rules override earlier ones."""
    seconds_by_pair: dict[tuple[int, int], int] = {}
    pair_count = 0
    for *endpoints, seconds in rules:
        from_nodes, to_nodes = (
            [node for stop in side.stops for node in nodes_by_selector[stop, side.vehicle]]
            for side in endpoints
        )
        pair_count += len(from_nodes) * len(to_nodes)
        if pair_count > MAX_RULE_NODE_PAIRS:
            raise InputError(
                f"transfers.txt expands to over {MAX_RULE_NODE_PAIRS:,} node pairs. "
                "Remove some trip-specific rules."
            )
        seconds_by_pair.update(dict.fromkeys(product(from_nodes, to_nodes), seconds))
    return np.array(
        [(*pair, seconds) for pair, seconds in seconds_by_pair.items()], np.int64
    ).reshape(-1, 3)
