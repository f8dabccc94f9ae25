"""The domain-independent record of one system turn and the user's response."""

from dataclasses import dataclass
from enum import StrEnum

from voicebot.asr.recognition import Status


class Activity(StrEnum):
    STATEMENT = "statement"
    QUESTION = "question"
    CONFIRMATION = "confirmation"


@dataclass(frozen=True)
class Exchange:
    activity: Activity  # of the system prompt
    reprompt: bool  # the prompt repeated the previous request
    status: Status
    confidence: float
    text: str = ""
    barge_in: bool = False
    button: bool = False
    asked_to_repeat: bool = False
    start_over: bool = False
