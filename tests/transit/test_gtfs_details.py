"""Tests of the fields that describe stops, routes and trips to a rider."""

from dataclasses import fields, replace
from datetime import date

import numpy as np
import pytest

from tests.transit.small_feed import CALENDAR_HEADER, build_feed_files, build_timetable
from voicebot.transit.gtfs import source
from voicebot.transit.index_file import load_index, save_index
from voicebot.transit.places.place import Stop
from voicebot.transit.route import Agency, Route, Vehicle

FEED = build_feed_files(
    agency=[
        "agency_id,agency_name,agency_timezone,agency_phone",
        *("F,Ferry Co,America/New_York,", "T,Tree Lines,America/New_York,555-0100"),
    ],
    routes=[
        "route_id,agency_id,route_short_name,route_long_name,route_type,route_color",
        *("boat,F,1,,1200,", "unused,T,9,,3,", "red,T,1,Ligne Rouge,1,da291c"),
    ],
    stops=[
        "stop_id,stop_name,stop_lat,stop_lon,parent_station,stop_code,tts_stop_name,"
        "platform_code,platform_name,municipality,wheelchair_boarding,zone_id",
        *("S,Gare,40,-80,,,,,,Oakton,1,", "A,Gare,,,S,101,,3,Red - Track 3,,0,z1"),
        *("A2,Gare,,,S,,,,Bus - Upper Berth 2,,2,", "B,Parc,40.1,-80,,102,Le Parc,,Alewife,,,"),
        "C,Cedar St,40.2,-80,,,Cedar Street,,,,2,",
    ],
    trips=[
        "route_id,service_id,trip_id,trip_headsign,direction_id,block_id,"
        "wheelchair_accessible,bikes_allowed",
        *("red,daily,t0,Nord,0,b,1,2", "red,daily,t1,Nord,0,b,2,2", "boat,week,t2,,,,,"),
    ],
    stop_times=[
        "trip_id,arrival_time,departure_time,stop_id,stop_sequence,stop_headsign,"
        "pickup_type,drop_off_type",
        *("t0,8:00,8:00,A,10,Via Parc,,", "t0,8:10,8:10,B,20,,3,", "t0,8:20,8:20,C,30,,,3"),
        *("t1,9:00,9:00,A,10,Via Parc,,", "t1,9:10,9:10,B,20,,3,", "t1,9:20,9:20,C,30,,,3"),
        *("t2,9:30,9:30,C,1,,,", "t2,9:50,9:50,A2,2,,,"),
    ],
    directions=["route_id,direction_id,direction", "red,0,North"],
    route_directions=["route_id,direction_id,direction_name", "red,1,To Gare"],
    transfers=["from_trip_id,to_trip_id,transfer_type", "t0,t1,5", "t1,t2,4"],
)
TRANSLATIONS_HEADER = (
    "table_name,field_name,language,translation,record_id,record_sub_id,field_value\n"
)


def get_trip_values(timetable, trip_id, field):
    """Return the `Patterns` array `field` at the pattern stops of `trip_id`."""
    patterns = timetable.patterns
    run = patterns.trip_instance_trip.tolist().index(timetable.trip_ids.index(trip_id))
    offsets = run - patterns.pattern_stop_first_run
    is_in_pattern = (offsets >= 0) & (offsets < patterns.pattern_stop_run_count)
    return getattr(patterns, field)[is_in_pattern].tolist()


def list_headsigns(timetable, trip_id):
    indices = get_trip_values(timetable, trip_id, "pattern_stop_headsign")
    return [timetable.headsigns[index] for index in indices]


def test_read_feed_fills_stop_details_with_station_inheritance(tmp_path):
    platform = Stop("A", "Gare", 40, -80, "S", locality="Oakton", wheelchair_boarding=True)
    assert build_timetable(tmp_path, FEED).stops[1:] == (
        replace(platform, code="101", platform="3", fare_zone="z1"),
        replace(platform, id="A2", platform="Upper Berth 2", wheelchair_boarding=False),
        Stop("B", "Parc", 40.1, -80, code="102", spoken_name="Le Parc"),
        Stop("C", "Cedar St", 40.2, -80, spoken_name="Cedar Street", wheelchair_boarding=False),
    )


