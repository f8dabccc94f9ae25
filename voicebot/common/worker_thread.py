"""A serial job executor on a daemon thread. Unlike a thread pool, it cannot block exit."""

import queue
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

Result = TypeVar("Result")
_JobQueue = queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]

_JOIN_TIMEOUT_S = 1.0


class WorkerThread:
    """A thread that runs jobs in submission order, until this object is garbage-collected."""

    def __init__(self, name: str) -> None:
        self._jobs: _JobQueue = queue.SimpleQueue()
        thread = threading.Thread(target=_process_jobs, args=[self._jobs], name=name, daemon=True)
        thread.start()
        weakref.finalize(self, _stop_thread, self._jobs, thread)

    def submit_job(self, function: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        self._jobs.put((future, function))
        return future


def _process_jobs(jobs: _JobQueue) -> None:
    while job := jobs.get():
        _run_job(*job)
        del job  # A reference to the thread's owner would prevent its collection.


def _run_job(future: Future[Result], function: Callable[[], Result]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)


def _stop_thread(jobs: _JobQueue, thread: threading.Thread) -> None:
    """Stop `thread` and wait briefly, because exiting during model inference aborts Python."""
    jobs.put(None)
    if thread is not threading.current_thread():
        thread.join(_JOIN_TIMEOUT_S)
