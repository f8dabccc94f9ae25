"""Loading of a Vosk model by directory or by name.

Vosk's own downloader is not used, because it verifies nothing and exits the process on errors.
"""

import contextlib
import difflib
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import vosk

from voicebot.common.atomic import write_atomically
from voicebot.common.errors import InputError, VoicebotError
from voicebot.common.model_cache import (
    get_model_directory,
    translate_cache_load_errors,
    translate_cache_write_errors,
)

MODEL_BASE_URL = "https://alphacephei.com/vosk/models"
_MAX_ARCHIVE_BYTES = 20_000_000_000
_MAX_MODEL_LIST_BYTES = 10_000_000
_VALIDATION_SCRIPT = """
import sys, vosk
from voicebot.common.parent_watchdog import exit_with_parent
exit_with_parent(int(sys.argv[1]))
vosk.KaldiRecognizer(vosk.Model("."), 16000, '["[unk]"]')
"""
_VALIDATION_TIMEOUT_S = 600


def load_model(directory_or_name: str) -> Any:
    """Return the `vosk.Model` in a directory, or the published one of that name."""
    directory = find_model(directory_or_name)
    if get_cached_model_directory(directory_or_name):
        with translate_cache_load_errors(directory):
            return _open_model(directory)
    try:
        return _open_model(directory)
    except Exception as error:  # Vosk raises no more specific class.
        raise InputError(
            f"{directory} is not a Vosk model, or is damaged.\n"
            "Unzip the model again, and pass the directory that contains am and conf."
        ) from error


def get_cached_model_directory(directory_or_name: str) -> Path | None:
    """Return the cache directory for a model name, or None if the argument is a path."""
    path = Path(directory_or_name).expanduser()
    is_name = path.name == directory_or_name and not path.exists()
    return get_model_directory() / "vosk" / directory_or_name if is_name else None


def find_model(directory_or_name: str, base_url: str = MODEL_BASE_URL) -> Path:
    """Return the model's directory. A named model is downloaded from `base_url` on first use."""
    if directory := get_cached_model_directory(directory_or_name):
        with translate_cache_write_errors():
            if not directory.is_dir():
                _install_model(directory, base_url)
        return directory
    directory = Path(directory_or_name).expanduser()
    if not directory.is_dir():
        raise InputError(f"There is no directory at {directory}. Pass an unzipped Vosk model.")
    return directory


def _open_model(directory: Path) -> Any:
    _validate_model_in_subprocess(directory)
    vosk.SetLogLevel(-3)
    if sys.platform == "win32" and not str(directory).isascii():
        with contextlib.chdir(directory):  # Vosk passes UTF-8 to APIs that expect the code page.
            return vosk.Model(".")
    return vosk.Model(str(directory))


def _validate_model_in_subprocess(directory: Path) -> None:
    """Load new or changed model files in a subprocess, because a truncated graph crashes Vosk."""
    files = sorted(file for part in ("am", "graph") for file in directory.glob(f"{part}/*"))
    file_stats = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    fingerprint = hashlib.sha256(ascii(file_stats).encode()).hexdigest()
    marker_path = get_model_directory() / "vosk-tried" / fingerprint
    if os.path.exists(marker_path):  # noqa: PTH110 (Path.exists raises without permission)
        return
    command = [sys.executable, "-P", "-c", _VALIDATION_SCRIPT, str(os.getpid())]
    subprocess.run(
        command, cwd=directory, capture_output=True, check=True, timeout=_VALIDATION_TIMEOUT_S
    )
    with contextlib.suppress(OSError):  # With a read-only cache, every load validates again.
        write_atomically(marker_path, "")


def _install_model(directory: Path, base_url: str) -> None:
    """Download, verify and extract the model named `directory.name` into `directory`."""
    from voicebot.common.downloads import DownloadError, download_file  # httpx is slow to import.

    name = directory.name
    directory.parent.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=directory.parent) as temporary_directory:
            list_path = Path(temporary_directory, "model-list.json")
            download_file(f"{base_url}/{list_path.name}", list_path, _MAX_MODEL_LIST_BYTES)
            expected_md5 = _read_published_md5(list_path, name)
            archive_path = Path(temporary_directory, "model.zip")
            _download_archive(f"{base_url}/{name}.zip", archive_path)
            if _compute_md5(archive_path) != expected_md5:
                raise VoicebotError(f"The download of {name} has a wrong MD5 checksum. Try again.")
            with zipfile.ZipFile(archive_path) as archive:
                archive.extractall(temporary_directory)
            if not directory.is_dir():  # A concurrent process may have installed it.
                Path(temporary_directory, name).rename(directory)
    except (DownloadError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        cause = str(error).partition("\n")[0]
        raise VoicebotError(
            f"Cannot download {name} from {base_url}: {cause}\n"
            "Try again online, or unzip a model and set recognition.vosk_model to its directory."
        ) from error


def _read_published_md5(list_path: Path, name: str) -> str:
    checksums = {model["name"]: model.get("md5") for model in json.loads(list_path.read_bytes())}
    if name not in checksums:
        closest_name = "".join(difflib.get_close_matches(name, checksums, n=1, cutoff=0))
        raise InputError(
            f'"{name}" is neither a directory nor a Vosk model. Did you mean {closest_name}?'
        )
    return str(checksums[name])


def _download_archive(url: str, path: Path) -> None:
    """Save `url` to `path`, with a progress bar on standard error."""
    from rich.console import Console
    from rich.progress import Progress

    from voicebot.common.downloads import download_file

    with Progress(console=Console(stderr=True)) as progress:
        task = progress.add_task("Downloading the Vosk model", total=None)

        def report_progress(received_bytes: int, total_bytes: int | None) -> None:
            progress.update(task, completed=received_bytes, total=total_bytes)

        download_file(url, path, _MAX_ARCHIVE_BYTES, report_progress)


def _compute_md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
