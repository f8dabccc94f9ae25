"""A disk cache in the data directory for data derived from a feed. It is safe to delete."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from voicebot.transit.array_file import FILE_SUFFIX, UnreadableFileError, load_archive, save_archive

Value = TypeVar("Value")

_MAX_ENTRIES_PER_KIND = 8


class Cache:
    def __init__(self, data_dir: Path) -> None:
        self._directory = data_dir / "indexes"

    def get_or_compute(
        self,
        kind: str,
        key: str,
        compute: Callable[[], Value],
        load: Callable[[Path], Value],
        save: Callable[[Value, Path], None],
        code_hash: str | None = None,
    ) -> Value:
        """Return the cached value for `key`, or compute and save it if it is missing or corrupt.

        `code_hash` identifies the code behind `compute`. The default covers `transit` and `text`.
        """
        full_key = (code_hash or _hash_package_source()) + key
        digest = hashlib.sha256(full_key.encode(errors="replace")).hexdigest()
        path = self._directory / f"{digest[:32]}-{kind}{FILE_SUFFIX}"
        with suppress(UnreadableFileError):
            return load(path)
        value = compute()
        # The directory may be read-only or full, or another process may be evicting entries.
        with suppress(OSError):
            save(value, path)
            self._evict_old_entries(kind)
        return value

    def get_or_compute_json(self, kind: str, key: str, compute: Callable[[], Any]) -> Any:
        return self.get_or_compute(
            kind,
            key,
            compute,
            lambda path: load_archive(path)[0],
            lambda value, path: save_archive(path, value),
        )

    def _evict_old_entries(self, kind: str) -> None:
        files = self._directory.glob(f"[!.]*-{kind}{FILE_SUFFIX}")
        oldest_first = sorted(files, key=lambda file: file.stat().st_mtime_ns)
        for path in oldest_first[:-_MAX_ENTRIES_PER_KIND]:
            path.unlink(missing_ok=True)


@cache
def _hash_package_source() -> str:
    """Return a hash of the code that builds cached data, so that a code change invalidates it."""
    packages = (Path(__file__).parents[1] / name for name in ("transit", "text"))
    files = sorted(path for package in packages for path in package.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
