"""The command as a process: usage errors, standard streams, signals and disk errors."""

import errno
import json
import os
import resource
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import psutil
import pytest
from typer import TyperException

from tests.transit.small_feed import build_feed_files, write_feed
from voicebot.cli.app import app
from voicebot.cli.failures import translate_exception
from voicebot.common.paths import MODELS_DIRECTORY

VOICEBOT = [sys.executable, "-m", "voicebot"]
CHAT = ["chat", "--policy", "rules", "--now", "2027-03-02T09:00"]
OVERLONG_LINE = b"from Homewood " * 400 + b"\n"


@pytest.fixture
def start_voicebot(tmp_path):
    """Yield a function that starts `voicebot` with buffered standard output, as users have it."""
    processes = []

    def spawn_process(*arguments, env=(), **streams):
        process = subprocess.Popen(
            [*VOICEBOT, *arguments, "--data-dir", tmp_path / "data"],
            env=os.environ | {"PYTHONUNBUFFERED": ""} | dict(env),
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams,
        )
        processes.append(process)
        return process

    yield spawn_process
    for process in processes:
        process.kill()


@pytest.fixture
def no_audio_environment(tmp_path):
    (tmp_path / "alsa.conf").write_text("pcm.absent { type hw card 99 }")
    return {"ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf"), "PULSE_SERVER": "unix:/dev/null"}


def wait_for_exit(process, stdin=None):
    output, stderr = process.communicate(stdin, timeout=120)
    return process.returncode, output, stderr.decode()


def test_version_option_prints_version(capsys):
    assert app(["--version"], standalone_mode=False) == 0
    assert capsys.readouterr().out == f"voicebot {version('voicebot')}\n"


def test_help_does_not_import_slow_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "voicebot", "train", "iq", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pydantic", "rich", "torch"}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", "understand"),
        ("study an", "annotate"),
        ("chat --dat", "--data-dir"),
        ("--no-tui --asr m", "moonshine"),
    ],
)
def test_bash_completion_offers_commands_and_options(line, expected):
    arguments = ["voicebot", *line.split(" ")]
    script = f"""
        eval "$(_VOICEBOT_COMPLETE=source_bash voicebot)"
        COMP_WORDS=("$@") COMP_CWORD={len(arguments) - 1}
        _voicebot_completion voicebot
        echo "${{COMPREPLY[@]}}"
    """
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    output = subprocess.check_output(["bash", "-c", script, "-", *arguments], env=env, timeout=60)
    assert expected in output.decode().split()


@pytest.mark.parametrize(
    ("line", "cause", "remedy"),
    [
        ("caht", "Did you mean 'chat'", "voicebot --help"),
        ("feed", "needs a command", "add, check"),
        ("train", "needs a command", "sentiment, iq, policy"),
        ("plan Oakland", "Missing argument 'TO'", "voicebot plan --help"),
        ("chat --seed x", "--seed", "voicebot chat --help"),
        ("--json chat", "(chat)", "before its options"),
    ],
)
def test_translate_exception_formats_usage_error_in_two_lines(line, cause, remedy):
    with pytest.raises(TyperException) as raised:
        app(line.split(), prog_name="voicebot", standalone_mode=False)
    failure = translate_exception(raised.value)
    first, second = str(failure).splitlines()
    assert (failure.exit_status, cause in first, remedy in second) == (2, True, True)


@pytest.mark.parametrize(
    ("error", "status", "expected"),
    [
        (OSError(errno.ENOSPC, "No space", "a.csv"), 1, "a.csv: No space.\nFree some space"),
        (OSError(errno.EROFS, "Read-only", "a.csv"), 1, "another --data-dir"),
        (OSError(errno.ENOTDIR, "Not a directory", "a/b"), 2, "Check the path"),
        (MemoryError(), 1, "Out of memory"),
        (ImportError("libportaudio.so"), 1, "import a library: libportaudio.so"),
        (ValueError("one\ntwo\nthree"), 1, "Internal error, ValueError: one two three.\n"),
    ],
)
def test_translate_exception_reports_cause_and_exit_status(error, status, expected):
    failure = translate_exception(error)
    assert (failure.exit_status, expected in str(failure)) == (status, True)


