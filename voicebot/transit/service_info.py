"""Facts about the scheduled service: where routes go, and on which days they run."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from voicebot.transit.arrays import FloatArray, IntArray
from voicebot.transit.places.place import Stop
from voicebot.transit.route import Agency
from voicebot.transit.timetable_index import TimetableIndex

_MAIN_STOP_COUNT = 3
_MIN_BRANCH_SHARE = 0.2  # of the runs between the route's most frequent pair of ends
_MAX_BRANCH_END_COUNT = 4


class ServiceInfo:
    """Immutable and thread-safe. In `stop_ids`, a station includes its platforms."""

    def __init__(self, index: TimetableIndex) -> None:
        self._index, self._timetable = index, index.timetable
        self._patterns = index.timetable.patterns

    def describe_route(self, route_indices: Collection[int]) -> tuple[Stop, ...]:
        """Return the ends and up to three main stops of the usual run, in order.

        A platform is given as its station. The first and last stop of a loop are the same.
        """
        if not (variants := self._rank_variants(route_indices)):
            return ()
        stations = self._get_stations(variants[0][0])
        stops, main_stations = self._timetable.stops, [stations[0]]
        margin = 1 + len(stations) // 10  # A stop next to an end adds nothing.
        for segment in np.array_split(np.array(stations[margin:-margin], int), _MAIN_STOP_COUNT):
            names = {stops[station].name for station in [*main_stations, stations[-1]]}
            candidates = [station for station in segment if stops[station].name not in names]
            if candidates:
                main_stations.append(max(candidates, key=self._station_ranks.__getitem__))
        return tuple(stops[station] for station in [*main_stations, stations[-1]])

    def list_branch_ends(self, route_indices: Collection[int]) -> tuple[Stop, ...]:
        """Return the ends of regular branches that the run of `describe_route` does not reach."""
        variants, stops = self._rank_variants(route_indices), self._timetable.stops
        covered_names: set[str] = set()
        ends: list[Stop] = []
        for position, (start, run_count) in enumerate(variants):
            if run_count >= _MIN_BRANCH_SHARE * variants[0][1]:
                route = [stops[station] for station in self._get_stations(start)]
                if position:
                    ends += {
                        end: None for end in (route[0], route[-1]) if end.name not in covered_names
                    }
                covered_names |= {stop.name for stop in route}
        return tuple(ends[:_MAX_BRANCH_END_COUNT])

    def list_routes_at(self, stop_ids: Sequence[str], day: date | None = None) -> tuple[int, ...]:
        """Return the indices of the routes that serve `stop_ids`, busiest first.

        With `day`, only the routes that do so in the week from `day` are listed.
        """
        pattern_stops = self._find_served_pattern_stops(stop_ids)
        if day is None:
            weights = self._pattern_stop_weights[pattern_stops]
        else:
            week = [self._index.get_active_services(day + timedelta(days=n)) for n in range(7)]
            rows, runs = self._index.expand_runs(pattern_stops)
            day_counts = np.sum(week, axis=0)[self._patterns.trip_instance_service[runs]]
            weights = np.bincount(rows, day_counts, len(pattern_stops)).astype(float)
        totals = np.bincount(self._patterns.pattern_stop_route[pattern_stops], weights)
        return tuple(np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)].tolist())

    def serves_stops(self, route_indices: Collection[int], stop_ids: Sequence[str]) -> bool:
        """Return whether any of the routes picks up or drops off at any of `stop_ids`."""
        return any(route in route_indices for route in self.list_routes_at(stop_ids))

    def runs_on(
        self,
        day: date,
        route_indices: Collection[int] | None = None,
        stop_ids: Sequence[str] | None = None,
    ) -> bool | None:
        """Return whether the service day `day` has a run, or None outside the feed's dates."""
        first_day, last_day = self._timetable.calendar.date_range
        if not first_day <= day <= last_day:
            return None
        index = self._index
        pattern_stops = (
            self._find_served_pattern_stops(stop_ids) if stop_ids else index.pattern_starts
        )
        if route_indices:
            routes = self._patterns.pattern_stop_route[pattern_stops]
            pattern_stops = pattern_stops[index.build_route_mask(route_indices)[routes]]
        services = self._patterns.trip_instance_service[index.expand_runs(pattern_stops)[1]]
        return bool(index.get_active_services(day)[services].any())

    def get_agency(self, route_index: int | None = None) -> Agency | None:
        """Return the route's agency, or the one with the most runs. None if the feed lists none."""
        agencies, routes = self._timetable.agencies, self._timetable.routes
        index = 0 if route_index is None else routes[route_index].agency_index
        return agencies[index] if agencies else None

    def warm_up(self) -> None:
        """Build the lazy tables, so that no query has to wait for them."""
        self._station_ranks  # noqa: B018

    @cached_property
    def _pattern_stop_weights(self) -> FloatArray:
        """By pattern stop: the approximate number of runs over all dates of the calendar."""
        calendar, patterns = self._timetable.calendar, self._patterns
        day_counts = calendar.weekdays.mean(axis=1) * (calendar.ends - calendar.starts + 1).clip(0)
        changes = np.where(calendar.exception_adds, 1, -1)
        day_counts += np.bincount(calendar.exception_service, changes, len(day_counts))
        totals = np.append(0, day_counts.clip(1)[patterns.trip_instance_service].cumsum())
        first_runs = patterns.pattern_stop_first_run
        return np.asarray(totals[first_runs + patterns.pattern_stop_run_count] - totals[first_runs])

    @cached_property
    def _stations(self) -> IntArray:
        """By pattern stop: the index of its stop's station, or else of the stop."""
        index_by_id = self._index.stop_index_by_id
        stops = enumerate(self._timetable.stops)
        stations = np.array([index_by_id.get(stop.parent_id or "", i) for i, stop in stops])
        return np.asarray(stations[self._index.stop])

    @cached_property
    def _station_ranks(self) -> FloatArray:
        """By stop: its number of distinct route names, plus a fraction that grows with its runs."""
        timetable, stop_count = self._timetable, len(self._timetable.stops)
        name_indices = np.unique([route.name for route in timetable.routes], return_inverse=True)[1]
        pairs = np.unique(
            name_indices[self._patterns.pattern_stop_route] * stop_count + self._stations
        )
        run_counts = np.bincount(self._stations, self._pattern_stop_weights, stop_count)
        route_counts = np.bincount(pairs % stop_count, minlength=stop_count)
        return np.asarray(route_counts + run_counts / (run_counts.max() + 1))

    def _get_stations(self, pattern_start: int) -> list[int]:
        stations: list[int] = self._stations[
            pattern_start : self._index.last[pattern_start] + 1
        ].tolist()
        return stations

    def _find_served_pattern_stops(self, stop_ids: Sequence[str]) -> IntArray:
        pattern_stops, patterns = self._index.find_pattern_stops(stop_ids), self._patterns
        is_served = (
            patterns.pickup_allowed[pattern_stops] | patterns.drop_off_allowed[pattern_stops]
        )
        return pattern_stops[is_served]

    def _rank_variants(self, route_indices: Collection[int]) -> list[tuple[int, float]]:
        """Return a pattern's first stop and the run count for each pair of ends, main one first.

        A pair ranks by runs times squared length, so that short turns do not hide the ends.
        """
        index = self._index
        starts = index.pattern_starts
        starts = starts[
            index.build_route_mask(route_indices)[self._patterns.pattern_stop_route[starts]]
        ]
        starts = starts[np.argsort(-self._pattern_stop_weights[starts], kind="stable")]
        start_by_ends: dict[tuple[int, int], int] = {}
        run_counts: dict[int, float] = defaultdict(float)
        for start in starts.tolist():
            ends = int(self._stations[start]), int(self._stations[index.last[start]])
            run_counts[start_by_ends.setdefault(ends, start)] += self._pattern_stop_weights[start]
        return sorted(
            run_counts.items(), key=lambda item: -item[1] * (index.last[item[0]] - item[0]) ** 2
        )
