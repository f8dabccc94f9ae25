"""A watchdog that terminates a worker process when its parent exits, also after SIGKILL."""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

_POLL_INTERVAL_S = 0.2


def exit_with_parent(parent_pid: int, cleanup: Callable[[], object] = lambda: None) -> None:
    """Start a daemon thread that calls `cleanup` and exits once `parent_pid` has exited.

    The parent must supply `parent_pid`, because it may exit before the worker gets here.
    Linux's PR_SET_PDEATHSIG is unsuitable: it fires when the spawning thread ends.
    """

    def watch_parent() -> None:
        _wait_for_parent_exit(parent_pid)
        try:
            cleanup()
        finally:
            os._exit(1)

    threading.Thread(target=watch_parent, name="parent-watchdog", daemon=True).start()


def _wait_for_parent_exit(parent_pid: int) -> None:
    if sys.platform == "win32":  # Windows does not reparent orphans.
        import _winapi

        with suppress(OSError):  # The parent has already exited.
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent_pid)
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
    else:
        while os.getppid() == parent_pid:
            time.sleep(_POLL_INTERVAL_S)
