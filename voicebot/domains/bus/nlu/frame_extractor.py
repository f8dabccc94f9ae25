"""The rules that fill a semantic frame from a normalized sentence, in their order."""

import re
from dataclasses import dataclass, replace

from voicebot.dialog.frame import ExpectedSlot, Intent
from voicebot.dialog.nlu.clock import extract_time
from voicebot.dialog.nlu.days import extract_day
from voicebot.dialog.nlu.durations import extract_shift_minutes
from voicebot.dialog.nlu.holiday_calendar import Holiday
from voicebot.dialog.nlu.sentence import Sentence, compile_phrase, get_text_after, get_text_before
from voicebot.dialog.nlu.time_mention import TimeMention
from voicebot.domains.bus.frame import BusIntent, PlaceMention, SemanticFrame
from voicebot.domains.bus.nlu.constraints import Constraint
from voicebot.domains.bus.nlu.coverage import list_unexplained_words, tag_unsupported_phrases
from voicebot.domains.bus.nlu.event_times import interpret_event_time
from voicebot.domains.bus.nlu.intents import (
    INTENT_EXTRACTOR,
    extract_choice_index,
    extract_disputed_slot,
)
from voicebot.domains.bus.nlu.place_lookup import PlaceNameLookup
from voicebot.domains.bus.nlu.places import extract_places
from voicebot.domains.bus.nlu.preferences import add_constraints
from voicebot.domains.bus.nlu.routes import RouteExtractor, extract_any_route, list_route_mentions
from voicebot.domains.bus.nlu.tagged_clauses import split_tagged_clauses
from voicebot.domains.bus.nlu.unmet_needs import mark_unmet_need
from voicebot.domains.bus.nlu.vehicles import VehicleExtractor, VehicleMention
from voicebot.domains.bus.nlu.vocabulary import FIRST_OR_LAST_BUS
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.preferences import Preferences

_NEXT = compile_phrase(
    r"next(?! (?:to|week|stop|time|hour|month)\b)(?: available)?"
    r"(?: (?P<what>1(?! bus)|bus|trip|connection)(?! \d))?"
)
_BEFORE_BARE_NEXT = re.compile(r"(?:^|\b(?:the|is|whats|whens|and|ok|okay|please|next|>) )$|> $")
_AFTER_BARE_NEXT = re.compile(
    r"$| (?:<(?:route|thanks|yes|day|time)>"
    r"|please|next|from|to|at|leav\w+|going|is|the|after)(?!\S)"
)
_NEXT_VEHICLE = compile_phrase(
    r"<soonest>(?: (?!<to>|<from>)\S+){0,3} (?:<route>|bus|buses|<direction>)",
    r"(?:what|whats|bus) <from>(?: \S+){1,8} <soonest>$",  # "what leaves from Elm next"
)
_ASK_BUS = compile_phrase(
    r"(?:when|whens|what time|what times|is there|need|want|like|catch|looking for|find)"
    r"(?: \S+){0,4} (?:bus|buses|ride|<route>|<soonest>)",
    r"schedule|timetable|how (?:do|can) i get",
)
_CORRECTION = compile_phrase(r"i (?:said|meant|told you)|^i mean|actually|instead|change|make it")
_DEPARTING = compile_phrase(
    r"(?<!<not> )(?:(?:leav|depart)\w*(?: (?:at|around|about|by|before|<day>))*|after) <time>"
)
_DENIED = compile_phrase(r"<not>(?: (?:on|at|by|the|take|taking))* (?:<time>|<day>)")
_DENIED_DAY = compile_phrase(r"<not>(?: on)? <day>")
_PRESENT_MOMENT = compile_phrase(r"now|(?:right|straight) away|immediately")
_FROM_THERE = compile_phrase(r"from there")
_SELF_REPAIR = compile_phrase(r"^[^<]*(?:<(?:name|time|route)>|(?:to|from) \S+) <no> \S+")


@dataclass(frozen=True)
class NormalizedUtterance:
    """A sentence, and the values whose words would otherwise be read as intents: "no ferry"."""

    sentence: Sentence
    holiday: Holiday | None
    preferences: Preferences
    lifted_preferences: Preferences
    vehicles: list[VehicleMention]
    direction: str | None


