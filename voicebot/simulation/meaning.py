"""Extraction of an utterance's semantics, for comparing hypotheses with the reference."""

from collections.abc import Hashable

from voicebot.dialog.frame import ExpectedSlot, Intent
from voicebot.domains.bus.nlu.parser import NluParser

_IGNORED_INTENTS = {Intent.INFORM, Intent.BACKCHANNEL, Intent.HELLO}
_CLOSING_INTENTS = {Intent.THANKS, Intent.GOODBYE}


def extract_semantics(text: str, expected_slot: ExpectedSlot, parser: NluParser) -> Hashable:
    """Return the slot values or intents of `text` as a hashable value, or None if it has none."""
    frame = parser.parse_utterance(text, expected_slot)
    mentions = (frame.origin, frame.destination, frame.place)
    places = frozenset(
        mention.matches[0].place for mention in mentions if mention and mention.matches
    )
    if places or frame.time or frame.route or frame.requests:
        return places, frame.time, frame.route, frame.requests
    intents = frozenset(frame.intents) - _IGNORED_INTENTS
    return "farewell" if intents & _CLOSING_INTENTS else intents or None
