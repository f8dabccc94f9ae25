"""A supervised worker subprocess that answers requests, and the loop that runs inside it.

Messages are pickled, and pass only through the worker's own standard input and output. The first
message is the configuration, which the worker acknowledges once it has initialized.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from voicebot.common.errors import InputError, VoicebotError
from voicebot.common.parent_watchdog import exit_with_parent

RequestHandler = Callable[[Any], object]


class WorkerError(VoicebotError):
    """The worker timed out, exited, raised an unexpected exception, or was closed."""


class WorkerProcess:
    """The supervisor of a subprocess that runs `module`, which must call `serve_requests`.

    After any failure the process is killed, and the next request restarts it. One thread at a
    time may make requests, and any thread may call `close`.
    """

    def __init__(self, module: str, config: object, start_timeout_s: float) -> None:
        """Start the process with `config`, without waiting for it to initialize."""
        self.restart_count = 0
        self._module, self._config, self._start_timeout_s = module, config, start_timeout_s
        self._lifecycle_lock = threading.Lock()
        self._is_starting = self._is_closed = False
        self._start_process()

    def wait_until_ready(self) -> None:
        """Block until the worker has initialized, after restarting it if it has exited."""
        with self._lifecycle_lock:
            if self._is_closed:
                raise WorkerError("the worker process was closed")
            # A process that exited during initialization has left its error in the pipe.
            if not self._is_starting and self.process.poll() is not None:
                self._stop_process()
                self.restart_count += 1
                self._start_process()
        if self._is_starting:
            self._is_starting = False
            with self._supervise_io(self._start_timeout_s):
                self._receive_response()

    def send_request(self, request: object, timeout_s: float) -> Any:
        """Return the worker's response to `request`. `timeout_s` excludes initialization.

        A `VoicebotError` in the worker is raised here. Other failures raise `WorkerError`.
        """
        self.wait_until_ready()
        with self._supervise_io(timeout_s):
            self._send_message(request)
            return self._receive_response()

    def kill(self) -> None:
        """Kill the process and wait for it to exit. The next request restarts it."""
        with self._lifecycle_lock:
            self._is_starting = False
            self._stop_process()

    def close(self) -> None:
        """Kill the process. A request in progress and all later ones raise `WorkerError`."""
        with self._lifecycle_lock:
            self._is_closed = True
            self._stop_process()

    def _start_process(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", self._module, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._is_starting = True
        with suppress(OSError):  # `wait_until_ready` reports a process that has already exited.
            self._send_message(self._config)

    def _stop_process(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in filter(None, (self.process.stdin, self.process.stdout)):
            with suppress(OSError):  # Closing flushes unsent input.
                pipe.close()

    @contextmanager
    def _supervise_io(self, timeout_s: float) -> Iterator[None]:
        """Kill the process if the block raises or runs for longer than `timeout_s`."""
        timer = threading.Timer(timeout_s, self.process.kill)
        timer.daemon = True
        timer.start()
        try:
            yield
        except BaseException as error:
            self._stop_process()
            if isinstance(error, OSError | EOFError | ValueError | pickle.UnpicklingError):
                raise WorkerError(
                    f"the worker process exited or did not respond within {timeout_s:g} s"
                ) from error
            raise
        finally:
            timer.cancel()

    def _send_message(self, message: object) -> None:
        assert self.process.stdin
        _write_message(self.process.stdin, message)

    def _receive_response(self) -> Any:
        assert self.process.stdout
        response = pickle.load(self.process.stdout)
        if isinstance(response, VoicebotError):
            raise response
        return response


def serve_requests(
    create_handler: Callable[[Any], RequestHandler], cleanup: Callable[[], object] = lambda: None
) -> None:
    """Answer a `WorkerProcess`'s requests with `create_handler(config)`, until the first error.

    If the parent process exits first, this process calls `cleanup` and exits too.
    """
    # Ctrl-C reaches the whole process group, and only the parent should handle it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with_parent(int(sys.argv[1]), cleanup)
    # Libraries print to standard output, so the responses use a duplicate of its descriptor.
    requests, responses = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with suppress(BrokenPipeError):
        try:
            handle_request = create_handler(pickle.load(requests))
            _write_message(responses, None)
            while True:  # The end of the input raises EOFError.
                _write_message(responses, handle_request(pickle.load(requests)))
        except Exception as error:
            _write_message(responses, _make_picklable_error(error))


def _write_message(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _make_picklable_error(error: Exception) -> VoicebotError:
    """Return `error` as a class whose constructor takes the message, as unpickling requires."""
    if isinstance(error, VoicebotError):
        return (InputError if isinstance(error, InputError) else VoicebotError)(str(error))
    return WorkerError(f"{type(error).__name__}: {error}".splitlines()[0])
