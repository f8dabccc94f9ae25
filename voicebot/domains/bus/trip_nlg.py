"""The directions for an itinerary, whole or in steps."""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from voicebot.dialog.formatting import (
    format_clock_time,
    format_count,
    format_date_time,
    format_minutes,
    format_route,
    join_phrases,
)
from voicebot.dialog.state import Phrase
from voicebot.domains.bus.nlg import TemplateNlg
from voicebot.domains.bus.state import Countdown
from voicebot.domains.bus.stop_names import find_cross_street, is_identified_by, is_reordered_name
from voicebot.domains.bus.trip_steps import split_into_steps
from voicebot.transit.route import Vehicle
from voicebot.transit.routing.journey import Itinerary, Leg

_APPROXIMATE_TIME_MINUTES = 5
# A shorter walk to the first stop is "a minute", within the sentence about the ride.
_MIN_SEPARATE_WALK = timedelta(seconds=90)
_MAX_IMPLIED_MERIDIEM_DURATION = timedelta(hours=6)
_CREWED_VEHICLES = {Vehicle.RAIL, Vehicle.SUBWAY, Vehicle.FERRY}  # riders cannot reach the driver


@dataclass(frozen=True)
class TripContext:
    itinerary: Itinerary
    origin_name: str
    destination_name: str
    now: datetime
    is_time_requested: bool = False  # the reply states "today", so that a lost date is noticeable
    has_realtime_source: bool = False


