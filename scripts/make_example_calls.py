"""Synthesize assets/calls and tests/clips: python -m scripts.make_example_calls"""

from pathlib import Path

import numpy as np
import soundfile

from benchmarks.voices import synthesize_clip
from voicebot.audio.samples import SAMPLE_RATE_HZ, Samples, make_silence
from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.simulation.voices import HELD_OUT_VOICES, TUNING_VOICES

CALLS = {
    "next-bus": (
        "en_US-ljspeech-medium",
        ["When is the next bus from Squirrel Hill to downtown?", "The next one.", "Goodbye."],
    ),
    "airport": (
        "en_US-john-medium",
        ["I'm leaving from | Oakland.", "To the airport.", "Tomorrow at five p.m.", "Thank you."],
    ),
    "correction": (
        "en_US-norman-medium",
        ["From Homestead.", "No, I said Homewood.", "East Liberty.", "Arrive by noon tomorrow."],
    ),
}


# Piper's output is not deterministic, so the tests use stored clips.
_LJSPEECH, _JOHN, _NORMAN = TUNING_VOICES
_QUESTION = "When is the next bus from Squirrel Hill to downtown?"
TEST_CLIPS = {
    "question-1": (_JOHN, _QUESTION),
    "question-2": (_NORMAN, _QUESTION),
    "question-3": (HELD_OUT_VOICES[1], _QUESTION),
    "oakland": (_LJSPEECH, "I'm leaving from Oakland."),
    "to-downtown": (_LJSPEECH, "To downtown."),
    "leaving-from": (_LJSPEECH, "I'm leaving from"),
    "east-liberty": (_LJSPEECH, "East Liberty."),
    "sixty-one": (_LJSPEECH, "The sixty one"),
    "c": (_LJSPEECH, "C."),
    "yes": (_JOHN, "Yes."),
    "okay": (_LJSPEECH, "Okay."),
    "start-over": (_LJSPEECH, "Start over."),
    "goodbye": (_JOHN, "Thanks, goodbye."),
}


def main() -> None:
    for name, (voice, lines) in CALLS.items():
        for number, line in enumerate(lines, 1):
            samples = np.concatenate(
                [make_silence(200), synthesize_clip(line, voice), make_silence(200)]
            )
            _save_audio(ASSETS_DIRECTORY / "calls" / name / f"{number}.wav", samples)
    for name, (voice, line) in TEST_CLIPS.items():
        path = ASSETS_DIRECTORY.parent / "tests" / "clips" / f"{name}.flac"
        _save_audio(path, synthesize_clip(line, voice))


def _save_audio(path: Path, samples: Samples) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, SAMPLE_RATE_HZ)


if __name__ == "__main__":
    main()