def test_read_feed_lists_served_routes_and_main_agency_first(tmp_path):
    timetable = build_timetable(tmp_path, FEED)
    assert (timetable.name, timetable.skipped_summary) == ("Tree Lines", {})
    assert timetable.agencies == (Agency("T", "Tree Lines", "555-0100"), Agency("F", "Ferry Co"))
    assert timetable.routes == (
        Route("boat", "1", "", Vehicle.FERRY, 1),
        Route("red", "1", "Ligne Rouge", Vehicle.SUBWAY, 0, "DA291C", ("North", "To Gare")),
    )


@pytest.mark.parametrize(
    ("route_type", "expected"),
    [("109", "rail"), ("405", "monorail"), ("715", "bus"), ("900", "tram"), ("1501", "other")],
)
def test_read_feed_maps_extended_route_type(tmp_path, route_type, expected):
    files = FEED | {"routes.txt": FEED["routes.txt"].replace("1200", route_type)}
    assert build_timetable(tmp_path, files).routes[0].vehicle == expected


def test_read_feed_fills_trip_details(tmp_path):
    timetable = build_timetable(tmp_path, FEED)
    assert list_headsigns(timetable, "t0") == ["Via Parc", "Nord", "Nord"]
    assert list_headsigns(timetable, "t2") == ["", ""]
    assert get_trip_values(timetable, "t0", "pattern_stop_sequence") == [10, 20, 30]
    assert get_trip_values(timetable, "t0", "pickup_on_request") == [False, True, False]
    assert get_trip_values(timetable, "t0", "drop_off_on_request") == [False, False, True]
    assert {name: array.tolist() for name, array in vars(timetable.trips).items()} == {
        "direction": [0, 0, -1],
        "wheelchair": [1, 2, 0],
        "bicycle": [2, 2, 0],
        "block": [0, 0, -1],
        "links": [[0, 1, 0], [1, 2, 1]],
    }


@pytest.mark.parametrize(
    ("file", "old", "new", "expected_run_count"),
    [
        ("trips.txt", "t1,Nord,0,b", "t1,Nord,0,other", 2),
        ("stop_times.txt", "9:20,C,30,,,3", "9:20,C,30,,1,3", 2),
        ("trips.txt", "t1,Nord,0", "t1,Sud,0", 1),
        ("trips.txt", "t1,Nord,0", "t1,Nord,1", 1),
        ("trips.txt", "t1,Nord,0,b,1,2", "t1,Nord,0,b,2,2", 1),
        ("trips.txt", "t1,Nord,0,b,1,2", "t1,Nord,0,b,1,1", 1),
        ("stop_times.txt", "9:10,B,20,,3", "9:10,B,21,,3", 1),
        ("stop_times.txt", "9:10,B,20,,3", "9:10,B,20,,0", 1),
    ],
)
def test_build_patterns_groups_only_runs_with_equal_details(
    tmp_path, file, old, new, expected_run_count
):
    files = FEED | {"trips.txt": FEED["trips.txt"].replace("b,2,2", "b,1,2")}
    del files["transfers.txt"]  # a trip with its own rule has its own pattern
    timetable = build_timetable(tmp_path, files | {file: files[file].replace(old, new)})
    assert get_trip_values(timetable, "t0", "pattern_stop_run_count")[0] == expected_run_count


def test_read_feed_marks_runs_of_inexact_frequencies(tmp_path):
    rows = ["trip_id,start_time,end_time,headway_secs,exact_times", "t0,9:00,9:20,600,"]
    rows += ["t0,8:00,8:10,600,1", "t0,10:00,10:15,900,0"]
    timetable = build_timetable(tmp_path, build_feed_files("1 A 0:00 B 0:10", frequencies=rows))
    assert sorted(timetable.patterns.trip_instance_headway_s) == [0, 600, 600, 900]


