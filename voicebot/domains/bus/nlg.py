"""Template-based natural language generation for the bus actions."""

from collections.abc import Sequence
from datetime import date, datetime

from voicebot.dialog.acts import Move, Style
from voicebot.dialog.formatting import (
    format_date_time,
    format_full_date,
    format_relative_day,
    format_route,
    format_telephone_number,
    join_phrases,
)
from voicebot.dialog.nlu.time_resolution import resolve_time
from voicebot.dialog.prompts import PromptTemplates
from voicebot.dialog.state import Phrase
from voicebot.domains.bus.actions import PLACE_SLOTS, Action, Slot
from voicebot.domains.bus.mask import MIN_QUERY_CONFIDENCE
from voicebot.domains.bus.state import BusState, Slots, TravelTime
from voicebot.domains.bus.value_nlg import ValueNlg
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.place import Place
from voicebot.transit.route_names import match_routes
from voicebot.transit.routing.journey import Itinerary, NoTrip, Reason
from voicebot.transit.timetable import Timetable

MAX_CHOICE_COUNT = 3
_MAX_ECHO_CHARACTERS = 60
_MAX_EXAMPLE_WORDS = 3


class TemplateNlg:
    def __init__(
        self, prompts: PromptTemplates, gazetteer: Gazetteer, timetable: Timetable
    ) -> None:
        self.render_prompt = prompts.render_prompt
        self.render_clauses = prompts.render_clauses
        self._gazetteer = gazetteer
        self._routes = timetable.routes
        self.values = ValueNlg(prompts, gazetteer, timetable)

    def render_prompt_prefix(self, dialog: BusState) -> list[Phrase]:
        phrases = []
        for key, text in (
            (dialog.prompt_prefix, dialog.unknown_place),
            (dialog.unmet_need and "unmet_need", dialog.unmet_need),
        ):
            heard = text[:_MAX_ECHO_CHARACTERS]
            phrases += (
                self.render_prompt(f"notice.{key}", heard=Phrase(heard, heard)) if key else []
            )
        return phrases

    def render_unknown_route(self, route: str | None) -> list[Phrase]:
        """Return the notice that the timetable lacks `route`, or nothing if it has it."""
        if not route or match_routes(route, self._routes):
            return []
        return self.render_prompt("no_trip.unknown_route", route=format_route(route))

    def render_emergency(self, number: str) -> list[Phrase]:
        """Return the advice to call `number`, or the local emergency number if that is empty."""
        if not number:
            return self.render_prompt("call.emergency_without_number")
        return self.render_prompt("call.emergency", number=format_telephone_number(number))

    def render_implicit_confirmation(
        self, names: Sequence[Slot], slots: Slots, today: date
    ) -> list[Phrase]:
        values = [(name, self._render_slot_value(slots[name].value, today)) for name in names]
        return [
            phrase
            for name, value in values
            for phrase in self.render_prompt(f"read_back.{name}", value=value)
        ]

    def list_example_places(self) -> list[Place]:
        """Return the places whose names are short enough to be examples in a prompt."""
        places = self._gazetteer.places
        short = [place for place in places if len(place.name.split()) <= _MAX_EXAMPLE_WORDS]
        return short if len(short) > len(PLACE_SLOTS) else list(places)

    def render_question(
        self, action: Action, slots: Slots, now: datetime, places: Sequence[Place] = ()
    ) -> list[Phrase]:
        """Return the question for `action`. `places` holds the choices, or possible examples."""
        style, today = "_detailed" if action.style is Style.DETAILED else "", now.date()
        if action.slot is None:
            return self.render_prompt(f"more.offer{style}")
        belief = slots[action.slot]
        if action.move is Move.CONFIRM:
            value = self._render_slot_value(belief.value, today)
            is_guess = belief.needs_confirmation or belief.confidence < MIN_QUERY_CONFIDENCE
            if isinstance(belief.value, Place) and is_guess:
                value = self._describe_guess(belief.value)
            return self.render_prompt(f"confirm.{action.slot}{style}", value=value)
        if action.move is Move.CHOOSE:
            *others, last = [self.values.render_name(place.name) for place in places]
            count = "few" if len(belief.tied_values) <= MAX_CHOICE_COUNT else "many"
            return self.render_prompt(
                f"choose.{count}{style}", others=join_phrases(others, ", "), last=last
            )
        if action.slot == "time" and (partial_time := slots.partial_time) and partial_time.has_date:
            day = format_relative_day(resolve_time(partial_time, now).date(), today)
            return self.render_prompt(f"ask.hour{style}", day=day)
        return self.render_prompt(
            f"ask.{action.slot}{style}", example=self._render_example_place(slots, places)
        )

    def render_heading(self, slots: Slots, today: date, is_shifted: bool) -> list[Phrase]:
        """Return the request as it was understood, for a reply that has no trip to give."""
        travel_time = slots.time.value
        assert travel_time is not None
        is_plain = is_shifted or travel_time.kind in ("now", "at")
        return self.render_prompt(
            "trip.heading" if is_plain else f"trip.heading_{travel_time.kind}",
            origin=self._render_slot_value(slots.origin.value, today),
            destination=self._render_slot_value(slots.destination.value, today),
            time=format_date_time(travel_time.time, today),
        )

    def render_missed_deadline(self, deadline: datetime, today: date) -> list[Phrase]:
        return self.render_clauses("no_trip.too_late", time=format_date_time(deadline, today))

    def render_no_trip(self, answer: NoTrip, dialog: BusState, today: date) -> list[Phrase]:
        travel_time, route = dialog.slots.time.value, dialog.slots.route.value or ""
        assert travel_time is not None
        key = answer.reason.value
        if answer.reason is Reason.NOT_ON_ROUTE and not match_routes(route, self._routes):
            key = "unknown_route"
        elif dialog.shift and answer.reason in (Reason.LAST_BUS_GONE, Reason.TOO_EARLY):
            key = f"no_{dialog.shift}"
        elif answer.reason is Reason.NOT_WITH_PREFERENCES:
            key = _select_unmet_preference(dialog.slots, answer.alternative)
        phrases = self.render_prompt(
            f"no_trip.{key}",
            route=format_route(route),
            day=format_relative_day(travel_time.time.date(), today),
            date=format_full_date(answer.feed_limit or today),
        )
        return phrases + (self.render_prompt("no_trip.alternative") if answer.alternative else [])

    def _render_slot_value(self, value: Place | TravelTime | str | None, today: date) -> Phrase:
        if isinstance(value, TravelTime):
            time = format_date_time(value.time, today)
            day = format_relative_day(value.time.date(), today)
            return join_phrases(self.render_prompt(f"part.{value.kind}", time=time, day=day))
        if isinstance(value, Place):
            return self.values.render_name(value.name)
        return format_route(value or "")

    def _describe_guess(self, place: Place) -> Phrase:
        """Return the name of `place` with what it is or where, so that an error is noticeable."""
        name = self.values.render_name(place.name)
        if self._gazetteer.is_unmarked_station(place):
            return join_phrases(self.render_prompt("part.station", place=name))
        if town := self._gazetteer.get_outlying_town(place):
            town_name = self.values.render_name(town)
            return join_phrases(self.render_prompt("part.in_town", place=name, town=town_name))
        if station := self._gazetteer.find_nearby_station(place):
            station_name = self.values.render_name(station.name)
            return join_phrases(self.render_prompt("part.near", place=name, station=station_name))
        return name

    def _render_example_place(self, slots: Slots, places: Sequence[Place]) -> Phrase:
        beliefs = [slots[slot] for slot in PLACE_SLOTS]
        used = {place for belief in beliefs for place in (belief.value, *belief.denied_values)}
        example = next((place for place in places if place not in used), places[0])
        return self.values.render_name(example.name)


def _select_unmet_preference(slots: Slots, alternative: Itinerary | None) -> str:
    """Return the key in [no_trip] for the preference that rules out every trip."""
    preferences, legs = slots.preferences, alternative.legs if alternative else ()
    if preferences.wheelchair and any(leg.wheelchair_accessible is False for leg in legs):
        return "not_with_wheelchair"
    if preferences.bicycle and any(leg.bicycle_allowed is False for leg in legs):
        return "not_with_bicycle"
    return "not_with_preferences"
