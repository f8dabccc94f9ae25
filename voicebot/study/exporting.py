"""Export of a study as tidy tables, and of its labels as input for `voicebot train`."""

import hashlib
import io
import json
import re
import tempfile
import wave
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from voicebot.audio.samples import SAMPLE_RATE_HZ, to_pcm16
from voicebot.common.errors import InputError
from voicebot.common.private_files import (
    Json,
    create_private_file,
    make_private_directory,
    read_document,
    write_document,
    write_private_file,
)
from voicebot.recording import format
from voicebot.study.consensus import compute_agreement
from voicebot.study.csv_format import format_csv
from voicebot.study.directory import NoCallsError, Study
from voicebot.study.results import EXCHANGE_FLAGS, CallRows, StudyResults

VERSION = 1
INDEX_FILE = "export.json"
_CLIP_NAME_PATTERN = re.compile(r"p\d+-c\d+-\d+\.wav")
_TABLE_NAMES = ("calls", "turns", "labels", "agreement")
_EXCHANGE_COLUMNS = ("status", "confidence", "barge_in", "activity", *EXCHANGE_FLAGS)
_MANIFEST_COLUMNS = ("file", "label", "text", "speaker", "call", "turn", *_EXCHANGE_COLUMNS)
_IQ_TABLE_COLUMNS = ("call", "exchange", *_EXCHANGE_COLUMNS, "iq")


def export_study(study: Study, split_versions: bool = False) -> dict[str, int]:
    """Write the export, replacing the previous one, and return each table's row count."""
    with study.acquire_lock("outputs"):
        results = StudyResults.from_study(study, split_versions)
        if not results.calls:
            raise NoCallsError
        with tempfile.TemporaryDirectory(prefix=".export", dir=study.directory) as temporary_path:
            staging_directory = Path(temporary_path)
            row_counts = _write_export_files(results, staging_directory)
            checksums = {
                name: _hash_file(staging_directory / name)
                for name in list_export_files(staging_directory)
            }
            index = {"study": study.protocol.id, **row_counts, "checksums": checksums}
            remove_export(study)
            # Write the index first, so that after a crash the files are identified as generated.
            write_document(study.export_directory / INDEX_FILE, VERSION, index)
            make_private_directory(study.export_directory / "clips")
            for name in checksums:
                (staging_directory / name).rename(study.export_directory / name)
    return row_counts


def list_export_files(directory: Path) -> list[str]:
    """Return the relative paths in `directory` that have the name of an exported table or clip."""
    tables = [f"{name}.{suffix}" for name in _TABLE_NAMES for suffix in ("csv", "jsonl")]
    clips = sorted(path.name for path in (directory / "clips").glob("*.wav"))
    return [
        *(name for name in ("iq.csv", "sentiment.csv", *tables) if (directory / name).exists()),
        *(f"clips/{name}" for name in clips if _CLIP_NAME_PATTERN.fullmatch(name)),
    ]


def read_export_index(directory: Path) -> Json | None:
    """Return the content of export.json, or None if `directory` has no valid one."""
    try:
        return read_document(directory / INDEX_FILE, VERSION, {"study"})
    except (OSError, InputError):
        return None


def find_user_edited_files(study: Study) -> Iterator[Path]:
    """Yield the files that an export would overwrite and whose checksum does not match."""
    index = read_export_index(study.export_directory)
    if index is None and (study.export_directory / INDEX_FILE).exists():
        yield study.export_directory / INDEX_FILE
    if index and "checksums" not in index:  # Release 0.2.0 wrote none.
        return
    checksums = index["checksums"] if index else {}
    for name in list_export_files(study.export_directory):
        if checksums.get(name) != _hash_file(study.export_directory / name):
            yield study.export_directory / name


def remove_export(study: Study) -> None:
    """Delete the exported files, leaving any user files in the export directory."""
    for name in (*list_export_files(study.export_directory), INDEX_FILE):
        (study.export_directory / name).unlink(missing_ok=True)
    with suppress(OSError):
        (study.export_directory / "clips").rmdir()


def _hash_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _write_export_files(results: StudyResults, output_directory: Path) -> dict[str, int]:
    turns = [turn for result in results.calls for turn in result.turns]
    tidy_tables = {
        "calls": [result.row for result in results.calls],
        "turns": turns,
        "labels": [
            {
                "rater": rater,
                "call": call,
                "turn": turn,
                "sentiment": rating.sentiment,
                "iq": rating.iq,
                "transcript": rating.transcript,
            }
            for rater, ratings in results.ratings_by_rater.items()
            for (call, turn), rating in ratings.items()
        ],
        "agreement": list(compute_agreement(results.ratings_by_rater)),
    }
    for name, rows in tidy_tables.items():
        if rows:
            _write_csv(output_directory / f"{name}.csv", list(rows[0]), rows)
            json_lines = "".join(f"{json.dumps(row)}\n" for row in rows)
            write_private_file(output_directory / f"{name}.jsonl", json_lines)
    exchanges = [
        turn | {"exchange": turn["turn"], "iq": turn["rated_iq"]}
        for turn in turns
        if turn["status"]
    ]
    _write_csv(output_directory / "iq.csv", _IQ_TABLE_COLUMNS, exchanges)
    (output_directory / "clips").mkdir(0o700)
    manifest = [row for result in results.calls for row in _write_clips(result, output_directory)]
    _write_csv(output_directory / "sentiment.csv", _MANIFEST_COLUMNS, manifest)
    tables = tidy_tables | {"iq": exchanges, "sentiment": manifest}
    return {name: len(rows) for name, rows in tables.items()}


def _write_csv(path: Path, columns: Sequence[str], rows: Sequence[Json]) -> None:
    cells = ([row[column] for column in columns] for row in rows)
    write_private_file(path, format_csv(columns, cells))


def _write_clips(result: CallRows, output_directory: Path) -> Iterator[Json]:
    """Write a WAV clip of each sentiment-rated spoken turn, and yield its manifest row.

    A clip holds exactly the samples that the sentiment estimator received.
    """
    pairs = zip(result.turns, result.call.details, strict=True)
    rated_turns = [
        (turn, details["speech"])
        for turn, details in pairs
        if turn["rated_sentiment"] and details["speech"]
    ]
    if not rated_turns:
        return
    with result.call.open_audio_file(format.AEC_OUTPUT_FILE) as source:
        for turn, (start, stop) in rated_turns:
            source.seek(min(start, source.frames))
            samples = to_pcm16(source.read(stop - start, "float32"))
            name = f"clips/{turn['call']}-{turn['turn']}.wav"
            with (
                io.BufferedWriter(create_private_file(output_directory / name)) as file,
                wave.open(file, "wb") as clip,
            ):
                clip.setparams((1, 2, SAMPLE_RATE_HZ, len(samples) // 2, "NONE", ""))
                clip.writeframes(samples)
            speaker = result.call.qualified_participant_id
            yield turn | {"file": name, "label": turn["rated_sentiment"], "speaker": speaker}
