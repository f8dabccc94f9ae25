"""Helpers that run CLI commands in the test process."""

import json
import os
from pathlib import Path
from typing import Any

from typer.testing import CliRunner

from voicebot.cli.app import app


def run_command(*arguments: object) -> str:
    """Run `voicebot` with `arguments` and no terminal, and return stdout. Errors propagate."""
    umask = os.umask(0o077)
    try:
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    finally:
        os.umask(umask)  # The study commands change it.
    assert result.exit_code == 0, result.output
    return result.stdout


def run_forget(study_directory: Path, participant_id: str, *options: object) -> dict[str, Any]:
    data_directory = study_directory.parent / "data"
    arguments = ["--yes", "--json", "--data-dir", data_directory, *options]
    return json.loads(run_command("study", "forget", study_directory, participant_id, *arguments))


def read_files(directory: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}