def test_read_feed_applies_english_translations(tmp_path):
    rows = [
        *("stops,stop_name,en-GB,Halt,S,,", "stops,stop_name,en,Station,S,,"),
        *("stops,stop_name,EN,Park,,,Parc", "stops,stop_name,de,Zeder,C,,"),
        *("routes,route_long_name,en,Red Line,red,,", "trips,trip_headsign,en,North,,,Nord"),
        *("trips,trip_headsign,en,Depot,t1,,", "stop_times,stop_headsign,en,Via Park,,,Via Parc"),
        "stop_times,stop_headsign,en,Express,t1,10,",
    ]
    files = FEED | {"translations.txt": TRANSLATIONS_HEADER + "\n".join(rows)}
    timetable = build_timetable(tmp_path, files)
    assert [(stop.name, stop.other_names, stop.spoken_name) for stop in timetable.stops[2:]] == [
        ("Station", ("Gare",), ""),
        ("Park", ("Parc",), ""),
        ("Cedar St", (), "Cedar Street"),
    ]
    assert timetable.routes[1].long_name == "Red Line"
    assert list_headsigns(timetable, "t0") == ["Via Park", "North", "North"]
    assert list_headsigns(timetable, "t1") == ["Express", "Depot", "Depot"]


def test_read_feed_applies_legacy_translations(tmp_path):
    files = FEED | {"translations.txt": "trans_id,lang,translation\nParc,EN,Park\nGare,de,Halt\n"}
    stops = build_timetable(tmp_path, files).stops
    assert (stops[0].name, stops[3].name) == ("Gare", "Park")


@pytest.mark.parametrize(
    ("file", "old", "new", "warning"),
    [
        ("routes.txt", "1200", "ferry", "invalid values of route_type"),
        ("routes.txt", "da291c", "red", "invalid values of route_color"),
        ("routes.txt", "boat,F", "boat,X", "agency_id that agency.txt lacks"),
        ("stops.txt", "Oakton,1", "Oakton,yes", "invalid values of wheelchair_boarding"),
        ("stops.txt", "stop_code", "stop_cod", "columns of stops.txt that resemble stop_code"),
        ("stops.txt", "municipality", "Stop Code", "repeated columns of stops.txt"),
        ("trips.txt", "Nord,0", "Nord,N", "invalid values of direction_id"),
        ("stop_times.txt", "pickup_type", "StopHeadsign", "repeated columns of stop_times.txt"),
        ("stop_times.txt", "Via Parc", '"Via" Parc', "invalid quotation marks"),
        ("directions.txt", "North", '"North', "unreadable optional files"),
        ("directions.txt", "route_id", "line", "unreadable optional files"),
    ],
)
def test_read_feed_warns_of_invalid_informational_data(tmp_path, file, old, new, warning):
    timetable = build_timetable(tmp_path, FEED | {file: FEED[file].replace(old, new)})
    assert [warning in kind for kind in timetable.skipped_summary] == [True]
    assert len(timetable.patterns.trip_instance_trip) == 3


def test_read_feed_reads_export_artifacts_as_intended_values(tmp_path):
    files = {
        name: text.replace("Via Parc", "NULL")
        .replace(",b,", ",NaN,")
        .replace("101,,3", "101.0,,3.0")
        for name, text in FEED.items()
    }
    timetable = build_timetable(tmp_path, files)
    assert (timetable.headsigns, timetable.trips.block.max()) == (("", "Nord"), -1)
    assert (timetable.stops[1].code, timetable.stops[1].platform) == ("101", "3")


def test_read_feed_ignores_headsign_of_last_stop(tmp_path):
    stop_times = FEED["stop_times.txt"].replace("C,30,,", "C,30,Not in Service,")
    timetable = build_timetable(tmp_path, FEED | {"stop_times.txt": stop_times})
    assert timetable.headsigns == ("", "Via Parc", "Nord")


