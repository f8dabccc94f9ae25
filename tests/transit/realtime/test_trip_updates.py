from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.realtime import build_message
from tests.transit.realtime.helpers import (
    apply_updates,
    build_schedule,
    list_times,
    make_delay,
    make_prediction,
    make_time,
    make_timestamp,
    make_update,
)
from tests.transit.small_feed import STOPS, format_legs, make_query
from voicebot.transit.network import RealtimeStatus, TransitNetwork
from voicebot.transit.realtime.message import RealtimeError, parse_message
from voicebot.transit.realtime.snapshot import SnapshotBuilder
from voicebot.transit.timetable import UNKNOWN

SKIP_B = {"stop_id": "B", "schedule_relationship": "SKIPPED"}


@pytest.fixture(scope="module")
def schedule(tmp_path_factory):
    return build_schedule(
        tmp_path_factory.mktemp("feed"),
        "1 A 08:00 B 08:10 C 08:20 D 08:30 E 08:40",
        "1 A 09:00 B 09:10 C 09:20 D 09:30 E 09:40",
        "2 E 08:45 F 08:55",
        "2 E 09:15 F 09:25",
        "3 B2 24:30 A2 24:40",
    )


def list_run_times(network):
    return " ".join(list_times(network, stop_id) for stop_id in "ABCD")


@pytest.mark.parametrize(
    ("stop_updates", "expected"),
    [
        ([make_delay("B", 5)], "08:00 08:15* 08:25* 08:35*"),
        ([{"stop_sequence": 1, "arrival": {"delay": 300}}], "08:00 08:15* 08:25* 08:35*"),
        ([make_delay("B", 5, stop_sequence=3)], "08:00 08:15* 08:25* 08:35*"),
        ([make_delay("A", 5), make_delay("C", 0)], "08:05* 08:15* 08:20* 08:30*"),
        ([make_delay("C", 0), make_delay("A", 5)], "08:05* 08:15* 08:20* 08:30*"),
        ([make_prediction("C", "08:22")], "08:00 08:10 08:22* 08:32*"),
        (
            [{"stop_id": "C", "departure": {"delay": 0, "time": make_timestamp("08:22")}}],
            "08:00 08:10 08:22* 08:32*",
        ),
        (
            [{"stop_id": "B", "arrival": {"delay": 300}, "departure": {"delay": 420}}],
            "08:00 08:17* 08:27* 08:37*",
        ),
        ([make_delay("A", 5), SKIP_B], "08:05* 09:10 08:25* 08:35*"),
        ([SKIP_B], "08:00 09:10 08:20 08:30"),
        (
            [make_delay("A", 5), {"stop_id": "C", "schedule_relationship": "NO_DATA"}],
            "08:05* 08:15* 08:20 08:30",
        ),
        ([make_delay("A", 15), make_delay("C", 0)], "08:15* 08:20* 08:20* 08:30*"),
        ([make_delay("A", 15), make_delay("B", 0)], "08:15* 08:10* 08:20* 08:30*"),
        ([make_delay("C", -12)], "07:48* 07:58* 08:08* 08:18*"),
        ([make_delay("B", 10**6), make_delay("F", 5)], "08:00 08:10 08:20 08:30"),
    ],
)
def test_snapshot_propagates_stop_updates(schedule, stop_updates, expected):
    assert list_run_times(apply_updates(schedule, make_update("t0", *stop_updates))) == expected


def test_snapshot_applies_trip_delay_until_first_stop_update(schedule):
    update = make_update("t0", make_delay("C", 1)) | {"delay": 180}
    assert list_run_times(apply_updates(schedule, update)) == "08:03* 08:13* 08:21* 08:31*"


def test_snapshot_changes_only_one_service_day(schedule):
    network = apply_updates(
        schedule, make_update("t0", make_delay("A", 70)), make_update("t1", make_delay("A", 1))
    )
    assert list_times(network, "A", count=4) == "09:01* 09:10* 08:00 09:00"
    assert list_times(network, "A", "01 07:00") == list_times(schedule, "A") == "08:00"
    departure = network.departures.find_departure("t0", "B", make_time("08:10"))
    assert (departure.depart, departure.scheduled_depart) == (
        make_time("09:20"),
        make_time("08:10"),
    )


@pytest.mark.parametrize("start_date", ["", "20270302", "20270303"])
def test_snapshot_matches_service_day_past_midnight(schedule, start_date):
    update = make_update("t4", make_prediction("B2", "03 00:34"), start_date=start_date)
    network = apply_updates(schedule, update, now="03 00:20")
    assert list_times(network, "B2", "03 00:20", 2) == "00:34* 00:30"


