"""Texts for training the rescorer and benchmarking ASR, and their synthesis."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from voicebot.audio.samples import Samples, compute_rms, make_silence
from voicebot.common.errors import InputError
from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.common.tables import read_table
from voicebot.dialog.frame import ExpectedSlot
from voicebot.domains.bus.nlu.parser import NluParser
from voicebot.simulation.voices import CallerVoice
from voicebot.text.tokenizer import verbalize_number
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.names import build_name_key, strip_type_suffix
from voicebot.transit.places.place import Stop
from voicebot.transit.places.spoken_names import format_spoken_name
from voicebot.transit.route import Route

_CARRIER_PHRASES: list[tuple[ExpectedSlot, str]] = [
    ("origin", "I'm leaving from {}."), ("origin", "From {}."), ("origin", "I'm at {}."),
    ("origin", "When is the next bus from {}?"), ("origin", "Leaving from {}, please."),
    ("destination", "I want to go to {}."), ("destination", "To {}."),
    ("destination", "I need to get to {} by five."), ("confirm", "No, I said {}."),
    ("destination", "I'm going to {} tomorrow morning."),
]  # fmt: skip
_OUT_OF_FEED_PLACES = (
    "Altoona", "Beaver Falls", "Blawnox", "Boston", "Brooklyn", "Butler", "Canonsburg", "Cheswick",
    "Chicago", "Churchill", "Cleveland", "Cranberry", "Crescent Hills", "Delmont", "Denver",
    "Donora", "Dravosburg", "Erie", "Export", "Fox Chapel", "Franklin Park", "Gibsonia", "Glenshaw",
    "Greensburg", "Harmony", "Harrisburg", "Heidelberg", "Imperial", "Ingram", "Irwin", "Jeannette",
    "Johnstown", "Kittanning", "Latrobe", "Leetsdale", "Ligonier", "Manhattan", "Meadville",
    "Monaca", "Morgantown", "Murrysville", "New Castle", "Oakdale", "Overbrook", "Philadelphia",
    "Portland", "Rochester", "Rosslyn Farms", "Saxonburg", "Scranton", "Seattle", "Slippery Rock",
    "Somerset", "Springdale", "Steubenville", "Thornburg", "Toronto", "Uniontown", "Wexford",
    "Wheeling", "Youngstown", "Zelienople",
)  # fmt: skip
_YES_NO_ANSWERS = "Yes.|No.|Yes.|No.|Yeah.|Nope.|Yes, please.|No, thanks.|That's right.|Correct."
_COMMANDS = (
    "Help.|Repeat.|Start over.|Go back.|The next one.|The one before.|Goodbye.|Thank you.|"
    "Can you repeat that please?|When is the next bus?|I don't know.|Operator.|Next bus."
)
_FRAGMENTS = "I'm leaving from|I want to go to the|From|Um,|Uh,|I need to get to, uh,|Tomorrow at"
_OUT_OF_DOMAIN_UTTERANCES = (
    "What's the weather like?|Hold on a second.|My name is Susan.|Get down from there.|"
    "Do you sell tickets?|It's cold today.|Where are my keys?|Pizza.|Sorry.|Wait.|Nice.|Maybe."
)

Feed = Literal["demo", "city"]
CaseGroup = Literal["name", "lacking", "answer"]


@dataclass(frozen=True)
class RecognitionCase:
    feed: Feed
    group: CaseGroup
    expected_slot: ExpectedSlot
    text: str
    stop_id: str = ""  # of the target place


def _embed_in_carrier_phrase(
    name: str, is_bare: bool, rng: random.Random
) -> tuple[ExpectedSlot, str]:
    expected_slot, carrier = ("origin", "{}.") if is_bare else rng.choice(_CARRIER_PHRASES)
    return expected_slot, carrier.format(name)


def _sample_spoken_form(name: str, rng: random.Random) -> str:
    """Return `name` as spoken, with half of the intersections shortened ("Forbes and Murray")."""
    spoken = format_spoken_name(name).partition(",")[0]
    streets = spoken.replace(" opposite ", " at ").split(" at ")
    if len(streets) != 2 or "number" in spoken or rng.random() < 0.5:
        return spoken
    return " and ".join(map(_remove_street_type, streets))


def _remove_street_type(street: str) -> str:
    key = build_name_key(street)
    return street.rpartition(" ")[0] if strip_type_suffix(key) != key else street


def _read_stops(directory: Path) -> list[tuple[str, str]]:
    rows = read_table(directory / "stops.txt", ["stop_id", "stop_name"])
    return [(row["stop_id"], row["stop_name"]) for row in rows]


def _generate_answers(rng: random.Random) -> Iterator[tuple[ExpectedSlot, str]]:
    hour = verbalize_number(str(rng.randint(1, 12)))
    minute = rng.choice([10, 15, 20, 30, 40, 45, 50])
    clock = f"{hour} {verbalize_number(str(minute))}"
    times = [f"{clock}.", f"At {clock} p.m.", f"{hour} a.m.", f"{hour} o'clock.", f"{hour}."]
    times += ["Now.", "Noon.", f"Tomorrow at {hour} p.m.", f"Arrive by {clock}.", "Right now."]
    route = rng.choice(["sixty one", "seventy one"]) + " " + rng.choice(["A", "B", "C", "D"])
    routes = [route, route, f"The {route}", "twenty eight X", "P one", "fifty four", "sixty one"]
    yield from (("time", text) for text in rng.sample(times, 2))
    yield "route", rng.choice(routes) + "."
    yield from (("confirm", text) for text in rng.sample(_YES_NO_ANSWERS.split("|"), 2))
    for texts in (_COMMANDS, _COMMANDS, _FRAGMENTS, _OUT_OF_DOMAIN_UTTERANCES):
        yield rng.choice(["origin", "time", "confirm", None]), rng.choice(texts.split("|"))


def generate_cases(city_directory: Path, seed: int, city_stop_count: int) -> list[RecognitionCase]:
    """Return cases for demo stops, sampled city stops, out-of-feed places and other answers.

    Every demo stop occurs twice: alone, and in a carrier phrase.
    """
    rng = random.Random(seed)
    demo_stops, city_stops = _read_stops(ASSETS_DIRECTORY / "demo"), _read_stops(city_directory)
    intersections = [name.split(" AT ") for _, name in city_stops if name.count(" AT ") == 1]
    if len(city_stops) < city_stop_count or not intersections:
        raise InputError(
            f"{city_directory / 'stops.txt'} has {len(city_stops)} stops. Use a feed with at "
            f'least {city_stop_count}, including intersections named "X AT Y".'
        )
    cases = []
    for index, (stop_id, name) in enumerate(2 * demo_stops):
        utterance = _embed_in_carrier_phrase(
            _sample_spoken_form(name, rng), index < len(demo_stops), rng
        )
        cases.append(RecognitionCase("demo", "name", *utterance, stop_id))
    for index, (stop_id, name) in enumerate(rng.sample(city_stops, city_stop_count)):
        utterance = _embed_in_carrier_phrase(_sample_spoken_form(name, rng), index % 2 == 0, rng)
        cases.append(RecognitionCase("city", "name", *utterance, stop_id))

    for index in range(city_stop_count // 2):
        intersection = _sample_spoken_form(
            f"{rng.choice(intersections)[0]} AT {rng.choice(intersections)[1]}", rng
        )
        name = rng.choice(_OUT_OF_FEED_PLACES) if index % 8 < 4 else intersection
        utterance = _embed_in_carrier_phrase(name, index % 4 < 2, rng)
        cases.append(RecognitionCase("city" if index % 2 else "demo", "lacking", *utterance))
    answers = (
        utterance for _ in range(city_stop_count * 7 // 80) for utterance in _generate_answers(rng)
    )
    return cases + [RecognitionCase("demo", "answer", *utterance) for utterance in answers]


def synthesize_texts(
    texts: Sequence[str], voice_names: Sequence[str], cache_directory: Path
) -> Iterator[Samples]:
    """Yield a separately synthesized clip for each text, using the voices in round-robin order."""
    voices = [CallerVoice(name, cache_directory) for name in voice_names]
    for index, text in enumerate(texts):
        yield voices[index % len(voices)].load_or_synthesize_clip(text, index)


def build_nlu_parsers(city_directory: Path) -> dict[str, NluParser]:
    """Return parsers for the demo feed and for the stops and routes in `city_directory`."""

    def build_parser(directory: Path, places_path: Path | None) -> NluParser:
        columns = ["stop_id", "stop_name", "stop_lat", "stop_lon"]
        stops = [
            Stop(
                row["stop_id"],
                row["stop_name"],
                row.parse_float("stop_lat", -90, 90),
                row.parse_float("stop_lon", -180, 180),
            )
            for row in read_table(directory / "stops.txt", columns)
        ]
        routes = read_table(directory / "routes.txt", ["route_short_name"])
        return NluParser(
            Gazetteer(stops, places_path),
            [Route(row["route_short_name"], row["route_short_name"]) for row in routes],
        )

    return {
        "demo": build_parser(ASSETS_DIRECTORY / "demo", ASSETS_DIRECTORY / "demo/places.csv"),
        "city": build_parser(city_directory, None),
    }


def add_capture_padding(speech: Samples) -> Samples:
    """Pad `speech` with the live pipeline's pre-roll and its pause detection delay."""
    return np.concatenate([make_silence(300), speech, make_silence(40)])


def mix_with_noise(
    speech: Samples, noise: Samples, snr_db: float, rng: np.random.Generator
) -> Samples:
    padded = add_capture_padding(speech)
    start = rng.integers(len(noise) - len(padded))
    noise_segment = noise[start : start + len(padded)]
    return padded + noise_segment * (
        compute_rms(speech) / compute_rms(noise_segment) / 10 ** (snr_db / 20)
    )
