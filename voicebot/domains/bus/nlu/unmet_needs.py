"""Detection of a stated need that no preference represents: "I have a stroller"."""

import re
from dataclasses import replace

from voicebot.dialog.nlu.sentence import compile_phrase
from voicebot.domains.bus.frame import SemanticFrame
from voicebot.domains.bus.nlu.tagged_clauses import TaggedClause

_NEED_WORD = compile_phrase(
    r"(?:(?:wheel)?chair|stair|step|escalator|elevator|ramp|bike|bicycle|scooter|stroller|pram"
    r"|carriage|walker|cane|suitcase)s?|crutch(?:es)?|luggage|blind|pregnant|stand"
    r"|mobility|express|only",
    r"(?:walk|transfer|switch|cheap|accessib|disabilit|handicap)\w*",
)
_AVOIDANCE = re.compile(r"avoid|without|except|other than|anything but")
_VEHICLE_WORDS = {"bus", "buses", "<route>"}
_OUTAGE = compile_phrase(r"<route>(?: bus)? (?:(?:is|are|was) (?!the|an?\b|fine|ok|good)\S+|<not>)")
_NEGATED_VEHICLE = compile_phrase(
    r"(?:dont|cant|cannot|wont|never|<not>)(?: (?!find|miss|see|know)\S+){0,3}"
    r" (?:bus|buses|<route>|<via>)"
)


def mark_unmet_need(frame: SemanticFrame, clauses: list[TaggedClause]) -> SemanticFrame:
    """Return `frame` with its first unmet need. A line or vehicle in that need is not requested."""
    need = next(filter(None, (_find_need(clause, frame) for clause in clauses)), None)
    if need is None:
        return frame
    if _VEHICLE_WORDS.isdisjoint(need.words) or "express" in need.words:
        return replace(frame, unmet_need=need.surface_text)
    return replace(
        frame,
        unmet_need=need.surface_text,
        route=None if "<route>" in need.words else frame.route,
        preferences=replace(frame.preferences, required_vehicles=frozenset()),
    )


def _find_need(clause: TaggedClause, frame: SemanticFrame) -> TaggedClause | None:
    is_unexplained = [token.surface_form in frame.unexplained_words for token in clause.tokens]
    is_aside = frame.origin and frame.destination and not clause.has_place_marker
    for index, (word, surface_form) in enumerate(clause.tokens):
        remainder = " ".join(clause.words[index:])
        precedes_unexplained = any(is_unexplained[index + 1 : index + 2])
        if word == "<not>" and _AVOIDANCE.match(surface_form):
            is_need = True
        elif word == "<no>":
            is_need = index > 0 and precedes_unexplained and surface_form == "no"
        elif word == "<route>":  # "the Blue Line is down"
            is_need = bool(is_aside and (precedes_unexplained or _OUTAGE.match(remainder)))
        else:
            is_need = is_unexplained[index] and bool(
                _NEED_WORD.fullmatch(word) or _NEGATED_VEHICLE.match(remainder)
            )
        if is_need:
            return TaggedClause(clause.tokens[index if clause.has_place_marker else 0 :])
    return None
