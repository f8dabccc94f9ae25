"""Creation of replay jobs, and their sequential or parallel execution."""

import atexit
import multiprocessing
import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import groupby
from pathlib import Path
from zoneinfo import ZoneInfo

from voicebot.audio.files import find_calls
from voicebot.audio.samples import SAMPLE_RATE_HZ, SAMPLES_PER_FRAME
from voicebot.common.errors import VoicebotError
from voicebot.common.parent_watchdog import exit_with_parent
from voicebot.common.private_files import Json
from voicebot.common.settings import Settings
from voicebot.dialog.decision import Policy
from voicebot.domains.bus.turn import BusTurn
from voicebot.evaluation.replay.comparison import Difference, compare_turns
from voicebot.evaluation.replay.discovery import (
    find_call_directories,
    find_enclosing_call,
    is_recording,
)
from voicebot.evaluation.replay.expectations import Expectations, read_expectations
from voicebot.evaluation.replay.expectations_file import FILE_NAME, find_expectations_file
from voicebot.recording import format
from voicebot.recording.provenance import compute_identities
from voicebot.recording.reader import RecordedCall
from voicebot.recording.replayer import replay_recording
from voicebot.runtime.model_cache import ModelCache
from voicebot.runtime.realtime import attach_realtime
from voicebot.session.events import Event, Listener, TurnCommitted
from voicebot.transports.offline_runner import OfflineSessionRunner

LocalTime = Callable[[ZoneInfo], datetime]


@dataclass(frozen=True)
class ReplayJob:
    """One call to replay: the audio `files`, or the recording at `path` if `files` is empty."""

    path: Path
    settings: Settings
    files: Sequence[Path] = ()
    expectations: Expectations | None = None
    now: LocalTime | None = None


@dataclass(frozen=True)
class ReplayOutcome:
    job: ReplayJob
    turns: Sequence[BusTurn]  # empty if they were streamed to a listener
    differences: Sequence[Difference] | None  # None if there was nothing to compare with
    notes: Sequence[str]
    audio_duration_s: float
    elapsed_s: float
    skip_reasons: Sequence[str] = ()  # the checks that could not be made

    @property
    def has_failed(self) -> bool:
        return any(difference.fails for difference in self.differences or ())


def find_jobs(
    paths: Sequence[Path], resolve_settings: Callable[[Json], Settings], now: LocalTime | None
) -> list[ReplayJob]:
    """Return a job for each call under `paths`, validating all files before any is replayed.

    `resolve_settings` applies the user's overrides to a recording's stored settings.
    """
    settings = resolve_settings({})

    def create_job(path: Path, files: Sequence[Path] = ()) -> ReplayJob:
        expectations_file = find_expectations_file(path) if path.is_dir() else None
        expectations = read_expectations(expectations_file) if expectations_file else None
        if not files and is_recording(path):
            replay_settings = resolve_settings(_get_recorded_settings(path))
            return ReplayJob(path, replay_settings, (), expectations, now)
        return ReplayJob(path, settings, files or find_calls([path])[0], expectations, now)

    jobs: list[ReplayJob] = []
    for are_directories, group in groupby(paths, Path.is_dir):
        if are_directories:
            jobs += [create_job(path) for root in group for path in find_call_directories(root)]
        else:
            [files] = find_calls(list(group))
            jobs.append(create_job(find_enclosing_call(files) or files[0], files))
    return jobs


def _get_recorded_settings(directory: Path) -> Json:
    call = RecordedCall(directory)
    recorded_settings = dict(call.header["settings"])
    if (policy := directory / format.POLICY_FILE).exists():
        recorded_settings["models.policy"] = str(policy)
    elif len(call.turns) < 2:  # The policy was never queried, and its file may be missing.
        recorded_settings["models.policy"] = "rules"
    return recorded_settings


