"""A learning condition's calls.json, which lists each call's outcome in training order."""

from pathlib import Path

from voicebot.common.private_files import read_document, write_document
from voicebot.policy.checkpoints import CheckpointStore

VERSION = 1
FILE_NAME = "calls.json"
CHECKPOINT_PREFIX = "checkpoint "


def read_ledger(directory: Path) -> dict[str, str]:
    path = directory / FILE_NAME
    return read_document(path, VERSION, {"calls"})["calls"] if path.exists() else {}


def write_ledger(directory: Path, outcomes: dict[str, str]) -> None:
    write_document(directory / FILE_NAME, VERSION, {"calls": outcomes})


def rewind_ledger(directory: Path, participant_id: str) -> None:
    """Remove the calls of `participant_id`, and all entries from the first deleted checkpoint.

    The condition then retrains on every rated call that its ledger lacks.
    """
    latest_number = max(CheckpointStore(directory).list_numbers(), default=0)
    outcomes, remaining = read_ledger(directory), {}
    for call_id, outcome in outcomes.items():
        number = outcome.removeprefix(CHECKPOINT_PREFIX)
        if number.isdecimal() and int(number) > latest_number:
            break
        if not call_id.startswith(f"{participant_id}-"):
            remaining[call_id] = outcome
    if remaining != outcomes:
        write_ledger(directory, remaining)