@pytest.mark.parametrize("relationship", ["CANCELED", "DELETED"])
def test_snapshot_removes_cancelled_trip(schedule, relationship):
    updates = make_update("t0", make_delay("A", 1)), make_update("t0", relationship=relationship)
    network = apply_updates(schedule, *updates)
    assert list_times(network, "A", count=2) == "09:00 08:00"
    assert network.planner.plan_trip(make_query("A", "C", "07:55")).legs[0].trip_id == "t1"
    assert network.is_cancelled("t0", "A", make_time("08:00"))
    assert not network.is_cancelled("t1", "A", make_time("09:00"))
    cancelled = network.list_cancelled_departures(["A"], make_time("07:00"), make_time("10:00"))
    assert [departure.trip_id for departure in cancelled] == ["t0"]


def test_planner_never_arrives_before_departure(schedule):
    network = apply_updates(schedule, make_update("t0", make_delay("A", 15), make_delay("B", 0)))
    itineraries = [network.planner.plan_trip(make_query(*ends, "07:55")) for ends in ("AB", "BC")]
    assert list(map(format_legs, itineraries)) == [["1 A 08:15 B 08:15"], ["1 B 08:10 C 08:20"]]


def test_planner_replans_missed_connection(schedule):
    network = apply_updates(schedule, make_update("t0", make_delay("A", 10)))
    itinerary = network.planner.plan_trip(make_query("A", "F", "07:55"))
    assert format_legs(itinerary) == ["1 A 08:10 E 08:50", "2 E 09:15 F 09:25"]
    assert [leg.realtime for leg in itinerary.legs] == [True, False]
    assert itinerary.legs[0].scheduled_depart == make_time("08:00")


@pytest.mark.parametrize(("relationship", "route_id"), [("ADDED", ""), ("NEW", "1")])
def test_snapshot_adds_trip(schedule, relationship, route_id):
    stop_updates = make_prediction("B", "08:00"), make_prediction("D", "08:15")
    update = make_update("extra", *stop_updates, relationship=relationship, route_id=route_id)
    network = apply_updates(schedule, update | {"trip_properties": {"trip_headsign": "Dogwood"}})
    [leg] = network.planner.plan_trip(make_query("B", "D", "07:55")).legs
    assert (leg.trip_id, leg.route, leg.headsign) == ("extra", "1", "Dogwood")
    assert leg.arrive == make_time("08:15")
    assert (list_times(network, "B"), list_times(network, "B", "03 07:00")) == ("08:00*", "08:10")


def test_snapshot_duplicates_trip(schedule):
    properties = {"trip_id": "copy", "start_date": "20270302", "start_time": "08:30:00"}
    update = make_update("t0", make_delay("B", 1), relationship="DUPLICATED")
    network = apply_updates(schedule, update | {"trip_properties": properties})
    assert list_times(network, "B", count=3) == "08:10 08:41* 09:10"
    assert network.departures.list_departures(["A"], make_time("08:01"))[0].trip_id == "copy"


def test_snapshot_replaces_trip(schedule):
    stop_updates = make_prediction("A", "08:02"), make_prediction("F", "08:30")
    network = apply_updates(schedule, make_update("t0", *stop_updates, relationship="REPLACEMENT"))
    assert list_run_times(network) == "08:02* 09:10 09:20 09:30"


@pytest.mark.parametrize(
    ("exact_times", "start_time", "expected"),
    [
        (1, "08:20:00", "08:00 08:22* 08:40"),
        (1, "08:23:00", "08:00 08:20 08:40"),
        (1, "", "08:00 08:20 08:40"),
        (0, "08:23:00", "08:00 08:25* 08:40"),
    ],
)
def test_snapshot_matches_frequency_run(tmp_path, exact_times, start_time, expected):
    frequencies = [
        "trip_id,start_time,end_time,headway_secs,exact_times",
        f"t0,08:00:00,09:00:00,1200,{exact_times}",
    ]
    schedule = build_schedule(tmp_path, "1 A 00:00 B 00:10", frequencies=frequencies)
    update = make_update("t0", make_delay("A", 2), start_time=start_time, start_date="20270302")
    assert list_times(apply_updates(schedule, update), "A", count=3) == expected


def test_snapshot_matches_route_direction_and_start_time(tmp_path):
    trips = ["route_id,service_id,trip_id,direction_id", "1,daily,t0,0", "1,daily,t1,1"]
    schedule = build_schedule(tmp_path, "1 A 08:00 B 08:10", "1 B 08:00 A 08:10", trips=trips)
    update = make_update("", route_id="1", direction_id=1, start_time="08:00:00") | {"delay": 60}
    network = apply_updates(schedule, update)
    assert (list_times(network, "A"), list_times(network, "B")) == ("08:00", "08:01*")


@pytest.mark.parametrize(
    "stop_update",
    [
        make_delay("A2", 1),
        make_delay("", 1, stop_sequence=0, stop_time_properties={"assigned_stop_id": "A2"}),
    ],
)
def test_snapshot_reassigns_platform(tmp_path, stop_update):
    header, *rows = STOPS.split()
    rows = [f"{row}{'S' * row.startswith('A')},0" for row in rows]
    stops = [f"{header},location_type", *rows, "S,Hub,40,-80,,1"]
    schedule = build_schedule(tmp_path, "1 A 08:00 B 08:10", "1 A2 09:00 B 09:10", stops=stops)
    network = apply_updates(schedule, make_update("t0", stop_update))
    assert list_times(network, "A2") == "08:01*"
    assert not network.is_cancelled("t0", "A", make_time("08:00"))


