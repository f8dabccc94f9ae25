"""Replay comparison of the walks of itineraries."""

import pytest

from voicebot.evaluation.replay.comparison import compare_turns


def build_turn(walk_time, ride_time="08:00", **walk_fields):
    walk = {"mode": "walk", "route": None, "depart": f"2027-03-02T{walk_time}:00", **walk_fields}
    ride = {"mode": "ride", "route": "1", "from_stop_id": "A", "to_stop_id": "B"}
    ride |= {"depart": f"2027-03-02T{ride_time}:00", "arrive": "2027-03-02T09:00:00"}
    turn = {"turn": 1, "user": None, "slots": {}, "sentiment": None, "iq": 5, "reply": ""}
    return turn | {"action": "give_trip", "itinerary": {"legs": [walk, ride]}}


@pytest.mark.parametrize(
    ("recorded", "expected_fields"),
    [
        (build_turn("07:58"), []),
        (build_turn("07:58", ride_time="08:01"), ["trip"]),
        (build_turn("07:58", distance_m=150), ["trip"]),
    ],
)
def test_compare_turns_ignores_time_of_walk_stored_without_distance(recorded, expected_fields):
    differences = compare_turns([recorded], [build_turn("07:56", distance_m=150)], False)
    assert [difference.field for difference in differences] == expected_fields
