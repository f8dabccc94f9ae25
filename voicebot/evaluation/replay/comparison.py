"""Comparison of a call's recorded turns with its replayed turns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

from voicebot.common.private_files import Json

# A difference in these fields fails the replay. Differences in other fields are only reported.
_FAILING_FIELDS = ("action", "origin", "destination", "time", "route", "trip", "stops")
_MISSING_TURN = {"action": "no turn"}


@dataclass(frozen=True)
class Difference:
    turn: int
    field: str
    expected: str
    found: str
    fails: bool = True
    diverges: bool = False  # the first differing action; later user turns answer different prompts
    source: Literal["recording", "expectations"] = "recording"  # of the `expected` value

    def __str__(self) -> str:
        return f'turn {self.turn}: {self.field} is "{self.found}", not "{self.expected}"'

    def to_json(self) -> dict[str, object]:
        return {
            "turn": self.turn,
            "field": self.field,
            "expected": self.expected,
            "found": self.found,
            "fails": self.fails,
            "diverges": self.diverges,
            "source": self.source,
        }


def flatten_turn(turn: Json, with_walk_times: bool = True) -> dict[str, str]:
    """Return the comparable fields of `turn` as strings, omitting timing-dependent ones."""
    user = turn["user"] or {}
    legs = _get_legs(turn)
    values = {
        "text": user.get("text"),
        "status": user.get("status"),
        "barge_in": user.get("barge_in"),
        **turn["slots"],
        "sentiment": (turn["sentiment"] or {}).get("label"),
        "iq": turn["iq"],
        "action": turn["action"],
        "trip": ", ".join(_describe_departure(leg, with_walk_times) for leg in legs),
        "stops": ", ".join(_describe_stops(leg) for leg in legs if leg["mode"] == "ride"),
        "reply": turn["reply"],
    }
    return {name: "" if value is None else str(value) for name, value in values.items()}


def _get_legs(turn: Json | None) -> list[Json]:
    return list(turn["itinerary"]["legs"]) if turn and turn["itinerary"] else []


def _describe_departure(leg: Json, with_walk_times: bool) -> str:
    has_time = with_walk_times or leg["mode"] == "ride"
    return f"{leg['route'] or 'walk'} {leg['depart'][:16]}" if has_time else "walk"


def _describe_stops(ride: Json) -> str:
    return f"{ride['from_stop_id']} to {ride['to_stop_id']} at {ride['arrive'][:16]}"


def compare_turns(
    recorded_turns: Sequence[Json], replayed_turns: Sequence[Json], is_truncated: bool
) -> list[Difference]:
    """Return the field differences between `recorded_turns` and `replayed_turns`.

    With `is_truncated`, extra replayed turns are ignored, since a truncated recording's audio may
    contain a turn that was never committed.
    """
    differences, has_diverged = [], False
    for recorded, replayed in zip_longest(recorded_turns, replayed_turns):
        if recorded is None and is_truncated:
            break
        turn_number = (recorded or replayed)["turn"]
        # A walk stored without a distance was timed on an unpadded straight line.
        with_walk_times = all(
            leg["mode"] == "ride" or "distance_m" in leg for leg in _get_legs(recorded)
        )
        expected = _MISSING_TURN if recorded is None else flatten_turn(recorded, with_walk_times)
        actual = _MISSING_TURN if replayed is None else flatten_turn(replayed, with_walk_times)
        for field in expected:
            if field not in actual or expected[field] == actual[field]:
                continue
            if field == "stops" and expected["trip"] != actual["trip"]:
                continue  # The difference in "trip" already reports it.
            fails = field in _FAILING_FIELDS
            diverges = field == "action" and not has_diverged
            has_diverged |= diverges
            differences.append(
                Difference(turn_number, field, expected[field], actual[field], fails, diverges)
            )
    return differences
