"""The task that the slots are filled for: a trip, or a question."""

import re
from dataclasses import dataclass
from enum import Enum

from voicebot.domains.bus.actions import REQUIRED_SLOTS, Slot
from voicebot.domains.bus.answer import AnswerKind
from voicebot.domains.bus.frame import PlaceMention
from voicebot.transit.route import Vehicle

# Only a trip has these, and not a departure.
TRIP_ONLY_KINDS = frozenset(
    {AnswerKind.DURATION, AnswerKind.ARRIVAL_TIME, AnswerKind.TRANSFERS, AnswerKind.DISTANCE}
)
_ANAPHOR = re.compile(
    r"\b(?:does|will|do|would|is|can) (?:it|that|this|they|we|i|my|the same)\b", re.IGNORECASE
)
_WALKING = re.compile(r"\b(?:walk\w*|on foot)\b", re.IGNORECASE)


class Subject(Enum):
    """What a task is about. Every subject but TRIP belongs to a question."""

    TRIP = "trip"  # the trip in the slots, which the reply gives
    LAST_RESULT = "last_result"  # the trip or the departures given last, if any
    OTHER_TRIP = "other_trip"  # a trip that is planned only to answer: "how much is it to Alewife"
    DEPARTURES = "departures"  # those from the origin slot
    STOP = "stop"  # the origin slot


@dataclass(frozen=True)
class Task:
    subject: Subject = Subject.TRIP
    requests: tuple[AnswerKind, ...] = ()  # answered once the required slots are filled
    vehicles: frozenset[Vehicle] = frozenset()
    direction: str | None = None
    toward: PlaceMention | None = None
    text: str = ""  # the question as the caller put it

    @property
    def refers_to_last_result(self) -> bool:
        """Whether it is like "does it stop there", as opposed to "what stops there"."""
        return bool(_ANAPHOR.search(self.text))

    @property
    def is_about_walking(self) -> bool:
        return bool(_WALKING.search(self.text))

    @property
    def is_about_weekend(self) -> bool:
        return "weekend" in self.text.lower()

    @property
    def is_question(self) -> bool:
        return self.subject is not Subject.TRIP

    @property
    def required_slots(self) -> tuple[Slot, ...]:
        return _REQUIRED_SLOTS_BY_SUBJECT[self.subject]


_REQUIRED_SLOTS_BY_SUBJECT: dict[Subject, tuple[Slot, ...]] = {
    Subject.TRIP: REQUIRED_SLOTS,
    Subject.LAST_RESULT: (),
    Subject.OTHER_TRIP: ("origin", "destination"),
    Subject.DEPARTURES: ("origin",),
    Subject.STOP: ("origin",),
}
