import logging
from contextlib import closing

import pytest

from tests.support.realtime import build_message, serve_realtime
from tests.transit.realtime.helpers import (
    build_schedule,
    list_times,
    make_delay,
    make_time,
    make_timestamp,
    make_update,
)
from voicebot.common.errors import InputError
from voicebot.common.settings import load_settings
from voicebot.transit.network import RealtimeStatus
from voicebot.transit.realtime import sources
from voicebot.transit.realtime.poller import RealtimePoller

NOW = make_time("07:55")
CONTENT = build_message(make_timestamp("07:55"), [make_update("t0", make_delay("A", 5))])


@pytest.fixture(scope="module")
def schedule(tmp_path_factory):
    return build_schedule(tmp_path_factory.mktemp("feed"), "1 A 08:00 B 08:10")


@pytest.fixture
def server():
    with serve_realtime(CONTENT) as server:
        yield server


def create_poller(schedule, *locations, now=NOW, timeout_s=60):
    overrides = {"realtime.timeout_s": timeout_s, "realtime.headers": {"x-api-key": "SECRET"}}
    settings = load_settings(overrides=overrides).realtime
    return RealtimePoller(schedule, list(map(str, locations)), settings, lambda: now)


def get_state(poller, now=NOW):
    network = poller.get_snapshot(now).network
    return network.realtime_status, list_times(network, "A")


LIVE, UNAVAILABLE = (RealtimeStatus.LIVE, "08:05*"), (RealtimeStatus.UNAVAILABLE, "08:00")


@pytest.mark.parametrize(
    ("mode", "cause"),
    [
        ("hang", "respond"),
        ("drip", "within"),
        ("truncate", "truncated"),
        ("html", "not GTFS-Realtime"),
        ("error", "503"),
    ],
)
def test_poller_falls_back_without_revealing_key(schedule, server, caplog, mode, cause):
    caplog.set_level(logging.DEBUG)
    timeout_s = 0.1 if mode in ("hang", "drip") else 60
    poller = create_poller(schedule, f"{server.url}/{mode}?key=SECRET", timeout_s=timeout_s)
    poller.poll_sources()
    [problem] = poller.list_problems()
    assert get_state(poller) == UNAVAILABLE
    assert cause in problem
    assert "SECRET" not in problem + caplog.text


def test_poller_publishes_while_another_source_hangs(schedule, server):
    with closing(create_poller(schedule, f"{server.url}/hang", f"{server.url}/ok")) as poller:
        assert get_state(poller) == UNAVAILABLE
        poller.start()
        assert poller._states[1].first_read_event.wait(60)
        poller.wait_until_loaded(0)
        assert get_state(poller) == LIVE


def test_poller_sends_headers_only_to_named_origin(schedule, server):
    with serve_realtime(CONTENT) as other_server:
        poller = create_poller(schedule, f"{server.url}/redirect")
        poller.poll_sources()
        server.redirect_url = f"{other_server.url}/ok"
        poller.poll_sources()
    assert (server.received_keys, other_server.received_keys) == (["SECRET"] * 3, [None])
    assert get_state(poller) == LIVE


def test_poller_rejects_oversized_content(schedule, server, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_MESSAGE_BYTES", 10)
    (tmp_path / "trips.pb").write_bytes(CONTENT)
    poller = create_poller(schedule, f"{server.url}/ok", tmp_path / "trips.pb")
    poller.poll_sources()
    assert ["larger" in problem for problem in poller.list_problems()] == [True, True]


def test_poller_tolerates_one_failure_and_recovers(schedule, tmp_path):
    path, states = tmp_path / "trips.pb", []
    poller = create_poller(schedule, path)
    for content in (CONTENT, b"", CONTENT[:-3], CONTENT):
        path.write_bytes(content)
        poller.poll_sources()
        states.append(get_state(poller))
    assert states == [LIVE, LIVE, UNAVAILABLE, LIVE]


@pytest.mark.parametrize(
    ("time", "expected"), [("08:00", LIVE), ("08:01", UNAVAILABLE), ("07:40", UNAVAILABLE)]
)
def test_poller_judges_age_by_clock(schedule, tmp_path, time, expected):
    (path := tmp_path / "trips.pb").write_bytes(CONTENT)
    for poll_time in (NOW, make_time(time)):
        poller = create_poller(schedule, path, now=poll_time)
        poller.poll_sources()
        assert get_state(poller, make_time(time)) == expected


@pytest.mark.parametrize(
    "line", ['sources = [["SECRET"]]', 'headers = "SECRET\\t"', 'headers = { a = ["SECRET"] }']
)
def test_load_settings_omits_key_from_errors(tmp_path, line):
    (path := tmp_path / "config.toml").write_text(f"[realtime]\n{line}\n")
    with pytest.raises(InputError, match="must be a") as error:
        load_settings(path)
    assert "SECRET" not in str(error.value)
