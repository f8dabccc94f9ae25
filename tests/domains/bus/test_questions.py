"""Questions, departures and preferences in whole typed calls, on a feed with known answers."""

from datetime import datetime
from functools import partial

import pytest

from tests.transit.small_feed import build_feed_files, write_feed
from voicebot.asr.recognition import Recognition, Status
from voicebot.common.settings import load_settings
from voicebot.dialog.turn import Utterance
from voicebot.domains.bus.actions import Action
from voicebot.domains.bus.rule_policy import RulesPolicy
from voicebot.runtime.bot import load_bot

NOW = datetime(2027, 3, 2, 9, 0)
TRIP = "from Alder to Cedar now"
TRIPS = [
    *(f"7 A 09:{m}5 B 09:{m}8 C 09:{m + 1}2 D 09:{m + 1}4" for m in range(5)),
    "7 C 09:20 B 09:24 A 09:27",
    "8/week C 09:16 E 09:40",
    "9 A 09:02 F 09:10",
    "7 A 06:00 B 06:03 C 06:07 D 06:09",
    "7 A 22:00 B 22:03 C 22:07 D 22:09",
    "8/week A 09:30 F 09:59",
    "7 D 00:10 C 00:15",
    "7 D 05:10 C 05:15",
]
HEADSIGNS = [*["Dogwood"] * 5, "Alder", "Elm", "Fir", "Dogwood", "Dogwood", "Fir", "Cedar", "Cedar"]
STOPS = """stop_id,stop_name,stop_lat,stop_lon,stop_code,platform_code,wheelchair_boarding
A,Alder,40.00,-80,1130,2,1
B,Birch,40.02,-80,1131,,2
C,Cedar,40.04,-80,1132,,1
D,Dogwood,40.06,-80,1133,,
E,Elm,40.08,-80,1134,,1
F,Fir,40.10,-80,1135,,1"""


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    directory = tmp_path_factory.mktemp("questions")
    trip_rows = [
        f"{trip[0]},{'week' if '/' in trip else 'daily'},t{index},{headsign},1,{trip[0] == '7':d}"
        for index, (trip, headsign) in enumerate(zip(TRIPS, HEADSIGNS, strict=True))
    ]
    trips_header = "route_id,service_id,trip_id,trip_headsign,wheelchair_accessible,bikes_allowed"
    files = build_feed_files(
        *TRIPS,
        stops=STOPS.splitlines(),
        trips=[trips_header, *trip_rows],
        routes=["route_id,route_short_name,route_type", "7,7,3", "8,8,3", "9,9,4"],
        agency=["agency_name,agency_timezone,agency_phone", "Tree Lines,US/Eastern,412-555-RIDE"],
        fare_attributes=["fare_id,price,currency_type,payment_method,transfers", "f,2.5,USD,0,"],
        fare_rules=["fare_id,route_id", "f,7"],
    )
    overrides = {"timetable.feed": write_feed(directory / "feed", files), "data_dir": directory}
    return load_bot(load_settings(overrides=overrides)).agent


@pytest.fixture
def run_call(run_call, agent):
    return partial(run_call, now=NOW, agent=agent)


def get_answers(turn):
    return {answer["kind"]: answer["value"] for answer in turn.to_json()["answers"]}


def list_departures(turn):
    return [f"{item['route']} {item['depart'][11:16]}" for item in get_answers(turn)["departures"]]


def list_routes(turn):
    return [leg.route for leg in turn.itinerary.legs if leg.mode == "ride"]


