"""`download_file` against a local HTTP server."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from voicebot.common.downloads import DownloadError, DownloadTooLargeError, download_file

CONTENT = bytes(range(256)) * 100


class ContentHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response({"/redirect": 302, "/missing": 404}.get(self.path, 200))
        self.send_header("Location", "/complete")
        if self.path != "/no-length":
            self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(CONTENT[:100] if self.path == "/truncated" else CONTENT)


@pytest.fixture
def server_url(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), ContentHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("url_path", "total_bytes"), [("redirect", len(CONTENT)), ("no-length", None)]
)
def test_download_file_saves_content_and_reports_progress(
    server_url, tmp_path, url_path, total_bytes
):
    path, reports = tmp_path / "file", []
    url = f"{server_url}/{url_path}"
    download_file(url, path, len(CONTENT), lambda *report: reports.append(report))
    assert path.read_bytes() == CONTENT
    assert reports[-1] == (len(CONTENT), total_bytes)


@pytest.mark.parametrize("url_path", ["complete", "no-length"])
def test_download_file_enforces_size_limit(server_url, tmp_path, url_path):
    with pytest.raises(DownloadTooLargeError):
        download_file(f"{server_url}/{url_path}", tmp_path / "file", len(CONTENT) - 1)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("url_path", ["missing", "truncated"])
def test_download_file_keeps_old_file_after_failure(server_url, tmp_path, url_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(DownloadError):
        download_file(f"{server_url}/{url_path}", path, len(CONTENT))
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
