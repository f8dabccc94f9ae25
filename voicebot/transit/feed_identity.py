"""The names of added feeds, and the test of whether two timetables cover the same stops."""

import re

from voicebot.common.errors import InputError
from voicebot.transit.places.place import Stop
from voicebot.transit.timetable import Timetable

DEMO_FEED_NAME = "demo"
_MIN_SHARED_STOP_FRACTION = 0.5


def shares_most_stops(timetable: Timetable, previous: Timetable) -> bool:
    """Return whether `timetable` has at least half of the stops of `previous`.

    Stops match by name or position, since unrelated feeds reuse ids such as 1, 2, 3.
    """
    keys = {key for stop in timetable.stops for key in _get_stop_keys(stop)}
    shared_count = sum(not keys.isdisjoint(_get_stop_keys(stop)) for stop in previous.stops)
    return shared_count >= _MIN_SHARED_STOP_FRACTION * len(previous.stops)


def _get_stop_keys(stop: Stop) -> list[str]:
    keys = [stop.name.casefold()]
    if stop.latitude and stop.longitude:
        keys.append(f"{stop.latitude:.3f} {stop.longitude:.3f}")  # about 100 m
    return keys


def validate_feed_name(name: str) -> str:
    if name == DEMO_FEED_NAME:
        raise InputError(f"The feed name {name!r} is reserved for the built-in feed. Pass another.")
    if not re.fullmatch(r"\w[\w-]{0,59}", name):
        raise InputError(f"Invalid feed name {name!r}. Use up to 60 letters, digits and dashes.")
    return name


def derive_feed_name(agency_name: str) -> str:
    """Return a feed name derived from the agency name, since many feed files are named gtfs.zip."""
    name = re.sub(r"\W+", "-", agency_name.casefold())[:40].strip("-")
    return name if name not in ("", DEMO_FEED_NAME) else "feed"
