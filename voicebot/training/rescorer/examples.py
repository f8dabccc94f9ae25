"""Audio examples for training the rescorer. All noise is generated."""

import io
import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.random import Generator

from voicebot.audio.files import read_audio
from voicebot.audio.samples import SAMPLE_RATE_HZ, Samples, trim_silence
from voicebot.common.tables import read_table
from voicebot.dialog.frame import ExpectedSlot
from voicebot.simulation.voices import TUNING_VOICES
from voicebot.training.datasets.espeak import run_espeak
from voicebot.training.rescorer.cases import (
    Feed,
    RecognitionCase,
    add_capture_padding,
    generate_cases,
    mix_with_noise,
    synthesize_texts,
)

_CITY_STOP_COUNT = 400
_EXPECTED_SLOTS: tuple[ExpectedSlot, ...] = (
    "origin",
    "destination",
    "time",
    "confirm",
    "confirm",
    None,
)
_SHORT_UTTERANCES = ["Yes.", "No."] * 6
_SHORT_UTTERANCES += ["Yeah.", "Help.", "Repeat.", "Um.", "Okay.", "Nope.", "Hello."]
_TRUNCATED_UTTERANCES = (
    "Forbes and", "From Fifth and", "Penn Avenue at", "Forbes", "Murray", "Liberty", "Mm-hmm.",
    "Uh-huh.", "Hmm.", "Okay.", "sixty one", "seventy one", "twenty eight", "five", "ten",
    "From Squirrel Hill to", "When is the next bus from", "From Oakland to the airport.",
    "From Homewood to McKeesport at six.", "Bloomfield to Shadyside.",
    "When is the next bus from East Liberty to downtown?", "I need to go from Carrick to Etna.",
)  # fmt: skip


def _generate_colored_noise(length: int, rng: Generator, center_hz: float = 0) -> Samples:
    """Return unit-variance noise with a resonance at `center_hz`, or low-pass noise for 0."""
    frequencies_hz = np.fft.rfftfreq(length, 1 / SAMPLE_RATE_HZ)
    width = center_hz * rng.uniform(0.05, 1) if center_hz else rng.uniform(50, 400)
    shape = (1 + np.abs(frequencies_hz - center_hz) / width) ** -rng.uniform(0.6, 1.5)
    noise = np.fft.irfft(np.fft.rfft(rng.normal(size=length)) * shape, length)
    return np.asarray(noise / noise.std(), np.float32)


def _generate_noise_bursts(rng: Generator) -> Samples:
    """Return exponentially decaying noise bursts, resembling knocks, clicks or coughs."""
    samples = np.zeros(round(rng.uniform(0.3, 1.2) * SAMPLE_RATE_HZ), np.float32)
    decay, center_hz = np.exp(rng.uniform(np.log([0.005, 100]), np.log([0.3, 4000])))
    for start in [0, *rng.integers(len(samples) - 1000, size=rng.integers(5))]:
        seconds = np.arange(len(samples) - start) / SAMPLE_RATE_HZ
        modulation = 1 + rng.integers(2) * np.sin(2 * np.pi * rng.uniform(80, 300) * seconds) ** 9
        samples[start:] += (
            _generate_colored_noise(len(seconds), rng, center_hz)
            * np.exp(-seconds / decay)
            * modulation
        )
    return samples


