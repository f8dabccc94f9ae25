import pytest

from voicebot.dialog.frame import Intent

INTERSECTION = "Forbes Ave at Murray Ave"


def get_place_names(frame):
    slots = {slot: getattr(frame, slot) for slot in ("origin", "destination", "place", "denied")}
    return {
        slot: mention.matches[0].place.name if mention.matches else f"? {mention.text}"
        for slot, mention in slots.items()
        if mention
    }


@pytest.mark.parametrize(
    "text",
    [
        "When is the next bus from Oakland to the airport?",
        "oakland to airport",
        "airport from oakland",
        "Oakland two Airport.",
        "I'm in Oakland and I need to get to the airport",
        "to the airport, leaving Oakland at five",
        "between oakland and the airport",
        "leaving Oakland going towards the airport",
        "from homestead I mean oakland to the airport",
        "from oakland oakland to uh homewood no the airport",
        "catch the 28X at Oakland to go to the airport",
        "leaving Oakland on March 9th for the airport",
    ],
)
def test_parse_extracts_origin_and_destination(nlu_parser, text):
    assert get_place_names(nlu_parser.parse_utterance(text, None)) == {
        "origin": "Oakland",
        "destination": "Airport",
    }


@pytest.mark.parametrize(
    ("expected_slot", "text", "expected"),
    [
        ("origin", "um murray and forbes please", {"origin": INTERSECTION}),
        ("destination", "Forbes End Murray.", {"destination": INTERSECTION}),
        ("origin", "to downtown", {"destination": "Downtown"}),
        ("confirm", "no, I said Homewood", {"place": "Homewood"}),
        ("confirm", "no, from Oakland", {"origin": "Oakland"}),
        ("destination", "homewood I mean downtown", {"destination": "Downtown"}),
        ("origin", "not Homestead, Homewood", {"origin": "Homewood", "denied": "Homestead"}),
        (None, "not to Homestead, Homewood", {"destination": "Homewood", "denied": "Homestead"}),
        (None, "Homewood, not Homestead", {"place": "Homewood", "denied": "Homestead"}),
        (None, "I already told you, Oakland", {"place": "Oakland"}),
        (None, "go back to Oakland", {"destination": "Oakland"}),
        ("origin", "century three mall", {"origin": "Century III Mall"}),
        ("origin", "first avenue", {"origin": "First Avenue Station"}),
        (None, "leaving downtown to Oakland", {"origin": "Downtown", "destination": "Oakland"}),
        ("destination", "Oakland, how much is it", {"destination": "Oakland"}),
        ("origin", "west end", {"origin": "West End"}),
        ("origin", "hope and main", {"origin": "Hope St at Main St"}),
        ("origin", "twenty six oh five mount troy road", {"origin": "Mt Troy Rd at #2605"}),
        ("origin", "Love Street", {"origin": "? love street"}),
        (None, "to Cleveland", {"destination": "? cleveland"}),
        ("route", "sixty four homestead", {}),
    ],
)
def test_parse_assigns_places_to_slots(nlu_parser, expected_slot, text, expected):
    assert get_place_names(nlu_parser.parse_utterance(text, expected_slot)) == expected


@pytest.mark.parametrize(
    "text",
    ["this is useless", "I already told you", "I hope you are happy", "are you a robot", "zzzz"],
)
@pytest.mark.parametrize("expected_slot", ["origin", "confirm", None])
def test_parse_ignores_remarks(nlu_parser, text, expected_slot):
    frame = nlu_parser.parse_utterance(text, expected_slot)
    assert (frame.intents, get_place_names(frame)) == ((), {})


def test_parse_keeps_surface_form_of_place(nlu_parser):
    frame = nlu_parser.parse_utterance("Uh, from Fifth Avenue and Craig at 5:30.", None)
    assert frame.origin.text == "fifth avenue and craig"


def test_parse_distinguishes_correction_from_self_repair(nlu_parser):
    assert nlu_parser.parse_utterance("I said Homewood", "time").is_correction
    assert not nlu_parser.parse_utterance("Homewood", "origin").is_correction
    assert nlu_parser.parse_utterance("to homestead no homewood", None).intents == (Intent.INFORM,)
