"""The synchronous, deterministic core of a spoken session."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from voicebot.audio.samples import SILENT_DB, Samples, compute_level_db
from voicebot.common.errors import InputError
from voicebot.common.settings import Settings
from voicebot.dialog.agent import CallState, make_dtmf_utterance, make_text_utterance
from voicebot.dialog.domain import Snapshot
from voicebot.dialog.state import ForcedAction
from voicebot.dialog.turn import DTMF_COMMANDS, NO_INPUT_UTTERANCE, Turn, Utterance
from voicebot.session import events, trace
from voicebot.session.dialog_session import DialogSession, PreparedTurn
from voicebot.session.events import AgentState, MicrophoneMode
from voicebot.session.front_end import FrontEnd, UtteranceBuffer
from voicebot.session.keypad import DigitCollector
from voicebot.session.pending_tasks import PendingTasks
from voicebot.session.playback import Playback
from voicebot.session.response_generator import (
    ResponseGenerator,
    SpeculativeResponse,
    SpeechSegment,
)
from voicebot.session.status import StatusReporter
from voicebot.session.task_executor import QueueName, TaskExecutor
from voicebot.session.transport import AudioFrame, AudioTransport, HangUp, TransportInput
from voicebot.session.turn_detector import EndOfTurnClass, TurnCommand, TurnDetector, TurnState
from voicebot.session.wizard import WizardOfOzController

_MIN_STREAM_FRAMES = 10


@dataclass(frozen=True)
class SessionOptions:
    """The optional parts of a session, which a runner passes to the constructors."""

    tracer: trace.Tracer = trace.discard_trace
    is_wizard_controlled: bool = False
    initial_call: CallState | None = None  # see `DialogSession`


class CallSession:
    """Turn-taking for one caller. Its only clock is the count of frames received."""

    def __init__(
        self,
        settings: Settings,
        *,
        dialog: DialogSession,
        transport: AudioTransport,
        front_end: FrontEnd,
        response_generator: ResponseGenerator,
        executor: TaskExecutor,
        wizard_controller: WizardOfOzController,
        tracer: trace.Tracer = trace.discard_trace,
        microphone_mode: MicrophoneMode = MicrophoneMode.OPEN,
        is_real_time: bool = False,
    ) -> None:
        self._dialog, self._emit, self._trace = dialog, dialog.listener, tracer
        self._transport, self._front_end = transport, front_end
        self._response_generator, self._executor = response_generator, executor
        self._wizard = wizard_controller
        self._microphone_mode, self._is_real_time = microphone_mode, is_real_time
        self._utterance_buffer = UtteranceBuffer(settings)
        self._turn_detector = TurnDetector(settings.turn_taking)
        self._playback = Playback(transport)
        self._digit_collector = DigitCollector()
        self._status_reporter = StatusReporter(self._emit, response_generator.models.synthesizer)
        self._pending_tasks = PendingTasks(executor, tracer)
        self._speculation_task_id: int | None = None
        self._speculative_response: SpeculativeResponse | None = None
        self._played_phrase_count: int | None = None
        self._frame_count = 0

    @property
    def call(self) -> CallState:
        return self._dialog.call

    @property
    def frame_count(self) -> int:
        return self._frame_count

    @property
    def turn_detector(self) -> TurnDetector:
        return self._turn_detector

    @property
    def is_idle(self) -> bool:
        """Whether neither side is speaking and no turn is pending."""
        is_busy = self._playback.is_speaking or self._wizard.proposal is not None
        is_busy |= self._digit_collector.is_collecting
        return self._turn_detector.state is TurnState.IDLE and not is_busy

    def start_call(self) -> None:
        """End the current call, and greet the caller in the next one."""
        self._finalize_pending_turn()
        self._wizard.clear_proposal()
        self._digit_collector.clear_digits()
        self._trace_call_start(self._frame_count, has_greeting=True)
        greeting = self._dialog.prepare_greeting()
        self._play_and_commit_turn(greeting)
        if self._is_real_time and self._transport.has_audio:
            warm_up = self._response_generator.warm_up_recognizer
            task = partial(warm_up, self.call, greeting.turn.phrases[0].tts_text)
            self._executor.post_task(QueueName.ASR, task)

    def finish_call(self) -> None:
        """Commit a turn whose response has started, stop playback, and end the call."""
        self._finalize_pending_turn()
        self._playback.pause()
        self._digit_collector.clear_digits()
        self._dialog.end_call()

    def close(self) -> None:
        """Release the front end, whose native objects are reported as leaks if alive at exit."""
        del self._front_end

    def handle_input(self, transport_input: TransportInput) -> None:
        """Process one result of `AudioTransport.receive_input`."""
        match transport_input:
            case AudioFrame(input_frame, reference_frame):
                self._process_frame(input_frame, reference_frame)
            case HangUp():
                self.finish_call()
            case events.WarningEvent():
                self._emit(transport_input)
            case _:
                self.handle_control(transport_input)

    def handle_control(self, control: events.ControlInput) -> None:
        if isinstance(control, events.DtmfInput) and not (
            control.key in DTMF_COMMANDS or self._is_number_key(control.key)
        ):
            return
        if isinstance(control, events.TextInput | events.DtmfInput):
            if self._is_wizard_turn():
                return
            self._finalize_pending_turn()
            if self.call.has_ended and not self._digit_collector.is_collecting:
                self._trace_call_start(self._frame_count, has_greeting=False)
        self._trace(trace.ControlReceived(self._frame_count, control))
        is_between_turns = self._turn_detector.state is TurnState.IDLE
        match control:
            case events.TextInput(line):
                try:
                    self._respond_to_utterance(make_text_utterance(line, self.call))
                except InputError as error:
                    self._emit(events.WarningEvent(str(error)))
            case events.DtmfInput(key) if self._is_number_key(key):
                self._digit_collector.add_key(key)
                self._playback.pause()
                self._respond_to_keyed_number()
            case events.DtmfInput(key):
                self._respond_to_utterance(make_dtmf_utterance(key))
            case events.TypingActivity() if is_between_turns:
                self._turn_detector.reset_state()
            case events.SetMicrophone(mode):
                self._microphone_mode = mode
                if mode is MicrophoneMode.ONE_TURN and is_between_turns:
                    self._playback.pause()
            case events.NewCall():
                self.start_call()
            case events.WizardAction(action) if self._wizard.proposal:
                self._play_and_commit_turn(
                    self._wizard.apply_action(action, self._dialog, self._frame_count)
                )

    def _is_number_key(self, key: str) -> bool:
        prompt = self._dialog.agent.get_active_call(self.call).dialog.prompt
        return self._digit_collector.is_number_key(key, prompt.expects_keyed_number)

    def _respond_to_keyed_number(self) -> None:
        if number := self._digit_collector.pop_number():
            self._respond_to_utterance(
                replace(make_text_utterance(number, self.call), is_dtmf=True)
            )

    def _process_frame(self, input_frame: Samples, reference_frame: Samples) -> None:
        self._frame_count += 1
        mode, has_audio = self._microphone_mode, self._transport.has_audio
        is_muted = mode is MicrophoneMode.MUTED or not has_audio or bool(self._wizard.proposal)
        is_muted |= self._digit_collector.is_collecting  # The key tones are not speech.
        aec_output, vad_result = self._front_end.process_frame(input_frame, reference_frame)
        self._trace(
            trace.FrameProcessed(
                input_frame, reference_frame, aec_output, vad_result, mode, has_audio, self.is_idle
            )
        )
        vad_result = self._utterance_buffer.append_frame(aec_output, vad_result, is_muted)
        self._pending_tasks.dispatch_results(self._frame_count)
        expects_answer = not (is_muted or self._playback.is_speaking or self.call.has_ended)
        is_on_hold = self.call.dialog.forced_action is ForcedAction.WAIT
        if command := self._turn_detector.process_frame(vad_result, expects_answer, is_on_hold):
            self._execute_command(command)
        if vad_result.is_speech_active and not self._turn_detector.is_speculating:
            self._stream_to_recognizer(min_frames=_MIN_STREAM_FRAMES)
        self._digit_collector.advance_frame()
        self._respond_to_keyed_number()
        self._playback.advance_frame()
        level_db = SILENT_DB if is_muted else compute_level_db(input_frame)
        self._status_reporter.report_status(self._frame_count, level_db, self._get_agent_state())
        self._transport.report_voice_activity(vad_result.is_voice)

    def _is_wizard_turn(self) -> bool:
        """Return whether a turn waits for the wizard, or will once it is committed."""
        if self._wizard.proposal:
            return True
        if self._turn_detector.state is not TurnState.RESPONSE_STARTED:
            return False
        response = self._speculative_response
        return response is not None and self._wizard.should_intercept_turn(response.prepared.turn)

    def _trace_call_start(self, frame_index: int, has_greeting: bool) -> None:
        mode, has_audio = self._microphone_mode, self._transport.has_audio
        call_number = self.call.number + 1
        self._trace(trace.CallStarted(frame_index, call_number, has_greeting, mode, has_audio))

    def _read_turn_inputs(self) -> tuple[datetime, Snapshot]:
        now = self._dialog.clock()
        snapshot = self._dialog.agent.read_snapshot(now)
        self._trace(trace.ClockRead(self._frame_count, now, snapshot))
        return now, snapshot

    def _execute_command(self, command: TurnCommand) -> None:
        if command is TurnCommand.START_UTTERANCE and self.call.has_ended:
            self._trace_call_start(self._frame_count - 1, has_greeting=False)
        self._trace(trace.CommandIssued(self._frame_count, command))
        match command:
            case TurnCommand.START_UTTERANCE:
                self._start_utterance()
            case TurnCommand.SPECULATE:
                self._start_speculation()
            case TurnCommand.DISCARD:
                self._cancel_speculation()
            case TurnCommand.RESUME_PLAYBACK:
                self._utterance_buffer.close_utterance()
                self._playback.resume()
            case TurnCommand.ANSWER:
                self._start_response()
            case TurnCommand.CANCEL_RESPONSE:
                self._pause_playback()
            case TurnCommand.COMMIT:
                self._commit_speculative_response()
            case TurnCommand.TIME_OUT:
                self._respond_to_utterance(NO_INPUT_UTTERANCE)

    def _start_utterance(self) -> None:
        self._played_phrase_count = self._playback.played_phrase_count
        self._pause_playback()
        self._utterance_buffer.open_utterance()
        task = partial(self._response_generator.start_utterance, self.call)
        self._executor.post_task(QueueName.ASR, task)

    def _stream_to_recognizer(self, min_frames: int = 1) -> None:
        if (samples := self._utterance_buffer.read_new_samples(min_frames)) is not None:
            task = partial(self._response_generator.push_audio, samples)
            self._executor.post_task(QueueName.ASR, task)

    def _start_speculation(self) -> None:
        self._stream_to_recognizer()
        buffer = self._utterance_buffer
        segment = SpeechSegment(
            buffer.get_samples(), buffer.voice_ms, buffer.clear_voice_ms, self._played_phrase_count
        )
        now, snapshot = self._read_turn_inputs()
        task = partial(
            self._response_generator.generate_response, self.call, segment, now, snapshot
        )
        self._speculation_task_id = self._pending_tasks.submit_task(
            self._frame_count, QueueName.ASR, task, self._handle_speculation_result
        )

    def _handle_speculation_result(self, response: SpeculativeResponse | None) -> None:
        self._speculation_task_id = None
        # If the continuation of an answered turn has no words, the earlier response is kept.
        if response or not self._turn_detector.has_responded:
            self._speculative_response = response
        turn_class = response.turn_class if response else EndOfTurnClass.NOISE
        self._turn_detector.set_turn_class(turn_class)

    def _cancel_speculation(self) -> None:
        if self._speculation_task_id is not None:
            self._pending_tasks.cancel_task(self._frame_count, self._speculation_task_id)
            self._response_generator.cancel_recognition()
        self._speculation_task_id = None

    def _start_response(self) -> None:
        response, detector = self._speculative_response, self._turn_detector
        assert response
        # In virtual time the frame count omits the processing time, so that is a lower bound.
        min_latency_ms = detector.settings.hint_ms + response.prepared.delays_ms["thinking"]
        prepared = response.prepared.with_latency(round(max(detector.silence_ms, min_latency_ms)))
        self._speculative_response = replace(response, prepared=prepared)
        if not self._wizard.should_intercept_turn(prepared.turn):
            self._start_playback(prepared.turn, response.first_phrase_audio)

    def _commit_speculative_response(self) -> None:
        assert self._speculative_response
        self._utterance_buffer.close_utterance()
        self._commit_or_propose_turn(self._speculative_response.prepared)
        if self._microphone_mode is MicrophoneMode.ONE_TURN:
            self._microphone_mode = MicrophoneMode.MUTED

    def _finalize_pending_turn(self) -> None:
        """Commit the open utterance if its response has started, and otherwise discard it."""
        if self._turn_detector.state is TurnState.RESPONSE_STARTED:
            self._commit_speculative_response()
        self._cancel_speculation()
        self._utterance_buffer.close_utterance()
        self._turn_detector.reset_state()

    def _respond_to_utterance(self, utterance: Utterance) -> None:
        """Respond synchronously to text, a key or a no-input timeout."""
        self._digit_collector.clear_digits()
        if utterance is not NO_INPUT_UTTERANCE:
            utterance = replace(utterance, played_phrase_count=self._playback.played_phrase_count)
        prepared = self._dialog.prepare_response(utterance, *self._read_turn_inputs())
        self._play_and_commit_turn(prepared.with_latency(round(prepared.delays_ms["agent"])))

    def _play_and_commit_turn(self, prepared: PreparedTurn) -> None:
        if not self._wizard.should_intercept_turn(prepared.turn):
            self._start_playback(prepared.turn)
        self._commit_or_propose_turn(prepared)

    def _commit_or_propose_turn(self, prepared: PreparedTurn) -> None:
        if self._wizard.should_intercept_turn(prepared.turn):
            self._wizard.propose_turn(prepared, self._frame_count)
            self._playback.pause()
            self._emit(events.TurnProposed(prepared.turn))
            return
        self._wizard.clear_proposal()
        event = events.TurnCommitted(prepared.turn, prepared.delays_ms)
        self._trace(trace.TurnCompleted(self._frame_count, event, prepared.snapshot))
        self._dialog.commit_turn(prepared)
        if self._is_real_time and self._transport.has_audio:
            # It is queued behind this reply's phrases, and is not traced: it only fills a cache.
            prefetch = self._response_generator.prefetch_next_phrases
            task = partial(prefetch, self.call, self._dialog.clock())
            self._executor.post_task(QueueName.TTS, task)

    def _pause_playback(self) -> None:
        if self._playback.is_speaking:
            self._emit(events.PromptPaused())
        self._playback.pause()

    def _start_playback(self, turn: Turn, first_phrase_audio: Samples | None = None) -> None:
        self._playback.pause()
        phrases = turn.phrases if self._transport.has_audio else ()
        self._playback = Playback(self._transport, len(phrases))
        for index, phrase in enumerate(phrases):
            text, rate = phrase.tts_text, turn.speech_rate
            callback = partial(self._deliver_phrase_audio, self._playback, index, text, rate)
            if index == 0 and first_phrase_audio is not None:
                callback(first_phrase_audio)
            else:
                task = partial(self._response_generator.synthesize_phrase, text, rate)
                self._pending_tasks.submit_task(self._frame_count, QueueName.TTS, task, callback)

    def _deliver_phrase_audio(
        self, playback: Playback, index: int, text: str, rate: float, samples: Samples
    ) -> None:
        self._trace(trace.PhraseSynthesized(self._frame_count, text, len(samples), rate))
        playback.set_phrase_audio(index, samples)

    def _get_agent_state(self) -> AgentState:
        detector = self._turn_detector
        if not self._transport.has_audio:
            return AgentState.TYPED_ONLY
        if self._playback.is_speaking:
            return AgentState.SPEAKING
        if self._wizard.proposal:
            return AgentState.THINKING
        if detector.state is TurnState.USER_SPEAKING:
            is_pause = detector.silence_ms > detector.settings.whole_ms
            return AgentState.THINKING if is_pause else AgentState.HEARING
        is_muted = self._microphone_mode is MicrophoneMode.MUTED
        return AgentState.MUTED if is_muted else AgentState.LISTENING
