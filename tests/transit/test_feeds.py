import errno
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.transit.small_feed import SETTINGS, build_feed_files, format_legs, make_query, write_feed
from voicebot.common.errors import InputError, VoicebotError
from voicebot.transit import array_file, feeds, index_file
from voicebot.transit.feeds import FeedLibrary, open_gazetteer, open_timetable
from voicebot.transit.gtfs import source
from voicebot.transit.routing.planner import Planner

FEED = build_feed_files("1 A 8:00 B 8:10")
FEED_WITH_PLACES = FEED | {"places.csv": "name,stops\nHome,A\n"}
# The data directory written by release 0.1.0 for `feed add` of FEED_WITH_PLACES. Never regenerate.
RELEASE_0_1_0_DIRECTORY = Path(__file__).parent / "release_0_1_0"


def plan_trip_from_home(timetable, data_dir):
    (home,) = open_gazetteer(timetable, data_dir).find_places("home")
    return format_legs(
        Planner(timetable, SETTINGS).plan_trip(make_query(*home.place.stop_ids, "B", "07:00"))
    )


def open_feed_path(path, data_dir):
    return open_timetable(SETTINGS.model_copy(update={"feed": path}), data_dir)


def test_open_timetable_defaults_to_demo_and_reopens_without_polars(tmp_path):
    demo = open_timetable(SETTINGS, tmp_path)
    assert demo.is_synthetic and demo.places_file.name == "places.csv"
    script = (
        "import sys, pathlib; from tests.transit.small_feed import SETTINGS;"
        "from voicebot.transit.feeds import open_timetable;"
        "demo = open_timetable(SETTINGS, pathlib.Path(sys.argv[1]));"
        "print(demo.content_hash, 'polars' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert output.split() == [demo.content_hash, "False"]


def test_open_timetable_reimports_modified_feed(tmp_path):
    assert open_feed_path(write_feed(tmp_path / "feed", FEED), tmp_path).route_names == ("1",)
    edited = open_feed_path(
        write_feed(tmp_path / "feed", build_feed_files("2 A 8:00 B 8:10")), tmp_path
    )
    assert (edited.route_names, edited.is_synthetic) == (("2",), False)


def test_open_timetable_skips_hashing_until_feed_changes(tmp_path, monkeypatch):
    stops = write_feed(tmp_path / "feed", FEED) / "stops.txt"
    assert source.FeedSource(stops.parent).compute_stat_fingerprint() is None
    monkeypatch.setattr(source, "_MIN_FILE_AGE_S", 0)
    open_feed_path(stops.parent, tmp_path)
    reopened = source.FeedSource(stops.parent)
    monkeypatch.setattr(
        feeds,
        "FeedSource",
        lambda path: reopened if path == stops.parent else source.FeedSource(path),
    )
    open_feed_path(stops.parent, tmp_path)
    assert "content_hash" not in vars(reopened)
    original_stat = stops.stat()
    stops.write_bytes(stops.read_bytes().replace(b"Alder", b"Elder"))
    os.utime(stops, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))  # as `cp -p` would
    assert open_feed_path(stops.parent, tmp_path).stops[0].name == "Elder"


def test_open_gazetteer_invalidates_cache_when_places_change(tmp_path):
    for stop in "AB":
        feed = open_feed_path(write_feed(tmp_path / "feed", FEED), tmp_path)
        (places := tmp_path / "mine.csv").write_text(f"name,stops\nHome,{stop}\n")
        (home,) = open_gazetteer(replace(feed, places_file=places), tmp_path).find_places("home")
        assert home.place.stop_ids == (stop,)


def test_open_gazetteer_returns_same_results_from_cache(tmp_path):
    demo = open_timetable(SETTINGS, tmp_path)
    computed = open_gazetteer(demo, tmp_path)
    cached = open_gazetteer(demo, tmp_path)
    assert (cached.places, cached.get_spoken_forms()) == (
        computed.places,
        computed.get_spoken_forms(),
    )
    for text in (*computed.get_spoken_forms(), "squirl hil", "forbes in oakland"):
        assert (cached.find_places(text), cached.apply_pronunciations(text)) == (
            computed.find_places(text),
            computed.apply_pronunciations(text),
        )


@pytest.mark.parametrize(
    "corrupt",
    [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"Alder", b"Elder")],
)
def test_cache_rebuilds_corrupt_entries(tmp_path, corrupt):
    feed = write_feed(tmp_path / "feed.zip", FEED)
    open_gazetteer(open_feed_path(feed, tmp_path), tmp_path)
    original = {path: path.read_bytes() for path in (tmp_path / "indexes").iterdir()}
    for path, data in original.items():
        path.write_bytes(corrupt(data))
    assert open_gazetteer(open_feed_path(feed, tmp_path), tmp_path).places[0].name == "Alder"
    assert all(len(array_file.load_archive(path)[0]) for path in original)