@dataclass(frozen=True)
class FrameExtractor:
    gazetteer: Gazetteer
    route_extractor: RouteExtractor
    vehicle_extractor: VehicleExtractor

    def extract_frame(
        self,
        utterance: NormalizedUtterance,
        expected_slot: ExpectedSlot,
        question_words: frozenset[str] = frozenset(),
    ) -> tuple[SemanticFrame, Sentence]:
        """Return the frame and the tagged sentence. `question_words` are those of its questions."""
        # If words are unexplained, retry without bare numbers, which may count them: "two adults".
        has_numbers = any(map(str.isdecimal, utterance.sentence.words))
        for allow_bare_numbers in (True, False) if has_numbers else (True,):
            sentence = Sentence(utterance.sentence.tokens)
            frame = self._apply_rules(
                sentence, utterance, expected_slot, question_words, allow_bare_numbers
            )
            if not frame.unexplained_words:
                break
        clauses = split_tagged_clauses(sentence, frame.place_mentions)
        frame = mark_unmet_need(replace(frame, time=interpret_event_time(frame, clauses)), clauses)
        return frame, sentence

    def _apply_rules(
        self,
        sentence: Sentence,
        utterance: NormalizedUtterance,
        expected_slot: ExpectedSlot,
        question_words: frozenset[str],
        allow_bare_numbers: bool,
    ) -> SemanticFrame:
        disputed_slot = extract_disputed_slot(sentence)
        shift_minutes = extract_shift_minutes(sentence)
        intents = INTENT_EXTRACTOR.extract_intents(sentence, expected_slot)
        tag_unsupported_phrases(sentence, is_question=bool(question_words))
        day = extract_day(sentence, expected_slot, utterance.holiday)
        choice_index = extract_choice_index(sentence, expected_slot)
        next_matches = sentence.tag_matches(_NEXT, "<soonest>")
        # Explicitly marked numbers are extracted first. `expected_slot` disambiguates the rest.
        self.route_extractor.tag_marked_routes(sentence, expected_slot)
        names = PlaceNameLookup(self.gazetteer.index)
        time = extract_time(
            sentence, expected_slot, day, names, allow_bare_numbers, FIRST_OR_LAST_BUS
        )
        is_bare_route = expected_slot == "route" or (expected_slot != "time" and allow_bare_numbers)
        self.route_extractor.tag_numbered_routes(sentence, expected_slot, allow_bare=is_bare_route)
        routes = self.route_extractor.add_express_variants(list_route_mentions(sentence))
        requested = [mention.name for mention in routes if mention.constraint.is_positive]
        route = requested[-1] if requested else extract_any_route(sentence, expected_slot)
        preferences, lifted = add_constraints(
            utterance.preferences, utterance.lifted_preferences, utterance.vehicles, routes
        )
        is_departure_time = bool(_DEPARTING.search(sentence.text))
        is_time_denied = bool(_DENIED.search(sentence.text))
        resets_day = bool(_DENIED_DAY.search(sentence.text)) or any(
            word == "<time>" and _PRESENT_MOMENT.search(text) for word, text in sentence.tokens
        )
        is_route_denied = any(mention.constraint is Constraint.EXCLUDED for mention in routes)
        if is_route_denied and expected_slot == "confirm":
            disputed_slot = "route"
        elif is_time_denied:
            disputed_slot = "time"
        is_onward_trip = bool(sentence.tag_matches(_FROM_THERE, "<there>"))
        if _ASK_BUS.search(sentence.text):
            intents.append(BusIntent.ASK_BUS)
        has_correction_cue = bool(_CORRECTION.search(sentence.text))
        if Intent.NO in intents and _SELF_REPAIR.search(sentence.text):
            intents.remove(Intent.NO)
        places, unused_tokens = extract_places(
            sentence, expected_slot, self.gazetteer, question_words
        )
        has_denial = is_time_denied or is_route_denied or "denied" in places
        unexplained_words = list_unexplained_words(sentence, unused_tokens, has_denial)
        if unexplained_words and time and _is_incidental(time, sentence, places):
            time = None
        mentions_next_bus = any(_is_next_bus(match, sentence) for match in next_matches)
        if mentions_next_bus:
            has_values = bool(places or route or time or utterance.direction)
            if not has_values and (expected_slot != "time" or next_matches[0]["what"] == "1"):
                intents.append(Intent.NEXT)
            if time is None and (
                has_values or BusIntent.ASK_BUS in intents or expected_slot == "time"
            ):
                time = TimeMention(now=True)
        elif next_matches:
            unexplained_words += ("next",)
        if "denied" in places and Intent.NO not in intents:
            intents.append(Intent.NO)
        has_modifier = utterance.direction or {preferences, lifted} != {Preferences()}
        has_value = route or time or shift_minutes or places.keys() - {"denied"}
        if has_value or has_modifier or choice_index is not None:
            intents.append(Intent.INFORM)
        is_correction = has_correction_cue or has_denial or Intent.NO in intents
        return SemanticFrame(
            tuple(dict.fromkeys(intents)),
            origin=places.get("origin"),
            destination=places.get("destination"),
            place=places.get("place"),
            denied=places.get("denied"),
            route=route,
            time=time,
            choice_index=choice_index,
            is_departure_time=is_departure_time,
            shift_minutes=shift_minutes,
            disputed_slot=disputed_slot,
            is_onward_trip=is_onward_trip,
            is_correction=Intent.INFORM in intents and is_correction,
            mentions_next_bus=mentions_next_bus,
            unexplained_words=unexplained_words,
            vehicle=self.vehicle_extractor.select_vehicle(utterance.vehicles, route),
            preferences=preferences,
            lifted_preferences=lifted,
            via=places.get("via"),
            direction=utterance.direction,
            toward=places.get("toward"),
            resets_day=resets_day,
        )


def _is_incidental(time: TimeMention, tagged: Sentence, places: dict[str, PlaceMention]) -> bool:
    """Return whether `time` belongs to a remark: "the noon bus never came", "it's raining now"."""
    if "<past>" in tagged.words or (
        time.first_or_last and "<unexplained> the <time>" in tagged.text
    ):
        return True
    has_trip_end = "origin" in places or "destination" in places
    return time.now and not has_trip_end and tagged.words[0] != "<time>"


def _is_next_bus(match: re.Match[str], tagged: Sentence) -> bool:
    """Return whether "next" refers to a bus, and not another noun: "my next appointment"."""
    if match["what"] or _NEXT_VEHICLE.search(tagged.text):
        return True
    return bool(
        _BEFORE_BARE_NEXT.search(get_text_before(match))
        and _AFTER_BARE_NEXT.match(get_text_after(match))
    )
