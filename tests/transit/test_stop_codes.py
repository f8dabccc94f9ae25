import pytest

from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.place import Place, PlaceMatch, Stop

STOPS = [
    Stop("1", "OAK ST AT ELM ST FS", code="1130"),
    Stop("2", "OAK ST AT ELM ST NS", code="0417"),
    Stop("3", "Union Station", code="A12"),
    Stop("4", "Platform 1", parent_id="3", code="900"),
    Stop("5", "Platform 2", parent_id="3", code="901"),
    Stop("6", "Mill Pond", code="77"),
    Stop("7", "Town Hall", code="77"),
]


@pytest.mark.parametrize(
    ("text", "name", "stop_ids"),
    [
        ("stop 1130", "Oak St at Elm St", "1"),
        ("stop number eleven thirty", "Oak St at Elm St", "1"),
        ("Stop ID one one three zero", "Oak St at Elm St", "1"),
        ("bus stop #417", "Oak St at Elm St", "2"),
        ("stop a12", "Union Station", "345"),
        ("stop 901", "Union Station", "5"),
    ],
)
def test_find_places_selects_stop_by_code(text, name, stop_ids):
    assert Gazetteer(STOPS).find_places(text) == (PlaceMatch(Place(name, tuple(stop_ids)), 1),)


def test_find_by_code_splits_score_of_shared_code():
    assert [match.match_score for match in Gazetteer(STOPS).find_by_code("77")] == [0.5, 0.5]


def test_find_by_code_uses_stop_id_only_without_codes():
    assert Gazetteer(STOPS).find_by_code("6") == ()
    [match] = Gazetteer([Stop("6", "Mill Pond"), Stop("x", "Town Hall")]).find_by_code("6")
    assert match.place.name == "Mill Pond"
