"""Generators of random utterances, recognition results and call times for the dialog fuzzer."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from random import Random
from string import Formatter

from voicebot.asr.recognition import Hypothesis, Recognition, Status
from voicebot.dialog.acts import Move
from voicebot.dialog.agent import (
    MAX_LINE_CHARACTERS,
    CallState,
    make_dtmf_utterance,
    make_text_utterance,
)
from voicebot.dialog.nlu.vocabulary import (
    CARRIER_WORDS,
    MONTHS,
    OUT_OF_DOMAIN_WORDS,
    WEEKDAYS,
)
from voicebot.dialog.turn import DTMF_COMMANDS, NO_INPUT_UTTERANCE, Utterance
from voicebot.transit.timetable import Timetable

ONE_DAY = timedelta(days=1)
_REQUEST_TEMPLATES = (
    "from {place} to {place} {time}", "{place} to {place} {day} {time}", "from {place} to {place}",
    "next bus from {place} to {place}", "from {place} to {place} {time} on the {route}", "{place}",
    "{place}", "from {place}", "to {place}", "{time}", "{time}", "{day}", "{day} {time}",
    "the {route}", "any bus",
    "no, {place}", "no, to {place}", "not {place}", "not {place}, {place}",
    "no, I said {time}", "make it {day}", "not the {route}", "wrong time", "that's wrong",
    "change the destination", "no, the other way round", "the way back", "and back {time}",
    "from there to {place}", "an hour later", "{number} minutes earlier",
    "when is the next {route} at {place}", "when is the next {route}", "stop 10{number}",
    "what leaves {place} {day} {time}", "what about the {route}", "does the {route} go to {place}",
    "which buses stop at {place}", "where does the {route} go", "does it run {day}",
    "how long does it take to {place}", "how much is it from {place} to {place}",
    "is {place} accessible", "how often does the {route} run", "toward {place}", "via {place}",
    "avoid the {route}",
)  # fmt: skip
_COMMANDS = (
    "yes", "yes", "no", "okay", "next", "the one after that", "previous", "repeat", "help",
    "go back", "start over", "the second one", "the last one", "I don't know", "thanks", "goodbye",
    "operator", "hello", "when does it arrive", "how much is it",
    "how far is it", "do I have to change", "which way is it going", "which platform", "is it late",
    "can I bring my bike", "any detours", "when does it leave", "inbound", "next step", "slower",
    "I'm in a wheelchair", "no changes", "less walking", "no buses", "repeat the trip",
)  # fmt: skip
_TIME_TEMPLATES = (
    "now", "at {hour}", "at {hour}:{number}", "at {hour} pm", "{hour} am", "by {hour}", "at noon",
    "arrive by {hour} pm", "at midnight", "in {number} minutes", "the first bus", "the last bus",
    "quarter to {hour}", "in the morning", "p.m.",
)  # fmt: skip
_DAY_TEMPLATES = (
    "today", "tomorrow", "tonight", "on {weekday}", "next {weekday}", "{weekday} night",
    "{month} {number}", "in {hour} days", "{hour}/{number}", "{weekday} next week",
)  # fmt: skip
_FUZZ_TOKENS = (
    *sorted(CARRIER_WORDS | OUT_OF_DOMAIN_WORDS),
    "<name>", "$time", "\0", "٣", "²", "é", "[/b]", "9" * 30,
)  # fmt: skip


class FuzzCaller:
    def __init__(self, places: Sequence[str], routes: Sequence[str], rng: Random) -> None:
        self._rng = rng
        # Each call uses a small sample of `places`, so that values recur.
        self._places = [rng.choice(places) for _ in range(4)]
        self._all_places = places
        self._template_values: dict[str, Sequence[str]] = {
            "place": [*self._places * 3, self._places[0].split()[0], "Timbuktu"],
            "route": [*routes, "99Z"],
            "time": _TIME_TEMPLATES,
            "day": _DAY_TEMPLATES,
            "weekday": WEEKDAYS,
            "month": MONTHS,
            "hour": [str(hour) for hour in range(1, 13)],
            "number": [f"{number:02}" for number in range(62)],
        }

    def generate_utterance(self, call: CallState) -> Utterance:
        rng, draw = self._rng, self._rng.random()
        if draw < 0.05:
            return NO_INPUT_UTTERANCE
        if draw < 0.1:
            return make_dtmf_utterance(rng.choice(list(DTMF_COMMANDS)))
        if draw < 0.55:
            return make_text_utterance(self._generate_text(call), call)
        confidence = rng.choice([0.0, 0.1, 0.3, 0.5, 0.52, 0.8, 0.99])
        alternatives = [
            Hypothesis(self._generate_text(call), min(confidence, 1 - confidence) / n)
            for n in (2, 2)
        ]
        status = Status.SUCCESS if confidence else Status.NO_MATCH
        recognition = Recognition(
            self._generate_text(call), confidence, status, tuple(alternatives[: rng.randint(0, 2)])
        )
        return Utterance(recognition, played_phrase_count=rng.choice([None, None, 0, 1, 3]))

    def generate_valid_answer(self, call: CallState) -> str:
        """Return a cooperative answer to the open question of `call`."""
        action = call.dialog.prompt.action
        if action.move in (Move.CONFIRM, Move.CHOOSE):
            return "yes" if action.move is Move.CONFIRM else "the first one"
        if action.slot in ("origin", "destination"):
            return self._rng.choice(self._all_places)
        return "now"

    def _generate_text(self, call: CallState) -> str:
        rng, draw = self._rng, self._rng.random()
        if draw < 0.15:
            return self.generate_valid_answer(call)
        if draw < 0.9:
            return self._fill_template(rng.choice(_REQUEST_TEMPLATES if draw < 0.6 else _COMMANDS))
        pool = _FUZZ_TOKENS if draw < 0.94 else (*_REQUEST_TEMPLATES, *_COMMANDS)
        template = ", ".join(rng.choices(pool, k=rng.choice([2, 2, 3, 8])))
        return self._fill_template(template)[:MAX_LINE_CHARACTERS]

    def _fill_template(self, template: str) -> str:
        parts = []
        for text, field, _, _ in Formatter().parse(template):
            value = self._rng.choice(self._template_values[field]) if field else ""
            parts += [text, self._fill_template(value) if field in ("time", "day") else value]
        return "".join(parts)


def sample_edge_case_time(
    timetable: Timetable, dst_transitions: Sequence[date], rng: Random
) -> datetime:
    """Return a random time, biased toward midnight, DST transitions and calendar limits."""
    first, last = _get_calendar_range(timetable)
    random_day = first + rng.randint(0, (last - first).days) * ONE_DAY
    boundary_day = rng.choice([first, last, *rng.choices(dst_transitions or [last], k=2)])
    day = random_day if rng.random() < 0.6 else boundary_day + rng.choice([-1, 0, 0, 1]) * ONE_DAY
    minutes = rng.choice([rng.randrange(1440), rng.randrange(360, 1200), rng.randrange(-20, 200)])
    return datetime.combine(day, time()) + timedelta(minutes=minutes, seconds=rng.choice([0, 41]))


def _get_calendar_range(timetable: Timetable) -> tuple[date, date]:
    """Return the feed's date range clamped to 2000-2040, since the demo calendar is unbounded."""
    first, last = timetable.calendar.date_range
    return max(first, date(2000, 1, 1)), min(last, date(2040, 1, 1))


def list_dst_transitions(timetable: Timetable) -> list[date]:
    first, last = _get_calendar_range(timetable)
    days = (first + n * ONE_DAY for n in range((last - first).days))
    noons = (datetime.combine(day, time(12), timetable.zone) for day in days)
    return [noon.date() for noon in noons if noon.utcoffset() != (noon - ONE_DAY).utcoffset()]
