import pytest

from voicebot.domains.bus.nlu.parser import NluParser
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.place import Stop
from voicebot.transit.route import Route, Vehicle

NAMES = [
    "Oakland", "Downtown", "Airport", "Homestead", "Homewood", "Squirrel Hill", "East Liberty",
    "Monroeville", "Monroeville Mall", "South Side", "South Side Works", "Century III Mall",
    "West End", "First Avenue Station", "FORBES AVE AT MURRAY AVE", "FORBES AVE AT CRAIG ST",
    "5TH AVE AT CRAIG ST", "HOPE ST AT MAIN ST", "MT TROY RD AT #2605",
]  # fmt: skip
ROUTES = ["1", "2", "28X", "54", "61A", "61C", "64", "71B", "82", "P1", "P68", "Y46", "RED", "220"]


@pytest.fixture(scope="session")
def nlu_parser():
    return NluParser(
        Gazetteer([Stop(name, name) for name in NAMES]), [Route(name, name) for name in ROUTES]
    )


CITY_STOPS = [
    *(Stop(name, name) for name in (
        "Park Street", "Harvard", "Kenmore", "Braintree", "Ashmont", "Boylston", "South Ferry",
        "Silver Line Way", "Alberta St & 15", "82 & Division St", "W 4 St",
        "N Williams Ave & Oak St",
    )),
    Stop("pole", "Belmont St & 34th Ave", code="2625"),
]  # fmt: skip
CITY_ROUTES = [
    *(Route(name, name) for name in ("1", "4", "15", "66")),
    Route("14", "14", "Hawthorne"),
    Route("red", "Red Line", vehicle=Vehicle.SUBWAY),
    Route("shuttle", "Red Line Shuttle"),
    *(Route(name, name, f"Green Line {name}", Vehicle.TRAM) for name in "BC"),
    Route("blue", "MAX Blue Line", vehicle=Vehicle.TRAM),
    Route("q", "Q", "Broadway Express", Vehicle.SUBWAY),
    Route("sl1", "SL1", "Airport - Harvard", color="7C878E"),
    Route("worcester", "Framingham/Worcester Line", vehicle=Vehicle.RAIL),
    Route("boat", "Hingham Ferry", vehicle=Vehicle.FERRY),
]


@pytest.fixture(scope="session")
def city_parser():
    """Return a parser for a network with several kinds of vehicle, named lines and stop codes."""
    return NluParser(Gazetteer(CITY_STOPS), CITY_ROUTES, "America/New_York")
