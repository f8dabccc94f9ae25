"""Decoding of audio files of any format, sample rate and channel count to 16 kHz mono."""

import contextlib
import io
import itertools
import os
import re
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from voicebot.audio.mixing import to_mono
from voicebot.audio.samples import SAMPLE_RATE_HZ, Samples
from voicebot.audio.wav_header import open_unfinalized_wav
from voicebot.common.errors import InputError

MAX_HOURS = 6
MAX_CHANNELS = 64
MIN_SAMPLE_RATE_HZ, MAX_SAMPLE_RATE_HZ = 1_000, 768_000
# Includes formats that cannot be read, so that such a file is reported and not skipped.
AUDIO_SUFFIXES = frozenset(
    f".{name}"
    for names in (
        ("wav", "wave", "w64", "rf64", "flac", "aif", "aiff", "aifc", "au", "caf", "sph"),
        ("mp3", "ogg", "oga", "opus", "m4a", "aac", "wma", "amr", "3gp", "webm"),
    )
    for name in names
)

_LOSSY_FORMATS = ("MP3", "OGG")
_MAX_CODEC_PADDING_S = 0.35  # MP3 encoder padding at 8 kHz, plus a margin
_UNKNOWN_LENGTH = 2**63 - 1  # of a FLAC file that was written to a pipe
_MP3_TAIL_BYTES = 1500  # padding and tags
_CONVERT_COMMAND = "ffmpeg -i FILE turn.wav"
_BAD_FILE_ERROR_CODE = 7  # libsndfile's error code for any undecodable .mp3 file
# Non-audio files in a call directory. Any other file is treated as a turn, so none is skipped.
_NON_AUDIO_FILE_PATTERN = re.compile(
    r"^(readme|licen[cs]e|icon\r)$|~$|\.(txt|md|rtf|pdf|docx?|od[st]|xlsx?|[ct]sv|jsonl?|toml|ya?ml"
    r"|xml|html?|log|srt|vtt|png|jpe?g|ini|db|bak|zip|m3u|py|sh)$",
    re.IGNORECASE,
)


class _AudioFile(soundfile.SoundFile):  # type: ignore[misc]
    def __init__(self, path: Path, is_streamed: bool) -> None:
        self._is_streamed = is_streamed
        self._patched_file: io.FileIO | None = None
        self._patched_file = open_unfinalized_wav(path)
        # soundfile cannot encode a name that is not UTF-8 by itself.
        super().__init__(
            self._patched_file or (path if sys.platform == "win32" else os.fsencode(path))
        )

    def seekable(self) -> bool:
        """Return False when streaming: a seek after each read corrupts MP3 and unfinalized FLAC."""
        return not self._is_streamed and super().seekable()

    def close(self) -> None:
        super().close()
        if self._patched_file:
            self._patched_file.close()


def open_audio(path: Path, is_streamed: bool = False) -> soundfile.SoundFile:
    if not path.is_file():
        pipe_hint = " Redirect the pipe to a regular file first." * path.is_fifo()
        raise InputError(f"There is no audio file at {path}.{pipe_hint}")
    try:
        file = _AudioFile(path, is_streamed)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (soundfile.LibsndfileError, TypeError) as error:  # TypeError: a .raw suffix
        has_specific_cause = getattr(error, "code", _BAD_FILE_ERROR_CODE) != _BAD_FILE_ERROR_CODE
        cause = (
            getattr(error, "error_string", "") if has_specific_cause else "Format not recognised."
        )
        raise InputError(
            f"Cannot read {path} as audio: {cause}\n"
            f"Convert it to WAV, FLAC, Ogg or MP3, as with: {_CONVERT_COMMAND}"
        ) from error
    try:
        _validate_audio_format(path, file.samplerate, file.channels, file.frames)
        if file.format == "MP3" and not is_streamed:
            _check_mp3_length(path)
    except InputError:
        file.close()
        raise
    return file


def _validate_audio_format(source_name: object, rate: int, channels: int, frame_count: int) -> None:
    if not MIN_SAMPLE_RATE_HZ <= rate <= MAX_SAMPLE_RATE_HZ or channels > MAX_CHANNELS:
        raise InputError(
            f"{source_name} has a sample rate of {rate:,} Hz and {channels:,} channel(s). "
            f"Convert it to between {MIN_SAMPLE_RATE_HZ:,} and {MAX_SAMPLE_RATE_HZ:,} Hz, "
            f"with at most {MAX_CHANNELS} channels."
        )
    if frame_count == 0:
        raise InputError(f"{source_name} contains no samples. Record or export it again.")
    if frame_count != _UNKNOWN_LENGTH and frame_count > MAX_HOURS * 3600 * rate:
        raise InputError(
            f"{source_name} is over {MAX_HOURS} hours long. Split it into shorter parts."
        )


def _check_mp3_length(path: Path) -> None:
    """Raise InputError if libsndfile would read only part of the MP3 file at `path`.

    With no length in the header, it estimates one from the first frame and stops reading there.
    """
    with (
        path.open("rb") as raw_file,
        soundfile.SoundFile(raw_file) as file,
        contextlib.suppress(soundfile.LibsndfileError),  # An overestimate is harmless.
    ):
        file.seek(file.frames - 1)
        file.read(1)
        if raw_file.tell() < 0.95 * path.stat().st_size - _MP3_TAIL_BYTES:
            raise InputError(
                f"The header of {path} was not finalized, so only its start can be read.\n"
                f"Convert it, as with: {_CONVERT_COMMAND}"
            )


