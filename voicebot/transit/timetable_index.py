"""Lookup tables over a timetable's patterns, for queries by stop rather than by journey."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime, time
from functools import cached_property, lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from voicebot.transit.arrays import BoolArray, IntArray, expand_ranges
from voicebot.transit.pattern_index import FORWARD, PatternIndex
from voicebot.transit.places.place import Stop
from voicebot.transit.timetable import Timetable

DAY_S = 86400


def compute_time_origin_s(day: date, zone: ZoneInfo) -> int:
    """Return the timestamp that the stop times of the service day `day` are relative to.

    It is noon minus 12 h, which is not midnight on a DST transition.
    """
    return int(datetime.combine(day, time(12), zone).timestamp()) - DAY_S // 2


def to_timestamp(local_time: datetime, zone: ZoneInfo) -> int:
    return int(local_time.replace(tzinfo=zone).timestamp())


def group_stop_indices(stops: Iterable[Stop]) -> dict[str | None, list[int]]:
    """Return the indices of `stops` by id. A station's id also lists its platforms."""
    indices_by_id: dict[str | None, list[int]] = defaultdict(list)
    for index, stop in enumerate(stops):
        indices_by_id[stop.id].append(index)
        indices_by_id[stop.parent_id].append(index)
    return indices_by_id


class TimetableIndex:
    """Immutable and thread-safe. Array attributes are indexed by pattern stop, unless noted."""

    def __init__(self, timetable: Timetable, base: "TimetableIndex | None" = None) -> None:
        """`base` is an index of a timetable with the same stops, whose tables are reused."""
        self.timetable, patterns = timetable, timetable.patterns
        self.stop = timetable.transfers.node_stop[patterns.pattern_stop_node]
        pattern_index = PatternIndex(patterns, FORWARD)
        self._time_offsets = pattern_index.time_offsets
        self.pattern_starts = pattern_index.first_stops  # by pattern: its first pattern stop
        self.first = self.pattern_starts[pattern_index.stop_patterns]  # of the same pattern
        self.last = pattern_index.last_stops[pattern_index.stop_patterns]
        self.span_days = int(patterns.departures.max()) // DAY_S + 1  # of the longest service day
        self.get_active_services = lru_cache(maxsize=32)(timetable.calendar.get_active_services)
        self._stop_indices_by_id: dict[str | None, list[int]] = (
            base._stop_indices_by_id if base else group_stop_indices(timetable.stops)
        )

    @cached_property
    def stop_index_by_id(self) -> dict[str, int]:
        return {stop.id: index for index, stop in enumerate(self.timetable.stops)}

    def resolve_stop_ids(self, stop_ids: Iterable[str]) -> list[int]:
        """Return the stop indices. A station includes its platforms; unknown ids are ignored."""
        return [index for id_ in stop_ids for index in self._stop_indices_by_id.get(id_, ())]

    def build_stop_mask(self, stop_ids: Iterable[str]) -> BoolArray:
        mask = np.zeros(len(self.timetable.stops), bool)
        mask[self.resolve_stop_ids(stop_ids)] = True
        return mask

    def build_route_mask(self, route_indices: Iterable[int]) -> BoolArray:
        mask = np.zeros(len(self.timetable.routes), bool)
        mask[list(route_indices)] = True
        return mask

    def find_pattern_stops(self, stop_ids: Iterable[str]) -> IntArray:
        """Return the pattern stops at `stop_ids`, in ascending order."""
        return np.flatnonzero(self.build_stop_mask(stop_ids).take(self.stop))

    def get_first_trips(self, pattern_stops: IntArray) -> IntArray:
        """Return a trip of each pattern, whose direction and access flags all its runs share."""
        patterns = self.timetable.patterns
        return patterns.trip_instance_trip[patterns.pattern_stop_first_run[pattern_stops]]

    def expand_runs(self, pattern_stops: IntArray) -> tuple[IntArray, IntArray]:
        """Return an index into `pattern_stops` and a run index for each of their stop times."""
        patterns = self.timetable.patterns
        return expand_ranges(
            patterns.pattern_stop_first_run[pattern_stops],
            patterns.pattern_stop_run_count[pattern_stops],
        )

    def expand_later_stops(self, pattern_stops: IntArray) -> tuple[IntArray, IntArray]:
        """Return an index into `pattern_stops` and a pattern stop for each stop that follows."""
        return expand_ranges(pattern_stops + 1, self.last[pattern_stops] - pattern_stops)

    def get_time_indices(self, pattern_stops: IntArray, runs: IntArray | int) -> IntArray:
        """Return the indices into `Patterns.arrivals` and `Patterns.departures`."""
        return np.asarray(self._time_offsets[pattern_stops] + runs)
