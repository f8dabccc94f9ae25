"""An implementation of `NameLookup` on the gazetteer's name index."""

from dataclasses import dataclass

from voicebot.transit.places.name_index import NameIndex
from voicebot.transit.places.names import STREET_TYPES, build_name_key, canonicalize_word


@dataclass(frozen=True)
class PlaceNameLookup:
    index: NameIndex

    def is_name_prefix(self, text: str) -> bool:
        key = build_name_key(text)
        return bool(self.index.find_exact_matches(key) or self.index.find_by_prefix(key))

    def is_street_name(self, text: str) -> bool:
        key = build_name_key(text)
        return bool(self.index.find_by_street(key)) and not self.index.find_by_name(key)

    def is_street_type(self, word: str) -> bool:
        return canonicalize_word(word) in STREET_TYPES
