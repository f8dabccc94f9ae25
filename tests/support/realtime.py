"""A builder of GTFS-Realtime messages, and a loopback server that serves them or fails."""

import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from google.transit.gtfs_realtime_pb2 import FeedMessage

Fields = Mapping[str, Any]


def build_message(
    timestamp: int, trip_updates: Iterable[Fields] = (), alerts: Iterable[Fields] = ()
) -> bytes:
    """Return a serialized message. Each update and alert is a dict of its protobuf fields."""
    entities = [{"trip_update": update} for update in trip_updates]
    entities += [{"alert": alert} for alert in alerts]
    message = FeedMessage(
        header={"gtfs_realtime_version": "2.0", "timestamp": timestamp},
        entity=[{"id": f"e{index}", **entity} for index, entity in enumerate(entities)],
    )
    return bytes(message.SerializeToString())


class RealtimeServer(ThreadingHTTPServer):
    """The path selects a response: /ok, /hang, /drip, /truncate, /html, /error or /redirect."""

    def __init__(self, content: bytes) -> None:
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.content = content
        self.redirect_url = "/ok"
        self.received_keys: list[str | None] = []  # the x-api-key header of each request
        self.stop_event = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"


class _RequestHandler(BaseHTTPRequestHandler):
    server: RealtimeServer

    def do_GET(self) -> None:
        mode, content = self.path[1:].partition("?")[0], self.server.content
        self.server.received_keys.append(self.headers["x-api-key"])
        if mode == "hang":
            self.server.stop_event.wait()
            return
        content = b"<html><body>Please sign in</body></html>" if mode == "html" else content
        with suppress(OSError):  # The client may have timed out.
            self.send_response({"error": 503, "redirect": 302}.get(mode, 200))
            self.send_header("Location", self.server.redirect_url)
            self.send_header("Content-Length", str(10**6 if mode == "drip" else len(content)))
            self.end_headers()
            while mode == "drip" and not self.server.stop_event.is_set():
                self.wfile.write(b"\0")
                time.sleep(0.01)
            self.wfile.write(content[: len(content) // 2] if mode == "truncate" else content)

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def serve_realtime(content: bytes) -> Iterator[RealtimeServer]:
    with RealtimeServer(content) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.stop_event.set()
            server.shutdown()
