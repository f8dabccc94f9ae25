"""Real-time data for the commands that serve riders. Training, studies and evaluation have none.

The poller is imported only if a source is configured, because it loads protobuf.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from voicebot.common.settings import Settings
from voicebot.session.clock import Clock
from voicebot.transit.feeds import FeedLibrary
from voicebot.transit.network import TransitNetwork

if TYPE_CHECKING:
    from voicebot.runtime.bot import Bot
    from voicebot.transit.realtime.poller import RealtimePoller

_SOURCES_PROPERTY = "realtime"  # of an added feed
FIRST_READ_TIMEOUT_S = 3.0

WarningHandler = Callable[[str], object]


def find_realtime_sources(settings: Settings) -> list[str]:
    """Return `realtime.sources`, or else the sources stored with the selected feed."""
    sources = settings.realtime.sources
    if not (sources or settings.timetable.feed):
        library = FeedLibrary(settings.data_dir)
        sources = library.get_properties(library.get_selected_name()).get(_SOURCES_PROPERTY, [])
    return [source for source in dict.fromkeys(sources) if source]


def store_realtime_sources(library: FeedLibrary, name: str, sources: list[str]) -> None:
    """Replace the sources of the feed `name`. Files are stored by their absolute paths."""
    stored = [
        source if "://" in source else str(Path(os.path.expanduser(source)).absolute())  # noqa: PTH111
        for source in filter(None, sources)
    ]
    library.update_properties(name, {_SOURCES_PROPERTY: stored or None})


@contextmanager
def open_poller(
    settings: Settings,
    schedule: TransitNetwork,
    clock: Clock,
    timeout_s: float = FIRST_READ_TIMEOUT_S,
) -> Iterator["RealtimePoller | None"]:
    """Yield a running poller, or None with no source. `timeout_s` limits its first read."""
    if not (sources := find_realtime_sources(settings)):
        yield None
        return
    from voicebot.transit.realtime.poller import RealtimePoller

    with closing(RealtimePoller(schedule, sources, settings.realtime, clock)) as poller:
        poller.start()
        poller.wait_until_loaded(timeout_s)
        yield poller


@contextmanager
def attach_realtime(
    bot: "Bot", clock: Clock, warn: WarningHandler, timeout_s: float = FIRST_READ_TIMEOUT_S
) -> Iterator["Bot"]:
    """Yield `bot` with an agent whose turns receive snapshots. `warn` gets start-up problems."""
    with open_poller(bot.settings, bot.agent.domain.network, clock, timeout_s) as poller:
        if poller:
            _report_problems(poller, warn)
            bot = replace(bot, agent=replace(bot.agent, snapshot_source=poller.get_snapshot))
        yield bot


def read_network(
    settings: Settings, schedule: TransitNetwork, clock: Clock, warn: WarningHandler
) -> TransitNetwork:
    """Return `schedule` with the sources' current data, for a command that makes one query."""
    with open_poller(settings, schedule, clock) as poller:
        if poller is None:
            return schedule
        _report_problems(poller, warn)
        return poller.get_snapshot(clock()).network


def _report_problems(poller: "RealtimePoller", warn: WarningHandler) -> None:
    for problem in poller.list_problems():
        warn(f"{problem} The schedule is used instead.")
