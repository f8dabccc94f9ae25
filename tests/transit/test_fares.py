from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from tests.transit.small_feed import build_feed_files, build_timetable
from voicebot.transit.fares import Fare, compute_fare, find_flat_fare
from voicebot.transit.index_file import load_index, save_index
from voicebot.transit.routing.journey import Itinerary, Leg

TRIPS = "1 A 8:00 B 8:10 C 8:20", "2 C 8:30 D 8:40", "3 D 9:00 E 9:10"
NETWORK = {
    "agency": ["agency_id,agency_name,agency_timezone", "T,Tree Lines,UTC", "F,Ferry Co,UTC"],
    "routes": ["route_id,agency_id,network_id", "1,T,bus", "2,T,bus", "3,F,boat"],
    "stops": [
        "stop_id,stop_name,zone_id,parent_station",
        *("A,Alder,z1,", "B,Birch,z1,", "C,Cedar,z2,", "D,Dogwood,z3,", "E,Elm,z3,S", "S,Pier,,"),
    ],
}
V1_HEADER = "fare_id,price,currency_type,transfers,transfer_duration,agency_id"
RULES_HEADER = "fare_id,route_id,origin_id,destination_id,contains_id"
PRODUCTS = ["fare_product_id,amount,currency", "bus,2,USD", "boat,5,USD", "step,0.5,USD"]
LEG_HEADER = "fare_product_id,leg_group_id,network_id,from_area_id,to_area_id,rule_priority"
LEG_RULES = [LEG_HEADER, "bus,bus,bus,,,", "boat,boat,boat,,,"]
TRANSFER_HEADER = (
    "from_leg_group_id,to_leg_group_id,fare_transfer_type,fare_product_id,"
    "transfer_count,duration_limit,duration_limit_type"
)


@pytest.fixture
def load_timetable(tmp_path):
    def import_and_reload(**tables):
        timetable = build_timetable(tmp_path, build_feed_files(*TRIPS, **NETWORK | tables))
        save_index(timetable, tmp_path / "index")
        assert load_index(tmp_path / "index").fares == timetable.fares
        return timetable

    return import_and_reload


def get_price(timetable, rides):
    """Return the price of `rides`, such as "1:ABC +2:CD", where + means staying on board.

    Rides depart every 30 minutes and take 20.
    """
    legs = []
    for index, ride in enumerate(rides.split()):
        route, stops = ride.lstrip("+").split(":")
        depart = datetime(2027, 3, 2, 8) + timedelta(minutes=30 * index)
        times = depart, depart + timedelta(minutes=20)
        details = {"route_index": int(route) - 1, "passed_stop_ids": tuple(stops)}
        details["stay_on_board"] = ride.startswith("+")
        legs.append(Leg("ride", route, "t", "", "", stops[0], stops[-1], *times, **details))
    fare = compute_fare(timetable, Itinerary(tuple(legs)))
    return fare and float(fare.price)


