"""The domain-independent part of a parsed utterance."""

from dataclasses import KW_ONLY, dataclass
from enum import Enum, StrEnum

# The slot that the open question asks for, "confirm" for a yes-or-no question, or None.
ExpectedSlot = str | None


class Intent(StrEnum):
    INFORM = "inform"
    YES = "yes"
    NO = "no"
    HELP = "help"
    REPEAT = "repeat"
    GO_BACK = "go_back"
    START_OVER = "start_over"
    NEXT = "next"
    PREVIOUS = "previous"
    GOODBYE = "goodbye"
    THANKS = "thanks"
    HELLO = "hello"
    OPERATOR = "operator"
    DONT_KNOW = "dont_know"
    WAIT = "wait"  # "hold on"
    EMERGENCY = "emergency"
    BACKCHANNEL = "backchannel"  # the whole utterance is "mm-hmm", "okay" or similar


class Completeness(Enum):
    """The semantic end-of-turn class of an utterance, used for endpointing."""

    COMPLETE = "whole"
    AMBIGUOUS = "open"  # may be complete but often is not: "sixty one", "five", "Forbes"
    INCOMPLETE = "unfinished"  # "from", "Forbes and", "um"


@dataclass(frozen=True)
class BaseFrame:
    """A semantic frame without slot values, which each domain adds in a subclass."""

    intents: tuple[str, ...] = ()  # members of `Intent`, or of the domain's own intents
    _: KW_ONLY
    completeness: Completeness = Completeness.COMPLETE
    is_closing: bool = False  # a goodbye, thanks or a no, with no other content
    unexplained_words: tuple[str, ...] = ()  # content that no rule accounts for

    @property
    def has_meaning(self) -> bool:
        return bool(self.intents)
