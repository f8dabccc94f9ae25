"""`voicebot understand`: parse sentences into semantic frames, with JSON Lines in and out."""

import io
import json
import sys
from collections.abc import Iterator
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Any, BinaryIO

from voicebot.cli.feed import resolve_feed_time, warn_about_feed_errors
from voicebot.cli.options import CommonOptions, add_common_options
from voicebot.cli.printing import print_json
from voicebot.common.errors import InputError

if TYPE_CHECKING:
    from voicebot.dialog.frame import ExpectedSlot
    from voicebot.dialog.nlu.time_mention import TimeMention
    from voicebot.domains.bus.frame import PlaceMention, SemanticFrame
    from voicebot.transit.preferences import Preferences

MAX_REQUEST_CHARS = 10_000
_EXAMPLE_REQUEST = '{"asked": "origin", "text": "from Oakland"}'


@add_common_options("feed", "now")
def parse_sentences(options: CommonOptions) -> None:
    """Parse sentences, JSON Lines in and out.

    Each line of standard input is like {"asked": "origin", "text": "from Oakland"}.
    """
    from voicebot.domains.bus.nlu.parser import NluParser
    from voicebot.transit.feeds import open_gazetteer, open_timetable

    settings = options.load_settings()
    timetable = open_timetable(settings.timetable, settings.data_dir)
    fixed_time = resolve_feed_time(timetable, options.now) if options.now else None
    if settings.timetable.feed:
        warn_about_feed_errors(timetable)
    gazetteer = open_gazetteer(timetable, settings.data_dir)
    parser = NluParser(gazetteer, timetable.routes, str(timetable.zone))
    for text, expected_slot in _read_requests(sys.stdin.buffer):
        frame = parser.parse_utterance(text, expected_slot)
        now = fixed_time or timetable.get_local_time()
        print_json(_serialize_semantic_frame(frame, now, timetable.zone))


def _read_requests(stream: BinaryIO) -> Iterator[tuple[str, "ExpectedSlot"]]:
    # Invalid bytes are decoded as surrogates, so that the error can give their line number.
    lines = io.TextIOWrapper(stream, "utf-8", "surrogateescape")
    for line_number, line in enumerate(iter(lambda: lines.readline(MAX_REQUEST_CHARS + 1), ""), 1):
        if len(line.removesuffix("\n")) > MAX_REQUEST_CHARS:
            raise InputError(
                f"Line {line_number} is over {MAX_REQUEST_CHARS:,} characters. Shorten it."
            )
        if line := line.lstrip("\ufeff").strip():
            yield _parse_request(line, line_number)


def _parse_request(line: str, line_number: int) -> tuple[str, "ExpectedSlot"]:
    from voicebot.domains.bus.frame import EXPECTED_SLOTS

    try:
        request = json.loads(line.encode())
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"Line {line_number} is not JSON in UTF-8. Write {_EXAMPLE_REQUEST}."
        ) from error
    items = request.items() if isinstance(request, dict) else ()
    fields = {key.strip().lower(): value for key, value in items}
    text, expected_slot = fields.get("text"), fields.get("asked")
    if not isinstance(text, str):
        raise InputError(f'Line {line_number} has no "text" string. Write {_EXAMPLE_REQUEST}.')
    if isinstance(expected_slot, str):
        expected_slot = expected_slot.strip().lower() or None
    if expected_slot not in (*EXPECTED_SLOTS, None):
        raise InputError(
            f'Line {line_number}: "asked" must be {", ".join(EXPECTED_SLOTS)} or null.'
        )
    return text, expected_slot


def _serialize_semantic_frame(
    frame: "SemanticFrame", now: datetime, zone: tzinfo
) -> dict[str, Any]:
    return {
        "intents": list(frame.intents),
        "origin": _serialize_place_mention(frame.origin),
        "destination": _serialize_place_mention(frame.destination),
        "route": frame.route,
        "time": _serialize_time_mention(frame.time, now, zone) if frame.time else None,
        "place": _serialize_place_mention(frame.place),
        "denied": _serialize_place_mention(frame.denied),
        "choice": frame.choice_index,
        "corrects": frame.is_correction,
        "closing": frame.is_closing,
        "unexplained": list(frame.unexplained_words),
        "completeness": frame.completeness.value,
        "kind": frame.kind.value,
        "requests": [kind.value for kind in frame.requests],
        "vehicle": frame.vehicle.value if frame.vehicle else None,
        "via": _serialize_place_mention(frame.via),
        "toward": _serialize_place_mention(frame.toward),
        "direction": frame.direction,
        "preferences": _serialize_preferences(frame.preferences),
        "lifted_preferences": _serialize_preferences(frame.lifted_preferences),
    }


def _serialize_preferences(preferences: "Preferences") -> dict[str, Any]:
    """Return the preferences that are set."""
    fields = {
        "wheelchair": preferences.wheelchair,
        "bicycle": preferences.bicycle,
        "less_walking": preferences.less_walking,
        "fewer_transfers": preferences.fewer_transfers,
        "required_vehicles": sorted(preferences.required_vehicles),
        "only_vehicles": sorted(preferences.only_vehicles),
        "excluded_vehicles": sorted(preferences.excluded_vehicles),
        "only_routes": sorted(preferences.only_routes),
        "excluded_routes": sorted(preferences.excluded_routes),
    }
    return {key: value for key, value in fields.items() if value}


def _serialize_place_mention(mention: "PlaceMention | None") -> dict[str, Any] | None:
    if mention is None:
        return None
    best_match = mention.matches[0] if mention.matches else None
    return {
        "heard": mention.text,
        "place": best_match.place.name if best_match else None,
        "fit": round(best_match.match_score, 3) if best_match else 0.0,
    }


def _serialize_time_mention(mention: "TimeMention", now: datetime, zone: tzinfo) -> dict[str, Any]:
    from voicebot.dialog.nlu.time_resolution import resolve_time

    resolved_time = resolve_time(mention, now, zone)
    fields = mention.to_json() | {"resolved": resolved_time.isoformat(timespec="minutes")}
    if mention.in_minutes is not None:
        meridiem = "am" if resolved_time.hour < 12 else "pm"
        fields |= {
            "hour": resolved_time.hour % 12 or 12,
            "minute": resolved_time.minute,
            "half": meridiem,
        }
    return fields
