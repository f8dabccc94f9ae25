"""Readers for text and TOML files, with encoding detection and size limits."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from voicebot.common.errors import InputError

MAX_BYTES = 100_000_000
_MAX_TOML_BYTES = 2_000_000
# Unrestricted, the detector misclassifies short Western files as Baltic or Chinese.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode_text(data: bytes, name: str) -> str:
    import charset_normalizer

    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0)
    # Valid UTF-8 takes precedence over any better-scoring encoding.
    match = max(
        matches, key=lambda candidate: "utf_8" in candidate.could_be_from_charset, default=None
    )
    if match is None:
        raise InputError(f"{name} is not a text file. Save it as UTF-8.")
    return str(match)


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)  # A pipe does not report its size.
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(data) > max_bytes:
        raise InputError(f"{path} is larger than {max_bytes / 1e6:g} MB. Split it, or trim it.")
    return decode_text(data, str(path))


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, _MAX_TOML_BYTES)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        remedy = "\nPut a path with backslashes in 'single quotes'." if "\\" in text else ""
        raise InputError(f"{path} is not valid TOML: {error}.{remedy}") from error


def flatten_sections(document: Mapping[str, Any]) -> dict[str, Any]:
    """Return `document` with dotted keys: {"audio": {"echo": x}} becomes {"audio.echo": x}."""
    flat: dict[str, Any] = {}
    for key, value in document.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{name}": item for name, item in value.items()}
        else:
            flat[key] = value
    return flat
