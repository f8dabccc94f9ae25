"""The difference between the schedule and the real-time state, as runs removed and added."""

from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from voicebot.transit.realtime.predictions import RunTimes
from voicebot.transit.timetable import UNKNOWN


class StopLayout(NamedTuple):
    """What the runs of one new pattern share."""

    template: int  # the first stop of the scheduled pattern to copy, or UNKNOWN for a new trip
    stop_count: int
    stops: tuple[tuple[int, int], ...] = ()  # (position, stop index) pairs that override it
    skipped_positions: tuple[int, ...] = ()
    headsign: str = ""  # overrides the template's
    # Of a new trip:
    route_index: int = UNKNOWN
    direction: int = UNKNOWN


@dataclass(frozen=True)
class AddedRun:
    layout: StopLayout
    day: date
    times: RunTimes
    trip: int  # the scheduled trip whose attributes it has, or UNKNOWN
    new_trip_id: str | None = None  # None if the run still is `trip`
    headway_s: int = 0


@dataclass
class RunChanges:
    """A run with predictions is both removed and added."""

    removed: set[tuple[int, date]] = field(default_factory=set)  # run index and service day
    added: list[AddedRun] = field(default_factory=list)
    update_count: int = 0
    matched_count: int = 0
