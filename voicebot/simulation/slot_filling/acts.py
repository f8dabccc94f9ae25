"""Dialog acts of the user and the system."""

from typing import NamedTuple

from voicebot.domains.venue.ontology import SlotValue

TYPE_SLOT = "type"  # as in "a restaurant": informed by the user, but not tracked


class Act(NamedTuple):
    """A dialog act with its slot-value pairs.

    The system's kinds are request, confirm, select, offer, no_match, no_others, reqmore and bye.
    """

    kind: str
    items: tuple[SlotValue, ...] = ()


USER_ACT_TYPES = (
    *("inform", "request", "confirm", "affirm", "negate", "deny", "reqalts", "reqmore"),
    *("hello", "thankyou", "ack", "repeat", "bye", "null"),
)
BYE = Act("bye")
NULL = Act("null")

Hypotheses = list[tuple[Act, float]]


def make_slot_act(kind: str, slot: str, value: str = "") -> Act:
    return Act(kind, ((slot, value),))
