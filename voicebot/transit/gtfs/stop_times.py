"""Validation and vectorized repair of stop times."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from voicebot.common.errors import InputError
from voicebot.transit.arrays import BoolArray, FloatArray, IntArray
from voicebot.transit.gtfs import fields
from voicebot.transit.gtfs.fields import MISSING_TIME, FeedWarnings
from voicebot.transit.gtfs.source import FeedSource
from voicebot.transit.gtfs.stop_time_cells import (
    DISTANCE_COLUMN,
    FILENAME,
    HEADSIGN_COLUMN,
    ON_DEMAND_COLUMNS,
    parse_column,
    read_cells,
)

NOT_SERVED, BY_PHONE, ON_REQUEST = 1, 2, 3  # values of pickup_type and drop_off_type
_UNKNOWN_INDEX = -1
_DAY_S = 86400


@dataclass(frozen=True)
class StopTimes:
    """The columns of stop_times.txt, sorted by trip and stop sequence."""

    trip: IntArray
    stop: IntArray
    arrival: IntArray
    departure: IntArray
    pickup: NDArray[np.int8]
    drop_off: NDArray[np.int8]
    was_first: BoolArray  # first row of its trip in the feed, before any row was skipped
    distance: FloatArray
    sequence: IntArray
    headsign: NDArray[np.int32]

    def __getitem__(self, rows: BoolArray | IntArray) -> "StopTimes":
        return StopTimes(*(column[rows] for column in vars(self).values()))

    @property
    def is_trip_start(self) -> BoolArray:
        return np.asarray(np.diff(self.trip, prepend=-1) != 0)


def read_stop_times(
    source: FeedSource,
    trip_ids: Sequence[str],
    stop_ids: Sequence[str],
    frequency_trips: Collection[int],
    add_headsign: Callable[[str], int],
    warnings: FeedWarnings,
) -> StopTimes:
    """Return the stop times of usable trips, with indices into `trip_ids` and `stop_ids`.

    `frequency_trips` contains the indices of the frequency-based trips. `add_headsign` returns the
    index of a stop_headsign.
    """
    times = _parse_stop_times(
        read_cells(source, warnings), trip_ids, stop_ids, add_headsign, warnings
    )

    def warn_of_trips(kind: str, trips: IntArray) -> None:
        if len(trips):
            warnings.add_warning(kind, trip_ids[trips[0]], len(np.unique(trips)))

    times, untimed_trips = _fill_missing_times(times)
    warn_of_trips("ends of trips that have no time", untimed_trips)
    times, wrapped_trips = _unwrap_midnight(times)
    warn_of_trips("times after midnight mended to 24:00 and later, in trips", wrapped_trips)
    times = _interpolate_times(times)
    is_decreasing = (times.arrival < np.roll(times.departure, 1)) & ~times.is_trip_start
    decreasing_trips = times.trip[is_decreasing | (times.departure < times.arrival)]
    warn_of_trips("trips whose times run backwards", decreasing_trips)
    stop_counts = np.bincount(times.trip, minlength=len(trip_ids))
    warn_of_trips("trips with fewer than two timed stops", np.flatnonzero(stop_counts < 2))
    # Frequencies refer to the first stop, so a trip without that stop would get wrong times.
    unanchored_trips = np.intersect1d(
        times.trip[times.is_trip_start & ~times.was_first], np.fromiter(frequency_trips, int)
    )
    warn_of_trips("trips with frequencies and no usable first stop", unanchored_trips)
    is_usable = stop_counts >= 2
    is_usable[decreasing_trips] = is_usable[unanchored_trips] = False
    return times[is_usable[times.trip]]


def _make_index_lookup(ids: Sequence[str]) -> Callable[[str], int]:
    index_by_id: Mapping[str, int] = {id_: i for i, id_ in enumerate(ids)}
    return lambda text: index_by_id.get(text, _UNKNOWN_INDEX)


def _is_scheduled(cells: pl.DataFrame, warnings: FeedWarnings) -> BoolArray:
    """Return a mask that excludes on-demand rows, whose blank times must not be interpolated."""
    is_on_demand = np.zeros(len(cells), bool)
    for column in ON_DEMAND_COLUMNS:
        if cells[column].null_count() < len(cells):
            is_on_demand |= parse_column(cells, column, bool) > 0
    if is_on_demand.any():
        example = cells["trip_id"][int(is_on_demand.argmax())] or ""
        warnings.add_warning(
            "on-demand stop times, which are not planned", example, int(is_on_demand.sum())
        )
    return ~is_on_demand


def _parse_stop_times(
    cells: pl.DataFrame,
    trip_ids: Sequence[str],
    stop_ids: Sequence[str],
    add_headsign: Callable[[str], int],
    warnings: FeedWarnings,
) -> StopTimes:
    trip = parse_column(cells, "trip_id", _make_index_lookup(trip_ids))
    stop = parse_column(cells, "stop_id", _make_index_lookup(stop_ids))
    is_scheduled = _is_scheduled(cells, warnings)
    for column, indices, filename in ("trip_id", trip, "trips.txt"), ("stop_id", stop, "stops.txt"):
        unknown_rows = np.flatnonzero((indices == _UNKNOWN_INDEX) & is_scheduled)
        if len(unknown_rows):
            example = cells[column][int(unknown_rows[0])] or ""
            if len(unknown_rows) > is_scheduled.sum() / 2:
                raise InputError(
                    f"Most rows of {FILENAME} have a {column} that {filename} lacks, such as "
                    f"{example[:40]!r}. Use files from the same feed."
                )
            warnings.add_warning(
                f"stop times with an unknown or unusable {column}", example, len(unknown_rows)
            )

    sequence = parse_column(cells, "stop_sequence", fields.parse_unsigned_integer)
    order = np.lexsort((sequence, trip))
    is_first = np.zeros(len(order), bool)
    is_first[order] = np.diff(trip[order], prepend=_UNKNOWN_INDEX) != 0
    is_valid = (trip != _UNKNOWN_INDEX) & (stop != _UNKNOWN_INDEX) & is_scheduled
    order = order[is_valid[order]]
    is_same_trip = np.diff(trip[order], prepend=-1) == 0
    is_duplicate = is_same_trip & (np.diff(sequence[order], prepend=-1) == 0)
    if is_duplicate.any():
        example = trip_ids[trip[order[is_duplicate][0]]]
        warnings.add_warning(
            "stop times that reuse a stop_sequence", example, int(is_duplicate.sum())
        )
    order = order[~is_duplicate]
    parse_stop_type = fields.make_enum_parser(0, 1, 2, 3, default=0)
    distance = cells[DISTANCE_COLUMN].str.strip_chars().str.replace(",", ".", literal=True)
    return StopTimes(
        trip[order],
        stop[order],
        parse_column(cells, "arrival_time", fields.parse_optional_time_s)[order],
        parse_column(cells, "departure_time", fields.parse_optional_time_s)[order],
        parse_column(cells, "pickup_type", parse_stop_type).astype(np.int8)[order],
        parse_column(cells, "drop_off_type", parse_stop_type).astype(np.int8)[order],
        is_first[order],
        distance.cast(pl.Float64, strict=False).to_numpy()[order],
        sequence[order],
        parse_column(cells, HEADSIGN_COLUMN, add_headsign).astype(np.int32)[order],
    )


def _find_timed_neighbours(times: StopTimes) -> tuple[IntArray, IntArray, IntArray]:
    """Return the untimed rows, and each one's previous and next timed row (or itself if none)."""
    blank = np.flatnonzero(times.arrival == MISSING_TIME)
    timed = np.flatnonzero(times.arrival != MISSING_TIME)
    position, padded = np.searchsorted(timed, blank), np.append(timed, -1)
    before, after = padded[position - 1], padded[position]
    return blank, np.where(before < 0, blank, before), np.where(after < 0, blank, after)


