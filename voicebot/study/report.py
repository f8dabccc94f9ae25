"""HTML reports: a shareable page, and a private page that adds audio and transcripts."""

import base64
import hashlib
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import accumulate
from pathlib import Path

import jinja2
import soundfile
from markupsafe import Markup

from voicebot.audio.samples import SAMPLE_RATE_HZ, SAMPLES_PER_FRAME
from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.common.private_files import Json, write_private_file
from voicebot.recording import format
from voicebot.recording.reader import RecordedCall
from voicebot.session.playback import FRAMES_BETWEEN_PHRASES
from voicebot.study import statistics
from voicebot.study.consensus import compute_agreement
from voicebot.study.directory import Study
from voicebot.study.results import CallRows, StudyResults
from voicebot.study.statistics import Measure

_TEMPLATE_DIRECTORY = ASSETS_DIRECTORY / "study"
_MAX_CURVE_POINTS = 300
_CALL_LIST_COLUMNS = (
    "call",
    "condition",
    "completed",
    "objective_success",
    "satisfaction",
    "iq",
    "turns",
)
# The only turn columns in the shared page. None may hold text that a caller influenced.
_SHARED_COLUMNS = ("turn", "status", "barge_in", "sentiment", "iq", "action", "by_operator")
_CALLS_PER_BLOCK = 100
_CHECKSUM_PREFIX = b"<!-- sha256:"
_GENERATED_MARKER = b'<script type="application/json" id="listed"'


def write_report(
    study: Study, audio_minutes: float | None = None, split_versions: bool = False
) -> tuple[int, int]:
    """Write the shared page and, if `audio_minutes` is given, the researchers' private page.

    Return the count of calls, and of those whose audio is embedded in the private page.
    """
    with study.acquire_lock("outputs"):
        results = StudyResults.from_study(study, split_versions)
        timelines = [_build_timeline(result) for result in results.calls]
        _write_page(study.report_path, _render_page(study, results, timelines, None))
        if audio_minutes is None:
            return len(timelines), 0
        cumulative_durations_s = accumulate(timeline["seconds"] for timeline in timelines)
        embedded_calls = [
            result.call
            for result, total_s in zip(results.calls, cumulative_durations_s, strict=True)
            if total_s < 60 * audio_minutes
        ]
        for timeline, result in zip(timelines, results.calls, strict=True):
            timeline["private"] = _build_private_details(result)
        _write_page(
            study.private_report_path, _render_page(study, results, timelines, embedded_calls)
        )
    return len(timelines), len(embedded_calls)


def is_user_edited(path: Path) -> bool:
    """Return whether a file exists at `path` that is not an unmodified report."""
    if not path.is_file():
        return False
    content = path.read_bytes()
    page, prefix, _ = content.rpartition(_CHECKSUM_PREFIX)
    # Release 0.2.0 wrote no checksum.
    return content != _append_checksum(page) if prefix else _GENERATED_MARKER not in content


def _write_page(path: Path, page: str) -> None:
    write_private_file(path, _append_checksum(page.encode(errors="replace")))


def _append_checksum(page: bytes) -> bytes:
    return page + _CHECKSUM_PREFIX + f"{hashlib.sha256(page).hexdigest()} -->\n".encode()


