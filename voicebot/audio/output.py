"""An in-memory queue of output audio."""

from collections import deque

import numpy as np

from voicebot.audio.samples import SAMPLES_PER_FRAME, Samples


class AudioOutputBuffer:
    """An output that queues fixed-size blocks for a consumer to pop at its own rate.

    It is thread-safe for one producer and one consumer.
    """

    def __init__(self, block_size: int = SAMPLES_PER_FRAME) -> None:
        self._silence = np.zeros(block_size, np.float32)
        self._blocks: deque[Samples] = deque()

    def play_samples(self, samples: Samples) -> None:
        block_size = len(self._silence)
        self._blocks.extend(
            np.pad(samples, (0, -len(samples) % block_size)).reshape(-1, block_size)
        )

    def clear_buffer(self) -> None:
        self._blocks.clear()

    def pop_block(self) -> Samples:
        try:
            return self._blocks.popleft() if self._blocks else self._silence
        except IndexError:  # cleared by the producer after the check
            return self._silence
