"""The dialog acts that all domains share, and the interface of a domain's actions."""

from enum import StrEnum
from typing import Protocol


class Move(StrEnum):
    """The type of a dialog act."""

    GREET = "greet"
    ASK = "ask"
    CONFIRM = "confirm"
    CHOOSE = "choose"
    GIVE_TRIP = "give_trip"  # present the result of the query
    ANSWER = "answer"  # answer a question
    OFFER_MORE = "offer_more"
    HELP = "help"
    REPEAT = "repeat"
    ASK_FEEDBACK = "ask_feedback"
    GOODBYE = "goodbye"


class Style(StrEnum):
    """The verbosity of a prompt."""

    SHORT = "short"
    IMPLICIT = "implicit"  # short, after an implicit confirmation of the new values
    DETAILED = "detailed"  # with examples and an implicit confirmation


class DialogAction(Protocol):
    """A member of a domain's action set."""

    @property
    def move(self) -> Move: ...

    @property
    def slot(self) -> str | None: ...

    @property
    def style(self) -> Style: ...

    @property
    def label(self) -> str:
        """Return the name used in JSON and in policy files."""
