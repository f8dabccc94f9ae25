"""Near-miss columns in user-supplied tables."""

import pytest

from tests.transit.small_feed import STOPS, build_feed_files, build_timetable
from voicebot.common.errors import InputError
from voicebot.training.datasets.exchange_table import read_exchange_table
from voicebot.training.datasets.manifest import read_manifest
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.place import Stop

FEED = build_feed_files("1 A 8:00 C 8:20")


def load_manifest(directory, columns, cells="1"):
    (directory / "1.wav").touch()
    (path := directory / "manifest.csv").write_text(f"file,label,{columns}\n1.wav,calm,{cells}\n")
    return read_manifest(path)


def load_places(directory, column):
    (path := directory / "places.csv").write_text(f"name,pronunciation,{column}\nHome,hohm,\n")
    return Gazetteer([Stop("A", "Alder", 40, -80)], path)


def load_exchanges(directory, column):
    header = f"call,exchange,status,confidence,activity,reprompt,iq,{column}"
    (path := directory / "iq.csv").write_text(f"{header}\nc,1,success,1,question,0,5,1\n")
    return read_exchange_table(path)


def load_stops(directory, column):
    return build_timetable(directory, FEED | {"stops.txt": STOPS.replace("parent_station", column)})


NEAR_MISSES = {
    load_manifest: {
        "speaker": "speaker_id speakerid speaker_name speakers speeker spaeker spk_id actor",
        "text": "transcript transcription txt user_text texts",
        "call": "call_id session_id",
        "confidence": "conf asr_confidence confidance",
        "status": "asr_status",
        "reprompt": "is_reprompt",
    },
    load_places: {
        "stops": "stop_id stop_ids stop_name stop_codes gtfs_stop_id",
        "aliases": "aka other_names",
        "latitude": "stop_lat latitude_deg",
        "longitude": "lng",
        "radius_m": "radius_meters radius_km",
    },
    load_exchanges: {"barge_in": "barge_ins interrupted", "start_over": "start_ovr"},
    load_stops: {"parent_station": "parent_station_id parent_staton"},
}


@pytest.mark.parametrize(
    ("load_table", "expected", "column"),
    [
        (load_table, expected, column)
        for load_table, cases in NEAR_MISSES.items()
        for expected, columns in cases.items()
        for column in columns.split()
    ],
)
def test_table_readers_reject_near_miss_column_with_both_names(
    tmp_path, load_table, expected, column
):
    with pytest.raises(InputError, match=f'a column "{column}" but no column "{expected}"'):
        load_table(tmp_path, column)


def test_read_manifest_lists_every_near_miss_in_error(tmp_path):
    with pytest.raises(InputError, match='Rename it to "text", and "speaker_id" to "speaker"'):
        load_manifest(tmp_path, "transcript,speaker_id")


@pytest.mark.parametrize("column", ["bargeIn", "Barge-in?", "barge.in"])
def test_read_exchange_table_accepts_other_word_separators(tmp_path, column):
    [[(exchange, _)]] = load_exchanges(tmp_path, column)
    assert exchange.barge_in is True


def test_read_manifest_ignores_near_miss_if_expected_column_exists(tmp_path):
    [recording] = load_manifest(tmp_path, "speaker_id,speaker", "7,anna")
    assert recording.speaker == "anna"


def test_table_readers_ignore_unrelated_columns(tmp_path):
    manifest_columns = (
        "id,notes,start,end,duration,speaker_gender,speaker_age,utterance_id,text_length,corpus,"
        "context,comment,label_confidence,review_status,state,split,score,type,cell_id,rater"
    )
    [recording] = load_manifest(tmp_path, manifest_columns)
    assert (recording.speaker, recording.history.last_exchange.text) == ("line 2", "")
    places = load_places(tmp_path, "id,notes,category,address,location,stop_count,last_checked")
    assert places.apply_pronunciations("Home") == "hohm"


def test_gtfs_reader_accepts_standard_columns(tmp_path):
    extra_columns = {
        "agency.txt": "agency_id,agency_url,agency_lang,agency_phone,agency_fare_url",
        "stops.txt": "stop_code,tts_stop_name,stop_desc,zone_id,stop_url,location_type,level_id",
        "routes.txt": "agency_id,route_desc,route_type,route_url,route_color,route_sort_order",
        "stop_times.txt": (
            "stop_headsign,continuous_pickup,continuous_drop_off,timepoint,pickup_time,"
            "end_pickup_drop_off_window,pickup_booking_rule_id,drop_off_booking_rule_id"
        ),
    }
    files = {
        name: FEED[name].replace("\n", f",{columns}\n", 1)
        for name, columns in extra_columns.items()
    }
    assert [stop.id for stop in build_timetable(tmp_path, FEED | files).stops] == ["A", "C"]
