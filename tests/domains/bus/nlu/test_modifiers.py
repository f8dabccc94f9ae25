"""Tests of vehicles, preferences, lines, directions, numbered places, holidays and context."""

from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicebot.dialog.nlu.time_resolution import is_resolvable, resolve_time
from voicebot.domains.bus.frame import BusIntent
from voicebot.text.tokenizer import verbalize_number
from voicebot.transit.preferences import Preferences
from voicebot.transit.route import Vehicle

TRIP = "from Park Street to Harvard"
BUS, FERRY, RAIL, TRAM = (frozenset({Vehicle(name)}) for name in ("bus", "ferry", "rail", "tram"))
METRO = TRAM | {Vehicle.SUBWAY}
PREFERENCES = {
    "I'm in a wheelchair": Preferences(wheelchair=True),
    "my mom uses a wheelchair": Preferences(wheelchair=True),
    "step-free": Preferences(wheelchair=True),
    "no stairs": Preferences(wheelchair=True),
    "with my bike": Preferences(bicycle=True),
    "I can't walk far": Preferences(less_walking=True),
    "as little walking as possible": Preferences(less_walking=True),
    "no changes": Preferences(fewer_transfers=True),
    "direct": Preferences(fewer_transfers=True),
    "I don't want to change trains": Preferences(fewer_transfers=True),
    "by subway": Preferences(required_vehicles=METRO),
    "only buses": Preferences(only_vehicles=BUS),
    "no ferry": Preferences(excluded_vehicles=FERRY),
    "no buses or ferries": Preferences(excluded_vehicles=BUS | FERRY),
    "I don't want to take the commuter rail": Preferences(excluded_vehicles=RAIL),
    "avoid the 66 and the 1": Preferences(excluded_routes=frozenset({"66", "1"})),
    "not the green line": Preferences(excluded_routes=frozenset({"Green Line"})),
    "only the 66": Preferences(only_routes=frozenset({"66"})),
}


def get_texts(frame, *fields):
    return tuple(mention and mention.text for mention in (getattr(frame, x) for x in fields))


@pytest.mark.parametrize(("text", "expected"), PREFERENCES.items())
@pytest.mark.parametrize("template", ["{}", f"{{}}, {TRIP}", f"{TRIP} at 5 pm, {{}}"])
def test_parse_extracts_preference(city_parser, template, text, expected):
    frame = city_parser.parse_utterance(template.format(text), None)
    assert (frame.preferences, frame.unexplained_words, frame.is_closing) == (expected, (), False)
    places = ("park street", "harvard") if TRIP in template else (None, None)
    assert get_texts(frame, "origin", "destination") == places


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the ferry is fine", Preferences(excluded_vehicles=FERRY)),
        ("I don't mind the 66", Preferences(excluded_routes=frozenset({"66"}))),
        ("it doesn't have to be a bus", Preferences(required_vehicles=BUS, only_vehicles=BUS)),
        ("I'm not in a wheelchair", Preferences(wheelchair=True)),
        ("no bike", Preferences(bicycle=True)),
        ("I don't mind walking", Preferences(less_walking=True)),
        ("transfers are fine", Preferences(fewer_transfers=True)),
    ],
)
def test_parse_extracts_lifted_preference(city_parser, text, expected):
    frame = city_parser.parse_utterance(text, None)
    assert (frame.lifted_preferences, frame.preferences) == (expected, Preferences())
    assert (frame.unexplained_words, frame.route, frame.vehicle) == ((), None, None)


@pytest.mark.parametrize(
    "text", ["is it wheelchair accessible", "can I bring my bike", "is it direct", "66, not the 4"]
)
def test_parse_sets_no_preference_for_question_or_correction(city_parser, text):
    assert city_parser.parse_utterance(text, None).preferences == Preferences()


@pytest.mark.parametrize(
    ("text", "vehicle", "required"),
    [
        ("next ferry from Harvard", "ferry", FERRY),
        ("no, ferry", "ferry", FERRY),
        ("take the T", "subway", METRO),
        ("on the MAX", "tram", TRAM),
        ("by train", "subway", METRO | RAIL),
        ("is there a bus option", "bus", BUS),
        ("by monorail", "monorail", {Vehicle.MONORAIL}),
        ("I need a bus", "bus", set()),
        ("the B train", "tram", set()),
        ("from South Ferry to the train station", None, set()),
    ],
)
def test_parse_extracts_vehicle(city_parser, text, vehicle, required):
    frame = city_parser.parse_utterance(text, None)
    assert (frame.vehicle, frame.preferences.required_vehicles) == (vehicle, required)


@pytest.mark.parametrize(
    ("text", "route"),
    [
        ("green line", "Green Line"), ("green line B", "Green Line B"), ("the B train", "B"),
        ("the red line", "Red Line"), ("take the red", "Red Line"), ("the Q", "Q"),
        ("the blue line", "MAX Blue Line"), ("blue MAX", "MAX Blue Line"), ("the F train", "F"),
        ("silver line", "SL1"), ("S L one", "SL1"), ("the Hawthorne bus", "14"),
        ("Worcester line", "Framingham/Worcester Line"), ("the Hingham ferry", "Hingham Ferry"),
        ("next 4 bus", "4"), ("the next one train", "1"), ("the next 1", "1"),
        ("I need a train", None), ("to Silver Line Way", None), ("the next one", None),
    ],
)  # fmt: skip
def test_parse_extracts_line(city_parser, text, route):
    frame = city_parser.parse_utterance(f"{text} from Kenmore", None)
    assert (frame.route, frame.origin.text, frame.unexplained_words) == (route, "kenmore", ())


