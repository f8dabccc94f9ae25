"""Reading of a real-time source: a file or an HTTP(S) URL."""

import logging
import os
import threading
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

from voicebot.transit.realtime.message import MAX_MESSAGE_BYTES, RealtimeError

if TYPE_CHECKING:
    import httpx

_MAX_REDIRECTS = 5
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
_TOO_LARGE_MESSAGE = f"it is larger than {MAX_MESSAGE_BYTES / 1e6:g} MB"
_thread_state = threading.local()


class Source(Protocol):
    def read_content(self) -> bytes:
        """Return the current content, or raise `RealtimeError`."""


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def create_source(location: str, headers: Mapping[str, str], timeout_s: float) -> Source:
    return HttpSource(location, headers, timeout_s) if is_url(location) else FileSource(location)


class FileSource:
    def __init__(self, path: str) -> None:
        self._path = os.path.expanduser(path)  # noqa: PTH111

    def read_content(self) -> bytes:
        try:
            with open(self._path, "rb") as file:  # noqa: PTH123
                content = file.read(MAX_MESSAGE_BYTES + 1)
        except (OSError, ValueError) as error:
            # The path is omitted, because it may be a mistyped URL with a key.
            cause = getattr(error, "strerror", "Invalid path")
            raise RealtimeError(
                f"it is neither an HTTP URL nor a readable file ({cause})"
            ) from None
        if len(content) > MAX_MESSAGE_BYTES:
            raise RealtimeError(_TOO_LARGE_MESSAGE)
        return content


def _filter_log_record(_record: logging.LogRecord) -> bool:
    """Drop the records of a fetching thread, in which httpx names URLs and response headers."""
    return not getattr(_thread_state, "is_fetching", False)


class HttpSource:
    def __init__(self, url: str, headers: Mapping[str, str], timeout_s: float) -> None:
        """Import httpx and load the certificates now, since that would stall audio later."""
        import httpcore  # noqa: F401
        import httpx

        for name in ("httpx", "httpcore.connection", "httpcore.http11", "httpcore.proxy"):
            logging.getLogger(name).addFilter(_filter_log_record)
        self._url, self._headers, self._timeout_s = url, headers, timeout_s
        self._ssl_context = httpx.create_ssl_context()

    def read_content(self) -> bytes:
        import httpx

        _thread_state.is_fetching = True
        # The text of an httpx error may quote the URL or a header, so it is never passed on.
        try:
            uses_proxy = httpx.URL(self._url).host not in _LOOPBACK_HOSTS
            with httpx.Client(
                timeout=self._timeout_s, verify=self._ssl_context, trust_env=uses_proxy
            ) as client:
                return self._follow_redirects(client, time.monotonic() + self._timeout_s)
        except httpx.TimeoutException:
            cause = f"it did not respond within {self._timeout_s:g} s"
        except httpx.ConnectError:
            cause = "the connection failed"
        except (httpx.ReadError, httpx.RemoteProtocolError, httpx.DecodingError):
            cause = "its response is truncated or invalid"
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, OverflowError):
            cause = "its URL, the request headers or the proxy settings are invalid"
        finally:
            _thread_state.is_fetching = False
        raise RealtimeError(cause)

    def _follow_redirects(self, client: "httpx.Client", deadline_s: float) -> bytes:
        request = client.build_request("GET", self._url, headers=dict(self._headers))
        for _ in range(_MAX_REDIRECTS + 1):
            response = client.send(request, stream=True)
            try:
                if response.next_request is None:
                    return self._read_body(response, deadline_s)
            finally:
                response.close()
            old_url, request = request.url, response.next_request
            if (request.url.scheme, request.url.netloc) != (old_url.scheme, old_url.netloc):
                for name in self._headers:  # A key is only for the origin that the user named.
                    request.headers.pop(name, None)
        raise RealtimeError(f"it redirects more than {_MAX_REDIRECTS} times")

    def _read_body(self, response: "httpx.Response", deadline_s: float) -> bytes:
        if not response.is_success:
            raise RealtimeError(f"the server answered {response.status_code}")
        content = bytearray()
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > MAX_MESSAGE_BYTES:
                raise RealtimeError(_TOO_LARGE_MESSAGE)
            if time.monotonic() > deadline_s:
                raise RealtimeError(f"it did not finish within {self._timeout_s:g} s")
        return bytes(content)
