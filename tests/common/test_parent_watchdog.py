"""Worker processes exit with their parent, even if they are busy and it receives SIGKILL."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from voicebot.common.paths import example_call

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals"),
]

TIMEOUT_S = 60
EXIT_TIMEOUT_S = 15

BLOCK_SYNTHESIS = """
import time, pyttsx3.engine
pyttsx3.engine.default_engine_by_sys_platform = lambda: "dummy"
def write_and_block(self, text, rate, path):
    path.write_text(text)
    time.sleep(600)
from voicebot.tts.system_voice import SystemVoiceEngine
SystemVoiceEngine._synthesize_to_file = write_and_block
"""
SYNTHESIZE = """
from voicebot.common.settings import load_settings
from voicebot.tts.synthesizer import Synthesizer
Synthesizer(load_settings().synthesis).synthesize("Elm Street.")
"""
LEARN = """
from voicebot.common.settings import load_settings
from voicebot.training.policy.online.learner import OnlineLearner
class Block:
    def __reduce__(self):
        return exec, ("open('started', 'w'); import time; time.sleep(600)",)
learner = OnlineLearner(load_settings(overrides={"data_dir": "data"}), is_live=True)
learner.worker.send_request(Block(), timeout_s=600)
"""
RUN_EXPERIMENT = """
import pathlib, time
from voicebot.experiments.runs import Runner
def block_task(task):
    pathlib.Path("started").touch()
    time.sleep(600)
Runner(pathlib.Path("out"), jobs=2).run_tasks(block_task, [1], [])
"""


def wait_until(condition, timeout_s=TIMEOUT_S):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def list_running_processes(processes):
    running = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                running.append(process)
    return running


def signal_and_wait_for_exit(parent, send_signal):
    """Call `send_signal`, and wait until all descendants of `parent` have exited."""
    descendants = parent.children(recursive=True)
    assert descendants
    send_signal()
    parent.wait(TIMEOUT_S)
    wait_until(lambda: not list_running_processes(descendants), EXIT_TIMEOUT_S)


@pytest.fixture
def start_python(tmp_path):
    parents = []

    def start_python(*arguments, env=os.environ):
        streams = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, *map(str, arguments)]
        parents.append(psutil.Popen(command, cwd=tmp_path, env=env, process_group=0, **streams))
        return parents[-1]

    yield start_python
    for parent in parents:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(parent.pid, signal.SIGKILL)
        parent.communicate()


@pytest.fixture
def parallel_replay(start_python, tmp_path):
    (tmp_path / "junit.xml").write_text("the report of an earlier run")
    options = ["--jobs", "2", "--policy", "rules", "--data-dir", "data", "--junit", "junit.xml"]
    return start_python("-m", "voicebot", "replay", *[example_call("next-bus")] * 20, *options)


def test_replay_workers_exit_after_sigkill(parallel_replay, tmp_path):
    assert parallel_replay.stdout.readline()
    signal_and_wait_for_exit(parallel_replay, parallel_replay.kill)
    assert 'errors="1"' in (tmp_path / "junit.xml").read_text()


def test_replay_prints_no_traceback_on_sigint_during_worker_start(parallel_replay):
    def count_importing_workers():
        workers = [
            child
            for child in parallel_replay.children()
            if "--multiprocessing-fork" in child.cmdline()
        ]
        return sum(worker.cpu_times().user > 0.1 for worker in workers)

    wait_until(count_importing_workers)
    signal_and_wait_for_exit(parallel_replay, lambda: os.killpg(parallel_replay.pid, signal.SIGINT))
    assert (parallel_replay.returncode, parallel_replay.stderr.read()) == (130, b"")


@pytest.mark.parametrize("script", [LEARN, RUN_EXPERIMENT], ids=["learner", "experiment"])
def test_busy_workers_exit_after_sigkill(start_python, tmp_path, script):
    parent = start_python("-c", script)
    wait_until((tmp_path / "started").exists)
    signal_and_wait_for_exit(parent, parent.kill)


def test_synthesis_worker_deletes_its_file_and_exits_after_sigkill(start_python, tmp_path):
    """Simulate the file-based engines of macOS and Windows with pyttsx3's dummy driver."""
    (tmp_path / "sitecustomize.py").write_text(BLOCK_SYNTHESIS)
    (temporary_directory := tmp_path / "tmp").mkdir()
    python_path = os.pathsep.join([str(tmp_path), *sys.path])
    env = os.environ | {"TMPDIR": str(temporary_directory), "PYTHONPATH": python_path}
    parent = start_python("-c", SYNTHESIZE, env=env)
    wait_until(lambda: any(temporary_directory.rglob("*.wav")))
    signal_and_wait_for_exit(parent, parent.kill)
    assert not list(temporary_directory.iterdir())