def _generate_modulated_tone(rng: Generator) -> Samples:
    """Return a frequency-modulated harmonic tone, resembling a siren, a horn or a cry."""
    seconds = np.arange(round(rng.uniform(0.3, 1.5) * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ
    frequencies_hz = rng.uniform(200, 900) * (1 + 0.2 * np.sin(rng.uniform(0, 15) * seconds))
    phase = 2 * np.pi * np.cumsum(frequencies_hz) / SAMPLE_RATE_HZ
    tone = sum(rng.random() ** 2 / n * np.sin(n * phase) for n in range(1, 8))
    return np.asarray(tone * np.abs(np.sin(rng.uniform(2, 20) * seconds)), np.float32)


def _augment_audio(speech: Samples, rng: Generator, noise_probability: float) -> Samples:
    """Return `speech` with speed perturbation, and random reverberation, padding and noise."""
    speech = soxr.resample(speech, SAMPLE_RATE_HZ * rng.uniform(0.9, 1.12), SAMPLE_RATE_HZ)
    if rng.random() < 0.2:
        impulse_response = (
            rng.normal(size=3000) * np.exp(-np.arange(3000) / rng.uniform(200, 700)) * 0.05
        )
        speech = speech + np.convolve(speech, impulse_response.astype(np.float32))[: len(speech)]
    if rng.random() < 0.5:  # simulates late endpointing
        speech = np.pad(speech, rng.integers([3 * SAMPLE_RATE_HZ // 10, 6 * SAMPLE_RATE_HZ // 10]))
    if rng.random() >= noise_probability:
        return add_capture_padding(speech)
    noise = _generate_colored_noise(len(speech) + SAMPLE_RATE_HZ, rng)
    return mix_with_noise(speech, noise, rng.uniform(3, 22), rng)


def _synthesize_with_espeak(text: str, rng: Generator) -> Samples:
    voice = f"en-us+{rng.choice(['m1', 'm2', 'm3', 'm7', 'f1', 'f2', 'f4', 'klatt', 'klatt2'])}"
    options = ["-v", voice, "-s", str(rng.integers(110, 190)), "-p", str(rng.integers(25, 75))]
    wav = run_espeak("--stdout", *options, text)
    samples, sample_rate_hz = soundfile.read(io.BytesIO(wav), dtype="float32")
    return trim_silence(soxr.resample(samples, sample_rate_hz, SAMPLE_RATE_HZ))


def generate_training_examples(
    city_directory: Path, calls_directory: Path, cache_directory: Path, limit: int | None = None
) -> Iterator[tuple[RecognitionCase, Samples]]:
    """Yield cases with their audio, from four sources: Piper, eSpeak, real calls and noise.

    `limit` caps the case count of each source. A case with empty text contains no speech.
    """
    rng, choose = np.random.default_rng(0), random.Random(0).choice
    call_rows = read_table(calls_directory / "manifest.csv", ["file", "text"])
    cases = generate_cases(city_directory, 0, _CITY_STOP_COUNT)
    cases += [
        RecognitionCase(choose(["demo", "city"]), "answer", "origin", text)
        for text in _TRUNCATED_UTTERANCES * 4
    ]
    clips = synthesize_texts([case.text for case in cases], sorted(TUNING_VOICES), cache_directory)
    for case, speech in islice(zip(cases, clips, strict=True), limit):
        yield case, _augment_audio(speech, rng, noise_probability=0.3)
        if case.feed == "demo" and len(speech) < SAMPLE_RATE_HZ:
            yield case, _augment_audio(speech, rng, noise_probability=1)

    for text in islice(_SHORT_UTTERANCES * 10, limit):
        case = RecognitionCase("demo", "answer", "confirm", text)
        yield case, _augment_audio(_synthesize_with_espeak(text, rng), rng, noise_probability=0.7)

    for row in islice(call_rows, limit):
        speech = read_audio(calls_directory / row["file"])
        if "[" not in row["text"] and len(speech) < 3 * SAMPLE_RATE_HZ:
            feed: Feed = choose(["demo", "city"])
            yield RecognitionCase(feed, "answer", choose(_EXPECTED_SLOTS), row["text"]), speech

    noise_generators = [_generate_noise_bursts] * 3 + [_generate_modulated_tone]
    for generate_noise in islice(noise_generators * 65, limit):
        feed = choose(["demo", "demo", "city"])
        case = RecognitionCase(feed, "answer", choose(_EXPECTED_SLOTS), "")
        yield case, _augment_audio(generate_noise(rng), rng, noise_probability=0.6)