@pytest.mark.parametrize(
    ("classes", "rules", "expected"),
    [
        ("a,2,USD,0,,", "", {"1:AB": 2, "1:ABC 2:CD": 4, "1:ABC +2:CD": 2}),
        ("a,2,USD,1,,", "", {"1:ABC 2:CD": 2, "1:ABC 2:CD 3:DE": 4, "1:ABC +2:CD 3:DE": 2}),
        ("a,2,USD,,1800,", "", {"1:ABC 2:CD": 2, "1:ABC 2:CD 3:DE": 4}),
        ("a,2,USD,0,, b,3,USD,,,", "", {"1:AB": 2, "1:ABC 2:CD": 3}),
        ("a,2,USD,,,T b,5,USD,,,F", "", {"1:ABC 2:CD": 2, "1:ABC 2:CD 3:DE": 7}),
        ("a,2,USD,,,T b,5,CAD,,,F", "", {"3:DE": 5, "2:CD 3:DE": None}),
        (
            "a,2,USD,,, b,3,USD,,,",
            "a,1,,, b,2,,,",
            {"1:ABC 2:CD": 5, "1:ABC +2:CD": None, "3:DE": None, "2:CD 3:DE": None},
        ),
        ("a,2,USD,,, b,3,USD,,,", "b,2,,,", {"1:AB": 2, "2:CD": 3, "1:ABC 2:CD": 5}),
        (
            "a,2,USD,,, b,3,USD,,,",
            "a,,z1,z2, a,,z2,z3, b,,z1,z3,",
            {"1:ABC": 2, "1:ABC 2:CD": 3, "1:AB": None},
        ),
        ("a,2,USD,,,", "a,1,z1,z1, a,2,z1,z2,", {"1:AB": 2, "1:ABC": None}),
        (
            "a,2,USD,,, b,3,USD,,,",
            "a,,,,z1 b,,,,z1 b,,,,z2",
            {"1:AB": 2, "1:ABC": 3, "1:ACB": 3, "1:ACD": None},
        ),
        ("adult,2,USD,0,, senior,1,USD,0,,", "", {"1:AB": None}),
        ("a,2,USD,0,, a,3,USD,0,,", "", {"1:AB": None}),
        ("a,two,USD,,, b,3,USD,,,", "a,1,,, b,1,,, b,2,,,", {"1:AB": None, "2:CD": 3}),
        ("a,2,USD,,,", "gone,1,,,", {"1:AB": None, "2:CD": 2}),
    ],
)
def test_compute_fare_finds_cheapest_version_1_tickets(load_timetable, classes, rules, expected):
    timetable = load_timetable(
        fare_attributes=[V1_HEADER, *classes.split()], fare_rules=[RULES_HEADER, *rules.split()]
    )
    assert {rides: get_price(timetable, rides) for rides in expected} == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("2.50", 2.5), ('"2,5"', 2.5), ("$2.50", 2.5), ("0", 0), ('"1,000"', None), ("-1", None)],
)
def test_read_fares_parses_price_or_warns(load_timetable, text, expected):
    timetable = load_timetable(fare_attributes=[V1_HEADER, f"a,{text},usd,,,"])
    assert get_price(timetable, "1:AB") == expected
    has_warning = "invalid fare rows, read as unknown fares" in timetable.skipped_summary
    assert has_warning == (expected is None)


@pytest.mark.parametrize("rules", [["fare_id,route_idd", "a,1"], ["fare_id,route_id", 'a,"1']])
def test_read_fares_drops_all_fares_if_rules_are_unreadable(load_timetable, rules):
    timetable = load_timetable(fare_attributes=[V1_HEADER, "a,2,USD,,,"], fare_rules=rules)
    assert get_price(timetable, "2:CD") is None
    assert "fare_rules.txt" in timetable.skipped_summary["unreadable fare files, and so no fares"]


