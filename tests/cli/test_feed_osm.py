"""Tests of `feed add --osm`, from the extract to the planned trip."""

import bz2
import gzip
import json
import shutil
import subprocess
import sys
from pathlib import Path

import osmium
import pytest
from typer.testing import CliRunner

from tests.transit.small_feed import build_feed_files, write_feed
from tests.transit.streets.small_map import SmallMap, build_river_map, to_degrees
from voicebot.cli.app import app
from voicebot.common.errors import InputError
from voicebot.transit.streets import extract

STOP_POSITIONS = {"W": (0, 0), "E": (100, 0), "N": (0, 2900), "S": (100, -2900)}
VERSION_1_MAP = Path(__file__).parents[1] / "transit" / "streets" / "version_1"


def write_river_feed(directory, stop_ids="WENS"):
    """Write a feed whose routes meet across the river, with connections of 5 and 35 minutes."""
    stops = ["{0},Stop {0},{1},{2}".format(id, *to_degrees(STOP_POSITIONS[id])) for id in stop_ids]
    files = build_feed_files(
        *("1 N 8:00 W 8:10", "2 E 8:15 S 8:25", "2 E 8:45 S 8:55"),
        stops=["stop_id,stop_name,stop_lat,stop_lon", *stops],
    )
    return write_feed(directory / "feed.zip", files)


@pytest.fixture
def extract_path(tmp_path):
    small_map = build_river_map()
    small_map.add_node((-20, 2700), tourism="museum", name="Science Hall")
    small_map.add_node((120, -2700), addr__housenumber="12", addr__street="East Bank Road")
    return small_map.write_file(tmp_path / "map.osm")


@pytest.fixture
def run_command(tmp_path):
    def invoke_command(*arguments):
        arguments = [*map(str, arguments), "--data-dir", str(tmp_path / "data")]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return invoke_command


@pytest.fixture
def get_arrival(run_command):
    def plan_arrival():
        output = run_command("plan", "stop:N", "stop:S", "--at", "2027-03-02T07:50", "--json")
        return json.loads(output)["itinerary"]["legs"][-1]["arrive"][11:16]

    return plan_arrival


def test_feed_add_keeps_map_until_feed_is_removed(tmp_path, run_command, extract_path, get_arrival):
    report = run_command("feed", "add", write_river_feed(tmp_path), "--osm", extract_path)
    assert "It covers 4 stops" in report
    assert "© OpenStreetMap contributors" in report
    assert get_arrival() == "08:55"

    extract_path.unlink()
    shutil.rmtree(tmp_path / "data" / "indexes")
    newer_feed = write_river_feed(tmp_path, "SWNE")  # other stop indices
    assert json.loads(run_command("feed", "add", newer_feed, "--json"))["map"]["landmarks"] == 1
    assert get_arrival() == "08:55"

    run_command("feed", "remove", "tree-lines")
    assert "map" not in json.loads(run_command("feed", "add", newer_feed, "--json"))
    assert get_arrival() == "08:25"


def test_plan_walks_between_landmark_address_and_stops(tmp_path, run_command, extract_path):
    run_command("feed", "add", write_river_feed(tmp_path), "--osm", extract_path)
    places = "science hall", "12 East Bank Rd"
    output = run_command("plan", *places, "--at", "2027-03-02T07:50", "--json")
    legs = json.loads(output)["itinerary"]["legs"]
    assert (legs[0]["from_stop"], legs[-1]["to_stop"]) == ("Science Hall", "12 East Bank Road")
    walks_m = [leg["distance_m"] for leg in legs if leg["mode"] == "walk"]
    assert walks_m == pytest.approx([220, 900, 220], abs=1)


def test_open_timetable_imports_neither_osmium_nor_scipy(tmp_path, run_command, extract_path):
    run_command("feed", "add", write_river_feed(tmp_path), "--osm", extract_path)
    code = f"""
import pathlib, sys
from voicebot.common.settings import load_settings
from voicebot.transit.feeds import open_timetable
data_dir = pathlib.Path({str(tmp_path / "data")!r})
assert open_timetable(load_settings().timetable, data_dir).street_map
assert not {{"osmium", "scipy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])


def convert_extract(path, suffix):
    converted_path = path.with_suffix(suffix)
    if suffix == ".osm.pbf":
        with osmium.SimpleWriter(str(converted_path)) as writer:
            osmium.apply(str(path), writer)
    else:
        compress = bz2.compress if suffix == ".osm.bz2" else gzip.compress
        converted_path.write_bytes(compress(path.read_bytes()))
    return converted_path


@pytest.mark.parametrize("suffix", [".osm.pbf", ".osm.bz2", ".osm.gz"])
def test_feed_check_reads_each_format_and_rejects_it_truncated(
    tmp_path, run_command, extract_path, suffix
):
    path, feed = convert_extract(extract_path, suffix), write_river_feed(tmp_path)
    summary = json.loads(run_command("feed", "check", feed, "--osm", path, "--json"))["map"]
    assert [summary[key] for key in ("street_km", "addresses", "intersections")] == [12, 1, 2]
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match=r"Cannot read .* as OpenStreetMap data"):
        run_command("feed", "check", feed, "--osm", path)
    assert not (tmp_path / "data" / "feeds").exists()


def test_feed_add_changes_nothing_for_bad_extract(tmp_path, run_command, extract_path, monkeypatch):
    feed = write_river_feed(tmp_path)
    run_command("feed", "add", feed, "--osm", extract_path)
    distant_map, offset_map = SmallMap(), SmallMap()
    distant_map.add_street((50_000, 0), (51_000, 0))
    offset_map.add_street((1000, 0), (1500, 0))
    (tmp_path / "page.osm").write_text("<html>Not found</html>")
    (tmp_path / "empty.osm.pbf").touch()
    (tmp_path / "large.osm").write_text(" " * 10_001)
    monkeypatch.setattr(extract, "MAX_EXTRACT_BYTES", 10_000)

    def read_files():
        return {p: p.read_bytes() for p in (tmp_path / "data").rglob("*") if p.is_file()}

    files = read_files()
    for path, message in [
        (distant_map.write_file(tmp_path / "distant.osm"), "no street near any stop"),
        (offset_map.write_file(tmp_path / "offset.osm"), "no street near any stop"),
        (SmallMap().write_file(tmp_path / "blank.osm"), "no walkable streets"),
        (tmp_path / "page.osm", "Cannot read"),
        (tmp_path / "empty.osm.pbf", "Cannot read"),
        (tmp_path / "large.osm", "over the limit"),
        (tmp_path / "missing.osm", "is not a file"),
        (feed, "is not named as"),
    ]:
        with pytest.raises(InputError, match=message):
            run_command("feed", "add", feed, "--osm", path)
    assert read_files() == files


def test_plan_reads_version_1_map_and_reports_damaged_one(tmp_path, run_command, get_arrival):
    run_command("feed", "add", write_river_feed(tmp_path))
    feed_directory = tmp_path / "data" / "feeds" / "tree-lines.data"
    path = Path(shutil.copy(VERSION_1_MAP / "streets.safetensors", feed_directory))
    assert get_arrival() == "08:55"
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match=r"is damaged.*\n.*--osm"):
        get_arrival()
