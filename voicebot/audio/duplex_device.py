"""Full-duplex audio I/O on one frame clock. The PortAudio callbacks only copy buffers."""

import contextlib
import ctypes
import queue
import statistics
import threading
from collections import deque
from typing import Any, ClassVar

import numpy as np
import pyaudio
import soxr

from voicebot.audio.devices import (
    DeviceUnavailableError,
    Stream,
    initialize_portaudio,
    open_stream,
    select_device,
)
from voicebot.audio.mixing import DcOffsetFilter
from voicebot.audio.output import AudioOutputBuffer
from voicebot.audio.samples import FRAME_MS, SAMPLE_RATE_HZ, Framer, Samples, make_silence
from voicebot.common.settings import AudioSettings

# A stream with no callback for this long is treated as disconnected.
STALL_TIMEOUT_S = 1.5
# Longer at startup, when a Bluetooth headset switches to its microphone profile.
_INITIAL_STALL_TIMEOUT_S = 4.0
_callback_thread = threading.local()


class DuplexAudioDevice:
    _last_close_thread: ClassVar[threading.Thread | None] = None

    def __init__(self, settings: AudioSettings) -> None:
        # PortAudio must not be started while another thread is terminating it.
        if close_thread := DuplexAudioDevice._last_close_thread:
            close_thread.join(STALL_TIMEOUT_S)
            DuplexAudioDevice._last_close_thread = None
        self.overflow_count = 0
        self._input_blocks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._reference_blocks: deque[Samples] = deque()
        self._reference = ReferenceBuffer()
        self._frames_since_output = 0
        self._input_timeout_s = self._output_timeout_s = _INITIAL_STALL_TIMEOUT_S
        system = initialize_portaudio()
        # terminate() can block indefinitely on a disconnected device.
        self._close_thread = threading.Thread(target=system.terminate, daemon=True)
        try:
            microphone = select_device(system, "input", settings.input_device)
            speaker = select_device(system, "output", settings.output_device)
            self.input = open_stream(
                system, microphone, settings.buffer_ms, self._handle_input_block
            )
            self.output = open_stream(
                system, speaker, settings.buffer_ms, self._supply_output_block
            )
            self._output_buffer = AudioOutputBuffer(self.output.block_size)
            self._dc_filter = DcOffsetFilter(self.input.rate)
            self._input_converter = _FrameConverter(self.input)
            self._output_converter = _FrameConverter(self.output)
            self.output.handle.start_stream()
            self.input.handle.start_stream()
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise DeviceUnavailableError(f"Cannot start the audio stream: {error}.") from error
            raise

    def play_samples(self, samples: Samples) -> None:
        self._output_buffer.play_samples(soxr.resample(samples, SAMPLE_RATE_HZ, self.output.rate))

    def clear_buffer(self) -> None:
        self._output_buffer.clear_buffer()

    @property
    def has_backlog(self) -> bool:
        return not self._input_blocks.empty()

    def read(self) -> list[tuple[Samples, Samples]]:
        """Block for input, and return (input frame, simultaneous reference frame) pairs."""
        try:
            data = self._input_blocks.get(timeout=self._input_timeout_s)
        except queue.Empty:
            raise DeviceUnavailableError("The microphone stopped.") from None
        self._input_timeout_s = STALL_TIMEOUT_S
        block = np.frombuffer(data, np.float32)
        if self.input.channels > 1:
            block = block.reshape(-1, self.input.channels).mean(axis=1)
        frames = self._input_converter.convert_block(self._dc_filter.remove_offset(block))
        self._frames_since_output += len(frames)
        while self._reference_blocks:
            self._reference.push_frames(
                self._output_converter.convert_block(self._reference_blocks.popleft())
            )
            self._frames_since_output, self._output_timeout_s = 0, STALL_TIMEOUT_S
        output_stall_s = self._frames_since_output * FRAME_MS / 1000
        if not self.has_backlog and output_stall_s > self._output_timeout_s:
            raise DeviceUnavailableError("The speaker stopped.")
        return [(frame, self._reference.pop_frame(not self.has_backlog)) for frame in frames]

    def close(self) -> None:
        """Terminate PortAudio. Later calls do nothing, since concurrent closes double-free."""
        with contextlib.suppress(RuntimeError):
            self._close_thread.start()
            DuplexAudioDevice._last_close_thread = self._close_thread
            self._close_thread.join(0.3)

    def _handle_input_block(
        self, data: bytes, _frame_count: int, _time_info: Any, flags: int
    ) -> tuple[None, int]:
        _retain_thread_state()
        self.overflow_count += bool(flags & pyaudio.paInputOverflow)
        self._input_blocks.put(data)
        return None, pyaudio.paContinue

    def _supply_output_block(self, *_: Any) -> tuple[bytes, int]:
        _retain_thread_state()
        block = self._output_buffer.pop_block()
        self._reference_blocks.append(block)
        if self.output.channels > 1:
            block = block.repeat(self.output.channels)
        return block.tobytes(), pyaudio.paContinue


