"""An audio loopback for measuring any voice bot as a black box, from its audio alone.

One stereo PulseAudio null sink carries the caller on its left channel and the bot on its right. The
bot's default microphone reads the left channel, and its default speaker writes the right. Both are
recorded on one sample clock, so every latency includes the bot's own audio buffers.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, Self
from unittest import mock

import numpy as np
import pyaudio
from numpy.typing import NDArray

from voicebot.audio.devices import suppress_driver_stderr
from voicebot.audio.samples import (
    FRAME_MS,
    SAMPLE_RATE_HZ,
    SAMPLES_PER_FRAME,
    Samples,
    slice_circular,
)

TALK_COMMAND = [sys.executable, "-m", "voicebot", "talk"]
CALLER_CHANNEL, BOT_CHANNEL = 0, 1
ACTIVE_RMS_THRESHOLD = 0.01
_PULSEAUDIO_MODULES = [
    "module-null-sink sink_name=loopback rate=48000 channels=2 norewinds=1",
    "module-remap-sink sink_name=speaker master=loopback channels=1 channel_map=mono"
    " master_channel_map=front-right remix=no",
    "module-remap-source source_name=mic master=loopback.monitor channels=1 channel_map=mono"
    " master_channel_map=front-left remix=no",
]


class AudioLoopback:
    def __init__(self, echo: float = 0.0, noise: float = 0.001) -> None:
        self.echo_gain, self.noise_rms = echo, noise
        self.background_noise: Samples = np.zeros(1, np.float32)  # played in a loop
        self.frame_levels: list[Samples] = []  # the RMS of both channels, for each frame
        self._pending_samples: Samples = np.zeros(0, np.float32)
        self._played_sample_count = 0
        self._echo_frames: list[Samples] = []
        self._rng = np.random.default_rng(0)
        self._exit_stack = contextlib.ExitStack()

    def __enter__(self) -> Self:
        stack = self._exit_stack
        self.directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.stdout_path, self.stderr_path = self.directory / "stdout", self.directory / "stderr"
        socket = self.directory / "pulse.sock"
        modules = [
            *_PULSEAUDIO_MODULES,
            f"module-native-protocol-unix socket={socket} auth-anonymous=1",
        ]
        self.server = self._spawn_process(
            ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1"]
            + [argument for module in modules for argument in ("-L", module)],
            os.environ | {"XDG_RUNTIME_DIR": str(self.directory)},
        )
        while not socket.exists():
            if self.server.poll() is not None:
                raise RuntimeError(f"pulseaudio exited with status {self.server.returncode}.")
            time.sleep(0.05)
        time.sleep(0.5)
        environment = {
            "PULSE_SERVER": f"unix:{socket}",
            "PULSE_SINK": "loopback",
            "PULSE_SOURCE": "loopback.monitor",
        }
        stack.enter_context(mock.patch.dict(os.environ, environment))
        with suppress_driver_stderr():
            portaudio = pyaudio.PyAudio()
        stack.callback(portaudio.terminate)
        stream_options = {
            "format": pyaudio.paFloat32,
            "channels": 2,
            "rate": SAMPLE_RATE_HZ,
            "frames_per_buffer": SAMPLES_PER_FRAME,
        }
        portaudio.open(input=True, stream_callback=self._capture_input, **stream_options)
        portaudio.open(output=True, stream_callback=self._generate_output, **stream_options)
        return self

    def __exit__(self, *_: object) -> None:
        self._exit_stack.close()

    def start_process(
        self, command: Sequence[str], terminal: int | None = None
    ) -> subprocess.Popen[bytes]:
        """Start `command` on the loopback, attached to `terminal` or with output sent to files."""
        environment = os.environ | {"PULSE_SINK": "speaker", "PULSE_SOURCE": "mic"}
        if terminal is not None:
            return self._spawn_process(command, environment, terminal, terminal, terminal)
        stdout, stderr = (
            self._exit_stack.enter_context(path.open("w"))
            for path in (self.stdout_path, self.stderr_path)
        )
        return self._spawn_process(command, environment, subprocess.PIPE, stdout, stderr)

    def kill_server(self) -> None:
        self.server.kill()

    def read_turns(self) -> list[dict[str, Any]]:
        if not self.stdout_path.exists():
            return []
        lines = self.stdout_path.read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.startswith('{"') and line.endswith("\n")]

    def find_active_frames(self, channel: int, since: int = 0) -> NDArray[np.intp]:
        """Return the indices, from `since` on, of the frames in which `channel` is audible."""
        levels = np.array(self.frame_levels[since:]).reshape(-1, 2)
        return since + np.flatnonzero(levels[:, channel] > ACTIVE_RMS_THRESHOLD)

    def play_clip(self, clip: Samples) -> int:
        """Play `clip` as the caller to its end. Return the frame index at which it was queued."""
        start_index = len(self.frame_levels)
        self._pending_samples = clip
        time.sleep(len(clip) / SAMPLE_RATE_HZ + 0.15)
        return start_index

    def wait_for_bot_audio(self, since: int, timeout_s: float = 6.0) -> int | None:
        """Return the first frame index from `since` on with bot audio, or None on timeout."""
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            if len(frames := self.find_active_frames(BOT_CHANNEL, since)):
                return int(frames[0])
            time.sleep(0.05)
        return None

    def is_bot_speaking(self, within_s: float) -> bool:
        since = max(0, len(self.frame_levels) - round(within_s * 1000 / FRAME_MS))
        return len(self.find_active_frames(BOT_CHANNEL, since)) > 0

    def wait_for_silence(self, seconds: float = 0.9) -> None:
        while self.is_bot_speaking(seconds):
            time.sleep(0.05)

    def measure_latency_ms(self, clip: Samples) -> int | None:
        """Play `clip` and return the time from its end to the bot's first audio.

        The result is negative if the bot interrupted the clip, and None on timeout.
        """
        start_index = self.play_clip(clip)
        first_index = self.wait_for_bot_audio(start_index)
        if first_index is None:
            return None
        end = int(self.find_active_frames(CALLER_CHANNEL, start_index)[-1]) + 1
        return (first_index - end) * FRAME_MS

    def measure_barge_in_latency_ms(self, clip: Samples) -> int | None:
        """Play `clip` over the bot and return the time from its end to the next bot audio."""
        end = int(self.find_active_frames(CALLER_CHANNEL, self.play_clip(clip))[-1]) + 1
        first_index = self.wait_for_bot_audio(end)
        return None if first_index is None else (first_index - end) * FRAME_MS

    def measure_stop_latency_ms(self, clip: Samples) -> int:
        """Play `clip` over the bot and return the time until the bot pauses for over 300 ms."""
        start = int(self.find_active_frames(CALLER_CHANNEL, self.play_clip(clip))[0])
        frames = np.concatenate([[start], self.find_active_frames(BOT_CHANNEL, start), [10**9]])
        return int(frames[np.flatnonzero(np.diff(frames) > 30)[0]] - start) * FRAME_MS

    def _spawn_process(
        self,
        command: Sequence[str],
        environment: dict[str, str],
        stdin: int = subprocess.DEVNULL,
        stdout: int | IO[str] = subprocess.DEVNULL,
        stderr: int | IO[str] = subprocess.DEVNULL,
    ) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        self._exit_stack.callback(_terminate_process_group, process)
        return process

    def _capture_input(self, data: bytes, *_: object) -> tuple[None, int]:
        stereo_frame = np.frombuffer(data, np.float32).reshape(-1, 2)
        self.frame_levels.append(np.sqrt((stereo_frame**2).mean(axis=0)))
        if self.echo_gain:
            self._echo_frames.append(stereo_frame[:, BOT_CHANNEL] * self.echo_gain)
        return None, pyaudio.paContinue

    def _generate_output(self, _data: None, sample_count: int, *_: object) -> tuple[bytes, int]:
        left = self._rng.normal(0, self.noise_rms, sample_count).astype(np.float32)
        left += slice_circular(self.background_noise, self._played_sample_count, sample_count)
        self._played_sample_count += sample_count
        speech, self._pending_samples = (
            self._pending_samples[:sample_count],
            self._pending_samples[sample_count:],
        )
        left[: len(speech)] += speech
        if self._echo_frames:
            left += self._echo_frames.pop(0)
        return np.stack([left, np.zeros_like(left)], axis=1).tobytes(), pyaudio.paContinue


def wait_for_greeting(loopback: AudioLoopback, timeout_s: float = 90) -> int:
    """Return the index of the first frame with bot audio, or raise TimeoutError."""
    frame_index = loopback.wait_for_bot_audio(0, timeout_s)
    if frame_index is None:
        stderr = loopback.stderr_path.read_text()[-600:] if loopback.stderr_path.exists() else ""
        raise TimeoutError(f"No bot audio within timeout_s={timeout_s}.\n{stderr}")
    return frame_index


def _terminate_process_group(process: subprocess.Popen[bytes]) -> None:
    for signal_number in (signal.SIGINT, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal_number)
            process.wait(4)
            return
