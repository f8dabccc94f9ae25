import pytest

from voicebot.transit.route import Route, Vehicle
from voicebot.transit.route_names import match_routes

ROUTES = [
    *(Route(name, name, color="FFC72C") for name in ("71A", "71B", "116", "116/117")),
    Route("red", "MAX Red Line", vehicle=Vehicle.TRAM, color="D81526"),
    Route("shuttle", "Red Line Shuttle", color="FFC72C"),
    *(Route(name, name, f"Green Line {name}", Vehicle.TRAM, color="00843D") for name in "BC"),
    Route("4", "4", "Lexington Avenue Express", Vehicle.SUBWAY, color="00933C"),
    Route("6", "6", "Lexington Avenue Local", Vehicle.SUBWAY, color="FF6319"),
    Route("sl1", "SL1", "Airport - South Station", color="7C878E"),
    Route("rail", "Framingham/Worcester Line", vehicle=Vehicle.RAIL, color="FFFFFF"),
]


@pytest.mark.parametrize(
    ("name", "expected_ids"),
    [
        ("71 a", "71A"),
        ("71", "71A 71B"),
        ("116", "116 116/117"),
        ("red line", "red"),
        ("Red Line Shuttle", "shuttle"),
        ("Green Line", "B C"),  # the 4 is green too, but names take precedence
        ("Green Line C", "C"),
        ("Orange Line", "6"),
        ("Silver Line", "sl1"),
        ("Yellow Line", ""),  # the livery of the buses
        ("Lexington Line", "4 6"),
        ("Lexington Ave Express", "4"),
        ("Worcester Line", "rail"),
        ("Airport Line", ""),
        ("line", ""),
        ("", ""),
    ],
)
def test_match_routes_resolves_signs_lines_and_colors(name, expected_ids):
    assert [ROUTES[i].id for i in sorted(match_routes(name, ROUTES))] == expected_ids.split()