@pytest.mark.parametrize(
    ("text", "via", "toward", "direction"),
    [
        (f"{TRIP} via Kenmore", "kenmore", None, None),
        ("changing at Kenmore", "kenmore", None, None),
        ("toward Ashmont", None, "ashmont", None),
        ("a Braintree train", None, "braintree", None),
        ("Harvard bound", None, "harvard", None),
        ("the 66 Harvard", None, "harvard", None),
        ("the inbound 66", None, None, "inbound"),
        ("the 4 going south", None, None, "south"),
        ("the uptown Q", None, None, "north"),
        ("I'm heading towards Kenmore", None, None, None),
    ],
)
def test_parse_extracts_via_and_direction(city_parser, text, via, toward, direction):
    frame = city_parser.parse_utterance(text, None)
    assert (*get_texts(frame, "via", "toward"), frame.direction) == (via, toward, direction)
    assert (frame.origin is None, frame.unexplained_words) == (TRIP not in text, ())


@pytest.mark.parametrize(
    "name",
    ["alberta and 15", "82 and division", "belmont and 34th", "w 4 st", "1234 n williams",
     "12 oak street", "47th street"],
)  # fmt: skip
@pytest.mark.parametrize("template", ["from {} to Harvard", "to Harvard from {}"])
def test_parse_keeps_number_in_place_name(city_parser, template, name):
    frame = city_parser.parse_utterance(template.format(name), None)
    assert (frame.origin.text, frame.route, frame.time) == (name, None, None)


@given(st.integers(10, 99_999).map(str), st.sampled_from(["stop", "stop number", "stop ID"]))
def test_parse_joins_stop_code_in_any_reading(city_parser, code, label):
    for digits in (code, " ".join(map(verbalize_number, code)), verbalize_number(code)):
        frame = city_parser.parse_utterance(f"from {label} {digits} to Harvard at 5 pm", None)
        assert (frame.origin.text, frame.route, frame.time.hour) == (f"stop {code}", None, 5)


def test_parse_reads_bare_digits_as_stop_code_unless_route(city_parser):
    [match] = city_parser.parse_utterance("twenty six twenty five", "origin").origin.matches
    assert match.place.stop_ids == ("pole",)
    assert city_parser.parse_utterance("fifteen", "origin").route == "15"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("on Thanksgiving", date(2027, 11, 25)),
        ("Labor Day", date(2027, 9, 6)),
        ("Christmas Eve", date(2027, 12, 24)),
        ("the day after Christmas", date(2027, 12, 26)),
        ("on MLK day", date(2028, 1, 17)),
        ("Easter Sunday", date(2027, 3, 28)),
    ],
)
def test_parse_resolves_holiday(city_parser, text, expected):
    time, now = city_parser.parse_utterance(f"{text} at noon", None).time, datetime(2027, 3, 2, 9)
    assert is_resolvable(time, now)
    assert resolve_time(time, now).date() == expected


@pytest.mark.parametrize(
    ("intent", "texts"),
    [
        (BusIntent.NEXT_STEP, ["next step", "and then?", "go on", "then what", "what's next"]),
        (BusIntent.SLOWER, ["slower please", "speak more slowly", "you're talking too fast"]),
        (BusIntent.FASTER, ["talk faster", "speed up", "normal speed"]),
    ],
)
def test_parse_extracts_playback_intent(city_parser, intent, texts):
    for text in texts:
        frame = city_parser.parse_utterance(text, None)
        assert (frame.intents, frame.unexplained_words) == ((intent,), ())


@pytest.mark.parametrize(
    "text",
    [
        "I've got a dentist appointment at Harvard at ten and I'm at Park Street",
        f"transit itinerary {TRIP}", f"I'm new in town, what's the fastest way {TRIP}",
        "I work at Harvard and I live near Park Street", f"my mom needs to get {TRIP}",
        "I'm meeting a friend at Harvard, I just got off the train at Park Street",
        "we're going to the Red Sox game at Harvard from Park Street",
        f"yo, any idea how to get {TRIP}", f"my bus never came and I need to go {TRIP}",
        "I'm trying to get to my sister's place near Harvard from Park Street",
        "I'm stuck at Park Street and need to get home to Harvard",
    ],
)  # fmt: skip
def test_parse_explains_harmless_context(city_parser, text):
    frame = city_parser.parse_utterance(text, None)
    assert get_texts(frame, "origin", "destination") == ("park street", "harvard")
    assert frame.unexplained_words == ()


@pytest.mark.parametrize(
    "clause", ["with my dog", "on payday", "not via Kenmore", "after the parade"]
)
@pytest.mark.parametrize("template", [f"{TRIP} at ten {{}}", f"{{}} I'm going {TRIP} at ten"])
def test_parse_reports_context_that_may_change_trip(city_parser, template, clause):
    assert city_parser.parse_utterance(template.format(clause), None).unexplained_words
