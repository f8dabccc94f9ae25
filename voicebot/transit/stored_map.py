"""The street map file in the data directory of an added feed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from voicebot.common.errors import InputError
from voicebot.common.settings import TimetableSettings
from voicebot.transit.array_file import FILE_SUFFIX, UnreadableFileError
from voicebot.transit.cache import Cache
from voicebot.transit.places.place import Stop
from voicebot.transit.routing.footpaths import LONG_WALK_FACTOR
from voicebot.transit.streets.map_data import MapData, load_record, save_record
from voicebot.transit.streets.street_map import StreetMap


@dataclass(frozen=True)
class StoredMap:
    feed_directory: Path

    @property
    def path(self) -> Path:
        return self.feed_directory / f"streets{FILE_SUFFIX}"

    def load_data(self) -> MapData | None:
        """Return the stored map, or None if the feed was added without one."""
        if not self.path.exists():
            return None
        try:
            return load_record(MapData, self.path)
        except UnreadableFileError as error:
            raise InputError(
                f"{self.path} is damaged, or from a later version of voicebot.\n"
                "Add the feed again with --osm FILE, or delete that file."
            ) from error

    def save_data(self, data: MapData) -> None:
        save_record(data, self.path)


def build_street_map(
    data: MapData | None, stops: Sequence[Stop], settings: TimetableSettings, data_dir: Path
) -> StreetMap | None:
    limit_m = LONG_WALK_FACTOR * settings.max_walk_m
    return StreetMap(data, stops, limit_m, Cache(data_dir)) if data else None
