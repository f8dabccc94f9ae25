"""Conversion of GTFS-Realtime alerts to `Alert` values."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from google.transit.gtfs_realtime_pb2 import Alert as AlertMessage

from voicebot.transit.alerts import Alert, AlertScope, Severity
from voicebot.transit.arrays import INFINITE_TIME_S
from voicebot.transit.gtfs.routes import get_vehicle
from voicebot.transit.realtime.message import (
    Proto,
    RealtimeMessage,
    decode_text,
    iterate_cooperatively,
)
from voicebot.transit.realtime.run_index import RunIndex, parse_start_date

MAX_TEXT_CHARACTERS = 200
_MIN_SENTENCE_CHARACTERS = 60
_SEVERITY_BY_LEVEL = {
    AlertMessage.INFO: Severity.INFO,
    AlertMessage.WARNING: Severity.WARNING,
    AlertMessage.SEVERE: Severity.SEVERE,
}
# The default severity of each effect, most disruptive first. Other effects are INFO.
_SEVERITY_BY_EFFECT = {"NO_SERVICE": Severity.SEVERE} | dict.fromkeys(
    ["SIGNIFICANT_DELAYS", "REDUCED_SERVICE", "STOP_MOVED", "DETOUR", "MODIFIED_SERVICE"],
    Severity.WARNING,
)
# A full stop after a capitalized word of up to three letters is usually an abbreviation: "St."
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!\b[A-Z][a-z]{2})[.!?](?= [A-Z])")


def read_alerts(messages: Sequence[RealtimeMessage], runs: RunIndex) -> tuple[Alert, ...]:
    """Return the alerts with English text that concern the timetable, most severe first."""
    entities = (entity for message in messages for entity in message.feed.entity)
    alerts = [
        _read_alert(entity, runs)
        for entity in iterate_cooperatively(entities)
        if entity.HasField("alert") and not entity.is_deleted
    ]
    rank_by_effect = {effect: rank for rank, effect in enumerate(_SEVERITY_BY_EFFECT)}
    alerts.sort(
        key=lambda alert: (-alert.severity, rank_by_effect.get(alert.effect, len(rank_by_effect)))
    )
    return tuple(alert for alert in alerts if alert.text and alert.scopes)


def _read_alert(entity: Proto, runs: RunIndex) -> Alert:
    alert = entity.alert
    effect = AlertMessage.Effect.Name(alert.effect)
    # Older bindings lack impact_period, which excludes the time of advance notice.
    periods = getattr(alert, "impact_period", None) or alert.active_period
    scopes = (
        _read_scope(selector, runs) for selector in iterate_cooperatively(alert.informed_entity)
    )
    return Alert(
        id=decode_text(entity.id),
        text=_shorten_text(
            _get_english_text(alert.header_text) or _get_english_text(alert.description_text)
        ),
        severity=_SEVERITY_BY_LEVEL.get(
            alert.severity_level, _SEVERITY_BY_EFFECT.get(effect, Severity.INFO)
        ),
        effect=effect,
        periods=tuple((period.start, period.end or INFINITE_TIME_S) for period in periods),
        scopes=tuple(dict.fromkeys(filter(None, scopes))),
    )


def _get_english_text(text: Proto) -> str:
    """Return the English translation, or else the one with no language."""
    text_by_language = {
        re.split("[-_]", decode_text(item.language))[0].lower(): item.text
        for item in reversed(text.translation)
    }
    return decode_text(
        text_by_language.get("en", text_by_language.get("", ""))[: 10 * MAX_TEXT_CHARACTERS]
    )


def _shorten_text(text: str) -> str:
    """Return the whole sentences, or else the whole words, that fit MAX_TEXT_CHARACTERS."""
    if len(text) <= MAX_TEXT_CHARACTERS:
        return text
    ends = [match.end() for match in _SENTENCE_END.finditer(text, 0, MAX_TEXT_CHARACTERS + 2)]
    if ends and ends[-1] >= _MIN_SENTENCE_CHARACTERS:
        return text[: ends[-1]]
    return textwrap.shorten(text, MAX_TEXT_CHARACTERS, placeholder="...")


def _read_scope(selector: Proto, runs: RunIndex) -> AlertScope | None:
    """Return the scope of an EntitySelector, or None if it names something not in the timetable."""
    timetable, trip = runs.timetable, selector.trip
    scope = AlertScope(
        route_indices=_find_routes(selector, runs),
        trip_id=decode_text(trip.trip_id) or None,
        service_date=parse_start_date(trip),
        direction=selector.direction_id if selector.HasField("direction_id") else None,
    )
    if scope.route_indices == frozenset():
        return None
    if selector.stop_id:
        stops = [
            timetable.stops[index] for index in runs.index.resolve_stop_ids([selector.stop_id])
        ]
        stop_ids = frozenset(id_ for stop in stops for id_ in (stop.id, stop.parent_id) if id_)
        return replace(scope, stop_ids=stop_ids) if stop_ids else None
    if scope.route_indices is None:
        return None
    is_specific = selector.route_id or selector.HasField("trip") or selector.HasField("route_type")
    return replace(scope, is_agency_wide=not is_specific)


def _find_routes(selector: Proto, runs: RunIndex) -> frozenset[int] | None:
    """Return the routes that `selector` is limited to, or None if it does not limit them."""
    timetable = runs.timetable
    if trip_runs := runs.get_runs(selector.trip.trip_id):
        return frozenset([int(runs.route[trip_runs[0]])])
    if route_id := selector.route_id or selector.trip.route_id:
        route = runs.route_index_by_id.get(route_id)
        return frozenset([] if route is None else [route])
    if selector.HasField("trip"):
        return frozenset()
    has_type = selector.HasField("route_type")
    if not (has_type or selector.agency_id):
        return None
    agency_ids = [agency.id for agency in timetable.agencies] or [""]
    return frozenset(
        index
        for index, route in enumerate(timetable.routes)
        if (not has_type or route.vehicle is get_vehicle(selector.route_type))
        and (not selector.agency_id or agency_ids[route.agency_index] in ("", selector.agency_id))
    )
