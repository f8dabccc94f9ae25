"""Fuzz tests: a corrupt feed or places file gives a short error or consistent itineraries."""

import io
import tempfile
import zipfile
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import event, given
from hypothesis import strategies as st

from tests.transit.small_feed import SETTINGS, STOPS, build_feed_files, make_query, write_feed
from voicebot.common.errors import InputError
from voicebot.transit.fares import compute_fare, find_flat_fare
from voicebot.transit.feeds import import_feed
from voicebot.transit.gtfs.source import FeedSource
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.place import Stop
from voicebot.transit.routing.journey import Itinerary, Query
from voicebot.transit.routing.planner import Planner

FEED = build_feed_files(
    routes=[
        "route_id,route_short_name,route_type,route_color",
        *(f"{n},{n},3,FF0000" for n in "1234"),
    ],
    trips=[
        "route_id,service_id,trip_id,trip_headsign,direction_id,block_id,"
        "wheelchair_accessible,bikes_allowed",
        *(
            "1,daily,t0,Birch,0,b,1,1",
            "2,daily,t1,,,,,",
            "3,week,t2,,1,,2,0",
            "4,daily,t3,,0,b,1,2",
        ),
    ],
    stops=[*STOPS.replace("-80,\nB2", "-80,S\nB2").splitlines(), "S,Birch Station,40.02,-80,"],
    stop_times=[
        "trip_id,arrival_time,departure_time,stop_id,stop_sequence,"
        "pickup_type,drop_off_type,shape_dist_traveled,start_pickup_drop_off_window",
        *("t0,8:00:00,8:00:00,A,1,0,1,0,", "t0,,,A2,2,,,0.1,", "t0,8:10:00,8:11:00,B,3,2,0,2,"),
        *("t1,0:00:00,0:00:00,B2,1,,,,", "t1,,,E,2,2,2,,8:00:00", "t1,0:09:00,0:09:00,C,3,,,,"),
        *("t2,23:50:00,23:50:00,C,1,,,,", "t2,24:20:00,24:20:00,D,2,,,,"),
        *("t3,8:12:00,8:12:00,B,1,,,,", "t3,9:00:00,9:00:00,F,2,,,,"),
    ],
    frequencies=["trip_id,start_time,end_time,headway_secs", "t1,7:00:00,10:00:00,900"],
    calendar_dates=["service_id,date,exception_type", "week,20270302,2", "week,20270306,1"],
    transfers=[
        "from_stop_id,to_stop_id,transfer_type,min_transfer_time,from_trip_id,to_trip_id",
        *("S,B2,2,180,,", ",,4,,t0,t3", "C,C,3,,,"),
    ],
)
INFORMATIONAL_FILES = {
    "feed_info.txt": "feed_start_date,feed_end_date\n20270101,20270630\n",
    "directions.txt": "route_id,direction_id,direction\n1,0,North\n",
    "translations.txt": "table_name,field_name,language,translation,record_id,record_sub_id,"
    "field_value\nstops,stop_name,en,Cafe,F,,\nstop_times,stop_headsign,en,North,t0,1,\n",
}
VERSION_1_FARE_FILES = {
    "fare_attributes.txt": "fare_id,price,currency_type,transfers,transfer_duration\n"
    "a,2.50,USD,1,3600\nb,4,USD,,\n",
    "fare_rules.txt": "fare_id,route_id,origin_id,destination_id,contains_id\nb,4,,,\n",
}
VERSION_2_FARE_FILES = {
    "fare_products.txt": "fare_product_id,amount,currency,rider_category_id\na,2,USD,adult\n",
    "rider_categories.txt": "rider_category_id,is_default_fare_category\nadult,1\n",
    "fare_leg_rules.txt": "leg_group_id,network_id,from_area_id,fare_product_id,rule_priority\n"
    "g,,,a,\ng,n,hub,a,1\n",
    "fare_transfer_rules.txt": "from_leg_group_id,to_leg_group_id,transfer_count,duration_limit,"
    "duration_limit_type,fare_transfer_type,fare_product_id\ng,g,1,3600,1,0,\n",
    "fare_leg_join_rules.txt": "from_network_id,to_network_id,from_stop_id\nn,n,S\n",
    "route_networks.txt": "network_id,route_id\nn,1\nn,4\n",
    "stop_areas.txt": "area_id,stop_id\nhub,S\n",
}
PLACES = """name,aliases,stops,latitude,longitude,radius_m,pronunciation
Home,My House|Flat 2,A|Birch,,,,
Old Town,,,40.02,-80,500,auld toon
Café,,,,,,kaff ay
"""
PLACE_STOPS = [
    Stop(id_, name, float(latitude), float(longitude))
    for id_, name, latitude, longitude, _ in (row.split(",") for row in STOPS.splitlines()[1:])
]
EDGE_CASE_CELLS = (
    *("", " ", "0", "1", "2", "3", "4", "5", "-1", "1.5", "1e999", "nan", "inf", "90", "-180"),
    *("9" * 12, "9" * 5000, "٣", "²", "00010101", "99991231", "0:00", "167:59:59", "the", "UTC"),
    *('"', '""', '"a\nb\nc,d"', "\0", "\x1b[2J", "(", "|", "\\", "x" * 140_000, "Total", "İ"),
)


