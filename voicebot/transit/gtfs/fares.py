"""Parsing of the Fares v1 files, or else of the Fares v2 files.

An invalid row is kept with an unknown price. Dropping it could make another fare the cheapest.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TypeVar

from voicebot.common.errors import InputError
from voicebot.common.tables import Row
from voicebot.transit.fare_tables import (
    ClassRule,
    FareClass,
    FareTables,
    JoinRule,
    LegRule,
    TransferRule,
)
from voicebot.transit.gtfs import fields
from voicebot.transit.gtfs.fields import FeedWarnings, parse_cell
from voicebot.transit.gtfs.source import FeedSource
from voicebot.transit.places.place import Stop
from voicebot.transit.route import Agency

Value = TypeVar("Value")
_Price = tuple[str | None, str]  # `price` and `currency`

_UNKNOWN_PRICE: _Price = (None, "")
_INVALID_ROW_WARNING = "invalid fare rows, read as unknown fares"
# A comma before three digits may be a thousands separator, so it is rejected.
_PRICE_PATTERN = re.compile(r"(-?)[$€£]?(\d{1,9}(?:\.\d{1,9}|,\d\d?)?|\.\d{1,9}) ?€?", re.ASCII)
_RULE_COLUMNS = ("route_id", "origin_id", "destination_id", "contains_id")
_LEG_COLUMNS = ("leg_group_id", "network_id", "from_area_id", "to_area_id")
# Conditions that are not evaluated, so a leg that may meet one has an unknown fare.
_LEG_CONDITION_COLUMNS = (
    *("from_timeframe_group_id", "to_timeframe_group_id", "transfer_only"),
    *("min_distance", "max_distance", "contains_exactly_area_set_id"),
)
_parse_duration_limit_type = fields.make_enum_parser(0, 1, 2, 3)
_parse_fare_transfer_type = fields.make_enum_parser(0, 1, 2)


def read_fares(
    source: FeedSource,
    agencies: Sequence[Agency],
    stops: Sequence[Stop],
    route_networks: Mapping[str, str],
    warnings: FeedWarnings,
) -> FareTables:
    """Return the feed's fares, which are empty if any of their files is unreadable."""
    try:
        tables = _read_version_1(source, agencies, stops, warnings)
        return (
            tables if tables.classes else _read_version_2(source, stops, route_networks, warnings)
        )
    except InputError as error:
        warnings.add_warning("unreadable fare files, and so no fares", str(error))
        return FareTables()


def _read_version_1(
    source: FeedSource, agencies: Sequence[Agency], stops: Sequence[Stop], warnings: FeedWarnings
) -> FareTables:
    required = ["fare_id", "price", "currency_type", "transfers"]
    classes: dict[str, FareClass] = {}
    for row in source.read_rows(
        "fare_attributes.txt", required, ["agency_id", "transfer_duration"]
    ):
        fare_class = _parse_fare_class(row, len(agencies) > 1, warnings)
        if classes.setdefault(row["fare_id"], fare_class) != fare_class:
            warnings.add_warning("rows of fare_attributes.txt that reuse a fare_id", row["fare_id"])
            classes[row["fare_id"]] = FareClass(None)
    if not classes:
        return FareTables()
    conditions: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for row in source.read_rows("fare_rules.txt", ["fare_id"], _RULE_COLUMNS):
        if row["fare_id"] not in classes:
            warnings.add_warning("fare rules with an unknown fare_id", row["fare_id"])
            classes[row["fare_id"]] = FareClass(None)
        conditions[row["fare_id"]].add(tuple(row[column] for column in _RULE_COLUMNS))

    # Fares v1 cannot say which of a full and a reduced price is which.
    ids_by_terms = defaultdict(list)
    for fare_id, fare_class in classes.items():
        ids_by_terms[fare_class._replace(price=None), frozenset(conditions[fare_id])].append(
            fare_id
        )
    for (unpriced_class, _), fare_ids in ids_by_terms.items():
        if len({Decimal(classes[fare_id].price or 0) for fare_id in fare_ids}) > 1:
            kind = "fares that differ only in price, read as unknown"
            warnings.add_warning(kind, fare_ids[0], len(fare_ids))
            classes |= dict.fromkeys(fare_ids, unpriced_class)

    rules = tuple(
        ClassRule(index, *condition)
        for index, fare_id in enumerate(classes)
        for condition in sorted(conditions[fare_id])
    )
    has_zones = any(
        rule.origin_zone or rule.destination_zone or rule.contained_zone for rule in rules
    )
    stop_zones = {stop.id: (stop.fare_zone,) for stop in stops if has_zones and stop.fare_zone}
    return FareTables(tuple(classes.values()), rules, stop_zones=stop_zones)