@pytest.mark.parametrize("arguments", [["feed", "list"], ["understand"], CHAT])
def test_command_exits_silently_on_broken_pipe(start_voicebot, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    process = start_voicebot(*arguments, stdout=writer)
    os.close(writer)
    assert wait_for_exit(process, b'{"text": "yes"}\n') == (1, None, "")


def test_chat_treats_closed_streams_as_empty(start_voicebot):
    assert wait_for_exit(start_voicebot(*CHAT, preexec_fn=lambda: os.closerange(0, 2))) == (
        0,
        b"",
        "",
    )


def test_command_reports_full_disk_once(start_voicebot, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    with (tmp_path / "out").open("w") as file:
        status, _, stderr = wait_for_exit(
            start_voicebot("policy", "list", stdout=file, preexec_fn=limit_file_size)
        )
    assert (status, len(stderr.splitlines())) == (1, 2)
    assert "Free some space" in stderr


def test_chat_replaces_unencodable_characters(start_voicebot):
    status, output, _ = wait_for_exit(
        start_voicebot(*CHAT, env={"PYTHONIOENCODING": "ascii"}), "café\n".encode()
    )
    assert (status, b"you: caf?" in output) == (0, True)


def test_command_rejects_file_as_data_directory(start_voicebot, tmp_path):
    (tmp_path / "data").touch()
    status, _, stderr = wait_for_exit(start_voicebot("policy", "list"))
    assert (status, "is a file" in stderr) == (2, True)


def test_chat_rejects_truncated_policy_file(start_voicebot, tmp_path):
    content = next(MODELS_DIRECTORY.glob("policy*.safetensors")).read_bytes()
    (tmp_path / "half").write_bytes(content[: len(content) // 2])
    status, output, stderr = wait_for_exit(start_voicebot("chat", "--policy", tmp_path / "half"))
    assert (status, output, len(stderr.splitlines())) == (2, b"", 1)
    assert "half is damaged" in stderr


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_chat_exits_silently_on_signal(start_voicebot, signal_number):
    process = start_voicebot(*CHAT, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    process.stdout.readline()
    process.send_signal(signal_number)
    assert (process.wait(60), process.stderr.read()) == (128 + signal_number, b"")


def test_gtfs_import_keeps_blocking_reads_interruptible():
    program = (
        "import os, signal, threading; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "import voicebot.transit.gtfs.stop_times\n"
        "main_thread_id = threading.get_ident()\n"
        "threading.Timer(0.5, signal.pthread_kill, [main_thread_id, signal.SIGINT]).start()\n"
        "os.read(os.pipe()[0], 1)"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert b"KeyboardInterrupt" in result.stderr


def test_experiment_reports_killed_worker_and_stops_other_workers(start_voicebot):
    process = start_voicebot("experiment", "iq-reward", "--jobs", "2")
    workers = []
    while len(workers) < 2:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.2)
        children = psutil.Process(process.pid).children()
        workers = [child for child in children if "LokyProcess" in " ".join(child.cmdline())]
    workers[0].kill()
    status, _, stderr = wait_for_exit(process)
    assert (status, "A worker process died" in stderr.splitlines()[-1]) == (1, True)
    assert psutil.wait_procs(workers, 10)[1] == []


def test_chat_exits_on_overlong_piped_line(start_voicebot):
    status, output, stderr = wait_for_exit(
        start_voicebot(*CHAT, "--json"), b"Oakland\n" + OVERLONG_LINE + b"downtown\n"
    )
    assert (status, len(output.splitlines()), "characters at most" in stderr) == (2, 2, True)


def test_chat_continues_after_overlong_line_at_terminal(start_voicebot):
    master_fd, slave_fd = os.openpty()
    process = start_voicebot(*CHAT, "--json", stdin=slave_fd)
    os.write(master_fd, b"x" * 2100 + b"\nOakland\n\x04")
    status, output, stderr = wait_for_exit(process)
    for descriptor in (master_fd, slave_fd):
        os.close(descriptor)
    assert (status, len(stderr.splitlines())) == (0, 1)
    assert [json.loads(line)["user"]["text"] for line in output.splitlines()[1:]] == ["Oakland"]


@pytest.mark.slow
def test_talk_discards_entire_overlong_line(start_voicebot, no_audio_environment):
    process = start_voicebot("talk", *CHAT[1:], "--json", env=no_audio_environment)
    status, output, stderr = wait_for_exit(process, OVERLONG_LINE + b"Oakland\n")
    assert (status, stderr.count("characters at most")) == (0, 1)
    assert [json.loads(line)["user"]["text"] for line in output.splitlines()[1:]] == ["Oakland"]


@pytest.mark.slow
def test_replay_warns_about_feed_errors(start_voicebot, tmp_path):
    feed = write_feed(tmp_path / "feed", build_feed_files("1 A 8:00 C 8:20", "2 A 9:00 C 8:20"))
    process = start_voicebot("replay", "--example", "next-bus", "--feed", feed, "--policy", "rules")
    assert b"voicebot feed check" in process.stderr.readline()
    process.terminate()
    assert wait_for_exit(process)[0] == 143