@pytest.mark.parametrize(
    ("question", "kind", "value", "words"),
    [
        ("how long does it take", "duration", 7, "7 minutes"),
        ("when do I get there", "arrival_time", "2027-03-02T09:12:00", "9:12 AM"),
        ("what time does it leave", "departure_time", "2027-03-02T09:05:00", "9:05 AM"),
        ("do I have to change", "transfers", 0, "no changes"),
        ("how far is it", "distance", 4448, "2.8 miles"),
        ("how far do I have to walk", "distance", 0, "no walk"),
        ("is that a Dogwood bus or an Elm bus", "direction", "Dogwood", "toward Dogwood"),
        ("which platform is it", "platform", "2", "platform 2"),
        ("how often does it run", "frequency", 10, "every 10 minutes"),
        ("how much is the fare", "fare", {"price": 2.5, "currency": "USD"}, "$2.50"),
        ("is it wheelchair accessible", "accessibility", True, "Yes"),
        (
            "is Birch wheelchair accessible",
            "accessibility",
            False,
            "no wheelchair access for Birch",
        ),
        ("is Dogwood wheelchair accessible", "accessibility", None, "doesn't confirm"),
        ("can I bring my bike", "bicycle", True, "Yes"),
        ("is it running late", "delay", None, "only the schedule"),
        ("are there any detours", "alerts", None, "only the schedule"),
        ("where does the 7 go", "route", ["Alder", "Birch", "Cedar", "Dogwood"], "between Alder"),
        ("does it stop at Birch", "route", ["Alder", "Birch", "Cedar", "Dogwood"], "Yes"),
        ("does the 7 go to Elm", "route", ["Alder", "Birch", "Cedar", "Dogwood"], "No,"),
        ("which buses stop at Cedar", "route", ["7", "8"], "Cedar has"),
        ("does it run on Sunday", "service_day", True, "Yes"),
        ("does the 8 run on Sunday", "service_day", False, "doesn't run on Sunday"),
        ("does the 8 run on weekends", "service_day", False, "Saturday. No, the 8 bus doesn't"),
        ("what's the number for lost and found", "agency", "412-555-RIDE", "Tree Lines"),
        ("how long does it take to Elm", "duration", 35, "From Alder to Elm"),
        ("how much is it to Elm", "fare", None, "doesn't give that fare"),
    ],
)
def test_question_gets_answer_and_keeps_trip(run_call, question, kind, value, words):
    trip, answer, later = run_call(TRIP, question, "next bus")
    assert get_answers(answer) == {kind: value}
    assert words in answer.reply and answer.itinerary is None
    assert answer.slots == trip.slots
    assert later.itinerary.depart == datetime(2027, 3, 2, 9, 15)


def test_vehicle_in_question_does_not_become_trip_preference(run_call):
    trip, departures = run_call(TRIP, "when is the next ferry at Alder")
    assert departures.slots == trip.slots and list_departures(departures)[0] == "9 09:02"


@pytest.mark.parametrize(
    ("text", "expected"),
    [("can I bring my bike on the 7", {"bicycle": True}), ("is the 7 late", {"delay": None})],
)
def test_question_about_route_needs_no_stop(run_call, text, expected):
    assert get_answers(run_call(text)[-1]) == expected


def test_question_about_ride_after_answer_repeats_trip(run_call):
    trip, _, repeated = run_call(TRIP, "how much is the fare", "what bus was that")
    assert repeated.itinerary == trip.itinerary


def test_agency_answer_speaks_letters_as_keypad_digits(run_call):
    [turn] = run_call("what's the number for lost and found")
    assert "five five five, seven four three three" in turn.spoken


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["when is the next bus at Alder"], ["7 09:05", "7 09:15", "7 09:25"]),
        (["1130"], ["9 09:02", "7 09:05", "7 09:15"]),
        (["stop number 1130"], ["9 09:02", "7 09:05", "7 09:15"]),
        (["when is the next 7 at Birch"], ["7 09:08", "7 09:18", "7 09:24"]),
        (["when is the next 7 at Birch toward Alder"], ["7 09:24"] * 3),
        (["when is the next ferry at Alder"], ["9 09:02"] * 3),
        (["when is the next 7", "Alder"], ["7 09:05", "7 09:15", "7 09:25"]),
        (["Alder", "when is the next 8"], ["8 09:30"] * 3),
        (["when is the last 7 from Alder"], ["7 22:00"]),
        (["when is the first 7 from Alder tomorrow"], ["7 06:00"]),
        (["when is the next 7 at Alder", "and after that"], ["7 09:35", "7 09:45", "7 22:00"]),
        (["when is the next 7 at Alder", "later", "earlier"], ["7 09:05", "7 09:15", "7 09:25"]),
        (["when is the next 7 at Alder", "what about the 8"], ["8 09:30"] * 3),
        (["when is the next 7 at Alder", "what about Cedar"], ["7 09:12", "7 09:20", "7 09:22"]),
        (["when is the next 7 at Alder", "at nine forty"], ["7 09:45", "7 22:00", "7 06:00"]),
        (["when is the next 7 at Alder", "when's the last one"], ["7 22:00"]),
        (["when is the next 8 at Birch"], []),
    ],
)
def test_departures_match_stop_and_filters(run_call, lines, expected):
    assert list_departures(run_call(*lines)[-1]) == expected


def test_question_after_departures_refers_to_first_departure(run_call):
    *_, bicycle, delay = run_call(
        "when is the next 8 at Alder", "can I bring my bike", "is it late"
    )
    assert get_answers(bicycle) == {"bicycle": None} and "8 bus" in bicycle.reply
    assert get_answers(delay) == {"delay": None}


def test_destination_after_departures_starts_trip_from_that_stop(run_call):
    turn = run_call("when is the next 7 at Alder", "I'm going to Cedar")[-1]
    assert turn.itinerary.arrive == datetime(2027, 3, 2, 9, 12)


