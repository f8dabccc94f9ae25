import pytest

from tests.transit.realtime.helpers import apply_updates, build_schedule, make_time, make_timestamp


@pytest.fixture(scope="module")
def schedule(tmp_path_factory):
    trips = ["route_id,service_id,trip_id,direction_id", "1,daily,t0,0", "2,daily,t1,1"]
    return build_schedule(
        tmp_path_factory.mktemp("feed"), "1 A 08:00 B 08:10", "2 B 08:20 C 08:30", trips=trips
    )


def make_alert(text, selector=None, **fields):
    header = {
        "translation": [{"text": "Aviso", "language": "es"}, {"text": text, "language": "en-US"}]
    }
    return {"header_text": header, "informed_entity": [selector or {"route_id": "1"}], **fields}


def find_texts(schedule, *alerts, time="08:00", **query):
    network = apply_updates(schedule, alerts=alerts)
    return [alert.text for alert in network.find_alerts(make_time(time), **query)]


@pytest.mark.parametrize(
    ("selector", "is_relevant"),
    [
        ({"agency_id": "any"}, True),
        ({"route_id": "1"}, True),
        ({"route_id": "2"}, False),
        ({"route_id": "unknown", "stop_id": "A"}, False),
        ({"stop_id": "A"}, True),
        ({"stop_id": "C"}, False),
        ({"route_id": "2", "stop_id": "B"}, False),
        ({"route_id": "1", "direction_id": 0}, True),
        ({"route_id": "1", "direction_id": 1}, False),
        ({"route_type": 4}, False),
        ({"trip": {"trip_id": "t0"}}, True),
        ({"trip": {"trip_id": "t0", "start_date": "20270303"}}, False),
        ({"trip": {"trip_id": "t1"}}, False),
    ],
)
def test_find_alerts_requires_all_selector_fields(schedule, selector, is_relevant):
    route = [route.id for route in schedule.timetable.routes].index("1")
    query = {"route_indices": [route], "stop_ids": ["A", "B"], "trip_ids": ["t0"]}
    assert find_texts(schedule, make_alert("Closed", selector), **query) == ["Closed"] * is_relevant


@pytest.mark.parametrize(
    ("time", "count"), [("07:59", 0), ("08:00", 1), ("09:00", 0), ("23:00", 1)]
)
def test_find_alerts_checks_active_periods(schedule, time, count):
    periods = [
        {"start": make_timestamp("08:00"), "end": make_timestamp("09:00")},
        {"start": make_timestamp("22:00")},
    ]
    assert (
        len(find_texts(schedule, make_alert("Closed", active_period=periods), time=time)) == count
    )


def test_find_alerts_orders_by_severity_without_duplicates(schedule):
    alerts = [
        make_alert("Notice"),
        make_alert("Detour", effect="DETOUR"),
        make_alert("Notice"),
        make_alert("Closed", effect="NO_SERVICE"),
    ]
    assert find_texts(schedule, *alerts) == ["Closed", "Detour", "Notice"]


def test_find_alerts_gives_brief_printable_text(schedule):
    sentence = "Buses {0} skip <b>Main</b> St. Stops near the market until the parade has ended."
    [text] = find_texts(schedule, make_alert(f"\x1b[31m{sentence}\n{'Very ' * 50}sorry."))
    assert text == sentence
    [text] = find_texts(schedule, make_alert("word " * 100))
    assert len(text) <= 200 and text.endswith("word...")
