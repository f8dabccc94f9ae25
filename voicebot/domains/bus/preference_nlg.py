"""The read-back of the preferences that a turn has changed."""

from collections.abc import Iterator

from voicebot.dialog.formatting import format_route, join_phrases
from voicebot.dialog.state import Phrase
from voicebot.domains.bus.nlg import TemplateNlg
from voicebot.domains.bus.state import BusState, Slots

_FLAGS = ("wheelchair", "bicycle", "less_walking", "fewer_transfers")


def render_preference_changes(nlg: TemplateNlg, dialog: BusState) -> list[Phrase]:
    """Return a sentence such as "Okay, no ferry.", so that a recognition error is noticeable."""
    previous = dialog.previous_slots
    if previous is None or dialog.task.is_question:
        return []
    parts = [join_phrases(part) for part in _iter_changes(nlg, previous, dialog.slots)]
    changes = join_phrases(list(dict.fromkeys(parts)), ", ")
    return nlg.render_prompt("preference.noted", changes=changes) if parts else []


def _iter_changes(nlg: TemplateNlg, previous: Slots, slots: Slots) -> Iterator[list[Phrase]]:
    old, new, render = previous.preferences, slots.preferences, nlg.render_prompt
    for flag in _FLAGS:
        if getattr(new, flag) != getattr(old, flag):
            yield render(f"preference.{flag}" if getattr(new, flag) else f"preference.not_{flag}")
    for key, vehicles, routes in (
        ("only", new.only_vehicles - old.only_vehicles, new.only_routes - old.only_routes),
        (
            "excluded",
            new.excluded_vehicles - old.excluded_vehicles,
            new.excluded_routes - old.excluded_routes,
        ),
        (
            "permitted",
            old.excluded_vehicles - new.excluded_vehicles,
            old.excluded_routes - new.excluded_routes,
        ),
    ):
        for vehicle in sorted(vehicles):
            yield render(f"preference.{key}_vehicle", vehicle=nlg.values.render_vehicle(vehicle))
        for route in sorted(routes):
            yield render(f"preference.{key}_route", route=format_route(route))
    if slots.via and slots.via != previous.via:
        yield render("preference.via", place=nlg.values.render_name(slots.via.name))
