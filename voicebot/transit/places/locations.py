"""The interface through which a map adds landmarks and addresses to the gazetteer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from voicebot.transit.places.names import NameKey
from voicebot.transit.places.place import Location


@dataclass(frozen=True)
class NamedLocation:
    """A landmark or a neighbourhood."""

    location: Location
    aliases: tuple[str, ...] = ()
    is_area: bool = False  # a neighbourhood or town
    importance: float = 1.0  # of several with one name, those below half the maximum are ignored


class LocationSource(Protocol):
    """A map. Pass it to both `build_name_tables` and `Gazetteer`."""

    def list_named_locations(self) -> Sequence[NamedLocation]:
        """Return the locations to index with the stop names. Cached name tables skip this call."""

    def find_addresses(self, key: NameKey) -> Sequence[Location]:
        """Return the addresses or intersections for `key`, a result of `build_name_key`.

        It is called during a turn, if no name or corner of the feed matches exactly.
        """

    def find_nearby_stops(self, location: Location) -> tuple[str, ...]:
        """Return the ids of the stops for trips from or to `location`. Called on first use."""
