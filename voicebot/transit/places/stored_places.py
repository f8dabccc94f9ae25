"""Storage of an added feed's places file, with its origin: the user or the feed."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from voicebot.common.atomic import write_atomically

_BACKUP_DIRECTORY = "replaced-places"


@dataclass(frozen=True)
class StoredPlaces:
    path: Path

    @property
    def _digest_path(self) -> Path:
        """Return the digest file's path. It marks places from the feed, after release 0.2.0."""
        return self.path.with_suffix(".sha256")

    def is_user_provided(self, feed_places: Path | None = None) -> bool:
        """Return whether the file exists and differs from `feed_places` and the recorded digest."""
        if not self.path.exists():
            return False
        digest = _compute_digest(self.path.read_bytes())
        if feed_places and digest == _compute_digest(feed_places.read_bytes()):
            return False
        return not self._digest_path.exists() or self._digest_path.read_bytes() != digest.encode()

    def replace_file(self, source: Path | None, is_from_feed: bool) -> Path | None:
        """Store a copy of `source`, or no places if it is None. Return the backup path, if any."""
        content = source.read_bytes() if source else None
        backup_path = None
        if self.path.exists() and (previous_content := self.path.read_bytes()) != content:
            name = f"{self.path.stem}.{_compute_digest(previous_content)[:12]}{self.path.suffix}"
            backup_path = self.path.parent / _BACKUP_DIRECTORY / name
            write_atomically(backup_path, previous_content)
        if content is None:
            self.delete_files()
            return backup_path
        write_atomically(self.path, content)
        if is_from_feed:
            write_atomically(self._digest_path, _compute_digest(content))
        else:
            self._digest_path.unlink(missing_ok=True)
        return backup_path

    def delete_files(self) -> None:
        self.path.unlink(missing_ok=True)
        self._digest_path.unlink(missing_ok=True)


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
