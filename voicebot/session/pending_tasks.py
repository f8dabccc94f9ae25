"""Background tasks with result callbacks. Submission and completion frames are traced."""

import itertools
from collections.abc import Callable
from typing import Any

from voicebot.session.task_executor import QueueName, TaskExecutor, TaskFunction
from voicebot.session.trace import TaskFinished, TaskSubmitted, Tracer

ResultCallback = Callable[[Any], None]


class PendingTasks:
    def __init__(self, executor: TaskExecutor, tracer: Tracer) -> None:
        self._executor, self._trace = executor, tracer
        self._task_ids = itertools.count()
        self._callbacks: dict[int, ResultCallback] = {}

    def submit_task(
        self, frame_index: int, queue_name: QueueName, task: TaskFunction, callback: ResultCallback
    ) -> int:
        """Submit `task` and return its id. `dispatch_results` passes its result to `callback`."""
        task_id = next(self._task_ids)
        self._callbacks[task_id] = callback
        self._trace(TaskSubmitted(frame_index, task_id, queue_name))
        self._executor.submit_task(queue_name, task_id, frame_index, task)
        return task_id

    def cancel_task(self, frame_index: int, task_id: int) -> None:
        self._trace(TaskFinished(frame_index, task_id, is_cancelled=True))
        self._executor.cancel_task(task_id)
        del self._callbacks[task_id]

    def dispatch_results(self, frame_index: int) -> None:
        for task_id, result in self._executor.poll_results(frame_index):
            self._trace(TaskFinished(frame_index, task_id, is_cancelled=False))
            self._callbacks.pop(task_id)(result)
