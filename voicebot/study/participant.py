"""A participant's trial plan and progress, stored in participant.json."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from voicebot.common.private_files import read_document, write_document
from voicebot.recording import format
from voicebot.recording.reader import RecordedCall, scan_recordings
from voicebot.study.protocol import Task

VERSION = 1
FILE_NAME = "participant.json"

SUCCESS_QUESTION = "Have you found all the information you were looking for?"
SATISFACTION_QUESTION = "How satisfied are you with the interaction?"
SATISFACTION_CHOICES = (
    "Extremely unsatisfied",
    "Very unsatisfied",
    "Unsatisfied",
    "Generally ok",
    "Satisfied",
    "Very satisfied",
)


@dataclass(frozen=True)
class Trial:
    number: int  # 1-based
    condition: str
    task: Task


class Participant:
    def __init__(self, directory: Path) -> None:
        self.directory, self.id = directory, directory.name
        self._document = read_document(
            directory / FILE_NAME, VERSION, {"seat", "simulated", "plan", "ended"}
        )
        self.counterbalance_index: int = self._document["seat"]
        self.is_simulated: bool = self._document["simulated"]
        self.trial_count = len(self._document["plan"])

    def list_calls(self) -> list[RecordedCall]:
        """Return the participant's calls by call number, including interrupted ones."""
        return sorted(
            scan_recordings(self.directory), key=lambda call: call.header["start"]["call"]
        )

    @property
    def next_trial(self) -> Trial | None:
        """Return the first trial whose call has not ended, or None. Interrupted trials repeat."""
        if (ended_count := len(self._document["ended"])) == self.trial_count:
            return None
        planned = self._document["plan"][ended_count]
        task = Task.model_validate(planned["task"], strict=False)
        return Trial(ended_count + 1, planned["condition"], task)

    @property
    def unrated_call(self) -> RecordedCall | None:
        """Return the last ended call if its questionnaire is unanswered, or None."""
        last = [RecordedCall(self.directory / name) for name in self._document["ended"][-1:]]
        return last[0] if last and last[0].answers is None else None

    @property
    def is_finished(self) -> bool:
        return len(self._document["ended"]) == self.trial_count and self.unrated_call is None

    def mark_call_ended(self, directory: Path) -> None:
        self._document["ended"].append(directory.name)
        write_document(self.directory / FILE_NAME, VERSION, self._document)

    def revert_last_call(self) -> None:
        """Mark the last call as not ended, so that its trial is repeated."""
        self._document["ended"].pop()
        write_document(self.directory / FILE_NAME, VERSION, self._document)

    def save_answers(
        self, subjective_success: bool, satisfaction: int, custom_answers: Mapping[str, str]
    ) -> None:
        assert self.unrated_call
        answers = {
            "found": subjective_success,
            "satisfaction": satisfaction,
            "questions": dict(custom_answers),
        }
        write_document(self.unrated_call.directory / format.ANSWERS_FILE, format.VERSION, answers)
