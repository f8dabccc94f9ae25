"""`voicebot plan` and `voicebot feed`."""

import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from typer.testing import CliRunner

from tests.transit.small_feed import build_feed_files, write_feed
from voicebot.cli.app import app
from voicebot.common.errors import InputError
from voicebot.transit import download

FEED = build_feed_files("1 A 8:00 C 8:20")
AT = "--at", "2027-03-02T07:00"


@pytest.fixture
def run_command(tmp_path):
    def invoke_command(*arguments):
        arguments = [*map(str, arguments), "--data-dir", str(tmp_path / "data")]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return invoke_command


@pytest.fixture
def server_url(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def list_selected_feeds(run_command):
    lines = map(json.loads, run_command("feed", "list", "--json").stdout.splitlines())
    return [line["name"] for line in lines if line["in_use"]]


def test_plan_prints_itinerary_as_json(run_command, tmp_path):
    result = run_command(
        "plan", "alder", "stop:C", "--feed", write_feed(tmp_path / "f", FEED), *AT, "--json"
    )
    leg = {"mode": "ride", "route": "1", "trip_id": "t0", "from_stop": "Alder", "to_stop": "Cedar"}
    leg |= {"from_stop_id": "A", "to_stop_id": "C"}
    leg |= {"depart": "2027-03-02T08:00:00", "arrive": "2027-03-02T08:20:00"}
    leg |= {"headsign": None, "vehicle": "bus", "realtime": False, "stay_on_board": False}
    leg |= {"scheduled_depart": leg["depart"]}
    assert json.loads(result.stdout) == {"itinerary": {"legs": [leg]}}


def test_plan_marks_demo_times_as_synthetic(run_command):
    output = run_command("plan", "Oakland", "the airport", "--now", "2027-03-02T17:00").stdout
    assert "17:15-18:00  28X   Oakland to Airport" in output
    assert "made up" in output


def test_plan_reports_feed_expiry_date(run_command, tmp_path):
    feed_path = write_feed(tmp_path / "f", FEED)
    arguments = ("plan", "Alder", "Cedar", "--feed", feed_path, "--at", "2030-01-01")
    assert "expired on 2027-12-31" in run_command(*arguments).stdout
    assert json.loads(run_command(*arguments, "--json").stdout)["itinerary"] is None


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Squirl Hil", "Squirrel Hill"),
        ("Forbes", "Forbes Ave at Murray Ave"),
        ("stop:9", "stop_id"),
    ],
)
def test_plan_rejects_inexact_place_name(run_command, name, message):
    with pytest.raises(InputError, match=message):
        run_command("plan", name, "Downtown")


def test_plan_and_feed_check_report_skipped_rows(run_command, tmp_path):
    path = write_feed(tmp_path / "f", build_feed_files("1 A 8:00 C 8:20", "1 A 9:00 C 8:00"))
    assert "run backwards" in run_command("plan", "Alder", "Cedar", "--feed", path, *AT).stderr
    assert "run backwards: 1, such as 't1'" in run_command("feed", "check", path).stdout
    assert list_selected_feeds(run_command) == ["demo"]


def test_feed_commands_add_select_and_remove_feed(run_command, tmp_path):
    (places := tmp_path / "mine.csv").write_text("name,stops\nHome,A\n")
    run_command("feed", "add", path := write_feed(tmp_path / "gtfs.zip", FEED), "--places", places)
    path.unlink()
    places.unlink()
    assert list_selected_feeds(run_command) == ["tree-lines"]
    assert "08:00-08:20" in run_command("plan", "Home", "Cedar", *AT).stdout
    run_command("feed", "use", "demo")
    assert list_selected_feeds(run_command) == ["demo"]
    run_command("feed", "use", "tree-lines")
    run_command("feed", "remove", "tree-lines", "--yes")
    assert list_selected_feeds(run_command) == ["demo"]
    with pytest.raises(InputError, match="No feed is called"):
        run_command("feed", "use", "tree-lines")


def test_feed_add_keeps_previous_feed_on_failure(run_command, tmp_path):
    run_command("feed", "add", write_feed(tmp_path / "good", FEED))
    newer = write_feed(tmp_path / "newer", build_feed_files("1 A 9:00 C 9:20"))
    (places := tmp_path / "mine.csv").write_text("name,stops\nHome,Nowhere\n")
    broken = write_feed(tmp_path / "bad", FEED | {"stop_times.txt": "?"})
    for arguments in [broken], [newer, "--places", places], [newer, "--name", "../up"]:
        with pytest.raises(InputError):
            run_command("feed", "add", *arguments)
        assert "08:00-08:20" in run_command("plan", "Alder", "Cedar", *AT).stdout


def test_feed_add_downloads_url(run_command, tmp_path, server_url, monkeypatch):
    write_feed(tmp_path / "gtfs.zip", FEED)
    assert (
        json.loads(run_command("feed", "add", f"{server_url}/gtfs.zip", "--json").stdout)[
            "stop_times"
        ]
        == 2
    )
    with pytest.raises(InputError, match="answered 404") as error:
        run_command("feed", "add", f"{server_url}/gone.zip?key=secret")
    assert "secret" not in str(error.value)
    with pytest.raises(InputError, match="not a zip"):
        run_command("feed", "add", server_url)
    monkeypatch.setattr(download, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="download is over"):
        run_command("feed", "add", f"{server_url}/gtfs.zip")
    assert list_selected_feeds(run_command) == ["tree-lines"]
