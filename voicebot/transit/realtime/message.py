"""Decoding and validation of GTFS-Realtime messages."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from google.protobuf.message import DecodeError
from google.transit.gtfs_realtime_pb2 import FeedHeader, FeedMessage

from voicebot.common.errors import VoicebotError
from voicebot.text.normalization import normalize_line

Item = TypeVar("Item")
Proto = Any  # a message of the generated bindings, which are untyped

MAX_MESSAGE_BYTES = 32_000_000
_TIME_SLICE_S = 0.0005


class RealtimeError(VoicebotError):
    """An unusable source. The message never contains its URL or headers, which may hold a key."""


@dataclass(frozen=True)
class RealtimeMessage:
    content: bytes = field(repr=False)
    timestamp: int  # from the header, or else the time of receipt
    feed: Proto = field(repr=False, compare=False)


def parse_message(content: bytes, received_at: int) -> RealtimeMessage:
    try:
        feed = FeedMessage.FromString(content)
    except (DecodeError, UnicodeError) as error:
        raise RealtimeError("its content is truncated, or is not GTFS-Realtime") from error
    if not feed.header.HasField("gtfs_realtime_version"):
        raise RealtimeError("its content has no GTFS-Realtime header")
    if feed.header.incrementality == FeedHeader.DIFFERENTIAL:
        raise RealtimeError("it is DIFFERENTIAL, and only FULL_DATASET is supported")
    return RealtimeMessage(content, feed.header.timestamp or received_at, feed)


def decode_text(value: str | bytes) -> str:
    """Return a string field as one printable line. Protobuf gives invalid UTF-8 as bytes."""
    return normalize_line(value.decode(errors="replace") if isinstance(value, bytes) else value)


def iterate_cooperatively(items: Iterable[Item]) -> Iterator[Item]:
    """Yield `items`, and release the GIL every 0.5 ms.

    Otherwise the audio threads would wait for the 5 ms switch interval at every acquisition.
    """
    deadline_s = time.perf_counter() + _TIME_SLICE_S
    for item in items:
        yield item
        if time.perf_counter() > deadline_s:
            time.sleep(0)
            deadline_s = time.perf_counter() + _TIME_SLICE_S
