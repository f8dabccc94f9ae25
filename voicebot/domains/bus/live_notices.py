"""The notices about real-time data that a call gets once: alerts, and that it is unavailable."""

import re
from collections.abc import Iterable, Sequence

from voicebot.dialog.formatting import join_phrases
from voicebot.dialog.state import Phrase
from voicebot.domains.bus.nlg import TemplateNlg
from voicebot.transit.alerts import Alert, Severity
from voicebot.transit.departures import Departure
from voicebot.transit.network import RealtimeStatus, TransitNetwork
from voicebot.transit.preferences import Preferences
from voicebot.transit.routing.journey import Leg

_MAX_ALERT_WORDS = 25
# The period of a short capitalized word, as in "St. Johns", is no boundary.
_SENTENCE_BOUNDARY = re.compile(r"(?<=[a-z]{3}[.!?]) (?=[A-Z])")
_MINOR_EFFECTS = ("UNKNOWN_EFFECT", "OTHER_EFFECT", "NO_EFFECT", "ADDITIONAL_SERVICE")


def find_relevant_alerts(
    rides: Iterable[Leg | Departure], network: TransitNetwork, preferences: Preferences
) -> list[Alert]:
    """Return the alerts that affect `rides`, most severe first. Walks are ignored."""
    if not network.alerts:
        return []
    alerts = {
        alert.text: alert
        for ride in rides
        if ride.route_index is not None and ride.trip_id
        for alert in network.find_alerts(
            ride.depart, [ride.route_index], _list_stop_ids(ride), [ride.trip_id]
        )
        if _is_relevant(alert, preferences)
    }
    return sorted(alerts.values(), key=lambda alert: -alert.severity)


def render_live_notices(
    nlg: TemplateNlg,
    network: TransitNetwork,
    alerts: Sequence[Alert],
    given_notices: frozenset[str],
) -> tuple[list[Phrase], frozenset[str]]:
    """Return the notices that the call has not had yet, and the updated `given_notices`.

    They are that live times are unavailable, and the first new one of `alerts`. The key of a
    notice is its display text.
    """
    is_unavailable = network.realtime_status is RealtimeStatus.UNAVAILABLE
    groups = (
        [nlg.render_prompt("live.unavailable")] if is_unavailable else [],
        [nlg.render_prompt("live.alert", text=_build_alert_phrase(alert)) for alert in alerts],
    )
    phrases: list[Phrase] = []
    for notices in groups:
        keyed = ((join_phrases(notice).display_text, notice) for notice in notices)
        for key, notice in keyed:
            if key not in given_notices:
                phrases, given_notices = phrases + notice, given_notices | {key}
                break
    return phrases, given_notices


def _build_alert_phrase(alert: Alert) -> Phrase:
    """Return the first sentence of `alert`, and the following ones that fit the word limit."""
    text, *others = _SENTENCE_BOUNDARY.split(alert.text)
    for sentence in others:
        if len(f"{text} {sentence}".split()) > _MAX_ALERT_WORDS:
            break
        text = f"{text} {sentence}"
    text = text.rstrip(".")
    return Phrase(text, text)


def _is_relevant(alert: Alert, preferences: Preferences) -> bool:
    if alert.effect == "ACCESSIBILITY_ISSUE":
        return preferences.wheelchair
    return alert.severity > Severity.INFO or alert.effect not in _MINOR_EFFECTS


def _list_stop_ids(ride: Leg | Departure) -> list[str]:
    return [ride.from_stop_id, ride.to_stop_id] if isinstance(ride, Leg) else [ride.stop_id]
