"""A GTFS feed in the array layout that the planner uses.

A *run* (trip instance) is one journey of one vehicle: a trip, or one departure of a frequency-based
trip. Runs with the same stop sequence and no overtaking form a *pattern*, and a *pattern stop* is
one position in that sequence. Each pattern stop is at a *node*. The first nodes are the stops; a
route or trip with its own transfer rule at a stop has an additional node there.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo

from voicebot.transit.arrays import BoolArray, IntArray, TimeArray
from voicebot.transit.fare_tables import FareTables
from voicebot.transit.places.place import Stop
from voicebot.transit.route import Agency, Route
from voicebot.transit.streets.street_map import StreetMap

# Sentinel in `Transfers.seconds`: the transfer is allowed, and takes the default time.
DEFAULT_TRANSFER_TIME = -1
UNKNOWN = -1  # in arrays of indices, stop sequences and directions
NO_INFORMATION, ALLOWED, NOT_ALLOWED = range(3)  # wheelchair_accessible and bikes_allowed


@dataclass(frozen=True, eq=False)
class Patterns:
    """Flat arrays of pattern stops, ordered by pattern, and of times, by pattern stop and run.

    Later patterns have lower run indices. A cumulative minimum over all pattern stops therefore
    gives the earliest boarded run of each pattern, with no loop over patterns. The runs of a
    pattern share their route, headsigns, stop sequences, direction, headway and access flags.
    """

    pattern_stop_node: IntArray
    pattern_stop_route: IntArray
    pickup_allowed: BoolArray
    drop_off_allowed: BoolArray
    pickup_requires_booking: BoolArray  # the pickup must be booked by phone
    drop_off_requires_booking: BoolArray
    pattern_stop_first_run: IntArray
    pattern_stop_run_count: IntArray
    arrivals: TimeArray
    departures: TimeArray
    trip_instance_trip: IntArray
    trip_instance_service: IntArray
    pattern_stop_headsign: IntArray  # an index into `Timetable.headsigns`
    pattern_stop_sequence: IntArray  # stop_sequence
    pickup_on_request: BoolArray  # the rider must ask the driver
    drop_off_on_request: BoolArray
    trip_instance_headway_s: IntArray  # 0 unless the run's times only approximate a headway
    # Set by real-time updates, and never stored. They are parallel to `departures`.
    scheduled_departures: TimeArray | None = None
    is_predicted: BoolArray | None = None


@dataclass(frozen=True, eq=False)
class Trips:
    """The attributes of each trip, in the order of `Timetable.trip_ids`."""

    direction: IntArray  # direction_id
    wheelchair: IntArray  # NO_INFORMATION, ALLOWED or NOT_ALLOWED
    bicycle: IntArray
    block: IntArray  # equal for trips with one block_id
    # Rows of (from trip, to trip, 1 if riders may stay on board, else 0). They override `block`.
    links: IntArray


@dataclass(frozen=True, eq=False)
class Transfers:
    """Transfer rules between nodes: a duration, DEFAULT_TRANSFER_TIME or INFINITE_TIME_S."""

    node_stop: IntArray
    from_node: IntArray
    to_node: IntArray
    seconds: IntArray


@dataclass(frozen=True, eq=False)
class Calendar:
    """The dates on which each service is active, as date ordinals."""

    weekdays: BoolArray  # one row per service
    starts: IntArray
    ends: IntArray
    exception_service: IntArray
    exception_day: IntArray
    exception_adds: BoolArray
    # The first and last date of regular service. A few trips may run on dates outside it.
    date_range: tuple[date, date]

    def get_active_services(self, day: date) -> BoolArray:
        ordinal = day.toordinal()
        is_active = (
            self.weekdays[:, day.weekday()] & (self.starts <= ordinal) & (ordinal <= self.ends)
        )
        is_exception = self.exception_day == ordinal
        is_active[self.exception_service[is_exception]] = self.exception_adds[is_exception]
        return is_active


@dataclass(frozen=True, eq=False)
class Timetable:
    name: str
    content_hash: str
    zone: ZoneInfo
    stops: tuple[Stop, ...]  # served stops and their parent stations
    routes: tuple[Route, ...]  # served routes
    trip_ids: tuple[str, ...]
    skipped_summary: Mapping[str, str]  # by warning kind: the count and one example
    patterns: Patterns
    transfers: Transfers
    calendar: Calendar
    trips: Trips
    headsigns: tuple[str, ...] = ("",)  # the first is empty, for stops that have none
    agencies: tuple[Agency, ...] = ()  # the first has the most runs, and gives `name`
    fares: FareTables = field(default_factory=FareTables)
    has_legacy_format: bool = False  # from a version 1 index: only stops, route names and times
    unserved_stops: tuple[Stop, ...] = ()  # and named entrances; callers may still name them
    is_synthetic: bool = False  # true for the demo feed, whose times are generated
    places_file: Path | None = None
    street_map: StreetMap | None = None  # of `feed add --osm`

    @cached_property
    def route_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(route.name for route in self.routes))

    def get_local_time(self) -> datetime:
        """Return the current time in the feed's time zone, naive like `Query.time`."""
        return datetime.now(self.zone).replace(tzinfo=None, microsecond=0)
