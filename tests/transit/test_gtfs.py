import pytest

from tests.transit.small_feed import (
    SETTINGS,
    build_feed_files,
    build_planner,
    build_timetable,
    format_legs,
    make_query,
    write_feed,
)
from voicebot.common.errors import InputError
from voicebot.transit.gtfs import source
from voicebot.transit.routing.journey import NoTrip
from voicebot.transit.routing.planner import Planner

FEED = build_feed_files("1 A 8:00 B 8:10 F 8:20", "1 A 9:00 B 9:10 F 9:20")
STOP_TIMES_HEADER = "trip_id,arrival_time,departure_time,stop_id,stop_sequence"
FREQUENCIES_HEADER = "trip_id,start_time,end_time,headway_secs"


def quote_cells(text):
    return "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines())


CSV_DIALECTS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "european": lambda text: "sep=;\n" + text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "padded": lambda text: text.replace(",", " , "),
    "quoted": quote_cells,
    "title and gaps": lambda text: "Our feed\n\n" + text.replace("\n", "\n,,\n\n"),
    "no seconds": lambda text: text.replace(":00,", ","),
    "uppercase header": lambda text: text.split("\n")[0].upper() + text[text.index("\n") :],
    "duplicated": lambda text: text + text,
}


@pytest.mark.parametrize("dialect", CSV_DIALECTS)
def test_read_feed_accepts_csv_dialect(tmp_path, dialect):
    timetable = build_timetable(
        tmp_path, {name: CSV_DIALECTS[dialect](text) for name, text in FEED.items()}
    )
    trip = Planner(timetable, SETTINGS).plan_trip(make_query("B", "F", "08:30"))
    assert (format_legs(trip), trip.legs[0].to_stop) == (["1 B 09:10 F 09:20"], "Café")
    assert timetable.stops[1].latitude == 40.02


def test_feed_source_finds_feed_in_nested_directory(tmp_path):
    files = {f"a/b/{name.upper()}": text for name, text in FEED.items()} | {
        "__MACOSX/._stops.txt": ""
    }
    assert build_timetable(tmp_path, files).route_names == ("1",)
    with pytest.raises(InputError, match="Pass only one"):
        build_timetable(tmp_path, files | {f"c/{name}": text for name, text in FEED.items()})


def test_read_feed_expands_frequencies_with_exclusive_end_time(tmp_path):
    planner = build_planner(
        tmp_path,
        "1 A 0:00 B 0:10 C 0:25",
        frequencies=[FREQUENCIES_HEADER, "t0,8:00:00,9:00:00,1200"],
    )
    assert format_legs(planner.plan_trip(make_query("B", "C", "08:11"))) == ["1 B 08:30 C 08:45"]
    assert format_legs(
        planner.plan_first_or_last_trip(make_query("A", "C", "12:00"), last=True)
    ) == ["1 A 08:40 C 09:05"]


def test_read_feed_interpolates_by_distance_or_stop_count(tmp_path):
    trip, query = "1 A 8:00 B - C 8:20", make_query("B", "C", "07:00")
    assert format_legs(build_planner(tmp_path, trip).plan_trip(query)) == ["1 B 08:10 C 08:20"]
    rows = [
        f"{STOP_TIMES_HEADER},shape_dist_traveled",
        "t0,8:00:00,,A,1,0",
        "t0,,,B,2,1.5",
        "t0,,8:20:00,C,3,6",
    ]
    assert format_legs(build_planner(tmp_path, trip, stop_times=rows).plan_trip(query)) == [
        "1 B 08:05 C 08:20"
    ]


