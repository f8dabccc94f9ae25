"""Printing of results to standard output, as text or JSON Lines, and of warnings to stderr."""

import json
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from voicebot.common.printable import replace_unprintable

if TYPE_CHECKING:
    from voicebot.dialog.turn import Turn
    from voicebot.session.events import Event


def print_json(fields: Mapping[str, object]) -> None:
    print(json.dumps(fields, allow_nan=False), flush=True)


def print_result(as_json: bool, text: str, /, **fields: object) -> None:
    if as_json:
        print_json(fields)
    else:
        print(_sanitize_lines(text), flush=True)


def print_warning(message: str) -> None:
    print(f"voicebot: {_sanitize_lines(message)}", file=sys.stderr, flush=True)


def print_turn(turn: "Turn", as_json: bool) -> None:
    if as_json:
        print_json(turn.to_json())
        return
    if observation := turn.situation:
        exchange = observation.exchange
        notes = [str(observation.sentiment.label), f"IQ {observation.iq}"]
        notes += ["barge-in"] if exchange.barge_in else []
        placeholder = "(silence)" if exchange.status == "no_input" else "(no words)"
        print(f"you: {replace_unprintable(exchange.text) or placeholder}  [{', '.join(notes)}]")
    print(f"bot: {replace_unprintable(turn.reply)}", flush=True)


def print_event(event: "Event", as_json: bool) -> None:
    from voicebot.session.events import PolicyUpdated, TurnCommitted, WarningEvent

    if isinstance(event, TurnCommitted) and as_json:
        delays = {stage: round(delay_ms, 1) for stage, delay_ms in event.delays_ms.items()}
        print_json(event.turn.to_json() | {"delays_ms": delays})
    elif isinstance(event, TurnCommitted):
        print_turn(event.turn, as_json)
    elif isinstance(event, PolicyUpdated) and as_json:
        print_json({"learned": event.to_json()})
    elif isinstance(event, PolicyUpdated):
        outcome = "adopted" if event.adopted else "refused"
        print(f"[update {event.calls} {outcome}; moving reward {event.reward:.1f}]", flush=True)
    elif isinstance(event, WarningEvent):
        print_warning(event.message)


def _sanitize_lines(text: str) -> str:
    return "\n".join(map(replace_unprintable, text.split("\n")))
