"""Read access to recordings, complete or truncated."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import soundfile

from voicebot.audio.files import open_audio
from voicebot.audio.samples import Samples
from voicebot.common.errors import InputError
from voicebot.common.private_files import Json, read_document, read_json_lines
from voicebot.recording import format


class RecordedCall:
    """The directory of one recorded call. Its files are read lazily."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    @cached_property
    def header(self) -> Json:
        return self._read_document(format.HEADER_FILE)

    @cached_property
    def turns(self) -> list[Json]:
        return self._read_json_lines(format.TURNS_FILE)

    @cached_property
    def details(self) -> list[Json]:
        """The entries of details.jsonl, one per element of `turns`."""
        details = self._read_json_lines(format.DETAILS_FILE)
        if len(details) < len(self.turns):
            raise InputError(
                f"{self.directory / format.DETAILS_FILE} lacks turns: it has {len(details)}, "
                f"expected {len(self.turns)}. Restore the file."
            )
        return details[: len(self.turns)]

    @cached_property
    def events(self) -> list[Json]:
        return self._read_json_lines(format.EVENTS_FILE)

    @cached_property
    def answers(self) -> Json | None:
        """The participant's questionnaire answers, or None if there are none yet."""
        has_answers = (self.directory / format.ANSWERS_FILE).exists()
        return self._read_document(format.ANSWERS_FILE) if has_answers else None

    @property
    def exchanges(self) -> list[tuple[Json, Json]]:
        """The pairs of `turns` and `details` entries, without the greeting."""
        return [pair for pair in zip(self.turns, self.details, strict=True) if pair[0]["user"]]

    @property
    def study(self) -> Json:
        """The participant, condition and task card, or an empty dict outside a study."""
        return self.header["study"] or {}

    @property
    def qualified_participant_id(self) -> str | None:
        """The `study/participant` id that policy metadata stores, or None outside a study."""
        return f"{self.study['study']}/{self.study['participant']}" if self.study else None

    @property
    def is_truncated(self) -> bool:
        """Whether the end event is missing, as after a killed process or a full disk."""
        return not self.events or self.events[-1]["event"] != "end"

    @property
    def is_wizard_controlled(self) -> bool:
        """Whether a Wizard-of-Oz operator could select the actions."""
        return bool(self.study.get("wizard"))

    @property
    def objective_success(self) -> bool | None:
        """Whether a reply gave the task card's expected trip, or None outside a study."""
        if not self.study:
            return None
        return any(is_same_trip(turn["itinerary"], self.study["trip"]) for turn in self.turns)

    @property
    def success(self) -> bool | None:
        """The caller's success feedback, or None if absent or contrary to `objective_success`."""
        if not self.study:
            feedback = [details["was_what_was_needed"] for _, details in self.exchanges]
            return next((answer for answer in reversed(feedback) if answer is not None), None)
        is_consistent = self.answers and self.answers["found"] == self.objective_success
        return self.objective_success if is_consistent else None

    @property
    def satisfaction(self) -> int | None:
        return self.answers["satisfaction"] if self.answers else None

    def get_turns_within(self, sample_count: int) -> list[Json]:
        """Return the turns whose reply starts within `sample_count` and the logged events."""
        limit = min(sample_count, self.events[-1]["sample"] if self.events else 0)
        pairs = zip(self.turns, self._read_json_lines(format.DETAILS_FILE), strict=False)
        return [turn for turn, details in pairs if details["reply"] <= limit]

    def read_audio(self, name: str, start: int = 0, stop: int | None = None) -> Samples:
        """Return the samples from index `start` to `stop` of the audio file `name`."""
        with self.open_audio_file(name) as file:
            file.seek(min(start, file.frames))
            samples: Samples = file.read(-1 if stop is None else stop - start, "float32")
        return samples

    def read_mixed_audio(self, start: int = 0, stop: int | None = None) -> Samples:
        """Return a mono mix of the echo-cancelled input and the bot's output."""
        caller = self.read_audio(format.AEC_OUTPUT_FILE, start, stop)
        bot = self.read_audio(format.AUDIO_FILE, start, stop)[: len(caller), 1]
        return (caller[: len(bot)] + bot).clip(-1, 1)

    def open_audio_file(self, name: str) -> soundfile.SoundFile:
        return open_audio(self.directory / name)

    def _read_document(self, name: str) -> Json:
        return read_document(self.directory / name, format.VERSION, format.REQUIRED_KEYS[name])

    def _read_json_lines(self, name: str) -> list[Json]:
        return read_json_lines(self.directory / name, format.REQUIRED_KEYS[name])


def is_same_trip(first: Json | None, second: Json) -> bool:
    """Return whether both itineraries have the same routes, stops and times."""

    def extract_leg_keys(trip: Json) -> list[list[str]]:
        keys = ("route", "from_stop_id", "to_stop_id", "depart", "arrive")
        rides = [leg for leg in trip["legs"] if leg["mode"] == "ride"]
        return [[leg[key] for key in keys] for leg in rides or trip["legs"]]

    return first is not None and extract_leg_keys(first) == extract_leg_keys(second)


def scan_recordings(directory: Path) -> list[RecordedCall]:
    """Return the recordings under `directory` at any depth, sorted by path."""
    paths = [Path(root) for root, _, files in os.walk(directory) if format.HEADER_FILE in files]
    return [RecordedCall(path) for path in sorted(paths)]


def find_recordings(paths: Iterable[Path]) -> list[RecordedCall]:
    calls = []
    for path in paths:
        if not (recordings := scan_recordings(path)):
            raise InputError(f"{path} holds no recorded call. Make one with `talk --record`.")
        calls += recordings
    return calls