def test_snapshot_matches_loop_by_stop_id_without_sequences(tmp_path):
    schedule = build_schedule(tmp_path, "1 A 08:00 B 08:10 A 08:20 C 08:30")
    patterns = replace(schedule.timetable.patterns, pattern_stop_sequence=np.full(4, UNKNOWN))
    schedule = TransitNetwork(replace(schedule.timetable, patterns=patterns), schedule.planner)
    update = make_update(
        "t0", make_delay("B", 1, stop_sequence=1), make_delay("A", 3, stop_sequence=2)
    )
    assert list_times(apply_updates(schedule, update), "A", count=2) == "08:00 08:23*"


def test_snapshot_is_unavailable_if_nothing_matches(schedule):
    unknown, known = (make_update(trip_id, make_delay("A", 1)) for trip_id in ("other", "t0"))
    assert apply_updates(schedule, unknown).realtime_status is RealtimeStatus.UNAVAILABLE
    assert apply_updates(schedule, unknown, known).realtime_status is RealtimeStatus.LIVE
    assert apply_updates(schedule).realtime_status is RealtimeStatus.LIVE


_TIMES = st.integers(-7200, 7200).map(make_timestamp("08:00").__add__) | st.integers(
    -(2**63), 2**63 - 1
)
_EVENTS = st.fixed_dictionaries(
    {},
    optional={"time": _TIMES, "delay": st.integers(-(2**31), 2**31 - 1) | st.integers(-900, 900)},
)
_STOP_UPDATES = st.fixed_dictionaries(
    {"stop_id": st.sampled_from([*"ABCDEF", ""]), "departure": _EVENTS},
    optional={
        "stop_sequence": st.integers(0, 6),
        "arrival": _EVENTS,
        "schedule_relationship": st.integers(0, 3),
    },
)
_START_FIELDS = {
    "start_date": st.sampled_from(["20270302", "00010101", "99991231", "x"]),
    "start_time": st.sampled_from(["08:00:00", "00:00:00", "167:00:00", "x"]),
}
_TRIP_UPDATES = st.fixed_dictionaries(
    {
        "trip": st.fixed_dictionaries(
            {
                "trip_id": st.sampled_from(["t0", "t1", "new", ""]),
                "schedule_relationship": st.sampled_from([0, 0, 1, 2, 3, 5, 6, 7, 8]),
            },
            optional={"route_id": st.sampled_from("19"), **_START_FIELDS},
        ),
        "stop_time_update": st.lists(_STOP_UPDATES, max_size=4),
        "trip_properties": st.fixed_dictionaries({"trip_id": st.just("copy"), **_START_FIELDS}),
    }
)


@given(st.lists(_TRIP_UPDATES, max_size=4))
def test_snapshot_keeps_patterns_ordered(schedule, updates):
    network = apply_updates(schedule, *updates)
    patterns, index = network.timetable.patterns, network.departures.index
    for start in index.pattern_starts:
        shape = index.last[start] - start + 1, patterns.pattern_stop_run_count[start]
        first = index.get_time_indices(start, patterns.pattern_stop_first_run[start])
        rows = first + np.arange(np.prod(shape)).reshape(shape)
        arrivals, departures = patterns.arrivals[rows], patterns.departures[rows]
        assert (np.maximum.accumulate(departures)[:-1] <= arrivals[1:]).all()
        assert (np.diff(arrivals) >= 0).all() and (np.diff(departures) >= 0).all()
    assert network.planner.plan_trip(make_query("A", "E", "07:00", day="2027-03-20")).legs


@given(position=st.integers(0, 200), byte=st.binary(max_size=2))
def test_snapshot_tolerates_corrupt_bytes(schedule, position, byte):
    alert = {
        "informed_entity": [{"stop_id": "A"}],
        "header_text": {"translation": [{"text": "Closed"}]},
    }
    stop_updates = make_prediction("A", "08:00"), make_prediction("B", "08:05")
    updates = (
        make_update("t0", make_delay("A", 1)),
        make_update("new", *stop_updates, relationship="NEW"),
    )
    content = bytearray(build_message(make_timestamp("07:55"), updates, [alert]))
    position %= len(content)
    content[position : position + 1] = byte
    with suppress(RealtimeError):
        message = replace(parse_message(bytes(content), 0), timestamp=make_timestamp("07:55"))
        network = SnapshotBuilder(schedule).build_snapshot([message]).network
        assert all(isinstance(trip_id, str) for trip_id in network.timetable.trip_ids)
        assert all(isinstance(alert.text, str) for alert in network.alerts)
