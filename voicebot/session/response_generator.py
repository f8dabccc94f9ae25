"""Speculative response generation: ASR, acoustic features, the agent step and TTS."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from voicebot.asr.recognition import Abandoned, Recognizer, Status
from voicebot.audio.samples import Samples, make_silence
from voicebot.common.errors import VoicebotError
from voicebot.dialog.acts import Move
from voicebot.dialog.agent import CallState
from voicebot.dialog.domain import Snapshot
from voicebot.dialog.frame import Completeness, Intent
from voicebot.dialog.nlu.vocabulary import FILLER
from voicebot.dialog.state import ForcedAction
from voicebot.dialog.turn import Turn, Utterance
from voicebot.estimators.acoustic_features import AcousticFeatures
from voicebot.session.dialog_session import PreparedTurn, measure_stage_delay
from voicebot.session.models import SharedModels
from voicebot.session.turn_detector import EndOfTurnClass

# The voiced duration that a segment needs to be recognized, and to count as a no-match turn.
MIN_VOICE_MS, MIN_NO_MATCH_VOICE_MS = 30, 100
# The same thresholds for a barge-in, in clear voice, because ASR finds words in a cough too.
MIN_CLEAR_VOICE_MS, MIN_NO_MATCH_CLEAR_VOICE_MS = 50, 200
# Below this ASR confidence, the transcript is not used for endpointing.
MIN_END_OF_TURN_CONFIDENCE = 0.6
# During the playback of a result, these intents are backchannels.
_ACKNOWLEDGEMENT_INTENTS = {Intent.YES, Intent.THANKS, Intent.BACKCHANNEL}


@dataclass(frozen=True)
class SpeechSegment:
    """The audio of an utterance up to a pause."""

    samples: Samples
    voice_ms: int
    clear_voice_ms: int
    played_phrase_count: int | None


@dataclass(frozen=True)
class SpeculativeResponse:
    turn_class: EndOfTurnClass
    prepared: PreparedTurn
    first_phrase_audio: Samples


class ResponseGenerator:
    """One session's use of the shared models. It owns the session's ASR stream."""

    def __init__(self, models: SharedModels) -> None:
        self.models = models
        # Created on the ASR thread, so that the session never waits for the model to load.
        self._recognizer: Recognizer | None = None

    def start_utterance(self, call: CallState) -> None:
        """Reset the ASR stream, with contextual biasing for the prompt of `call`."""
        agent = self.models.agent
        if self._recognizer is None:
            self._recognizer = self.models.recognition_model.create_stream()
        dialog = agent.get_active_call(call).dialog
        self._recognizer.begin(agent.domain.build_biasing_context(dialog))

    def warm_up_recognizer(self, call: CallState, text: str) -> None:
        """Recognize the speech of `text` and discard the result, unless the stream has been used.

        The first recognition allocates buffers and imports modules, which takes about 60 ms.
        """
        if self._recognizer is None:
            self.start_utterance(call)
            self.push_audio(self.synthesize_phrase(text))
            assert self._recognizer is not None
            with suppress(Abandoned):  # An early barge-in may cancel it.
                self._recognizer.result()

    def push_audio(self, samples: Samples) -> None:
        assert self._recognizer is not None
        self._recognizer.hear(samples)

    def cancel_recognition(self) -> None:
        """Abort a running `generate_response`. This may be called from any thread."""
        if self._recognizer is not None:
            self._recognizer.abandon()

    def generate_response(
        self, call: CallState, segment: SpeechSegment, now: datetime, snapshot: Snapshot = None
    ) -> SpeculativeResponse | None:
        """Return the response to `segment`, or None if it has no words.

        `push_audio` must have received all of `segment.samples`.
        """
        if segment.voice_ms < MIN_VOICE_MS:
            return None
        delays_ms: dict[str, float] = {}
        with measure_stage_delay(delays_ms, "thinking"):
            if (utterance := self._recognize_segment(segment, delays_ms)) is None:
                return None
            with measure_stage_delay(delays_ms, "agent"):
                agent = self.models.agent.with_snapshot(snapshot)
                next_call, turn = agent.process_turn(call, utterance, now)
            with measure_stage_delay(delays_ms, "synthesis"):
                first_phrase_audio = self.synthesize_phrase(
                    turn.phrases[0].tts_text, turn.speech_rate
                )
        turn_class = _classify_end_of_turn(turn, segment, call)
        prepared = PreparedTurn(next_call, turn, delays_ms, snapshot)
        return SpeculativeResponse(turn_class, prepared, first_phrase_audio)

    def synthesize_phrase(self, text: str, rate: float = 1.0) -> Samples:
        """Return the audio of `text`, or no samples if TTS fails. The text is still displayed."""
        try:
            return self.models.synthesizer.synthesize(text, rate)
        except VoicebotError:
            return make_silence(0)

    def prefetch_next_phrases(self, call: CallState, now: datetime) -> None:
        """Queue the likely phrases of the next reply for low-priority synthesis."""
        agent = self.models.agent
        dialog = agent.get_active_call(call).dialog
        texts = (phrase.tts_text for phrase in agent.domain.predict_next_phrases(dialog, now))
        self.models.synthesizer.prefetch(texts, dialog.speech_rate)

    def _recognize_segment(
        self, segment: SpeechSegment, delays_ms: dict[str, float]
    ) -> Utterance | None:
        """Run ASR and acoustic feature extraction in parallel. Return None on no-input."""
        assert self._recognizer is not None

        def extract_features() -> AcousticFeatures:
            with measure_stage_delay(delays_ms, "prosody"):
                return self.models.feature_extractor.extract_features(segment.samples)

        features = self.models.prosody_thread.submit_job(extract_features)
        try:
            with measure_stage_delay(delays_ms, "recognition"):
                recognition = self._recognizer.result()
            if recognition.status is Status.NO_INPUT:
                return None
            played_count = segment.played_phrase_count
            return Utterance(recognition, features.result(), played_phrase_count=played_count)
        finally:
            features.cancel()


def _classify_end_of_turn(turn: Turn, segment: SpeechSegment, call: CallState) -> EndOfTurnClass:
    assert turn.situation and turn.utterance
    exchange = turn.situation.exchange
    is_understood = exchange.status is Status.SUCCESS
    min_clear_voice_ms = MIN_CLEAR_VOICE_MS if is_understood else MIN_NO_MATCH_CLEAR_VOICE_MS
    if segment.played_phrase_count is None:
        if not is_understood and segment.voice_ms < MIN_NO_MATCH_VOICE_MS:
            return EndOfTurnClass.NOISE
    elif segment.clear_voice_ms < min_clear_voice_ms:
        return EndOfTurnClass.NOISE
    elif _is_backchannel(turn, call):
        return EndOfTurnClass.BACKCHANNEL
    is_confident = turn.utterance.recognition.confidence >= MIN_END_OF_TURN_CONFIDENCE
    if is_confident and turn.completeness is Completeness.INCOMPLETE:
        return EndOfTurnClass.INCOMPLETE
    is_complete = turn.completeness is Completeness.COMPLETE
    if not is_complete or exchange.confidence < MIN_END_OF_TURN_CONFIDENCE:
        return EndOfTurnClass.AMBIGUOUS
    is_command = turn.action.move in (Move.REPEAT, Move.HELP)
    return EndOfTurnClass.COMMAND if is_command else EndOfTurnClass.COMPLETE


def _is_backchannel(turn: Turn, call: CallState) -> bool:
    """Return whether a barge-in requests nothing: "mm-hmm", "um", "I…", "bye" after goodbye."""
    assert turn.situation
    exchange, intents = turn.situation.exchange, turn.situation.intents
    words = re.findall(r"\w+", exchange.text.lower())
    is_fragment = turn.completeness is Completeness.INCOMPLETE and len(words) == 1
    interrupts_result = call.dialog.is_answered and not turn.situation.dialog.is_answered
    is_understood = exchange.status is Status.SUCCESS
    is_acknowledgement = is_understood and bool(intents) and intents <= _ACKNOWLEDGEMENT_INTENTS
    is_answer = (
        call.dialog.prompt.expected_slot == "confirm"
        or turn.situation.dialog.forced_action is ForcedAction.CONTINUE
    )
    return (
        (interrupts_result and is_acknowledgement)
        or (Intent.BACKCHANNEL in intents and not is_answer)
        or (is_fragment and not is_understood)
        or all(FILLER.fullmatch(word) for word in words)
        or (call.has_ended and turn.action.move is Move.GOODBYE)
    )
