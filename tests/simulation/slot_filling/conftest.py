import pytest

from voicebot.domains.venue.ontology import Domain


@pytest.fixture(scope="session")
def domain():
    rows = [
        ("ash", "thai", "north", "cheap", "1"),
        ("birch", "thai", "north", "cheap", "2"),
        ("cedar", "thai", "south", "dear", "3"),
        ("elm", "greek", "south", "cheap", "4"),
    ]
    slots = ("name", "food", "area", "price", "phone")
    values = {
        "name": ["ash", "birch", "cedar", "elm"],
        "food": ["thai", "greek", "swiss"],
        "area": ["north", "south"],
        "price": ["cheap", "dear"],
    }
    return Domain(
        "Town", values, slots[1:4], slots, [dict(zip(slots, row, strict=True)) for row in rows]
    )