def _parse_fare_class(row: Row, has_several_agencies: bool, warnings: FeedWarnings) -> FareClass:
    def parse_row() -> FareClass:
        return FareClass(
            parse_cell(row, "price", _parse_price),
            parse_cell(row, "currency_type", _parse_currency),
            row["agency_id"] if has_several_agencies else "",
            parse_cell(row, "transfers", _parse_limit),
            # Feeds write 0 for "does not expire".
            parse_cell(row, "transfer_duration", _parse_limit) or None,
        )

    return _parse_or_default(parse_row, FareClass(None), warnings)


def _read_version_2(
    source: FeedSource,
    stops: Sequence[Stop],
    route_networks: Mapping[str, str],
    warnings: FeedWarnings,
) -> FareTables:
    optional = [*_LEG_COLUMNS, "rule_priority", *_LEG_CONDITION_COLUMNS]
    if not (
        leg_rows := list(source.read_rows("fare_leg_rules.txt", ["fare_product_id"], optional))
    ):
        return FareTables()
    prices = _read_product_prices(source, warnings)

    def get_price(row: Row) -> _Price | None:
        if row["fare_product_id"] not in prices:
            warnings.add_warning(
                "fare rules with an unknown fare_product_id", row["fare_product_id"]
            )
        return prices.get(row["fare_product_id"], _UNKNOWN_PRICE)

    leg_rules = []
    for row in leg_rows:
        if price := get_price(row):
            is_conditional = any(row[column] not in ("", "0") for column in _LEG_CONDITION_COLUMNS)
            group, network, from_area, to_area = (row[column] for column in _LEG_COLUMNS)
            priority = parse_cell(row, "rule_priority", _parse_limit)
            price = _UNKNOWN_PRICE if is_conditional else price
            leg_rules.append(LegRule(*price, group, network, from_area, to_area, priority))

    optional = ["from_leg_group_id", "to_leg_group_id", "fare_product_id", "transfer_count"]
    optional += ["duration_limit", "duration_limit_type"]
    transfer_rules = [
        _parse_transfer_rule(row, price)
        for row in source.read_rows("fare_transfer_rules.txt", ["fare_transfer_type"], optional)
        if (price := get_price(row) if row["fare_product_id"] else ("0", ""))
    ]
    network_rows = source.read_rows("route_networks.txt", ["network_id", "route_id"])
    return FareTables(
        leg_rules=tuple(leg_rules),
        transfer_rules=tuple(transfer_rules),
        join_rules=tuple(_read_join_rules(source, stops)),
        route_networks={**route_networks, **{r["route_id"]: r["network_id"] for r in network_rows}},
        stop_zones=_read_stop_areas(
            source, stops, {area for rule in leg_rules for area in (rule.from_area, rule.to_area)}
        ),
    )


