"""The slots and the action set of the bus domain."""

from enum import Enum
from typing import Literal

from voicebot.dialog.acts import Move, Style

Slot = Literal["origin", "destination", "time", "route"]
SLOTS: tuple[Slot, ...] = ("origin", "destination", "time", "route")
PLACE_SLOTS: tuple[Slot, ...] = ("origin", "destination")
REQUIRED_SLOTS: tuple[Slot, ...] = ("origin", "destination", "time")


class Action(Enum):
    GREET = ("greet", Move.GREET, "origin")
    ASK_ORIGIN = ("ask_origin", Move.ASK, "origin")
    ASK_ORIGIN_IMPLICIT = ("ask_origin_implicit", Move.ASK, "origin", Style.IMPLICIT)
    ASK_ORIGIN_DETAILED = ("ask_origin_detailed", Move.ASK, "origin", Style.DETAILED)
    ASK_DESTINATION = ("ask_destination", Move.ASK, "destination")
    ASK_DESTINATION_IMPLICIT = ("ask_destination_implicit", Move.ASK, "destination", Style.IMPLICIT)
    ASK_DESTINATION_DETAILED = ("ask_destination_detailed", Move.ASK, "destination", Style.DETAILED)
    ASK_TIME = ("ask_time", Move.ASK, "time")
    ASK_TIME_IMPLICIT = ("ask_time_implicit", Move.ASK, "time", Style.IMPLICIT)
    ASK_TIME_DETAILED = ("ask_time_detailed", Move.ASK, "time", Style.DETAILED)
    CONFIRM_ORIGIN = ("confirm_origin", Move.CONFIRM, "origin")
    CONFIRM_ORIGIN_DETAILED = ("confirm_origin_detailed", Move.CONFIRM, "origin", Style.DETAILED)
    CONFIRM_DESTINATION = ("confirm_destination", Move.CONFIRM, "destination")
    CONFIRM_DESTINATION_DETAILED = (
        "confirm_destination_detailed",
        Move.CONFIRM,
        "destination",
        Style.DETAILED,
    )
    CONFIRM_TIME = ("confirm_time", Move.CONFIRM, "time")
    CONFIRM_TIME_DETAILED = ("confirm_time_detailed", Move.CONFIRM, "time", Style.DETAILED)
    CONFIRM_ROUTE = ("confirm_route", Move.CONFIRM, "route")
    CONFIRM_ROUTE_DETAILED = ("confirm_route_detailed", Move.CONFIRM, "route", Style.DETAILED)
    CHOOSE_ORIGIN = ("choose_origin", Move.CHOOSE, "origin")
    CHOOSE_ORIGIN_DETAILED = ("choose_origin_detailed", Move.CHOOSE, "origin", Style.DETAILED)
    CHOOSE_DESTINATION = ("choose_destination", Move.CHOOSE, "destination")
    CHOOSE_DESTINATION_DETAILED = (
        "choose_destination_detailed",
        Move.CHOOSE,
        "destination",
        Style.DETAILED,
    )
    GIVE_TRIP = ("give_trip", Move.GIVE_TRIP, None)
    OFFER_MORE = ("offer_more", Move.OFFER_MORE, None)
    OFFER_MORE_DETAILED = ("offer_more_detailed", Move.OFFER_MORE, None, Style.DETAILED)
    HELP = ("help", Move.HELP, None)
    REPEAT = ("repeat", Move.REPEAT, None)
    ASK_FEEDBACK = ("ask_feedback", Move.ASK_FEEDBACK, None)
    GOODBYE = ("goodbye", Move.GOODBYE, None)
    ANSWER = ("answer", Move.ANSWER, None)

    def __init__(
        self, label: str, move: Move, slot: Slot | None, style: Style = Style.SHORT
    ) -> None:
        self.move = move
        self.slot = slot
        self.style = style
        self.label = label
