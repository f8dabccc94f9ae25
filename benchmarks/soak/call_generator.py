"""Generation of scripted calls. Synthesis is slow, so calls are assembled from cached clips."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from random import Random

import numpy as np
import soxr

from benchmarks.voices import synthesize_clip
from tests.support.scenes import NOW
from voicebot.audio.files import read_audio
from voicebot.audio.samples import (
    SAMPLE_RATE_HZ,
    Samples,
    make_silence,
    scale_to_rms,
    slice_circular,
    trim_silence,
)
from voicebot.common.errors import InputError
from voicebot.common.private_files import Json
from voicebot.common.settings import load_settings
from voicebot.recording.reader import is_same_trip
from voicebot.runtime.bot import load_bot
from voicebot.simulation.voices import HELD_OUT_VOICES, SPEECH_RMS, TUNING_VOICES
from voicebot.study.cards import TaskCard
from voicebot.study.protocol import Task

VOICES = (*TUNING_VOICES[:2], *HELD_OUT_VOICES[:2])
_PLACES = (
    "Bloomfield",
    "Carnegie Mellon",
    "Downtown",
    "East Liberty",
    "Greenfield",
    "Highland Park",
    "Homestead",
    "Lawrenceville",
    "Oakland",
    "Shadyside",
    "Squirrel Hill",
    "Wilkinsburg",
)
_TIMES = {
    "Right now.": (NOW, False),
    "Today at five thirty p.m.": (datetime(2027, 3, 2, 17, 30), False),
    "Tomorrow at noon.": (datetime(2027, 3, 3, 12), False),
    "I have to be there by six p.m.": (datetime(2027, 3, 2, 18), True),
}
_OFF_TASK_UTTERANCES = (
    "Can you repeat that please?",
    "I need some help.",
    "My sister has a green bicycle.",
)
_FOLLOW_UPS = ("The next one.", "Can you repeat that please?")
YES, GOODBYE = "Yes, that's right.", "That's all, goodbye."


@dataclass(frozen=True)
class CallScript:
    """The lines of one call and its expected trip. A | in a line is a pause between two clips."""

    voice: str
    request_lines: Sequence[str]
    closing_lines: Sequence[str]
    expected_trip: Json  # the timetable's answer to the request

    def classify_outcome(self, turns: Sequence[Json]) -> str:
        """Return "right", "wrong" or "none" for the first itinerary in `turns`."""
        trip = next((turn["itinerary"] for turn in turns if turn["itinerary"]), None)
        if trip is None:
            return "none"
        return "right" if is_same_trip(trip, self.expected_trip) else "wrong"


def count_trips(outcomes: Sequence[str]) -> dict[str, int]:
    return {"right": 0, "wrong": 0, "none": 0} | Counter(outcomes)


class CallGenerator:
    def __init__(self, noise: Path, data_dir: Path) -> None:
        self.rng = Random(0)
        self.ambient_clips = [read_audio(path) for path in sorted(noise.glob("ambient/*"))]
        self.cough_clips = [
            trim_silence(read_audio(path)) for path in sorted(noise.glob("events/cough*"))
        ]
        if not (self.ambient_clips and self.cough_clips):
            raise SystemExit(f"{noise} needs sounds in ambient/ and events/cough*.")
        self._bot = load_bot(load_settings(overrides={"data_dir": data_dir}))

    def generate_script(self) -> CallScript:
        rng = self.rng
        (origin, destination), time = rng.sample(_PLACES, 2), rng.choice(list(_TIMES))
        travel_time, arrive_by = _TIMES[time]
        task = Task(
            now=NOW, origin=origin, destination=destination, time=travel_time, arrive_by=arrive_by
        )
        try:
            trip = TaskCard.from_task(task, self._bot).trip.to_json()
        except InputError:
            return self.generate_script()
        start, end = f"I'm leaving from {origin},", f"Going to {destination}."
        request = rng.choice(
            [
                [start, end, time],
                [f"{start}|{end}", time],
                [end, start, time],
                [rng.choice(_OFF_TASK_UTTERANCES), start, end, time],
                [f"Going to {rng.choice(_PLACES)}.", "Let's start over.", start, end, time],
            ]
        )
        closing_lines = [*rng.sample(_FOLLOW_UPS, rng.random() < 0.3), GOODBYE]
        return CallScript(rng.choice(VOICES), request, closing_lines, trip)

    def synthesize_line(self, line: str, voice: str) -> Samples:
        """Return `line` in `voice`, with a random speed, pitch and level."""
        clip = synthesize_clip(line, voice, pause_ms=self.rng.randrange(50, 400))
        clip = soxr.resample(clip, SAMPLE_RATE_HZ, SAMPLE_RATE_HZ * self.rng.uniform(0.94, 1.06))
        return scale_to_rms(clip, SPEECH_RMS * self.rng.uniform(0.8, 1.6))

    def sample_background_noise(self) -> Samples:
        """Return a random ambient noise clip, 15 to 30 dB below the speech level."""
        level = SPEECH_RMS * 10 ** (-self.rng.uniform(15, 30) / 20)
        return scale_to_rms(self.rng.choice(self.ambient_clips), level)

    def mix_with_noise(self, clip: Samples, background: Samples, after_ms: int = 300) -> Samples:
        padded = np.concatenate([make_silence(300), clip, make_silence(after_ms)])
        start = self.rng.randrange(len(background))
        return (padded + slice_circular(background, start, len(padded))).clip(-1, 1)
