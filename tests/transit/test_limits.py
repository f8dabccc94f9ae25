"""Tests that feeds over the memory limits are rejected before decompression."""

import os
import struct
import tracemalloc
import zipfile

import pytest

from tests.transit.small_feed import build_feed_files, build_planner, write_feed
from voicebot.common.errors import InputError
from voicebot.transit.gtfs import source
from voicebot.transit.gtfs.source import FeedSource

FEED = build_feed_files("1 A 8:00 B 8:10")
UNPACKED_SIZE = 21_000_000


def write_zip_bomb(path, method=zipfile.ZIP_DEFLATED, declared_size=UNPACKED_SIZE):
    write_feed(path, {name: content for name, content in FEED.items() if name != "stops.txt"})
    with zipfile.ZipFile(path, "a", method) as archive:
        archive.writestr("stops.txt", bytes(UNPACKED_SIZE))
    path.write_bytes(
        path.read_bytes().replace(
            *(struct.pack("<I", size) for size in (UNPACKED_SIZE, declared_size))
        )
    )
    return path


@pytest.mark.parametrize(
    ("method", "declared_size", "message"),
    [
        (zipfile.ZIP_DEFLATED, UNPACKED_SIZE, "100 times its size"),
        (zipfile.ZIP_DEFLATED, 4_000_000_000, "stops.txt unpacks to more than 300 MB"),
        (zipfile.ZIP_DEFLATED, 500, "Cannot unpack stops.txt"),
        (zipfile.ZIP_BZIP2, 500, "unpack it and pass the directory"),
    ],
)
def test_feed_source_rejects_zip_bomb_without_decompressing(
    tmp_path, method, declared_size, message
):
    path = write_zip_bomb(tmp_path / "feed.zip", method, declared_size)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            FeedSource(path).read_file_text("stops.txt")
        assert tracemalloc.get_traced_memory()[1] < UNPACKED_SIZE / 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "limit"),
    [("stop_times.txt", source.MAX_STOP_TIMES_BYTES), ("trips.txt", source.MAX_TABLE_BYTES)],
)
def test_feed_source_applies_size_limits_to_directory(tmp_path, name, limit):
    directory = write_feed(tmp_path / "feed", FEED)
    os.truncate(directory / name, limit + 1)  # a sparse file uses no disk space
    with pytest.raises(InputError, match=f"{name} unpacks to more than"):
        FeedSource(directory)


def test_build_patterns_limits_frequency_expansion(tmp_path):
    every_second = ["trip_id,start_time,end_time,headway_secs", *["t0,0:00:00,160:00:00,1"] * 60]
    with pytest.raises(InputError, match="frequencies expanded"):
        build_planner(tmp_path, "1 A 8:00 B 8:10", frequencies=every_second)


def test_feed_source_rejects_fifo_without_blocking(tmp_path):
    os.mkfifo(tmp_path / "feed.zip")
    with pytest.raises(InputError, match="There is no feed"):
        FeedSource(tmp_path / "feed.zip")
