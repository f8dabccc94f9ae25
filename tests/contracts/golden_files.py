"""Comparison with the golden files. Edit those by hand, and only for an intended change."""

import json
from pathlib import Path

GOLDEN_DIRECTORY = Path(__file__).parent / "golden"


def assert_matches_golden(name, actual):
    expected = json.loads((GOLDEN_DIRECTORY / f"{name}.json").read_text("utf-8"))
    actual = json.loads(json.dumps(actual))
    assert actual == expected, f"{name}.json: expected {expected}, got {actual}"


def list_key_paths(*documents):
    """Return the sorted, dotted paths of all keys in `documents`. "[]" marks a list's items."""
    return sorted({path for document in documents for path in _iterate_key_paths(document, "")})


def _iterate_key_paths(value, prefix):
    if isinstance(value, dict):
        for key, item in value.items():
            path = f"{prefix}.{key}" if prefix else key
            yield path
            yield from _iterate_key_paths(item, path)
    elif isinstance(value, list):
        for item in value:
            yield from _iterate_key_paths(item, f"{prefix}[]")