@st.composite
def corrupt_csv(draw, text):
    """Draw a copy of `text` with a cell, a row or a byte range modified."""
    rows = [line.split(",") for line in text.splitlines()]
    row = draw(st.sampled_from(rows[::-1]))
    kind = draw(st.sampled_from(["cell", "cell", "cell", "drop", "repeat", "bytes", "cut"]))
    if kind == "cell":
        column = draw(st.integers(0, len(row) - 1))
        column_values = st.sampled_from([cells[column] for cells in rows])
        row[column] = draw(column_values | st.sampled_from(EDGE_CASE_CELLS) | st.text(max_size=6))
    elif kind == "drop":
        rows.remove(row)
    elif kind == "repeat":
        rows.insert(draw(st.integers(0, len(rows))), row)
    data = "".join(",".join(cells) + "\n" for cells in rows).encode()
    if kind == "cut":
        return data[: draw(st.integers(0, len(data)))]
    return draw(splice_bytes(data)) if kind == "bytes" else data


@st.composite
def splice_bytes(draw, data):
    offset = draw(st.integers(0, len(data)))
    inserted = draw(st.binary(max_size=4) | st.text('",;\t\r\n:', max_size=3).map(str.encode))
    return data[:offset] + inserted + data[offset + draw(st.sampled_from([len(inserted), 0, 9])) :]


@st.composite
def corrupt_feed_files(draw):
    names = draw(st.lists(st.sampled_from([*FEED, "stop_times.txt"]), min_size=1, max_size=3))
    return FEED | {name: draw(corrupt_csv(FEED[name])) for name in names}


@st.composite
def corrupt_informational_files(draw):
    files = INFORMATIONAL_FILES | draw(
        st.sampled_from([VERSION_1_FARE_FILES, VERSION_2_FARE_FILES])
    )
    names = draw(st.lists(st.sampled_from(list(files)), min_size=1, max_size=3))
    return files | {name: draw(corrupt_csv(files[name])) for name in names}


def build_zip(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return data.getvalue()


@contextmanager
def allow_short_input_error():
    """Yield a temporary directory, and suppress an InputError of at most two lines."""
    with tempfile.TemporaryDirectory() as directory:
        try:
            yield Path(directory)
            event("accepted")
        except InputError as error:
            event("rejected")
            assert str(error).count("\n") <= 1


def assert_consistent_itineraries(timetable):
    planner, places = Planner(timetable, SETTINGS), Gazetteer(timetable.stops).places
    query_time = make_query("A", "B", "07:00").time
    for place in places[1:]:
        for arrive_by in False, True:
            query = Query(places[0].stop_ids, place.stop_ids, query_time, arrive_by)
            result = planner.plan_trip(query)
            if isinstance(result, Itinerary):
                assert result.arrive <= query_time if arrive_by else result.depart >= query_time
            if trip := result if isinstance(result, Itinerary) else result.alternative:
                times = [time for leg in trip.legs for time in (leg.depart, leg.arrive)]
                assert times == sorted(times)
                assert all(
                    a.to_stop_id == b.from_stop_id or b.stay_on_board
                    for a, b in pairwise(trip.legs)
                )


@pytest.mark.slow
@given(corrupt_feed_files())
def test_import_feed_handles_corrupt_tables(files):
    with allow_short_input_error() as directory:
        assert_consistent_itineraries(
            import_feed(FeedSource(write_feed(directory / "feed", files)))
        )


@pytest.mark.slow
@given(corrupt_informational_files())
def test_import_feed_accepts_corrupt_informational_files(files):
    with tempfile.TemporaryDirectory() as directory:
        timetable = import_feed(FeedSource(write_feed(Path(directory, "feed"), FEED | files)))
    assert len(timetable.stops) == 8
    trip = Planner(timetable, SETTINGS).plan_trip(make_query("A", "F", "07:00"))
    trip_fare = compute_fare(timetable, trip) if isinstance(trip, Itinerary) else None
    assert all(fare is None or fare.price >= 0 for fare in (trip_fare, find_flat_fare(timetable)))


@pytest.mark.slow
@given(splice_bytes(build_zip(FEED)))
def test_import_feed_handles_corrupt_zip(data):
    with allow_short_input_error() as directory:
        (directory / "feed.zip").write_bytes(data)
        assert len(import_feed(FeedSource(directory / "feed.zip")).stops) == 8


@given(corrupt_csv(PLACES))
def test_gazetteer_handles_corrupt_places_file(data):
    with allow_short_input_error() as directory:
        (directory / "places.csv").write_bytes(data)
        gazetteer = Gazetteer(PLACE_STOPS, directory / "places.csv")
        for place in gazetteer.places:
            assert place.stop_ids and set(place.stop_ids) <= {stop.id for stop in PLACE_STOPS}
            assert "\n" not in gazetteer.apply_pronunciations(place.name)
            assert all(0 < match.match_score <= 1 for match in gazetteer.find_places(place.name))
