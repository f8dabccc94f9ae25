"""The input and the output of the agent step."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from voicebot.asr.recognition import Recognition, Status
from voicebot.dialog.acts import DialogAction
from voicebot.dialog.decision import Decision, Situation
from voicebot.dialog.frame import Completeness
from voicebot.dialog.state import Phrase, Prompt, SlotValues
from voicebot.estimators.acoustic_features import AcousticFeatures

DTMF_COMMANDS = {"1": "yes", "3": "no", "0": "help"}


@dataclass(frozen=True)
class Utterance:
    recognition: Recognition
    acoustic_features: AcousticFeatures | None = None
    is_dtmf: bool = False
    played_phrase_count: int | None = None  # of the last reply, after a barge-in

    @property
    def is_barge_in(self) -> bool:
        return self.played_phrase_count is not None


NO_INPUT_UTTERANCE = Utterance(Recognition("", 0.0, Status.NO_INPUT))


@dataclass(frozen=True)
class Turn:
    """One user utterance and the system reply. The greeting has only the reply."""

    call: str
    number: int
    slots: SlotValues
    decision: Decision
    phrases: tuple[Phrase, ...]
    prompt: Prompt  # the open question after this turn
    utterance: Utterance | None = None
    time: datetime | None = None
    situation: Situation | None = None
    completeness: Completeness = Completeness.COMPLETE
    success: bool | None = None  # the answer to "Was that what you needed?"
    latency_ms: int = 0
    speech_rate: float = 1.0  # a multiple of the configured rate
    session_id: int = field(default=0, compare=False)

    @property
    def call_id(self) -> str:
        """The id of the call, unique in the process. `call` is unique only in its session."""
        return f"s{self.session_id}-{self.call}"

    @property
    def action(self) -> DialogAction:
        action: DialogAction = self.decision.action
        return action

    @property
    def reply(self) -> str:
        return " ".join(phrase.display_text for phrase in self.phrases)

    @property
    def spoken(self) -> str:
        """The text of the reply that is given to the synthesizer."""
        return " ".join(phrase.tts_text for phrase in self.phrases)

    def to_json(self) -> dict[str, Any]:
        user = sentiment = iq = None
        if self.situation:
            exchange, estimate = self.situation.exchange, self.situation.sentiment
            iq = self.situation.iq
            user = {
                "text": exchange.text,
                "status": exchange.status.value,
                "confidence": round(exchange.confidence, 3),
                "barge_in": exchange.barge_in,
            }
            sentiment = {
                "label": str(estimate.label),
                "negative": round(estimate.negative, 3),
                "neutral": round(estimate.neutral, 3),
                "positive": round(estimate.positive, 3),
            }
        return {
            "call": self.call,
            "turn": self.number,
            "user": user,
            "slots": self.slots.to_json(),
            "sentiment": sentiment,
            "iq": iq,
            "action": self.action.label,
            "reply": self.reply,
            "spoken": self.spoken,
            "latency_ms": self.latency_ms,
        }
