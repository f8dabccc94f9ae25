"""Size-limited access to a feed's files at any depth of a zip file or directory."""

import hashlib
import math
import os
import shutil
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from voicebot.common.atomic import replace_atomically
from voicebot.common.errors import InputError
from voicebot.common.tables import Row, parse_table
from voicebot.common.text_files import decode_text

PLACES_FILENAME = "places.csv"
MAX_STOP_TIMES_BYTES = 3_000_000_000
MAX_TABLE_BYTES = 300_000_000
_MAX_COMPRESSION_RATIO = 100
_MAX_DIRECTORIES = 2000  # search limit, so that a home directory is rejected quickly
_REQUIRED_FILES = ("agency.txt", "stops.txt", "routes.txt", "trips.txt", "stop_times.txt")
_OPTIONAL_FILES = (
    "calendar.txt",
    "calendar_dates.txt",
    "frequencies.txt",
    "transfers.txt",
    PLACES_FILENAME,
)
# A fault in one of these files makes only its own data unknown.
_INFORMATIONAL_FILES = (
    *("feed_info.txt", "translations.txt", "directions.txt", "route_directions.txt"),
    *("fare_attributes.txt", "fare_rules.txt", "fare_products.txt", "fare_leg_rules.txt"),
    *("fare_leg_join_rules.txt", "fare_transfer_rules.txt", "rider_categories.txt"),
    *("route_networks.txt", "stop_areas.txt"),
)
_KNOWN_FILES = frozenset(_REQUIRED_FILES + _OPTIONAL_FILES + _INFORMATIONAL_FILES)
# The rest of GTFS. `save_zip` keeps these for later versions of the importer.
_UNREAD_FILES = (
    *("areas.txt", "attributions.txt", "booking_rules.txt", "fare_media.txt", "levels.txt"),
    *("location_group_stops.txt", "location_groups.txt", "locations.geojson", "networks.txt"),
    *("pathways.txt", "shapes.txt", "timeframes.txt"),
)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)
# zipfile decompresses other methods in full, with no size limit.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_MIN_FILE_AGE_S = 3  # some file systems have a timestamp resolution of 2 s


