"""Storage of the real-time snapshots that a recorded call used.

A snapshot is stored as its GTFS-Realtime messages, from which replay rebuilds it.
"""

import gzip
import hashlib
import json
import re
import zlib
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from voicebot.common.errors import InputError, VoicebotError
from voicebot.common.private_files import Json, write_private_file
from voicebot.recording import format
from voicebot.transit.network import TransitNetwork

if TYPE_CHECKING:
    from voicebot.transit.realtime.message import RealtimeMessage
    from voicebot.transit.realtime.snapshot import Snapshot, SnapshotBuilder

MAX_STORED_BYTES = 100_000_000  # per call, after compression
_FILE_NAME_PATTERN = re.compile(r"[0-9a-f]{16}\.pb\.gz")


class SnapshotWriter:
    """Writes each distinct message once. Past MAX_STORED_BYTES, messages are omitted."""

    def __init__(self, call_directory: Path) -> None:
        self._directory = call_directory / format.REALTIME_DIRECTORY
        self._size_by_name: dict[str, int] = {}

    def store_snapshot(self, snapshot: "Snapshot") -> Json:
        """Write the snapshot's new messages, and return the entry that refers to them."""
        messages = [
            {"file": self._store_content(message.content), "timestamp": message.timestamp}
            for message in snapshot.messages
        ]
        return {"messages": messages, "has_all_sources": snapshot.has_all_sources}

    def _store_content(self, content: bytes) -> str | None:
        name = f"{hashlib.sha256(content).hexdigest()[:16]}.pb.gz"
        if name not in self._size_by_name:
            if sum(self._size_by_name.values()) >= MAX_STORED_BYTES:
                return None
            compressed = gzip.compress(content, compresslevel=1, mtime=0)
            write_private_file(self._directory / name, compressed)
            self._size_by_name[name] = len(compressed)
        return name


class SnapshotReader:
    def __init__(self, call_directory: Path, schedule: TransitNetwork) -> None:
        self._directory, self._schedule = call_directory / format.REALTIME_DIRECTORY, schedule
        self._get_snapshot = lru_cache(maxsize=2)(self._build_snapshot)

    def load_snapshot(self, entry: Json | None) -> "Snapshot | None":
        """Return the snapshot for a result of `store_snapshot`, or None if there is no entry."""
        if entry is None:
            return None
        try:
            return self._get_snapshot(json.dumps([entry["messages"], entry["has_all_sources"]]))
        except (OSError, EOFError, zlib.error, KeyError, TypeError, VoicebotError) as error:
            raise InputError(f"{self._directory} is damaged or incomplete. Restore it.") from error

    @cached_property
    def _builder(self) -> "SnapshotBuilder":
        from voicebot.transit.realtime.snapshot import SnapshotBuilder

        return SnapshotBuilder(self._schedule)

    def _build_snapshot(self, key: str) -> "Snapshot":
        items, has_all_sources = json.loads(key)
        messages = [self._read_message(item) for item in items if item["file"]]
        return self._builder.build_snapshot(messages, has_all_sources)

    def _read_message(self, item: Json) -> "RealtimeMessage":
        from voicebot.transit.realtime.message import MAX_MESSAGE_BYTES, parse_message

        if not _FILE_NAME_PATTERN.fullmatch(item["file"]):
            raise KeyError("file")
        with gzip.open(self._directory / item["file"]) as file:
            return parse_message(file.read(MAX_MESSAGE_BYTES), item["timestamp"])