def test_plan_trip_respects_pickup_and_drop_off_types(tmp_path):
    rows = [
        f"{STOP_TIMES_HEADER},pickup_type,drop_off_type",
        "t0,8:00,8:00,A,1,,",
        "t0,8:10,8:10,B,2,1,0",
    ]
    rows += ["t0,8:20,8:20,C,3,0,1", "t0,8:30,8:30,D,4,,"]
    plan_trip = build_planner(tmp_path, "1", stop_times=rows).plan_trip
    unreachable = {
        endpoints
        for endpoints in ("AB", "AC", "BD", "CD")
        if isinstance(plan_trip(make_query(*endpoints, "07:00")), NoTrip)
    }
    assert unreachable == {"AC", "BD"}


def test_plan_trip_marks_legs_that_require_booking(tmp_path):
    rows = [
        f"{STOP_TIMES_HEADER},pickup_type,drop_off_type",
        "t0,8:00,8:00,A,1,3,",
        "t0,8:10,8:10,B,2,2,0",
    ]
    rows += ["t0,8:20,8:20,C,3,0,2", "t0,8:30,8:30,D,4,,3"]
    plan_trip = build_planner(tmp_path, "1", stop_times=rows).plan_trip
    for time, arrive_by in ("07:00", False), ("09:00", True):
        booked = {
            endpoints
            for endpoints in ("AB", "AC", "AD", "BD", "CD")
            if plan_trip(make_query(*endpoints, time, arrive_by=arrive_by))
            .to_json()["legs"][0]
            .get("must_book")
        }
        assert booked == {"AC", "BD"}


def test_read_feed_skips_on_demand_rows(tmp_path):
    rows = [f"{STOP_TIMES_HEADER},start_pickup_drop_off_window,location_id", "t0,8:00,8:00,A,1,,"]
    rows += ["t0,,,B,2,8:00:00,", *(f"t0,,,,{n},8:00:00,zone" for n in range(3, 8))]
    timetable = build_timetable(
        tmp_path, build_feed_files("1", stop_times=[*rows, "t0,8:30,8:30,C,9,,"])
    )
    assert [stop.id for stop in timetable.stops] == ["A", "C"]
    assert (
        timetable.skipped_summary["on-demand stop times, which are not planned"]
        == "6, such as 't0'"
    )


@pytest.mark.parametrize("first_stop_time", ["Z 0:00", "A -"])
def test_read_feed_skips_frequency_trip_without_first_stop(tmp_path, first_stop_time):
    trips = f"1 {first_stop_time} B 0:10 C 0:20", "2 B 12:00 C 12:10"
    planner = build_planner(tmp_path, *trips, frequencies=[FREQUENCIES_HEADER, "t0,8:00,9:00,1200"])
    assert format_legs(planner.plan_trip(make_query("B", "C", "07:00"))) == ["2 B 12:00 C 12:10"]


def test_read_feed_reports_overlapping_frequencies(tmp_path):
    rows = [
        FREQUENCIES_HEADER,
        "t0,8:00,9:00,600",
        "t0,9:00,10:00,900",
        "t1,8:00,9:00,600",
        "t1,8:35,9:30,60",
    ]
    feed = build_feed_files("1 A 0:00 B 0:10", "1 A 0:00 B 0:10", frequencies=rows)
    assert (
        build_timetable(tmp_path, feed).skipped_summary["trips whose frequencies overlap"]
        == "1, such as 't1'"
    )


@pytest.mark.parametrize("name", ["calendar_dates.txt", "frequencies.txt", "transfers.txt"])
@pytest.mark.parametrize("content", ["", "\ufeff\r\n"])
def test_read_feed_reports_empty_file(tmp_path, name, content):
    skipped = build_timetable(tmp_path, FEED | {name: content}).skipped_summary
    assert skipped["empty files, with not even a header"] == f"1, such as '{name}'"


