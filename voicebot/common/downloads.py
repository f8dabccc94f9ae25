"""HTTP downloads with a size limit, a timeout, progress reports and an atomic write."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from voicebot.common.atomic import replace_atomically
from voicebot.common.errors import VoicebotError

TIMEOUT_S = 30

# Takes the number of bytes received, and the total if the server has announced it.
ProgressCallback = Callable[[int, int | None], object]


class DownloadError(VoicebotError):
    """A failed download. The message omits the URL, which may contain an access key."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}.\n{remedy}.")
        self.cause = cause


class DownloadTooLargeError(DownloadError):
    """The announced or received size exceeds `max_bytes`."""


def download_file(
    url: str, path: Path, max_bytes: int, report_progress: ProgressCallback = lambda *_: None
) -> None:
    """Stream `url` to `path`, following redirects. After an error, `path` is unchanged."""
    headers = {"Accept-Encoding": "identity"}  # The limit must count the bytes that are stored.
    with (
        _translate_http_errors(),
        httpx.stream(
            "GET", url, headers=headers, follow_redirects=True, timeout=TIMEOUT_S
        ) as response,
        replace_atomically(path) as temporary_path,
        temporary_path.open("wb") as file,
    ):
        if not response.is_success:
            raise DownloadError(f"The server answered {response.status_code}", "Check the URL")
        content_length = int(response.headers.get("Content-Length", 0))
        for chunk in response.iter_raw():
            file.write(chunk)
            if max(content_length, file.tell()) > max_bytes:
                raise DownloadTooLargeError(
                    f"The download is over {max_bytes / 1e6:g} MB", "Use a smaller file"
                )
            report_progress(file.tell(), content_length or None)


@contextmanager
def _translate_http_errors() -> Iterator[None]:
    try:
        yield
    except httpx.ConnectError as error:
        raise DownloadError(
            f"Cannot reach the server: {error}", "Check the network and the URL"
        ) from error
    except httpx.TimeoutException as error:
        raise DownloadError(
            f"Timeout: the server sent no data for {TIMEOUT_S} s", "Try again"
        ) from error
    except (httpx.ReadError, httpx.RemoteProtocolError) as error:
        raise DownloadError(
            "The connection closed before the download was complete", "Try again"
        ) from error
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise DownloadError(
            f"The HTTP request failed: {error}", "Check the URL, or download the file manually"
        ) from error
