"""The phrases for the values in a reply: services, names, times and distances."""

import re
from collections import Counter
from datetime import datetime, timedelta
from functools import cached_property, lru_cache

import numpy as np

from voicebot.common.countries import find_country_code
from voicebot.common.service_day import get_service_date
from voicebot.dialog.formatting import (
    format_clock_time,
    format_distance,
    format_minutes,
    format_relative_day,
    format_route,
    join_phrases,
)
from voicebot.dialog.prompts import PromptTemplates
from voicebot.dialog.state import Phrase
from voicebot.domains.bus import service_names
from voicebot.domains.bus.stop_names import index_names_by_word, shorten_corner_name
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.names import format_display_name
from voicebot.transit.places.spoken_names import format_spoken_name
from voicebot.transit.route import Route, Vehicle
from voicebot.transit.timetable import Timetable

# A later departure is given as a clock time.
MAX_COUNTDOWN_MINUTES = 30

_IMPERIAL_COUNTRIES = ("US", "PR", "VI", "GU")
# The parts of a line's name that are read as on a sign: "B", "NS", "SL1".
_ROUTE_CODE = re.compile(r"\b([A-Z]{1,3}\d*|\d+[A-Z]?)\b(?! (?:St|Av))")


class ValueNlg:
    """Each method returns a fragment, for a field of a prompt template."""

    def __init__(
        self, prompts: PromptTemplates, gazetteer: Gazetteer, timetable: Timetable
    ) -> None:
        self._prompts = prompts
        self._gazetteer = gazetteer
        self._timetable = timetable
        self._country_code = find_country_code(str(timetable.zone))
        self._get_name_phrase = lru_cache(4096)(self._build_name_phrase)
        self._get_short_name_phrase = lru_cache(4096)(self._build_short_name_phrase)

    def render_name(self, name: str) -> Phrase:
        """Return the phrase for a place's name, or for a stop's name as the feed spells it."""
        return self._get_name_phrase(name)

    def render_short_name(self, name: str) -> Phrase:
        """Return `render_name`, but a corner without the words that riders leave out."""
        return self._get_short_name_phrase(name)

    def render_service(
        self,
        route: str | None,
        vehicle: Vehicle | None,
        headsign: str | None,
        route_index: int | None,
        trip_id: str | None = None,
    ) -> Phrase:
        """Return a line with its direction: "the Red Line train toward Alewife".

        Without a usable `headsign`, the direction is the last stop of `trip_id`, if that is given.
        """
        line = self.render_line(route, vehicle, route_index)
        resolved = self._resolve_route(route, vehicle, route_index)
        if not (destination := self._find_destination(resolved, headsign, trip_id)):
            return line
        noun_key = service_names.select_vehicle_noun(resolved, self._country_code)
        line_name = service_names.select_line_name(resolved, noun_key)
        if service_names.is_named_after_terminals(line_name, noun_key, destination):
            line = self._render_part("part.line", line=self._render_part(f"vehicle.{noun_key}"))
        return join_phrases([line, self._render_destination(destination)])

    def render_line(
        self, route: str | None, vehicle: Vehicle | None, route_index: int | None
    ) -> Phrase:
        """Return a line without a direction: "the 15 bus", "the Mattapan Trolley"."""
        resolved = self._resolve_route(route, vehicle, route_index)
        noun_key = service_names.select_vehicle_noun(resolved, self._country_code)
        name = service_names.select_line_name(resolved, noun_key)
        parts = [self._render_line_name(name)] if name else []
        if not service_names.has_vehicle_word(name, noun_key):
            parts.append(self._render_part(f"vehicle.{noun_key}"))
        return self._render_part("part.line", line=join_phrases(parts))

    def render_direction(
        self, headsign: str | None, route_index: int | None, trip_id: str | None = None
    ) -> Phrase | None:
        """Return "toward Alewife" or "going inbound", or None if the direction is unknown."""
        route = self._resolve_route(None, None, route_index)
        destination = self._find_destination(route, headsign, trip_id)
        return self._render_destination(destination) if destination else None

    def render_vehicle(self, vehicle: Vehicle | None, route_index: int | None = None) -> Phrase:
        """Return the bare noun: "bus", "train", "streetcar"."""
        route = self._resolve_route(None, vehicle, route_index)
        noun_key = service_names.select_vehicle_noun(route, self._country_code)
        return self._render_part(f"vehicle.{noun_key}")

    def render_platform(self, platform: str) -> Phrase:
        """Return "platform 3" for a bare code, and a description such as "Bay C" as it is."""
        if re.search(r"[^\W\d]{3}", platform):
            return self._render_line_name(platform)
        return self._render_part("part.platform", platform=format_route(platform))

    def render_time(self, time: datetime, now: datetime, zone_offset_s: int = 0) -> Phrase:
        """Return "now" or "in 4 minutes" for an imminent `time`, or else `render_clock_time`."""
        if (minutes := self.compute_countdown_minutes(time, now)) is None:
            return self.render_clock_time(time, now, zone_offset_s)
        if minutes == 0:
            return self._render_part("part.immediately")
        return self._render_part("part.countdown", minutes=format_minutes(minutes))

    def render_clock_time(
        self,
        time: datetime,
        now: datetime,
        zone_offset_s: int = 0,
        states_today: bool = False,
        is_approximate: bool = False,
    ) -> Phrase:
        """Return "at 8:40 AM", or "tomorrow at 5:10 AM" if `time` is on another day than `now`.

        Both are in the agency's zone. With a `zone_offset_s`, the result is the stop's local time.
        """
        offset = timedelta(seconds=zone_offset_s)
        local_time, today = time + offset, (now + offset).date()
        key = "part.approximate_clock" if is_approximate else "part.clock"
        clock = self._render_part(key, time=format_clock_time(local_time))
        if zone_offset_s:
            clock = self._render_part("part.local_time", when=clock)
        if local_time.date() == today and not states_today:
            return clock
        if local_time.date() > today == get_service_date(local_time):
            return self._render_part("part.tonight", when=clock)
        return join_phrases([format_relative_day(local_time.date(), today), clock])

    def compute_countdown_minutes(self, time: datetime, now: datetime) -> int | None:
        """Return the whole minutes until `time`, or None if it is past or not imminent."""
        zone = self._timetable.zone
        wait_s = time.replace(tzinfo=zone).timestamp() - now.replace(tzinfo=zone).timestamp()
        minutes = int(max(wait_s, 0) // 60)
        return minutes if wait_s >= -now.second and minutes <= MAX_COUNTDOWN_MINUTES else None

    def render_distance(self, distance_m: float) -> Phrase:
        """Return `distance_m`, rounded, in the units of the feed's country."""
        return format_distance(distance_m, self._country_code in _IMPERIAL_COUNTRIES)

    def _render_part(self, key: str, **fields: Phrase) -> Phrase:
        return join_phrases(self._prompts.render_prompt(key, **fields))

    def _render_destination(self, destination: str) -> Phrase:
        if service_names.is_bearing(destination):
            bearing = destination.lower()
            return self._render_part("part.bearing", bearing=Phrase(bearing, bearing))
        return self._render_part("part.toward", headsign=self.render_name(destination))

    def _render_line_name(self, name: str) -> Phrase:
        if not re.search("[a-z]", name):
            return format_route(name)
        name = name.replace(" - ", " ") if re.search(r"\b(?:Line|Loop)$", name) else name
        # `split` puts the codes at the odd indices.
        parts = (
            format_route(part) if index % 2 else self.render_name(part.strip())
            for index, part in enumerate(_ROUTE_CODE.split(name))
            if part.strip()
        )
        return Phrase(name, " ".join(part.tts_text for part in parts))

    def _resolve_route(
        self, name: str | None, vehicle: Vehicle | None, route_index: int | None
    ) -> Route:
        if route_index is not None:
            return self._timetable.routes[route_index]
        return Route("", name or "", vehicle=vehicle or Vehicle.BUS)

    def _find_destination(self, route: Route, headsign: str | None, trip_id: str | None) -> str:
        return service_names.clean_headsign(headsign or "", route) or self._find_last_stop(trip_id)

    def _find_last_stop(self, trip_id: str | None) -> str:
        """Return the name of the last stop of `trip_id`, or "" if the timetable lacks the trip."""
        timetable, patterns = self._timetable, self._timetable.patterns
        runs = np.flatnonzero(patterns.trip_instance_trip == self._trip_indices.get(trip_id, -2))
        if not len(runs):
            return ""
        run_offsets = runs[0] - patterns.pattern_stop_first_run
        is_on_run = (run_offsets >= 0) & (run_offsets < patterns.pattern_stop_run_count)
        node = patterns.pattern_stop_node[np.flatnonzero(is_on_run)[-1]]
        return timetable.stops[int(timetable.transfers.node_stop[node])].name

    @cached_property
    def _trip_indices(self) -> dict[str | None, int]:
        return {trip_id: index for index, trip_id in enumerate(self._timetable.trip_ids)}

    @cached_property
    def _stop_names_by_word(self) -> dict[str, set[str]]:
        return index_names_by_word({stop.name for stop in self._timetable.stops})

    def _build_name_phrase(self, name: str) -> Phrase:
        name = format_display_name(name)
        return Phrase(name.removesuffix("."), self._gazetteer.format_tts_name(name))

    def _build_short_name_phrase(self, name: str) -> Phrase:
        full = self.render_name(name)
        short = self.render_name(shorten_corner_name(full.display_text, self._stop_names_by_word))
        if short == full or not self._gazetteer.has_custom_pronunciation(full.display_text):
            return short
        # A pronunciation is stored for the whole name, so the omitted words are removed from it.
        full_words = format_spoken_name(full.display_text).lower().split()
        pronounced_words = format_spoken_name(full.tts_text).lower().split()
        if full_words == pronounced_words:
            return short
        short_words = format_spoken_name(short.display_text).lower().split()
        for word in (Counter(full_words) - Counter([*short_words, "at"])).elements():
            if word in pronounced_words:
                pronounced_words.remove(word)
        return Phrase(short.display_text, " ".join(pronounced_words))
