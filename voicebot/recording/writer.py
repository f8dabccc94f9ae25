"""Conversion of one call's trace events into the files of its recording."""

import errno
import json
import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from voicebot.audio.files import MAX_HOURS
from voicebot.audio.samples import SAMPLE_RATE_HZ, SAMPLES_PER_FRAME
from voicebot.audio.vad import VadResult
from voicebot.common.private_files import Json, create_private_file, write_all_bytes, write_document
from voicebot.dialog.domain import Snapshot
from voicebot.recording import format
from voicebot.recording.snapshots import SnapshotWriter
from voicebot.recording.wav_writer import StreamingWavWriter
from voicebot.session import trace
from voicebot.session.events import ControlInput, DtmfInput, MicrophoneMode, TextInput, WizardAction
from voicebot.session.turn_detector import TurnCommand


class RecordingWriter:
    """Buffers events until `flush_buffers`. Stored times are sample indices in the audio."""

    def __init__(
        self,
        directory: Path,
        header: Json,
        call_start: trace.CallStarted,
        pre_roll: Sequence[trace.FrameProcessed],
    ) -> None:
        """Create the files. `pre_roll` precedes `call_start`, and may contain the speech onset."""
        self.directory = directory
        self.last_turn_number = -1
        self._start_frame_index = call_start.frame_index - len(pre_roll)
        pre_roll_ms = header["settings"]["turn_taking.pre_roll_ms"]
        self._pre_roll_samples = pre_roll_ms * SAMPLE_RATE_HZ // 1000
        self._frames = list(pre_roll)
        self._sample_count = len(pre_roll) * SAMPLES_PER_FRAME
        self._vad_result, self._has_audio = VadResult(), call_start.has_audio_device
        self._submitted_tasks: dict[int, trace.TaskSubmitted] = {}
        self._snapshot_writer = SnapshotWriter(directory)
        self._pending_turn: Json = {}  # sample indices of the turn in progress
        # In write order: turns go last, so that every turn on disk has its events and details.
        self._pending_lines: dict[str, list[Json]] = {
            format.EVENTS_FILE: [],
            format.DETAILS_FILE: [],
            format.TURNS_FILE: [],
        }
        start = {
            "sample": self._sample_count,
            "by": "greeting" if call_start.has_greeting else "caller",
            "call": call_start.call_number,
            "microphone": call_start.microphone_mode.value,
            "has_sound": call_start.has_audio_device,
            "is_first": call_start.frame_index == 0,
        }
        with ExitStack() as stack:
            self._files = {
                name: stack.enter_context(create_private_file(directory / name))
                for name in (format.AUDIO_FILE, format.AEC_OUTPUT_FILE, *self._pending_lines)
            }
            self._audio_writer = StreamingWavWriter(self._files[format.AUDIO_FILE], 2)
            self._aec_output_writer = StreamingWavWriter(self._files[format.AEC_OUTPUT_FILE], 1)
            header = header | {"start": start}
            write_document(directory / format.HEADER_FILE, format.VERSION, header)
            self._exit_stack = stack.pop_all()

    def add_trace(self, event: trace.TraceEvent) -> None:
        match event:
            case trace.FrameProcessed():
                self._add_frame(event)
            case trace.ControlReceived(frame_index, control):
                self._add_control(frame_index, control)
            case trace.CommandIssued(frame_index, command):
                self._log_event(frame_index, event="floor", command=command.value)
                self._update_turn_boundaries(command, self._get_sample_index(frame_index))
            case trace.ClockRead(frame_index, time, snapshot):
                fields = self._store_snapshot(snapshot)
                self._log_event(frame_index, event="clock", time=time.isoformat(), **fields)
            case trace.TaskSubmitted():
                self._submitted_tasks[event.task_id] = event
            case trace.TaskFinished() if event.task_id in self._submitted_tasks:
                self._add_task_result(self._submitted_tasks.pop(event.task_id), event)
            case trace.PhraseSynthesized(frame_index, text, sample_count, rate):
                self._log_event(
                    frame_index, event="phrase", text=text, length=sample_count, rate=rate
                )
            case trace.TurnCompleted():
                self._add_turn(event)

    def flush_buffers(self) -> None:
        frames, self._frames = self._frames, []
        if frames:
            self._write_frames(frames)
        for name, lines in self._pending_lines.items():
            text = "".join(f"{json.dumps(line)}\n" for line in lines)
            lines.clear()
            write_all_bytes(self._files[name], text.encode())

    def finalize_recording(self) -> None:
        self._pending_lines[format.EVENTS_FILE].append(
            {"sample": self._sample_count, "event": "end"}
        )
        self.flush_buffers()
        for file in self._files.values():
            os.fsync(file.fileno())
        self.close()

    def close(self) -> None:
        self._exit_stack.close()

    def _write_frames(self, frames: list[trace.FrameProcessed]) -> None:
        """Append `frames` to the audio files. For privacy, muted input is stored as silence."""
        is_frame_muted = [frame.microphone_mode is MicrophoneMode.MUTED for frame in frames]
        is_muted = np.repeat(is_frame_muted, SAMPLES_PER_FRAME)
        microphone = np.concatenate([frame.input_frame for frame in frames])
        reference = np.concatenate([frame.reference_frame for frame in frames])
        aec_output = np.concatenate([frame.aec_output for frame in frames])
        microphone[is_muted] = aec_output[is_muted] = 0
        self._audio_writer.append_samples(np.column_stack([microphone, reference]))
        self._aec_output_writer.append_samples(aec_output)

    def _add_control(self, frame_index: int, control: ControlInput) -> None:
        if entry := format.serialize_control(control):
            self._log_event(frame_index, **entry)
        if isinstance(control, WizardAction):
            reply_index = self._get_sample_index(frame_index)
            self._pending_turn |= {"reply": reply_index, "by_operator": control.by_operator}
        elif isinstance(control, TextInput | DtmfInput):
            self._pending_turn = {}

    def _add_task_result(
        self, submitted: trace.TaskSubmitted, finished: trace.TaskFinished
    ) -> None:
        self._log_event(
            finished.frame_index,
            event="result",
            lane=submitted.queue_name,
            asked=self._get_sample_index(submitted.frame_index),
            dropped=finished.is_cancelled,
        )

    def _store_snapshot(self, snapshot: Snapshot) -> Json:
        """Return the field that refers to `snapshot`, or no field if it is None."""
        return {"realtime": self._snapshot_writer.store_snapshot(snapshot)} if snapshot else {}

    def _get_sample_index(self, frame_index: int) -> int:
        return (frame_index - self._start_frame_index) * SAMPLES_PER_FRAME

    def _log_event(self, frame_index: int, **entry: object) -> None:
        self._pending_lines[format.EVENTS_FILE].append(
            {"sample": self._get_sample_index(frame_index), **entry}
        )

    def _add_frame(self, frame: trace.FrameProcessed) -> None:
        if self._sample_count >= MAX_HOURS * 3600 * SAMPLE_RATE_HZ:
            raise OSError(errno.EFBIG, f"The call has lasted {MAX_HOURS} hours")
        self._frames.append(frame)
        self._sample_count += SAMPLES_PER_FRAME
        frame_index = self._start_frame_index + self._sample_count // SAMPLES_PER_FRAME
        if frame.has_audio_device != self._has_audio:
            self._has_audio = frame.has_audio_device
            self._log_event(frame_index, event="device", has_sound=frame.has_audio_device)
        vad_result = (
            VadResult() if frame.microphone_mode is MicrophoneMode.MUTED else frame.vad_result
        )
        if vad_result != self._vad_result:
            self._vad_result = vad_result
            self._log_event(
                frame_index, event="sound", flags=format.serialize_vad_result(vad_result)
            )

    def _update_turn_boundaries(self, command: TurnCommand, sample_index: int) -> None:
        if command is TurnCommand.START_UTTERANCE:
            self._pending_turn = {"from": max(0, sample_index - self._pre_roll_samples)}
        elif command is TurnCommand.SPECULATE:
            self._pending_turn["to"] = sample_index
        elif command is TurnCommand.ANSWER:
            self._pending_turn["reply"] = sample_index
        elif command in (TurnCommand.RESUME_PLAYBACK, TurnCommand.TIME_OUT):
            self._pending_turn = {}

    def _add_turn(self, completed: trace.TurnCompleted) -> None:
        turn, boundaries = completed.event.turn, self._pending_turn
        details = {
            "turn": turn.number,
            "speech": [boundaries["from"], boundaries["to"]] if "to" in boundaries else None,
            "reply": boundaries.get("reply", self._get_sample_index(completed.frame_index)),
            "by_operator": boundaries.get("by_operator", False),
        }
        if turn.situation:
            details |= format.serialize_details(completed.event)
            details |= self._store_snapshot(completed.snapshot)
        self._pending_lines[format.DETAILS_FILE].append(details)
        self._pending_lines[format.TURNS_FILE].append(turn.to_json())
        self.last_turn_number, self._pending_turn = turn.number, {}
