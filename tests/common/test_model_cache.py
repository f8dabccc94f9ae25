"""The model cache, with the Hub's real client and a local HTTP server."""

import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from voicebot.common.errors import InputError, VoicebotError
from voicebot.common.model_cache import fetch_hub_file

REVISION = "0" * 40
WEIGHTS = bytes(range(256)) * 100


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("VOICEBOT_MODELS", str(tmp_path / "models"))
    return tmp_path / "models"


@pytest.fixture
def hub(cache_directory, monkeypatch):
    import huggingface_hub.constants

    state = SimpleNamespace(sent_byte_count=len(WEIGHTS), tokens=set(), retry_delays=[])

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            state.tokens.add(self.headers["Authorization"])
            is_known = self.path.endswith("/weights")
            self.send_response(200 if is_known else 404)
            self.send_header("X-Error-Code", "" if is_known else "EntryNotFound")
            self.send_header("X-Repo-Commit", REVISION)
            self.send_header("ETag", "abc")
            self.send_header("Content-Length", str(len(WEIGHTS)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(WEIGHTS[: state.sent_byte_count])

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(time, "sleep", state.retry_delays.append)

    def set_endpoint_port(port):
        base_url = f"http://127.0.0.1:{port}"
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", base_url)
        template = base_url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        assert huggingface_hub.hf_hub_url("a/b", "c").startswith(base_url)

    state.set_endpoint_port = set_endpoint_port
    huggingface_hub.close_session()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        set_endpoint_port(server.server_port)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield state
        server.shutdown()
    huggingface_hub.close_session()


def fetch_bytes(name="weights"):
    return fetch_hub_file("maker/model", REVISION, name).read_bytes()


def test_fetch_hub_file_downloads_once_without_user_token(hub, monkeypatch):
    assert fetch_bytes() == WEIGHTS
    assert hub.tokens == {None}
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "huggingface_hub", None)
        assert fetch_bytes() == WEIGHTS


def test_fetch_hub_file_reports_missing_network_without_retries(hub):
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        hub.set_endpoint_port(closed_socket.getsockname()[1])
        with pytest.raises(VoicebotError, match=r"Cannot download weights .*\n.*connection"):
            fetch_bytes()
    assert hub.retry_delays == []


def test_fetch_hub_file_reports_and_discards_truncated_download(hub):
    hub.sent_byte_count = 1000
    with pytest.raises(VoicebotError, match="Cannot download weights"):
        fetch_bytes()
    hub.sent_byte_count = len(WEIGHTS)
    assert fetch_bytes() == WEIGHTS


def test_fetch_hub_file_raises_input_error_for_unknown_file(hub):
    with pytest.raises(InputError, match="has no wieghts"):
        fetch_bytes("wieghts")


def test_fetch_hub_file_reports_unwritable_cache(hub, cache_directory):
    cache_directory.touch()  # Permissions would not stop a test that runs as root.
    with pytest.raises(VoicebotError, match=r"Cannot save a model in .*\nSet VOICEBOT_MODELS"):
        fetch_bytes()
