"""Live recording. The session's thread queues trace events, and a writer thread stores them."""

import queue
import shutil
import tempfile
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from voicebot.common.errors import InputError
from voicebot.common.private_files import Json, make_private_directory, write_private_file
from voicebot.dialog.turn import Turn
from voicebot.domains.bus.actions import Action
from voicebot.policy.files import serialize_policy
from voicebot.recording import format
from voicebot.recording.provenance import build_provenance
from voicebot.recording.writer import RecordingWriter
from voicebot.runtime.bot import Bot
from voicebot.session.events import Listener, WarningEvent
from voicebot.session.trace import CallStarted, FrameProcessed, TraceEvent, TurnCompleted

_FLUSH_INTERVAL_S = 0.1
_PRE_ROLL_FRAMES = 150
# Limits for a stalled disk.
_FLUSH_TIMEOUT_S, _CLOSE_TIMEOUT_S = 2.0, 10.0
_MAX_QUEUE_SIZE = 60_000  # about ten minutes of frames


class Recorder:
    """Records the session whose tracer is `enqueue_trace`. Audio between calls is discarded."""

    def __init__(
        self, bot: Bot, parent_directory: Path, listener: Listener, study: Json | None = None
    ) -> None:
        """Record each call under `parent_directory`. `listener` receives write errors."""
        try:
            make_private_directory(parent_directory)
        except OSError as error:
            raise InputError(
                f"Cannot record to {parent_directory}: {error.strerror}. Use a writable directory."
            ) from error
        self.directories: list[Path] = []
        self.error_message: str | None = None
        self._parent_directory, self._listener = parent_directory, listener
        self._policy = bot.agent.policy
        self._header = build_provenance(bot) | {"study": study}
        self._trace_queue: queue.SimpleQueue[TraceEvent] = queue.SimpleQueue()
        self._has_stalled = False
        self._recent_frames: deque[FrameProcessed] = deque(maxlen=_PRE_ROLL_FRAMES + 1)
        self._frame_count = 0
        self._writer: RecordingWriter | None = None
        self._is_between_calls = True
        self._write_lock = threading.Lock()
        self._close_event = threading.Event()
        self._thread = threading.Thread(target=self._run_writer_loop, name="recorder", daemon=True)
        self._thread.start()

    def enqueue_trace(self, event: TraceEvent) -> None:
        if self._trace_queue.qsize() >= _MAX_QUEUE_SIZE:
            self._abort_recording()
        if not self._has_stalled:
            self._trace_queue.put(event)

    def flush_queue(self) -> None:
        """Write all queued events. This blocks, so the session's thread must not call it."""
        if self._write_lock.acquire(timeout=_FLUSH_TIMEOUT_S):
            try:
                while not self._trace_queue.empty():
                    self._run_with_error_handling(self._process_trace, self._trace_queue.get())
                if self._writer:
                    self._run_with_error_handling(RecordingWriter.flush_buffers, self._writer)
            finally:
                self._write_lock.release()

    def close(self) -> None:
        self._close_event.set()
        self._thread.join(_CLOSE_TIMEOUT_S)
        if self._thread.is_alive():
            self._abort_recording()

    def _abort_recording(self) -> None:
        if not self._has_stalled:
            self._has_stalled = True
            self._report_failure(
                "a disk write timed out", f"Check {self._parent_directory}, then restart."
            )

    def _report_failure(self, cause: object, remedy: str) -> None:
        self.error_message = (
            f"Recording stopped: {cause}. The data written so far is kept.\n{remedy}"
        )
        self._listener(WarningEvent(self.error_message))

    def _run_writer_loop(self) -> None:
        while not self._close_event.wait(_FLUSH_INTERVAL_S):
            self.flush_queue()
        self.flush_queue()
        with self._write_lock:
            self._run_with_error_handling(self._finish_recording)

    def _run_with_error_handling(self, function: Callable[..., None], *arguments: object) -> None:
        """Call `function`. An exception ends this call's recording, and the next call retries."""
        try:
            function(*arguments)
        except Exception as error:
            writer, self._writer = self._writer, None
            if writer:
                with suppress(OSError):
                    writer.close()
            if isinstance(error, OSError | InputError):
                cause = getattr(error.__cause__ or error, "strerror", error)
                self._report_failure(
                    cause, f"Free space in {self._parent_directory}, then start a new call."
                )
            else:
                self._report_failure(repr(error), "Start a new call.")

    def _process_trace(self, event: TraceEvent) -> None:
        match event:
            case FrameProcessed():
                self._frame_count += 1
                self._recent_frames.append(event)
                if self._is_between_calls and event.is_idle and self._writer:
                    self._finish_recording()
            case CallStarted():
                self._start_recording(event)
            case TurnCompleted(_, committed):
                self._is_between_calls = committed.turn.action is Action.GOODBYE
                if committed.turn.number == 1 and self._writer:
                    self._save_policy(self._writer.directory, committed.turn)
        if self._writer:
            self._writer.add_trace(event)

    def _start_recording(self, call_start: CallStarted) -> None:
        self._finish_recording()
        if self._header["study"] and self.directories:
            return  # A trial has one call, so input after its goodbye is not recorded.
        now = datetime.now().astimezone()
        make_private_directory(self._parent_directory)
        # The names sort chronologically, and `mkdtemp` makes them unique across processes.
        prefix = f"{now:%Y%m%d-%H%M%S}-c{call_start.call_number}-"
        directory = Path(tempfile.mkdtemp(prefix=prefix, dir=self._parent_directory))
        # A call that starts with speech includes the last traced frame.
        frames = list(self._recent_frames)
        pre_roll_count = len(frames) - (self._frame_count - call_start.frame_index)
        header = {"date": now.isoformat(timespec="milliseconds"), **self._header}
        try:
            self._writer = RecordingWriter(directory, header, call_start, frames[:pre_roll_count])
        except OSError:
            shutil.rmtree(directory)
            raise
        self.directories.append(directory)
        for frame in frames[pre_roll_count:]:
            self._writer.add_trace(frame)

    def _save_policy(self, directory: Path, turn: Turn) -> None:
        if content := serialize_policy(self._policy, turn.decision):
            write_private_file(directory / format.POLICY_FILE, content)

    def _finish_recording(self) -> None:
        if writer := self._writer:
            writer.finalize_recording()
            self._writer = None
            if writer.last_turn_number < 0:  # The input after a goodbye produced no turn.
                shutil.rmtree(self.directories.pop())
