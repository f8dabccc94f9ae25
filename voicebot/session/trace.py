"""Trace events: a session's inputs with their timing, sufficient for an exact replay.

`frame_index` is the count of frames that the session had received at the event.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from voicebot.audio.samples import Samples
from voicebot.audio.vad import VadResult
from voicebot.dialog.domain import Snapshot
from voicebot.session.events import ControlInput, MicrophoneMode, TurnCommitted
from voicebot.session.turn_detector import TurnCommand


@dataclass(frozen=True, slots=True)
class FrameProcessed:
    input_frame: Samples
    reference_frame: Samples
    aec_output: Samples
    vad_result: VadResult
    microphone_mode: MicrophoneMode
    has_audio_device: bool
    is_idle: bool  # before the frame was processed


@dataclass(frozen=True)
class CallStarted:
    """The start of a call. Without a greeting it is tentative, since the input may be noise."""

    frame_index: int
    call_number: int
    has_greeting: bool
    microphone_mode: MicrophoneMode
    has_audio_device: bool


@dataclass(frozen=True)
class ControlReceived:
    frame_index: int
    control: ControlInput


@dataclass(frozen=True)
class CommandIssued:
    frame_index: int
    command: TurnCommand


@dataclass(frozen=True)
class ClockRead:
    frame_index: int
    time: datetime
    snapshot: Snapshot = None  # read together with the time


@dataclass(frozen=True)
class TaskSubmitted:
    """A background task was submitted."""

    frame_index: int
    task_id: int
    queue_name: str


@dataclass(frozen=True)
class TaskFinished:
    """A background task returned its result, or was cancelled."""

    frame_index: int
    task_id: int
    is_cancelled: bool


@dataclass(frozen=True)
class PhraseSynthesized:
    """The audio of a phrase became available for playback."""

    frame_index: int
    text: str
    sample_count: int
    rate: float


@dataclass(frozen=True)
class TurnCompleted:
    frame_index: int
    event: TurnCommitted
    snapshot: Snapshot = None  # the one that the turn used


TraceEvent = (
    FrameProcessed
    | CallStarted
    | ControlReceived
    | CommandIssued
    | ClockRead
    | TaskSubmitted
    | TaskFinished
    | PhraseSynthesized
    | TurnCompleted
)
# Called on the session's thread at least once per frame, so it must not block.
Tracer = Callable[[TraceEvent], None]


def discard_trace(event: TraceEvent) -> None:
    """Ignore `event`. This is the tracer of a session that is not recorded."""
