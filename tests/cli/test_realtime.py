"""`voicebot departures`, and real-time sources in the commands and the API."""

import json

import pytest
from typer.testing import CliRunner

from tests.support.realtime import build_message
from tests.transit.realtime.helpers import make_delay, make_time, make_timestamp, make_update
from tests.transit.small_feed import build_feed_files, write_feed
from voicebot import Voicebot
from voicebot.cli.app import app
from voicebot.common.errors import InputError
from voicebot.common.settings import load_settings
from voicebot.doctor.component_checks import ComponentChecks

NOW = "--now", "2027-03-02T07:55"


@pytest.fixture(scope="module")
def feed(tmp_path_factory):
    files = build_feed_files("1 A 08:00 C 08:20", "2 A 08:30 B 08:40")
    return write_feed(tmp_path_factory.mktemp("feed") / "feed.zip", files)


@pytest.fixture
def source(tmp_path):
    alert = {
        "informed_entity": [{"stop_id": "A"}],
        "header_text": {"translation": [{"text": "Stop moved"}]},
    }
    content = build_message(
        make_timestamp("07:55"), [make_update("t0", make_delay("A", 5))], [alert]
    )
    (path := tmp_path / "trips.pb").write_bytes(content)
    return path


@pytest.fixture
def run_command(tmp_path):
    def invoke_command(*arguments):
        arguments = [*map(str, arguments), "--data-dir", str(tmp_path / "data")]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return invoke_command


def test_departures_prints_json_lines(run_command, feed, source):
    result = run_command(
        "departures", "Alder", "--feed", feed, "--realtime", source, *NOW, "--count", 2, "--json"
    )
    first, second = map(json.loads, result.stdout.splitlines())
    assert first == {
        "route": "1",
        "headsign": None,
        "vehicle": "bus",
        "trip_id": "t0",
        "stop_id": "A",
        "stop": "Alder",
        "depart": "2027-03-02T08:05:00",
        "scheduled_depart": "2027-03-02T08:00:00",
        "realtime": True,
    }
    assert (second["trip_id"], second["realtime"]) == ("t1", False)


def test_departures_prints_predictions_and_alerts(run_command, feed, source):
    arguments = "departures", "stop:A", "--feed", feed, "--realtime", source, *NOW
    assert run_command(*arguments, "--route", "1", "--count", 1).stdout.splitlines()[2:] == [
        "  08:05  1  to Cedar (live, scheduled 08:00)",
        "Alert: Stop moved",
    ]
    with pytest.raises(InputError, match="Routes at Alder: 1, 2"):
        run_command(*arguments, "--route", "99")


@pytest.mark.parametrize(("now", "depart"), [("07:55", "08:05"), ("07:00", "08:00")])
def test_plan_uses_only_current_source(run_command, feed, source, now, depart):
    result = run_command(
        "plan",
        "Alder",
        "Cedar",
        "--feed",
        feed,
        "--realtime",
        source,
        "--now",
        f"2027-03-02T{now}",
        "--json",
    )
    assert depart in json.loads(result.stdout)["itinerary"]["legs"][0]["depart"]
    assert ("The schedule is used instead" in result.stderr) == (depart == "08:00")


def test_feed_add_stores_sources(run_command, feed, source):
    def uses_realtime(*options):
        result = run_command("departures", "Alder", *NOW, "--count", 1, "--json", *options)
        return json.loads(result.stdout)["realtime"]

    run_command("feed", "add", feed, "--realtime", source)
    run_command("feed", "add", feed)
    assert uses_realtime()
    assert not uses_realtime("--feed", feed)
    assert not uses_realtime("--realtime", "")
    run_command("feed", "add", feed, "--realtime", "")
    assert not uses_realtime()


def test_voicebot_uses_source(feed, source, tmp_path):
    settings = {"data_dir": tmp_path / "data"}
    with Voicebot(
        feed=feed, now=make_time("07:55"), realtime=source, settings=settings, policy="rules"
    ) as bot:
        turn = bot.send_text("from Alder to Cedar now")
    assert turn.itinerary.depart == make_time("08:05")


@pytest.mark.parametrize(
    ("time", "expected"), [("07:55", "1 of 1 trip"), ("09:00", "3,900 s in the past")]
)
def test_doctor_checks_source(feed, source, tmp_path, time, expected):
    overrides = {"data_dir": tmp_path, "timetable.feed": feed, "realtime.sources": source}
    checks = ComponentChecks(load_settings(overrides=overrides))
    checks.check_timetable(lambda _: make_time(time))
    assert expected in checks.check_realtime(lambda _: make_time(time)).detail