def test_read_feed_ignores_oversized_informational_file(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_TABLE_BYTES", 1000)
    timetable = build_timetable(tmp_path, FEED | {"translations.txt": "x" * 1001})
    assert "translations.txt is over the size limit" in str(timetable.skipped_summary)


def test_index_file_preserves_every_field(tmp_path):
    translations = TRANSLATIONS_HEADER + "stops,stop_name,en,Park,B,,"
    timetable = build_timetable(tmp_path, FEED | {"translations.txt": translations})
    save_index(timetable, tmp_path / "index")
    loaded = load_index(tmp_path / "index")
    for field in fields(timetable):
        expected, actual = getattr(timetable, field.name), getattr(loaded, field.name)
        if field.name in ("patterns", "transfers", "calendar", "trips"):
            np.testing.assert_equal(vars(actual), vars(expected))
        else:
            assert actual == expected


def read_calendar(directory, main_days="1,1,1,1,1,1,1", rare_end="20270331", **tables):
    """Return the calendar of 20 trips until 2027-03-31, a Wednesday, and of one rare trip."""
    trips = [f"1/main A {hour}:00 B {hour}:10" for hour in range(20)] + ["2/rare A 8:00 C 8:30"]
    rows = [f"main,{main_days},20270104,20270331", f"rare,1,1,1,1,1,1,1,20270104,{rare_end}"]
    files = build_feed_files(*trips, calendar=[CALENDAR_HEADER, *rows], **tables)
    return build_timetable(directory, files).calendar


@pytest.mark.parametrize(
    ("added_days", "expected_last_day"),
    [
        (["20261126", "20271224", "20271225"], date(2027, 3, 31)),
        (["20270401", "20270403"], date(2027, 4, 3)),
        ([f"2027060{day}" for day in range(1, 8)], date(2027, 6, 7)),
    ],
)
def test_date_range_excludes_only_stray_days(tmp_path, added_days, expected_last_day):
    rows = ["service_id,date,exception_type", *(f"main,{day},1" for day in added_days)]
    calendar = read_calendar(tmp_path, calendar_dates=rows)
    assert calendar.date_range == (date(2027, 1, 4), expected_last_day)
    assert calendar.get_active_services(date.fromisoformat(added_days[-1])).any()


@pytest.mark.parametrize(
    ("main_days", "expected_last_day"),
    [("1,1,1,1,1,1,1", date(2027, 3, 31)), ("1,1,1,0,0,0,0", date(2027, 4, 4))],
)
def test_date_range_excludes_marginal_long_lived_service(tmp_path, main_days, expected_last_day):
    assert read_calendar(tmp_path, main_days, "99991231").date_range[1] == expected_last_day


def test_date_range_includes_all_days_of_occasional_service(tmp_path):
    rows = ["service_id,date,exception_type", "x,20270105,1", "x,20270205,1", "x,20270305,1"]
    files = build_feed_files("1/x A 8:00 B 8:10", calendar_dates=rows)
    assert build_timetable(tmp_path, files).calendar.date_range == (
        date(2027, 1, 5),
        date(2027, 3, 5),
    )


def test_feed_end_date_ends_service_but_feed_start_date_keeps_it(tmp_path):
    calendar = read_calendar(
        tmp_path,
        feed_info=["feed_start_date,feed_end_date", "20270201,20270228", "Total,"],
        calendar_dates=["service_id,date,exception_type", "main,20270501,1"],
    )
    assert calendar.date_range == (date(2027, 2, 1), date(2027, 2, 28))
    days = date(2027, 1, 31), date(2027, 2, 28), date(2027, 3, 1), date(2027, 5, 1)
    assert [calendar.get_active_services(day).any() for day in days] == [True, True, False, False]


@pytest.mark.parametrize("dates", ["20190101,20191231", "20270301,20270201", ",2/28/2027", ","])
def test_read_feed_ignores_unusable_feed_dates(tmp_path, dates):
    calendar = read_calendar(tmp_path, feed_info=["feed_start_date,feed_end_date", dates])
    assert calendar.date_range == (date(2027, 1, 4), date(2027, 3, 31))
    assert calendar.get_active_services(date(2027, 3, 31)).any()
