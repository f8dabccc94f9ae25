"""The panel that shows the last itinerary or departures, until a slot value changes."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any, cast

from rich.text import Text

from voicebot.common.printable import replace_unprintable
from voicebot.dialog.formatting import format_clock_time
from voicebot.domains.bus.answer import AnswerKind
from voicebot.domains.bus.turn import BusTurn
from voicebot.session.events import TurnCommitted
from voicebot.transit.places.names import format_display_name
from voicebot.transit.routing.journey import Itinerary, Leg
from voicebot.tui.panel import Panel
from voicebot.tui.style import AMBER, BACKGROUND, FOREGROUND, GREEN, MUTED_FOREGROUND, RED

_MAX_ROUTE_NAME_LENGTH = 10
_MAX_ALERT_ROWS = 2
_TIME_WIDTH = 8

DepartureJson = Mapping[str, Any]


class TripPanel(Panel):
    _alert_rows: Sequence[Text] = ()
    _rows: Sequence[Text] = ()
    _current_row_index = 0  # of the step that was given last

    def show_turns(self, turn_events: Sequence[TurnCommitted]) -> None:
        super().show_turns(turn_events)
        turns = [event.turn for event in reversed(turn_events)]
        current_slots = turns[0].slots.to_json()
        matching_turns = takewhile(lambda turn: turn.slots.to_json() == current_slots, turns)
        turn = next((t for t in matching_turns if t.itinerary or _list_departures(t)), None)
        self.display = turn is not None
        if turn is None:
            return
        if turn.itinerary:
            self._show_trip(turn.itinerary, turn.prompt.step_index)
        else:
            self._show_departures(_list_departures(turn))
        alerts = turn.prompt.alerts[:_MAX_ALERT_ROWS]
        self._alert_rows = [Text(f"! {replace_unprintable(text)}", RED) for text in alerts]
        self.styles.height = len(self._alert_rows) + len(self._rows) + 1

    def render_rows(self, width: int) -> Iterator[Text]:
        """Yield the rows. If they do not all fit, they start at the step that was given last."""
        excess_count = len(self._alert_rows) + len(self._rows) - self.size.height
        yield from self._alert_rows
        yield from self._rows[max(0, min(excess_count, self._current_row_index)) :]

    def _show_trip(self, trip: Itinerary, step_index: int) -> None:
        minutes = round((trip.arrive - trip.depart).total_seconds() / 60)
        self.border_title = f"Trip · {trip.depart:%a %b} {trip.depart.day} · {minutes} min"
        badges = _format_badges([leg.route for leg in trip.legs])
        rows: list[Text] = []
        step_row_indices = [0]
        for leg, badge in zip(trip.legs, badges, strict=True):
            if leg.mode == "walk":
                rows.append(badge + _format_walk(leg))
                continue
            rows += _format_ride(leg, badge)
            # The next step starts where the rider gets off.
            step_row_indices[len(step_row_indices) - leg.stay_on_board :] = [len(rows) - 1]
        self._rows, self._current_row_index = rows, step_row_indices[step_index]

    def _show_departures(self, departures: Sequence[DepartureJson]) -> None:
        stop = _format_name(departures[0]["stop"])
        self.border_title = Text(f"Departures · {stop}")
        badges = _format_badges([departure["route"] for departure in departures])
        pairs = zip(badges, departures, strict=True)
        self._rows = [badge + _format_departure(departure) for badge, departure in pairs]
        self._current_row_index = 0


def _list_departures(turn: BusTurn) -> Sequence[DepartureJson]:
    values = (answer.value for answer in turn.answers if answer.kind is AnswerKind.DEPARTURES)
    return cast(Sequence[DepartureJson], next(values, None) or ())


def _format_badges(route_names: Sequence[str | None]) -> list[Text]:
    """Return a label of equal width for each route, or for a walk where the name is None."""
    labels = [
        replace_unprintable(name or "walk").removesuffix(" Line")[:_MAX_ROUTE_NAME_LENGTH]
        for name in route_names
    ]
    width, ride_style = max(map(len, labels)) + 2, f"bold {BACKGROUND} on {AMBER}"
    return [
        Text.assemble((label.center(width), ride_style if name else MUTED_FOREGROUND))
        for name, label in zip(route_names, labels, strict=True)
    ]


def _format_ride(leg: Leg, badge: Text) -> list[Text]:
    depart = leg.depart + timedelta(seconds=leg.from_zone_offset_s)
    arrive = leg.arrive + timedelta(seconds=leg.to_zone_offset_s)
    live_mark = _format_live_mark(leg.depart, leg.scheduled_depart) if leg.realtime else Text()
    live_mark.align("right", _TIME_WIDTH)
    details = _join_details(
        "stay on board" if leg.stay_on_board else "", leg.headsign, leg.platform, leg.headway_s
    )
    margin = Text(" " * badge.cell_len)
    return [
        badge + _format_stop(depart, bool(leg.headway_s), "┌", leg.from_stop),
        Text.assemble(margin, " ", live_mark, (f" │ {details}", MUTED_FOREGROUND)),
        margin + _format_stop(arrive, bool(leg.headway_s), "└", leg.to_stop),
    ]


def _format_walk(leg: Leg) -> Text:
    minutes = max(1, round((leg.arrive - leg.depart).total_seconds() / 60))
    duration = f"{'~' * leg.is_distance_estimated}{minutes} min"
    return Text(f" {duration:>{_TIME_WIDTH}} ┊ to {_format_name(leg.to_stop)}", MUTED_FOREGROUND)


def _format_departure(departure: DepartureJson) -> Text:
    depart, scheduled = map(
        datetime.fromisoformat, (departure["depart"], departure["scheduled_depart"])
    )
    headway_s, offset = (
        departure.get("headway_s"),
        timedelta(seconds=departure.get("zone_offset_s", 0)),
    )
    return Text.assemble(
        _format_time(depart + offset, bool(headway_s)),
        _format_live_mark(depart, scheduled) + " " if departure["realtime"] else "",
        (
            _join_details("", departure["headsign"], departure.get("platform"), headway_s),
            FOREGROUND,
        ),
    )


def _join_details(
    instruction: str, headsign: str | None, platform: str | None, headway_s: int | None
) -> str:
    details = (
        instruction,
        headsign and f"to {_format_name(headsign)}",
        platform and (f"platform {platform}" if len(platform) <= 3 else platform),
        headway_s and f"every {round(headway_s / 60)} min",
    )
    return replace_unprintable(" · ".join(str(detail) for detail in details if detail))


def _format_live_mark(depart: datetime, scheduled_depart: datetime | None) -> Text:
    delay_minutes = round((depart - (scheduled_depart or depart)).total_seconds() / 60)
    return Text(f"live {delay_minutes:+}", AMBER) if delay_minutes else Text("live", GREEN)


def _format_stop(time: datetime, is_approximate: bool, connector: str, stop_name: str) -> Text:
    stop_label = (f" {_format_name(stop_name)}", FOREGROUND)
    return Text.assemble(
        _format_time(time, is_approximate), (connector, MUTED_FOREGROUND), stop_label
    )


def _format_time(time: datetime, is_approximate: bool) -> Text:
    label = "~" * is_approximate + format_clock_time(time).display_text
    return Text(f"{label:>{_TIME_WIDTH + 1}} ", f"bold {FOREGROUND}")


def _format_name(name: str) -> str:
    return replace_unprintable(format_display_name(name))