def test_departures_keep_trip_in_hand(run_call):
    trip, departures, duration, repeat = run_call(
        TRIP, "when is the next 8 at Cedar", "how long does my trip take", "repeat the trip"
    )
    assert departures.slots == trip.slots and list_departures(departures)[0] == "8 09:16"
    assert get_answers(duration) == {"duration": 7}
    assert repeat.itinerary == trip.itinerary


@pytest.mark.parametrize("line", ["go back", "no"])
def test_abandoned_question_resumes_trip(run_call, line):
    *_, question, resumed = run_call("to Cedar", "start over", "when is the next 7", line)
    assert question.action.slot == "origin" and resumed.slots.route.value is None


@pytest.mark.parametrize(
    "lines",
    [
        ["from Alder to Cedar now, and how much is the fare"],
        ["how much is it from Alder to Cedar"],
        ["how much is it to Cedar", "Alder"],
    ],
)
def test_request_with_question_gives_trip_and_answer(run_call, lines):
    turn = run_call(*lines)[-1]
    assert list_routes(turn) == ["7"] and get_answers(turn)["fare"]["price"] == 2.5


def test_question_before_trip_is_answered_with_trip(run_call):
    first, *_, last = run_call("how long does it take", "Alder", "Cedar")
    assert "once I have your trip" in first.reply
    assert get_answers(last) == {"duration": 7}


def test_question_during_slot_filling_repeats_open_question(run_call):
    _, answer, trip = run_call("from Alder to Cedar", "does the 8 run on Sunday", "now")
    assert answer.reply.endswith("When do you want to travel?")
    assert list_routes(trip) == ["7"]


def test_uncertain_stop_is_confirmed_before_departures(run_call):
    utterance = Utterance(Recognition("when is the next bus at Alder", 0.55, Status.SUCCESS))
    confirmation, answer = run_call(utterance, "yes", policy=RulesPolicy())
    assert confirmation.action is Action.CONFIRM_ORIGIN
    assert list_departures(answer)[0] == "7 09:05"


def test_clock_time_after_trip_is_not_stop_code(run_call):
    turn = run_call(TRIP, "eleven thirty")[-1]
    assert not turn.answers and turn.slots.time.value.time == datetime(2027, 3, 2, 11, 30)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the first bus tomorrow from Dogwood to Cedar", datetime(2027, 3, 3, 5, 10)),
        ("how late can I leave Alder tonight to get to Cedar", datetime(2027, 3, 2, 22, 0)),
        ("what's the latest I can get from Alder to Cedar", datetime(2027, 3, 2, 22, 0)),
    ],
)
def test_first_or_last_trip_belongs_to_service_day(run_call, text, expected):
    assert run_call(text)[-1].itinerary.depart == expected


def test_stop_code_is_read_back_as_name(run_call):
    assert "Alder" in run_call("from stop 1130 to Cedar")[-1].reply


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["from Alder to Fir now"], ["9"]),
        (["from Alder to Fir now", "no ferry"], ["8"]),
        (["from Alder to Fir now", "avoid the 9"], ["8"]),
        (["from Alder to Fir now", "no ferry", "the ferry is fine"], ["9"]),
        (["from Alder to Fir now", "no ferry", "go back"], ["9"]),
        (["from Alder to Cedar now, no ferry", "from Alder to Fir now"], ["8"]),
        (["no ferry", "start over", "from Alder to Fir now"], ["9"]),
        (["next ferry from Alder to Fir", TRIP], ["7"]),
    ],
)
def test_preferences_select_trip(run_call, lines, expected):
    assert list_routes(run_call(*lines)[-1]) == expected


def test_preference_is_read_back_once(run_call):
    _, noted, later = run_call("from Alder to Fir now", "no ferry", "repeat that")
    assert noted.reply.startswith("Okay, no ferry.") and "ferry" not in later.reply


@pytest.mark.parametrize("line", ["start over", "and the way back", "how often does it run"])
def test_wheelchair_preference_holds_for_call(run_call, line):
    assert run_call("I'm in a wheelchair", TRIP, line)[-1].slots.preferences.wheelchair


def test_calm_call_with_five_questions_ends_neutral_with_high_iq(run_call):
    turns = run_call(
        TRIP,
        "how long does it take",
        "how much is the fare",
        "is it wheelchair accessible",
        "how often does it run",
        "is it running late",
    )
    assert {turn.to_json()["sentiment"]["label"] for turn in turns} == {"neutral"}
    assert turns[-1].situation.iq >= 4


@pytest.mark.parametrize("text", ["how much is the fare", "no ferry"])
def test_question_or_preference_with_negligible_confidence_is_no_match(run_call, text):
    trip, turn = run_call(TRIP, Utterance(Recognition(text, 0.05, Status.SUCCESS)))
    assert turn.situation.exchange.status is Status.NO_MATCH
    assert turn.slots.preferences == trip.slots.preferences and not turn.answers