def _retain_thread_state() -> None:
    """Keep the calling PortAudio thread's interpreter state alive between callbacks.

    CPython otherwise creates and destroys it in every callback, which costs 1% of a core.
    """
    if not hasattr(_callback_thread, "gil_state"):
        _callback_thread.gil_state = ctypes.pythonapi.PyGILState_Ensure()


class _FrameConverter:
    def __init__(self, stream: Stream) -> None:
        # Higher qualities hold back tens of milliseconds.
        self._resampler = soxr.ResampleStream(stream.rate, SAMPLE_RATE_HZ, 1, quality="LQ")
        self._needs_resampling = stream.rate != SAMPLE_RATE_HZ
        self._framer = Framer()

    def convert_block(self, block: Samples) -> list[Samples]:
        if self._needs_resampling:
            block = self._resampler.resample_chunk(block)
        return self._framer.split_frames(block)


class ReferenceBuffer:
    """A jitter buffer that keeps reference frames at a constant lead over input frames.

    The echo canceller must reconverge whenever the lead changes. The buffer therefore absorbs
    jitter, and corrects only persistent drift from dropped frames or separate device clocks.
    """

    _TARGET_LEAD_FRAMES, _LEAD_TOLERANCE_FRAMES, _WINDOW_FRAMES = 2, 2, 50

    def __init__(self) -> None:
        self._frames: deque[Samples] = deque()
        self._lead_frames = 0  # frames pushed minus frames popped; negative after an underrun
        self._lead_history: list[int] = []

    def push_frames(self, frames: list[Samples]) -> None:
        self._frames.extend(frames[max(0, -self._lead_frames) :])
        self._lead_frames += len(frames)

    def pop_frame(self, is_current: bool) -> Samples:
        """Return the next reference frame, or silence on underrun.

        `is_current` is false while the reader drains a backlog, when the lead is not sampled.
        """
        if is_current:
            self._lead_history.append(self._lead_frames)
        if len(self._lead_history) == self._WINDOW_FRAMES:
            self._correct_drift(
                int(statistics.median(self._lead_history)) - self._TARGET_LEAD_FRAMES
            )
            self._lead_history.clear()
        self._lead_frames -= 1
        return self._frames.popleft() if self._frames else make_silence(FRAME_MS)

    def _correct_drift(self, drift_frames: int) -> None:
        if drift_frames > self._LEAD_TOLERANCE_FRAMES or drift_frames <= -self._TARGET_LEAD_FRAMES:
            self._lead_frames -= drift_frames
            while len(self._frames) > max(0, self._lead_frames):
                self._frames.popleft()
            self._frames.extendleft(
                [make_silence(FRAME_MS)] * (self._lead_frames - len(self._frames))
            )
