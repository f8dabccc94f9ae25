"""`WorkerProcess` with a real subprocess."""

import os
import threading
from contextlib import closing

import pytest

from voicebot.common.errors import InputError
from voicebot.common.worker_process import WorkerError, WorkerProcess

TIMEOUT_S = 30
WORKER_SOURCE = """
import os, time
from voicebot.common.errors import InputError
from voicebot.common.worker_process import serve_requests

def create_handler(prefix):
    if not prefix:
        raise InputError("prefix is empty")

    def handle_request(request):
        print("library output", flush=True)
        if request == "exit":
            os._exit(1)
        if request == "block":
            time.sleep(600)
        return prefix + request

    return handle_request

serve_requests(create_handler)
"""


@pytest.fixture(autouse=True)
def install_worker_module(tmp_path, monkeypatch):
    (tmp_path / "echo_worker.py").write_text(WORKER_SOURCE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def open_worker(prefix="echo "):
    return closing(WorkerProcess("echo_worker", prefix, TIMEOUT_S))


@pytest.mark.parametrize(
    ("message", "timeout_s", "expected_error"),
    [("exit", TIMEOUT_S, "exited"), ("block", 0.1, "within 0.1 s"), (1, TIMEOUT_S, "TypeError")],
)
def test_send_request_restarts_worker_after_failure(message, timeout_s, expected_error):
    with open_worker() as worker:
        with pytest.raises(WorkerError, match=expected_error):
            worker.send_request(message, timeout_s)
        assert [worker.send_request(text, TIMEOUT_S) for text in "ab"] == ["echo a", "echo b"]
        assert worker.restart_count == 1


def test_send_request_raises_initialization_error_of_exited_worker():
    with open_worker(prefix="") as worker:
        worker.process.wait(TIMEOUT_S)
        with pytest.raises(InputError, match="prefix is empty"):
            worker.send_request("a", TIMEOUT_S)


def test_close_interrupts_request_and_prevents_restart():
    with open_worker() as worker:
        threading.Timer(0.3, worker.close).start()
        for _ in range(2):
            with pytest.raises(WorkerError):
                worker.send_request("block", 600)
        assert worker.restart_count == 0