@pytest.mark.parametrize(
    ("transfers", "expected"),
    [
        ("", {"1:AB": 2, "1:ABC 2:CD": 4, "1:ABC +2:CD": 2, "2:CD +3:DE": None}),
        ("bus,bus,0,,1,,", {"1:ABC 2:CD": 2, "1:AB 1:BC 2:CD": 4, "1:AB 1:BC 2:CD 3:DE": 9}),
        ("bus,bus,0,,1,, bus,bus,0,step,-1,,", {"1:ABC 2:CD": 2, "1:AB 1:BC 2:CD": 2.5}),
        ("bus,bus,0,,-1,1800,1", {"1:ABC 2:CD": 2, "1:AB 1:BC 2:CD": 4}),
        ("bus,bus,0,,-1,1800,0", {"1:ABC 2:CD": 4}),
        ("bus,boat,0,step,,,", {"2:CD 3:DE": 2.5, "3:ED 2:DC": 7}),
        ("bus,boat,1,rebate,,,", {"2:CD 3:DE": 6}),
        ("bus,boat,2,boat,,,", {"2:CD 3:DE": 5}),
        (",,0,step,,,", {"1:ABC 2:CD 3:DE": 3}),
    ],
)
def test_compute_fare_applies_version_2_transfer_rules(load_timetable, transfers, expected):
    timetable = load_timetable(
        fare_products=[*PRODUCTS, "rebate,-1,USD"],
        fare_leg_rules=LEG_RULES,
        fare_transfer_rules=[TRANSFER_HEADER, *transfers.split()],
    )
    assert {rides: get_price(timetable, rides) for rides in expected} == expected


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("bus,,,,, boat,,boat,,,", {"1:AB": 2, "3:DE": 5}),
        ("bus,,,,, boat,,,,pier,", {"3:DE": 5, "3:ED": 2}),
        ("step,,,,,1 boat,,,,pier,", {"3:DE": 0.5}),
        ("step,,,,,1 boat,,,,pier,2", {"3:DE": 5, "1:AB": 0.5}),
        ("bus,,bus,,,", {"3:DE": None, "3:ED 2:DC": None}),
    ],
)
def test_compute_fare_matches_version_2_leg_rules(load_timetable, rules, expected):
    timetable = load_timetable(
        fare_products=PRODUCTS,
        fare_leg_rules=[LEG_HEADER, *rules.split()],
        stop_areas=["area_id,stop_id", "pier,S"],
    )
    assert {rides: get_price(timetable, rides) for rides in expected} == expected


def test_compute_fare_joins_legs_of_listed_networks(load_timetable):
    timetable = load_timetable(
        fare_products=PRODUCTS,
        fare_leg_rules=LEG_RULES,
        route_networks=["network_id,route_id", "boat,2"],
        fare_leg_join_rules=["from_network_id,to_network_id", "boat,boat"],
    )
    assert get_price(timetable, "1:ABC 2:CD 3:DE") == 7


@pytest.mark.parametrize(
    ("products", "timeframe", "expected"),
    [
        ("bus,2,USD,adult, bus,1,USD,senior,", "", 2),
        ("bus,2,USD,,cash bus,2.00,USD,,card", "", 2),
        ("bus,2,USD,,cash bus,1.5,USD,,card", "", None),
        ("bus,1,USD,senior,", "", None),
        ("bus,2,USD,,", "peak", None),
    ],
)
def test_compute_fare_requires_one_price_for_default_rider(
    load_timetable, products, timeframe, expected
):
    header = "fare_product_id,amount,currency,rider_category_id,fare_media_id"
    timetable = load_timetable(
        fare_products=[header, *products.split()],
        fare_leg_rules=["fare_product_id,from_timeframe_group_id", f"bus,{timeframe}"],
        rider_categories=["rider_category_id,is_default_fare_category", "adult,1", "senior,0"],
    )
    assert get_price(timetable, "1:AB") == expected


def test_find_flat_fare_requires_one_price_for_all_rides(load_timetable):
    timetable = load_timetable(
        fare_attributes=[V1_HEADER, "short,2,USD,,,", "long,3,USD,,,"],
        fare_rules=[RULES_HEADER, "short,,z1,z1,", "short,,z3,z3,", "long,,,z2,", "long,,z2,,"],
    )
    fares = [find_flat_fare(timetable, routes) for routes in (None, [0], [1], [2], [1, 2], [])]
    assert fares == [None, None, Fare(Decimal(3), "USD"), Fare(Decimal(2), "USD"), None, None]
    timetable = load_timetable(fare_attributes=[V1_HEADER, "a,2,USD,0,,"])
    assert find_flat_fare(timetable) == Fare(Decimal(2), "USD")


def test_fares_are_unknown_without_fare_files(load_timetable):
    timetable = load_timetable()
    assert (find_flat_fare(timetable), get_price(timetable, "1:AB")) == (None, None)
