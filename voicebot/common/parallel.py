"""joblib's `Parallel`, with worker processes that exit when this process does."""

import os
from typing import Any

from joblib import Parallel
from joblib.parallel import LokyBackend

from voicebot.common.parent_watchdog import exit_with_parent


class _WatchdogBackend(LokyBackend):  # type: ignore[misc]
    """`Parallel` itself accepts an `initializer` only from joblib 1.5."""

    def configure(self, *args: Any, **kwargs: Any) -> Any:
        return super().configure(
            *args, initializer=exit_with_parent, initargs=(os.getpid(),), **kwargs
        )


def create_parallel(job_count: int, **options: Any) -> Parallel:
    """Return `Parallel(job_count, **options)`. Use it for every joblib pool."""
    return Parallel(job_count, backend=_WatchdogBackend(nesting_level=0), **options)