def _fill_missing_times(times: StopTimes) -> tuple[StopTimes, IntArray]:
    """Copy a lone arrival or departure to the other, and drop untimed rows at trip ends.

    Return the new stop times and the trip index of each dropped row.
    """
    times = replace(
        times,
        arrival=np.where(times.arrival == MISSING_TIME, times.departure, times.arrival),
        departure=np.where(times.departure == MISSING_TIME, times.arrival, times.departure),
    )
    blank, before, after = _find_timed_neighbours(times)
    is_outside = (times.trip[before] != times.trip[after]) | (before == blank) | (after == blank)
    dropped_rows = blank[is_outside]
    is_retained = np.ones(len(times.trip), bool)
    is_retained[dropped_rows] = False
    return times[is_retained], times.trip[dropped_rows]


def _unwrap_midnight(times: StopTimes) -> tuple[StopTimes, IntArray]:
    """Convert times that wrap at midnight (23:58, 00:03) to GTFS times (23:58, 24:03).

    Spreadsheets and some agencies wrap times. Return the new stop times and the affected trips.
    """
    times_s = np.column_stack([times.arrival, times.departure]).ravel()
    timed = np.flatnonzero(times_s != MISSING_TIME)
    wraps = timed[1:][np.diff(times_s[timed]) < -_DAY_S * 3 // 4]
    wraps = wraps[(wraps % 2 == 1) | ~times.is_trip_start[wraps // 2]]
    if not len(wraps):
        return times, wraps
    latest_wrap = wraps[np.searchsorted(wraps, timed, side="right") - 1]
    is_same_trip = times.trip[latest_wrap // 2] == times.trip[timed // 2]
    follows_wrap = (latest_wrap <= timed) & is_same_trip
    times_s[timed[follows_wrap & (times_s[timed] < _DAY_S)]] += _DAY_S
    return replace(times, arrival=times_s[::2], departure=times_s[1::2]), times.trip[wraps // 2]


def _interpolate_times(times: StopTimes) -> StopTimes:
    """Interpolate missing times by shape distance where it is valid, otherwise by stop count."""
    blank, before, after = _find_timed_neighbours(times)
    distance = times.distance
    invalid_counts = np.cumsum(~(np.diff(distance, prepend=0) >= 0) | np.isinf(distance))
    has_distance = invalid_counts[after] == invalid_counts[before]
    has_distance &= distance[after] > distance[before]
    fraction = (blank - before) / (after - before)
    start, current, end = (distance[rows[has_distance]] for rows in (before, blank, after))
    fraction[has_distance] = (current - start) / (end - start)
    start_s = times.departure[before]
    arrival, departure = times.arrival.copy(), times.departure.copy()
    elapsed_s = np.rint(fraction * (times.arrival[after] - start_s))
    arrival[blank] = departure[blank] = start_s + elapsed_s
    return replace(times, arrival=arrival, departure=departure)
