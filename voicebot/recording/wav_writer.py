"""An incremental WAV writer, whose file is valid after every write."""

import io
import os
import struct

from voicebot.audio.samples import SAMPLE_RATE_HZ, Samples
from voicebot.common.private_files import write_all_bytes

_IEEE_FLOAT, _BYTES_PER_SAMPLE = 3, 4
_HEADER = struct.Struct("<4sI4s 4sIHHIIHHH 4sII 4sI")


class StreamingWavWriter:
    """Writes 32-bit floats, so that a replay receives the session's exact input."""

    def __init__(self, file: io.FileIO, channel_count: int) -> None:
        self._file, self._channel_count = file, channel_count
        self._sample_count = 0
        self._write_header()

    def append_samples(self, samples: Samples) -> None:
        """Append `samples` of shape (sample count, channel count), and update the header."""
        self._file.seek(0, os.SEEK_END)
        write_all_bytes(self._file, samples.astype("<f4").tobytes())
        self._sample_count += len(samples)
        self._write_header()

    def _write_header(self) -> None:
        block_align = self._channel_count * _BYTES_PER_SAMPLE
        data_size = self._sample_count * block_align
        byte_rate, bits_per_sample = SAMPLE_RATE_HZ * block_align, 8 * _BYTES_PER_SAMPLE
        header = _HEADER.pack(
            *(b"RIFF", _HEADER.size - 8 + data_size, b"WAVE"),
            *(b"fmt ", 18, _IEEE_FLOAT, self._channel_count, SAMPLE_RATE_HZ),
            *(byte_rate, block_align, bits_per_sample, 0),
            *(b"fact", 4, self._sample_count),
            *(b"data", data_size),
        )
        self._file.seek(0)
        write_all_bytes(self._file, header)
