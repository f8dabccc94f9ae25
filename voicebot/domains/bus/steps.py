"""State tracking for the delivery of a reply: the steps of a long trip, and the speech rate."""

import re
from dataclasses import replace

from voicebot.dialog.frame import Intent
from voicebot.dialog.state import ForcedAction
from voicebot.domains.bus.frame import BusIntent
from voicebot.domains.bus.state import BusState, PromptPrefix

# Multiples of the configured rate. Each request moves by one entry.
SPEECH_RATES = (0.7, 0.82, 1.0, 1.2)
RATE_INTENTS = frozenset({BusIntent.SLOWER, BusIntent.FASTER})

_ACCEPTING_INTENTS = {Intent.YES, Intent.BACKCHANNEL}
_EXPLICIT_YES = re.compile(r"\b(?:yes|yeah|yep|sure|please)\b", re.IGNORECASE)
_STEP_ANSWER_INTENTS = {*_ACCEPTING_INTENTS, Intent.NO, Intent.THANKS}


def update_speech_rate(dialog: BusState, intents: frozenset[str]) -> BusState:
    change = (BusIntent.FASTER in intents) - (BusIntent.SLOWER in intents)
    index = SPEECH_RATES.index(dialog.speech_rate) + change
    is_changed = change and 0 <= index < len(SPEECH_RATES)
    return replace(dialog, speech_rate=SPEECH_RATES[index]) if is_changed else dialog


def apply_step_request(dialog: BusState, intents: frozenset[str], text: str) -> BusState | None:
    """Return the state after a turn that requests or declines the next step, or else None."""
    offer = dialog.offer
    if not offer or dialog.updated_slots or dialog.prompt_prefix:
        return None
    if BusIntent.NEXT_STEP in intents and not intents & {Intent.NO, Intent.REPEAT}:
        if offer.has_next_step:
            return replace(dialog, forced_action=ForcedAction.CONTINUE)
        if dialog.is_answered:
            return replace(dialog, prompt_prefix=PromptPrefix.NO_MORE_STEPS)
    is_offered = dialog.prompt.offers_step and offer.has_next_step and dialog.is_answered
    answers = intents - {BusIntent.NEXT_STEP}
    if not (is_offered and answers and answers <= _STEP_ANSWER_INTENTS):
        return None
    # "Yes, thanks" accepts the step, and "okay, thanks" declines it.
    if answers <= _ACCEPTING_INTENTS or (Intent.NO not in answers and _EXPLICIT_YES.search(text)):
        return replace(dialog, forced_action=ForcedAction.CONTINUE)
    return dialog  # The policy asks "Anything else?".


def is_step_offer_open(dialog: BusState) -> bool:
    """Return whether the last turn left the offer of the next step unanswered."""
    has_next_step = dialog.offer is not None and dialog.offer.has_next_step
    return has_next_step and dialog.prompt.offers_step and dialog.prompt_prefix is not None
