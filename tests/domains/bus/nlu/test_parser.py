from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voicebot.dialog.frame import Completeness
from voicebot.dialog.nlu.time_resolution import resolve_time


@pytest.mark.parametrize(
    ("expected_slot", "text", "intents"),
    [
        *(("confirm", text, "yes") for text in ["Yes.", "yeah that's right", "sure"]),
        ("confirm", "that works", "yes backchannel"),
        *(("confirm", text, "no") for text in ["nope", "that's not right", "I don't think so"]),
        ("confirm", "yes, no", "no"),
        ("confirm", "not exactly", "no"),
        ("confirm", "are you sure", ""),
        (None, "don't hang up", ""),
        ("time", "Bye 8:30.", "inform"),
        ("confirm", "yes but at six", "yes inform"),
        ("confirm", "Mm-hmm.", "yes backchannel"),
        (None, "okay", "backchannel"),
        (None, "no thanks, that's all", "no thanks goodbye"),
        (None, "can you say that again", "repeat"),
        (None, "go back", "go_back"),
        (None, "start a new query", "start_over"),
        (None, "the next one", "next"),
        (None, "is there an earlier bus", "previous"),
        (None, "and the way back", "return_trip"),
        (None, "what can I say", "help"),
        (None, "let me talk to a person", "operator"),
        (None, "hi, I need a bus", "hello ask_bus"),
        ("origin", "no idea", "dont_know"),
        ("time", "the next bus", "inform"),
    ],
)
def test_parse_extracts_intents(nlu_parser, expected_slot, text, intents):
    assert nlu_parser.parse_utterance(text, expected_slot).intents == tuple(intents.split())


@pytest.mark.parametrize(
    ("text", "choice"),
    [("the second one", 1), ("first", 0), ("number three", 2), ("the last one", -1)],
)
def test_parse_extracts_choice_index(nlu_parser, text, choice):
    frame = nlu_parser.parse_utterance(text, "origin")
    assert (frame.choice_index, frame.origin, frame.route, frame.time) == (choice, None, None, None)


COMPLETENESS = {
    Completeness.INCOMPLETE: [
        "from", "I'm leaving.", "I want to go to the", "I need to get to, uh", "Forbes and", "um",
        "tomorrow at", "I'd like", "when is the next", "no I said", "quarter past", "in twenty",
        "I want to go too.", "Forbes End.", "from Oakland two", "yes and", "can you tell me",
    ],
    Completeness.AMBIGUOUS: [
        "sixty one", "sixty", "twenty eight", "P", "five", "at five", "five thirty", "tomorrow",
        "Forbes", "Monroeville", "South Side", "East", "no", "hello", "from Oakland", "",
        "when is the next bus from Oakland", "when is the next bus", "what's the weather like",
    ],
    Completeness.COMPLETE: [
        "Downtown.", "yes", "yes it is", "now", "start over", "the next one", "to East Liberty",
        "at five thirty p.m.", "17:30", "from Oakland to the airport", "I'm leaving from Oakland",
        "sixty one a", "fifty four", "Forbes and Murray", "West End", "in twenty minutes",
        "no p.m.",
    ],
}  # fmt: skip


@pytest.mark.parametrize(
    ("text", "expected"), [(text, kind) for kind, texts in COMPLETENESS.items() for text in texts]
)
def test_parse_classifies_completeness(nlu_parser, text, expected):
    assert nlu_parser.parse_utterance(text, None).completeness == expected


FUZZ_WORDS = (
    "from to two not no the a at and in um I mean between oakland forbes murray end five thirty "
    "oh twelve hundred 0 00 24 530 99999 5th p m c hour half past quarter minutes tonight next "
    "last one bus route march 31st noon street < > <name> <yes> ٣ ² é ' red line number of"
)


@pytest.mark.slow
@settings(max_examples=4 * settings().max_examples)
@given(
    st.lists(st.sampled_from(FUZZ_WORDS.split()), max_size=9).map(" ".join) | st.text(max_size=30),
    st.sampled_from(["origin", "destination", "time", "route", "confirm", None]),
)
def test_parse_returns_valid_frame_for_any_text(nlu_parser, text, expected_slot):
    frame = nlu_parser.parse_utterance(text, expected_slot)
    assert frame == nlu_parser.parse_utterance(f" {text}. ", expected_slot)
    for mention in filter(None, (frame.origin, frame.destination, frame.place, frame.denied)):
        assert sum(match.match_score for match in mention.matches) <= 1.000001
    if frame.time:
        assert frame.time.hour in (None, *range(1, 13))
        assert resolve_time(frame.time, datetime(2027, 3, 2, 12)) >= datetime(2027, 3, 2)


def test_parse_truncates_start_of_long_text(nlu_parser):
    frame = nlu_parser.parse_utterance("9" * 10_000 + " well" * 10_000 + " to Oakland", None)
    assert frame.destination.text == "oakland"


@pytest.mark.parametrize(
    ("transcript", "reference"),
    [
        ("I want to go to thee.", "I want to go to the"),
        ("Tomorrow it.", "Tomorrow at"),
        ("Arrived by five to morrow", "Arrive by five tomorrow"),
        ("At nine, four to five.", "At nine forty-five."),
        ("No, I set a ten.", "No, I said at ten."),
        ("From a Highland Park.", "From Highland Park."),
        ("Take me downtown.", "To downtown."),
        ("In four to five minutes.", "In forty-five minutes."),
        ("I met Oakland.", "I'm at Oakland."),
    ],
)
def test_parse_corrects_common_asr_errors(nlu_parser, transcript, reference):
    expected = nlu_parser.parse_utterance(reference, "origin")
    assert nlu_parser.parse_utterance(transcript, "origin") == expected
