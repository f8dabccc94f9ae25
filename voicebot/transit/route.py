"""The `Agency`, `Route` and `Vehicle` value types."""

from dataclasses import dataclass
from enum import StrEnum


class Vehicle(StrEnum):
    """The basic GTFS route types. The values are the `vehicle` of the JSON output."""

    TRAM = "tram"
    SUBWAY = "subway"
    RAIL = "rail"
    BUS = "bus"
    FERRY = "ferry"
    CABLE_TRAM = "cable_tram"
    AERIAL_LIFT = "aerial_lift"
    FUNICULAR = "funicular"
    TROLLEYBUS = "trolleybus"
    MONORAIL = "monorail"
    OTHER = "other"  # an extended route type with no basic equivalent, or an unknown type


@dataclass(frozen=True)
class Agency:
    id: str
    name: str
    phone: str = ""


@dataclass(frozen=True)
class Route:
    id: str
    name: str  # as on a sign: the short name, or else the long name
    long_name: str = ""
    vehicle: Vehicle = Vehicle.BUS
    agency_index: int = 0
    color: str = ""  # six hexadecimal digits
    direction_names: tuple[str, str] = ("", "")  # by direction_id: "Outbound", "Inbound"
