"""Sampling of simulated users' trip goals from a timetable, and their verbalization."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from random import Random
from typing import Literal

from num2words import num2words
from rapidfuzz import fuzz, process

from voicebot.common.errors import InputError
from voicebot.dialog.formatting import format_route
from voicebot.domains.bus.actions import Slot
from voicebot.domains.bus.answer import AnswerKind
from voicebot.simulation.utterances import sample_template
from voicebot.transit.departures import Departure
from voicebot.transit.places.place import Place
from voicebot.transit.places.spoken_names import format_spoken_name
from voicebot.transit.routing.journey import Itinerary, Query
from voicebot.transit.routing.planner import Planner

_MAX_ATTEMPTS = 200
_ROUTE_PROBABILITY = 0.08
_SHIFT_PROBABILITY = 0.12
_SIMILAR_NAME_COUNT = 4

Shift = Literal["later", "earlier"]
TimeKind = Literal["now", "at", "by"]


@dataclass(frozen=True)
class Goal:
    now: datetime
    origin: Place
    destination: Place
    time: datetime
    time_kind: TimeKind
    route: str | None
    slot_texts: Mapping[Slot, str]
    trip: Itinerary  # the planner's result for the goal
    shift: Shift | None  # whether the user then requests the next or the previous trip
    final_trip: Itinerary
    departure: Departure | None = None  # if set, the user wants this in place of a trip
    questions: tuple[AnswerKind, ...] = ()  # asked after the result


class GoalGenerator:
    def __init__(self, places: list[Place], planner: Planner, service_date: date) -> None:
        self._places = places
        self._names = [format_spoken_name(place.name) for place in places]
        self._planner = planner
        self._service_date = service_date

    def sample_goal(self, rng: Random) -> Goal:
        for _ in range(_MAX_ATTEMPTS):
            if goal := self._try_sample_goal(rng):
                return goal
        raise InputError(
            f"The timetable has too few trips on {self._service_date} to simulate calls. "
            "Pass a date in its service period as --now."
        )

    def sample_confusable_value(self, slot: Slot, slot_text: str, rng: Random) -> str:
        """Return the text of another value of `slot`; for a place, a similarly spelled name."""
        if slot == "route":
            candidates = [
                verbalize_route(f"{rng.randint(1, 99)}{letter}") for letter in ("", "A", "C")
            ]
        elif slot == "time":
            candidates = [
                _sample_travel_time(self._sample_current_time(rng), rng)[2] for _ in range(8)
            ]
        else:
            similar_names = process.extract(
                slot_text, self._names, scorer=fuzz.ratio, limit=_SIMILAR_NAME_COUNT + 1
            )
            candidates = [name for name, _, _ in similar_names]
        return rng.choice([text for text in candidates if text != slot_text] or [slot_text])

    def _sample_current_time(self, rng: Random) -> datetime:
        return datetime.combine(self._service_date, time(rng.randint(6, 18), rng.randrange(60)))

    def _try_sample_goal(self, rng: Random) -> Goal | None:
        origin, destination = rng.choices(self._places, k=2)
        now = self._sample_current_time(rng)
        travel_time, time_kind, time_text = _sample_travel_time(now, rng)
        query = Query(origin.stop_ids, destination.stop_ids, travel_time, time_kind == "by")
        trip = self._planner.plan_trip(query)
        if not isinstance(trip, Itinerary) or trip.depart < now:
            return None
        slot_texts: dict[Slot, str] = {
            "origin": format_spoken_name(origin.name),
            "destination": format_spoken_name(destination.name),
            "time": time_text,
        }
        route = trip.legs[0].route if rng.random() < _ROUTE_PROBABILITY else None
        if route:
            slot_texts["route"] = verbalize_route(route)
            query = Query(
                origin.stop_ids, destination.stop_ids, travel_time, time_kind == "by", route
            )
        shift: Shift | None = None
        final_trip = trip
        if rng.random() < _SHIFT_PROBABILITY:
            shift = "earlier" if time_kind == "by" else "later"
            planner = self._planner
            plan_adjacent = (
                planner.plan_previous_trip if time_kind == "by" else planner.plan_next_trip
            )
            shifted_trip = plan_adjacent(query, trip)
            if not isinstance(shifted_trip, Itinerary) or shifted_trip.depart < now:
                return None
            final_trip = shifted_trip
        return Goal(
            now,
            origin,
            destination,
            travel_time,
            time_kind,
            route,
            slot_texts,
            trip,
            shift,
            final_trip,
        )


def verbalize_route(route: str) -> str:
    words = format_route(route).tts_text.split()
    return " ".join("A" if word == "eigh" else word for word in words)


def _sample_travel_time(now: datetime, rng: Random) -> tuple[datetime, TimeKind, str]:
    form = rng.choices(["now", "soon", "at", "by"], [45, 5, 35, 15])[0]
    if form == "now":
        return now, "now", sample_template("now", rng)
    if form == "soon":
        minutes = rng.choice([10, 20, 30, 45])
        text = sample_template("soon", rng).format(minutes=num2words(minutes))
        return now + timedelta(minutes=minutes), "at", text
    minute = rng.choice([0, 0, 0, 15, 30, 30, 45])
    is_tomorrow = rng.random() < 0.2
    hour = rng.randint(8, 20) if is_tomorrow else now.hour + rng.randint(2, 4)
    travel_time = now.replace(hour=hour, minute=minute) + timedelta(days=is_tomorrow)
    clock_words = [num2words(hour % 12 or 12), *([num2words(minute)] if minute else [])]
    if is_tomorrow or rng.random() < 0.6:
        day_period = "morning" if hour < 12 else "afternoon" if hour < 18 else "evening"
        clock_words.append(rng.choice([f"in the {day_period}", "AM" if hour < 12 else "PM"]))
    text = (
        sample_template(form, rng).format(clock=" ".join(clock_words)) + " tomorrow" * is_tomorrow
    )
    return travel_time, "by" if form == "by" else "at", text
