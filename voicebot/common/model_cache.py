"""The model cache: files are downloaded once from the Hugging Face Hub, then used offline.

The Hub's own client transfers them, because it retries, resumes and maintains the cache layout.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from voicebot.common.errors import InputError, VoicebotError


def get_model_directory() -> Path:
    """Return the cache directory for downloaded models and the graphs derived from them."""
    override = os.environ.get("VOICEBOT_MODELS")
    return Path(override).expanduser() if override else platformdirs.user_cache_path("voicebot")


def get_hub_directory(repo: str) -> Path:
    """Return the cache directory of `repo`. It uses symbolic links, so delete it as a whole."""
    return get_model_directory() / "hub" / f"models--{repo.replace('/', '--')}"


def fetch_hub_file(repo: str, revision: str, filename: str) -> Path:
    """Return the cached path of `filename` at `revision`, downloading it on first use."""
    path = get_hub_directory(repo) / "snapshots" / revision / filename
    if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises without permission)
        return path

    from huggingface_hub import errors, hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # It logs every retry.
    cache_directory = get_hub_directory(repo).parent
    with translate_cache_write_errors():
        get_hub_directory(repo).mkdir(parents=True, exist_ok=True)
        try:
            _check_connectivity(repo, revision, filename)
            # The models are public, so the user's own token is not sent.
            downloaded = hf_hub_download(
                repo, filename, revision=revision, cache_dir=cache_directory, token=False
            )
            return Path(downloaded)
        except errors.RemoteEntryNotFoundError as error:
            raise InputError(f"huggingface.co/{repo} has no {filename}. Check the name.") from error
        except Exception as error:  # Each of the client's transports has its own error classes.
            if isinstance(error, OSError) and error.errno:
                raise
            raise VoicebotError(
                f"Cannot download {filename} from huggingface.co/{repo}.\n"
                "Check your internet connection and try again. It is needed only once."
            ) from error


def _check_connectivity(repo: str, revision: str, filename: str) -> None:
    """Raise immediately if the Hub is unreachable. The download would retry for over 20 s."""
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url

    with suppress(errors.HfHubHTTPError):  # The download handles HTTP error statuses.
        get_hf_file_metadata(hf_hub_url(repo, filename, revision=revision), token=False)


@contextmanager
def translate_cache_write_errors() -> Iterator[None]:
    """Convert an `OSError` from a full or read-only cache to a `VoicebotError`."""
    try:
        yield
    except OSError as error:
        raise VoicebotError(
            f"Cannot save a model in {get_model_directory()}: {error.strerror or error}.\n"
            "Set VOICEBOT_MODELS to a writable directory with 500 MB free."
        ) from error


@contextmanager
def translate_cache_load_errors(directory: Path) -> Iterator[None]:
    """Convert a model loading error to a `VoicebotError` that advises deleting `directory`."""
    try:
        yield
    except (VoicebotError, MemoryError):
        raise
    except Exception as error:  # The model libraries raise no more specific class.
        raise VoicebotError(
            f"The model in {directory} is damaged or unreadable.\n"
            "Delete that directory: the next run will download the model again."
        ) from error