def run_job(
    job: ReplayJob,
    model_cache: ModelCache,
    on_event: Listener | None = None,
    learner: Policy | None = None,
) -> ReplayOutcome:
    """Replay `job`, and compare its turns with its recording and its expectations.

    `learner` replaces the configured policy. With `on_event`, the outcome retains no turns.
    """
    call = None if job.files else RecordedCall(job.path)
    asks_feedback = call.header["asks_feedback"] if call else learner is not None
    bot, models = model_cache.get_bot(job.settings, learner, asks_feedback)
    now = job.expectations.now if job.expectations else None
    now = job.now(bot.timetable.zone) if job.now else now
    start_time = time.perf_counter()
    turns: list[BusTurn] = []
    turn_documents: list[Json] = []

    def handle_event(event: Event) -> None:
        if on_event:
            on_event(event)
        if not isinstance(event, TurnCommitted):
            return
        if call or job.expectations:
            turn_documents.append(event.turn.to_json())
        if not on_event:
            # Drop the policy state, which need not be sent between processes.
            turns.append(replace(event.turn, decision=replace(event.turn.decision, memory=None)))

    differences, notes, skip_reasons = None, [], []
    if call:
        sample_count = replay_recording(call, job.settings, models, handle_event, now)
        recorded_turns = call.get_turns_within(sample_count)
        is_truncated = call.is_truncated or len(recorded_turns) < len(call.turns)
        differences = compare_turns(recorded_turns, turn_documents, is_truncated)
        notes = _describe_changed_components(call.header["identities"], compute_identities(bot))
        notes += [
            f"The recording is truncated; turns compared: {len(recorded_turns)}."
        ] * is_truncated
        if not recorded_turns or len(recorded_turns) < len(call.turns):
            skip_reasons = [
                f"Only {len(recorded_turns)} of {len(call.turns)} recorded turns were compared."
            ]
    else:
        clock = bot.make_clock(now)
        with attach_realtime(bot, clock, notes.append) as live_bot:
            models = replace(models, agent=live_bot.agent)
            session_runner = OfflineSessionRunner(
                job.settings, models, clock, handle_event, keeps_turns=False
            )
            session_runner.call_session.start_call()
            session_runner.play_files(job.files)
        sample_count = session_runner.call_session.frame_count * SAMPLES_PER_FRAME
        if not job.expectations:
            skip_reasons = [f"No {FILE_NAME} applies to this call, so nothing was checked."]
    if job.expectations:
        differences = [*(differences or ()), *job.expectations.check_turns(turn_documents)]
    duration_s = time.perf_counter() - start_time
    return ReplayOutcome(
        job, turns, differences, notes, sample_count / SAMPLE_RATE_HZ, duration_s, skip_reasons
    )


def run_in_parallel(
    jobs: Sequence[ReplayJob], process_count: int
) -> Generator[ReplayOutcome, None, None]:
    """Run `jobs` in `process_count` worker processes, and yield the outcomes in job order."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(process_count, context, _initialize_worker, (os.getpid(),)) as pool:
        try:
            with _block_sigint():
                futures = deque(pool.submit(_run_worker_job, job) for job in jobs)
            while futures:
                yield futures.popleft().result()
        except BrokenProcessPool as error:
            raise VoicebotError(
                "A replay worker process died, possibly out of memory. Try --jobs 1."
            ) from error
        except BaseException:  # Ctrl-C or a closed pipe: do not wait for the running jobs.
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise


@contextmanager
def _block_sigint() -> Iterator[None]:
    """Block SIGINT within the context, so that spawned workers inherit the signal mask.

    Ctrl-C then cannot interrupt their imports.
    """
    if sys.platform == "win32":
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _initialize_worker(parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    exit_with_parent(parent_pid)


def _run_worker_job(job: ReplayJob) -> ReplayOutcome:
    return run_job(job, _get_worker_model_cache())


@cache
def _get_worker_model_cache() -> ModelCache:
    model_cache = ModelCache()
    atexit.register(model_cache.close)
    return model_cache


def _describe_changed_components(recorded: Json, current: Mapping[str, str]) -> list[str]:
    changed = [
        name for name, identity in current.items() if recorded.get(name, identity) != identity
    ]
    return [f"Changed since the recording: {', '.join(changed)}."] if changed else []
