import io
import os
from pathlib import Path

import pytest
from typer import Abort

from voicebot.cli.confirmation import confirm_deletion, refuse_overwrite
from voicebot.common.errors import InputError


def test_confirm_deletion_rejects_piped_yes(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    with pytest.raises(InputError, match=r"(?s)2 files in /x.*--yes"):
        confirm_deletion("2 files in /x", yes=False)
    confirm_deletion("2 files in /x", yes=True)


@pytest.mark.parametrize("refusal", ["n", ""])
def test_confirm_deletion_follows_answer_at_terminal(monkeypatch, refusal):
    master_fd, slave_fd = os.openpty()
    with os.fdopen(master_fd, "w", buffering=1) as master, os.fdopen(slave_fd) as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        master.write(f"{refusal}\ny\n")
        with pytest.raises(Abort):
            confirm_deletion("2 files in /x", yes=False)
        confirm_deletion("2 files in /x", yes=False)


def test_refuse_overwrite_rejects_only_files_with_content(tmp_path):
    path = tmp_path / "model"
    refuse_overwrite(path, force=False)
    refuse_overwrite(Path(os.devnull), force=False)
    path.touch()
    refuse_overwrite(path, force=False)
    path.write_text("weights")
    with pytest.raises(InputError, match=r"model already exists\. Pass --force"):
        refuse_overwrite(path, force=False)
    refuse_overwrite(path, force=True)