def test_open_feed_detects_bit_flip(tmp_path):
    library = FeedLibrary(tmp_path)
    library.add_feed("trees", open_feed_path(write_feed(tmp_path / "feed", FEED), tmp_path), None)
    index_path = tmp_path / "feeds" / "trees.safetensors"
    original, (metadata, arrays) = index_path.read_bytes(), array_file.load_archive(index_path)
    for offset, byte in list(enumerate(original))[::5]:
        index_path.write_bytes(
            original[:offset] + bytes([byte ^ 1 << offset % 8]) + original[offset + 1 :]
        )
        try:
            library.open_feed("trees")
        except InputError as error:
            assert "is damaged.\nAdd the feed again" in str(error)
        else:  # the flipped bit was in the name of the checksum tensor
            loaded_metadata, loaded_arrays = array_file.load_archive(index_path)
            assert loaded_metadata == metadata
            assert all(
                loaded_arrays[name].tobytes() == array.tobytes() for name, array in arrays.items()
            )


def test_open_timetable_loads_release_0_1_0_feed_without_source(tmp_path):
    shutil.copytree(RELEASE_0_1_0_DIRECTORY, data_dir := tmp_path / "data")
    assert plan_trip_from_home(open_timetable(SETTINGS, data_dir), data_dir) == [
        "1 A 08:00 B 08:10"
    ]
    for path in (RELEASE_0_1_0_DIRECTORY / "feeds").iterdir():
        assert (data_dir / "feeds" / path.name).read_bytes() == path.read_bytes()


def test_cache_evicts_oldest_entries_only(tmp_path):
    (cache_directory := tmp_path / "indexes").mkdir()
    (unrelated_file := cache_directory / "notes-1.txt").touch()
    for route in range(10):
        files = build_feed_files(f"{route} A 8:00 B 8:10")
        open_feed_path(write_feed(tmp_path / "feed", files), tmp_path)
    assert len(list(cache_directory.glob("*-feed.*"))) == 8
    assert unrelated_file.exists()


def test_feeds_open_in_read_only_data_directory(tmp_path, monkeypatch):
    def open_read_only(path, *arguments, real_open=Path.open, **options):
        if data_dir in path.parents and "w" in options.get("mode", "".join(arguments[:1])):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))
        return real_open(path, *arguments, **options)

    shutil.copytree(RELEASE_0_1_0_DIRECTORY, data_dir := tmp_path / "data")
    monkeypatch.setattr(Path, "open", open_read_only)  # file permissions do not apply to root
    external_feed = open_feed_path(write_feed(tmp_path / "feed.zip", FEED_WITH_PLACES), data_dir)
    for timetable in external_feed, open_timetable(SETTINGS, data_dir):
        assert plan_trip_from_home(timetable, data_dir) == ["1 A 08:00 B 08:10"]
    with pytest.raises(VoicebotError, match=r"Cannot write to .*Read-only file system"):
        FeedLibrary(data_dir).add_feed("other", external_feed, None)


@pytest.mark.slow
def test_feed_library_supports_concurrent_imports(tmp_path):
    script = """
import pathlib, sys
import voicebot.transit.gtfs.reader
from voicebot.transit.feeds import FeedLibrary, open_gazetteer, open_timetable
from tests.transit.small_feed import SETTINGS
data_dir = pathlib.Path(sys.argv[1])
print(flush=True)
input()
for feed in sorted(data_dir.glob("*.zip")):
    timetable = open_timetable(SETTINGS.model_copy(update={"feed": feed}), data_dir)
    assert timetable.route_names == (feed.stem,)
    assert open_gazetteer(timetable, data_dir).find_places("home")
    FeedLibrary(data_dir).add_feed("trees", timetable, timetable.places_file)
    FeedLibrary(data_dir).select_feed("trees")
"""
    for route in range(10):
        write_feed(
            tmp_path / f"{route}.zip", FEED_WITH_PLACES | build_feed_files(f"{route} A 8:00 B 8:10")
        )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, **pipes) as first, subprocess.Popen(command, **pipes) as second:
        first.stdout.readline(), second.stdout.readline()  # both are ready
        for process in first, second:
            os.write(process.stdin.fileno(), b"\n")
        assert (first.wait(120), second.wait(120)) == (0, 0)
    assert plan_trip_from_home(open_timetable(SETTINGS, tmp_path), tmp_path) == [
        "9 A 08:00 B 08:10"
    ]
    assert not list(tmp_path.glob("*/.*"))


def test_open_timetable_tolerates_uncreatable_data_directory(tmp_path):
    (tmp_path / "file").touch()
    assert open_timetable(SETTINGS, tmp_path / "file" / "data").is_synthetic


def test_open_timetable_extracts_places_from_zip(tmp_path):
    feed = write_feed(tmp_path / "feed.zip", FEED_WITH_PLACES)
    assert open_feed_path(feed, tmp_path).places_file.read_text() == "name,stops\nHome,A\n"


def test_open_feed_rejects_other_format_version(tmp_path, monkeypatch):
    library = FeedLibrary(tmp_path)
    library.add_feed("trees", open_feed_path(write_feed(tmp_path / "feed", FEED), tmp_path), None)
    monkeypatch.setattr(index_file, "FORMAT_VERSION", index_file.FORMAT_VERSION + 1)
    with pytest.raises(InputError, match="another version"):
        library.open_feed("trees")