def _read_product_prices(source: FeedSource, warnings: FeedWarnings) -> dict[str, _Price | None]:
    """Return each product's price for the default rider category, or None if it excludes them."""
    columns = ["rider_category_id"], ["is_default_fare_category"]
    is_default = {
        row["rider_category_id"]: parse_cell(row, "is_default_fare_category", _parse_limit) == 1
        for row in source.read_rows("rider_categories.txt", *columns)
    }
    candidates: dict[str, list[_Price]] = defaultdict(list)
    required = ["fare_product_id", "amount", "currency"]
    for row in source.read_rows("fare_products.txt", required, ["rider_category_id"]):
        prices, category = candidates[row["fare_product_id"]], row["rider_category_id"]
        if not category or is_default.get(category):
            prices.append(_parse_product_price(row, warnings))
        elif category not in is_default or not any(is_default.values()):
            prices.append(_UNKNOWN_PRICE)
    prices_by_product: dict[str, _Price | None] = dict.fromkeys(candidates)
    for product, prices in candidates.items():
        # Prices differ if they depend on the fare medium, such as cash or a card.
        if values := {(price and Decimal(price), currency) for price, currency in prices}:
            prices_by_product[product] = prices[0] if len(values) == 1 else _UNKNOWN_PRICE
    return prices_by_product


def _parse_product_price(row: Row, warnings: FeedWarnings) -> _Price:
    def parse_row() -> _Price:
        amount = parse_cell(row, "amount", _parse_amount)
        return amount, parse_cell(row, "currency", _parse_currency)

    return _parse_or_default(parse_row, _UNKNOWN_PRICE, warnings)


def _parse_transfer_rule(row: Row, price: _Price) -> TransferRule:
    limit_s = parse_cell(row, "duration_limit", _parse_limit)
    return TransferRule(
        *price,
        row["from_leg_group_id"],
        row["to_leg_group_id"],
        parse_cell(row, "transfer_count", _parse_limit),
        limit_s,
        0
        if limit_s is None
        else parse_cell(row, "duration_limit_type", _parse_duration_limit_type),
        parse_cell(row, "fare_transfer_type", _parse_fare_transfer_type),
    )


def _read_join_rules(source: FeedSource, stops: Sequence[Stop]) -> Iterable[JoinRule]:
    platform_ids = defaultdict(list)
    for stop in stops:
        platform_ids[stop.parent_id].append(stop.id)
    columns = ["from_network_id", "to_network_id"], ["from_stop_id", "to_stop_id"]
    for row in source.read_rows("fare_leg_join_rules.txt", *columns):
        from_ids, to_ids = (
            [row[column], *platform_ids[row[column]]] if row[column] else []
            for column in columns[1]
        )
        yield JoinRule(row["from_network_id"], row["to_network_id"], from_ids, to_ids)


def _read_stop_areas(
    source: FeedSource, stops: Sequence[Stop], used_areas: Collection[str]
) -> dict[str, tuple[str, ...]]:
    """Return each stop's areas among `used_areas`. A platform with none takes its station's."""
    areas: dict[str | None, set[str]] = defaultdict(set)
    for row in source.read_rows("stop_areas.txt", ["area_id", "stop_id"]):
        areas[row["stop_id"]].add(row["area_id"])
    return {
        stop.id: stop_areas
        for stop in stops
        if (
            stop_areas := tuple(
                area
                for area in sorted(areas[stop.id] or areas[stop.parent_id])
                if area in used_areas
            )
        )
    }


def _parse_or_default(parse: Callable[[], Value], default: Value, warnings: FeedWarnings) -> Value:
    try:
        return parse()
    except InputError as error:
        warnings.add_warning(_INVALID_ROW_WARNING, str(error))
        return default


def _parse_amount(text: str) -> str:
    if not (match := _PRICE_PATTERN.fullmatch(text.replace("\N{MINUS SIGN}", "-"))):
        raise ValueError("an amount such as 2.50")
    return match[1] + match[2].replace(",", ".")


def _parse_price(text: str) -> str:
    if (price := _parse_amount(text)).startswith("-"):
        raise ValueError("a price of 0 or more")
    return price


def _parse_currency(text: str) -> str:
    if not re.fullmatch("[A-Za-z]{3}", text):
        raise ValueError("a currency code such as USD")
    return text.upper()


def _parse_limit(text: str) -> int | None:
    return None if text in ("", "-1") else fields.parse_unsigned_integer(text)
