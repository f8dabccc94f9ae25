"""`voicebot feed add URL` under network failures, simulated by a local HTTP server."""

import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.transit.small_feed import build_feed_files, write_feed
from voicebot.cli import feed
from voicebot.common import downloads
from voicebot.common.errors import InputError
from voicebot.transit.feeds import FeedLibrary


@pytest.fixture
def server_url(tmp_path, monkeypatch):
    feed_bytes = write_feed(tmp_path / "feed.zip", build_feed_files("1 A 8:00 B 8:10")).read_bytes()
    test_finished = threading.Event()

    class TruncatingHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            if "no-length" not in self.path:
                self.send_header("Content-Length", str(len(feed_bytes)))
            self.end_headers()
            self.wfile.write(feed_bytes[: len(feed_bytes) // 2])
            if "stalled" in self.path:
                test_finished.wait(30)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), TruncatingHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        test_finished.set()
        server.shutdown()


def get_feed_add_error(url, data_dir):
    with pytest.raises(InputError) as error:
        arguments = ["add", f"{url}?key=secret", "--data-dir", str(data_dir)]
        feed.app(arguments, standalone_mode=False)
    assert FeedLibrary(data_dir).list_feed_names() == ["demo"]
    assert "secret" not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize(
    ("url_path", "message"),
    [("dropped", "closed before the download was complete"), ("no-length", "cut short|truncated")],
)
def test_feed_add_rejects_truncated_download(server_url, tmp_path, url_path, message):
    assert re.search(message, get_feed_add_error(f"{server_url}/{url_path}", tmp_path))


def test_feed_add_times_out_on_stalled_server(server_url, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "TIMEOUT_S", 0.3)
    assert "sent no data for 0.3 s" in get_feed_add_error(f"{server_url}/stalled", tmp_path)


def test_feed_add_reports_unreachable_network(server_url, tmp_path, monkeypatch):
    def raise_network_error(*arguments, **options):
        raise OSError("Network is unreachable")

    monkeypatch.setattr(socket, "create_connection", raise_network_error)
    assert "Cannot reach the server: Network is unreachable" in get_feed_add_error(
        server_url, tmp_path
    )
