"""Deletion of a participant and of the derived data that the study can rebuild."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from voicebot.policy.checkpoints import CheckpointStore
from voicebot.study import ledger
from voicebot.study.derived_data import Inventory, build_inventory
from voicebot.study.directory import Study
from voicebot.study.exporting import remove_export
from voicebot.study.labels import list_rater_files, lock_rater, read_ratings, write_ratings


def delete_participant(
    study: Study, participant_id: str, search_paths: Sequence[Path]
) -> Inventory:
    """Delete participant `participant_id` and their derived data, and return the inventory.

    The participant's directory is deleted last, so that a rerun after a crash completes the
    deletion.
    """
    participant = study.get_participant(participant_id)
    with ExitStack() as locks:
        locks.enter_context(study.lock_participant(participant))
        for rater in list_rater_files(study):
            locks.enter_context(lock_rater(study, rater))
        locks.enter_context(study.acquire_lock("outputs"))
        locks.enter_context(study.acquire_lock("learning"))
        locks.enter_context(study.acquire_lock("enrolment"))
        learning_directories = [path.parent for path in study.learning_directory.glob("*/policy")]
        for directory in learning_directories:
            locks.enter_context(CheckpointStore(directory).acquire_lock())
            ledger.read_ledger(directory)  # Fail on a corrupt ledger before deleting anything.
        inventory = build_inventory(study, participant, search_paths)

        for path in list_rater_files(study).values():
            ratings = read_ratings(path)
            remaining_ratings = {
                key: rating
                for key, rating in ratings.items()
                if not key[0].startswith(f"{participant.id}-")
            }
            if len(remaining_ratings) < len(ratings):
                write_ratings(path, remaining_ratings)
        study.report_path.unlink(missing_ok=True)
        study.private_report_path.unlink(missing_ok=True)
        remove_export(study)
        for path in (*reversed(inventory.checkpoints), *inventory.study_models):
            path.unlink()
        for directory in learning_directories:
            ledger.rewind_ledger(directory, participant.id)
        for path in study.find_temporary_paths():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        for directory in list(filter(Path.is_dir, participant.directory.iterdir())):
            shutil.rmtree(directory)
        shutil.rmtree(participant.directory)
    return inventory
