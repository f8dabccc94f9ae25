"""Measure the recognizer's accuracy and speed on held-out voices.

python -m benchmarks.recognition names CITY CLIPS
python -m benchmarks.recognition words WORDS NOISE CITY
python -m benchmarks.recognition speed CITY CLIPS

CITY holds a city's stops.txt and routes.txt, and CLIPS caches the synthesized speech. WORDS and
NOISE hold recordings, listed in a manifest.csv.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil
import typer

from voicebot.asr.moonshine.recognizer import MoonshineRecognitionModel
from voicebot.asr.recognition import Expectation, Recognition, Recognizer, Status
from voicebot.audio.files import read_audio
from voicebot.audio.samples import SAMPLE_RATE_HZ, SAMPLES_PER_FRAME, Samples
from voicebot.common.tables import read_table
from voicebot.dialog.frame import ExpectedSlot, Intent
from voicebot.domains.bus.biasing import build_biasing_context
from voicebot.domains.bus.nlu.parser import NluParser
from voicebot.simulation.voices import HELD_OUT_VOICES, TUNING_VOICES
from voicebot.training.rescorer.cases import (
    RecognitionCase,
    add_capture_padding,
    build_nlu_parsers,
    generate_cases,
    mix_with_noise,
    synthesize_texts,
)
from voicebot.transit.places.place import Place

AUTO_ACCEPT_CONFIDENCE = 0.8  # the minimum for accepting a value without confirmation
_TIMED_UTTERANCES: list[tuple[ExpectedSlot, str]] = [
    ("origin", "I'm leaving from Oakland."), ("destination", "Downtown."), ("confirm", "Yes."),
    ("time", "At five thirty p.m."), (None, "Start over."), (None, "The next one."),
    ("origin", "When is the next bus from Squirrel Hill to the airport?"), ("time", "Now."),
    ("origin", "From Forbes and Murray."), ("destination", "To East Liberty."),
]  # fmt: skip
_LONG_UTTERANCE = (
    "I'm leaving from Oakland, and I need to get to the airport by five thirty tomorrow, "
    "because my sister is flying in and I promised that I would be there to meet her. "
)

app = typer.Typer()


def _recognize_audio(recognizer: Recognizer, context: Expectation, samples: Samples) -> Recognition:
    recognizer.begin(context)
    recognizer.hear(samples)
    return recognizer.result()


def _rank_places(
    result: Recognition, parser: NluParser, expected_slot: ExpectedSlot
) -> list[tuple[Place, float]]:
    """Return the mentioned places by descending weight, computed as in the belief tracker."""
    weights: defaultdict[Place, float] = defaultdict(float)
    for hypothesis in result.hypotheses if result.status is Status.SUCCESS else ():
        frame = parser.parse_utterance(hypothesis.text, expected_slot)
        mention = frame.place or getattr(frame, expected_slot or "", None)
        mention = mention or frame.origin or frame.destination
        for match in mention.matches if mention else ():
            weights[match.place] += hypothesis.probability * match.match_score
    return sorted(weights.items(), key=lambda entry: -entry[1])


def _score_case(case: RecognitionCase, result: Recognition, parser: NluParser) -> dict[str, bool]:
    places = _rank_places(result, parser, case.expected_slot)
    is_accepted = bool(places) and places[0][1] >= AUTO_ACCEPT_CONFIDENCE
    reference_places = _rank_places(
        Recognition(case.text, 1, Status.SUCCESS), parser, case.expected_slot
    )
    if case.group == "lacking":  # Some generated names do exist in the feed.
        return (
            {}
            if sum(weight for _, weight in reference_places) > 0.99
            else {"taken unasked": is_accepted}
        )
    is_correct = [case.stop_id in place.stop_ids for place, _ in places[:3]]
    return {
        "right": any(is_correct[:1]),
        "top three": any(is_correct),
        "right unasked": is_accepted and is_correct[0],
        "wrong unasked": is_accepted and not is_correct[0],
        "right if typed": any(case.stop_id in place.stop_ids for place, _ in reference_places[:1]),
    }


def _print_rates(title: str, scores: list[dict[str, bool]]) -> None:
    scores = list(filter(None, scores))
    rates = (f"{key} {np.mean([score[key] for score in scores]):.1%}" for key in scores[0])
    print(f"{title} ({len(scores)}): {', '.join(rates)}")


@app.command("names")
def evaluate_names(city: Path, clips: Path, misses: bool = False) -> None:
    recognizer, parsers = MoonshineRecognitionModel().create_stream(), build_nlu_parsers(city)
    cases = generate_cases(city, seed=1, city_stop_count=240)
    scores: defaultdict[str, list[dict[str, bool]]] = defaultdict(list)
    outcomes = []
    waveforms = synthesize_texts([case.text for case in cases], HELD_OUT_VOICES, clips)
    for index, (case, speech) in enumerate(zip(cases, waveforms, strict=True)):
        context = build_biasing_context(parsers[case.feed], case.expected_slot)
        result = _recognize_audio(recognizer, context, add_capture_padding(speech))
        is_correct = context.meaning(result.text) == context.meaning(case.text)
        outcomes.append((result.confidence, is_correct))
        score = {"right": is_correct}
        if case.group != "answer":
            score = _score_case(case, result, parsers[case.feed])
        scores[f"{case.feed} {case.group}"].append(score)
        if case.group == "name":
            scores[f"{case.feed} name, {HELD_OUT_VOICES[index % 3]}"].append(score)
        if misses and (not score.get("right", True) or score.get("taken unasked")):
            print(f"{case.feed}: {case.text} | {result.text} {result.confidence:.2f}")
    for title in sorted(scores):
        _print_rates(title, scores[title])
    confidences, is_correct_array = np.array(outcomes).T
    bands = np.digitize(confidences, [0.2, 0.5, AUTO_ACCEPT_CONFIDENCE, 0.95])
    for in_band in (bands == band for band in np.unique(bands)):
        mean, accuracy = confidences[in_band].mean(), is_correct_array[in_band].mean()
        print(f"confidence {mean:.2f} ({in_band.sum()}): meaning right {accuracy:.1%}")


def _select_probable_intents(
    result: Recognition, parser: NluParser, expected_slot: ExpectedSlot
) -> set[str]:
    weights: defaultdict[str, float] = defaultdict(float)
    for hypothesis in result.hypotheses if result.status is Status.SUCCESS else ():
        for intent in parser.parse_utterance(hypothesis.text, expected_slot).intents:
            weights[intent] += hypothesis.probability
    return {intent for intent, weight in weights.items() if weight >= 0.5}


def _read_manifest_column(directory: Path, column: str) -> Iterator[tuple[str, Path]]:
    rows = read_table(directory / "manifest.csv", ["file", column])
    return ((row[column], directory / row["file"]) for row in rows)


@app.command("words")
def evaluate_words(words: Path, noise: Path, city: Path) -> None:
    recognizer = MoonshineRecognitionModel().create_stream()
    parser = build_nlu_parsers(city)["demo"]
    street_noises = [
        read_audio(path) for kind, path in _read_manifest_column(noise, "kind") if kind == "street"
    ]
    rng, yes_no_intents = np.random.default_rng(0), {Intent.YES, Intent.NO}
    scores = defaultdict(list)
    rows = [
        (text, path)
        for text, path in _read_manifest_column(words, "text")
        if text in yes_no_intents
    ]
    for index, (text, path) in enumerate(rows):
        # The clips contain silence, which lowers the speech level that the SNR refers to.
        speech = read_audio(path)
        noisy = mix_with_noise(speech, street_noises[index % len(street_noises)], 10, rng)
        for title, samples in (
            ("quiet", add_capture_padding(speech)),
            ("street noise at 10 dB", noisy),
        ):
            result = _recognize_audio(recognizer, build_biasing_context(parser, "confirm"), samples)
            intents = _select_probable_intents(result, parser, "confirm") & yes_no_intents
            scores[title].append(
                {"right": intents == {text}, "opposite": bool(intents - {Intent(text)})}
            )
    expected_slots: tuple[ExpectedSlot, ...] = ("confirm", "origin")
    kinds = Counter[str]()
    for kind, path in _read_manifest_column(noise, "kind"):
        for expected_slot in expected_slots if path.parent.name == "events" else ():
            samples = add_capture_padding(read_audio(path)[: 3 * SAMPLE_RATE_HZ])
            result = _recognize_audio(
                recognizer, build_biasing_context(parser, expected_slot), samples
            )
            is_accepted = bool(
                _select_probable_intents(result, parser, expected_slot) - {Intent.BACKCHANNEL}
            )
            kinds[kind] += is_accepted
            scores["sounds that are not speech"].append(
                {"no match": result.status is not Status.SUCCESS, "taken as an answer": is_accepted}
            )
    for title, condition_scores in scores.items():
        _print_rates(title, condition_scores)
    print("taken as an answer:", dict(+kinds))


def _measure_result_cpu_ms(recognizer: Recognizer, context: Expectation, speech: Samples) -> float:
    """Return the CPU time of the final `result` call, after `speech` was fed frame by frame."""
    samples = add_capture_padding(speech)
    recognizer.begin(context)
    for start in range(0, len(samples), SAMPLES_PER_FRAME):
        recognizer.hear(samples[start : start + SAMPLES_PER_FRAME])
    start_time = time.process_time()
    recognizer.result()
    return (time.process_time() - start_time) * 1000


@app.command("speed")
def measure_speed(city: Path, clips: Path) -> None:
    memory, start_time = psutil.Process().memory_info().rss, time.process_time()
    recognizer = MoonshineRecognitionModel().create_stream()
    memory = (psutil.Process().memory_info().rss - memory) >> 20
    print(f"loading: {time.process_time() - start_time:.2f} s, {memory} MB")
    waveforms = list(
        synthesize_texts([text for _, text in _TIMED_UTTERANCES * 3], sorted(TUNING_VOICES), clips)
    )
    long_waveform = next(synthesize_texts([_LONG_UTTERANCE * 4], sorted(TUNING_VOICES), clips))
    for feed, parser in build_nlu_parsers(city).items():
        start_time = time.process_time()
        recognizer.begin(build_biasing_context(parser, None))
        print(f"{feed}: first expectation {time.process_time() - start_time:.2f} s")
        utterances = zip(_TIMED_UTTERANCES * 3, waveforms, strict=True)
        times = [
            _measure_result_cpu_ms(recognizer, build_biasing_context(parser, expected_slot), speech)
            for (expected_slot, _), speech in utterances
        ]
        print(f"{feed}: answers, median {np.median(times):.0f} ms, slowest {max(times):.0f} ms")
        for seconds in (3, 5, 10, 30):
            elapsed_ms = _measure_result_cpu_ms(
                recognizer,
                build_biasing_context(parser, None),
                long_waveform[: seconds * SAMPLE_RATE_HZ],
            )
            print(f"{feed}: {seconds} s of speech, {elapsed_ms:.0f} ms")


if __name__ == "__main__":
    app()
