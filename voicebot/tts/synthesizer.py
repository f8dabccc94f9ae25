"""Thread-safe speech synthesis: a shared phrase cache in front of a pool of worker processes."""

import os
import re
import shutil
import tempfile
import threading
import uuid
from collections import OrderedDict, deque
from collections.abc import Iterable
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path

import numpy as np

from voicebot.audio.samples import Samples, make_silence
from voicebot.common.errors import VoicebotError
from voicebot.common.settings import SynthesisSettings
from voicebot.common.worker_process import WorkerError, WorkerProcess

START_TIMEOUT_S = 30.0
PHRASE_TIMEOUT_S = 3.0
MAX_CACHED_PHRASES = 200
MAX_QUEUED_PREFETCHES = 50
# Starting a worker costs more than rendering a phrase, so a brief overlap does not grow the pool.
POOL_GROWTH_DELAY_S = 0.1

# Engines interpret [[commands]] and <tags>, which a stop name or a caller's words could contain.
_MARKUP_PATTERN = re.compile(r"[\[\]<>\x00-\x1f]")

_PhraseKey = tuple[str, float]  # the text and the speech rate


class Synthesizer:
    """A process-wide text-to-speech service. Any thread may call any method.

    Requests are served in arrival order, ahead of all queued prefetches. The pool starts with one
    worker, and grows to `max_worker_count` (default: the core count) while requests have to wait.
    """

    def __init__(self, settings: SynthesisSettings, max_worker_count: int | None = None) -> None:
        """Start the first worker and return, so that it loads in parallel with the caller."""
        if settings.engine == "piper":
            from voicebot.tts.piper import fetch_voice_model

            fetch_voice_model(settings.piper_voice)  # A worker cannot show download progress.
        self.workers: list[SynthesisWorker] = []
        self._settings = settings
        self._max_worker_count = max_worker_count or _get_core_count()
        # Guards the attributes below and `workers`. It is never held during synthesis.
        self._condition = threading.Condition()
        self._cache: OrderedDict[_PhraseKey, Samples] = OrderedDict()  # least recently used first
        self._pending: dict[_PhraseKey, Future[Samples]] = {}  # queued requests and running jobs
        self._request_queue: deque[_PhraseKey] = deque()
        self._prefetch_queue: deque[_PhraseKey] = deque(maxlen=MAX_QUEUED_PREFETCHES)
        self._is_worker_starting = self._is_prefetching = self._is_closed = False
        self._add_worker()

    @property
    def restart_count(self) -> int:
        """The number of times that a failed worker process has been replaced."""
        return sum(worker.supervisor.restart_count for worker in self.workers)

    def synthesize(self, text: str, rate: float = 1.0) -> Samples:
        """Return the speech for `text` as a read-only array, rendering it unless it is cached.

        `rate` is a multiple of the configured speech rate.
        """
        if not _is_speakable(text):
            return make_silence(0)
        key = (text, rate)
        with self._condition:
            if key in self._cache:
                self._cache.move_to_end(key)
                return self._cache[key]
            if self._is_closed:
                raise _make_closed_error()
            if key not in self._pending:
                self._pending[key] = Future()
                self._request_queue.append(key)
                self._condition.notify()
            future = self._pending[key]
        while not wait([future], POOL_GROWTH_DELAY_S).done:
            self._grow_pool_if_queued(key)
        return future.result()

    def prefetch(self, texts: Iterable[str], rate: float = 1.0) -> None:
        """Queue `texts` for rendering into the cache, and return without blocking.

        They are rendered in order, one at a time, and only while no request is queued. Errors are
        ignored. Beyond `MAX_QUEUED_PREFETCHES`, the oldest queued texts are dropped.
        """
        keys = [(text, rate) for text in texts if _is_speakable(text)]
        with self._condition:
            for key in keys:
                if key in self._cache:
                    self._cache.move_to_end(key)
                elif key not in self._prefetch_queue:
                    self._prefetch_queue.append(key)
            self._condition.notify()

    def close(self) -> None:
        """Kill the workers. Uncached requests, pending or later, raise `VoicebotError`."""
        with self._condition:
            self._is_closed = True
            while self._request_queue:
                self._pending.pop(self._request_queue.pop()).set_exception(_make_closed_error())
            self._condition.notify_all()
        for worker in self.workers:
            worker.close()

    def _add_worker(self) -> None:
        worker = SynthesisWorker(self._settings)
        self.workers.append(worker)
        self._is_worker_starting = True
        threading.Thread(
            target=self._dispatch_jobs, args=[worker], name="tts-dispatcher", daemon=True
        ).start()

    def _grow_pool_if_queued(self, key: _PhraseKey) -> None:
        with self._condition:
            is_capacity_imminent = self._is_worker_starting or self._is_prefetching
            is_pool_full = len(self.workers) >= self._max_worker_count
            if key in self._request_queue and not is_capacity_imminent and not is_pool_full:
                with suppress(OSError):  # The existing workers will serve the request.
                    self._add_worker()

    def _dispatch_jobs(self, worker: "SynthesisWorker") -> None:
        """Run jobs on `worker` until `close`. It takes none while it is still initializing."""
        with suppress(VoicebotError):  # The first job restarts it, and reports the error.
            worker.supervisor.wait_until_ready()
        with self._condition:
            self._is_worker_starting = False
        while job := self._wait_for_job():
            self._run_job(worker, *job)

    def _wait_for_job(self) -> tuple[_PhraseKey, bool] | None:
        """Return the next phrase to render and whether it is a prefetch, or None after `close`."""
        with self._condition:
            while not self._is_closed:
                if self._request_queue:
                    return self._request_queue.popleft(), False
                while self._prefetch_queue and not self._is_prefetching:
                    key = self._prefetch_queue.popleft()
                    if key not in self._cache and key not in self._pending:
                        self._pending[key], self._is_prefetching = Future(), True
                        return key, True
                self._condition.wait()
        return None

    def _run_job(self, worker: "SynthesisWorker", key: _PhraseKey, is_prefetch: bool) -> None:
        outcome: Samples | Exception
        try:
            outcome = worker.synthesize(*key)
        except Exception as error:
            outcome = error
        with self._condition:
            future = self._pending.pop(key)
            if is_prefetch:
                self._is_prefetching = False
            if isinstance(outcome, Exception):
                future.set_exception(outcome)
                return
            self._cache[key] = outcome
            if len(self._cache) > MAX_CACHED_PHRASES:
                self._cache.popitem(last=False)
            future.set_result(outcome)


