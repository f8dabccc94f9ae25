"""The eSpeak NG command, as a source of synthetic training speech."""

import subprocess

from voicebot.common.errors import InputError, VoicebotError


def run_espeak(*arguments: str) -> bytes:
    """Run `espeak-ng` with `arguments`, and return its standard output."""
    try:
        return subprocess.run(["espeak-ng", *arguments], capture_output=True, check=True).stdout
    except FileNotFoundError as error:
        raise InputError("espeak-ng is not on PATH. Install the espeak-ng package.") from error
    except subprocess.CalledProcessError as error:
        reason = error.stderr.decode(errors="replace").strip()
        raise VoicebotError(f"espeak-ng exited with status {error.returncode}: {reason}") from error
