"""The immutable real-time state that enters a turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from voicebot.transit.network import RealtimeStatus, TransitNetwork
from voicebot.transit.realtime.alert_reader import read_alerts
from voicebot.transit.realtime.message import RealtimeMessage
from voicebot.transit.realtime.overlay import apply_changes
from voicebot.transit.realtime.run_index import RunIndex
from voicebot.transit.realtime.trip_updates import read_trip_updates


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`network` is a pure function of the schedule, `messages` and `has_all_sources`."""

    network: TransitNetwork
    messages: tuple[RealtimeMessage, ...] = ()
    has_all_sources: bool = False  # every source gave a current message
    update_count: int = 0  # the trip updates in `messages`
    matched_count: int = 0


class SnapshotBuilder:
    """One thread at a time may call `build_snapshot`."""

    def __init__(self, schedule: TransitNetwork) -> None:
        self._schedule = schedule
        self.fallback = Snapshot(
            replace(schedule, realtime_status=RealtimeStatus.UNAVAILABLE, schedule=schedule)
        )

    def build_snapshot(
        self, messages: Sequence[RealtimeMessage], has_all_sources: bool = True
    ) -> Snapshot:
        """Return the schedule with `messages` applied, whatever their age.

        The status is LIVE if a trip update matches. Where there is none, as at night, it is LIVE
        if every source answered, with either no entities or an alert that matches.
        """
        if not messages:
            return self.fallback
        schedule = self._schedule
        changes, alerts = read_trip_updates(messages, self._runs), read_alerts(messages, self._runs)
        timetable = apply_changes(schedule.timetable, changes)
        is_unchanged = timetable is schedule.timetable
        planner = schedule.planner if is_unchanged else schedule.planner.with_timetable(timetable)
        is_live = changes.matched_count > 0
        if not changes.update_count:
            is_empty = not any(message.feed.entity for message in messages)
            is_live = has_all_sources and (is_empty or bool(alerts))
        status = RealtimeStatus.LIVE if is_live else RealtimeStatus.UNAVAILABLE
        network = replace(
            self.fallback.network,
            timetable=timetable,
            planner=planner,
            realtime_status=status,
            alerts=alerts,
        )
        network.warm_up()
        return Snapshot(
            network, tuple(messages), has_all_sources, changes.update_count, changes.matched_count
        )

    @cached_property
    def _runs(self) -> RunIndex:
        return RunIndex(self._schedule.departures.index)
