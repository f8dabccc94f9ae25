"""Use of the turn classifier for a turn that has no question.

The classifier only makes such a turn do less. Ending the call and changing a slot are left to the
rules, which require every word to be explained.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from voicebot.dialog.frame import Intent
from voicebot.domains.bus.frame import SemanticFrame
from voicebot.domains.bus.nlu.clauses import is_interrogative
from voicebot.domains.bus.nlu.questions import PET_PATTERN
from voicebot.domains.bus.turn_classifier import TurnKind

_MIN_REMARK_PROBABILITY = 0.9
_MIN_OFF_TOPIC_PROBABILITY = 0.7
_TRUNCATED_END = re.compile(r"\b(?:to|from|at|by)(?: the| thee)?$")  # ASR may give "thee"


def apply_turn_kind(
    frame: SemanticFrame, text: str, probabilities: Mapping[TurnKind, float]
) -> SemanticFrame:
    """Return `frame` with its `kind`, and without the unknown names that a sure remark yields."""
    if frame.requests:
        return replace(frame, kind=TurnKind(frame.requests[0].value))
    kind = _select_kind(frame, text, probabilities)
    probability, frame = probabilities[kind], replace(frame, kind=kind)
    is_thanks = frame.intents == (Intent.THANKS,) and bool(frame.unexplained_words)
    if _has_known_content(replace(frame, intents=()) if is_thanks else frame):
        return frame
    courtesy_probability = (
        probabilities[TurnKind.ACKNOWLEDGEMENT] + probabilities[TurnKind.CLOSING] * is_thanks
    )
    if courtesy_probability >= _MIN_REMARK_PROBABILITY:  # "thanks, that's super helpful"
        return SemanticFrame((Intent.BACKCHANNEL,), kind=kind)
    is_complaint = kind is TurnKind.COMPLAINT and probability >= _MIN_REMARK_PROBABILITY
    is_off_topic = probability >= _MIN_OFF_TOPIC_PROBABILITY or bool(PET_PATTERN.search(text))
    is_off_topic &= kind is TurnKind.NONE and is_interrogative(text)
    if not (is_complaint or is_off_topic):
        return frame
    mentions = filter(None, (frame.origin, frame.destination, frame.place))
    words = frame.unexplained_words or tuple(mention.text for mention in mentions)
    return SemanticFrame(kind=kind, is_off_topic=is_off_topic, unexplained_words=words)


def _select_kind(
    frame: SemanticFrame, text: str, probabilities: Mapping[TurnKind, float]
) -> TurnKind:
    """Return the most probable kind that is consistent with `frame`, which has no requests.

    "When is the last bus" is `DEPARTURES` without a request, since it may vary the current trip.
    """
    kind = next(
        kind for kind in probabilities if kind is TurnKind.DEPARTURES or not kind.answer_kind
    )
    if kind is TurnKind.REQUEST and frame == SemanticFrame() and _TRUNCATED_END.search(text):
        return TurnKind.NONE
    if kind is TurnKind.DEPARTURES and frame.destination:
        return TurnKind.REQUEST
    has_subject = frame.route or frame.origin or frame.place or frame.unexplained_words
    if kind is TurnKind.DEPARTURES and frame.mentions_next_bus and not has_subject:
        return TurnKind.COMMAND  # the classifier reads "the next one" as a route number
    return kind


def _has_known_content(frame: SemanticFrame) -> bool:
    """Return whether `frame` has anything other than unexplained words and unknown names."""
    mentions = (frame.origin, frame.destination, frame.place)
    remainder = replace(frame, origin=None, destination=None, place=None, unexplained_words=())
    blank_frames = (SemanticFrame(intents, kind=frame.kind) for intents in ((), (Intent.INFORM,)))
    return any(mention and mention.matches for mention in mentions) or remainder not in blank_frames
