"""Resolution of each stop time's headsign, from stop_headsign, trip_headsign and translations."""

from dataclasses import replace
from itertools import compress

import numpy as np

from voicebot.transit.gtfs.informational import NULL_MARKERS
from voicebot.transit.gtfs.stop_times import StopTimes
from voicebot.transit.gtfs.translations import Translations
from voicebot.transit.gtfs.trips import TripTable


class HeadsignIndex:
    """The distinct headsigns, in English where translated. Index 0 is the empty headsign."""

    def __init__(self, translations: Translations) -> None:
        self._translations = translations
        self._indices = {"": 0}

    def add_stop_headsign(self, text: str) -> int:
        if text in NULL_MARKERS:
            return 0
        return self._add_text(self._translations.translate("stop_times", "stop_headsign", text))

    def complete_headsigns(
        self, times: StopTimes, trips: TripTable
    ) -> tuple[StopTimes, tuple[str, ...]]:
        """Return `times` with blank headsigns taken from the trip, and the indexed texts."""
        trip_headsigns = np.array(
            [
                self._add_text(
                    self._translations.translate("trips", "trip_headsign", text, trip_id)
                )
                for trip_id, text in zip(trips.ids, trips.headsigns, strict=True)
            ],
            np.int32,
        )
        headsign = np.where(times.headsign == 0, trip_headsigns[times.trip], times.headsign)
        trip_indices = {trip_id: index for index, trip_id in enumerate(trips.ids)}
        for trip_id, sequence, text in self._translations.iter_stop_headsigns():
            if (trip := trip_indices.get(trip_id)) is not None:
                rows = slice(*np.searchsorted(times.trip, [trip, trip + 1]))
                headsign[rows][times.sequence[rows] == sequence] = self._add_text(text)
        # Nobody boards at a trip's last stop, where signs show texts such as "Not in Service".
        last_rows = np.flatnonzero(np.roll(times.is_trip_start, -1))
        headsign[last_rows] = headsign[last_rows - 1]
        is_used = np.bincount(headsign, minlength=len(self._indices)) > 0
        is_used[0] = True
        new_indices = (np.cumsum(is_used) - 1).astype(np.int32)
        texts = tuple(compress(self._indices, is_used))
        return replace(times, headsign=new_indices[headsign]), texts

    def _add_text(self, text: str) -> int:
        return self._indices.setdefault(text, len(self._indices))
