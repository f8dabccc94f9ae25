"""Builders of networks and updates on the feeds of `small_feed`."""

from datetime import datetime
from zoneinfo import ZoneInfo

from tests.support.realtime import build_message
from tests.transit.small_feed import SETTINGS, build_feed_files, build_timetable
from voicebot.transit.network import TransitNetwork
from voicebot.transit.realtime.message import parse_message
from voicebot.transit.realtime.snapshot import SnapshotBuilder
from voicebot.transit.routing.planner import Planner


def make_time(text):
    """Return "HH:MM" on Tuesday 2027-03-02, or "DD HH:MM" in that month."""
    return datetime.fromisoformat(f"2027-03-{text if ' ' in text else '02 ' + text}")


def make_timestamp(text):
    return int(make_time(text).replace(tzinfo=ZoneInfo("America/New_York")).timestamp())


def build_schedule(directory, *trips, **tables):
    timetable = build_timetable(directory, build_feed_files(*trips, **tables))
    return TransitNetwork(timetable, Planner(timetable, SETTINGS))


def make_update(trip_id, *stop_updates, relationship="SCHEDULED", **descriptor):
    trip = {"trip_id": trip_id, "schedule_relationship": relationship, **descriptor}
    return {"trip": trip, "stop_time_update": stop_updates}


def make_delay(stop_id, minutes, **fields):
    return {"stop_id": stop_id, "departure": {"delay": minutes * 60}, **fields}


def make_prediction(stop_id, time):
    return {"stop_id": stop_id, "departure": {"time": make_timestamp(time)}}


def apply_updates(schedule, *updates, alerts=(), now="07:55"):
    message = parse_message(build_message(make_timestamp(now), updates, alerts), 0)
    return SnapshotBuilder(schedule).build_snapshot([message]).network


def list_times(network, stop_id, time="07:00", count=1):
    """Return the next departure times. An asterisk marks a prediction."""
    departures = network.departures.list_departures([stop_id], make_time(time), count=count)
    return " ".join(f"{item.depart:%H:%M}{'*' * item.realtime}" for item in departures)
