"""Tests of an added feed's source, upgrade and properties."""

import errno
import json
import shutil
from datetime import date
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.transit.small_feed import SETTINGS, build_feed_files, format_legs, make_query, write_feed
from voicebot.cli.app import app
from voicebot.common.errors import InputError
from voicebot.transit import stored_feed
from voicebot.transit.array_file import load_archive, save_archive
from voicebot.transit.feeds import FeedLibrary, open_timetable
from voicebot.transit.gtfs import reader
from voicebot.transit.index_file import load_index
from voicebot.transit.route import Vehicle
from voicebot.transit.routing.planner import Planner

FEED = build_feed_files(
    *("1 A 8:00 B 8:10", "2 B 8:20 C 8:30"),
    agency=[
        "agency_id,agency_name,agency_timezone",
        *("F,Ferry Co,America/New_York", "T,Tree Lines,America/New_York"),
    ],
    routes=["route_id,route_short_name,agency_id", "1,1,T", "2,2,T"],
    fare_attributes=["fare_id,price,currency_type,transfers", "a,2,USD,"],
)
# The data directory that the last code with index version 1 wrote for a feed like FEED, with a
# booked pickup at A and added service on 2028-12-25. Never regenerate.
VERSION_1_DIRECTORY = Path(__file__).parent / "version_1"


@pytest.fixture
def library(tmp_path):
    return FeedLibrary(tmp_path / "data")


@pytest.fixture
def run_command(library):
    def invoke_command(*arguments):
        arguments = ["feed", *map(str, arguments), "--data-dir", str(library.directory.parent)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return invoke_command


@pytest.fixture
def add_outdated_feed(library, run_command, tmp_path):
    def add_and_outdate_feed(source_name="feed.zip", **changes):
        """Add FEED, delete its source, and return its index, which names it "Outdated"."""
        run_command("add", source := write_feed(tmp_path / source_name, FEED))
        shutil.rmtree(source) if source.is_dir() else source.unlink()
        metadata, arrays = load_archive(path := library.get_index_path("tree-lines"))
        save_archive(path, metadata | {"name": "Outdated", "importer": "other"} | changes, arrays)
        return path

    return add_and_outdate_feed


@pytest.mark.parametrize("source_name", ["feed.zip", "directory"])
def test_open_feed_imports_source_once_after_upgrade(library, add_outdated_feed, source_name):
    path = add_outdated_feed(source_name)
    content_hash = load_index(path).content_hash
    timetable = library.open_feed("tree-lines")
    assert (timetable.name, timetable.content_hash) == ("Tree Lines", content_hash)
    assert timetable.fares.has_prices and load_index(path).name == "Tree Lines"
    inode = path.stat().st_ino
    library.open_feed("tree-lines")
    assert path.stat().st_ino == inode


def test_open_feed_rebuilds_unreadable_index(library, add_outdated_feed):
    path = add_outdated_feed(version=99)
    assert library.open_feed("tree-lines").name == "Tree Lines"
    path.write_text("damaged")
    assert library.open_feed("tree-lines").name == "Tree Lines"


def test_open_feed_uses_outdated_index_if_source_is_damaged(library, add_outdated_feed, caplog):
    add_outdated_feed()
    (library.get_data_directory("tree-lines") / "source.zip").write_text("damaged")
    assert library.open_feed("tree-lines").name == "Outdated"
    assert "using the previous import" in caplog.text


def test_open_feed_upgrades_in_memory_in_read_only_directory(
    library, add_outdated_feed, monkeypatch
):
    def raise_read_only_error(*arguments):
        raise OSError(errno.EROFS, "Read-only file system")

    path = add_outdated_feed()
    monkeypatch.setattr(stored_feed, "save_index", raise_read_only_error)
    assert (library.open_feed("tree-lines").name, load_index(path).name) == (
        "Tree Lines",
        "Outdated",
    )


def test_open_feed_keeps_feed_added_during_upgrade(
    library, add_outdated_feed, run_command, tmp_path, monkeypatch
):
    def read_then_add_feed(source):
        monkeypatch.undo()
        timetable = reader.read_feed(source)
        newer = write_feed(tmp_path / "newer.zip", build_feed_files("7 A 8:00 B 8:10"))
        run_command("add", newer, "--force")
        return timetable

    add_outdated_feed()
    monkeypatch.setattr(reader, "read_feed", read_then_add_feed)
    assert library.open_feed("tree-lines").route_names == ("1", "2")
    assert library.open_feed("tree-lines").route_names == ("7",)


def test_version_1_feed_opens_with_unknown_details(library, run_command):
    shutil.copytree(VERSION_1_DIRECTORY, library.directory.parent)
    timetable = open_timetable(SETTINGS, library.directory.parent)
    trip = Planner(timetable, SETTINGS).plan_trip(make_query("A", "C", "07:00"))
    assert format_legs(trip) == ["1 A 08:00 B 08:10", "2 B 08:20 C 08:30"]
    assert trip.legs[0].must_book and timetable.routes[0].vehicle == Vehicle.OTHER
    assert timetable.calendar.date_range[1] == date(2027, 12, 31)
    assert "Add it again" in run_command("list") and "Add it again" in run_command("check")


def test_feed_add_updates_feed_named_after_other_agency(library, run_command, tmp_path):
    shutil.copytree(VERSION_1_DIRECTORY, library.directory.parent)
    report = json.loads(run_command("add", write_feed(tmp_path / "feed.zip", FEED), "--json"))
    assert (report["name"], report["agency"], report["replaced"]) == (
        "ferry-co",
        "Tree Lines",
        True,
    )
    assert "Add it again" not in run_command("list")
    assert "Has: fares.\nLacks: headsigns, stop codes," in run_command("check")


def test_properties_are_private_and_last_while_stops_are_same(library, run_command, tmp_path):
    run_command("add", source := write_feed(tmp_path / "feed.zip", FEED))
    library.update_properties("tree-lines", {"first": [1], "second": 2})
    library.update_properties("tree-lines", {"second": None})
    path = library.get_data_directory("tree-lines") / "properties.json"
    assert path.stat().st_mode & 0o777 == 0o600
    run_command("add", source)
    assert library.get_properties(library.get_active_name(SETTINGS)) == {"first": [1]}
    assert library.get_active_name(SETTINGS.model_copy(update={"feed": source})) is None
    stops = "stop_id,stop_name\nA,Pier\nB,Dock\nC,Quay\n"
    run_command("add", write_feed(source, FEED | {"stops.txt": stops}), "--force")
    assert library.get_properties("tree-lines") == {}
    path.write_text('{"version": 99}')
    with pytest.raises(InputError, match="newer voicebot"):
        library.get_properties("tree-lines")
    run_command("remove", "tree-lines")
    assert not list(library.directory.iterdir())