class FeedSource:
    def __init__(self, path: Path, is_trusted: bool = False) -> None:
        """`is_trusted` lifts the limit on the compression ratio, for a zip from `save_zip`."""
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"There is no feed at {path}. Pass a GTFS zip file or directory.")
        self.path = path
        self.empty_files: list[str] = []  # among the files read so far
        sizes = _list_directory(path) if path.is_dir() else _list_zip(path)
        self._members = _find_feed(sizes)
        max_size = max(path.stat().st_size * _MAX_COMPRESSION_RATIO, 20_000_000)
        remaining_size = max_size if path.is_file() and not is_trusted else math.inf
        self._unreadable_files: set[str] = set()
        for name in sorted(self._members, key=lambda name: name in _INFORMATIONAL_FILES):
            size = sizes[self._members[name]]
            limit = MAX_STOP_TIMES_BYTES if name == "stop_times.txt" else MAX_TABLE_BYTES
            if name in _INFORMATIONAL_FILES and (
                size > min(limit, remaining_size)
                or (path.is_dir() and not os.access(self.get_file_path(name), os.R_OK))
            ):
                self._unreadable_files.add(name)
                del self._members[name]
            elif size > limit:
                raise InputError(
                    f"{name} unpacks to more than {limit / 1e6:g} MB. Use a smaller region's feed."
                )
            else:
                remaining_size -= size
        if remaining_size < 0:
            raise InputError(
                f"{path.name} unpacks to over {_MAX_COMPRESSION_RATIO} times its size. "
                "If you trust it, unpack it and pass the directory."
            )

    def __contains__(self, name: str) -> bool:
        return name in self._members or name in self._unreadable_files

    @cached_property
    def content_hash(self) -> str:
        digest = hashlib.sha256()
        for path in self._list_files():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:32]

    def compute_stat_fingerprint(self) -> str | None:
        """Return a change fingerprint from file metadata, or None for recently modified files."""
        stats = [path.stat() for path in self._list_files()]
        if any(abs(time.time() - stat.st_mtime) < _MIN_FILE_AGE_S for stat in stats):
            return None
        attributes = [
            (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats
        ]
        return f"{self.path.absolute()} {attributes}"

    def get_file_path(self, name: str) -> Path:
        """Return the path of the GTFS file `name` in a directory feed."""
        return self.path / self._members[name]

    def read_file_text(self, name: str) -> str:
        if name in self._unreadable_files:
            raise InputError(f"{name} is over the size limit, or is not readable.")
        if self.path.is_dir():
            return decode_text(self.get_file_path(name).read_bytes(), name)
        return decode_text(self._extract_member(name), name)

    def read_rows(
        self, name: str, required: Sequence[str], optional: Sequence[str] = ()
    ) -> Iterator[Row]:
        """Return an iterator over the rows of `name`, empty if the file is missing or blank."""
        text = self.read_table_text(name)
        return parse_table(text, name, required, optional) if text else iter(())

    def read_table_text(self, name: str) -> str:
        """Return the text of `name`, empty if the file is missing or blank."""
        if name in self:
            if (text := self.read_file_text(name)).strip("\ufeff\0 \t\r\n"):
                return text
            self.empty_files.append(name)
        return ""

    def save_zip(self, path: Path) -> None:
        """Save a copy of the zip file, or a zip of the directory's GTFS files, atomically."""
        with replace_atomically(path) as temporary_path:
            if self.path.is_file():
                shutil.copyfile(self.path, temporary_path)
                return
            with zipfile.ZipFile(
                temporary_path, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive:
                for name in self._members:
                    archive.write(self.get_file_path(name), name)
                for name in _UNREAD_FILES:
                    file = self.get_file_path("stop_times.txt").with_name(name)
                    if file.is_file() and os.access(file, os.R_OK):
                        archive.write(file, name)
                for name in self._unreadable_files:
                    archive.writestr(name, "unreadable")  # absent fare rules mean a flat fare

    def _list_files(self) -> list[Path]:
        return list(map(self.get_file_path, self._members)) if self.path.is_dir() else [self.path]

    def _extract_member(self, name: str) -> bytes:
        try:
            with zipfile.ZipFile(self.path) as archive:
                member = archive.getinfo(self._members[name])
                if member.compress_type not in _BOUNDED_METHODS or member.flag_bits & 1:
                    raise InputError(
                        f"{name} is encrypted, or uses an unsupported compression method. "
                        "If you trust the feed, unpack it and pass the directory."
                    )
                with archive.open(member) as file:
                    # Limit the read to the validated size, since the header may understate it.
                    return file.read(member.file_size + 1)
        except _ZIP_ERRORS as error:
            raise InputError(f"Cannot unpack {name}: {error}. Download the feed again.") from error


def _list_directory(directory: Path) -> dict[str, int]:
    files = (
        Path(parent, name)
        for parent, _, names in islice(os.walk(directory), _MAX_DIRECTORIES)
        for name in names
        if name.lower() in _KNOWN_FILES
    )
    return {
        file.relative_to(directory).as_posix(): file.stat().st_size
        for file in files
        if file.is_file()
    }


def _list_zip(path: Path) -> dict[str, int]:
    try:
        with zipfile.ZipFile(path) as archive:
            return {member.filename: member.file_size for member in archive.infolist()}
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except _ZIP_ERRORS as error:
        raise InputError(
            f"{path.name} is not a zip file, or is truncated. Pass a GTFS zip file or directory."
        ) from error


def _find_feed(members: Iterable[str]) -> dict[str, str]:
    """Return the member path of each of the feed's files, by GTFS file name."""
    files_by_directory: dict[PurePosixPath, dict[str, str]] = {}
    for member in sorted(members):
        path = PurePosixPath(member.replace("\\", "/"))
        if path.name.lower() in _KNOWN_FILES:
            files_by_directory.setdefault(path.parent, {})[path.name.lower()] = member
    feeds = [
        directory for directory, files in files_by_directory.items() if "stop_times.txt" in files
    ]
    if PurePosixPath() in feeds:
        feeds = [PurePosixPath()]
    if len(feeds) > 1:
        raise InputError(f"Found feeds in {str(feeds[0])!r} and {str(feeds[1])!r}. Pass only one.")
    files = (
        files_by_directory[feeds[0]]
        if feeds
        else max(files_by_directory.values(), key=len, default={})
    )
    missing = [name for name in _REQUIRED_FILES if name not in files]
    if not files.keys() & {"calendar.txt", "calendar_dates.txt"}:
        missing.append("calendar.txt")
    if missing:
        raise InputError(f"The feed has no {', '.join(missing)}. Pass a complete GTFS feed.")
    return files
