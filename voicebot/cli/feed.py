"""`voicebot feed`: add, check, list and select timetables."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from voicebot.cli.confirmation import Force, Yes, confirm_deletion, refuse_overwrite
from voicebot.cli.feed_report import build_feed_summary, format_list_entry, print_feed_report
from voicebot.cli.options import CommonOptions, add_common_options, parse_local_time
from voicebot.cli.printing import print_json
from voicebot.common.errors import InputError

if TYPE_CHECKING:
    from voicebot.common.settings import Settings
    from voicebot.transit.gtfs.source import FeedSource
    from voicebot.transit.streets.map_data import MapData
    from voicebot.transit.timetable import Timetable

app = Typer(help="Add, check, list and select timetables.", no_args_is_help=True)

_SOURCE_HELP = "A GTFS zip, directory or URL."
FeedName = Annotated[str, Argument(help="As `voicebot feed list` shows it.")]
PlacesFile = Annotated[Path | None, Option(metavar="FILE", help="Your own place names, as CSV.")]
OsmFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="An OpenStreetMap extract, for streets, landmarks and addresses."),
]


@app.command("add")
@add_common_options("now")
def add_feed(
    options: CommonOptions,
    source: Annotated[str, Argument(help=_SOURCE_HELP)],
    name: Annotated[str | None, Option(help="The feed's name. Default: from its agency.")] = None,
    places: PlacesFile = None,
    osm: OsmFile = None,
    realtime: Annotated[
        list[str] | None,
        Option(metavar="FILE|URL", help='A GTFS-Realtime source to store. "" removes them all.'),
    ] = None,
    force: Force = False,
) -> None:
    """Import a timetable and select it."""
    from voicebot.transit.feed_identity import validate_feed_name
    from voicebot.transit.feeds import FeedLibrary

    settings = options.load_settings()
    library = FeedLibrary(settings.data_dir)
    name = name and validate_feed_name(name)
    with _import_source(source) as (timetable, feed_source):
        name = name or library.choose_feed_name(timetable)
        if is_conflicting := library.has_conflicting_feed(name, timetable):
            hint = "It holds a feed of another agency or other stops. Pass --name to keep both."
            refuse_overwrite(library.get_index_path(name), force, hint)
        stored_map = None if osm or is_conflicting else library.get_map(name).load_data()
        timetable = _attach_street_map(timetable, osm or stored_map, settings)
        summary = _summarize_feed(timetable, options.now)
        summary |= {"name": name, "replaced": name in library.list_feed_names()}
        outcome = library.add_feed(name, timetable, places, feed_source)
    if realtime:
        from voicebot.runtime.realtime import store_realtime_sources

        store_realtime_sources(library, name, realtime)
    library.select_feed(name)
    retained_path, backup_path = outcome.retained_path, outcome.backup_path
    summary["kept_places"] = retained_path and str(retained_path)
    summary["places_backup"] = backup_path and str(backup_path)
    print_feed_report(summary, options.json)
    if options.json:
        return
    print(f"{'Replaced' if summary['replaced'] else 'Added'} {name}. It is now in use.")
    if retained_path:
        unused_note = " The feed's own places.csv is not used." if timetable.places_file else ""
        print(f"Kept your places in {retained_path}.{unused_note}")
    if backup_path:
        print(f"Saved the previous places as {backup_path}.")


@app.command("check")
@add_common_options("feed", "now")
def check_feed(
    options: CommonOptions,
    source: Annotated[str | None, Argument(help=f"{_SOURCE_HELP} Default: the one in use.")] = None,
    places: PlacesFile = None,
    osm: OsmFile = None,
) -> None:
    """Report a timetable's contents and skipped rows, without adding it."""
    from voicebot.transit.feeds import open_timetable
    from voicebot.transit.places.name_tables import build_name_tables

    settings = options.load_settings()
    if source:
        with _import_source(source) as (timetable, _):
            pass
    else:
        timetable = open_timetable(settings.timetable, settings.data_dir)
    timetable = _attach_street_map(timetable, osm, settings)
    # Raises InputError if the places file does not match the stops.
    build_name_tables(timetable.stops, places or timetable.places_file)
    print_feed_report(_summarize_feed(timetable, options.now), options.json)


