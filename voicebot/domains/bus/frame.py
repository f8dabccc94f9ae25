"""The semantic frame of a bus request, independent of the dialog state."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from voicebot.dialog.frame import BaseFrame
from voicebot.dialog.nlu.time_mention import TimeMention
from voicebot.domains.bus.answer import AnswerKind
from voicebot.domains.bus.turn_classifier import TurnKind
from voicebot.transit.places.place import PlaceMatch
from voicebot.transit.preferences import Preferences
from voicebot.transit.route import Vehicle

DisputedSlot = Literal["origin", "destination", "time", "route", "trip"] | None

ANY_ROUTE = "any"
EXPECTED_SLOTS = ("origin", "destination", "time", "route", "confirm")


class BusIntent(StrEnum):
    ASK_BUS = "ask_bus"  # "when is the next bus", "I need a bus": a request without a slot value
    RETURN_TRIP = "return_trip"  # "and the way back"
    NEXT_STEP = "next_step"  # "and then?", "go on"
    SLOWER = "slower"  # "speak more slowly"
    FASTER = "faster"


@dataclass(frozen=True)
class PlaceMention:
    """The surface form of a place, and its gazetteer matches (possibly none), best first."""

    text: str
    matches: tuple[PlaceMatch, ...]
    is_partial_match: bool = False  # the best match ignores a word of `text`

    @property
    def total_match_score(self) -> float:
        return sum(match.match_score for match in self.matches)


@dataclass(frozen=True)
class SemanticFrame(BaseFrame):
    origin: PlaceMention | None = None
    destination: PlaceMention | None = None
    place: PlaceMention | None = None  # its slot, origin or destination, is undetermined
    denied: PlaceMention | None = None  # "not Homestead"
    route: str | None = None  # a route name from the timetable, or ANY_ROUTE
    time: TimeMention | None = None
    choice_index: int | None = None  # "the second one" is 1; "the last one" is -1
    is_correction: bool = False  # the values replace earlier ones: "no, ...", "I said ..."
    is_departure_time: bool = False  # the time is marked as a departure: "leave at five"
    shift_minutes: int | None = None  # offset from the current time value: "an hour later"
    disputed_slot: DisputedSlot = None  # "wrong time"; a bare "that's wrong" gives "trip"
    is_onward_trip: bool = False  # the trip starts where the last one ended: "and from there?"
    is_off_topic: bool = False  # "what's the weather like"
    mentions_next_bus: bool = False  # "the next bus", as opposed to "later"
    kind: TurnKind = TurnKind.NONE  # what the turn does; of its first question, if it has one
    requests: tuple[AnswerKind, ...] = ()  # the questions in the turn
    vehicle: Vehicle | None = None  # the kind of vehicle asked for
    preferences: Preferences = field(default_factory=Preferences)  # those that the turn sets
    lifted_preferences: Preferences = field(default_factory=Preferences)  # "the ferry is fine"
    via: PlaceMention | None = None
    direction: str | None = None  # "inbound", "outbound", or a compass point such as "north"
    toward: PlaceMention | None = None  # "toward downtown", "a Braintree train"
    resets_day: bool = False  # an earlier day no longer applies: "not tomorrow", "right now"
    unmet_need: str = ""  # the words of a need that no preference represents

    @property
    def place_mentions(self) -> tuple[PlaceMention, ...]:
        return tuple(
            filter(None, (self.origin, self.destination, self.place, self.via, self.toward))
        )

    @property
    def has_meaning(self) -> bool:
        return bool(self.intents or self.disputed_slot or self.requests)
