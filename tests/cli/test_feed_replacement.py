"""Tests that `feed add` and `feed remove` delete no feed or user places without confirmation."""

import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.transit.small_feed import STOPS, build_feed_files, write_feed
from voicebot.cli.app import app
from voicebot.common.errors import InputError

FEED = build_feed_files("1 A 8:00 C 8:20")
NEWER_FEED = build_feed_files("1 A 9:00 B 9:10 C 9:20")
OTHER_AGENCY = {"agency.txt": "agency_name,agency_timezone\nFerry Co,America/New_York\n"}
# The same agency name and stop ids, in another city.
OTHER_STOPS = {"stops.txt": "stop_id,stop_name,stop_lat,stop_lon\nA,Pier,50,8\nC,Dock,50.1,8\n"}
USER_PLACES = "name,stops\nHome,A\n"
FEED_PLACES = {"places.csv": "name,stops\nMarket,A\n"}
RELEASE_0_1_0 = Path(__file__).parents[1] / "transit" / "release_0_1_0"


@pytest.fixture
def run_command(tmp_path):
    def invoke_command(*arguments, stdin=None):
        arguments = [*map(str, arguments), "--data-dir", str(tmp_path / "data")]
        return CliRunner().invoke(app, arguments, input=stdin, catch_exceptions=False).stdout

    return invoke_command


@pytest.fixture
def add_feed(run_command, tmp_path):
    def write_and_add_feed(files, *options, places=None):
        if places:
            (path := tmp_path / "mine.csv").write_text(places)
            options += ("--places", path)
        source = write_feed(tmp_path / "feed.zip", files)
        return json.loads(
            run_command("feed", "add", source, "--name", "tree-lines", "--json", *options)
        )

    return write_and_add_feed


@pytest.fixture
def get_departure(run_command):
    def plan_departure(origin):
        output = run_command("plan", origin, "stop:C", "--at", "2027-03-02T07:00", "--json")
        return json.loads(output)["itinerary"]["legs"][0]["depart"][11:16]

    return plan_departure


@pytest.fixture
def stored_places(tmp_path):
    return tmp_path / "data" / "feeds" / "tree-lines.places.csv"


@pytest.mark.parametrize("origin", ["option", "edit", "release 0.1.0"])
def test_feed_update_with_places_csv_keeps_user_places(
    add_feed, get_departure, stored_places, tmp_path, origin
):
    if origin == "option":
        add_feed(FEED | FEED_PLACES, places=USER_PLACES)
    elif origin == "edit":
        add_feed(FEED | FEED_PLACES)
        stored_places.write_text(USER_PLACES)
    else:
        shutil.copytree(RELEASE_0_1_0, tmp_path / "data")
    for _ in range(2):
        report = add_feed(NEWER_FEED | FEED_PLACES)
        assert stored_places.read_text() == USER_PLACES
        assert report["kept_places"] == str(stored_places)
    assert get_departure("Home") == "09:00"


def test_feed_update_replaces_places_from_feed(add_feed, get_departure):
    add_feed(FEED | FEED_PLACES)
    report = add_feed(NEWER_FEED | {"places.csv": "name,stops\nMarket,B\n"})
    assert get_departure("Market") == "09:10"
    assert Path(report["places_backup"]).read_text() == FEED_PLACES["places.csv"]
    add_feed(NEWER_FEED)
    assert get_departure("Market") == "09:10"


def test_places_option_backs_up_previous_places(add_feed, get_departure):
    add_feed(FEED, places=USER_PLACES)
    report = add_feed(FEED, places="name,stops\nWork,A\n")
    assert get_departure("Work") == "08:00"
    assert Path(report["places_backup"]).read_text() == USER_PLACES


@pytest.mark.parametrize("difference", [OTHER_AGENCY, OTHER_STOPS], ids=["agency", "stops"])
def test_different_feed_under_same_name_requires_force(add_feed, get_departure, difference):
    add_feed(FEED)
    other_feed = build_feed_files("1 A 10:00 C 10:20") | difference
    with pytest.raises(InputError, match=r"(?s)tree-lines\.safetensors.*--force.*--name"):
        add_feed(other_feed)
    assert get_departure("stop:A") == "08:00"
    add_feed(other_feed, "--force")
    assert get_departure("stop:A") == "10:00"


def test_forced_replacement_keeps_user_places_only_for_same_stops(
    add_feed, get_departure, stored_places
):
    add_feed(FEED, places=USER_PLACES)
    add_feed(NEWER_FEED | OTHER_AGENCY, "--force")
    assert get_departure("Home") == "09:00"
    report = add_feed(FEED | OTHER_STOPS, "--force")
    assert not stored_places.exists()
    assert Path(report["places_backup"]).read_text() == USER_PLACES


def test_update_with_renamed_stops_needs_no_force(add_feed, get_departure):
    add_feed(FEED, places=USER_PLACES)
    add_feed(NEWER_FEED | {"stops.txt": STOPS.replace(",40.", " Road,40.")})
    assert get_departure("Home") == "09:00"


def test_feed_add_replaces_damaged_feed_without_force(add_feed, get_departure, stored_places):
    add_feed(FEED, places=USER_PLACES)
    stored_places.with_name("tree-lines.safetensors").write_text("damaged")
    add_feed(NEWER_FEED | FEED_PLACES)
    assert get_departure("Home") == "09:00"


def test_remove_requires_confirmation_only_for_user_places(
    add_feed, run_command, get_departure, stored_places
):
    add_feed(FEED, places=USER_PLACES)
    with pytest.raises(InputError, match=r"(?s)tree-lines\.places\.csv.*--yes"):
        run_command("feed", "remove", "tree-lines", stdin="y\n")
    assert get_departure("Home") == "08:00"
    run_command("feed", "remove", "tree-lines", "--yes")
    assert not list(stored_places.parent.iterdir())
    add_feed(FEED | FEED_PLACES)
    run_command("feed", "remove", "tree-lines")
    assert not list(stored_places.parent.iterdir())


def test_feed_add_rejects_misnamed_column_but_opens_stored_places(
    add_feed, get_departure, stored_places, caplog
):
    places = "name,stop_id,latitude,longitude\nHome,C,40,-80\n"
    message = 'has a column "stop_id" but no column "stops"'
    with pytest.raises(InputError, match=message):
        add_feed(FEED, places=places)
    add_feed(FEED)
    stored_places.write_text(places)  # as release 0.2.0 stored it
    assert get_departure("Home") == "08:00"
    assert message in caplog.text
    with pytest.raises(InputError, match=message):
        add_feed(NEWER_FEED)
