"""The interface between a session and the source and sink of its audio."""

from dataclasses import dataclass
from typing import Protocol

from voicebot.audio.samples import SAMPLES_PER_FRAME, Samples
from voicebot.session.events import ControlInput, WarningEvent


@dataclass(frozen=True, slots=True)
class AudioFrame:
    """10 ms of caller audio, with the simultaneous output as the echo canceller's reference."""

    input_frame: Samples
    reference_frame: Samples


@dataclass(frozen=True)
class HangUp:
    """The caller disconnected. No further input follows."""


# A key press is a `DtmfInput`. A `WarningEvent` is forwarded to the session's listener.
TransportInput = AudioFrame | ControlInput | WarningEvent | HangUp


class AudioTransport(Protocol):
    """A full-duplex connection to one caller, carrying mono float samples at 16 kHz.

    Frames are the session's only clock, so a transport delivers one per 10 ms, and fills gaps
    with silence. Only `close` may be called from a thread other than the session's.
    """

    @property
    def has_audio(self) -> bool:
        """Whether audio is connected. If not, the session accepts only text and keys."""

    @property
    def has_backlog(self) -> bool:
        """Whether input is waiting. If not, an idle session sleeps while a batch accumulates."""

    @property
    def playout_position(self) -> int:
        """The count of output samples played so far, as of the last frame received."""

    def receive_input(self) -> TransportInput:
        """Block until the next input is available, and return it."""

    def play_samples(self, samples: Samples) -> None:
        """Append `samples` to the output queue, without blocking."""

    def clear_buffer(self) -> None:
        """Discard the queued output. It does not count towards `playout_position`."""

    def report_voice_activity(self, is_voice: bool) -> None:
        """Receive the VAD decision for the last frame, for input level diagnostics."""

    def close(self) -> None:
        """Hang up, and release the connection. Repeated calls have no effect."""


class PlayoutCounter:
    """The playout position of an output that plays one frame per input frame.

    It depends only on the frame count, so a replay reproduces it exactly.
    """

    def __init__(self) -> None:
        self.position = self._end_position = 0

    def enqueue_samples(self, sample_count: int) -> None:
        self._end_position += sample_count

    def clear_queue(self) -> None:
        self._end_position = self.position

    def advance_frame(self) -> None:
        self.position = min(self.position + SAMPLES_PER_FRAME, self._end_position)