def test_read_feed_takes_stop_time_zone_from_station(tmp_path):
    stops = ["stop_id,stop_name,stop_timezone,parent_station", "A,Alder,America/New_York,"]
    stops += ["S,Hub,America/Chicago,", "B,Birch,America/Denver,S", "T,Halt,,"]
    stops += ["C,Cedar,America/Denver,T", "D,Dogwood,America/Denver,"]
    feed = build_feed_files("1 A 8:00 B 9:00 C 10:00 D 11:00", stops=stops)
    zones = {stop.id: stop.time_zone for stop in build_timetable(tmp_path, feed).stops}
    assert {stop_id: zone for stop_id, zone in zones.items() if zone} == {
        "S": "America/Chicago",
        "B": "America/Chicago",
        "D": "America/Denver",
    }


def test_read_feed_excludes_entrances_and_boarding_areas(tmp_path):
    stops = ["stop_id,stop_name,location_type,parent_station", "S,Hub,1,", "A,Track 1,0,S"]
    stops += ["door,North Door,2,S", "node,,3,S", "front,,4,A", "B,Birch,,"]
    timetable = build_timetable(tmp_path, build_feed_files("1 A 8:00 B 9:00", stops=stops))
    assert [stop.id for stop in timetable.stops] == ["S", "A", "B"]


def test_read_feed_reports_skipped_and_repaired_records(tmp_path):
    trips = (
        "1 A 23:50 B - C 0:10",
        "2 A 9:00 B 8:00",
        "3 A 7:00 Z 7:05 B 7:10 C -",
        "4/x A 6:00 B 6:10",
    )
    timetable = build_timetable(tmp_path, build_feed_files(*trips))
    assert timetable.skipped_summary == {
        "calendar rows with a service_id that no trip has": "1, such as 'week'",
        "services that run on no day": "1, such as 'x'",
        "stop times with an unknown or unusable stop_id": "1, such as 'Z'",
        "ends of trips that have no time": "1, such as 't2'",
        "times after midnight mended to 24:00 and later, in trips": "1, such as 't0'",
        "trips whose times run backwards": "1, such as 't1'",
    }
    trip = Planner(timetable, SETTINGS).plan_trip(make_query("B", "C", "23:00"))
    assert format_legs(trip) == ["1 B 00:00 C 00:10"]


def test_read_feed_strips_control_characters_from_names(tmp_path):
    stops = FEED["stops.txt"].replace("Alder", '"[b]Al\x1b[2J\nder"')
    assert build_timetable(tmp_path, FEED | {"stops.txt": stops}).stops[0].name == "[b]Al [2J der"


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("agency.txt", "America/New_York", "PST", "line 2: agency_timezone is 'PST'"),
        ("agency.txt", "America/New_York", "../../etc/passwd", "IANA"),
        ("calendar.txt", "20270101", "01/02/2027", "line 2: start_date is '01/02/2027'"),
        ("calendar.txt", "daily", "other", "runs on any day"),
        ("stop_times.txt", "9:10:00,B", "9:10 PM,B", "line 6: departure_time is '9:10 PM'"),
        ("stop_times.txt", "B,1\n", "B,1,x\n", "line 3: there are more cells"),
        ("stop_times.txt", "\nt", "\nx", "trip_id that trips.txt lacks"),
        ("stop_times.txt", "stop_sequence", "order", 'no column "stop_sequence"'),
        ("stops.txt", "Birch,", "Birch, North, Side,", "line 4: there are 7 cells"),
        ("stops.txt", "40.02,", "4002,", "line 4: stop_lat is 4002"),
        ("routes.txt", "1,1", "2,1", "no trip on a route"),
    ],
)
def test_read_feed_rejects_invalid_value_with_cause(tmp_path, file, old, new, message):
    with pytest.raises(InputError, match=message):
        build_timetable(tmp_path, FEED | {file: FEED[file].replace(old, new)})


def test_feed_source_rejects_incomplete_or_truncated_feed(tmp_path):
    with pytest.raises(InputError, match=r"no trips\.txt"):
        build_timetable(
            tmp_path, {name: text for name, text in FEED.items() if name != "trips.txt"}
        )
    path = write_feed(tmp_path / "feed.zip", FEED)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="truncated"):
        source.FeedSource(path)
