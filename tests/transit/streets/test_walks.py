import random
from itertools import product
from math import inf, isnan

import numpy as np
import pytest

from tests.transit.streets.small_map import (
    LIMIT_M,
    SmallMap,
    build_river_map,
    make_location,
    to_degrees,
)

WEST_BANK, EAST_BANK = (0, 0), (100, 0)


@pytest.mark.parametrize(
    ("bridge_tags", "expected_m"),
    [
        ({}, 900),
        ({"highway": "footway"}, 900),
        ({"access": "no", "foot": "yes"}, 900),
        ({"highway": "motorway", "foot": "designated"}, 900),
        ({"highway": "motorway"}, inf),
        ({"highway": "trunk", "motorroad": "yes"}, inf),
        ({"highway": "construction", "foot": "yes"}, inf),
        ({"foot": "no"}, inf),
        ({"access": "private"}, inf),
        ({"highway": "", "route": "ferry"}, inf),
        ({"bridge_north_m": 600}, inf),
    ],
)
def test_stop_walk_crosses_river_only_on_walkable_bridge(tmp_path, bridge_tags, expected_m):
    walk_m = build_river_map(**bridge_tags).measure_walk(tmp_path, WEST_BANK, EAST_BANK)
    assert walk_m == pytest.approx(expected_m, abs=1)


def test_stop_walk_avoids_closed_gate(tmp_path):
    small_map = build_river_map()
    small_map.add_street(WEST_BANK, (50, 0), EAST_BANK)
    assert small_map.measure_walk(tmp_path, WEST_BANK, EAST_BANK) == pytest.approx(100, abs=1)
    small_map.add_node((50, 0), barrier="gate", access="private")
    assert small_map.measure_walk(tmp_path, WEST_BANK, EAST_BANK) == pytest.approx(900, abs=1)


@pytest.mark.parametrize("water", ["centre line", "multipolygon"])
def test_snap_points_does_not_cross_water(tmp_path, water):
    small_map = build_river_map()
    if water == "centre line":
        small_map.add_way((20, -3000), (20, 3000), waterway="river")
    else:
        shores = [[(east, -3000), (east, 3000)] for east in (10, 30)]
        small_map.add_multipolygon(*shores, natural="water")
    # The stop is nearer to the west bank's street, but on the east bank.
    assert small_map.measure_walk(tmp_path, (35, 0), WEST_BANK) == pytest.approx(965, abs=1)


def test_snap_points_prefers_ground_to_bridge_overhead(tmp_path):
    small_map = build_river_map()
    small_map.add_street((0, 400), (-300, 400), (-300, 0))
    small_map.add_street((-300, 0), (-1, 0), (300, 0), bridge="yes")
    assert small_map.measure_walk(tmp_path, (-20, 0), (0, -100)) == pytest.approx(120, abs=1)


def test_snap_points_uses_bridge_far_from_ground(tmp_path):
    small_map = SmallMap()
    small_map.add_street((0, -500), (0, 0))
    small_map.add_street((0, 0), (600, 0), bridge="yes")
    assert small_map.measure_walk(tmp_path, (150, 5), (0, -100)) == pytest.approx(255, abs=1)


def test_snap_points_ignores_small_island(tmp_path):
    small_map = build_river_map()
    small_map.add_street((-40, -20), (-40, 20), highway="footway")
    assert small_map.measure_walk(tmp_path, (-40, 0), (0, 200)) == pytest.approx(240, abs=1)


def test_stop_walk_is_estimated_outside_extract(tmp_path):
    small_map = build_river_map()
    assert isnan(small_map.measure_walk(tmp_path, (9000, 0), (9200, 0)))
    assert isnan(small_map.measure_walk(tmp_path, EAST_BANK, (400, 0)))


@pytest.mark.parametrize("evidence", ["bounds", "missing node"])
@pytest.mark.parametrize("has_river", [False, True])
def test_stop_walk_is_estimated_at_clipped_edge_unless_water_intervenes(
    tmp_path, evidence, has_river
):
    small_map = build_river_map()
    if evidence == "bounds":
        small_map.set_bounds((-2000, -3000), (2000, 3000))
    else:
        for east in (0, 100):
            small_map.add_street((east, 3000), None)
    if has_river:
        small_map.add_way((50, -3000), (50, 3000), waterway="river")
    walk_m = small_map.measure_walk(tmp_path, (0, 2950), (100, 2950))
    assert walk_m == inf if has_river else isnan(walk_m)


def test_stop_walk_is_estimated_across_street_gap_only_outside_bounds(tmp_path):
    small_map = SmallMap()
    small_map.add_street((0, -3000), (0, 3000))
    small_map.add_street((400, -3000), (400, 3000))
    assert small_map.measure_walk(tmp_path, (0, 0), (700, 0)) == inf  # an untagged river
    small_map.set_bounds((-1000, -3000), (1000, -500))
    assert isnan(small_map.measure_walk(tmp_path, (0, 0), (700, 0)))


@pytest.mark.parametrize("seed", range(3))
def test_street_map_agrees_with_floyd_warshall(tmp_path, seed):
    rng, small_map, size, spacing_m = random.Random(seed), SmallMap(), 12, 200
    corners = list(product(range(0, size * spacing_m, spacing_m), repeat=2))
    expected_m = np.where(np.eye(len(corners)), 0, inf)
    for (first, start), (second, end) in product(enumerate(corners), repeat=2):
        step = end[0] - start[0], end[1] - start[1]
        is_avenue = step == (0, spacing_m)
        if is_avenue or (step == (spacing_m, 0) and (start[1] == 0 or rng.random() < 0.4)):
            small_map.add_street(start, end)
            expected_m[first, second] = expected_m[second, first] = spacing_m
    for via in range(len(corners)):
        expected_m = np.minimum(expected_m, expected_m[:, [via]] + expected_m[via])
    is_decided = expected_m != LIMIT_M
    expected_m[expected_m > LIMIT_M] = inf

    street_map = small_map.build_street_map(tmp_path, corners)
    walks_m = street_map.get_stop_distances_m(*np.nonzero(is_decided))
    np.testing.assert_allclose(walks_m, expected_m[is_decided], atol=1)
    degrees = np.array([to_degrees(corner) for corner in corners])
    for source in rng.sample(range(len(corners)), 10):
        columns = is_decided[source]
        walks_m = street_map.get_point_distances_m(make_location(corners[source]), degrees[columns])
        np.testing.assert_allclose(walks_m, expected_m[source, columns], atol=1)


def test_get_point_distances_measures_between_two_locations(tmp_path):
    street_map = build_river_map().build_street_map(tmp_path, [WEST_BANK])
    points = np.array([to_degrees((-10, 200)), to_degrees((110, 200))])
    walks_m = street_map.get_point_distances_m(make_location((-10, 100)), points)
    np.testing.assert_allclose(walks_m, [120, 620], atol=1)


def test_get_point_distances_raises_limit_for_remote_location(tmp_path):
    street_map = build_river_map().build_street_map(tmp_path, [EAST_BANK])
    points = np.array([to_degrees(EAST_BANK)])
    walks_m = [
        street_map.get_point_distances_m(make_location((0, n)), points) for n in (-900, -2500)
    ]
    np.testing.assert_allclose(walks_m, [[1800], [inf]], atol=1)


def test_find_nearby_stops_ranks_by_walk(tmp_path):
    street_map = build_river_map().build_street_map(tmp_path, [EAST_BANK, (0, -300), (0, -250)])
    assert street_map.find_nearby_stops(make_location(WEST_BANK)) == ("s2", "s1")
