"""Array type aliases for the timetable, and vectorized range expansion."""

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[np.int64]
TimeArray = NDArray[np.int32]  # seconds from the start of a service day
BoolArray = NDArray[np.bool_]
FloatArray = NDArray[np.float64]

INFINITE_TIME_S = 2**50  # exceeds any real time; sums of it do not overflow


def expand_ranges(starts: IntArray, counts: IntArray) -> tuple[IntArray, IntArray]:
    """Concatenate the ranges, and return each element's range index and its value."""
    range_indices = np.arange(len(counts)).repeat(counts)
    return range_indices, np.arange(len(range_indices)) + (starts - counts.cumsum() + counts).take(
        range_indices
    )


def concatenate_ranges(starts: IntArray, counts: IntArray) -> IntArray:
    """Return only the values of `expand_ranges`, which is faster."""
    values: IntArray = (starts - counts.cumsum() + counts).repeat(counts)
    values += np.arange(len(values))
    return values
