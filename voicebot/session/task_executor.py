"""Executors for a session's slow tasks: on threads in real time, or in virtual time."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Protocol

from voicebot.audio.samples import FRAME_MS
from voicebot.common.errors import VoicebotError
from voicebot.common.worker_thread import WorkerThread

TaskFunction = Callable[[], Any]

# A thread cannot be killed, so a task that exceeds this timeout ends the session.
TASK_TIMEOUT_S = 30


class QueueName(StrEnum):
    """A task queue. Recordings store the values."""

    ASR = "hearing"
    TTS = "speech"


class TaskExecutor(Protocol):
    """Runs the tasks of each queue in order. A `task_id` is never reused."""

    def post_task(self, queue_name: QueueName, task: TaskFunction) -> None:
        """Schedule `task`, and discard its result."""

    def submit_task(
        self, queue_name: QueueName, task_id: int, frame_index: int, task: TaskFunction
    ) -> None:
        """Schedule `task`, whose result `poll_results` will return."""

    def cancel_task(self, task_id: int) -> None: ...

    def poll_results(self, frame_index: int) -> list[tuple[int, Any]]:
        """Return the id and the result of each task that has finished by `frame_index`."""


@dataclass(frozen=True)
class _SubmittedTask:
    queue_name: QueueName
    submit_frame_index: int
    future: Future[Any]


class ThreadTaskExecutor:
    """One thread per queue. `poll_results` raises if a task raised or timed out."""

    def __init__(self) -> None:
        self._threads = {name: WorkerThread(name.name.lower()) for name in QueueName}
        self._pending_tasks: dict[int, _SubmittedTask] = {}
        self._posted_futures: deque[Future[Any]] = deque()

    def post_task(self, queue_name: QueueName, task: TaskFunction) -> None:
        self._posted_futures.append(self._threads[queue_name].submit_job(task))

    def submit_task(
        self, queue_name: QueueName, task_id: int, frame_index: int, task: TaskFunction
    ) -> None:
        future = self._threads[queue_name].submit_job(task)
        self._pending_tasks[task_id] = _SubmittedTask(queue_name, frame_index, future)

    def cancel_task(self, task_id: int) -> None:
        self._pending_tasks.pop(task_id).future.cancel()

    def poll_results(self, frame_index: int) -> list[tuple[int, Any]]:
        while self._posted_futures and self._posted_futures[0].done():
            self._posted_futures.popleft().result()  # Propagates the task's exception.
        pending = self._pending_tasks
        finished_ids = [task_id for task_id, task in pending.items() if task.future.done()]
        results = [(task_id, pending.pop(task_id).future.result()) for task_id in finished_ids]
        for task in pending.values():
            if (frame_index - task.submit_frame_index) * FRAME_MS > TASK_TIMEOUT_S * 1000:
                raise VoicebotError(
                    f"The {task.queue_name.name} task timed out after {TASK_TIMEOUT_S} s. "
                    "Restart voicebot, and run `voicebot doctor` if this recurs."
                )
        return results

    def close(self) -> None:
        """Cancel all tasks that have not started."""
        for future in self._posted_futures:
            future.cancel()
        for task in self._pending_tasks.values():
            task.future.cancel()


class VirtualTimeExecutor:
    """Delivers each result `DELAY_FRAMES` after submission, regardless of its wall time.

    A task runs only when its result is due, so a cancelled task costs nothing.
    """

    DELAY_FRAMES = 8

    def __init__(self) -> None:
        self._pending_tasks: dict[int, tuple[int, TaskFunction]] = {}

    def get_completion_frame(self, task_id: int, frame_index: int) -> int:
        """Return the frame at which a task that was submitted at `frame_index` finishes."""
        return frame_index + self.DELAY_FRAMES

    def post_task(self, queue_name: QueueName, task: TaskFunction) -> None:
        task()

    def submit_task(
        self, queue_name: QueueName, task_id: int, frame_index: int, task: TaskFunction
    ) -> None:
        self._pending_tasks[task_id] = self.get_completion_frame(task_id, frame_index), task

    def cancel_task(self, task_id: int) -> None:
        del self._pending_tasks[task_id]

    def poll_results(self, frame_index: int) -> list[tuple[int, Any]]:
        pending = self._pending_tasks
        due_ids = [task_id for task_id, (due, _) in pending.items() if due <= frame_index]
        return [(task_id, pending.pop(task_id)[1]()) for task_id in due_ids]
