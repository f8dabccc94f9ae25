import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicebot.dialog.frame import Completeness, Intent
from voicebot.domains.bus.turn_classifier import TurnKind

QUESTIONS = {
    "how much is it": "fare",
    "how long does it take": "duration",
    "when do I get there": "arrival_time",
    "is it wheelchair accessible": "accessibility",
    "can I bring my bike": "bicycle",
    "do I have to change": "transfers",
    "which platform does it leave from": "platform",
    "is it running late": "delay",
    "how often does it run": "frequency",
}


def get_values(frame):
    fields = ("origin", "destination", "place", "toward", "via")
    values = {field: mention.text for field in fields if (mention := getattr(frame, field))}
    return values | ({"route": frame.route} if frame.route else {})


@pytest.mark.parametrize(("text", "kind"), QUESTIONS.items())
@pytest.mark.parametrize("expected_slot", [None, "origin", "time", "confirm"])
def test_parse_extracts_only_request_from_question(city_parser, expected_slot, text, kind):
    frame = city_parser.parse_utterance(text, expected_slot)
    assert (frame.requests, frame.kind, frame.completeness) == (
        (kind,),
        kind,
        Completeness.COMPLETE,
    )
    assert (frame.intents, get_values(frame), frame.unexplained_words) == ((), {}, ())


@given(
    st.lists(st.sampled_from(list(QUESTIONS)), min_size=1, max_size=2, unique=True), st.booleans()
)
def test_parse_extracts_request_and_each_question(city_parser, questions, has_trip):
    clauses = ["from Park Street to Harvard"] * has_trip + questions
    frame = city_parser.parse_utterance(", and ".join(clauses), None)
    assert frame.requests == tuple(map(QUESTIONS.get, questions))
    expected = {"origin": "park street", "destination": "harvard"} if has_trip else {}
    assert (get_values(frame), frame.unexplained_words) == (expected, ())


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        ("when's the next 15 at Belmont and 34th", "departures",
         {"origin": "belmont and 34th", "route": "15"}),
        ("next Braintree train at Park Street", "departures",
         {"origin": "park street", "toward": "braintree"}),
        ("when does the next 66 come to Harvard", "departures",
         {"origin": "harvard", "route": "66"}),
        ("what time the 66 comes to Harvard", "departures", {"origin": "harvard", "route": "66"}),
        ("when does the 15 get to Belmont and 34th", "departures",
         {"origin": "belmont and 34th", "route": "15"}),
        ("what's leaving Kenmore", "departures", {"origin": "kenmore"}),
        ("first train from Braintree tomorrow", "departures", {"origin": "braintree"}),
        ("stop number 2625", "departures", {"origin": "stop 2625"}),
        ("when is the next bus at Zelbrook", "departures", {"origin": "zelbrook"}),
        ("does the 1 go to Harvard", "route", {"destination": "harvard", "route": "1"}),
        ("is Boylston accessible", "accessibility", {"place": "boylston"}),
        ("is that an Ashmont train or a Braintree train", "direction", {"toward": "ashmont"}),
        ("how much is the fare for two adults", "fare", {}),
        ("does the 66 run on Thanksgiving", "service_day", {"route": "66"}),
    ],
)  # fmt: skip
def test_parse_extracts_values_of_question(city_parser, text, kind, expected):
    frame = city_parser.parse_utterance(text, None)
    assert (frame.requests, get_values(frame), frame.unexplained_words) == ((kind,), expected, ())


@pytest.mark.parametrize(
    "text",
    ["when's the next one", "great, when's the next one", "when is the next bus",
     "when is the next 66 from Kenmore to Harvard", "I'm in a wheelchair", "no transfers",
     "what about Sunday", "what about the 66", "from stop 2625", "Boylston", "the other direction",
     "how do I get there"],
)  # fmt: skip
def test_parse_finds_no_question_in_request(city_parser, text):
    frame = city_parser.parse_utterance(text, None)
    assert (frame.requests, frame.kind.answer_kind, frame.unexplained_words) == ((), None, ())


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("I heard there was an accident, is service disrupted?", "alerts"),
        ("I use a walker, can I manage that one?", "accessibility"),
        ("my husband uses a mobility scooter, will he be able to board?", "accessibility"),
        ("I have a bike, how long does it take?", "duration"),
    ],
)
def test_parse_finds_question_after_statement(city_parser, text, kind):
    assert city_parser.parse_utterance(text, None).requests == (kind,)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("when is the last bus", TurnKind.DEPARTURES),
        ("I need the 66 schedule to Harvard", TurnKind.REQUEST),
        ("yes alright", TurnKind.YES_NO),
        ("okay", TurnKind.ACKNOWLEDGEMENT),
    ],
)
def test_parse_classifies_turn_without_requests(city_parser, text, kind):
    frame = city_parser.parse_utterance(text, None)
    assert (frame.kind, frame.requests) == (kind, ())


def test_parse_keeps_answer_before_question_but_no_command_in_it(city_parser):
    assert city_parser.parse_utterance("yes, and how much is it", "confirm").intents == (
        Intent.YES,
    )
    assert city_parser.parse_utterance("how long does the next one take", None).intents == ()
    assert not city_parser.parse_utterance("no thanks, how much is it", None).is_closing


def test_parse_reports_unexplained_clause_beside_question(city_parser):
    frame = city_parser.parse_utterance("to Harvard with my hamster, and how much is it", None)
    assert (frame.requests, frame.unexplained_words) == (("fare",), ("hamster",))


@pytest.mark.parametrize(
    "text", ["how long does it", "how long does it take to get to", "how much is the"]
)
def test_parse_classifies_truncated_question_as_incomplete(city_parser, text):
    assert city_parser.parse_utterance(text, None).completeness is Completeness.INCOMPLETE


def test_parse_reads_no_place_in_off_topic_question(city_parser):
    frame = city_parser.parse_utterance("what's your favorite color", "origin")
    assert (frame.kind, frame.is_off_topic, frame.origin) == (TurnKind.NONE, True, None)
