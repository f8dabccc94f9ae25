"""Process set-up: standard streams, signals, garbage collection and the exit status."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from voicebot.cli.failures import translate_exception
from voicebot.cli.printing import print_warning


def run_command(command: Callable[[], int | None]) -> int:
    """Run `command` and return its exit status. An exception is printed without a traceback."""
    _prepare_streams()
    signal.signal(signal.SIGTERM, _handle_sigterm)
    try:
        return command() or 0
    except Exception as error:
        if os.environ.get("VOICEBOT_TRACEBACK"):
            raise
        failure = translate_exception(error)
        with suppress(OSError):
            print_warning(str(failure))
        return failure.exit_status
    finally:
        _discard_unwritable_output()
        gc.freeze()  # At exit, collecting PyTorch's objects would take about 0.3 s.


@contextmanager
def suspend_garbage_collection() -> Iterator[None]:
    """Disable garbage collection in the block, and freeze the objects that exist at its end.

    Objects created at start-up live until exit, so scanning them only costs time.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def has_terminal() -> bool:
    return all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))


def _prepare_streams() -> None:
    for name, mode in {"stdin": "r", "stdout": "w", "stderr": "w"}.items():
        if getattr(sys, name) is None:
            # The stream was closed. Occupy its descriptor, or the next opened file would get it.
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace", line_buffering=True)


def _handle_sigterm(signal_number: int, _frame: object) -> NoReturn:
    """Raise SystemExit, so that workers are stopped and temporary files deleted, as on Ctrl-C."""
    sys.exit(128 + signal_number)


def _discard_unwritable_output() -> None:
    """Flush stdout and stderr, and redirect one that fails to the null device.

    Otherwise the interpreter would retry the flush at exit and print an error.
    """
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
