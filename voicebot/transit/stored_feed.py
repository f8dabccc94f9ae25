"""The files of an added feed: its index, its source and its properties."""

import logging
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from voicebot.common.errors import InputError
from voicebot.common.private_files import read_document, write_document
from voicebot.transit.array_file import FILE_SUFFIX, UnreadableFileError
from voicebot.transit.gtfs.source import FeedSource
from voicebot.transit.index_file import (
    VersionMismatchError,
    hash_importer,
    load_index_with_importer,
    save_index,
)
from voicebot.transit.timetable import Timetable

PROPERTIES_VERSION = 1


@dataclass(frozen=True)
class StoredFeed:
    directory: Path  # of the feed library
    name: str

    @property
    def index_path(self) -> Path:
        return self.directory / f"{self.name}{FILE_SUFFIX}"

    @property
    def data_directory(self) -> Path:
        """Return the directory of the source, the properties and any data that they name."""
        return self.directory / f"{self.name}.data"

    @property
    def _source_path(self) -> Path:
        return self.data_directory / "source.zip"

    @property
    def _properties_path(self) -> Path:
        return self.data_directory / "properties.json"

    def load_timetable(self) -> Timetable:
        """Return the timetable, imported again from the source if the index is outdated."""
        source_identity = self._get_source_identity()
        try:
            timetable, importer = load_index_with_importer(self.index_path)
        except UnreadableFileError as error:
            with suppress(InputError):
                return self._import_source(source_identity, None)
            is_version_mismatch = isinstance(error, VersionMismatchError)
            cause = "is from another version of voicebot" if is_version_mismatch else "is damaged"
            raise InputError(
                f"{self.index_path} {cause}.\n"
                f"Add the feed again with `voicebot feed add SOURCE --name {self.name}`."
            ) from error
        # A release that writes version 1 keeps no source, so any source is of another import.
        if timetable.has_legacy_format or source_identity is None or importer == hash_importer():
            return timetable
        try:
            return self._import_source(source_identity, timetable.content_hash)
        except InputError as error:
            logging.getLogger(__name__).warning(
                "voicebot: using the previous import of the feed %r. %s", self.name, error
            )
            return timetable

    def save_timetable(self, timetable: Timetable, source: FeedSource | None) -> None:
        with self._lock_library():
            if source:
                source.save_zip(self._source_path)
            else:
                self._source_path.unlink(missing_ok=True)
            save_index(timetable, self.index_path)

    def read_properties(self) -> dict[str, Any]:
        if not self._properties_path.exists():
            return {}
        properties = read_document(self._properties_path, PROPERTIES_VERSION)
        del properties["version"]
        return properties

    def update_properties(self, changes: Mapping[str, Any]) -> None:
        with self._lock_library():
            properties = {**self.read_properties(), **changes}
            content = {key: value for key, value in properties.items() if value is not None}
            write_document(self._properties_path, PROPERTIES_VERSION, content)

    def delete_properties(self) -> None:
        """Delete the properties and the data that they name, but not the source."""
        with self._lock_library():
            for path in self.data_directory.glob("[!.]*"):
                if path != self._source_path:
                    delete: Callable[[Path], None] = shutil.rmtree if path.is_dir() else Path.unlink
                    delete(path)

    def delete_files(self) -> None:
        with self._lock_library():
            self.index_path.unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.rmtree(self.data_directory)

    def _import_source(self, source_identity: object, content_hash: str | None) -> Timetable:
        from voicebot.transit.gtfs.reader import read_feed  # Polars is slow to import

        timetable = read_feed(FeedSource(self._source_path, is_trusted=True))
        # The zip of a directory has another hash, and recordings name the original one.
        timetable = replace(timetable, content_hash=content_hash or timetable.content_hash)
        with suppress(OSError), self._lock_library():  # the directory may be read-only
            # Another process may have replaced or removed the feed during the import.
            if self._get_source_identity() == source_identity:
                save_index(timetable, self.index_path)
        return timetable

    def _get_source_identity(self) -> tuple[int, int] | None:
        try:
            stat = self._source_path.stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_mtime_ns

    @contextmanager
    def _lock_library(self) -> Iterator[None]:
        """Exclude other writers. Readers need no lock, since files are replaced atomically."""
        from filelock import FileLock

        with FileLock(self.directory.with_suffix(".lock")):
            yield
