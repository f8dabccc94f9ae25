"""Selection and opening of the active timetable, and the library of added feeds."""

import atexit
import logging
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from voicebot.common.atomic import write_atomically
from voicebot.common.errors import InputError, VoicebotError
from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.common.settings import TimetableSettings
from voicebot.common.tables import NearMissColumnError
from voicebot.common.text_files import read_text
from voicebot.transit.array_file import FILE_SUFFIX, UnreadableFileError
from voicebot.transit.cache import Cache
from voicebot.transit.feed_identity import (
    DEMO_FEED_NAME,
    derive_feed_name,
    shares_most_stops,
    validate_feed_name,
)
from voicebot.transit.gtfs.source import PLACES_FILENAME, FeedSource
from voicebot.transit.index_file import hash_importer, load_index, save_index
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.landmarks import MAX_PLACES_BYTES, check_places_header
from voicebot.transit.places.name_tables import NameTables, build_name_tables
from voicebot.transit.places.stored_places import StoredPlaces
from voicebot.transit.stop_services import summarize_feed
from voicebot.transit.stored_feed import StoredFeed
from voicebot.transit.stored_map import StoredMap, build_street_map
from voicebot.transit.timetable import Timetable

DEMO_DIRECTORY = ASSETS_DIRECTORY / "demo"


def open_timetable(settings: TimetableSettings, data_dir: Path) -> Timetable:
    """Open `settings.feed`, else the feed selected with `feed use`, else the demo feed."""
    library = FeedLibrary(data_dir)
    timetable = (
        _open_cached_feed(settings.feed, data_dir)
        if settings.feed
        else library.open_feed(library.get_selected_name())
    )
    name = library.get_active_name(settings)
    map_data = library.get_map(name).load_data() if name else None
    return replace(
        timetable,
        street_map=build_street_map(map_data, timetable.stops, settings, data_dir),
        places_file=settings.places or timetable.places_file,
        is_synthetic=timetable.content_hash == FeedSource(DEMO_DIRECTORY).content_hash,
    )


def open_gazetteer(timetable: Timetable, data_dir: Path, for_dialog: bool = True) -> Gazetteer:
    """Return the gazetteer of `timetable`, with cached name tables.

    `for_dialog` builds the fuzzy matcher immediately, so that no turn has to wait for it.
    """
    stops, places, street_map = timetable.stops, timetable.places_file, timetable.street_map
    places_text = places and read_text(places, MAX_PLACES_BYTES)
    ignore_near_misses = places is not None and _log_misspelled_column(places, data_dir)
    key = [timetable.content_hash, places_text, ignore_near_misses, *(stop.id for stop in stops)]
    key.append(street_map.data.id if street_map else None)

    def build_tables() -> NameTables:
        summary = summarize_feed(timetable)
        return build_name_tables(stops, places, ignore_near_misses, street_map, summary)

    tables = Cache(data_dir).get_or_compute_json("names", repr(key), build_tables)
    gazetteer = Gazetteer(stops, places, tables, street_map)
    if for_dialog:
        gazetteer.warm_up_matcher()
    return gazetteer


def _log_misspelled_column(places: Path, data_dir: Path) -> bool:
    """Log a misspelled column in a stored places file, and return whether there was one.

    It is not an error, because places files stored by earlier releases must still open.
    """
    if places.parent == FeedLibrary(data_dir).directory:
        try:
            check_places_header(places)
        except NearMissColumnError as error:
            logging.getLogger(__name__).warning("voicebot: %s", error)
            return True
    return False


def import_feed(
    source: FeedSource, report_progress: Callable[[str], object] = lambda step: None
) -> Timetable:
    from voicebot.transit.gtfs.reader import read_feed  # Polars is slow to import

    return replace(read_feed(source, report_progress), places_file=_extract_places_file(source))


def _open_cached_feed(path: Path, data_dir: Path) -> Timetable:
    source, cache = FeedSource(path), Cache(data_dir)
    fingerprint = source.compute_stat_fingerprint()
    content_hash = (
        cache.get_or_compute_json("identity", fingerprint, lambda: source.content_hash)
        if fingerprint
        else source.content_hash
    )
    timetable = cache.get_or_compute(
        "feed", content_hash, partial(import_feed, source), load_index, save_index, hash_importer()
    )
    return replace(timetable, places_file=timetable.places_file or _extract_places_file(source))


def _extract_places_file(source: FeedSource) -> Path | None:
    """Return the path of the feed's places file, extracted to a temporary file from a zip."""
    if PLACES_FILENAME not in source:
        return None
    if source.path.is_dir():
        return source.get_file_path(PLACES_FILENAME)
    directory = tempfile.mkdtemp(prefix="voicebot-")  # the data directory may be read-only
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    Path(directory, PLACES_FILENAME).write_bytes(source.read_file_text(PLACES_FILENAME).encode())
    return Path(directory, PLACES_FILENAME)


@dataclass(frozen=True)
class PlacesUpdateResult:
    """The effect of `FeedLibrary.add_feed` on the places file stored under the feed's name."""

    retained_path: Path | None = None  # the user's places, still in use
    backup_path: Path | None = None  # a copy of places that are no longer in use


