"""Discovery of the calls under a path. Input that would be silently skipped is an error."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from voicebot.audio.files import AUDIO_SUFFIXES, get_turn_key, is_audio_file
from voicebot.common.errors import InputError
from voicebot.common.study_layout import EXPORT_DIRECTORY_NAME, PROTOCOL_FILE_NAME
from voicebot.evaluation.replay.expectations_file import find_expectations_file
from voicebot.recording import format
from voicebot.recording.reader import RecordedCall, scan_recordings

_RECORDED_AUDIO_STEMS = {Path(name).stem for name in (format.AUDIO_FILE, format.AEC_OUTPUT_FILE)}


def is_recording(directory: Path) -> bool:
    return (directory / format.HEADER_FILE).is_file()


def find_call_directories(root: Path) -> list[Path]:
    """Return each recording and each directory of audio files in or below `root`, in path order."""
    if not (directories := list(_walk_directory(root, set()))):
        raise InputError(f"{root} contains no audio files or recordings. Pass a call directory.")
    return directories


def find_enclosing_call(files: Sequence[Path]) -> Path | None:
    """Return the directory whose expectations apply because `files` are all of its turns."""
    directory = files[0].parent
    if any(file.parent != directory for file in files) or is_recording(directory):
        return None
    siblings = [
        path
        for path in directory.glob("[!.]*")
        if path.suffix.lower() in AUDIO_SUFFIXES or path in files
    ]
    is_whole_call = set(map(get_turn_key, siblings)) == set(map(get_turn_key, files))
    return directory if is_whole_call and find_expectations_file(directory) else None


def _walk_directory(directory: Path, visited: set[Path]) -> Iterator[Path]:
    """Yield the call directories under `directory`, following symbolic links without cycles."""
    if (resolved := directory.resolve()) in visited:
        return
    visited.add(resolved)
    try:
        entries = sorted(directory.iterdir())
    except OSError as error:
        raise InputError(f"Cannot read the directory {directory}: {error.strerror}.") from error
    if _is_call_directory(directory, entries):
        yield directory
    for entry in entries:
        if entry.name.startswith(".") or _is_study_export(entry):
            # In hidden directories and study exports, only recordings count as calls.
            yield from (call.directory for call in scan_recordings(entry))
        elif entry.is_dir():
            yield from _walk_directory(entry, visited)
        elif not entry.exists():
            raise InputError(f"{entry} is a broken symbolic link. Repair or remove it.")


def _is_call_directory(directory: Path, entries: Sequence[Path]) -> bool:
    """Return whether `directory` is a recording or contains audio files.

    Raise InputError for a recording or an expectations file that cannot be replayed.
    """
    if is_recording(directory):
        _validate_recording(directory, entries)
        return True
    if directory / format.EVENTS_FILE in entries and directory / format.AEC_OUTPUT_FILE in entries:
        raise InputError(f"The recording {directory} has no {format.HEADER_FILE}. Restore it.")
    if any(map(is_audio_file, entries)):
        return True
    if path := find_expectations_file(directory):
        raise InputError(
            f"{path} would be ignored: its directory has no audio files and is not a recording.\n"
            "Move it into the directory of the call that it describes."
        )
    return False


def _validate_recording(directory: Path, entries: Sequence[Path]) -> None:
    for entry in entries:
        if entry.stem not in _RECORDED_AUDIO_STEMS and is_audio_file(entry):
            raise InputError(
                f"{entry} would be ignored: it is not part of the recording {directory}.\n"
                "Move it into a directory of its own."
            )
    if any(turn["user"] for turn in RecordedCall(directory).turns):
        for path in (directory / format.EVENTS_FILE, directory / format.DETAILS_FILE):
            if not path.is_file() or not path.stat().st_size:
                raise InputError(f"{path} is missing or empty, so no turn can be compared.")


def _is_study_export(path: Path) -> bool:
    return path.name == EXPORT_DIRECTORY_NAME and path.with_name(PROTOCOL_FILE_NAME).is_file()