@dataclass
class TripNarrator:
    """Renders the directions of one reply. Create an instance for each reply."""

    nlg: TemplateNlg
    context: TripContext
    phrases: list[Phrase] = field(default_factory=list)
    countdown: Countdown | None = None  # the relative time in `phrases`
    _stated_date: date | None = None  # of the last time in `phrases`

    def __post_init__(self) -> None:
        self._values = self.nlg.values
        self._render_name = self._values.render_name
        self._steps, self._final_walk = split_into_steps(self.context.itinerary)

    @property
    def word_count(self) -> int:
        return sum(len(phrase.display_text.split()) for phrase in self.phrases)

    def add_whole_trip(self) -> "TripNarrator":
        for index in range(len(self._steps)):
            self._add_boarding(index)
        self._add_arrival()
        return self

    def add_step(self, index: int, step_count: int) -> "TripNarrator":
        """Add step `index`. The first also sums up the others, and the last ends the trip.

        There is a step for each vehicle. If `step_count` is one more, the arrival has its own.
        """
        self._render_name = self._values.render_short_name
        if index < len(self._steps):
            self._add_boarding(index)
        if index == step_count - 1:
            self._add_arrival()
        elif index == 0:
            self._add_summary()
        return self

    def _add_boarding(self, index: int) -> None:
        step = self._steps[index]
        ride = step.rides[0]
        if index == 0:
            self._add_first_ride(ride, step.walk)
        elif step.walk:
            self._add_walk("walk", step.walk, "your_connection")
            self._add_later_ride("ride_after_walk", ride, ride.from_stop)
        else:
            self._add_later_ride("change", ride, self._steps[index - 1].rides[-1].to_stop)
        if ride.headway_s:
            minutes = _format_duration(ride.headway_s)
            self._add_sentence("trip.headway", minutes=minutes)
        if any(leg.must_book for leg in step.rides):
            self._add_sentence("trip.must_book")
        if ride.pickup_on_request:
            suffix = "_crew" if ride.vehicle in _CREWED_VEHICLES else ""
            self._add_sentence(f"trip.pickup_on_request{suffix}")
        for leg in step.rides[1:]:
            stop = self._render_name(leg.from_stop)
            self._add_sentence("trip.stay_on_board", stop=stop, service=self._render_service(leg))
        if step.rides[-1].drop_off_on_request:
            suffix = "_crew" if step.rides[-1].vehicle in _CREWED_VEHICLES else ""
            self._add_sentence(f"trip.drop_off_on_request{suffix}")

    def _add_first_ride(self, ride: Leg, walk: Leg | None) -> None:
        stop, service = self._render_name(ride.from_stop), self._render_service(ride)
        if walk and walk.arrive - walk.depart >= _MIN_SEPARATE_WALK:
            same_place_key = "namesake_station" if ride.vehicle is Vehicle.SUBWAY else "the_stop"
            self._add_walk("walk_to_ride", walk, same_place_key)
            key, service = (
                "trip.ride_there",
                self._append_platform("service_platform", service, ride),
            )
        else:
            key, stop = "trip.ride", self._append_platform("stop_platform", stop, ride)
            if walk:
                stop = self._append_short_walk(stop, ride.from_stop)
            else:
                stop = self._qualify_stop(
                    "near_origin", stop, ride.from_stop, self.context.origin_name
                )
        if ride.headway_s and self._is_imminent(ride):
            self._add_sentence(f"{key}_untimed", stop=stop, service=service)
            return
        self._add_sentence(
            f"{key}_live" if self._has_live_mark(ride) else key,
            stop=stop,
            service=service,
            when=self._mark_time(self._render_start_time(ride), ride),
            route=format_route(ride.route or ""),
            time=format_date_time(ride.depart, self.context.now.date()),
        )

    def _add_later_ride(self, key: str, ride: Leg, stop_name: str) -> None:
        service = self._append_platform("service_platform", self._render_service(ride), ride)
        fields = {"stop": self._render_name(stop_name), "service": service}
        if ride.headway_s:
            self._add_sentence(f"trip.{key}_untimed", **fields)
            return
        when = self._mark_time(self._render_time(ride.depart, ride.from_zone_offset_s), ride)
        route, time = format_route(ride.route or ""), format_clock_time(ride.depart)
        self._add_sentence(f"trip.{key}", when=when, route=route, time=time, **fields)

    def _add_walk(self, key: str, walk: Leg, same_place_key: str, **fields: Phrase) -> None:
        """Add prompt `key`. The part `same_place_key` replaces a name that would be repeated."""
        stop, next_stop = map(self._render_name, (walk.from_stop, walk.to_stop))
        is_same_name = is_reordered_name(stop.display_text, next_stop.display_text)
        if key != "walk":
            stop = self._name_walk_end("near_origin", walk.from_stop, self.context.origin_name)
        if is_same_name:
            next_stop = self._render_part(same_place_key)
        elif walk is self._final_walk:
            destination_name = self.context.destination_name
            next_stop = self._name_walk_end("for_destination", walk.to_stop, destination_name)
        minutes = _format_duration((walk.arrive - walk.depart).total_seconds())
        if walk.is_distance_estimated:
            minutes = self._render_part("about", value=minutes)
        self._add_sentence(f"trip.{key}", stop=stop, next_stop=next_stop, minutes=minutes, **fields)

    def _add_arrival(self) -> None:
        if walk := self._final_walk:
            if self._steps:
                self._add_walk("walk", walk, "your_destination")
            else:
                when = self._render_start_time(walk)
                time = format_date_time(walk.depart, self.context.now.date())
                self._add_walk("start_walk", walk, "your_destination", when=when, time=time)
            self._add_sentence("trip.arrive_on_foot", when=self._render_arrival_time())
            return
        rides = self._steps[-1].rides
        last = rides[-1]
        stop = self._qualify_destination(self._render_name(last.to_stop), last.to_stop)
        if last.headway_s:
            duration_s = (last.arrive - rides[0].depart).total_seconds()
            minutes = _format_duration(duration_s)
            self._add_sentence("trip.arrive_untimed", stop=stop, minutes=minutes)
        else:
            when = self._render_time(last.arrive, last.to_zone_offset_s)
            self._add_sentence(
                "trip.arrive", stop=stop, when=when, time=format_clock_time(last.arrive)
            )

    def _add_summary(self) -> None:
        count = len(self._steps) - 1
        key = {1: "once", 2: "twice"}.get(count, "times")
        self._add_sentence(
            "trip.summary" if count else "trip.summary_direct",
            times=self._render_part(key, count=format_count(count)),
            destination=self._render_name(self.context.destination_name),
            when=self._render_arrival_time(may_omit_meridiem=True),
        )

    def _add_sentence(self, key: str, **fields: Phrase) -> None:
        # The gap before a reply includes the synthesis of its first phrase, so that is one clause.
        render = self.nlg.render_prompt if self.phrases else self.nlg.render_clauses
        self.phrases += render(key, **fields)

    def _render_part(self, key: str, **fields: Phrase) -> Phrase:
        return join_phrases(self.nlg.render_prompt(f"part.{key}", **fields))

    def _render_service(self, ride: Leg) -> Phrase:
        return self._values.render_service(
            ride.route, ride.vehicle, ride.headsign, ride.route_index, ride.trip_id
        )

    def _append_platform(self, key: str, phrase: Phrase, ride: Leg) -> Phrase:
        """Return `phrase` with the platform of `ride`, unless its stop's name ends with that."""
        if not ride.platform or ride.from_stop.rstrip(")").endswith(f" {ride.platform}"):
            return phrase
        platform = self._values.render_platform(ride.platform)
        return self._render_part(key, stop=phrase, service=phrase, platform=platform)

    def _append_short_walk(self, stop: Phrase, stop_name: str) -> Phrase:
        """Return `stop` with the origin: "Main & Oak, a minute from Elm" for Main & Elm."""
        origin = self._render_name(self.context.origin_name)
        stop_text = self._render_name(stop_name).display_text
        cross_street = find_cross_street(origin.display_text, stop_text)
        if is_identified_by(self.context.origin_name, stop_text):
            return self._render_part("minute_away", stop=stop)
        place = self._render_name(cross_street) if cross_street else origin
        return self._render_part("minute_from", stop=stop, place=place)

    def _name_walk_end(self, key: str, stop_name: str, place_name: str) -> Phrase:
        """Return the shorter name if the stop is the caller's place, or else both names."""
        stop, place = map(self._render_name, (stop_name, place_name))
        if is_identified_by(place_name, stop.display_text):
            return min(stop, place, key=lambda phrase: len(phrase.display_text))
        return self._render_part(key, stop=stop, place=place)

    def _qualify_destination(self, stop: Phrase, stop_name: str) -> Phrase:
        return self._qualify_stop("for_destination", stop, stop_name, self.context.destination_name)

    def _qualify_stop(self, key: str, stop: Phrase, stop_name: str, place_name: str) -> Phrase:
        """Return `stop`, with the caller's place if `stop_name` does not identify it."""
        if is_identified_by(place_name, self._render_name(stop_name).display_text):
            return stop
        return self._render_part(key, stop=stop, place=self._render_name(place_name))

    def _is_imminent(self, leg: Leg) -> bool:
        return self._values.compute_countdown_minutes(leg.depart, self.context.now) is not None

    def _render_start_time(self, leg: Leg) -> Phrase:
        offset_s, now = leg.from_zone_offset_s, self.context.now
        if not self._is_imminent(leg):
            is_approximate = bool(leg.headway_s)
            return self._render_time(
                leg.depart, offset_s, is_approximate, self.context.is_time_requested
            )
        self.countdown = Countdown(self._values.render_time(leg.depart, now), leg.depart, offset_s)
        return self.countdown.phrase

    def _render_arrival_time(self, may_omit_meridiem: bool = False) -> Phrase:
        trip, last = self.context.itinerary, self.context.itinerary.legs[-1]
        is_approximate = bool(self._steps and self._steps[-1].rides[-1].headway_s)
        is_meridiem_implied = (
            trip.arrive - trip.depart < _MAX_IMPLIED_MERIDIEM_DURATION
            and trip.arrive.date() == (self._stated_date or self.context.now.date())
        )
        if (
            may_omit_meridiem
            and is_meridiem_implied
            and not (is_approximate or last.to_zone_offset_s)
        ):
            return self._render_part(
                "clock", time=format_clock_time(trip.arrive, states_meridiem=False)
            )
        return self._render_time(last.arrive, last.to_zone_offset_s, is_approximate)

    def _render_time(
        self, time: datetime, offset_s: int, is_approximate: bool = False, states_day: bool = False
    ) -> Phrase:
        """Return a clock time, with its day unless that is the day of the previous time."""
        if is_approximate:
            time = _round_time(time)
        now, offset = self.context.now, timedelta(seconds=offset_s)
        previous_date = self._stated_date or (now + offset).date()
        self._stated_date = (time + offset).date()
        states_day = states_day or self._stated_date != previous_date
        return self._values.render_clock_time(
            time, now if states_day else time, offset_s, states_day, is_approximate
        )

    def _has_live_mark(self, ride: Leg) -> bool:
        return ride.realtime or (self.context.has_realtime_source and not ride.headway_s)

    def _mark_time(self, when: Phrase, ride: Leg) -> Phrase:
        if not self._has_live_mark(ride):
            return when
        return self._render_part("expected" if ride.realtime else "scheduled", when=when)


def _format_duration(seconds: float) -> Phrase:
    return format_minutes(max(1, int(seconds / 60 + 0.5)))


def _round_time(time: datetime) -> datetime:
    minutes = round(time.minute / _APPROXIMATE_TIME_MINUTES) * _APPROXIMATE_TIME_MINUTES
    return time.replace(minute=0, second=0) + timedelta(minutes=minutes)