class FeedLibrary:
    """The feeds added by name. Each is stored with a copy of its source."""

    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir
        self.directory = data_dir / "feeds"
        self._selection_path = self.directory / "chosen.txt"

    def list_feed_names(self) -> list[str]:
        return [
            DEMO_FEED_NAME,
            *sorted(path.stem for path in self.directory.glob(f"[!.]*{FILE_SUFFIX}")),
        ]

    def get_selected_name(self) -> str:
        if not self._selection_path.is_file():
            return DEMO_FEED_NAME
        return self._selection_path.read_text("utf-8", "replace").strip()

    def get_active_name(self, settings: TimetableSettings) -> str | None:
        """Return the name of the added feed that `open_timetable` opens, if it opens one."""
        name = self.get_selected_name()
        return (
            None if settings.feed or name == DEMO_FEED_NAME else self._require_existing_name(name)
        )

    def choose_feed_name(self, timetable: Timetable) -> str:
        """Return the default name: that of a stored version of `timetable`, if there is one.

        A stored version may be named after another of the feed's agencies.
        """
        names = [derive_feed_name(agency.name) for agency in timetable.agencies]
        stored_names = self.list_feed_names()
        versions = (
            name
            for name in names
            if name in stored_names and not self.has_conflicting_feed(name, timetable)
        )
        return next(versions, derive_feed_name(timetable.name))

    def select_feed(self, name: str) -> None:
        self.open_feed(name)
        with self._translate_write_errors():
            write_atomically(self._selection_path, name)

    def open_feed(self, name: str) -> Timetable:
        if name == DEMO_FEED_NAME:
            return _open_cached_feed(DEMO_DIRECTORY, self._data_dir)
        timetable = StoredFeed(self.directory, self._require_existing_name(name)).load_timetable()
        places = self.get_places(name).path
        return replace(timetable, places_file=places if places.exists() else None)

    def add_feed(
        self,
        name: str,
        timetable: Timetable,
        user_places: Path | None,
        source: FeedSource | None = None,
    ) -> PlacesUpdateResult:
        """Store `timetable` and its `source` under `name`, replacing any feed of that name.

        The previous feed's properties are kept if it has the same stops.
        The places file is the first that exists of: `user_places`, the user's stored file for the
        same stops, the feed's own file, and the file of the feed's previous version.
        """
        previous = self._load_previous_feed(validate_feed_name(name))
        stored_places = self.get_places(name)
        has_same_stops = previous is None or shares_most_stops(timetable, previous)
        can_reuse_places = stored_places.path.exists() and has_same_stops
        keeps_user_places = (
            can_reuse_places
            and not user_places
            and stored_places.is_user_provided(timetable.places_file)
        )
        places = stored_places.path if keeps_user_places else user_places or timetable.places_file
        places = places or (stored_places.path if can_reuse_places else None)
        if places == stored_places.path:
            check_places_header(stored_places.path)  # open_gazetteer would only warn
        open_gazetteer(replace(timetable, places_file=places), self._data_dir)  # validates places
        with self._translate_write_errors():
            stored_feed = StoredFeed(self.directory, name)
            stored_feed.save_timetable(timetable, source)
            if not has_same_stops:
                stored_feed.delete_properties()
            if timetable.street_map:
                self.get_map(name).save_data(timetable.street_map.data)
            if places == stored_places.path:
                return PlacesUpdateResult(retained_path=places if keeps_user_places else None)
            return PlacesUpdateResult(
                backup_path=stored_places.replace_file(places, not user_places)
            )

    def has_conflicting_feed(self, name: str, timetable: Timetable) -> bool:
        """Return whether `name` is taken by a feed of which `timetable` is not a version."""
        previous = self._load_previous_feed(name)
        agency_names = {agency.name.casefold() for agency in timetable.agencies}
        return previous is not None and not (
            previous.name.casefold() in agency_names and shares_most_stops(timetable, previous)
        )

    def remove_feed(self, name: str) -> None:
        self._require_existing_name(validate_feed_name(name))
        with self._translate_write_errors():
            if self.get_selected_name() == name:
                self._selection_path.unlink(missing_ok=True)
            StoredFeed(self.directory, name).delete_files()
            self.get_places(name).delete_files()

    def get_index_path(self, name: str) -> Path:
        return StoredFeed(self.directory, name).index_path

    def get_data_directory(self, name: str) -> Path:
        """Return the directory for files that belong to the feed, and are removed with it."""
        return StoredFeed(self.directory, name).data_directory

    def get_properties(self, name: str | None) -> dict[str, Any]:
        """Return the feed's JSON properties, which are empty if `name` is None."""
        return StoredFeed(self.directory, name).read_properties() if name else {}

    def update_properties(self, name: str, changes: Mapping[str, Any]) -> None:
        """Merge `changes` into the feed's owner-only properties file. None deletes a key."""
        with self._translate_write_errors():
            StoredFeed(self.directory, validate_feed_name(name)).update_properties(changes)

    def get_map(self, name: str) -> StoredMap:
        return StoredMap(self.get_data_directory(name))

    def get_places(self, name: str) -> StoredPlaces:
        return StoredPlaces(self.directory / f"{name}.{PLACES_FILENAME}")

    def _load_previous_feed(self, name: str) -> Timetable | None:
        """Return the feed stored under `name`, or None if it is missing or unreadable."""
        try:
            return load_index(self.get_index_path(name))
        except UnreadableFileError:
            return None

    def _require_existing_name(self, name: str) -> str:
        if name not in self.list_feed_names():
            raise InputError(
                f"No feed is called {name!r}. Choose one of {', '.join(self.list_feed_names())} "
                "with `voicebot feed use`."
            )
        return name

    @contextmanager
    def _translate_write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise VoicebotError(
                f"Cannot write to {self.directory}: {error.strerror}.\n"
                "Pass another --data-dir, or open the feed directly with --feed."
            ) from error
