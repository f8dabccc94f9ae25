"""The dialog state of the bus domain: slot beliefs, the open prompt and the last offer."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from voicebot.dialog.acts import Move
from voicebot.dialog.belief import Belief
from voicebot.dialog.nlu.time_mention import TimeKind, TimeMention
from voicebot.dialog.state import DialogState, Phrase, Prompt
from voicebot.domains.bus.actions import PLACE_SLOTS, SLOTS, Action, Slot
from voicebot.domains.bus.answer import Answer
from voicebot.domains.bus.task import Task
from voicebot.transit.departures import Departure
from voicebot.transit.places.place import Place
from voicebot.transit.preferences import Preferences
from voicebot.transit.routing.journey import Itinerary, Query

Shift = Literal["later", "earlier"]


@dataclass(frozen=True)
class TravelTime:
    """A resolved travel time. `mention` is kept so that "no, tomorrow" can amend it."""

    time: datetime
    kind: TimeKind
    mention: TimeMention = field(compare=False)


@dataclass(frozen=True)
class Slots:
    origin: Belief[Place] = field(default_factory=Belief)
    destination: Belief[Place] = field(default_factory=Belief)
    time: Belief[TravelTime] = field(default_factory=Belief)
    route: Belief[str] = field(default_factory=Belief)
    partial_time: TimeMention | None = None  # "tomorrow", until the hour is given
    previous_arrival_time: datetime | None = None  # of the trip that this one follows
    is_day_uncertain: bool = False  # the caller may have named a day that was not understood
    preferences: Preferences = field(default_factory=Preferences)  # they hold for the whole call
    via: Place | None = None

    def __getitem__(self, slot: Slot) -> Belief[Any]:
        belief: Belief[Any] = getattr(self, slot)
        return belief

    @property
    def pending_confirmation(self) -> tuple[Slot, ...]:
        """Return the filled slots that must be confirmed before a trip is given."""
        return tuple(
            slot for slot in SLOTS if self[slot].needs_confirmation and self[slot].value is not None
        )

    def with_belief(self, slot: Slot, belief: Belief[Any]) -> "Slots":
        change: dict[str, Any] = {slot: belief}
        return replace(self, **change)

    def to_json(self) -> dict[str, str | None]:
        origin, destination, travel_time = (
            self.origin.value,
            self.destination.value,
            self.time.value,
        )
        return {
            "origin": origin.name if origin else None,
            "destination": destination.name if destination else None,
            "time": travel_time.time.isoformat(timespec="minutes") if travel_time else None,
            "route": self.route.value,
        }


@dataclass(frozen=True)
class Countdown:
    """A phrase that is relative to the time of the turn, which a repetition renders again."""

    phrase: Phrase
    time: datetime
    zone_offset_s: int


@dataclass(frozen=True)
class BusPrompt(Prompt):
    action: Action
    implicit_confirmation_slots: tuple[Slot, ...] = ()
    choices: tuple[Place, ...] = ()
    itinerary: Itinerary | None = None
    is_proposal: bool = False  # it states the values of a `Proposal`, not those of the slots
    offers_step: bool = False  # its question offers the next step of the trip
    step_index: int = 0  # of the step of `itinerary` that it gives
    countdown: Countdown | None = None
    answers: tuple[Answer, ...] = ()
    alerts: tuple[str, ...] = ()  # those that affect the answer, whether it states them or not

    @property
    def expects_number(self) -> bool:
        return self.expected_slot == "time" or bool(self.choices)

    @property
    def expects_keyed_number(self) -> bool:
        return self.expected_slot in PLACE_SLOTS

    @property
    def stated_slots(self) -> tuple[Slot, ...]:
        """Return the slots whose values a yes or a no refers to."""
        slot = self.action.slot if self.action.move is Move.CONFIRM else None
        return (
            (*self.implicit_confirmation_slots, slot) if slot else self.implicit_confirmation_slots
        )

    def replace_phrases(self, phrases: tuple[Phrase, ...]) -> "BusPrompt":
        """Return a prompt with `phrases` as the text to repeat, and the same open question."""
        is_confirmation = self.action.move is Move.CONFIRM
        return replace(
            self,
            phrases=phrases,
            itinerary=None,
            countdown=None,
            answers=(),
            alerts=(),
            implicit_confirmation_slots=self.implicit_confirmation_slots if is_confirmation else (),
        )


@dataclass(frozen=True)
class Offer:
    query: Query
    itinerary: Itinerary
    is_shifted: bool  # selected by "next" or "previous", and not by the slots alone
    step_index: int = 0  # of the step that was given last
    step_count: int = 1

    @property
    def has_next_step(self) -> bool:
        return self.step_index + 1 < self.step_count


@dataclass(frozen=True)
class Proposal:
    """The change that a partly understood turn asks for. It is applied only after a yes."""

    slots: Slots
    changed_slots: tuple[Slot, ...]
    shift: Shift | None

    @property
    def question_slot(self) -> Slot:
        return self.changed_slots[-1] if self.changed_slots else "time"


@dataclass(frozen=True)
class AnsweredQuestion:
    """The last question, which a follow-up such as "and the 20?" varies."""

    task: Task
    slots: Slots
    departures: tuple[Departure, ...] = ()


class PromptPrefix(StrEnum):
    """A notice that starts the reply, regardless of the action that the policy selects."""

    NO_INPUT = "no_input"
    NO_MATCH = "no_match"
    UNKNOWN_PLACE = "unknown_place"
    MISHEARD = "misheard"
    STARTED_OVER = "started_over"
    WENT_BACK = "went_back"
    OPERATOR = "operator"
    NO_TRIP_YET = "no_trip_yet"
    UNCLEAR_TIME = "unclear_time"
    OFF_TOPIC = "off_topic"
    CANNOT_AVOID = "cannot_avoid"
    GO_AHEAD = "go_ahead"
    PARTLY_UNDERSTOOD = "partly_understood"
    NO_MORE_STEPS = "no_more_steps"
    NEEDS_TRIP = "needs_trip"


@dataclass(frozen=True)
class BusState(DialogState):
    prompt: BusPrompt
    slots: Slots = field(default_factory=Slots)
    undo_stack: tuple[Slots, ...] = ()
    last_informed_slots: tuple[Slot, ...] = ()  # the slots that the caller last gave values for
    offer: Offer | None = None
    last_answer: BusPrompt | None = None
    proposal: Proposal | None = None
    task: Task = field(default_factory=Task)
    suspended: "BusState | None" = None  # the state to resume once `task`, a question, is answered
    last_question: AnsweredQuestion | None = None  # None once a trip has been given since
    given_notices: frozenset[str] = frozenset()  # the keys of what is said only once per call

    # The effects of the latest turn. They are reset at the start of each turn.
    updated_slots: tuple[Slot, ...] = ()
    shift: Shift | None = None
    prompt_prefix: PromptPrefix | None = None
    unknown_place: str = ""
    unmet_need: str = ""  # the caller's words for a need that the trip cannot take into account
    previous_slots: Slots | None = None  # set if the turn changed the preferences or the via place
    has_stop_code: bool = False  # a place was given by number, so its name must be read back

    @property
    def has_task_started(self) -> bool:
        return bool(self.undo_stack or self.last_question or self.suspended)

    @property
    def last_departures(self) -> AnsweredQuestion | None:
        """Return the last question if it was answered with departures."""
        return self.last_question if self.last_question and self.last_question.departures else None

    def resume(self) -> "BusState":
        """Return the suspended state with the fields that hold for the call, or else this state."""
        if self.suspended is None:
            return self
        # A vehicle that a question names only filters its answer. A rider's needs persist.
        needs = self.slots.preferences
        preferences = replace(
            self.suspended.slots.preferences, wheelchair=needs.wheelchair, bicycle=needs.bicycle
        )
        return replace(
            self.suspended,
            slots=replace(self.suspended.slots, preferences=preferences),
            given_notices=self.given_notices,
            speech_rate=self.speech_rate,
            no_input_count=0,
        )

    def reset_task(
        self, slots: Slots, undo_stack: tuple[Slots, ...], prompt_prefix: PromptPrefix | None
    ) -> "BusState":
        """Return a new state with `slots`, and with the fields that hold for the whole call."""
        return BusState(
            self.prompt,
            slots,
            undo_stack,
            given_notices=self.given_notices,
            prompt_prefix=prompt_prefix,
            speech_rate=self.speech_rate,
        )
