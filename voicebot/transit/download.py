"""Download of a GTFS feed from its publisher."""

from collections.abc import Callable
from pathlib import Path

from voicebot.common.downloads import DownloadError, DownloadTooLargeError, download_file
from voicebot.common.errors import InputError

MAX_BYTES = 1_000_000_000


def download_feed(url: str, path: Path, report_status: Callable[[str], object]) -> None:
    """Save the feed at `url` to `path`. Errors omit `url`, which may contain an access key."""

    def report_progress(received_bytes: int, _total_bytes: int | None) -> None:
        report_status(f"Downloading: {received_bytes / 1e6:.0f} MB")

    try:
        download_file(url, path, MAX_BYTES, report_progress)
    except DownloadTooLargeError as error:
        raise InputError(f"{error.cause}. Use a smaller region's feed.") from error
    except DownloadError as error:
        raise InputError(str(error)) from error