def _render_page(
    study: Study,
    results: StudyResults,
    timelines: list[Json],
    embedded_calls: list[RecordedCall] | None,
) -> str:
    """Return the private page with the audio of `embedded_calls`, or the shared page if None."""
    rows = [result.row for result in results.calls]
    completed = sorted((row for row in rows if row["completed"]), key=_parse_call_date)
    groups: dict[str, list[Json]] = {label: [] for label in results.conditions}
    design = study.get_enrolled_design()
    for row in completed:
        groups[row["condition"]].append(row)
    window_size = statistics.compute_window_size(max(map(len, groups.values())))
    script = (_TEMPLATE_DIRECTORY / "report.js").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("report.html.jinja").render(
        protocol=study.protocol,
        design=design,
        is_private=embedded_calls is not None,
        differences=results.differences,
        releases=sorted({result.call.header["identities"]["release"] for result in results.calls}),
        date=datetime.now(),
        is_simulated=any(row["simulated"] for row in rows),
        participant_count=len({row["participant"] for row in rows}),
        interrupted_count=len(rows) - len(completed),
        groups=groups,
        measures=list(_summarize_measures(groups, is_paired=design == "within")),
        window_size=window_size,
        curves=[
            _build_curve(groups, measure, window_size)
            for measure in (statistics.OBJECTIVE_SUCCESS, statistics.IQ, statistics.SATISFACTION)
        ],
        questions=list(_count_choices(results, groups)),
        raters=list(results.ratings_by_rater),
        agreement=list(compute_agreement(results.ratings_by_rater)),
        call_rows=[[row[column] for column in _CALL_LIST_COLUMNS] for row in rows],
        timelines=timelines,
        calls_per_block=_CALLS_PER_BLOCK,
        encoded_audio=map(_encode_mp3_base64, embedded_calls or ()),
        embedded_count=len(embedded_calls or ()),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _count_choices(results: StudyResults, groups: dict[str, list[Json]]) -> Iterator[Json]:
    """Yield the answer counts by condition for each multiple-choice question.

    Answers to a question of unknown definition may be free text, so they are not counted.
    """
    for label, version in results.questions.items():
        if version.question is None:
            yield {"label": label, "question": None}
        elif version.question.choices:
            counts = {
                condition: Counter(row[f"answer_{label}"] for row in rows)
                for condition, rows in groups.items()
            }
            yield {"label": label, "question": version.question, "counts": counts}


def _parse_call_date(row: Json) -> datetime:
    return datetime.fromisoformat(row["date"])


def _summarize_measures(groups: dict[str, list[Json]], is_paired: bool) -> Iterator[Json]:
    for measure in statistics.MEASURES:
        means = {
            name: statistics.compute_participant_means(rows, measure)
            for name, rows in groups.items()
        }
        yield {
            "measure": measure,
            "estimates": [
                statistics.estimate_mean(list(participant_means.values()), measure)
                for participant_means in means.values()
            ],
            "comparisons": statistics.compare_conditions(means, is_paired),
        }


def _build_curve(groups: dict[str, list[Json]], measure: Measure, window_size: int) -> Json:
    """Return each condition's moving average of `measure`, with both axes scaled to [0, 1]."""
    call_count = max(map(len, groups.values()))
    lines = []
    for rows in groups.values():
        observations = [
            (number, row[measure.column])
            for number, row in enumerate(rows, 1)
            if row[measure.column] is not None
        ]
        means = statistics.compute_moving_average([value for _, value in observations], window_size)
        points = [
            (number / call_count, (mean - measure.minimum) / (measure.maximum - measure.minimum))
            for (number, _), mean in zip(observations[window_size - 1 :], means, strict=True)
        ]
        lines.append(points[:: len(points) // _MAX_CURVE_POINTS + 1] + points[-1:])
    return {"measure": measure, "call_count": call_count, "lines": lines}


def _build_timeline(result: CallRows) -> Json:
    """Return the duration, task and per-turn timing of a call.

    The events are read through a separate RecordedCall and not cached, since they are most of a
    recording's JSON.
    """
    events, row = RecordedCall(result.call.directory).events, result.row
    sample_count = events[-1]["sample"] if events else 0
    phrases = [event for event in events if event["event"] == "phrase"]
    details, turns = result.call.details, []
    for turn, turn_details, next_details in zip(
        result.turns, details, [*details[1:], None], strict=False
    ):
        limit = (
            sample_count
            if next_details is None
            else (next_details["speech"] or [next_details["reply"]])[0]
        )
        reply_start = turn_details["reply"]
        reply_length = _count_reply_samples(phrases, reply_start, limit)
        reply_end = min(reply_start + reply_length, max(limit, reply_start))
        times = [
            turn["speech_start_s"],
            turn["speech_end_s"],
            turn["reply_start_s"],
            reply_end / SAMPLE_RATE_HZ,
        ]
        turns.append([*(turn[column] for column in _SHARED_COLUMNS), *times])
    return {
        "seconds": sample_count / SAMPLE_RATE_HZ,
        "task": f"{row['task_origin']} to {row['task_destination']}, "
        f"{'by' if row['task_arrive_by'] else 'at'} {row['task_time'][:16].replace('T', ' ')}",
        "turns": turns,
    }


def _build_private_details(result: CallRows) -> Json:
    return {
        "file": f"{result.row['folder']}/{format.AUDIO_FILE}",
        "answers": (result.call.answers or {}).get("questions", {}),
        "texts": [
            [turn["text"], turn["reply"], turn["transcript"] if turn["word_errors"] else None]
            for turn in result.turns
        ],
    }


def _count_reply_samples(phrases: Sequence[Json], start: int, stop: int) -> int:
    lengths = [phrase["length"] for phrase in phrases if start <= phrase["sample"] < stop]
    return int(sum(lengths)) + max(len(lengths) - 1, 0) * FRAMES_BETWEEN_PHRASES * SAMPLES_PER_FRAME


def _encode_mp3_base64(call: RecordedCall) -> str:
    """Return the mixed audio of `call` as base64-encoded MP3.

    Every browser plays MP3, and it encodes ten times faster than Opus.
    """
    file = io.BytesIO()
    soundfile.write(
        file,
        call.read_mixed_audio(),
        SAMPLE_RATE_HZ,
        format="MP3",
        compression_level=0.9,
        bitrate_mode="VARIABLE",
    )
    return base64.b64encode(file.getvalue()).decode()
