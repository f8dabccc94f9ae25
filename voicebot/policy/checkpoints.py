"""Checkpoints of online learning: numbered policy files, of which the latest is active."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from voicebot.common.errors import InputError
from voicebot.common.model_file import ModelFile

MAX_RETAINED_CHECKPOINTS = 50  # the latest ones, in addition to checkpoint 0


@dataclass(frozen=True)
class Checkpoint:
    """The metadata of a checkpoint."""

    number: int  # 0 is a copy of the initial policy
    saved_at: str
    parent_number: int  # the checkpoint that was updated
    call_count: int  # adopted updates since checkpoint 0
    success: float | None  # the mean over the validation calls
    reward: float | None

    def to_json(self) -> dict[str, Any]:
        return {
            "number": self.number,
            "saved": self.saved_at,
            "parent": self.parent_number,
            "calls": self.call_count,
            "success": self.success,
            "reward": self.reward,
        }


class CheckpointStore:
    """The checkpoint files in `data_dir`/policy."""

    def __init__(self, data_dir: Path) -> None:
        self.directory = data_dir / "policy"

    def list_numbers(self) -> list[int]:
        return sorted(int(path.stem) for path in self.directory.glob(f"{'[0-9]' * 6}.safetensors"))

    def get_path(self, number: int) -> Path:
        return self.directory / f"{number:06}.safetensors"

    def get_latest_number(self) -> int:
        if not (numbers := self.list_numbers()):
            raise InputError(
                f"There are no checkpoints in {self.directory}. Run a call with --learn first."
            )
        return numbers[-1]

    def load_model(self, number: int) -> ModelFile:
        return ModelFile.load(self.get_path(number), "policy", {})

    def read_metadata(self, number: int) -> Checkpoint:
        metadata = self.load_model(number).metadata["checkpoint"]
        return Checkpoint(
            number=number,
            saved_at=metadata["saved"],
            parent_number=metadata["parent"],
            call_count=metadata["calls"],
            success=metadata["success"],
            reward=metadata["reward"],
        )

    def add_checkpoint(
        self,
        model: ModelFile,
        parent_number: int = 0,
        call_count: int = 0,
        success: float | None = None,
        reward: float | None = None,
        prune: bool = True,
    ) -> int:
        """Save `model` as the latest checkpoint, and return its number.

        With `prune`, delete the checkpoints beyond MAX_RETAINED_CHECKPOINTS.
        """
        numbers = self.list_numbers()
        number = numbers[-1] + 1 if numbers else 0
        saved_at = datetime.now().isoformat(timespec="seconds")
        fields = Checkpoint(number, saved_at, parent_number, call_count, success, reward).to_json()
        del fields["number"]  # The file name holds it.
        model = replace(model, metadata={**model.metadata, "checkpoint": fields})
        model.save(self.get_path(number))
        if prune:
            for expired_number in numbers[1 : 1 - MAX_RETAINED_CHECKPOINTS]:
                self.get_path(expired_number).unlink()
        return number

    def restore_checkpoint(self, number: int | None = None) -> int:
        """Activate checkpoint `number`, by default the latest one's parent, and return its number.

        It is appended as a copy, so that a rollback can be undone.
        """
        with self.acquire_lock():
            latest_number = self.get_latest_number()
            if number is None:
                number = self._find_parent_number(latest_number)
            if number not in self.list_numbers():
                raise InputError(
                    f"There is no checkpoint {number} in {self.directory}. "
                    "Run `voicebot policy list`."
                )
            checkpoint = self.read_metadata(number)
            self.add_checkpoint(
                self.load_model(number),
                checkpoint.parent_number,
                checkpoint.call_count,
                checkpoint.success,
                checkpoint.reward,
                prune=False,
            )
        return number

    def delete_checkpoints(self) -> int:
        """Delete all checkpoints, and return their count.

        The latest is deleted first, so an interrupted deletion amounts to a rollback.
        """
        with self.acquire_lock():
            numbers = self.list_numbers()
            for number in reversed(numbers):
                self.get_path(number).unlink()
        return len(numbers)

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Hold the directory's exclusive lock, and delete temporary files left by a crash."""
        try:
            lock = FileLock(self.directory / "lock", thread_local=False).acquire(timeout=0)
        except Timeout as error:
            raise InputError(
                f"Another voicebot process has locked {self.directory}. "
                "Stop it, or pass another --data-dir."
            ) from error
        with lock:
            for temporary_path in self.directory.glob(".*.safetensors"):
                temporary_path.unlink(missing_ok=True)
            yield

    def _find_parent_number(self, number: int) -> int:
        try:
            parent_number = self.read_metadata(number).parent_number
        except InputError:  # A rollback must be able to replace a damaged checkpoint.
            parent_number = number - 1
        return max((other for other in self.list_numbers() if other <= parent_number), default=0)