def stream_audio(path: Path) -> Iterator[Samples]:
    """Yield the file's samples in blocks of at most 1 s, using constant memory."""
    with open_audio(path) as file:
        return to_mono(partial(_read_blocks, path), file.samplerate, file.channels)


def stream_array(samples: Samples, rate: int) -> Iterator[Samples]:
    """Yield 16 kHz mono blocks from `samples`, which has one column per channel."""
    frame_count, channels = samples.shape
    _validate_audio_format("The audio", rate, channels, frame_count)
    return to_mono(
        lambda block_size: np.split(samples, range(block_size, frame_count, block_size)),
        rate,
        channels,
    )


def _read_blocks(path: Path, block_size: int) -> Iterator[Samples]:
    with open_audio(path, is_streamed=True) as file:
        frame_count = 0
        try:
            while len(block := file.read(block_size, "float32", always_2d=True)):
                frame_count += len(block)
                _validate_audio_format(path, file.samplerate, file.channels, frame_count)
                yield block
        except soundfile.LibsndfileError as error:
            raise InputError(
                f"{path} is corrupt or truncated after {frame_count / file.samplerate:.0f} s.\n"
                f"Copy it again, or recover the readable part with: {_CONVERT_COMMAND}"
            ) from error


def read_audio(path: Path) -> Samples:
    return np.concatenate(list(stream_audio(path)))


def find_calls(paths: Sequence[Path]) -> list[list[Path]]:
    """Validate `paths` and group them into calls: one per directory or run of consecutive files."""
    calls: list[list[Path]] = []
    for is_directory, group in itertools.groupby(paths, Path.is_dir):
        if is_directory:
            calls += map(_list_turn_files, group)
        else:
            calls.append(list(group))
            for path in calls[-1]:
                open_audio(path).close()
    return calls


def _list_turn_files(directory: Path) -> list[Path]:
    turn_paths: list[Path] = []
    errors: dict[Path, InputError] = {}
    for path in sorted(directory.iterdir(), key=_get_natural_sort_key):
        # macOS writes a hidden "._name.wav" for each file on non-native file systems.
        if not (
            path.name.startswith(".") or path.is_dir() or _NON_AUDIO_FILE_PATTERN.search(path.name)
        ):
            try:
                open_audio(path).close()
                turn_paths.append(path)
            except InputError as error:
                errors[path] = error
    # An unreadable source (1.m4a) or sidecar file (1.wav.asd) of a readable 1.wav is no error.
    turn_names = {name for turn in turn_paths for name in (turn.stem, turn.name)}
    for path, open_error in errors.items():
        if path.stem not in turn_names:
            raise open_error
    if not turn_paths:
        raise InputError(f"{directory} contains no audio files. Pass the directory of one call.")
    return _remove_duplicate_turns(turn_paths)


def is_audio_file(path: Path) -> bool:
    """Return whether `path` is a visible file with an audio suffix or with readable audio."""
    if path.name.startswith(".") or not path.is_file() or _NON_AUDIO_FILE_PATTERN.search(path.name):
        return False
    if path.suffix.lower() in AUDIO_SUFFIXES:
        return True
    try:
        open_audio(path).close()
    except InputError:
        return False
    return True


def get_turn_key(path: Path) -> tuple[str | int, ...]:
    """Return a key that all formats of one turn share: 1.wav, 1.MP3, 01.flac and 1.wav.mp3."""
    while Path(path.stem).suffix.lower() in AUDIO_SUFFIXES:
        path = Path(path.stem)
    return tuple(_get_natural_sort_key(path)[0])


def _remove_duplicate_turns(paths: Sequence[Path]) -> list[Path]:
    paths_by_key: dict[tuple[str | int, ...], list[Path]] = {}
    for path in paths:
        paths_by_key.setdefault(get_turn_key(path), []).append(path)
    return [
        duplicates[0] if len(duplicates) == 1 else _select_format(duplicates)
        for duplicates in paths_by_key.values()
    ]


def _select_format(paths: Sequence[Path]) -> Path:
    """Return one of the files of a turn, a lossless one if possible. Their durations must match."""
    durations_s = {path: sum(map(len, stream_audio(path))) / SAMPLE_RATE_HZ for path in paths}
    shortest, *_, longest = sorted(paths, key=durations_s.__getitem__)
    if durations_s[longest] - durations_s[shortest] > _MAX_CODEC_PADDING_S:
        raise InputError(
            f"{shortest} ({durations_s[shortest]:.1f} s) and {longest.name} "
            f"({durations_s[longest]:.1f} s) name the same turn but contain different audio.\n"
            "Remove or rename one of them."
        )
    return min(paths, key=_is_lossy)


def _is_lossy(path: Path) -> bool:
    with open_audio(path) as file:
        return file.format in _LOSSY_FORMATS


def _get_natural_sort_key(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name
