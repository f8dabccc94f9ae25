import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.transit.streets.small_map import SmallMap, to_position
from voicebot.transit.places.names import build_normalized_key
from voicebot.transit.streets.tags import parse_house_numbers


@pytest.fixture(scope="module")
def street_map(tmp_path_factory):
    small_map = SmallMap()
    small_map.add_street((0, 0), (500, 0), (1000, 0), (6000, 0), name="West 4th Avenue")
    small_map.add_street((500, -500), (500, 0), (500, 2000), name="St. Mary Street")
    small_map.add_street((1000, -500), (1000, 500), name="Overpass Road", bridge="yes")
    for position, number, street in [
        ((100, 10), "1000", "West 4th Avenue"),
        ((300, 10), "1200", "West 4th Avenue"),
        ((510, 100), "12A", "St. Mary Street"),
        ((0, 300), "7", "Main Street"),
        ((6000, 300), "7", "Main Street"),
    ]:
        small_map.add_node(position, addr__housenumber=number, addr__street=street)
    small_map.add_node((0, 500), place="suburb", name="Westwood")
    small_map.add_node((6000, 500), place="town", name="Easton")
    small_map.add_node(
        (50, 50), tourism="museum", name="Musée", name__en="Museum", alt_name="Arts;MoA"
    )
    for name in ("Subway", "Saint Mary"):  # a vehicle and a street
        small_map.add_node((len(name), 70), amenity="fast_food", name=name)
    small_map.add_node((80, 80), amenity="hospital", name="Easton General Hospital (EGH)")
    small_map.add_node((60, 60), amenity="bench", name="Memorial Bench")
    small_map.add_node((90_000, 0), amenity="cafe", name="Distant Cafe")
    small_map.add_node((205, 205), amenity="library", name="City Library", old_name="Reading Room")
    small_map.add_way(
        (200, 200), (240, 200), (240, 240), (200, 200), building="yes", name="City Library"
    )
    small_map.add_node((700, 400), entrance="main")
    campus = [(600, 100), (900, 100), (900, 400)], [(900, 400), (700, 400), (600, 400), (600, 100)]
    small_map.add_multipolygon(*campus, amenity="university", name="State College")
    park = (0, -100), (0, -2100), (-2000, -2100), (-2000, -100), (0, -100)
    small_map.add_way(*park, leisure="park", name="Grand Park")
    small_map.add_node((-500, 0), addr__housenumber="1", addr__street="Grand Park Drive")
    return small_map.build_street_map(tmp_path_factory.mktemp("map"), [(0, 0), (6000, 0)])


def test_list_named_locations_returns_each_nearby_landmark_once(street_map):
    landmarks = [
        (named.location.name, named.aliases, to_position(named.location), named.is_area)
        for named in street_map.list_named_locations()
    ]
    assert sorted(landmarks) == [
        ("City Library", ("Reading Room",), (220, 220), False),
        ("Easton", (), (6000, 500), True),
        (
            "Easton General Hospital (EGH)",
            ("EGH", "Easton General Hospital", "General Hospital"),
            (80, 80),
            False,
        ),
        ("Grand Park", (), (0, -100), False),
        ("Museum", ("Musée", "Arts", "MoA"), (50, 50), False),
        ("State College", (), (700, 400), False),
        ("Westwood", (), (0, 500), True),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1000 West 4th Avenue", [("1000 West 4th Avenue", (100, 10))]),
        ("twelve hundred fourth", []),  # the tokenizer reads "1204th"
        ("1200 4 Ave W", [("1200 West 4th Avenue", (300, 10))]),
        ("eleven fifty west fourth", [("1150 West 4th Avenue", (250, 10))]),
        ("1220 W 4th", [("1220 West 4th Avenue", (300, 10))]),
        ("1400 W 4th", [("1400 West 4th Avenue", (500, 10))]),
        ("800 W 4th", []),  # beyond the street's end
        ("1900 West 4th Avenue", []),
        ("1000 East 4th Avenue", []),
        ("1000 4th Street", []),
        ("12A Saint Mary", [("12 St. Mary Street", (510, 100))]),
        (
            "7 Main St",
            [("7 Main Street in Westwood", (0, 300)), ("7 Main Street in Easton", (6000, 300))],
        ),
        ("7 Main Street in Easton", [("7 Main Street", (6000, 300))]),
        ("St Mary at fourth", [("St. Mary Street and West 4th Avenue", (500, 0))]),
        ("4th and Overpass Road", []),
    ],
)
def test_find_addresses_resolves_addresses_and_intersections(street_map, text, expected):
    locations = street_map.find_addresses(build_normalized_key(text))
    assert [(location.name, to_position(location)) for location in locations] == expected


_WORDS = ["7", "1000", "9" * 12, "²", "a", "and", "in", "west", "4th", "main", "street", "easton"]


@given(st.lists(st.sampled_from(_WORDS), max_size=7).map(tuple))
def test_find_addresses_returns_only_mapped_streets(street_map, key):
    for location in street_map.find_addresses(key):
        assert any(name in location.name for name in street_map.data.street_names)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12b", [12]),
        ("10-14", [10, 14]),
        ("3;5", [3, 5]),
        ("37-10", [3710]),
        ("#2-1055", [1055]),
        ("rear", []),
        ("9" * 20, []),
    ],
)
def test_parse_house_numbers_reads_common_forms(text, expected):
    assert parse_house_numbers(text) == expected
