"""Deterministic replay: every input and task result arrives at its recorded sample."""

import bisect
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial

from voicebot.audio.samples import SAMPLE_RATE_HZ, SAMPLES_PER_FRAME, Samples, make_silence
from voicebot.audio.vad import VadResult
from voicebot.common.errors import InputError
from voicebot.common.private_files import Json
from voicebot.common.settings import Settings
from voicebot.domains.bus.actions import Action
from voicebot.domains.bus.domain import BusDomain
from voicebot.recording import format
from voicebot.recording.reader import RecordedCall
from voicebot.recording.snapshots import SnapshotReader
from voicebot.session.call_session import CallSession
from voicebot.session.dialog_session import DialogSession
from voicebot.session.events import Listener, MicrophoneMode, NewCall
from voicebot.session.models import SharedModels
from voicebot.session.response_generator import ResponseGenerator
from voicebot.session.task_executor import VirtualTimeExecutor
from voicebot.session.transport import AudioFrame, HangUp, PlayoutCounter, TransportInput
from voicebot.session.wizard import WizardOfOzController


def replay_recording(
    recording: RecordedCall,
    settings: Settings,
    models: SharedModels,
    listener: Listener,
    now: datetime | None = None,
) -> int:
    """Replay `recording` through a new session, and return the count of samples replayed.

    `now` overrides the recorded clock readings. Real-time data comes only from the recording.
    """
    start = recording.header["start"]
    transport = _RecordingTransport(recording)
    get_reading = partial(
        _get_clock_reading, recording, _filter_events(recording, "clock"), transport
    )
    assert isinstance(models.agent.domain, BusDomain)
    snapshots = SnapshotReader(recording.directory, models.agent.domain.network)
    agent = replace(
        models.agent,
        snapshot_source=lambda _: snapshots.load_snapshot(get_reading().get("realtime")),
    )

    def get_time() -> datetime:
        return now or datetime.fromisoformat(get_reading()["time"])

    previous_call = models.agent.start_call(start["call"] - 1)[0]
    ended_call = replace(previous_call, last_action=Action.GOODBYE)
    session = CallSession(
        settings,
        dialog=DialogSession(agent, get_time, listener, ended_call),
        transport=transport,
        front_end=_ReplayFrontEnd(models, settings, recording, transport),
        response_generator=_ReplayResponseGenerator(models, settings, recording, transport),
        executor=_ReplayTaskExecutor(recording),
        wizard_controller=WizardOfOzController(recording.is_wizard_controlled),
        microphone_mode=MicrophoneMode(start["microphone"]),
    )
    while True:
        session.handle_input(transport_input := transport.receive_input())
        if isinstance(transport_input, HangUp):
            return transport.sample_index


class _RecordingTransport:
    """An `AudioTransport` that delivers a recording's frames and controls, then a hang-up."""

    has_backlog = True

    def __init__(self, recording: RecordedCall) -> None:
        # The recorded state at the last frame delivered.
        self.sample_index = 0
        self.has_audio: bool = recording.header["start"]["has_sound"]
        self.aec_output, self.vad_result = make_silence(0), VadResult()
        self._playout_counter = PlayoutCounter()
        self._inputs = self._generate_inputs(recording)

    @property
    def playout_position(self) -> int:
        return self._playout_counter.position

    def receive_input(self) -> TransportInput:
        return next(self._inputs, HangUp())

    def play_samples(self, samples: Samples) -> None:
        self._playout_counter.enqueue_samples(len(samples))

    def clear_buffer(self) -> None:
        self._playout_counter.clear_queue()

    def report_voice_activity(self, is_voice: bool) -> None:
        pass

    def close(self) -> None:
        self._inputs = iter(())

    def _generate_inputs(self, recording: RecordedCall) -> Iterator[TransportInput]:
        start, entries = recording.header["start"], deque(recording.events)
        frames = _read_frames(recording)
        while True:
            if self.sample_index == start["sample"] and start["by"] == "greeting":
                yield NewCall()
            while entries and entries[0]["sample"] <= self.sample_index:
                if control := format.deserialize_control(entries.popleft()):
                    yield control
            if (frame := next(frames, None)) is None:
                return
            self.sample_index += SAMPLES_PER_FRAME
            for entry in entries:
                if entry["sample"] > self.sample_index:
                    break
                if entry["event"] == "sound":
                    self.vad_result = format.deserialize_vad_result(entry["flags"])
                elif entry["event"] == "device":
                    self.has_audio = entry["has_sound"]
            input_frame, reference_frame, self.aec_output = frame
            self._playout_counter.advance_frame()
            yield AudioFrame(input_frame, reference_frame)


