"""The rules for replacing a path with a straight-line estimate where the map is incomplete."""

from dataclasses import dataclass

import numpy as np

from voicebot.transit.arrays import BoolArray, FloatArray, IntArray
from voicebot.transit.streets.geometry import (
    CELL_SIZE_M,
    PointArray,
    SegmentIndex,
    compute_cell_keys,
)
from voicebot.transit.streets.tags import CENTRE_LINE_WEIGHT

# A gap between streets is an obstacle, such as an untagged river, if it has streets on opposite
# sides within this many cells. Any wider gap is taken to be outside the extract.
_MAX_GAP_CELLS = 20
_SAMPLE_SPACING_M = CELL_SIZE_M / 2
_MIN_GAP_SAMPLES = 2
_MAX_DETOUR_RATIO = 2  # a path this much longer than the line may be an artifact of clipping
_BOUNDARY_SLACK_M = 150
_UNBOUNDED_DISTANCE_M = 1e9  # finite, because it is added to -inf
_ADJACENT_DISTANCE_M = 30  # points this near need no street between them


def transpose_points(points: PointArray) -> PointArray:
    return np.asarray(points.imag + 1j * points.real)


@dataclass(frozen=True, eq=False)
class Obstacles:
    water: SegmentIndex
    water_weights: IntArray
    # The sorted keys of the cells with a street at ground level, by row and by column.
    street_cells: IntArray
    transposed_street_cells: IntArray
    bounds: PointArray  # the south-west and north-east corners of the complete data, if known
    clipped_ends: PointArray

    def detect_water(self, origin: complex, ends: PointArray) -> BoolArray:
        """Return whether the line from `origin` to each of `ends` crosses from bank to bank.

        One shoreline is no obstacle, because a ferry stop may be drawn in the water.
        """
        segments = self.water.find_segments_near(origin, np.abs(ends - origin).max(initial=0))
        if not len(segments):
            return np.zeros(len(ends), bool)
        crossings = self.water.detect_crossings(origin, ends, segments)
        weights = crossings @ self.water_weights.take(segments).astype(np.float32)
        return np.asarray(weights >= CENTRE_LINE_WEIGHT)

    def measure_boundary_distances(self, points: PointArray, is_snapped: BoolArray) -> FloatArray:
        """Return each point's distance from the extract's boundary, or -inf if it is unsnapped."""
        distances_m = self._measure_distances_to_bounds(points)
        for index in np.flatnonzero(is_snapped) if len(self.clipped_ends) else ():
            nearest_end_m = np.abs(self.clipped_ends - points[index]).min()
            distances_m[index] = min(distances_m[index], nearest_end_m)
        return np.where(is_snapped, distances_m, -np.inf)

    def mark_estimates(
        self,
        origin: complex,
        ends: PointArray,
        path_lengths_m: FloatArray,
        boundary_distances_m: FloatArray,
    ) -> FloatArray:
        """Return `path_lengths_m`, with NaN for each walk that is better estimated.

        That is a walk with no obstacle whose best path may lie outside the extract.
        `boundary_distances_m` is the sum of both points' `measure_boundary_distances`.
        """
        lines_m = np.abs(ends - origin)
        is_estimated = (path_lengths_m > _MAX_DETOUR_RATIO * np.maximum(lines_m, 1)) & (
            (boundary_distances_m < lines_m + _BOUNDARY_SLACK_M) | (lines_m < _ADJACENT_DISTANCE_M)
        )
        if is_estimated.any():
            ends = ends[is_estimated]
            is_blocked = self.detect_water(origin, ends) | self._detect_gaps(origin, ends)
            is_estimated[is_estimated] = ~is_blocked
        return np.where(is_estimated, np.nan, path_lengths_m)

    def _measure_distances_to_bounds(self, points: PointArray) -> FloatArray:
        """Return each point's distance from the nearest side of `bounds`, or 0 if it is outside."""
        if not len(self.bounds):
            return np.full(points.shape, _UNBOUNDED_DISTANCE_M)
        low, high = points - self.bounds[0], self.bounds[1] - points
        return np.asarray(np.min([low.real, low.imag, high.real, high.imag], axis=0).clip(0))

    def _detect_gaps(self, origin: complex, ends: PointArray) -> BoolArray:
        """Return whether each line crosses a gap between streets in which neither end lies."""
        lines_m = np.abs(ends - origin)[:, None]
        distances_m = np.arange(0, lines_m.max() + 2 * _SAMPLE_SPACING_M, _SAMPLE_SPACING_M)
        fractions = np.minimum(distances_m / np.maximum(lines_m, 1), 1)
        samples = origin + (ends - origin)[:, None] * fractions
        west, east = _measure_clearance(self.street_cells, samples)
        south, north = _measure_clearance(self.transposed_street_cells, transpose_points(samples))
        is_gap = (np.minimum(west + east, south + north) <= _MAX_GAP_CELLS) & (
            np.min([west, east, south, north], axis=0) > 1
        )
        # Whole ways reach beyond the bounds, without the streets between them.
        is_gap &= self._measure_distances_to_bounds(samples) > 0
        is_gap &= np.logical_or.accumulate(~is_gap, axis=1)
        is_gap &= np.logical_or.accumulate(~is_gap[:, ::-1], axis=1)[:, ::-1]
        return np.asarray(is_gap.sum(axis=1) >= _MIN_GAP_SAMPLES)


def _measure_clearance(street_cells: IntArray, points: PointArray) -> tuple[IntArray, IntArray]:
    """Return the number of cells to the previous and the next street cell in each point's row."""
    keys = compute_cell_keys(points)
    indices = street_cells.searchsorted(keys)
    before = keys - street_cells.take(indices - 1, mode="clip")
    after = street_cells.take(indices, mode="clip") - keys
    unbounded = _MAX_GAP_CELLS + 1
    return np.where(indices > 0, before, unbounded), np.where(after >= 0, after, unbounded)
