"""The test utterances of benchmarks.robustness. A | marks a hesitation.

An `UtteranceCase` is spoken after its `setup_text` is typed, and must yield `expected_slots`.
"""

import itertools
from dataclasses import dataclass, field

from benchmarks.voices import can_synthesize
from voicebot.simulation.voices import HELD_OUT_VOICES, TUNING_VOICES


@dataclass(frozen=True)
class UtteranceCase:
    text: str
    expected_slots: dict[str, str] = field(default_factory=dict)
    setup_text: str = ""


_ORIGIN_SETUP = "I'm leaving from Oakland"
_ORIGIN_DESTINATION_SETUP = "from Oakland to the airport"

HESITATION_CASES = [
    UtteranceCase("I'm leaving from | Shadyside.", {"origin": "Shadyside"}),
    UtteranceCase("From, um, | Highland Park.", {"origin": "Highland Park"}),
    UtteranceCase("Um, | East Liberty.", {"origin": "East Liberty"}),
    UtteranceCase("I'm at Forbes and | Murray.", {"origin": "Forbes Ave at Murray Ave"}),
    UtteranceCase("I'd like to leave from | Bloomfield.", {"origin": "Bloomfield"}),
    UtteranceCase(
        "From Greenfield to | downtown.", {"origin": "Greenfield", "destination": "Downtown"}
    ),
    UtteranceCase("When is the next bus from | Homestead?", {"origin": "Homestead"}),
    UtteranceCase("Let me see, | Lawrenceville.", {"origin": "Lawrenceville"}),
    UtteranceCase(
        "I want to go to | Squirrel Hill.", {"destination": "Squirrel Hill"}, _ORIGIN_SETUP
    ),
    UtteranceCase("I'm going to the | airport.", {"destination": "Airport"}, _ORIGIN_SETUP),
    UtteranceCase(
        "I need to get to, uh, | Wilkinsburg.", {"destination": "Wilkinsburg"}, _ORIGIN_SETUP
    ),
    UtteranceCase("Take me to the | Waterfront.", {"destination": "Waterfront"}, _ORIGIN_SETUP),
    UtteranceCase("No, I said | Homewood.", {"origin": "Homewood"}, _ORIGIN_SETUP),
    UtteranceCase(
        "Tomorrow at | eight a.m.", {"time": "2027-03-03T08:00"}, _ORIGIN_DESTINATION_SETUP
    ),
    UtteranceCase(
        "I have to be there by | six p.m.", {"time": "2027-03-02T18:00"}, _ORIGIN_DESTINATION_SETUP
    ),
    UtteranceCase("At about | noon.", {"time": "2027-03-02T12:00"}, _ORIGIN_DESTINATION_SETUP),
    UtteranceCase(
        "I want to leave in | twenty minutes.",
        {"time": "2027-03-02T09:20"},
        _ORIGIN_DESTINATION_SETUP,
    ),
    UtteranceCase("I'm trying to get to | Swissvale.", {"destination": "Swissvale"}, _ORIGIN_SETUP),
    UtteranceCase(
        "Can you take me to | Station Square?", {"destination": "Station Square"}, _ORIGIN_SETUP
    ),
    UtteranceCase("I'm starting from, uh, | Turtle Creek.", {"origin": "Turtle Creek"}),
    UtteranceCase(
        "I need to arrive by | ten in the morning.",
        {"time": "2027-03-02T10:00"},
        _ORIGIN_DESTINATION_SETUP,
    ),
    UtteranceCase("I'd like to take the | sixty one C.", {"route": "61C"}),
]

COMPLETE_PREFIX_CASES = [
    UtteranceCase("The sixty one | C.", {"route": "61C"}),
    UtteranceCase("Seventy one | B.", {"route": "71B"}),
    UtteranceCase("I want the twenty eight | X.", {"route": "28X"}),
    UtteranceCase("Five | thirty.", {"time": "2027-03-02T17:30"}, _ORIGIN_DESTINATION_SETUP),
    UtteranceCase("At ten | fifteen.", {"time": "2027-03-02T10:15"}, _ORIGIN_DESTINATION_SETUP),
    UtteranceCase("Eleven thirty | p.m.", {"time": "2027-03-02T23:30"}, _ORIGIN_DESTINATION_SETUP),
    UtteranceCase(
        "Tomorrow | at seven a.m.", {"time": "2027-03-03T07:00"}, _ORIGIN_DESTINATION_SETUP
    ),
    UtteranceCase("Forbes | and Murray.", {"origin": "Forbes Ave at Murray Ave"}),
    UtteranceCase("Fifth | and Craig.", {"origin": "Fifth Ave at Craig St"}),
    UtteranceCase("Monroeville | Mall.", {"destination": "Monroeville Mall"}, _ORIGIN_SETUP),
    UtteranceCase(
        "From Shadyside | to downtown.", {"origin": "Shadyside", "destination": "Downtown"}
    ),
    UtteranceCase("No | I said Homewood.", {"origin": "Homewood"}, _ORIGIN_SETUP),
]

BARGE_IN_CASES = [
    UtteranceCase("No, I'm going to Shadyside.", {"destination": "Shadyside"}),
    UtteranceCase("Start over.", {"origin": ""}),
    UtteranceCase("I want to go to East Liberty.", {"destination": "East Liberty"}),
    UtteranceCase("Tomorrow at seven a.m.", {"time": "2027-03-03T07:00"}),
    UtteranceCase("From Highland Park.", {"origin": "Highland Park"}),
    UtteranceCase("Take me downtown.", {"destination": "Downtown"}),
    UtteranceCase("Actually, leaving from Bloomfield.", {"origin": "Bloomfield"}),
]


def pair_with_voices(cases: list[UtteranceCase], held_out: bool) -> list[tuple[UtteranceCase, str]]:
    voices = HELD_OUT_VOICES if held_out else TUNING_VOICES
    return [
        (case, voice)
        for voice, case in itertools.product(voices, cases)
        if can_synthesize(case.text, voice)
    ]
