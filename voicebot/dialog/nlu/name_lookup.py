"""The interface through which the generic NLU rules query a domain's proper names."""

from typing import Protocol


class NameLookup(Protocol):
    def is_name_prefix(self, text: str) -> bool:
        """Return whether `text` is a name, or the start of one."""

    def is_street_name(self, text: str) -> bool:
        """Return whether `text` names only a street, so that a house number may precede it."""

    def is_street_type(self, word: str) -> bool:
        """Return whether `word` is a suffix such as "avenue"."""
