"""The preference options and the text output of `voicebot plan`."""

import pytest
from typer.testing import CliRunner

from tests.transit.small_feed import build_feed_files, write_feed
from voicebot.cli.app import app
from voicebot.common.errors import InputError

FEED = build_feed_files(
    *("1 A 8:00 B 8:10", "S B2 8:15 D 8:25", "2 A 8:00 C 8:30 D 8:50"),
    routes=["route_id,route_short_name,route_type", "1,1,3", "2,2,3", "S,S,1"],
    trips=[
        "route_id,service_id,trip_id,trip_headsign,wheelchair_accessible,bikes_allowed",
        *("1,daily,t0,Uptown,,", "S,daily,t1,,2,2", "2,daily,t2,,,"),
    ],
    stops=[
        "stop_id,stop_name,stop_lat,stop_lon,platform_code,stop_timezone",
        *("A,Alder,40,-80,,", "B,Birch,40.02,-80,,", "B2,Beech,40.02108,-80,2,"),
        *("C,Cedar,40.04,-80,,", "D,Dogwood,40.06,-80,,America/Chicago"),
    ],
)


@pytest.fixture(scope="module")
def run_plan(tmp_path_factory):
    directory = tmp_path_factory.mktemp("plan")
    arguments = ["plan", "Alder", "Dogwood", "--at", "2027-03-02T07:00"]
    arguments += ["--feed", str(write_feed(directory / "feed", FEED)), "--data-dir", str(directory)]

    def invoke_plan(options):
        result = CliRunner().invoke(app, [*arguments, *options.split()], catch_exceptions=False)
        return [line.strip() for line in result.stdout.splitlines() if line.startswith("  ")]

    return invoke_plan


def test_plan_prints_headsigns_platforms_and_local_times(run_plan):
    assert run_plan("") == [
        "08:00-08:10  1     Alder to Birch (toward Uptown)",
        "08:10-08:12  walk  Birch to Beech (about 156 m)",
        "08:15-07:25  S     Beech to Dogwood "
        "(toward Dogwood; platform 2; arrives in another time zone)",
    ]


@pytest.mark.parametrize(
    "options",
    [
        "--wheelchair",
        "--bicycle",
        "--fewer-changes",
        "--via Cedar",
        "--only bus",
        "--only 2",
        "--avoid train",
        "--avoid 1",
    ],
)
def test_plan_applies_preference_option(run_plan, options):
    assert [line.split()[1] for line in run_plan(options)] == ["2"]


def test_plan_unites_repeated_only_options(run_plan):
    assert run_plan("--only subway --only 1 --less-walking") == run_plan("")


def test_plan_reports_unknown_access(run_plan):
    assert "wheelchair access unknown" in run_plan("--wheelchair")[0]


def test_plan_rejects_unknown_route_or_vehicle(run_plan):
    with pytest.raises(InputError, match=r"--avoid 'zeppelin'(?s:.*)bus, subway"):
        run_plan("--avoid zeppelin")
