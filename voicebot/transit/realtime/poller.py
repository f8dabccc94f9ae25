"""Background polling of real-time sources, which publishes immutable snapshots."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from voicebot.common.settings import RealtimeSettings
from voicebot.transit.network import RealtimeStatus, TransitNetwork
from voicebot.transit.realtime.message import RealtimeError, RealtimeMessage, parse_message
from voicebot.transit.realtime.snapshot import Snapshot, SnapshotBuilder
from voicebot.transit.realtime.sources import Source, create_source
from voicebot.transit.timetable_index import to_timestamp

_MAX_TOLERATED_FAILURES = 1  # consecutive ones, during which the previous message stays in use


@dataclass
class _SourceState:
    source: Source
    message: RealtimeMessage | None = None
    error: str = "it has not responded yet"
    failure_count: int = 0
    first_read_event: threading.Event = field(default_factory=threading.Event)


class RealtimePoller:
    """Each source has its own daemon thread, so one that hangs delays neither others nor exit."""

    def __init__(
        self,
        schedule: TransitNetwork,
        locations: Sequence[str],
        settings: RealtimeSettings,
        clock: Callable[[], datetime],
    ) -> None:
        """`locations` are paths or URLs. `clock` gives the time by which their age is judged."""
        self._settings, self._clock, self._zone = settings, clock, schedule.timetable.zone
        self._builder = SnapshotBuilder(schedule)
        self._snapshot = self._builder.fallback
        self._states = [
            _SourceState(create_source(location, settings.headers, settings.timeout_s))
            for location in locations
        ]
        self._applied_inputs: list[RealtimeMessage] = []
        self._build_error = ""
        self._publish_lock, self._close_event = threading.Lock(), threading.Event()

    def start(self) -> None:
        for state in self._states:
            threading.Thread(
                target=self._run_loop, args=[state], name="realtime", daemon=True
            ).start()

    def close(self) -> None:
        self._close_event.set()

    def wait_until_loaded(self, timeout_s: float) -> None:
        """Wait up to `timeout_s` for the first read of each source, then apply what has arrived."""
        deadline_s = time.monotonic() + timeout_s
        for state in self._states:
            state.first_read_event.wait(deadline_s - time.monotonic())
        self._publish_snapshot()

    def poll_sources(self) -> None:
        """Read and apply all sources once on this thread, instead of calling `start`."""
        for state in self._states:
            self._read_source(state)
        self._publish_snapshot()

    def get_snapshot(self, now: datetime) -> Snapshot:
        """Return the latest snapshot, or the schedule if that is stale. This never blocks."""
        snapshot = self._snapshot
        is_current = any(self._is_current(message, now) for message in snapshot.messages)
        return snapshot if is_current else self._builder.fallback

    def list_problems(self) -> list[str]:
        """Return a sentence for each unusable source. It names no URL, path or header."""
        now, problems = self._clock(), []
        for number, state in enumerate(self._states, 1):
            cause, message = state.error, state.message
            if message and not self._is_current(message, now):
                age_s = to_timestamp(now, self._zone) - message.timestamp
                cause = (
                    f"its timestamp is {abs(age_s):,} s in the {'past' if age_s > 0 else 'future'}"
                )
                cause += f", and realtime.max_age_s is {self._settings.max_age_s}"
            if cause:
                problems.append(f"Real-time source {number} is unavailable: {cause}.")
        snapshot = self.get_snapshot(now)
        if not problems and snapshot.network.realtime_status is not RealtimeStatus.LIVE:
            problems.append(self._build_error or "No real-time trip update matches the timetable.")
        return problems

    def _is_current(self, message: RealtimeMessage, now: datetime) -> bool:
        return abs(to_timestamp(now, self._zone) - message.timestamp) <= self._settings.max_age_s

    def _run_loop(self, state: _SourceState) -> None:
        while not self._close_event.is_set():
            self._read_source(state)
            self._publish_snapshot()
            self._close_event.wait(self._settings.poll_interval_s)

    def _read_source(self, state: _SourceState) -> None:
        try:
            content = state.source.read_content()
            # An unchanged message keeps its time of receipt, so it expires with no timestamp too.
            if not state.message or state.message.content != content:
                state.message = parse_message(content, to_timestamp(self._clock(), self._zone))
            state.error, state.failure_count = "", 0
        except Exception as error:  # The thread must survive, and must not print a URL.
            state.error = str(error) if isinstance(error, RealtimeError) else type(error).__name__
            state.failure_count += 1
            if state.failure_count > _MAX_TOLERATED_FAILURES:
                state.message = None
        state.first_read_event.set()

    def _publish_snapshot(self) -> None:
        with self._publish_lock:
            now, candidates = self._clock(), [state.message for state in self._states]
            messages = [item for item in candidates if item and self._is_current(item, now)]
            if messages == self._applied_inputs or self._close_event.is_set():
                return
            self._applied_inputs, self._build_error = messages, ""
            try:
                self._snapshot = self._builder.build_snapshot(
                    messages, len(messages) == len(candidates)
                )
            except Exception as error:
                self._snapshot = self._builder.fallback
                self._build_error = f"The real-time data cannot be applied: {error!r}."