@app.command("list")
@add_common_options("now")
def list_feeds(options: CommonOptions) -> None:
    """List the added timetables. An asterisk marks the one in use."""
    from voicebot.transit.feeds import FeedLibrary

    library = FeedLibrary(options.load_settings().data_dir)
    for name in library.list_feed_names():
        entry: dict[str, Any] = {"name": name, "in_use": name == library.get_selected_name()}
        try:
            entry |= _summarize_feed(library.open_feed(name), options.now)
        except InputError as error:
            entry["error"] = str(error)
        if options.json:
            print_json(entry)
        else:
            marker = "*" if entry["in_use"] else " "
            print(f"{marker} {name}: {entry.get('error') or format_list_entry(entry)}")


@app.command("use")
@add_common_options()
def select_feed(options: CommonOptions, name: FeedName) -> None:
    """Select the timetable that the bot uses."""
    from voicebot.transit.feeds import FeedLibrary

    FeedLibrary(options.load_settings().data_dir).select_feed(name)
    _print_active_feed(name, options.json)


@app.command("remove")
@add_common_options()
def remove_feed(options: CommonOptions, name: FeedName, yes: Yes = False) -> None:
    """Delete an added timetable and its stored data. Your original files are kept."""
    from voicebot.transit.feeds import FeedLibrary

    library = FeedLibrary(options.load_settings().data_dir)
    if name in library.list_feed_names():
        stored_places = library.get_places(name)
        if stored_places.is_user_provided():
            confirm_deletion(f'the feed "{name}" and your places in {stored_places.path}', yes)
    library.remove_feed(name)
    _print_active_feed(library.get_selected_name(), options.json)


def resolve_feed_time(timetable: "Timetable", text: str | None) -> datetime:
    """Return the ISO time `text`, or else the current time, in the timetable's time zone."""
    return parse_local_time(text, timetable.zone) if text else timetable.get_local_time()


def warn_about_feed_errors(timetable: "Timetable") -> None:
    """Print a summary of skipped rows. A feed passed with --feed has no import step to do so."""
    if timetable.skipped_summary:
        error_kinds = "; ".join(timetable.skipped_summary)
        print(f"voicebot: the feed has {error_kinds}. See `voicebot feed check`.", file=sys.stderr)


@contextmanager
def _import_source(source: str) -> Iterator[tuple["Timetable", "FeedSource"]]:
    """Yield the timetable of the path or URL `source`. A download lasts until the block ends."""
    from voicebot.transit.feeds import import_feed
    from voicebot.transit.gtfs.source import FeedSource

    with tempfile.TemporaryDirectory() as temporary_directory:
        with _show_progress() as progress:
            if source.lower().startswith(("http://", "https://")):
                from voicebot.transit.download import download_feed

                download_feed(source, path := Path(temporary_directory, "The download"), progress)
            else:
                path = Path(source).expanduser() if source.startswith("~/") else Path(source)
            timetable = import_feed(feed_source := FeedSource(path), progress)
        yield timetable, feed_source


def _attach_street_map(
    timetable: "Timetable", source: "Path | MapData | None", settings: "Settings"
) -> "Timetable":
    """Return `timetable` with the map of `source`, an extract or a stored map, if there is one."""
    if source is None:
        return timetable
    from voicebot.transit.stored_map import build_street_map
    from voicebot.transit.streets.map_builder import import_extract

    stops = timetable.stops
    with _show_progress() as progress:
        data = import_extract(source, stops, progress) if isinstance(source, Path) else source
        progress("Measuring the walks between stops")
        street_map = build_street_map(data, stops, settings.timetable, settings.data_dir)
    return replace(timetable, street_map=street_map)


@contextmanager
def _show_progress() -> Iterator[Callable[[str], object]]:
    from rich.console import Console

    with Console(stderr=True).status("Opening the feed") as status:
        yield status.update


def _summarize_feed(timetable: "Timetable", now: str | None) -> dict[str, Any]:
    return build_feed_summary(timetable, resolve_feed_time(timetable, now).date())


def _print_active_feed(name: str, as_json: bool) -> None:
    if as_json:
        print_json({"name": name, "in_use": True})
    else:
        print(f"{name} is in use.")
