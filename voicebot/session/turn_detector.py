"""Endpointing and barge-in as a state machine. It has no I/O, and counts time in frames."""

from dataclasses import dataclass
from enum import Enum, auto

from voicebot.audio.samples import FRAME_MS
from voicebot.audio.vad import VadResult
from voicebot.common.settings import TurnTakingSettings


class EndOfTurnClass(Enum):
    """The classification of the utterance at a pause, which selects the endpoint delay."""

    COMMAND = auto()  # "repeat" or "help": complete, with half the continuation window
    COMPLETE = auto()
    AMBIGUOUS = auto()
    INCOMPLETE = auto()
    BACKCHANNEL = auto()  # "mm-hmm" during a prompt
    NOISE = auto()


_NON_TURN_CLASSES = (EndOfTurnClass.BACKCHANNEL, EndOfTurnClass.NOISE)


class TurnCommand(Enum):
    """An instruction to the session. Recordings store the values."""

    START_UTTERANCE = "begin"  # pause playback, and open an utterance
    SPECULATE = "guess"  # generate a response to the utterance so far
    DISCARD = "discard"  # speech resumed, so that response is stale
    RESUME_PLAYBACK = "dismiss"  # the utterance was noise or a backchannel
    ANSWER = "answer"  # start playing the response
    CANCEL_RESPONSE = "retract"  # premature endpoint: pause playback, continue the utterance
    COMMIT = "commit"  # the turn is final
    TIME_OUT = "time_out"


class TurnState(Enum):
    IDLE = auto()
    USER_SPEAKING = auto()
    RESPONSE_STARTED = auto()  # the response is playing, within the continuation window


@dataclass
class TurnDetector:
    settings: TurnTakingSettings
    state: TurnState = TurnState.IDLE
    silence_ms: int = 0  # since the last speech frame, or since an answer became expected
    utterance_ms: int = 0
    response_elapsed_ms: int = 0
    is_speculating: bool = False
    has_responded: bool = False
    turn_class: EndOfTurnClass | None = None

    def process_frame(
        self, vad_result: VadResult, expects_answer: bool, is_on_hold: bool = False
    ) -> TurnCommand | None:
        """Advance one frame, and return the resulting command, if any.

        `expects_answer` is true while the bot is silent and the input is not muted.
        `is_on_hold` selects `hold_timeout_ms` as the no-input timeout.
        """
        if self.state is TurnState.IDLE:
            hold_timeout_ms = self.settings.hold_timeout_ms if is_on_hold else 0
            timeout_ms = max(hold_timeout_ms, self.settings.no_input_ms)
            return self._process_idle_frame(vad_result, expects_answer, timeout_ms)
        self.utterance_ms += FRAME_MS
        if self.state is TurnState.USER_SPEAKING:
            return self._process_utterance_frame(vad_result)
        return self._process_response_frame(vad_result)

    def set_turn_class(self, turn_class: EndOfTurnClass) -> None:
        """Set the result of the last `SPECULATE` command."""
        must_commit = self.has_responded and turn_class in _NON_TURN_CLASSES
        self.turn_class = EndOfTurnClass.AMBIGUOUS if must_commit else turn_class

    def reset_state(self) -> None:
        self.state, self.turn_class = TurnState.IDLE, None
        self.silence_ms = self.utterance_ms = 0
        self.is_speculating = self.has_responded = False

    def _process_idle_frame(
        self, vad_result: VadResult, expects_answer: bool, timeout_ms: int
    ) -> TurnCommand | None:
        if vad_result.is_speech_start:
            self.state, self.silence_ms = TurnState.USER_SPEAKING, 0
            return TurnCommand.START_UTTERANCE
        self.silence_ms = self.silence_ms + FRAME_MS if expects_answer else 0
        if self.silence_ms < timeout_ms:
            return None
        self.reset_state()
        return TurnCommand.TIME_OUT

    def _process_utterance_frame(self, vad_result: VadResult) -> TurnCommand | None:
        is_too_long = self.utterance_ms >= self.settings.longest_utterance_ms
        # Only a speech start ends a long pause, so that weak noise cannot hold a turn open.
        is_long_pause = self.silence_ms >= self.settings.whole_ms
        is_speech = vad_result.is_speech_start if is_long_pause else vad_result.is_speech_active
        if is_speech and not is_too_long:
            was_speculating = self.is_speculating
            self._resume_utterance()
            return TurnCommand.DISCARD if was_speculating else None
        self.silence_ms += FRAME_MS
        if not self.is_speculating and self.silence_ms >= self.settings.hint_ms:
            self.is_speculating = True
            return TurnCommand.SPECULATE
        if self.turn_class is None:
            return None
        if self.silence_ms < self._get_endpoint_delay_ms(self.turn_class):
            return None
        if self.turn_class in _NON_TURN_CLASSES:
            self.reset_state()
            return TurnCommand.RESUME_PLAYBACK
        may_be_word_onset = (
            vad_result.is_speech_active and self.silence_ms < self.settings.unfinished_ms
        )
        if may_be_word_onset and not is_too_long:
            return None
        self.state, self.has_responded = TurnState.RESPONSE_STARTED, True
        window_ms = self.settings.rejoin_ms
        skipped_ms = window_ms // 2 if self.turn_class is EndOfTurnClass.COMMAND else 0
        self.response_elapsed_ms = window_ms if is_too_long else skipped_ms
        return TurnCommand.ANSWER

    def _process_response_frame(self, vad_result: VadResult) -> TurnCommand | None:
        if self.response_elapsed_ms >= self.settings.rejoin_ms:
            self.reset_state()
            return TurnCommand.COMMIT
        if vad_result.is_speech_start:
            self._resume_utterance()
            return TurnCommand.CANCEL_RESPONSE
        self.response_elapsed_ms += FRAME_MS
        return None

    def _resume_utterance(self) -> None:
        self.state, self.silence_ms = TurnState.USER_SPEAKING, 0
        self.is_speculating, self.turn_class = False, None

    def _get_endpoint_delay_ms(self, turn_class: EndOfTurnClass) -> int:
        return {
            EndOfTurnClass.COMMAND: self.settings.whole_ms,
            EndOfTurnClass.COMPLETE: self.settings.whole_ms,
            EndOfTurnClass.AMBIGUOUS: self.settings.open_ms,
            EndOfTurnClass.BACKCHANNEL: self.settings.open_ms,
            EndOfTurnClass.INCOMPLETE: self.settings.unfinished_ms,
            EndOfTurnClass.NOISE: self.settings.noise_ms,
        }[turn_class]