class _ReplayFrontEnd:
    """Returns the recorded AEC and VAD output, unless it can or must be recomputed.

    Both adapt to all earlier input, so they are reproducible only if all of it was recorded.
    """

    def __init__(
        self,
        models: SharedModels,
        settings: Settings,
        recording: RecordedCall,
        transport: _RecordingTransport,
    ) -> None:
        start = recording.header["start"]
        mode_changes = _filter_events(recording, "microphone")
        modes = {start["microphone"], *(entry["mode"] for entry in mode_changes)}
        has_all_input = start["is_first"] and modes == {MicrophoneMode.OPEN}
        has_other_aec = recording.header["settings"]["audio.echo"] != settings.audio.echo
        reprocesses_audio = has_all_input or has_other_aec
        self._front_end = models.create_front_end(settings) if reprocesses_audio else None
        self._start_sample_index, self._transport = start["sample"], transport

    def process_frame(
        self, input_frame: Samples, reference_frame: Samples
    ) -> tuple[Samples, VadResult]:
        aec_output, vad_result = self._transport.aec_output, self._transport.vad_result
        if self._front_end:
            aec_output, vad_result = self._front_end.process_frame(input_frame, reference_frame)
        is_pre_roll = self._transport.sample_index <= self._start_sample_index
        return aec_output, VadResult() if is_pre_roll else vad_result


class _ReplayResponseGenerator(ResponseGenerator):
    """Replaces each recorded phrase by silence of its recorded length, because TTS may vary."""

    def __init__(
        self,
        models: SharedModels,
        settings: Settings,
        recording: RecordedCall,
        transport: _RecordingTransport,
    ) -> None:
        super().__init__(models)
        self._transport = transport
        self._entries_by_phrase: dict[tuple[str, float], list[Json]] = defaultdict(list)
        recorded_settings = recording.header["settings"]
        has_same_voice = all(
            recorded_settings.get(f"synthesis.{key}", value) == value
            for key, value in settings.synthesis
        )
        if has_same_voice:
            for entry in _filter_events(recording, "phrase"):
                self._entries_by_phrase[entry["text"], entry.get("rate", 1.0)].append(entry)

    def synthesize_phrase(self, text: str, rate: float = 1.0) -> Samples:
        if not (entries := self._entries_by_phrase.get((text, rate))):
            return super().synthesize_phrase(text, rate)
        sample_index = self._transport.sample_index
        nearest = min(entries, key=lambda entry: abs(entry["sample"] - sample_index))
        return make_silence(nearest["length"] * 1000 / SAMPLE_RATE_HZ)


class _ReplayTaskExecutor(VirtualTimeExecutor):
    """Completes each task at its recorded frame."""

    def __init__(self, recording: RecordedCall) -> None:
        super().__init__()
        self._completion_frames: dict[int, deque[int]] = defaultdict(deque)
        for entry in _filter_events(recording, "result"):
            # A cancelled task had not finished by its recorded frame, so it is due one later.
            completion_frame = entry["sample"] // SAMPLES_PER_FRAME + entry["dropped"]
            self._completion_frames[entry["asked"] // SAMPLES_PER_FRAME].append(completion_frame)

    def get_completion_frame(self, task_id: int, frame_index: int) -> int:
        if recorded_frames := self._completion_frames[frame_index]:
            return recorded_frames.popleft()
        return super().get_completion_frame(task_id, frame_index)


def _filter_events(recording: RecordedCall, event_type: str) -> list[Json]:
    return [entry for entry in recording.events if entry["event"] == event_type]


def _get_clock_reading(
    recording: RecordedCall, readings: list[Json], transport: _RecordingTransport
) -> Json:
    """Return the last clock event up to `transport.sample_index`, or the recording's date."""
    if not readings:
        return {"time": recording.header["date"][:19]}
    index = bisect.bisect(readings, transport.sample_index, key=lambda entry: entry["sample"])
    return readings[max(index - 1, 0)]


def _read_frames(recording: RecordedCall) -> Iterator[tuple[Samples, Samples, Samples]]:
    """Yield the input, the reference and the AEC output of each frame."""
    with (
        recording.open_audio_file(format.AUDIO_FILE) as audio_file,
        recording.open_audio_file(format.AEC_OUTPUT_FILE) as aec_file,
    ):
        files = audio_file, aec_file
        formats = [(file.channels, file.samplerate) for file in files]
        if formats != (expected_formats := [(2, SAMPLE_RATE_HZ), (1, SAMPLE_RATE_HZ)]):
            raise InputError(
                f"The audio in {recording.directory} has been converted: (channels, rate) is "
                f"{formats}, expected {expected_formats}. Restore the original files."
            )
        while block_size := min(SAMPLE_RATE_HZ, *(file.frames - file.tell() for file in files)):
            usable_size = block_size - block_size % SAMPLES_PER_FRAME
            stereo_block = audio_file.read(block_size, "float32")
            input_frames, reference_frames, aec_frames = (
                channel[:usable_size].copy().reshape(-1, SAMPLES_PER_FRAME)
                for channel in (*stereo_block.T, aec_file.read(block_size, "float32"))
            )
            yield from zip(input_frames, reference_frames, aec_frames, strict=True)
