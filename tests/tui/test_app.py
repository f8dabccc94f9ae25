"""End-to-end tests of `voicebot talk` on a pseudo-terminal."""

import signal
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from tests.support.terminal import PseudoTerminal

pytestmark = pytest.mark.slow


@contextmanager
def spawn_voicebot(data_dir, *options):
    command = [sys.executable, "-m", "voicebot", "--data-dir", data_dir, "--policy", "rules"]
    with closing(PseudoTerminal()) as terminal:
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal.slave_fd)
        with subprocess.Popen([*command, *options], **streams) as process:
            try:
                yield terminal, process
            finally:
                process.kill()


@pytest.mark.parametrize("trigger", ["\x03", signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_run_tui_restores_terminal_on_exit(tmp_path, trigger):
    with spawn_voicebot(tmp_path) as (terminal, process):
        terminal.wait_for_text("Hello")
        assert not terminal.is_restored
        if isinstance(trigger, str):
            terminal.send_keys(trigger)
        else:
            process.send_signal(trigger)
        assert process.wait(10) == 0
        assert terminal.is_restored
        assert b"ALSA" not in terminal.output


def test_talk_reports_unknown_device_without_escape_codes(tmp_path):
    with spawn_voicebot(tmp_path, "--input-device", "no such thing") as (terminal, process):
        assert process.wait(60) == 2
        terminal.wait_for_text("\n")
        assert terminal.output.startswith(b'voicebot: No microphone matches "no such thing".')
        assert b"\x1b" not in terminal.output
