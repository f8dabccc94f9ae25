"""The words that state a place's category, which distinguish a hospital from a park."""

from voicebot.transit.places.names import DIRECTIONS, STREET_TYPES, NameKey

# A place of these categories is often far from the station or town that it is named after.
INSTITUTION_WORDS = frozenset({
    "academy", "airport", "aquarium", "arena", "beach", "campus", "casino", "cemetery", "clinic",
    "college", "hospital", "hotel", "institute", "library", "medical", "museum", "school",
    "stadium", "university", "zoo",
})  # fmt: skip
CATEGORY_WORDS = INSTITUTION_WORDS | {
    "bay", "bridge", "center", "church", "common", "field", "garden", "gardens", "hall", "harbor",
    "heights", "hill", "house", "island", "mall", "market", "monument", "park", "pier", "plaza",
    "square", "theater", "village",
}  # fmt: skip
_GENERIC_WORDS = CATEGORY_WORDS | DIRECTIONS | STREET_TYPES | {
    "city", "community", "end", "high", "medical", "public", "shopping", "town",
}  # fmt: skip


def is_generic_name(key: NameKey) -> bool:
    """Return whether `key` has no proper word, like "park" or "city hall"."""
    return _GENERIC_WORDS.issuperset(key)


def is_category_suffix(key: NameKey) -> bool:
    """Return whether `key` is one word that ends many names, like "park" in "Fenway Park"."""
    return len(key) == 1 and (key[0] in CATEGORY_WORDS or key[0] in STREET_TYPES)