class SynthesisWorker:
    """A TTS engine in a subprocess, which can be killed if the engine hangs."""

    def __init__(self, settings: SynthesisSettings) -> None:
        self._other_engine = "pyttsx3" if settings.engine == "piper" else "piper"
        # Only `SystemVoiceEngine` creates this directory, and only while it renders a phrase.
        self._temporary_directory = Path(tempfile.gettempdir(), f"voicebot-{uuid.uuid4().hex}")
        config = (settings.model_dump(), self._temporary_directory)
        self.supervisor = WorkerProcess("voicebot.tts.worker", config, START_TIMEOUT_S)

    def synthesize(self, text: str, rate: float) -> Samples:
        """Return the speech for `text`, retrying once in a new process after a `WorkerError`."""
        with suppress(WorkerError):
            return self._request_samples(text, rate)
        try:
            return self._request_samples(text, rate)
        except WorkerError as error:
            raise VoicebotError(
                f"Speech synthesis failed twice: {error}.\n"
                f"Run `voicebot doctor`, or try --tts {self._other_engine}."
            ) from error

    def close(self) -> None:
        self.supervisor.close()
        self._delete_temporary_files()

    def _request_samples(self, text: str, rate: float) -> Samples:
        request = (_MARKUP_PATTERN.sub(" ", text), rate)
        try:
            data = self.supervisor.send_request(request, PHRASE_TIMEOUT_S)
        except VoicebotError:
            self._delete_temporary_files()
            raise
        return np.frombuffer(data, np.float32)

    def _delete_temporary_files(self) -> None:
        shutil.rmtree(self._temporary_directory, ignore_errors=True)


def _is_speakable(text: str) -> bool:
    """Return whether `text` has a letter or a digit. pyttsx3 fails on other text."""
    return any(map(str.isalnum, text))


def _get_core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _make_closed_error() -> VoicebotError:
    return VoicebotError("Cannot synthesize speech: the synthesizer is closed.")
