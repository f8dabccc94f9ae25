"""Lookup of stops by the number on the pole."""

import re
from collections import defaultdict
from collections.abc import Sequence

from voicebot.text.tokenizer import tokenize_text
from voicebot.transit.places.names import format_display_name
from voicebot.transit.places.place import Place, Stop
from voicebot.transit.places.stop_names import extract_place_name

_CODE_REQUEST_PATTERN = re.compile(
    r"(?:the )?(?:bus )?stop (?:(?:number|no|id|i d|code) )*((?:[a-z]{1,2} )?\d[\d ]*(?: [a-z])?)"
)


def extract_stop_code(text: str) -> str | None:
    """Return the code in a `text` such as "stop number 26 25", or None for any other text."""
    match = _CODE_REQUEST_PATTERN.fullmatch(" ".join(word for word, _ in tokenize_text(text)))
    return match[1] if match else None


class StopCodeIndex:
    """Stops by stop_code. If no stop has one, each numeric stop_id serves as the code."""

    def __init__(self, stops: Sequence[Stop]) -> None:
        has_codes = any(stop.code for stop in stops)
        self._stops_by_id = {stop.id: stop for stop in stops}
        self._stops_by_code: dict[str, list[Stop]] = defaultdict(list)
        self._platform_ids: dict[str | None, list[str]] = defaultdict(list)
        for stop in stops:
            self._platform_ids[stop.parent_id].append(stop.id)
            if code := stop.code if has_codes or not stop.id.isdecimal() else stop.id:
                self._stops_by_code[_normalize_code(code)].append(stop)

    def find_places(self, code: str) -> list[Place]:
        """Return the stops with `code`, one place per name. A station includes its platforms."""
        ids_by_name: dict[str, list[str]] = defaultdict(list)
        for stop in self._stops_by_code.get(_normalize_code(code), ()):
            station = self._stops_by_id.get(stop.parent_id or "", stop)
            name = extract_place_name(format_display_name(station.name))
            ids_by_name[name] += [stop.id, *self._platform_ids.get(stop.id, ())]
        return [Place(name, tuple(dict.fromkeys(ids))) for name, ids in ids_by_name.items()]


def _normalize_code(code: str) -> str:
    """Return `code` in lower case, without separators and leading zeros."""
    return "".join(filter(str.isalnum, code)).lower().lstrip("0") or "0"
