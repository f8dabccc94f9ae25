"""Playback of recorded audio for annotation. It opens no input device."""

from contextlib import ExitStack
from typing import Any

import pyaudio
import soxr

from voicebot.audio.devices import (
    DeviceUnavailableError,
    Stream,
    initialize_portaudio,
    open_stream,
    select_device,
)
from voicebot.audio.output import AudioOutputBuffer
from voicebot.audio.samples import SAMPLE_RATE_HZ, Samples
from voicebot.common.settings import AudioSettings

_BUFFER_MS = 60


class AudioPlayer:
    def __init__(self, settings: AudioSettings) -> None:
        self.error_message: str | None = None  # set if the output device cannot be opened
        self._exit_stack = ExitStack()
        self._stream: Stream | None = None
        try:
            portaudio = initialize_portaudio()
            self._exit_stack.callback(portaudio.terminate)
            device = select_device(portaudio, "output", settings.output_device)
            self._stream = open_stream(portaudio, device, _BUFFER_MS, self._fill_output_buffer)
            self._buffer = AudioOutputBuffer(self._stream.block_size)
            self._stream.handle.start_stream()
        except (DeviceUnavailableError, OSError) as error:
            self._stream, self.error_message = None, str(error)

    def play_audio(self, samples: Samples | None) -> None:
        """Stop the current playback, and play `samples` unless it is None."""
        if self._stream:
            self._buffer.clear_buffer()
            if samples is not None:
                self._buffer.play_samples(soxr.resample(samples, SAMPLE_RATE_HZ, self._stream.rate))

    def close(self) -> None:
        self._exit_stack.close()

    def _fill_output_buffer(self, *_: Any) -> tuple[bytes, int]:
        assert self._stream
        return self._buffer.pop_block().repeat(self._stream.channels).tobytes(), pyaudio.paContinue
