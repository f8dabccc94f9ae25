"""The `AudioTransport` of audio files and arrays, in virtual time."""

from collections import deque
from collections.abc import Iterable, Iterator

from voicebot.audio.output import AudioOutputBuffer
from voicebot.audio.samples import FRAME_MS, Framer, Samples, make_silence
from voicebot.session.events import DtmfInput
from voicebot.session.transport import AudioFrame, HangUp, PlayoutCounter, TransportInput


class FileAudioTransport:
    """Delivers the queued audio and keys in order, then silence. It never blocks."""

    def __init__(self) -> None:
        self._sources: deque[Iterator[Samples | DtmfInput | HangUp]] = deque()
        self._next_item: Samples | DtmfInput | HangUp | None = None
        self._output_buffer = AudioOutputBuffer()
        self._playout_counter = PlayoutCounter()
        self._is_closed = False

    def enqueue_audio(self, blocks: Iterable[Samples]) -> None:
        """Queue `blocks`, which are read lazily. A final partial frame is dropped."""
        framer = Framer()
        self._sources.append(frame for block in blocks for frame in framer.split_frames(block))

    def enqueue_key(self, key: str) -> None:
        self._sources.append(iter([DtmfInput(key)]))

    def enqueue_hang_up(self) -> None:
        self._sources.append(iter([HangUp()]))

    def has_queued_input(self) -> bool:
        while self._next_item is None and self._sources:
            self._next_item = next(self._sources[0], None)
            if self._next_item is None:
                self._sources.popleft()
        return self._next_item is not None

    @property
    def has_audio(self) -> bool:
        return True

    @property
    def has_backlog(self) -> bool:
        return True

    @property
    def playout_position(self) -> int:
        return self._playout_counter.position

    def receive_input(self) -> TransportInput:
        item = self._next_item if self.has_queued_input() else None
        self._next_item = None
        if self._is_closed:
            return HangUp()
        if isinstance(item, DtmfInput | HangUp):
            return item
        self._playout_counter.advance_frame()
        input_frame = make_silence(FRAME_MS) if item is None else item
        return AudioFrame(input_frame, self._output_buffer.pop_block())

    def play_samples(self, samples: Samples) -> None:
        self._playout_counter.enqueue_samples(len(samples))
        self._output_buffer.play_samples(samples)

    def clear_buffer(self) -> None:
        self._playout_counter.clear_queue()
        self._output_buffer.clear_buffer()

    def report_voice_activity(self, is_voice: bool) -> None:
        pass

    def close(self) -> None:
        self._is_closed = True
