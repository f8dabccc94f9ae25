"""The value types for stops, locations, places and their matches."""

from collections.abc import Mapping
from dataclasses import dataclass, field

EARTH_RADIUS_M = 6_371_000


@dataclass(frozen=True)
class Stop:
    """A stop, platform or station, with its name exactly as in the feed."""

    id: str
    name: str
    latitude: float | None = None
    longitude: float | None = None
    parent_id: str | None = None
    code: str = ""  # the number on the pole
    spoken_name: str = ""  # tts_stop_name
    other_names: tuple[str, ...] = ()  # the original name, if `name` is an English translation
    platform: str = ""
    locality: str = ""  # the town, where the feed gives one
    wheelchair_boarding: bool | None = None  # None if unknown
    fare_zone: str = ""
    time_zone: str = ""  # an IANA name, if it differs from the agency's


@dataclass(frozen=True)
class StopService:
    """A summary of the trips at one stop, from which the gazetteer infers its importance."""

    run_count: int = 0
    routes: tuple[str, ...] = ()  # names, with rail and ferry routes first, then the busiest
    has_rail_or_ferry: bool = False
    transfer_stop_ids: frozenset[str] = frozenset()  # the other stops of its transfer rules


@dataclass(frozen=True)
class FeedSummary:
    """What the gazetteer uses of a timetable, other than its served stops."""

    services: Mapping[str, StopService] = field(default_factory=dict)  # by stop id
    agency_names: tuple[str, ...] = ()
    has_downtown_headsign: bool = False
    unserved_stops: tuple[Stop, ...] = ()
    rail_long_names: Mapping[str, str] = field(default_factory=dict)  # by `StopService.routes` name
    # The number of runs by their final headsign and the id of their last stop.
    terminal_run_counts: Mapping[tuple[str, str], int] = field(default_factory=dict)


@dataclass(frozen=True)
class Location:
    """A named point that is not a stop, such as a landmark or an address."""

    name: str
    latitude: float
    longitude: float


@dataclass(frozen=True)
class Place:
    """A neighbourhood, landmark or intersection. A trip may use any of its stops."""

    name: str  # display name, also used in replies: "Forbes Ave at Murray Ave"
    stop_ids: tuple[str, ...]
    location: Location | None = None  # if set, a trip walks between this point and its stops


@dataclass(frozen=True)
class PlaceMatch:
    """A place, with the probability `match_score` that correctly recognized text refers to it.

    An exact name scores 1. Places that match equally well divide the score equally.
    """

    place: Place
    match_score: float
