"""Sanitization of untrusted text, from callers and feeds, for terminal output."""


def replace_unprintable(text: str) -> str:
    """Return `text` with unprintable characters as spaces, which disables escape sequences."""
    return "".join(character if character.isprintable() else " " for character in text)
