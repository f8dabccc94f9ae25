"""The inputs and the output of an answer."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import NamedTuple

from voicebot.common.service_day import get_service_date
from voicebot.dialog.formatting import format_route, join_phrases
from voicebot.dialog.state import Phrase
from voicebot.domains.bus.nlg import TemplateNlg
from voicebot.domains.bus.state import Slots
from voicebot.domains.bus.task import Task
from voicebot.transit.departures import Departure
from voicebot.transit.network import TransitNetwork
from voicebot.transit.route_names import match_routes
from voicebot.transit.routing.journey import Itinerary, Leg


class Reply(NamedTuple):
    value: object  # of the `Answer`
    phrases: list[Phrase]


@dataclass(frozen=True)
class QuestionContext:
    """A question with its filled slots, and the trip or the departure that it refers to."""

    nlg: TemplateNlg
    network: TransitNetwork
    now: datetime
    task: Task
    slots: Slots
    itinerary: Itinerary | None = None
    departure: Departure | None = None
    step_index: int = 0  # of the step of `itinerary` that was given last

    @cached_property
    def named_routes(self) -> frozenset[int]:
        """The indices of the routes that the question names."""
        name = self.slots.route.value
        return match_routes(name, self.network.timetable.routes) if name else frozenset()

    @cached_property
    def rides(self) -> tuple[Leg, ...]:
        """The rides of the trip or the departure. If a route is named, only those on it."""
        legs = self.itinerary.legs if self.itinerary else ()
        legs += (_convert_to_ride(self.departure),) if self.departure else ()
        is_named = self.task.is_question and self.slots.route.value
        return tuple(
            leg
            for leg in legs
            if leg.mode == "ride" and (not is_named or leg.route_index in self.named_routes)
        )

    @property
    def ride(self) -> Leg | None:
        """The ride that "it" refers to: the one that the caller was last told to board."""
        boardings = [ride for ride in self.rides if not ride.stay_on_board] or self.rides
        return boardings[min(self.step_index, len(boardings) - 1)] if boardings else None

    @property
    def route_indices(self) -> frozenset[int]:
        """The routes that the question names, or else those of the rides."""
        return self.named_routes or frozenset(
            ride.route_index for ride in self.rides if ride.route_index is not None
        )

    @property
    def time(self) -> datetime:
        travel_time = self.slots.time.value
        return travel_time.time if travel_time and travel_time.kind != "now" else self.now

    @property
    def service_date(self) -> date:
        return get_service_date(self.time) if self.time == self.now else self.time.date()

    def render_reply(self, value: object, key: str, **fields: Phrase) -> Reply:
        return Reply(value, self.nlg.render_prompt(f"answer.{key}", **fields))

    def render_service(self, ride: Leg | Departure) -> Phrase:
        return self.nlg.values.render_service(
            ride.route, ride.vehicle, ride.headsign, ride.route_index, ride.trip_id
        )

    def render_line(self, route_indices: frozenset[int]) -> Phrase:
        """Return the name of the one route of `route_indices`, or the name that the caller used."""
        routes = self.network.timetable.routes
        if len({routes[index].name for index in route_indices}) > 1 and self.slots.route.value:
            line = format_route(self.slots.route.value)
            return join_phrases(self.nlg.render_prompt("part.line", line=line))
        return self.nlg.values.render_line(None, None, min(route_indices))

    def render_list(self, items: list[Phrase]) -> Phrase:
        """Return `items` as "A, B and C"."""
        if len(items) == 1:
            return items[0]
        others = join_phrases(items[:-1], ", ")
        return join_phrases(self.nlg.render_prompt("part.list", others=others, last=items[-1]))


def _convert_to_ride(departure: Departure) -> Leg:
    """Return `departure` as a ride that has only a boarding."""
    return Leg(
        "ride",
        departure.route,
        departure.trip_id,
        departure.stop,
        departure.stop,
        departure.stop_id,
        departure.stop_id,
        departure.depart,
        departure.depart,
        route_index=departure.route_index,
        vehicle=departure.vehicle,
        headsign=departure.headsign,
        platform=departure.platform,
        headway_s=departure.headway_s,
        wheelchair_accessible=departure.wheelchair_accessible,
        bicycle_allowed=departure.bicycle_allowed,
        realtime=departure.realtime,
        scheduled_depart=departure.scheduled_depart,
        from_zone_offset_s=departure.zone_offset_s,
    )
