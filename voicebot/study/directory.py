"""The study directory, with file locks for access by concurrent processes."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from voicebot.common.errors import InputError
from voicebot.common.private_files import (
    Json,
    make_private_directory,
    read_document,
    write_document,
)
from voicebot.common.study_layout import EXPORT_DIRECTORY_NAME, PROTOCOL_FILE_NAME
from voicebot.recording.reader import RecordedCall
from voicebot.study import protocol
from voicebot.study.assignment import assign_trials
from voicebot.study.participant import FILE_NAME as PARTICIPANT_FILE
from voicebot.study.participant import VERSION, Participant

_IMMUTABLE_KEYS = {"id", "design", "seed", "calls_per_condition", "settings", "conditions"}
# Nonzero, since another process may hold a lock briefly to test whether it is free.
_LOCK_TIMEOUT_S = 0.2


class NoCallsError(InputError):
    def __init__(self) -> None:
        super().__init__("The study has no calls yet. Run `voicebot study run`.")


class LockHeldError(InputError):
    pass


class Study:
    def __init__(self, path: Path) -> None:
        """Open the study at `path`, which is its directory or its protocol file."""
        self.directory = path.parent if path.name == PROTOCOL_FILE_NAME else path
        if not (self.directory / PROTOCOL_FILE_NAME).is_file():
            raise InputError(
                f"{path} is not a study directory. Create one with `voicebot study new`."
            )
        self.protocol = protocol.read_protocol(self.directory / PROTOCOL_FILE_NAME)
        self.report_path = self.directory / "report.html"
        self.private_report_path = self.directory / "report-private.html"
        self.export_directory = self.directory / EXPORT_DIRECTORY_NAME
        self.labels_directory = self.directory / "labels"
        self.learning_directory = self.directory / "learning"
        self.participants_directory = self.directory / "participants"
        self.model_registry_path = self.directory / "trained-models.json"
        self._locks_directory = self.directory / "locks"
        self._enrolment_path = self.directory / "enrolment.json"

    def list_participants(self) -> list[Participant]:
        paths = self.participants_directory.glob(f"*/{PARTICIPANT_FILE}")
        directories = sorted(
            (path.parent for path in paths), key=lambda path: (len(path.name), path.name)
        )
        return list(map(Participant, directories))

    def get_participant(self, participant_id: str) -> Participant:
        for participant in self.list_participants():
            if participant.id == participant_id.lower():
                return participant
        raise InputError(
            f'The study has no participant "{participant_id}". Pass an id such as p001.'
        )

    def list_calls(self) -> list[RecordedCall]:
        """Return all calls, sorted by participant and then by call number."""
        return [
            call for participant in self.list_participants() for call in participant.list_calls()
        ]

    def list_managed_paths(self) -> list[Path]:
        """Return the entries of the study directory that voicebot maintains."""
        return [
            self.report_path,
            self.private_report_path,
            self.model_registry_path,
            self._enrolment_path,
            self.export_directory,
            self.labels_directory,
            self.learning_directory,
            self.participants_directory,
            self._locks_directory,
        ]

    def find_temporary_paths(self) -> list[Path]:
        """Return the partial reports, exports and label files left by a crash."""
        stem = f".{'[0-9a-f]' * 32}"
        patterns = f"{stem}.html", f"labels/{stem}.csv", f".export{'[a-z0-9_]' * 8}/"
        return [path for pattern in patterns for path in self.directory.glob(pattern)]

    @contextmanager
    def acquire_lock(self, name: str, busy_message: str | None = None) -> Iterator[None]:
        """Hold the inter-process lock `name`, which the OS releases after a crash.

        Block until it is free. If `busy_message` is given, raise LockHeldError with it instead.
        """
        make_private_directory(self._locks_directory)
        lock = FileLock(self._locks_directory / name, mode=0o600, thread_local=False)
        try:
            acquired_lock = lock.acquire(timeout=_LOCK_TIMEOUT_S if busy_message else -1)
        except Timeout as error:
            raise LockHeldError(
                f"{busy_message} in another voicebot process. Stop it first."
            ) from error
        with acquired_lock:
            yield

    @contextmanager
    def lock_participant(self, participant: Participant) -> Iterator[Participant]:
        """Lock `participant`, and yield their state as reloaded from disk."""
        with self.acquire_lock(participant.id, f"{participant.id} is in use"):
            yield Participant(participant.directory)

    def list_resumable_participants(self) -> list[Participant]:
        """Return the unfinished participants that no other process has locked."""
        resumable = []
        for participant in self.list_participants():
            try:
                if not participant.is_finished:
                    with self.lock_participant(participant):
                        resumable.append(participant)
            except LockHeldError:
                pass
        return resumable

    def enrol_participant(
        self, is_simulated: bool = False, max_count: int | None = None
    ) -> Participant | None:
        """Create a participant, or return None if the study already has `max_count`.

        Ids are never reused. A deleted participant's counterbalance index is.
        """
        with self.acquire_lock("enrolment"):
            enrolled_count = self.check_protocol_unchanged()
            others = self.list_participants()
            self.check_participant_type(is_simulated)
            if max_count is not None and len(others) >= max_count:
                return None
            used_indices = {other.counterbalance_index for other in others}
            counterbalance_index = min(set(range(len(others) + 1)) - used_indices)
            state = {"enrolled": enrolled_count + 1, "fixed": self._dump_immutable_fields()}
            write_document(self._enrolment_path, VERSION, state)
            directory = self.participants_directory / f"p{enrolled_count + 1:03}"
            trials = assign_trials(self.protocol, counterbalance_index)
            document = {
                "seat": counterbalance_index,
                "simulated": is_simulated,
                "consent": {
                    "date": datetime.now().astimezone().isoformat(timespec="seconds"),
                    "text": self.protocol.consent,
                },
                "plan": [
                    {"condition": condition, "task": task.model_dump(mode="json")}
                    for condition, task in trials
                ],
                "ended": [],
            }
            write_document(directory / PARTICIPANT_FILE, VERSION, document)
            return Participant(directory)

    def check_participant_type(self, is_simulated: bool) -> None:
        if any(other.is_simulated != is_simulated for other in self.list_participants()[:1]):
            raise InputError(
                "Simulated and human participants cannot share a study. "
                f"Copy {PROTOCOL_FILE_NAME} into a new directory."
            )

    def check_protocol_unchanged(self) -> int:
        """Return the count of all enrolments so far, including deleted participants.

        Raise InputError if an immutable protocol key has changed since the first enrolment, because
        calls made under different protocols must not be pooled.
        """
        if not self._enrolment_path.exists():
            return 0
        state = read_document(self._enrolment_path, VERSION, {"enrolled", "fixed"})
        current_fields = self._dump_immutable_fields()
        changed_keys = [
            key
            for key in sorted(_IMMUTABLE_KEYS)
            if state["fixed"].get(key) != current_fields.get(key)
        ]
        if changed_keys and self.list_participants():
            raise InputError(
                f'"{changed_keys[0]}" in the protocol has changed since the first participant. '
                f"Restore the value stored in {self._enrolment_path}, or create a new study."
            )
        return int(state["enrolled"])

    def get_enrolled_design(self) -> str:
        return str(self._read_enrolled_protocol()["design"])

    def get_learning_conditions(self) -> set[str]:
        conditions = self._read_enrolled_protocol()["conditions"]
        return {condition["name"] for condition in conditions if condition.get("learning")}

    def _read_enrolled_protocol(self) -> Json:
        """Return the immutable protocol keys as stored at enrolment, ignoring later edits."""
        if not self._enrolment_path.exists() or not any(
            self.participants_directory.glob(f"*/{PARTICIPANT_FILE}")
        ):
            return self._dump_immutable_fields()
        return dict(read_document(self._enrolment_path, VERSION, {"fixed"})["fixed"])

    def _dump_immutable_fields(self) -> Json:
        return self.protocol.model_dump(mode="json", include=_IMMUTABLE_KEYS, exclude_defaults=True)
