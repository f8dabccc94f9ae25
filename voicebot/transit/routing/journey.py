"""The planner's query and result types. Times are naive, in the feed's time zone."""

from dataclasses import dataclass, field
from datetime import date, datetime
from enum import Enum
from typing import Any, Literal

from voicebot.transit.places.place import Location
from voicebot.transit.preferences import Preferences
from voicebot.transit.route import Vehicle


@dataclass(frozen=True)
class Query:
    from_stop_ids: tuple[str, ...]
    to_stop_ids: tuple[str, ...]
    time: datetime
    arrive_by: bool = False
    route: str | None = None  # at least one ride must use this route
    preferences: Preferences = field(default_factory=Preferences)
    via_stop_ids: tuple[str, ...] = ()
    from_location: Location | None = None  # the trip starts with a walk from here
    to_location: Location | None = None


@dataclass(frozen=True)
class Leg:
    mode: Literal["ride", "walk"]
    route: str | None
    trip_id: str | None
    from_stop: str
    to_stop: str
    from_stop_id: str  # empty if a walk starts at a `Location`, whose name is `from_stop`
    to_stop_id: str
    depart: datetime
    arrive: datetime
    must_book: bool = False  # the ride must be booked by phone
    # Of a ride:
    route_index: int | None = None  # into `Timetable.routes`
    vehicle: Vehicle | None = None
    headsign: str | None = None  # at the boarding stop
    last_stop: str | None = None  # the name of the run's last stop, a fallback for `headsign`
    platform: str | None = None  # of the boarding stop
    stay_on_board: bool = False  # it continues the ride before it
    headway_s: int | None = None  # if set, `depart` and `arrive` are only approximate
    pickup_on_request: bool = False  # the rider must ask the driver
    drop_off_on_request: bool = False
    wheelchair_accessible: bool | None = None  # the vehicle and both stops; None if unknown
    bicycle_allowed: bool | None = None
    realtime: bool = False  # `depart` and `arrive` are predictions
    scheduled_depart: datetime | None = None
    service_day: date | None = None
    passed_stop_ids: tuple[str, ...] = ()  # every stop from boarding to alighting, inclusive
    # Of a walk:
    distance_m: int | None = None
    is_distance_estimated: bool = False  # a padded straight line, not a path along streets
    is_within_station: bool = False  # a change of platform, not a walk along a street
    # The stops' UTC offsets minus the agency's. Add them to get the times on local clocks.
    from_zone_offset_s: int = 0
    to_zone_offset_s: int = 0

    def to_json(self) -> dict[str, Any]:
        leg: dict[str, Any] = {
            "mode": self.mode,
            "route": self.route,
            "trip_id": self.trip_id,
            "from_stop": self.from_stop,
            "to_stop": self.to_stop,
            "from_stop_id": self.from_stop_id or None,
            "to_stop_id": self.to_stop_id or None,
            "depart": self.depart.isoformat(),
            "arrive": self.arrive.isoformat(),
        }
        if self.mode == "ride":
            leg |= {
                "headsign": self.headsign,
                "vehicle": self.vehicle and self.vehicle.value,
                "realtime": self.realtime,
                "scheduled_depart": (self.scheduled_depart or self.depart).isoformat(),
                "stay_on_board": self.stay_on_board,
            }
        else:
            leg["distance_m"] = self.distance_m
        optional_values = {
            "must_book": self.must_book,
            "platform": self.platform,
            "headway_s": self.headway_s,
            "pickup_on_request": self.pickup_on_request,
            "drop_off_on_request": self.drop_off_on_request,
            "distance_estimated": self.is_distance_estimated,
            "within_station": self.is_within_station,
            "from_zone_offset_s": self.from_zone_offset_s,
            "to_zone_offset_s": self.to_zone_offset_s,
        }
        return leg | {key: value for key, value in optional_values.items() if value}


@dataclass(frozen=True)
class Itinerary:
    legs: tuple[Leg, ...]

    @property
    def depart(self) -> datetime:
        return self.legs[0].depart

    @property
    def arrive(self) -> datetime:
        return self.legs[-1].arrive

    def to_json(self) -> dict[str, Any]:
        return {"legs": [leg.to_json() for leg in self.legs]}


class Reason(Enum):
    SAME_PLACE = "same_place"
    LAST_BUS_GONE = "last_bus_gone"  # the service day has only earlier trips
    TOO_EARLY = "too_early"  # the service day has only later trips
    NO_SERVICE_THAT_DAY = "no_service_that_day"
    NO_CONNECTION = "no_connection"  # no trip in the next 7 days
    NOT_ON_ROUTE = "not_on_route"  # the requested route is unknown or unusable for this trip
    NOT_WITH_PREFERENCES = "not_with_preferences"  # `alternative` ignores the preferences
    FEED_EXPIRED = "feed_expired"
    FEED_NOT_STARTED = "feed_not_started"


@dataclass(frozen=True)
class NoTrip:
    reason: Reason
    alternative: Itinerary | None = None  # the nearest available trip
    feed_limit: date | None = None  # the calendar bound, for FEED_EXPIRED and FEED_NOT_STARTED
