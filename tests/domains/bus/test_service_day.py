"""Time resolution and trip planning both end the night at 03:00."""

from datetime import datetime

import pytest

PLACES = "from Oakland to downtown"


@pytest.mark.parametrize(
    ("now", "text", "expected"),
    [
        ("02:59", "tonight at one", "2027-03-03T01:00"),
        ("02:59", "tonight at four", "2027-03-03T04:00"),
        ("03:00", "tonight at one", "2027-03-04T01:00"),
        ("03:30", "tonight at one", "2027-03-04T01:00"),
        ("03:59", "tonight at four", "2027-03-03T04:00"),
        ("03:30", "at four", "2027-03-03T04:00"),
        ("03:30", "now", "2027-03-03T03:30"),
    ],
)
def test_time_slot_resolves_tonight_within_current_service_day(run_call, now, text, expected):
    [turn] = run_call(f"{PLACES} {text}", now=datetime.fromisoformat(f"2027-03-03 {now}"))
    assert turn.slots.to_json()["time"] == expected


@pytest.mark.parametrize(
    ("now", "expected_time", "expected_day"),
    [("02:59", "02:59", 3), ("03:00", "20:00", 4), ("03:59", "20:00", 4)],
)
def test_last_bus_tonight_uses_same_night_in_slot_and_itinerary(
    run_call, now, expected_time, expected_day
):
    call_time = datetime.fromisoformat(f"2027-03-03 {now}")
    [turn] = run_call(f"the last bus tonight {PLACES}", now=call_time)
    assert turn.slots.to_json()["time"] == f"2027-03-03T{expected_time}"
    assert turn.itinerary.depart.day == expected_day
    assert (turn.itinerary.depart > call_time) == (expected_day == 4)
