import pytest


@pytest.mark.parametrize(
    ("expected_slot", "text", "route"),
    [
        *(("route", text, "61C") for text in ["61c", "61 C", "Sixty-one sea.", "six one c"]),
        ("route", "61C not 61A", "61C"),
        ("route", "fifty one c I mean seventy one be", "71B"),
        ("route", "eighty two eight two", "82"),
        ("route", "p seventy six", "P76"),
        ("route", "p one p one", "P1"),
        ("route", "ninety two nine two", "92"),
        ("route", "sixty eight p", "P68"),
        ("route", "why forty six", "Y46"),
        ("route", "two twenty", "220"),
        ("route", "one", "1"),
        ("route", "red", "RED"),
        ("route", "I'm not sure", "any"),
        ("route", "whichever comes first", "any"),
        ("origin", "any bus will do", "any"),
        ("origin", "fifty four", "54"),
        ("time", "the 28X at five", "28X"),
        (None, "the red line", "RED"),
        (None, "the blue line", "Blue Line"),
        (None, "from Oakland to downtown on the one", "1"),
        ("confirm", "no, five four", "54"),
        (None, "when is the next 2", "2"),
        (None, "the one at five", None),
        (None, "the 1C", "1C"),
        (None, "at two twenty", None),
        ("origin", "I'm not sure", None),
        ("origin", "54 Craig Street", None),
        ("destination", "route thirty", None),
    ],
)
def test_parse_extracts_route(nlu_parser, expected_slot, text, route):
    assert nlu_parser.parse_utterance(text, expected_slot).route == route


@pytest.mark.parametrize(
    ("text", "expected"), [("the next four to four", "44"), ("route one o four", "104")]
)
def test_parser_repairs_misspelled_route_number(nlu_parser, text, expected):
    assert nlu_parser.parse_utterance(text, "route").route == expected
